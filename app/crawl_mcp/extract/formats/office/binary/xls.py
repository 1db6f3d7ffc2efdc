"""What anydoc leaves out of an XLS file: comments, text boxes and the targets of links."""

import re
import struct
from collections.abc import Iterator

from crawl_mcp.extract.formats.office.binary.container import Container, utf16
from crawl_mcp.extract.formats.office.package import comment_text
from crawl_mcp.extract.formats.office.sheets import SheetNote, text_box_note

_NOTE, _CONTINUE, _OBJECT, _SHEET, _TEXT, _LINK = 0x1C, 0x3C, 0x5D, 0x85, 0x1B6, 0x1B8
_COMMENT_OBJECT = 0x19
_ADDRESS = re.compile(rb"h\0t\0t\0p\0(?:s\0)?:\0(?:(?!\0\0)..)+", re.DOTALL)


def xls_notes(container: Container) -> Iterator[SheetNote]:
    # Excel 5 and 95 call it "Book", and write their strings in single bytes.
    stream = container.stream("Workbook")
    is_old = not stream
    sheets: dict[int, str] = {}  # by where their records begin
    texts: dict[int, str] = {}  # by object
    sheet, kind, number, missing = "", 0, 0, 0
    for offset, record, body in _records(stream or container.stream("Book")):
        sheet = sheets.get(offset, sheet)
        if record == _SHEET:
            name = body[7:].decode("cp1252", "replace") if is_old else _string(body[7:], body[6])
            sheets[struct.unpack_from("<I", body)[0]] = name
        elif record == _NOTE:
            row, column = struct.unpack_from("<HH", body)
            if is_old:
                yield SheetNote(sheet, (row, column), comment_text("", body[6:].decode("cp1252", "replace")))
            else:
                own, length = struct.unpack_from("<HH", body, 6)
                yield SheetNote(
                    sheet, (row, column), comment_text(_string(body[10:], length), texts.pop(own, ""))
                )
        elif record == _LINK and (address := _ADDRESS.search(body)):
            row, _, column = struct.unpack_from("<3H", body)
            yield SheetNote(sheet, (row, column), utf16(address[0]), is_link=True)
        elif record == _OBJECT:
            kind, number = struct.unpack_from("<HH", body, 4)
        elif record == _TEXT:
            texts[number], missing = "", struct.unpack_from("<H", body, 10)[0]
        elif record == _CONTINUE and missing > 0:
            texts[number] = texts.get(number, "") + _string(body, missing)
            missing -= (len(body) - 1) // (1 + (body[0] & 1))
            if missing <= 0 and kind != _COMMENT_OBJECT:
                yield SheetNote(sheet, None, text_box_note(texts.pop(number)))


def _records(stream: bytes) -> Iterator[tuple[int, int, bytes]]:
    offset = 0
    while offset + 4 <= len(stream):
        record, length = struct.unpack_from("<HH", stream, offset)
        yield offset, record, stream[offset + 4 : offset + 4 + length]
        offset += 4 + length


def _string(data: bytes, length: int) -> str:
    """Its first byte says whether the characters take two bytes."""
    return utf16(data[1 : 1 + 2 * length]) if data[0] & 1 else data[1 : 1 + length].decode("latin-1")
