"""A table's body: which lines of text make one row, and which cells span rows or columns."""

import re
from itertools import pairwise
from statistics import median

from crawl_mcp.extract.formats.pdf.lines import SOFT_HYPHEN
from crawl_mcp.extract.formats.pdf.tables.frame import Frame, cell_text
from crawl_mcp.extract.formats.pdf.tables.phrases import Phrase, TextRow

_Cells = dict[int, list[Phrase]]  # by column, from the top down

_ENDS_MID_PHRASE = re.compile(
    rf"(?:[,/&{SOFT_HYPHEN}-]|\b(?:and|or|of|the|to|for|in|with|by|on|at|from|than|a))$"
)
_MAX_LEADING_EM = 1.55
_MIN_LEADING_EM = 0.8


def body_cells(frame: Frame, start: int) -> list[list[str]]:
    groups = _Grouper(frame, start).groups()
    rows = [_cells(frame, [frame.rows[at] for at in group]) for group in groups]
    if frame.columns.is_ruled:
        _join_down(frame, groups, rows)
    return [_texts(frame, cells) for cells in rows]


def _cells(frame: Frame, rows: list[TextRow]) -> _Cells:
    cells: _Cells = {}
    for phrase in (phrase for row in rows for phrase in row.phrases):
        cells.setdefault(frame.columns.span(phrase).start, []).append(phrase)
    return cells


class _Grouper:
    """Decides for each line whether it begins a row."""

    def __init__(self, frame: Frame, start: int) -> None:
        self._frame = frame
        self._rows = frame.rows
        self._indexes = range(start, len(frame.rows))
        self._cells = [_cells(frame, [row]) for row in frame.rows]
        self._extents = frame.extents(frame.rows[start:])
        # Rows that are set further apart than a cell's lines show where each begins.
        starts = [at for at in self._indexes[1:] if 0 in self._cells[at] and len(self._cells[at]) > 1]
        certain = [at for at in starts if self._has_value(at)] or starts
        steps = sorted(self._step(at) for at in certain)
        self._row_step = (
            (median(steps) if self._has_values() else steps[len(steps) * 3 // 4]) if steps else 0.0
        )
        lower_case = sum(self._rows[at].text[0].islower() for at in starts)
        self._has_lower_case_labels = lower_case > 0.75 * len(starts)
        goes_back = [self._is_written_with_row_above(at) for at in starts]
        self._is_written_by_row = sum(goes_back) < 0.8 * len(goes_back) or len(goes_back) < 3

    def groups(self) -> list[list[int]]:
        bands: list[list[int]] = []
        for at in self._indexes:
            if not bands or self._is_ruled_above(at):
                bands.append([])
            bands[-1].append(at)
        crowded = [band for band in bands if self._holds_several_rows(band)]
        longest = max(map(len, bands))
        rules_every_row = 3 * len(crowded) < len(bands) and (
            len(bands) > 3 or (self._frame.columns.is_ruled and (len(bands) > 1 or longest < 4))
        )
        return [
            group
            for band in bands
            for group in ([band] if rules_every_row and band not in crowded else self._split(band))
        ]

    def _is_ruled_above(self, at: int) -> bool:
        return bool(self._frame.ruled_above[at])

    def _has_values(self) -> bool:
        return 2 * sum(map(self._has_value, self._indexes)) > sum(
            len(self._cells[at]) > 1 for at in self._indexes
        )

    def _has_value(self, at: int) -> bool:
        return any(column and cell[0].is_value for column, cell in self._cells[at].items())

    def _holds_several_rows(self, band: list[int]) -> bool:
        # A cell's second line may be a figure in brackets, such as a share or an error.
        valued = [
            at
            for at in band
            if any(
                column and cell[0].is_value and cell[0].text[0] not in "(["
                for column, cell in self._cells[at].items()
            )
        ]
        labelled = [at for at in valued if not self._rows[at].phrases[0].is_value or 0 in self._cells[at]]
        return any(self._values_collide(self._cells[a], self._cells[b]) for a, b in pairwise(labelled)) or (
            sum(0 in self._cells[at] and len(self._cells[at]) > 2 for at in band) > 3
            and not any(self._rows[at].phrases[-1].text[0].islower() for at in band)
        )

    def _split(self, band: list[int]) -> list[list[int]]:
        groups = [band[:1]]
        for at in band[1:]:
            if self._continues(_cells(self._frame, [self._rows[each] for each in groups[-1]]), at):
                groups[-1].append(at)
            else:
                groups.append([at])
        return groups

    def _step(self, at: int) -> float:
        return (self._rows[at - 1].y - self._rows[at].y) / max(self._rows[at].size, self._rows[at - 1].size)

    def _continues(self, above: _Cells, at: int) -> bool:
        cells, step = self._cells[at], self._step(at)
        if self._values_collide(above, cells):
            return False
        shared = above.keys() & cells.keys()
        # A cell centred beside a wrapped one stands half a line lower.
        if step < _MIN_LEADING_EM and not self._cells[at - 1].keys() & cells.keys():
            return not shared or all(
                _leading(above[column], cells[column]) < _MAX_LEADING_EM for column in shared
            )
        if self._is_written_by_row and self._is_written_with_row_above(at) and len(above) > 1 and shared:
            return True
        if (
            any(len(self._frame.columns.span(phrase)) > 1 for phrase in self._rows[at].phrases)
            and len(cells) == 1
        ):
            return False
        if 0 not in cells:
            return self._continues_values(above, at)
        if step > _MAX_LEADING_EM or 0 not in above:
            return False
        is_tight = step < 0.85 * self._row_step and all(
            not cells[column][0].text[0].isupper()
            or self._is_full(above[column][-1], cells[column][0], column)
            for column in shared
        )
        return is_tight or self._continues_label(above, cells)

    def _continues_values(self, above: _Cells, at: int) -> bool:
        """For a line with nothing in the first column."""
        cells, step = self._cells[at], self._step(at)
        if above.keys() == {0}:
            return step < _MAX_LEADING_EM
        if self._has_value(at) and len(cells) > 1 and step > 0.85 * self._row_step:
            return False
        if len(cells) == 1 and not self._has_value(at):
            return (
                step < _MAX_LEADING_EM
                or self._frame.columns.count == 2
                or (min(cells) in above and step < 0.85 * self._row_step)
            )
        wraps = [
            self._is_wrapped(above[column], cells[column], column) for column in above.keys() & cells.keys()
        ]
        return step < _MAX_LEADING_EM and (
            step < 0.85 * self._row_step or all(wraps) or self._starts_low(cells)
        )

    def _continues_label(self, above: _Cells, cells: _Cells) -> bool:
        last, first = above[0][-1], cells[0][0]
        if last.text.endswith(":") or last.has_leader or last.line.bold != first.line.bold:
            return False
        if first.left < above[0][0].left - 1 and abs(first.centre - last.centre) > 2:
            return False
        others = (above.keys() & cells.keys()) - {0}
        if not all(self._is_wrapped(above[column], cells[column], column) for column in others):
            return False
        begins_low = first.text[0].islower() and not above[0][0].text[0].islower()
        if begins_low and (len(above) == 1 or len(cells) < len(above) or not self._has_lower_case_labels):
            return True
        if first.text[0] == "(" or _ENDS_MID_PHRASE.search(last.text):
            return True
        is_full = len(last.words) > 1 and self._is_full(last, first, 0)
        is_indented = first.left > above[0][0].left + 1
        if len(above) == 1:
            return is_full and len(last.words) > 2 and (is_indented or len(cells) == 1)
        return is_full and (self._starts_low(cells, others) if others else is_indented and len(cells) == 1)

    @staticmethod
    def _starts_low(cells: _Cells, columns: set[int] | None = None) -> bool:
        return all(cells[column][0].text[0].islower() for column in columns or cells)

    def _is_wrapped(self, upper: list[Phrase], lower: list[Phrase], column: int) -> bool:
        last, first = upper[-1], lower[0]
        goes_on = first.text[0] == "(" or (first.text[0].islower() and not upper[0].text[0].islower())
        return goes_on or (len(last.words) > 1 and self._is_full(last, first, column))

    def _is_full(self, last: Phrase, first: Phrase, column: int) -> bool:
        """Whether the next line's first word would not have fitted on this one."""
        _, left, right = first.words[0]
        return last.right + last.line.size / 4 + right - left > self._extents[column][1]

    @staticmethod
    def _values_collide(above: _Cells, cells: _Cells) -> bool:
        shared = (above.keys() & cells.keys()) - {0}
        values = sum(above[column][0].is_value and cells[column][0].is_value for column in shared)
        return values > 0 and 3 * values >= len(shared)

    def _is_written_with_row_above(self, at: int) -> bool:
        """Most programs write a table cell by cell, so a wrapped line comes before the next cell's first."""
        first = self._rows[at].phrases[0]
        return any(
            each.order > first.order and each.left > first.right for each in self._rows[at - 1].phrases
        )


def _leading(upper: list[Phrase], lower: list[Phrase]) -> float:
    return (upper[-1].line.y - lower[0].line.y) / lower[0].line.size


def _join_down(frame: Frame, groups: list[list[int]], rows: list[_Cells]) -> None:
    """Where a rule stops short of a column, the cells above and below it are one, repeated in each row."""
    for column in range(frame.columns.count):
        runs: list[list[int]] = []
        for number, group in enumerate(groups):
            if not runs or column in frame.ruled_above[group[0]]:
                runs.append([])
            runs[-1].append(number)
        for run in runs:
            is_divided = all(frame.ruled_above[groups[number][0]] for number in run[1:])
            is_label = column == 0 and len(runs) > 2 and all(rows[number].keys() - {0} for number in run)
            for cell in _spanning_cells(run, rows, column) if is_divided or is_label else ():
                whole = [phrase for number in cell for phrase in rows[number].get(column, ())]
                for number in cell if whole else ():
                    rows[number][column] = whole


def _spanning_cells(run: list[int], rows: list[_Cells], column: int) -> list[list[int]]:
    """Rows with no rule between them may still hold several texts, each with the rows below it."""
    cells: list[list[int]] = [[]]
    above: list[Phrase] = []
    is_full = len(run) > 2 and all(column in rows[number] for number in run)
    for number in run:
        part = rows[number].get(column)
        if part and above:
            wraps = _leading(above, part) < _MAX_LEADING_EM and not part[0].is_value
            if not wraps or (is_full and not part[0].text[0].islower()):
                cells.append([])
        above = part or above
        cells[-1].append(number)
    return cells


def _texts(frame: Frame, cells: _Cells) -> list[str]:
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
