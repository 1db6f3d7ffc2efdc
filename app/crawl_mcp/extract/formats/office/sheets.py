"""Workbooks: hidden cells, comments, and sheets too large for anydoc."""

import datetime
import re
from collections.abc import Iterator
from io import BytesIO
from typing import Any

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
_MAX_COLUMNS = 16_384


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


def xlsx_comments(package: Package, data: bytes) -> Iterator[str]:
    """Each names its cell's text and its row's, as a Markdown table has no cell addresses."""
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
        rows = _open(data).get_sheet_by_name(name).to_python(skip_empty_area=False) if comments else []
        for cell, author, text in comments:
            yield f"{name}, cell {cell}{_labels(rows, cell)}. {comment_text(author, text)}"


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


def _labels(rows: list[list[Any]], cell: str) -> str:
    if not (name := _CELL_NAME.fullmatch(cell)) or not 0 < int(name[2]) <= len(rows):
        return ""
    row = rows[int(name[2]) - 1]
    column = sum((ord(letter) - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(name[1])))
    texts = [next(filter(None, map(_text, row)), ""), *map(_text, row[column - 1 : column])]
    return f" ({', '.join(dict.fromkeys(filter(None, texts)))})" if any(texts) else ""


def _text(value: object) -> str:
    if isinstance(value, str):
        return " ".join(value.split())
    if isinstance(value, float):
        return f"{value:.15g}"  # Excel's own precision
    if isinstance(value, bool):
        return str(value).upper()
    return value.isoformat(" ") if isinstance(value, datetime.datetime) else str(value)
