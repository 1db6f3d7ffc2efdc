"""A record for each row of a table, keyed by its column headers. Reads HTML tables."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import takewhile, zip_longest

from selectolax.lexbor import LexborNode

from crawl_mcp.errors import CrawlError, ErrorCode
from crawl_mcp.extract.markdown.nodes import attribute, children, integer
from crawl_mcp.extract.spans import MAX_SLOTS_PER_CELL, place_cells
from crawl_mcp.models import Record
from crawl_mcp.records.text import text_lines, text_of

_MAX_HEADER_ROWS = 4
_MAX_COLUMN_SPAN = 1000
_MAX_PADDING = 1_000_000
_SORT_MARKS = " ▲▼△▽↑↓↕⇅▴▾"
_LABEL = re.compile(r"(?=.*[^\W\d]).{1,40}")


@dataclass(frozen=True, slots=True)
class Table:
    header: list[str]  # "" for a column that has no heading
    rows: list[list[str]]
    name: str = ""

    @classmethod
    def of(cls, header_rows: Sequence[Sequence[str]], rows: Iterable[list[str]], name: str = "") -> "Table":
        """A column's stacked headings are read downwards. Empty rows and repeats of the header are left out."""
        stacks = zip_longest(*header_rows, fillvalue="")
        header = [" ".join(dict.fromkeys(filter(None, stack))) for stack in stacks]
        return cls(header, [row for row in rows if any(row) and row not in header_rows], name)

    @property
    def layout(self) -> str:
        return "|".join(self.header)

    @property
    def chars(self) -> int:
        return sum(len(cell) for row in self.rows for cell in row)

    @property
    def summary(self) -> str:
        columns = ", ".join(filter(None, self.header or self.rows[0]))
        return f"{self.name[:200] or columns[:60]} ({len(self.rows):,} rows)"

    def records(self) -> list[Record]:
        """A column with neither a heading nor any text, such as one of checkboxes, is left out."""
        used = {column for row in self.rows for column, text in enumerate(row) if text}
        used |= {column for column, heading in enumerate(self.header) if heading}
        if len(used) * len(self.rows) > _MAX_PADDING + MAX_SLOTS_PER_CELL * sum(map(len, self.rows)):
            raise CrawlError(
                ErrorCode.TOO_LARGE,
                f"A table has {len(used):,} columns that nearly all of its rows lack. Read it with crawl_single.",
            )
        keys = self._keys(sorted(used))
        return [{key: row[at] if at < len(row) else "" for at, key in keys.items()} for row in self.rows]

    def _keys(self, columns: list[int]) -> dict[int, str]:
        keys = {}
        taken = set(self.header)
        uses: Counter[str] = Counter()
        for column in columns:
            key = heading = (
                self.header[column] if column < len(self.header) else ""
            ) or f"column_{column + 1}"
            uses[heading] += 1
            while uses[heading] > 1 and (key := f"{heading}_{uses[heading]}") in taken:
                uses[heading] += 1
            keys[column] = key
        return keys


def join_continued(tables: Iterable[Table]) -> list[Table]:
    """Tables with the same header are parts of one, as over the pages of a PDF."""
    joined: dict[object, Table] = {}
    for place, table in enumerate(tables):
        key = (table.name, table.layout) if any(table.header) else place
        joined.setdefault(key, Table(table.header, [], table.name)).rows.extend(table.rows)
    return [table for table in joined.values() if table.rows]


@dataclass(frozen=True, slots=True)
class _Cell:
    node: LexborNode
    text: str
    is_header: bool
    columns: int
    rows: int


def read_tables(nodes: Iterable[LexborNode], only_rows: set[int] | None = None) -> list[Table]:
    """`only_rows` holds the `mem_id`s of the body rows to keep."""
    tables: list[Table] = []
    for node in nodes:
        table = _read_table(node, only_rows)
        # A fixed header is often a table of its own, just before the one that scrolls.
        if tables and not tables[-1].rows and not any(table.header):
            table = Table(tables.pop().header, table.rows)
        tables.append(table)
    return join_continued(tables)


def is_data_table(node: LexborNode) -> bool:
    """As opposed to one that lays out the page. A cell may hold a small table, but only layouts go deeper."""
    inner = _first_table_in(node)
    if attribute(node, "role") in ("presentation", "none") or (inner and _first_table_in(inner)):
        return False
    rows = [row for group in _row_groups(node) for row in group[:3]]
    if rows and sum(cell.tag == "th" for cell in rows[0].iter()) > 1:
        return True
    is_wide = any(len(children(row)) > 1 for row in rows)
    return (is_wide or node.css_first("th") is not None) and not (inner or node.css_first("h1"))


def _first_table_in(table: LexborNode) -> LexborNode | None:
    return next(filter(None, (part.css_first("table") for part in children(table))), None)


def _row_groups(table: LexborNode) -> list[list[LexborNode]]:
    parts = sorted(children(table), key=lambda part: {"thead": 0, "tfoot": 2}.get(part.tag or "", 1))
    return [[row for row in part.iter() if row.tag == "tr"] for part in parts]


def _read_table(table: LexborNode, only_rows: set[int] | None) -> Table:
    nodes: list[LexborNode] = []
    rows: list[list[_Cell]] = []
    for group in _row_groups(table):
        nodes += group
        rows += [_cells(row, len(group) - place) for place, row in enumerate(group)]
    grid = place_cells(rows)
    lines = [[cell.text if cell else "" for cell in line] for line in grid]
    # One cell across the top is the table's title.
    start = len(list(takewhile(lambda row: len(row) == 1 and row[0].columns > 1, rows[:-1])))
    end = start + _count_header_rows(rows[start:])
    start, end = (start, end) if end > start else (0, 0)
    header = [[_heading(cell) if cell else "" for cell in line] for line in grid[start:end]]
    body = (
        line
        for node, line in zip(nodes[end:], lines[end:], strict=True)
        if line not in lines[start:end] and (only_rows is None or node.mem_id in only_rows)
    )
    return Table.of(header, body)


def _cells(row: LexborNode, rows_left: int) -> list[_Cell]:
    """A span ends with its group of rows, and `rowspan=0` reaches that far."""
    in_head = row.parent is not None and row.parent.tag == "thead"
    cells = []
    for node in row.iter():
        if node.tag in ("td", "th"):
            get = node.attributes.get
            columns = min(max(integer(get("colspan"), 1), 1), _MAX_COLUMN_SPAN)
            rows = min(max(integer(get("rowspan"), 1), 0) or rows_left, rows_left)
            text = "\n".join(text_lines(node)) or " ".join(
                filter(None, (attribute(image, "alt") for image in node.css("img")))
            )
            cells.append(_Cell(node, text, in_head or node.tag == "th", columns, rows))
    return cells


def _count_header_rows(rows: list[list[_Cell]]) -> int:
    count = 0
    for row in rows[:_MAX_HEADER_ROWS]:
        is_header = any(cell.is_header for cell in row) and all(
            cell.is_header or not cell.text for cell in row
        )
        is_section = count and (len(row) == 1 or any(attribute(cell.node, "scope") == "row" for cell in row))
        if not is_header or is_section or (count and sum(cell.is_header for cell in row) == 1):
            break
        count += 1
    return count or int(len(rows) > 1 and _looks_like_header(rows[0], rows[1]))


def _looks_like_header(first: list[_Cell], second: list[_Cell]) -> bool:
    """Many editors cannot make header cells. Two plain columns are more often names and their values."""
    if len(first) < 2 or first[0].is_header:
        return False
    if all(not cell.text or _is_bold(cell) for cell in first):
        return any(cell.text for cell in first) and not all(map(_is_bold, second))
    is_labels = all(_LABEL.fullmatch(cell.text) and not cell.node.css_first("a") for cell in first)
    return is_labels and len(first) > 2 and not any(char.isdigit() for cell in first for char in cell.text)


def _is_bold(cell: _Cell) -> bool:
    bold = cell.node.css_first("b, strong")
    return bold is not None and text_of(bold) == cell.text


def _heading(cell: _Cell) -> str:
    """Without the arrows and the rank that show how the table is sorted."""
    text = " ".join(cell.text.split())
    for mark in cell.node.css("[class*=sort]"):
        if (rank := text_of(mark)).isdecimal() and rank != text:
            text = text.removeprefix(rank) if text.startswith(rank) else text.removesuffix(rank)
    return text.strip(_SORT_MARKS)
