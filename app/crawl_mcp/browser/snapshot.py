"""A tab's document and its frames as one piece of HTML."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass

from playwright.async_api import Error, Frame
from playwright.async_api import Response as BrowserResponse

from crawl_mcp.browser.failures import still_arriving
from crawl_mcp.browser.page_scripts import EXPORTS
from crawl_mcp.browser.tab import DocumentGoneError, Tab
from crawl_mcp.errors import CrawlError, ErrorCode
from crawl_mcp.models import Response
from crawl_mcp.net.truncation import CUT_OFF, is_cut_off

MAX_HTML_BYTES = 25_000_000
MAX_FRAMES = 30
FRAME_TIMEOUT_S = 3

# These describe the bytes that the site sent, not the ones that we return.
_STALE_HEADERS = ("content-length", "content-encoding", "transfer-encoding")


@dataclass(frozen=True, slots=True)
class Snapshot:
    response: Response
    rows_missing: bool  # a virtual list has rows that were never drawn


async def snapshot(tab: Tab, frame_timeout_s: float) -> Snapshot:
    """Raises DocumentGoneError if the page moves on meanwhile."""
    tab.raise_if_failed()
    if tab.arriving and not tab.bodiless:
        raise still_arriving()
    answer = tab.response
    flattener = _Flattener(tab, frame_timeout_s)
    html = "" if tab.bodiless else await flattener.flatten(tab.page.main_frame)
    if not answer or answer is not tab.response:
        raise DocumentGoneError
    body = html.encode()
    if len(body) > MAX_HTML_BYTES:
        raise _too_large()
    headers = {name: value for name, value in answer.headers.items() if name not in _STALE_HEADERS}
    headers["content-type"] = "text/html; charset=utf-8"
    url = tab.page.url if tab.page.url.startswith("http") and not tab.bodiless else answer.url
    incomplete = CUT_OFF if not tab.bodiless and await _was_cut_off(answer) else None
    return Snapshot(Response(url, answer.status, headers, body, incomplete), flattener.rows_missing)


async def _was_cut_off(answer: BrowserResponse) -> bool:
    """The parser closes whatever a page leaves open, so only the bytes as sent can tell."""
    if "content-length" in answer.headers or "content-encoding" in answer.headers:
        return False
    with suppress(Error, TimeoutError):
        sent = await asyncio.wait_for(answer.body(), FRAME_TIMEOUT_S)
        return is_cut_off(Response(answer.url, answer.status, answer.headers, sent))
    return False


class _Flattener:
    def __init__(self, tab: Tab, frame_timeout_s: float) -> None:
        self.rows_missing = False
        self._tab = tab
        self._frame_timeout_s = frame_timeout_s
        self._frames_left = MAX_FRAMES
        self._chars_left = MAX_HTML_BYTES

    async def flatten(self, frame: Frame) -> str:
        taken = await self._tab.ask(frame, "snapshot", self._chars_left)
        if (pieces := taken["pieces"]) is None:
            raise _too_large()
        self.rows_missing |= taken["rowsMissing"]
        self._chars_left -= sum(map(len, pieces))
        count = min(len(pieces) // 2, self._frames_left)
        self._frames_left -= count
        inner = await asyncio.gather(*(self._flatten_child(frame, index) for index in range(count)))
        # A frame that gave nothing keeps its tag, which leaves the reader a link to it.
        for index, markup in enumerate(inner):
            pieces[2 * index + 1] = markup or pieces[2 * index + 1]
        return "".join(pieces)

    async def _flatten_child(self, parent: Frame, index: int) -> str:
        # A frame that failed, went away or froze costs only its own text.
        with suppress(Error, DocumentGoneError, TimeoutError):
            async with asyncio.timeout(self._frame_timeout_s):
                element = (await parent.evaluate_handle(f"{EXPORTS}.frames[{index}]")).as_element()
                frame = await element.content_frame() if element else None
                if frame and is_readable(frame):
                    return await self.flatten(frame)
        return ""


def readable_frames(tab: Tab) -> list[Frame]:
    """The main frame first."""
    return [frame for frame in tab.page.frames if is_readable(frame)][: MAX_FRAMES + 1]


def is_readable(frame: Frame) -> bool:
    """False for a frame that has no document yet, or shows Chromium's own error page."""
    return frame.url.startswith(("http", "about:", "blob:", "data:"))


def _too_large() -> CrawlError:
    return CrawlError(
        ErrorCode.TOO_LARGE, f"The rendered page is larger than the limit of {MAX_HTML_BYTES // 10**6} MB."
    )
