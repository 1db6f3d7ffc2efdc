"""A table's body, with the cells that span rows or columns repeated in each."""

import math

from crawl_mcp.extract.formats.pdf.tables.frame import Frame, cell_text
from crawl_mcp.extract.formats.pdf.tables.phrases import Phrase
from crawl_mcp.extract.formats.pdf.tables.rows import (
    MAX_LEADING_EM,
    Cells,
    RowGrouper,
    cells_of,
    leading,
    overflows,
)


def body_cells(frame: Frame, start: int) -> list[list[str]]:
    groups = RowGrouper(frame, start).groups()
    rows = [cells_of(frame, [frame.rows[at] for at in group]) for group in groups]
    if frame.columns.is_ruled or (len(groups) > 3 and all(frame.ruled_above[group[0]] for group in groups)):
        _join_down(frame, groups, rows)
    return [_texts(frame, cells) for cells in rows]


def _join_down(frame: Frame, groups: list[list[int]], rows: list[Cells]) -> None:
    """Where a rule stops short of a column, the cells above and below it are one, repeated in each row."""
    for column, (_, right) in enumerate(frame.extents(frame.rows)):
        runs: list[list[int]] = []
        for number, group in enumerate(groups):
            if not runs or column in frame.ruled_above[group[0]]:
                runs.append([])
            runs[-1].append(number)
        for run in runs:
            is_divided = all(frame.ruled_above[groups[number][0]] for number in run[1:])
            is_label = column == 0 and len(runs) > 2 and all(rows[number].keys() - {0} for number in run)
            for cell in (
                _spanning_cells(run, rows, column, -math.inf if is_divided else right)
                if is_divided or is_label
                else ()
            ):
                whole = [phrase for number in cell for phrase in rows[number].get(column, ())]
                for number in cell if whole else ():
                    rows[number][column] = whole


def _spanning_cells(run: list[int], rows: list[Cells], column: int, right: float) -> list[list[int]]:
    """Rows with no rule between them may still hold several texts, each with the rows below it.

    A text goes on in the next row only if that row's first word would have passed `right`.
    """
    cells: list[list[int]] = [[]]
    above: list[Phrase] = []
    is_full = len(run) > 2 and all(column in rows[number] for number in run)
    for number in run:
        part = rows[number].get(column)
        if part and above:
            wraps = leading(above, part) < MAX_LEADING_EM and not part[0].is_value
            wraps = wraps and overflows(above[-1], part[0], right)
            if not wraps or (is_full and not part[0].text[0].islower()):
                cells.append([])
        above = part or above
        cells[-1].append(number)
    return cells


def _texts(frame: Frame, cells: Cells) -> list[str]:
    texts = [""] * frame.columns.count
    for column, phrases in cells.items():
        span = max(map(frame.span_in_grid, phrases), key=len)
        if any(other != column and other in span for other in cells):
            span = range(column, column + 1)
        # A label at the left that names a group of rows is no value of each column.
        if len(cells) == 1 and column == 0 and phrases[0].left < frame.left + 2 * phrases[0].line.size:
            span = range(1)
        # One that is centred over the values applies to them all.
        if len(cells) == 1 and column and len(span) > 1 and not frame.columns.is_ruled:
            offset = phrases[0].centre - (frame.columns.gutters[0].right + frame.right) / 2
            span = range(1, frame.columns.count) if abs(offset) < 3 * phrases[0].line.size else span
        # Some grids rule their columns only in the header.
        if phrases[0].is_value and not frame.ruled_throughout.issuperset(span[:-1]):
            span = range(column, column + 1)
        for at in span:
            texts[at] = cell_text(phrases)
    return texts
