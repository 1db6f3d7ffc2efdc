"""Workbooks: hidden cells, comments, and sheets too large for anydoc."""

import datetime
import re
from collections.abc import Iterable, Iterator
from functools import cache
from io import BytesIO
from typing import Any, NamedTuple

from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from crawl_mcp.extract.formats.blocks import markdown_table
from crawl_mcp.extract.formats.office.package import Package, comment_text, plain_text, relation_id
from crawl_mcp.extract.formats.office.tables import take_titles
from crawl_mcp.extract.formats.page_numbers import number_ranges
from crawl_mcp.extract.markdown.escaping import escape_text

_HIDDEN_TAG = re.compile(rb"""<(?:\w+:)?(row|col)\b[^<>]*\bhidden=["'](?:1|true)["'][^<>]*>""")
_HIDDEN = re.compile(rb"""\b(?:hidden|state)=["']\w+["']""")
_POSITION = re.compile(rb"""\b(?:r|min|max)=["'](\d{1,7})""")
# A program that cannot calculate saves a formula without a value.
_BARE_FORMULA = re.compile(rb"<c ([^<>]*)><f>([^<>]+)</f>(?:<v ?/>|<v></v>)?</c>")
_CELL_TYPE = re.compile(rb'\bt="\w+"')
_CELL_NAME = re.compile(r"([A-Z]{1,3})(\d{1,7})")
_LINK_TAG = re.compile(rb"<(?:\w+:)?hyperlink\s[^<>]*>")
_ATTRIBUTE = re.compile(r"""\b(ref|id)=["']([^"']*)""")
_MAX_COLUMNS = 16_384


class SheetNote(NamedTuple):
    sheet: str
    cell: tuple[int, int] | None  # row and column, from 0
    text: str
    is_link: bool = False  # then the text is its address


def text_box_note(text: str) -> str:
    return f"Text box: {' '.join(text.split())}"


def located(notes: Iterable[SheetNote], data: bytes, links: bool) -> Iterator[str]:
    """Each names its cell's text and its row's, as a Markdown table has no cell addresses."""

    @cache
    def rows(sheet: str) -> list[list[Any]]:
        return _open(data).get_sheet_by_name(sheet).to_python(skip_empty_area=False)

    for sheet, cell, text, is_link in notes:
        labels = _labels(rows(sheet), *cell) if cell else []
        # A cell that spells its link out needs no note.
        if not is_link or (links and text not in labels):
            place = f"{sheet}, cell {_cell_name(*cell)}" if cell else sheet
            place += f" ({', '.join(labels)})" if labels else ""
            yield f"{place}. {'Links to ' * is_link}{text}"


def prepare_xlsx(package: Package) -> list[str]:
    """Shows what is hidden, which anydoc would drop, and returns notes that say so."""
    main, notes = package.main_part(), []
    for name, part, is_hidden in _sheets(package):
        xml = package.read(part)
        hidden: dict[bytes, set[int]] = {b"row": set(), b"col": set()}
        for tag in _HIDDEN_TAG.finditer(xml) if b"hidden=" in xml else ():
            if numbers := [int(number) for number in _POSITION.findall(tag[0])]:
                hidden[tag[1]].update(range(min(numbers), min(max(numbers), min(numbers) + _MAX_COLUMNS) + 1))
        shown = _HIDDEN_TAG.sub(lambda tag: _HIDDEN.sub(b"", tag[0]), xml) if any(hidden.values()) else xml
        shown = _BARE_FORMULA.sub(_formula_as_text, shown) if b"</f>" in xml else shown
        if shown != xml:
            package.write(part, shown)
        if is_hidden:
            package.write(main, _HIDDEN.sub(b"", package.read(main)))
            notes.append(f"The sheet {name} is hidden in the file.")
        for kind, places in (("rows", hidden[b"row"]), ("columns", hidden[b"col"])):
            notes += (
                [f"{name}: {kind} that the file hides: {number_ranges(sorted(places))}."] if places else []
            )
    return notes


def xlsx_notes(package: Package) -> Iterator[SheetNote]:
    """Comments, text boxes and the targets of links."""
    people = {
        person.get("id"): person.get("displayName", "")
        for part in package.related(package.main_part(), "person")
        for person in package.xml(part).iter("{*}person")
    }
    for name, part, _ in _sheets(package):
        comments = [
            (
                each.get("ref", ""),
                people.get(each.get("personId"), ""),
                " ".join(each.findtext("{*}text", "").split()),
            )
            for listing in package.related(part, "threadedComment")
            for each in package.xml(listing).iter("{*}threadedComment")
        ]
        # Excel keeps a plain copy of each thread for older versions.
        threaded = {cell for cell, _, _ in comments}
        for root in map(package.xml, package.related(part, "comments")):
            authors = {str(at): author.text or "" for at, author in enumerate(root.iter("{*}author"))}
            comments += [
                (each.get("ref", ""), authors.get(each.get("authorId"), ""), plain_text(each))
                for each in root.iter("{*}comment")
                if each.get("ref") not in threaded
            ]
        yield from (
            SheetNote(name, _position(cell), comment_text(author, text)) for cell, author, text in comments
        )
        for drawing in package.related(part, "drawing"):
            texts = map(plain_text, package.xml(drawing).iter("{*}txBody"))
            yield from (SheetNote(name, None, text_box_note(text)) for text in texts if text)
        urls = package.web_links(part)
        for tag in _LINK_TAG.finditer(package.read(part)) if urls else ():
            attributes = dict(_ATTRIBUTE.findall(tag[0].decode(errors="replace")))
            if url := urls.get(attributes.get("id", "")):
                yield SheetNote(name, _position(attributes.get("ref", "")), url, is_link=True)


def stored_values(data: bytes) -> str:
    """Every sheet as a table, with the values as they are stored and not as they are formatted."""
    workbook = _open(data)
    sections = []
    for about in (each for each in workbook.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet):
        sheet = workbook.get_sheet_by_name(about.name)
        rows = [[_text(value) for value in row] for row in sheet.to_python()]
        top, left = sheet.start or (0, 0)
        for (first_row, first_column), (last_row, last_column) in sheet.merged_cell_ranges or ():
            merged = (
                rows[first_row - top : last_row - top + 1]
                if first_row >= top and first_column >= left
                else []
            )
            for row in merged:
                for column in range(first_column - left, min(last_column - left + 1, len(row))):
                    row[column] = merged[0][first_column - left]
        if rows := [row for row in rows if any(row)]:
            mark = "" if about.visible == SheetVisibleEnum.Visible else " (hidden)"
            titles = take_titles(rows)
            sections += [
                f"## {escape_text(about.name)}{mark}",
                *map(escape_text, titles),
                markdown_table(rows),
            ]
    return "\n\n".join(sections)


def _open(data: bytes) -> CalamineWorkbook:
    return CalamineWorkbook.from_filelike(BytesIO(data))


def _sheets(package: Package) -> Iterator[tuple[str, str, bool]]:
    """The name and part of each, and whether it is hidden."""
    main = package.main_part()
    parts = {
        relation.id: relation.part for relation in package.relations(main) if relation.part.endswith(".xml")
    }
    for sheet in package.xml(main).iter("{*}sheet"):
        if part := parts.pop(relation_id(sheet), ""):
            yield sheet.get("name", ""), part, sheet.get("state", "visible") != "visible"


def _formula_as_text(cell: re.Match[bytes]) -> bytes:
    return b'<c %s t="inlineStr"><is><t>=%s</t></is></c>' % (_CELL_TYPE.sub(b"", cell[1]), cell[2])


def _position(cell: str) -> tuple[int, int] | None:
    if not (name := _CELL_NAME.match(cell)):
        return None
    column = sum((ord(letter) - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(name[1])))
    return int(name[2]) - 1, column - 1


def _cell_name(row: int, column: int) -> str:
    letters = ""
    while column >= 0:
        letters, column = chr(ord("A") + column % 26) + letters, column // 26 - 1
    return f"{letters}{row + 1}"


def _labels(rows: list[list[Any]], row: int, column: int) -> list[str]:
    values = rows[row] if 0 <= row < len(rows) else []
    texts = [next(filter(None, map(_text, values)), ""), *map(_text, values[column : column + 1])]
    return list(dict.fromkeys(filter(None, texts)))


def _text(value: object) -> str:
    if isinstance(value, str):
        return " ".join(value.split())
    if isinstance(value, float):
        return f"{value:.15g}"  # Excel's own precision
    if isinstance(value, bool):
        return str(value).upper()
    return value.isoformat(" ") if isinstance(value, datetime.datetime) else str(value)
