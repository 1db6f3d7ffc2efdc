"""What anydoc leaves out of a DOC file: comments, headers and footers."""

import re
import struct
from bisect import bisect_right
from itertools import accumulate, pairwise

from crawl_mcp.extract.formats.office.binary.container import Container, utf16
from crawl_mcp.extract.formats.office.package import comment_text

# Offsets in the file information block. The text of each part of the document follows that of the one before.
_PART_LENGTHS = 0x4C  # body, footnotes, headers, unused, comments
_COMMENT_PLACES, _COMMENT_TEXTS, _HEADERS, _PIECES, _AUTHORS = 0xBA, 0xC2, 0xF2, 0x1A2, 0x1BA
_COMMENT_BYTES = 30
_NOTE_SEPARATORS = 6  # these come before the first section's headers and footers
_IS_ONE_BYTE = 1 << 30
_FIELD_CODE = re.compile("\x13[^\x13-\x15]*[\x14\x15]")
_CONTROL = re.compile("[\x00-\x1f]")
_QUOTED_CHARS = 60


class DocText:
    def __init__(self, container: Container) -> None:
        self._main = container.stream("WordDocument")
        self._table = container.stream("1Table" if self._main[0x0B] & 2 else "0Table")
        self._starts = list(accumulate(struct.unpack_from("<5I", self._main, _PART_LENGTHS), initial=0))
        pieces = self._structure(_PIECES)
        at = 0
        while pieces[at] == 1:  # formatting
            at += 3 + struct.unpack_from("<H", pieces, at + 1)[0]
        self._piece_starts, records = _positions(pieces[at + 5 :], 8)
        self._piece_offsets = [struct.unpack_from("<I", record, 2)[0] for record in records]

    def comments(self) -> list[str]:
        """Each quotes the words that lead up to it."""
        places, records = _positions(self._structure(_COMMENT_PLACES), _COMMENT_BYTES)
        authors = dict(enumerate(self._authors()))
        notes = []
        for place, record, text in zip(places, records, self._texts(_COMMENT_TEXTS, 4), strict=False):
            before = self._text(max(place - _QUOTED_CHARS, 0), place)
            _, paragraph_mark, rest = before.rpartition("\r")
            words = _plain(rest).split()[0 if paragraph_mark or place <= _QUOTED_CHARS else 1 :]
            comment = comment_text(authors.get(struct.unpack_from("<H", record, 20)[0], ""), text)
            notes.append(f"After “{' '.join(words)}”. {comment}" if words else comment)
        return notes

    def margins(self) -> tuple[list[str], list[str]]:
        """The headers and the footers. A section has them for even, odd and first pages."""
        texts = list(enumerate(self._texts(_HEADERS, 2)[_NOTE_SEPARATORS:]))
        headers = [text for at, text in texts if at % 6 in (0, 1, 4)]
        return headers, [text for at, text in texts if at % 6 in (2, 3, 5)]

    def _authors(self) -> list[str]:
        data, at, names = self._structure(_AUTHORS), 0, []
        while at < len(data):
            end = at + 2 + 2 * struct.unpack_from("<H", data, at)[0]
            names.append(utf16(data[at + 2 : end]))
            at = end
        return names

    def _texts(self, field: int, part: int) -> list[str]:
        start, end = self._starts[part : part + 2]
        places = sorted(min(start + place, end) for place in _positions(self._structure(field), 0)[0])
        return [_plain(self._text(*extent)) for extent in pairwise(places)]

    def _text(self, start: int, end: int) -> str:
        parts = []
        for piece in range(bisect_right(self._piece_starts, start) - 1, len(self._piece_offsets)):
            first, after = self._piece_starts[piece : piece + 2]
            if first >= end:
                break
            low, high, offset = max(start, first) - first, min(end, after) - first, self._piece_offsets[piece]
            if offset & _IS_ONE_BYTE:
                offset = (offset - _IS_ONE_BYTE) // 2
                parts.append(self._main[offset + low : offset + high].decode("cp1252", "replace"))
            else:
                parts.append(utf16(self._main[offset + 2 * low : offset + 2 * high]))
        return "".join(parts)

    def _structure(self, field: int) -> bytes:
        offset, length = struct.unpack_from("<II", self._main, field)
        return self._table[offset : offset + length]


def _positions(data: bytes, record_bytes: int) -> tuple[list[int], list[bytes]]:
    """A list of places in the text, followed by a record for each but the last."""
    if not data:
        return [], []
    count = (len(data) - 4) // (4 + record_bytes)
    starts = (4 * (count + 1) + at * record_bytes for at in range(count))
    return list(struct.unpack_from(f"<{count + 1}I", data)), [data[at : at + record_bytes] for at in starts]


def _plain(text: str) -> str:
    return " ".join(_CONTROL.sub(" ", _FIELD_CODE.sub("", text)).split())
