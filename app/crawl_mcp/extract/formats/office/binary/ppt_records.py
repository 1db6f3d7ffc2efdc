"""The tree of records in a PPT file."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum

from crawl_mcp.extract.formats.office.binary.container import Container, utf16

_HEADER = struct.Struct("<HHI")
_MAX_DEPTH = 24


class Kind(IntEnum):
    SLIDE_ATOM = 1007
    SLIDE_ENTRY = 1011
    SLIDE_SHOW_SETTINGS = 1017
    EMBEDDED_OBJECT = 3009
    OUTLINE_REFERENCE = 3998
    TEXT_HEADER = 3999
    TEXT_CHARS = 4000
    TEXT_STYLE = 4001
    TEXT_BYTES = 4008
    STRING = 4026
    LINK_ID = 4051
    LINK = 4055
    SLIDE_NUMBER_FIELD = 4056
    LINK_RANGE = 4063
    SLIDE_LIST = 4080
    ACTION = 4082
    DATE_FIELD = 4087
    GENERIC_DATE_FIELD = 4088
    HEADER_FIELD = 4089
    FOOTER_FIELD = 4090
    TAG_DATA = 5003
    COMMENT = 12000
    GROUP = 0xF003
    SHAPE = 0xF004
    TEXT_BOX = 0xF00D
    PLACE_IN_GROUP = 0xF00F
    PLACE_ON_SLIDE = 0xF010
    MORE_OPTIONS = 0xF122


@dataclass(frozen=True, slots=True)
class Record:
    kind: int
    instance: int
    body: memoryview
    has_children: bool
    depth: int

    def children(self) -> Iterator["Record"]:
        offset = 0
        while self.has_children and self.depth < _MAX_DEPTH and offset + _HEADER.size <= len(self.body):
            yield (child := _record(self.body, offset, self.depth + 1))
            offset += _HEADER.size + len(child.body)

    def child(self, kind: Kind, instance: int | None = None) -> "Record | None":
        return next(
            (each for each in self.children() if each.kind == kind and instance in (None, each.instance)),
            None,
        )

    def find(self, kind: Kind) -> Iterator["Record"]:
        """At any depth, but not within each other."""
        for child in self.children():
            yield from [child] if child.kind == kind else child.find(kind)

    def number(self, offset: int = 0) -> int:
        return int(struct.unpack_from("<I", self.body, offset)[0])

    def string(self, instance: int) -> str:
        found = self.child(Kind.STRING, instance)
        return utf16(bytes(found.body)) if found else ""


def current_records(container: Container) -> tuple[Record, dict[int, Record]]:
    """The document, and the records that it refers to by number. Each save appends those that it changed."""
    stream = memoryview(container.stream("PowerPoint Document"))
    edit = latest = _record(stream, at := struct.unpack_from("<I", container.stream("Current User"), 16)[0])
    offsets: dict[int, int] = {}
    while True:
        directory, position = _record(stream, edit.number(12)), 0
        while position < len(directory.body):
            count, first = divmod(directory.number(position), 1 << 20)
            for step in range(count):
                offsets.setdefault(first + step, directory.number(position + 4 + 4 * step))
            position += 4 + 4 * count
        if not 0 < edit.number(8) < at:
            break
        edit = _record(stream, at := edit.number(8))
    records = {number: _record(stream, offset) for number, offset in offsets.items()}
    return records[latest.number(16)], records


def _record(data: memoryview, offset: int, depth: int = 0) -> Record:
    flags, kind, length = _HEADER.unpack_from(data, offset)
    body = data[offset + _HEADER.size : offset + _HEADER.size + length]
    return Record(kind, flags >> 4, body, flags & 0xF == 0xF or kind in (Kind.TAG_DATA, Kind.TEXT_BOX), depth)
