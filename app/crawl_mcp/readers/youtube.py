"""YouTube: a video's title, description, chapters and transcript."""

import re

from yarl import URL

from crawl_mcp.models import Response
from crawl_mcp.net.client import HttpClient
from crawl_mcp.net.retry import retry_after_s
from crawl_mcp.readers.api import Quota
from crawl_mcp.readers.article import Article
from crawl_mcp.readers.reader import Reader, ReaderError, Reading
from crawl_mcp.workers.pool import WorkerPool

_HOME = URL("https://www.youtube.com/")
_HOSTS = frozenset({"youtube.com", "m.youtube.com", "music.youtube.com", "youtube-nocookie.com", "youtu.be"})
_VIDEO_ID = re.compile(r"[A-Za-z0-9_-]{11}")
# The cookie that the "Reject all" button sets. Without one, European addresses get a consent page.
_HEADERS = (("Cookie", "SOCS=CAE="),)
_MAX_REQUESTS = 5
_PAUSE_S = 600


def video_id_of(url: URL) -> str | None:
    host = (url.host or "").removeprefix("www.")
    if host not in _HOSTS:
        return None
    match url.path.strip("/").split("/"):
        case [name] if host == "youtu.be":
            pass
        case ["watch"]:
            name = url.query.get("v", "")
        case ["shorts" | "live" | "embed", name]:
            pass
        case _:
            return None
    return name if _VIDEO_ID.fullmatch(name) else None


class YouTube(Reader):
    name = "youtube"

    def __init__(self, http: HttpClient, workers: WorkerPool) -> None:
        self._http = http
        self._workers = workers
        self._quota = Quota()

    def matches(self, url: URL) -> bool:
        return video_id_of(url) is not None

    async def read(self, reading: Reading) -> Article:
        self._quota.check()
        replies: list[Response] = []
        async with self._http.visit(_HOME, reading.deadline, _HEADERS) as visit:
            visit.retries = False
            while len(replies) < _MAX_REQUESTS:
                step = await self._workers.run(next_step, video_id_of(reading.url) or "", replies)
                if isinstance(step, Article):
                    return step
                address, body = step
                url = URL(address, encoded=True)
                reply = await (visit.post(url, body, "application/json") if body else visit.get(url))
                if reply.status == 429:
                    self._quota.pause(retry_after_s(reply.headers) or _PAUSE_S)
                replies.append(reply)
        raise ReaderError(f"YouTube gave no transcript in {_MAX_REQUESTS} requests.")


def next_step(video_id: str, replies: list[Response]) -> Article | tuple[str, bytes | None]:
    """Runs in a worker. The finished article, or the URL and body of the request that is needed next."""
    # The library and `requests` take 100 ms to import, which the server process need never spend.
    from crawl_mcp.readers.youtube_transcript import RequestNeeded, read_video

    try:
        return read_video(video_id, replies)
    except RequestNeeded as needed:
        return needed.url, needed.body
