"""The slides of a PPT file. anydoc gives their text in the order of drawing, without tables or comments."""

import struct
from bisect import bisect_left
from collections.abc import Iterator
from typing import NamedTuple

from crawl_mcp.extract.formats.blocks import markdown_table
from crawl_mcp.extract.formats.office.binary.container import Container
from crawl_mcp.extract.formats.office.binary.ppt_records import Kind, Record, current_records
from crawl_mcp.extract.formats.office.binary.ppt_text import Paragraph, is_title, paragraphs
from crawl_mcp.extract.formats.office.package import comment_text
from crawl_mcp.extract.formats.office.shape_order import Place, reading_order
from crawl_mcp.extract.formats.office.slides import slide_marker
from crawl_mcp.extract.markdown.escaping import escape_line_start, escape_text

_SLIDES, _NOTES = 0, 2  # instances of the slide list
_HIDDEN = 4
_TABLE_OPTION = 0x39F
_MAX_TABLE_CELLS = 10_000

_Texts = list[list[Record]]  # those of a slide's placeholders, which may be kept apart from it


class _Box(NamedTuple):
    markdown: str
    place: Place
    is_title: bool = False


class Presentation:
    def __init__(self, container: Container) -> None:
        self._document, self._records = current_records(container)
        self._links = {
            number.number(): link.string(1)
            for link in self._document.find(Kind.LINK)
            if (number := link.child(Kind.LINK_ID)) and link.string(1).startswith(("http://", "https://"))
        }
        self.slides_with_objects: list[int] = []  # charts, sheets and formulas of other programs

    def markdown(self) -> str:
        notes = {key: (page, texts) for key, page, texts in self._pages(_NOTES)}
        blocks = []
        for number, (_, slide, texts) in enumerate(self._pages(_SLIDES), 1):
            settings = slide.child(Kind.SLIDE_SHOW_SETTINGS)
            blocks += [
                slide_marker(number, bool(settings and settings.body[10] & _HIDDEN)),
                *self._blocks(slide, texts),
            ]
            for comment in slide.find(Kind.COMMENT):
                blocks.append(f"> {escape_text(comment_text(comment.string(0), comment.string(1)))}")
            if (about := slide.child(Kind.SLIDE_ATOM)) and about.number(16) in notes:
                lines = "\n\n".join(self._blocks(*notes.pop(about.number(16)))).splitlines()
                blocks.append("\n".join(f"> {line}".rstrip() for line in lines))
            self.slides_with_objects += [number] if any(slide.find(Kind.EMBEDDED_OBJECT)) else []
        return "\n\n".join(filter(None, blocks))

    def _pages(self, instance: int) -> Iterator[tuple[int, Record, _Texts]]:
        listing = self._document.child(Kind.SLIDE_LIST, instance)
        entries: list[tuple[Record, _Texts]] = []
        for record in listing.children() if listing else ():
            if record.kind == Kind.SLIDE_ENTRY:
                entries.append((record, []))
            elif record.kind == Kind.TEXT_HEADER:
                entries[-1][1].append([record])
            elif entries[-1][1]:
                entries[-1][1][-1].append(record)
        return ((entry.number(12), self._records.pop(entry.number()), texts) for entry, texts in entries)

    def _blocks(self, page: Record, texts: _Texts) -> list[str]:
        unplaced = dict(enumerate(texts))
        boxes = [self._group(group, unplaced).markdown for group in page.find(Kind.GROUP)]
        return [
            *filter(None, boxes),
            *(_written(paragraphs(text, self._links)) for text in unplaced.values()),
        ]

    def _group(self, group: Record, texts: dict[int, list[Record]]) -> _Box:
        """Its first shape stands for the group itself."""
        own, *members = group.children()
        if _is_table(own):
            cells = [
                (self._paragraphs(each, texts)[0], _place(each))
                for each in members
                if each.child(Kind.TEXT_BOX)
            ]
            if table := _table(cells):
                return _Box(table, _place(own))
        boxes = [
            self._group(each, texts) if each.kind == Kind.GROUP else self._shape(each, texts)
            for each in members
        ]
        rest = [box for box in boxes if box.markdown and not box.is_title]
        ordered = [box for box in boxes if box.is_title] + [
            rest[at] for at in reading_order([box.place for box in rest])
        ]
        return _Box("\n\n".join(box.markdown for box in ordered), _place(own))

    def _shape(self, shape: Record, texts: dict[int, list[Record]]) -> _Box:
        found, heads = self._paragraphs(shape, texts)
        if heads and found:
            return _Box(f"## {' '.join(each.markdown for each in found)}", _place(shape), is_title=True)
        return _Box(_written(found), _place(shape))

    def _paragraphs(self, shape: Record, texts: dict[int, list[Record]]) -> tuple[list[Paragraph], bool]:
        """Also whether they are the slide's title."""
        if not (box := shape.child(Kind.TEXT_BOX)):
            return [], False
        reference = box.child(Kind.OUTLINE_REFERENCE)
        records = texts.pop(reference.number(), []) if reference else list(box.children())
        return paragraphs(records, self._links), is_title(records)


def _written(found: list[Paragraph]) -> str:
    parts, depth = [], -1
    for paragraph in found:
        parts.append("\n" if paragraph.has_bullet and depth >= 0 else "\n\n")
        depth = min(paragraph.level, depth + 1) if paragraph.has_bullet else -1
        parts.append(
            f"{'  ' * depth}- {paragraph.markdown}"
            if paragraph.has_bullet
            else escape_line_start(paragraph.markdown)
        )
    return "".join(parts[1:])


def _place(shape: Record) -> Place:
    if anchor := shape.child(Kind.PLACE_IN_GROUP):
        left, top, right, bottom = struct.unpack_from("<4i", anchor.body)
    elif anchor := shape.child(Kind.PLACE_ON_SLIDE):
        top, left, right, bottom = struct.unpack_from("<4h" if len(anchor.body) < 16 else "<4i", anchor.body)
    else:
        return Place(0, 0, 0, 0)
    return Place(left, top, right - left, bottom - top)


def _is_table(shape: Record) -> bool:
    options = shape.child(Kind.MORE_OPTIONS)
    entries = struct.iter_unpack("<HI", options.body[: 6 * options.instance]) if options else ()
    return any(key & 0x3FFF == _TABLE_OPTION and value for key, value in entries)


def _table(cells: list[tuple[list[Paragraph], Place]]) -> str:
    """A table is a group of boxes. One that reaches past the start of the next row or column spans it."""
    lefts, tops = (sorted({place[axis] for _, place in cells}) for axis in (0, 1))
    if not 0 < len(lefts) * len(tops) <= _MAX_TABLE_CELLS:
        return ""

    def span(starts: list[float], start: float, length: float) -> range:
        first = bisect_left(starts, start)
        return range(first, max(bisect_left(starts, start + length * 0.95), first + 1))

    rows = [[""] * len(lefts) for _ in tops]
    for found, place in cells:
        for row in span(tops, place.top, place.height) if found else ():
            for column in span(lefts, place.left, place.width):
                rows[row][column] = " ".join(each.markdown for each in found)
    return markdown_table(rows)
