"""Recognises a response that arrived without error and is still only part of the resource."""

import re

from crawl_mcp.errors import CrawlError, ErrorCode
from crawl_mcp.models import HTML_TYPES, Response

CUT_OFF = "The site's HTML ends in the middle of the page, so the rest is missing. Try again later."

_CONTENT_RANGE = re.compile(r"bytes[ =]0-(\d{1,15})/(\d{1,15})")
_DOCUMENT_START = re.compile(rb"<(?:html|body)[\s>]", re.IGNORECASE)
_DOCUMENT_END = re.compile(rb"</(?:html|body|frameset)\s*>", re.IGNORECASE)
_FRAMING_HEADERS = ("content-length", "transfer-encoding", "content-encoding")
# HTML lets a page leave out the end tags of its body and paragraphs, but not of these.
_MUST_BE_CLOSED = (b"main", b"article", b"section", b"div", b"table", b"ul", b"ol", b"pre")
_SCRIPT_OR_COMMENT = re.compile(rb"<(?:(script|style)[\s>]|!--).*?(?P<end>(?(1)</\1\s*>|-->)|\Z)", re.DOTALL)
_ENDS_INSIDE_TAG = re.compile(rb"</?[a-z][^>]*$")
_ENDS_ON_END_TAG = re.compile(rb"</\w+\s*>$")
_TAIL_BYTES = 300
# This runs on the event loop, so a huge page is judged by its end.
_EXAMINED_BYTES = 1_000_000


def partial_content_error(response: Response) -> CrawlError | None:
    """For a 206 that holds only part of the resource. Call it only if no range was asked for."""
    if response.status != 206:
        return None
    stated = _CONTENT_RANGE.match(response.headers.get("content-range", ""))
    if stated and int(stated[1]) + 1 == int(stated[2]):
        return None
    return CrawlError(
        ErrorCode.INCOMPLETE_BODY,
        "The site sent only part of the page (HTTP 206), though all of it was asked for. Try again later.",
    )


def is_cut_off(response: Response) -> bool:
    """Whether HTML stops in mid-page, as when its server crashed or a gateway lost the connection."""
    if response.media_type not in HTML_TYPES or _DOCUMENT_END.search(response.body[-_TAIL_BYTES:]):
        return False
    markup = _SCRIPT_OR_COMMENT.sub(_keep_if_unclosed, response.body[-_EXAMINED_BYTES:].lower())
    is_document = _DOCUMENT_START.search(response.body, 0, _EXAMINED_BYTES) is not None
    # A body with a stated end is what the server meant to send, so it takes more evidence.
    is_framed = any(name in response.headers for name in _FRAMING_HEADERS)
    if _DOCUMENT_END.search(markup) or (is_framed and not is_document):
        return False
    tail = markup.rstrip()[-_TAIL_BYTES:]
    if _ENDS_INSIDE_TAG.search(tail):
        return True
    unclosed = sum(max(0, _count_opened(markup, tag) - markup.count(b"</" + tag)) for tag in _MUST_BE_CLOSED)
    stops_in_text = not _ENDS_ON_END_TAG.search(tail)
    if is_framed:
        return unclosed > (0 if stops_in_text else 1)
    return unclosed > 0 or (stops_in_text and is_document)


def _keep_if_unclosed(found: re.Match[bytes]) -> bytes:
    return b"</script>" if found["end"] else b"<script"


def _count_opened(markup: bytes, tag: bytes) -> int:
    return markup.count(b"<" + tag + b">") + markup.count(b"<" + tag + b" ")
