"""Completes anydoc's Markdown tables: a merged cell is repeated in each place that it covers."""

import re
from collections.abc import Iterator

import anydoc

_TABLE = re.compile(
    r"^(?P<indent>[ >]*)\|.*\|\n(?P=indent)\|(?: --- \|)+(?:\n(?P=indent)\|.*\|)*", re.MULTILINE
)
_CELL_BORDER = re.compile(r"(?<!\\)\|")
_EMPTY_CELL = "|  |"
# anydoc writes some tables, such as one within another, in other ways.
_MAX_UNMATCHED = 20
_MAX_TITLE_ROWS = 6

_Grid = list[list[anydoc.CellSlot]]


def with_merged_cells(markdown: str, data: bytes, kind: anydoc.Format) -> str:
    if _EMPTY_CELL not in markdown:
        return markdown
    grids = list(_grids(anydoc.to_document(data, kind).blocks))[::-1]

    def completed(table: re.Match[str]) -> str:
        header, delimiter, *body = table[0].split("\n")
        rows = [_CELL_BORDER.split(line)[1:-1] for line in (header, *body)]
        # anydoc gives a table an empty header unless the file marks one, which few files do.
        has_header = any(map(str.strip, rows[0]))
        rows = rows if has_header or not body else rows[1:]
        for at in range(len(grids) - 1, max(len(grids) - _MAX_UNMATCHED, 0) - 1, -1):
            if _fits(grids[at], rows):
                _repeat_merged(grids[at], rows)
                del grids[at:]
                break
        titles = [f"{table['indent']}{title}\n{table['indent']}" for title in take_titles(rows)]
        lines = [f"{table['indent']}|{'|'.join(row)}|" for row in rows]
        return "\n".join([*titles, lines[0], delimiter, *lines[1:]])

    return _TABLE.sub(completed, markdown)


def take_titles(rows: list[list[str]]) -> list[str]:
    """Removes the rows above the header that hold one text or none, and returns their texts."""
    texts = [set(filter(None, map(str.strip, row))) for row in rows[: _MAX_TITLE_ROWS + 1]]
    header = next((at for at, found in enumerate(texts) if len(found) > 1), 0)
    # A heading over some of the columns is part of the header.
    if len(texts[header]) < 3 or any(
        found and not row[0].strip() for found, row in zip(texts[:header], rows, strict=False)
    ):
        return []
    del rows[:header]
    return [text for found in texts[:header] for text in found]


def _grids(blocks: list[anydoc.Block]) -> Iterator[_Grid]:
    for block in blocks:
        if block.table:
            yield block.table.grid
        for item in block.list.items if block.list else ():
            yield from _grids(item.blocks)
        yield from _grids(block.blocks or [])


def _fits(grid: _Grid, rows: list[list[str]]) -> bool:
    """Empty rows and columns at the end are not written."""
    if len(grid) < len(rows) or max(map(len, grid)) < len(rows[0]):
        return False
    pairs = (
        pair for slots, row in zip(grid[:3], rows, strict=False) for pair in zip(slots, row, strict=False)
    )
    return all(slot.cell and slot.cell.blocks for slot, text in pairs if text.strip())


def _repeat_merged(grid: _Grid, rows: list[list[str]]) -> None:
    for slots, row in zip(grid, rows, strict=False):
        for column, slot in enumerate(slots[: len(row)]):
            if not row[column].strip() and slot.origin_row is not None and slot.origin_col is not None:
                row[column] = rows[slot.origin_row][slot.origin_col]
