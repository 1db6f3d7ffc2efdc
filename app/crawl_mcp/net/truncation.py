"""Recognises a response that arrived without error and is still only part of the resource."""

import re

from crawl_mcp.errors import CrawlError, ErrorCode
from crawl_mcp.models import HTML_TYPES, Response

CUT_OFF = "The site's HTML ends in the middle of the page, so the rest is missing. Try again later."

_CONTENT_RANGE = re.compile(r"bytes[ =]0-(\d{1,15})/(\d{1,15})")
_DOCUMENT_START = re.compile(rb"<(?:html|body)[\s>]", re.IGNORECASE)
_DOCUMENT_END = re.compile(rb"</(?:html|body|frameset)\s*>", re.IGNORECASE)
# HTML lets a page leave out the end tags of its body and paragraphs, but not of these.
_MUST_BE_CLOSED = (
    b"main",
    b"article",
    b"section",
    b"div",
    b"table",
    b"ul",
    b"ol",
    b"pre",
    b"script",
    b"style",
)
_ENDS_ON_AN_END_TAG = re.compile(rb"(?:</\w+\s*>|-->)\s*$")
_TAIL_BYTES = 300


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
    body = response.body
    if response.media_type not in HTML_TYPES or _DOCUMENT_END.search(body, max(0, len(body) - _TAIL_BYTES)):
        return False
    # A body with a stated length or a last chunk is what the server meant to send, so it takes more evidence.
    is_framed = any(
        name in response.headers for name in ("content-length", "transfer-encoding", "content-encoding")
    )
    if _DOCUMENT_END.search(body) or (is_framed and not _DOCUMENT_START.search(body)):
        return False
    lowered = body.lower()
    unclosed = sum(
        max(0, _count_opened(lowered, tag) - lowered.count(b"</" + tag)) for tag in _MUST_BE_CLOSED
    )
    tail = lowered[-_TAIL_BYTES:]
    ends_in_tag = re.search(rb"</?[a-z][^>]*$", tail) is not None
    stops_in_text = not _ENDS_ON_AN_END_TAG.search(tail)
    if is_framed:
        return ends_in_tag or unclosed > (0 if stops_in_text else 1)
    return ends_in_tag or unclosed > 0 or (stops_in_text and _DOCUMENT_START.search(body) is not None)


def _count_opened(lowered: bytes, tag: bytes) -> int:
    return lowered.count(b"<" + tag + b">") + lowered.count(b"<" + tag + b" ")
