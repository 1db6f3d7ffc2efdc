"""The text of one box on a PPT slide, with its lists and links."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from urllib.parse import quote

from crawl_mcp.extract.formats.office.binary.container import utf16
from crawl_mcp.extract.formats.office.binary.ppt_records import Kind, Record
from crawl_mcp.extract.markdown.escaping import escape_text

_TITLE_TYPES = (0, 6)
_BODY_TYPES = (1, 7, 8)  # these have bullets unless they say otherwise
_FIELDS = (
    Kind.SLIDE_NUMBER_FIELD,
    Kind.DATE_FIELD,
    Kind.GENERIC_DATE_FIELD,
    Kind.HEADER_FIELD,
    Kind.FOOTER_FIELD,
)
# A paragraph's style holds the properties that its mask names, in this order: the bits, and the size in bytes.
_HAS_BULLET, _TAB_STOPS = 1, 1 << 20
_PROPERTIES = (
    *(
        (0xF, 2),
        (0x80, 2),
        (0x10, 2),
        (0x40, 2),
        (0x20, 4),
        (0x800, 2),
        (0x1000, 2),
        (0x2000, 2),
        (0x4000, 2),
    ),
    *((0x100, 2), (0x400, 2), (0x8000, 2), (_TAB_STOPS, 2), (0x10000, 2), (0xE0000, 2), (0x200000, 2)),
)


@dataclass(frozen=True, slots=True)
class Paragraph:
    markdown: str
    level: int
    has_bullet: bool


def is_title(records: list[Record]) -> bool:
    return any(record.kind == Kind.TEXT_HEADER and record.number() in _TITLE_TYPES for record in records)


def paragraphs(records: list[Record], links: dict[int, str]) -> list[Paragraph]:
    """`records` are those of one text, and `links` the document's addresses by their numbers."""
    by_kind = {record.kind: record for record in records}
    wide, narrow = by_kind.get(Kind.TEXT_CHARS), by_kind.get(Kind.TEXT_BYTES)
    # Places count 16-bit units, so the text is cut up before it is decoded.
    units = bytes(wide.body) if wide else str(narrow.body, "latin-1").encode("utf-16-le") if narrow else b""
    pieces = [units[at : at + 2] for at in range(0, len(units), 2)]
    for field in (record for record in records if record.kind in _FIELDS and record.number() < len(pieces)):
        pieces[field.number()] = b""  # an asterisk stands for its value
    targets = {
        span.number(): (span.number(4), links[action.number(4)])
        for container, span in pairwise(records)
        if span.kind == Kind.LINK_RANGE and container.kind == Kind.ACTION
        for action in container.children()
        if action.kind != Kind.STRING and action.number(4) in links
    }

    def plain(start: int, end: int) -> str:
        return escape_text(utf16(b"".join(pieces[start:end])).replace("\v", " "))

    def with_links(start: int, end: int) -> str:
        parts = []
        for at in range(start, end) if targets else ():
            if at >= start and at in targets:
                after, url = min(targets[at][0], end), quote(targets[at][1], safe="%/:?#@!$&'*+,;=[]")
                parts += [plain(start, at), f"[{plain(at, after)}]({url})"]
                start = max(after, at)
        return " ".join("".join([*parts, plain(start, end)]).split())

    header = by_kind.get(Kind.TEXT_HEADER)
    styles = _styles(by_kind.get(Kind.TEXT_STYLE), bool(header and header.number() in _BODY_TYPES))
    breaks = [at for at, piece in enumerate(pieces) if piece == b"\r\0"]
    found, styled, level, has_bullet = [], 0, 0, False
    for before, end in pairwise([-1, *breaks, len(pieces)]):
        while styled <= before + 1:
            length, level, has_bullet = next(styles)
            styled += length
        if markdown := with_links(before + 1, end):
            found.append(Paragraph(markdown, level, has_bullet))
    return found


def _styles(record: Record | None, bullets_by_default: bool) -> Iterator[tuple[int, int, bool]]:
    """For each run of paragraphs its length, its level and whether it has bullets. The last run never ends."""
    body, at = record.body if record else b"", 0
    while at + 10 <= len(body):
        length, level, mask = struct.unpack_from("<IHI", body, at)
        at += 10
        yield length, min(level, 4), bool(body[at] & 1) if mask & _HAS_BULLET else bullets_by_default
        for bits, size in _PROPERTIES:
            if mask & bits:
                at += size + (4 * struct.unpack_from("<H", body, at)[0] if bits == _TAB_STOPS else 0)
    yield 1 << 32, 0, bullets_by_default
