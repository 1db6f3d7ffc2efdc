"""Picks the runs of rows that could be a table: those that share gaps, or lie in one grid of rules."""

import math
import re
from bisect import bisect
from collections.abc import Iterator
from itertools import pairwise

from crawl_mcp.extract.formats.pdf.tables.bounds import cut_at_rules
from crawl_mcp.extract.formats.pdf.tables.extent import Extent
from crawl_mcp.extract.formats.pdf.tables.phrases import CAPTION, YEAR, Phrase, TextRow
from crawl_mcp.extract.formats.pdf.tables.rules import Grid, Rule, Rules

_LIST_MARK = re.compile(r"\(?\w{1,3}[.)\]]|\[\w+\]|\d+(?:\.\d+)+\.?|\W{1,3}|\^\w|[⁰¹²³⁴-⁹]+")
_PAGE_NUMBER = re.compile(r"[-–] ?\d{1,4} ?[-–]|(?:[A-Z]-)?\d{1,3}|(?i:page) \d.*")
_MAX_ROW_GAP_EM = 3.3
_MAX_LINE_GAP_EM = 1.7
_MAX_LONE_ROWS = 25
_MAX_HEADER_ROWS = 5
_MIN_SENTENCE_WORDS = 9


class Regions:
    """`rows` are those of the whole page, or of a strip of it as wide as some of its rules."""

    def __init__(self, rows: list[TextRow], rules: Rules, grids: list[Grid]) -> None:
        self._rows = rows
        self._rules = rules
        self._grid_of: dict[TextRow, Grid] = {}
        self._divided: set[TextRow] = set()  # rows that a grid's inner rule runs through
        for grid in grids:
            self._add_grid(grid)
        self._rows = rows[self._is_running_line(rows) : len(rows) - self._is_running_line(rows[::-1])]

    def __iter__(self) -> Iterator[list[TextRow]]:
        done = start = 0
        while start < len(self._rows):
            seed = self._rows[start]
            if not self._has_cells(seed, self._own_phrases(seed)):
                start += 1
                continue
            region = Extent(self._own_phrases(self._rows[start]))
            last = self._grow(region, start)
            if last == start and self._rows[start] not in self._divided:
                start += 1
                continue
            self._widen_to_rules(region, start, last)
            first = self._top(region, start, done)
            last = self._bottom(region, self._before_notes(region, start, last))
            rows = [row for at in range(first, last + 1) if (row := region.part_of(self._rows[at]))]
            if len(rows) > 1:
                yield from cut_at_rules(rows, self._rules)
                done = last + 1
            start = last + 1

    def _is_running_line(self, rows: list[TextRow]) -> bool:
        """Whether the first of these rows, at the page's edge, is a header or footer set well clear of the next."""
        if len(rows) < 3 or len(rows[0].phrases) > 3 or rows[0] in self._divided:
            return False
        row, (gap, step) = rows[0], (abs(a.y - b.y) for a, b in pairwise(rows[:3]))
        if self._rules.horizontal_between(
            *sorted((row.middle, row.middle + 2 * row.size * (row.y - rows[1].y) / gap))
        ):
            return False
        is_numbered = any(_PAGE_NUMBER.fullmatch(row.phrases[end].text) for end in (0, -1))
        is_clear = gap > 2.2 * row.size and gap > 1.4 * min(step, 2 * row.size)
        return (is_numbered and is_clear) or (len(row.phrases) == 2 and gap > _MAX_ROW_GAP_EM * row.size)

    def _add_grid(self, grid: Grid) -> None:
        left, bottom, right, top = grid.box
        rows = [
            row for row in self._rows if bottom < row.middle < top and row.left < right and left < row.right
        ]
        divided = [row for row in rows if any(rule.reaches(row.middle) for rule in grid.inner)]
        # A frame around two columns of text has inner rules too, but no rows.
        bands = {bisect(grid.heights, row.middle) for row in divided}
        if len(bands) > 1:
            self._grid_of |= dict.fromkeys(rows, grid)
            self._divided.update(divided)

    def _own_phrases(self, row: TextRow, region: Extent | None = None) -> list[Phrase]:
        """Without the running text beside the table."""
        box = grid.box if (grid := self._grid_of.get(row)) else None
        return [
            phrase
            for phrase in row.phrases
            if not phrase.in_prose
            or (region and phrase.overlaps(region.left, region.right))
            or (box and phrase.overlaps(box[0], box[2]))
        ]

    def _has_cells(self, row: TextRow, phrases: list[Phrase]) -> bool:
        if not phrases or row in self._divided:
            return bool(phrases)
        is_item = len(phrases) == 2 and _LIST_MARK.fullmatch(phrases[0].text) and not phrases[1].is_value
        return len(phrases) > 1 and not is_item and not CAPTION.match(phrases[0].text)

    def _grow(self, region: Extent, start: int) -> int:
        """The index of the last row with cells. Rows of one phrase count if another such row follows them."""
        last, above = start, self._rows[start]
        lone = spanning = enclosed = 0
        for index in range(start + 1, len(self._rows)):
            row = self._rows[index]
            phrases = self._own_phrases(row, region)
            grid, has_cells = self._grid_of.get(row), self._has_cells(row, phrases)
            if not phrases:
                continue
            if has_cells and last > start + 1 and row not in self._divided:
                has_cells = not self._is_note(region, self._rows[last], row, phrases)
            if not has_cells and len(parts := region.split_at_edges(phrases[0])) > 1:
                phrases, has_cells = parts + phrases[1:], True
            if not has_cells and not any(each.overlaps(region.left, region.right) for each in phrases):
                # Under a header with an empty corner, this may name the first group of rows.
                is_label = row.right < region.left and above.y - row.y < _MAX_ROW_GAP_EM * row.size
                above = row if is_label and not CAPTION.match(row.text) else above
                continue
            if row not in self._divided and CAPTION.match(phrases[0].text):
                break
            earlier = self._grid_of.get(self._rows[last])
            if grid and earlier and grid is not earlier and (lone or above.y - row.y > 2.5 * row.size):
                break
            if (not grid or grid is not earlier) and index > enclosed:
                size = max(phrase.line.size for phrase in phrases)
                gap_em = (above.y - row.y) / max(size, above.size)
                if self._ends_grid(above, gap_em, has_cells):
                    break
                if has_cells and lone and self._is_next_header(region, self._rows[last], row, phrases):
                    break
                is_strict = spanning > 0
                if not has_cells:
                    lone += 1
                    if region.is_crossed_by(phrases):
                        spanning += 1 + (len(row.text.split()) >= _MIN_SENTENCE_WORDS + 3 * row.is_bold) * 2
                fits = (
                    region.agrees_with(phrases, is_strict)
                    if has_cells
                    else spanning < 3 and lone <= _MAX_LONE_ROWS
                )
                fits = (
                    fits
                    and size <= region.size * 1.25
                    and gap_em <= self._max_gap_em(region, above, row, has_cells)
                )
                if not fits and not (enclosed := self._last_enclosed(region, start, last, index)):
                    break
            if has_cells:
                if index > enclosed or region.agrees_with(phrases, strictly=False):
                    region.add(phrases)
                last, lone, spanning = index, 0, 0
            above = row
        return last

    def _is_note(self, region: Extent, above: TextRow, row: TextRow, phrases: list[Phrase]) -> bool:
        """A line under a rule that has gaps of its own, and reaches none of the columns of values."""
        is_short = region.first_gap > phrases[0].left and phrases[-1].right < region.second_column
        return is_short and self._has_wide_rule(region, row.middle, above.middle)

    def _is_next_header(self, region: Extent, last: TextRow, row: TextRow, phrases: list[Phrase]) -> bool:
        """Headings that follow figures, after a title and a rule or clear space, begin another table."""
        cells = self._own_phrases(last, region)[1:]
        has_figures = 2 * sum(each.is_value for each in cells) > len(cells)
        has_headings = not any(each.is_value and not YEAR.fullmatch(each.text) for each in phrases)
        is_apart = (
            last.y - row.y > 4.5 * row.size or len(self._wide_rules(region, row.middle, last.middle)) > 1
        )
        return is_apart and has_figures and has_headings

    def _last_enclosed(self, region: Extent, start: int, last: int, index: int) -> int:
        """The last row before the table's next rule, if the rows from `index` up to it fit the table. Or zero.

        A long label or a wide gap ends a table without rules, but not one whose closing rule is still to come.
        """
        rows = self._rows
        passed = {rule.at for rule in self._wide_rules(region, rows[index].middle, rows[last].middle)}
        opened = self._wide_rules(region, rows[index].middle, rows[start].y + 4 * region.size)
        following = self._wide_rules(region, -math.inf, rows[index].middle)
        if not (opened and following) or max(passed, default=0) - min(passed, default=0) > 4:
            return 0
        closing = following[-1]
        if abs(closing.start - opened[0].start) + abs(closing.end - opened[0].end) > region.size:
            return 0
        ahead = [at for at in range(index, len(rows)) if rows[at].middle > closing.at]
        parts = [part for at in ahead if (part := region.part_of(rows[at]))]
        fitting = sum(
            len(part.phrases) > 1 and region.agrees_with(part.phrases, strictly=True) for part in parts
        )
        crossing = sum(len(part.phrases) == 1 and region.is_crossed_by(part.phrases) for part in parts)
        is_closed = parts and parts[-1].y - closing.at < 3 * region.size
        if not is_closed or any(CAPTION.match(row.text) for row in rows[last + 1 : ahead[-1] + 1]):
            return 0
        return ahead[-1] if fitting >= max(2 * crossing, 1 + bool(passed)) else 0

    def _max_gap_em(self, region: Extent, above: TextRow, row: TextRow, has_cells: bool) -> float:
        """One rule between padded rows joins them. Two end one table and begin another."""
        heights = {rule.at for rule in self._rules.horizontal_between(row.middle, above.middle)}
        is_joined = has_cells and len(heights) == 1 and self._has_wide_rule(region, row.middle, above.middle)
        return _MAX_ROW_GAP_EM * (1.7 if is_joined else 1)

    def _ends_grid(self, above: TextRow, gap_em: float, has_cells: bool) -> bool:
        """A grid may hold only the header. One with many rows is the whole table, but for a row of totals."""
        grid = self._grid_of.get(above)
        return bool(grid and len(set(grid.heights)) > 4 and (gap_em > 2.2 or not has_cells))

    def _widen_to_rules(self, region: Extent, start: int, last: int) -> None:
        """A column may have text only in rows of its own, such as a year beside three rows."""
        rules = self._rules.horizontal_between(self._rows[last].y - 2 * region.size, self._rows[start].middle)
        spanning = [
            rule for rule in rules if rule.start < region.first_gap and rule.end > region.right - region.size
        ]
        if len(spanning) > 1:
            phrases = (phrase for row in self._rows[start : last + 1] for phrase in row.phrases)
            widest = min(rule.start for rule in spanning)
            region.left = min(
                [
                    region.left,
                    *(each.left for each in phrases if each.left > widest - 2 and not each.in_prose),
                ]
            )

    def _before_notes(self, region: Extent, start: int, last: int) -> int:
        """Notes below the closing rule may have a hanging mark, which looks like a cell."""
        for index in range(last, start + 1, -1):
            row, above = self._rows[index], self._rows[index - 1]
            phrases = self._own_phrases(row, region)
            if len(phrases) > 2 or row in self._divided or (phrases and phrases[-1].is_value):
                break
            if self._has_wide_rule(region, row.middle, above.middle):
                notes = self._rows[index : last + 1]
                is_note = any(
                    region.is_crossed_by(each.phrases) or each.size < 0.93 * above.size for each in notes
                )
                return index - 1 if is_note else last
        return last

    def _top(self, region: Extent, start: int, earliest: int) -> int:
        """A header begins with headings that span columns, and with the first lines of wrapped ones."""
        candidates: list[tuple[int, TextRow]] = []
        below = self._rows[start]
        for index in range(start - 1, earliest - 1, -1):
            if not (row := region.part_of(self._rows[index])):
                continue
            if CAPTION.match(row.text):
                while candidates and self._wraps(row, candidates[-1][1]):
                    row = candidates.pop()[1]
                break
            is_near = row.y - below.y < 2.6 * row.size and row.size < region.size * 1.25
            if not is_near or len(candidates) == _MAX_HEADER_ROWS:
                break
            if region.is_crossed_by(row.phrases) and row.left < region.first_gap:
                break
            candidates.append((index, row))
            below = row
        # They belong to the table if its top rule is above them.
        for count in range(len(candidates), 0, -1):
            index, row = candidates[count - 1]
            ceiling = self._rows[index - 1].middle if index else math.inf
            # Right after another table, a rule above may be the one that closes that table.
            if index == earliest > 0 and self._has_wide_rule(
                region, self._rows[index + 1].middle, row.middle
            ):
                continue
            if self._has_wide_rule(region, row.middle, min(ceiling, row.y + 2.5 * row.size)):
                return index
        first, below = start, self._rows[start]
        for index, row in candidates:
            is_close = row.y - below.y < _MAX_LINE_GAP_EM * row.size
            is_title = row.left < region.first_gap or len(row.text.split()) >= _MIN_SENTENCE_WORDS
            if is_title or not is_close or self._has_wide_rule(region, below.middle, row.middle):
                break
            first, below = index, row
        return first

    def _wraps(self, above: TextRow, row: TextRow) -> bool:
        is_ruled = self._rules.horizontal_between(row.middle, above.middle)
        return above.y - row.y < 1.45 * row.size and not is_ruled

    def _bottom(self, region: Extent, last: int) -> int:
        """The last row's cells may wrap."""
        above = self._rows[last]
        for index in range(last + 1, len(self._rows)):
            if not (row := region.part_of(self._rows[index])):
                continue
            if (
                above.y - row.y > _MAX_LINE_GAP_EM * row.size
                or not 0.9 < row.size / above.size < 1.1
                or region.is_crossed_by(row.phrases)
                or CAPTION.match(row.text)
                or self._has_wide_rule(region, row.middle, above.middle)
            ):
                break
            is_closed = self._has_wide_rule(region, row.y - 3 * row.size, row.middle)
            if row.left < region.first_gap and not (is_closed or row.text[0].islower()):
                break
            last, above = index, row
        return last

    def _has_wide_rule(self, region: Extent, low: float, high: float) -> bool:
        return bool(self._wide_rules(region, low, high))

    def _wide_rules(self, region: Extent, low: float, high: float) -> list[Rule]:
        least = 0.8 * (region.right - region.left)
        return [
            rule
            for rule in self._rules.horizontal_between(low, high)
            if rule.start < region.first_gap
            and min(rule.end, region.right) - max(rule.start, region.left) > least
        ]
