"""Builds a video's article from YouTube's replies, with youtube-transcript-api.

The library is synchronous and would open its own connections, past the address guard and the proxy. So it is
run against the replies received so far, and stopped at its first new request, which the caller then makes.
"""

import json
import re
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from html import escape
from io import BytesIO
from itertools import groupby
from typing import Any
from xml.etree.ElementTree import ParseError

import requests
import youtube_transcript_api as library

from crawl_mcp.models import Response
from crawl_mcp.readers.article import Article, heading, paragraph
from crawl_mcp.readers.reader import ReaderError

_PARAGRAPH_S = 45
_PLAYER_DATA = re.compile(r"ytInitialPlayerResponse\s*=\s*(?=\{)")
_HEADLINE_DATA = re.compile(r'"videoPrimaryInfoRenderer":(?=\{)')
_DESCRIPTION_DATA = re.compile(r'"attributedDescription":(?=\{)')
_CHAPTER_DATA = re.compile(r'"chapterRenderer":(?=\{)')
_CHAPTER_LINE = re.compile(r"^\W{0,4}((?:\d{1,2}:)?\d{1,2}:\d\d)[^\w\n]+(\w.*)", re.MULTILINE)

Chapter = tuple[float, str]  # its start in seconds, and its title


class RequestNeeded(Exception):
    def __init__(self, url: str, body: bytes | None) -> None:
        self.url = url
        self.body = body


class _Replay(requests.adapters.BaseAdapter):
    def __init__(self, replies: Iterable[Response]) -> None:
        self._replies = iter(replies)

    def send(self, request: requests.PreparedRequest, *_: object, **__: object) -> requests.Response:
        if (reply := next(self._replies, None)) is None:
            raise RequestNeeded(request.url or "", request.body if isinstance(request.body, bytes) else None)
        response = requests.Response()
        response.status_code, response.url, response.encoding = reply.status, reply.url, "utf-8"
        response.raw = BytesIO(reply.body)
        return response


def read_video(video_id: str, replies: Sequence[Response]) -> Article:
    """Raises `RequestNeeded` until `replies` holds all that the library asks for."""
    session, replay = requests.Session(), _Replay(replies)
    session.trust_env = False
    for scheme in ("http://", "https://"):
        session.mount(scheme, replay)
    transcript, missing = None, None
    try:
        tracks = library.YouTubeTranscriptApi(http_client=session).list(video_id)
        transcript = _spoken_track(list(tracks)).fetch()
    except library.TranscriptsDisabled:
        missing = "The video has no captions, so there is no transcript."
    except library.AgeRestricted:
        missing = "The video is age-restricted, so YouTube gives no transcript without a login."
    except (library.RequestBlocked, library.PoTokenRequired):
        missing = "YouTube refused the transcript to this server, as it does to most cloud addresses."
    except (library.YouTubeTranscriptApiException, ParseError, ValueError):
        missing = "YouTube sent no transcript for this video."

    page = replies[0].body.decode(errors="replace")
    player: Any = next(iter(_json_after(_PLAYER_DATA, page)), {})
    details = player.get("videoDetails") or _details_from_api(replies) or _details_from_layout(page)
    if not details:
        raise ReaderError("YouTube sent no details of the video.")
    published = player.get("microformat", {}).get("playerMicroformatRenderer", {}).get("publishDate", "")
    description = details.get("shortDescription", "")
    chapters = _chapters(page, description)
    length_s = float(details.get("lengthSeconds", 0))
    parts = [
        paragraph(details.get("author"), published[:10], length_s and _clock(length_s)),
        *(f"<p>{escape(lines).replace(chr(10), '<br>')}</p>" for lines in description.split("\n\n")),
    ]
    if chapters:
        entries = "".join(f"<li>{_clock(start_s)} {escape(title)}</li>" for start_s, title in chapters)
        parts += [heading("Chapters"), f"<ul>{entries}</ul>"]
    if transcript:
        parts += [heading(f"Transcript: {transcript.language}"), *_transcript_parts(transcript, chapters)]
    return Article(
        f"https://www.youtube.com/watch?v={video_id}",
        details["title"],
        parts,
        {
            "author": details.get("author"),
            "published": published,
            "language": transcript.language_code if transcript else None,
        },
        None if transcript else missing or "The video's captions are empty.",
    )


def _spoken_track(tracks: list[library.Transcript]) -> library.Transcript:
    """The language that YouTube recognised in the audio, or else English. Written captions come before its own."""
    recognised = [track.language_code for track in tracks if track.is_generated]
    language = recognised[0].partition("-")[0] if len(recognised) == 1 else "en"
    return min(
        tracks, key=lambda track: (track.language_code.partition("-")[0] != language, track.is_generated)
    )


def _json_after(pattern: re.Pattern[str], page: str) -> list[Any]:
    decoder = json.JSONDecoder()
    return [decoder.raw_decode(page, found.end())[0] for found in pattern.finditer(page)]


def _details_from_api(replies: Sequence[Response]) -> Any:
    player = next((reply for reply in replies if reply.media_type == "application/json"), None)
    return player and json.loads(player.body).get("videoDetails")


def _details_from_layout(page: str) -> dict[str, str] | None:
    """A client that is refused the player still gets the title and description around it."""
    for headline in _json_after(_HEADLINE_DATA, page):
        description: Any = next(iter(_json_after(_DESCRIPTION_DATA, page)), {})
        title = "".join(run["text"] for run in headline["title"]["runs"])
        return {"title": title, "shortDescription": description.get("content", "")}
    return None


def _chapters(page: str, description: str) -> list[Chapter]:
    """Those that the player shows, or else the description's: at least three times, rising from 0:00."""
    shown = {
        chapter["timeRangeStartMillis"] / 1000: chapter["title"].get("simpleText", "")
        for chapter in _json_after(_CHAPTER_DATA, page)
    }
    listed = [(_seconds(clock), title.strip()) for clock, title in _CHAPTER_LINE.findall(description)]
    is_valid = len(listed) >= 3 and listed[0][0] == 0 and listed == sorted(listed)
    return sorted(shown.items()) or (listed if is_valid else [])


def _transcript_parts(transcript: library.FetchedTranscript, chapters: list[Chapter]) -> list[str]:
    starts = [start_s for start_s, _ in chapters]
    parts = []
    for number, snippets in groupby(transcript, lambda snippet: bisect_right(starts, snippet.start)):
        if number:
            parts.append(heading(chapters[number - 1][1], level=3))
        paragraphs: list[tuple[float, list[str]]] = []
        for snippet in snippets:
            if not paragraphs or snippet.start - paragraphs[-1][0] >= _PARAGRAPH_S:
                paragraphs.append((snippet.start, []))
            paragraphs[-1][1].append(snippet.text)
        parts += [paragraph(f"({_clock(start_s)}) {' '.join(texts)}") for start_s, texts in paragraphs]
    return parts


def _seconds(clock: str) -> float:
    return float(sum(int(part) * 60**place for place, part in enumerate(reversed(clock.split(":")))))


def _clock(seconds: float) -> str:
    minutes, rest = divmod(int(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{rest:02}" if minutes >= 60 else f"{minutes}:{rest:02}"
