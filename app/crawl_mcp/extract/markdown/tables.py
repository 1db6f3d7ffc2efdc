"""A table's written cells become a GFM table, or plain blocks if the table only lays out the page."""

import re
from bisect import bisect_left
from dataclasses import dataclass, field
from itertools import pairwise

from crawl_mcp.extract.markdown import syntax
from crawl_mcp.extract.markdown.flow import ANCHOR
from crawl_mcp.extract.spans import MAX_SLOTS_PER_CELL, place_cells

_MAX_DATA_CELL_CHARS = 600
_MAX_REPEATED_CHARS = 200
_MAX_HEADER_ROWS = 4
_LINE_MARKUP = re.compile(r"^(?:#{1,6} |\\(?=[#>|+=_:-]))")
_LABEL = re.compile(r"[^\d\[\n]{1,40}")
_BOLD = re.compile(rf"\*\*[^*]+\*\*{ANCHOR}?")


@dataclass(slots=True)
class Cell:
    blocks: list[str]
    is_header: bool
    columns: int = 1
    rows: int = 1


@dataclass(slots=True)
class Table:
    is_presentation: bool
    rows: list[list[Cell]] = field(default_factory=list)

    def blocks(self) -> list[str]:
        rows = [row for row in self.rows if any(cell.blocks for cell in row)]
        if self._is_layout(rows):
            return [block for row in rows for block in _unwrapped(row)]
        header_rows = _count_header_rows(rows)
        grid = _grid(self.rows)
        return [_written([line for line in grid if any(line)], header_rows)]

    def _is_layout(self, rows: list[list[Cell]]) -> bool:
        if self.is_presentation or len(rows) < 2 or all(sum(bool(c.blocks) for c in row) < 2 for row in rows):
            return True
        blocks = [block for row in rows for cell in row for block in cell.blocks]
        if any(block.startswith("|") for block in blocks):
            return True
        if sum(cell.is_header for cell in rows[0]) > 1:
            return False
        return any(block.startswith(("# ", "## ", "```", "> ")) for block in blocks) or any(
            sum(map(_prose_chars, cell.blocks)) > _MAX_DATA_CELL_CHARS for row in rows for cell in row
        )


def _prose_chars(block: str) -> int:
    return len(re.sub(r"\]\(\S+", "", block)) if len(block) > 100 else len(block)


def _unwrapped(row: list[Cell]) -> list[str]:
    """A row of short phrases, such as a label and its value, stays on one line."""
    blocks = [block for cell in row for block in cell.blocks]
    is_phrases = all(len(cell.blocks) < 2 for cell in row) and all(
        _prose_chars(block) < 100 and "\n" not in block and not block.startswith(("#", ">", "-"))
        for block in blocks
    )
    return [" ".join(blocks)] if is_phrases else blocks


def _count_header_rows(rows: list[list[Cell]]) -> int:
    count = 0
    for row in rows[: min(_MAX_HEADER_ROWS, len(rows) - 1)]:
        if not all(cell.is_header or not cell.blocks for cell in row) or (count and len(row) == 1):
            break
        count += 1
    first = [block for cell in rows[0] for block in cell.blocks]
    # Many editors cannot make header cells. Two plain columns are more often names and their values.
    is_labels = (
        len(first) == len(rows[0]) > 2 and not rows[0][0].is_header and all(map(_LABEL.fullmatch, first))
    )
    return count or int(is_labels or all(map(_BOLD.fullmatch, first)))


def _grid(rows: list[list[Cell]]) -> list[list[str]]:
    """Each cell's text in its column, and a copy in those other slots of its span where that helps a reader."""
    grid = []
    copies: dict[int, tuple[str, str]] = {}  # by a cell's id: the text below it, and the text beside it
    for row, slots in zip(rows, place_cells(rows), strict=True):
        line = []
        for left, cell in pairwise([None, *slots]):
            if cell is None or id(cell) in copies:
                line.append(copies[id(cell)][cell is left] if cell else "")
                continue
            line.append(text := _cell_text(cell))
            if cell.columns > 1 or cell.rows > 1:
                copy = text.replace(ANCHOR, "") if len(text) <= _MAX_REPEATED_CHARS else ""
                # A heading applies to each column under it. A banner across the table is said once.
                copies[id(cell)] = copy, copy if cell.is_header and len(row) > 1 else ""
        grid.append(line if any(cell.blocks for cell in row) else [])
    return grid


def _cell_text(cell: Cell) -> str:
    lines: list[str] = []
    for block in cell.blocks:
        if block.startswith("```") and "\n" in block:
            opening, *code, _ = block.split("\n")
            lines += [syntax.element("code", line.strip()) for line in code if line.strip()]
            lines[-1] += ANCHOR * opening.count(ANCHOR)
        elif block != syntax.RULE:
            lines += [_LINE_MARKUP.sub("", line.strip()) for line in block.split("\n") if line]
    return "<br>".join(lines).replace("|", r"\|")


def _written(grid: list[list[str]], header_rows: int) -> str:
    used = sorted({column for line in grid for column, text in enumerate(line) if text})
    header = [_merged([line[column] for line in grid[:header_rows] if column < len(line)]) for column in used]
    # GFM fills short rows itself, so padding is left out where it would outweigh the table.
    is_padded = len(used) * len(grid) <= MAX_SLOTS_PER_CELL * sum(map(len, grid))
    lines = [syntax.table_row(header), "|" + "---|" * len(used)]
    for line in grid[header_rows:]:
        columns = used if is_padded else used[: bisect_left(used, len(line))]
        lines.append(syntax.table_row([line[column] if column < len(line) else "" for column in columns]))
    return "\n".join(lines)


def _merged(headings: list[str]) -> str:
    """GFM has one header row, so a column's stacked headings are read downwards."""
    anchors = ANCHOR * sum(text.count(ANCHOR) for text in headings)
    return " ".join(dict.fromkeys(text.replace(ANCHOR, "") for text in headings if text)) + anchors
