"""Which lines of a table's body make one row."""

import re
from itertools import accumulate, pairwise
from statistics import median

from crawl_mcp.extract.formats.pdf.lines import SOFT_HYPHEN
from crawl_mcp.extract.formats.pdf.tables.frame import Frame
from crawl_mcp.extract.formats.pdf.tables.phrases import Phrase, TextRow

Cells = dict[int, list[Phrase]]  # by column, from the top down

_ENDS_MID_PHRASE = re.compile(
    rf"(?:[,/&{SOFT_HYPHEN}-]|\b(?:and|or|of|the|to|for|in|with|by|on|at|from|than|a))$"
)
MAX_LEADING_EM = 1.55
_MIN_LEADING_EM = 0.8


def cells_of(frame: Frame, rows: list[TextRow]) -> Cells:
    cells: Cells = {}
    for phrase in (phrase for row in rows for phrase in row.phrases):
        cells.setdefault(frame.columns.span(phrase).start, []).append(phrase)
    return cells


class RowGrouper:
    """Decides for each line whether it begins a row."""

    def __init__(self, frame: Frame, start: int) -> None:
        self._frame = frame
        self._rows = frame.rows
        self._indexes = range(start, len(frame.rows))
        self._cells = [cells_of(frame, [row]) for row in frame.rows]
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
        # Most programs write a table cell by cell. A row then ends where all that is above it has been written.
        orders = [[phrase.order for phrase in row.phrases] for row in frame.rows]
        written = list(accumulate(map(max, orders), max))
        unwritten = list(accumulate(map(min, reversed(orders)), min))[::-1]
        self._breaks = {at for at in range(1, len(orders)) if written[at - 1] < unwritten[at]}
        goes_back = [self._is_written_with_row_above(at) for at in starts]
        self._is_written_by_row = (
            sum(goes_back) < 0.8 * len(goes_back)
            or len(goes_back) < 3
            or 2 * len(self._breaks.intersection(self._indexes)) >= len(starts)
        )
        self._is_written_by_cell = self._is_written_by_row and any(
            map(self._is_written_with_row_above, self._indexes[1:])
        )

    def groups(self) -> list[list[int]]:
        bands: list[list[int]] = []
        for at in self._indexes:
            if not bands or self._is_ruled_above(at):
                bands.append([])
            bands[-1].append(at)
        # In a frame with few rules, the lines between them are seldom one row.
        is_sure = self._is_written_by_cell or len(bands) <= 3
        crowded = [
            band
            for band in bands
            if self._holds_several_rows(band)
            or any(
                self._follows_short_cells(at) or (is_sure and self._begins_anew(band[0], at))
                for at in band[1:]
            )
        ]
        longest = max(map(len, bands))
        rules_every_row = 3 * len(crowded) < len(bands) and (
            len(bands) > 3 or (self._frame.columns.is_ruled and (len(bands) > 1 or longest < 4))
        )
        return [
            group
            for band in bands
            for group in ([band] if rules_every_row and band not in crowded else self._split(band))
        ]

    def _begins_anew(self, first: int, at: int) -> bool:
        """Whether line `at` goes back to a column that the file has left, as no wrapped cell does."""
        if at not in self._breaks or len(self._cells[at]) < 2 or self._starts_low(self._cells[at]):
            return False
        filled = {column for cells in self._cells[first:at] for column in cells}
        return min(self._cells[at]) in filled and min(self._cells[at]) < max(filled)

    def _follows_short_cells(self, at: int) -> bool:
        """Whether its label would have fitted on the line above, as the first line of a row whose cells it shares."""
        above, cells = self._cells[at - 1], self._cells[at]
        if (
            at not in self._breaks
            or 0 not in above
            or 0 not in cells
            or len(cells) < 2
            or above.keys() != cells.keys()
        ):
            return False
        last, first = above[0][-1], cells[0][0]
        return (
            abs(last.left - first.left) < 1
            and first.text[0] not in "(["
            and not self._is_full(last, first, 0)
        )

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

    def _split_by_spacing(self, band: list[int]) -> list[list[int]]:
        """At the wider steps, if that leaves each part one label and one line of values. Else nothing."""
        least = min(map(self._step, band[1:]), default=0)
        starts = [count for count, at in enumerate(band) if not count or self._step(at) > least * 1.25]
        groups = [band[start:end] for start, end in pairwise([*starts, len(band)])]
        is_sound = all(
            sum(map(self._has_value, group)) == 1 and any(0 in self._cells[at] for at in group)
            for group in groups
        )
        return groups if is_sound and len(groups) > 2 and _MIN_LEADING_EM < least < MAX_LEADING_EM else []

    def _split(self, band: list[int]) -> list[list[int]]:
        if spaced := self._split_by_spacing(band):
            return spaced
        groups = [band[:1]]
        for at in band[1:]:
            is_new = self._is_written_by_cell and self._begins_anew(groups[-1][0], at)
            if not is_new and self._continues(
                cells_of(self._frame, [self._rows[each] for each in groups[-1]]), at
            ):
                groups[-1].append(at)
            else:
                groups.append([at])
        return groups

    def _step(self, at: int) -> float:
        return (self._rows[at - 1].y - self._rows[at].y) / max(self._rows[at].size, self._rows[at - 1].size)

    def _continues(self, above: Cells, at: int) -> bool:
        cells, step = self._cells[at], self._step(at)
        if self._values_collide(above, cells):
            return False
        shared = above.keys() & cells.keys()
        # A cell centred beside a wrapped one stands half a line lower.
        if step < _MIN_LEADING_EM and not self._cells[at - 1].keys() & cells.keys():
            return not shared or all(
                leading(above[column], cells[column]) < MAX_LEADING_EM for column in shared
            )
        if (
            self._is_written_by_row
            and self._is_written_with_row_above(at)
            and ((len(above) > 1 and shared) or 0 not in above)
        ):
            return True
        if (
            any(len(self._frame.columns.span(phrase)) > 1 for phrase in self._rows[at].phrases)
            and len(cells) == 1
        ):
            return False
        if 0 not in cells:
            return self._continues_values(above, at)
        if step > MAX_LEADING_EM or 0 not in above:
            return False
        is_tight = step < 0.85 * self._row_step and all(
            not cells[column][0].text[0].isupper()
            or self._is_full(above[column][-1], cells[column][0], column)
            for column in shared
        )
        return is_tight or self._continues_label(above, cells) or self._ends_label(above, at)

    def _ends_label(self, above: Cells, at: int) -> bool:
        """Whether a lone line belongs to the full one above, as nothing sets it off as the name of a group."""
        if (
            len(self._cells[at]) > 1
            or len(above) == 1
            or at + 1 == len(self._rows)
            or 0 not in self._cells[at + 1]
        ):
            return False
        last, own, following = above[0][-1], self._cells[at][0][0], self._cells[at + 1][0][0]
        is_alike = all(
            abs(own.left - each.left) < 1 and own.line.bold == each.line.bold for each in (last, following)
        )
        is_close = self._step(at) <= self._step(at + 1) + 0.02 and following.text[0].isupper()
        is_full = len(last.words) > 2 and not last.has_leader and self._is_full(last, own, 0)
        return is_alike and is_close and is_full and not (own.text.endswith(":") or own.text.isupper())

    def _continues_values(self, above: Cells, at: int) -> bool:
        """For a line with nothing in the first column."""
        cells, step = self._cells[at], self._step(at)
        if above.keys() == {0}:
            return step < MAX_LEADING_EM
        if self._has_value(at) and len(cells) > 1 and step > 0.85 * self._row_step:
            return False
        if len(cells) == 1 and not self._has_value(at):
            return (
                step < MAX_LEADING_EM
                or self._frame.columns.count == 2
                or (min(cells) in above and step < 0.85 * self._row_step)
            )
        wraps = [
            self._is_wrapped(above[column], cells[column], column) for column in above.keys() & cells.keys()
        ]
        return step < MAX_LEADING_EM and (
            step < 0.85 * self._row_step or all(wraps) or self._starts_low(cells)
        )

    def _continues_label(self, above: Cells, cells: Cells) -> bool:
        last, first = above[0][-1], cells[0][0]
        if last.text.endswith(":") or last.has_leader or last.line.bold != first.line.bold:
            return False
        if first.left < above[0][0].left - 1 and abs(first.centre - last.centre) > 2:
            return False
        others = (above.keys() & cells.keys()) - {0}
        if not all(self._is_wrapped(above[column], cells[column], column) for column in others):
            return False
        begins_low = first.text[0].islower() and not above[0][0].text[0].islower()
        if begins_low and (
            len(above) == 1
            or len(cells) < len(above)
            or (not self._has_lower_case_labels and self._is_full(last, first, 0))
        ):
            return True
        if first.text[0] == "(" or _ENDS_MID_PHRASE.search(last.text):
            return True
        is_full = len(last.words) > 1 and self._is_full(last, first, 0)
        is_indented = first.left > above[0][0].left + 1
        if len(above) == 1:
            return is_full and len(last.words) > 2 and (is_indented or len(cells) == 1)
        if is_full and any(
            len(above[each][-1].words) > 4
            and self._starts_low(cells, {each})
            and not above[each][0].text[0].islower()
            for each in others
        ):
            return True
        return is_full and (self._starts_low(cells, others) if others else is_indented and len(cells) == 1)

    @staticmethod
    def _starts_low(cells: Cells, columns: set[int] | None = None) -> bool:
        return all(cells[column][0].text[0].islower() for column in columns or cells)

    def _is_wrapped(self, upper: list[Phrase], lower: list[Phrase], column: int) -> bool:
        last, first = upper[-1], lower[0]
        goes_on = first.text[0] == "(" or (first.text[0].islower() and not upper[0].text[0].islower())
        is_ended = last.text.endswith(".") and first.text[0].isupper()
        return goes_on or (len(last.words) > 1 and not is_ended and self._is_full(last, first, column))

    def _is_full(self, last: Phrase, first: Phrase, column: int) -> bool:
        return overflows(last, first, self._extents[column][1])

    @staticmethod
    def _values_collide(above: Cells, cells: Cells) -> bool:
        shared = (above.keys() & cells.keys()) - {0}
        values = sum(above[column][0].is_value and cells[column][0].is_value for column in shared)
        return values > 0 and 3 * values >= len(shared)

    def _is_written_with_row_above(self, at: int) -> bool:
        """Most programs write a table cell by cell, so a wrapped line comes before the next cell's first."""
        first = self._rows[at].phrases[0]
        return any(
            each.order > first.order and each.left > first.right for each in self._rows[at - 1].phrases
        )


def overflows(last: Phrase, first: Phrase, margin: float) -> bool:
    """Whether the next line's first word would not have fitted on this one."""
    _, left, right = first.words[0]
    return last.right + last.line.size / 4 + right - left > margin


def leading(upper: list[Phrase], lower: list[Phrase]) -> float:
    return (upper[-1].line.y - lower[0].line.y) / lower[0].line.size
