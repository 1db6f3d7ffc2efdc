"""Picks the runs of rows that could be a table: those that share gaps, or lie in one grid of rules."""

import math
import re
from bisect import bisect
from collections.abc import Iterator
from itertools import pairwise

from crawl_mcp.extract.formats.pdf.tables.phrases import Phrase, TextRow
from crawl_mcp.extract.formats.pdf.tables.rules import Grid, Rules

_CAPTION = re.compile(
    r"(?i:table|tab\.|tabelle|tableau|tabla|figure|fig\.|exhibit|chart|таблица|[表图圖]) ?"
    r"(?:(?:[A-Z]{1,3}[-.–]?)?\d|[IVX]+\b|[A-Z][.:])"
    r"|(?i:(?:data )?sources?|notes?|abbreviations?|quelle)\s?[:.—]"
)
_LIST_MARK = re.compile(r"\(?\w{1,3}[.)\]]|\[\w+\]|\d+(?:\.\d+)+\.?|\W{1,3}|\^\w|[⁰¹²³⁴-⁹]+")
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

    def __iter__(self) -> Iterator[list[TextRow]]:
        done = start = 0
        while start < len(self._rows):
            seed = self._rows[start]
            if not self._has_cells(seed, self._own_phrases(seed)) or self._is_page_header(start):
                start += 1
                continue
            region = _Region(self._own_phrases(self._rows[start]))
            last = self._grow(region, start)
            if last == start and self._rows[start] not in self._divided:
                start += 1
                continue
            self._widen_to_rules(region, start, last)
            first = self._top(region, start, done)
            last = self._bottom(region, self._before_notes(region, start, last))
            rows = [row for at in range(first, last + 1) if (row := region.part_of(self._rows[at]))]
            if len(rows) > 1:
                yield rows
                done = last + 1
            start = last + 1

    def _is_page_header(self, index: int) -> bool:
        """Two phrases at the ends of the top line, well clear of what follows."""
        row, below = self._rows[index], self._rows[min(index + 1, len(self._rows) - 1)]
        is_clear = row.y - below.y > _MAX_ROW_GAP_EM * row.size
        return index == 0 and is_clear and len(row.phrases) == 2 and row not in self._divided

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

    def _own_phrases(self, row: TextRow, region: "_Region | None" = None) -> list[Phrase]:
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
        return len(phrases) > 1 and not is_item and not _CAPTION.match(phrases[0].text)

    def _grow(self, region: "_Region", start: int) -> int:
        """The index of the last row with cells. Rows of one phrase count if another such row follows them."""
        last, above = start, self._rows[start]
        lone = spanning = 0
        for index in range(start + 1, len(self._rows)):
            row = self._rows[index]
            phrases = self._own_phrases(row, region)
            grid, has_cells = self._grid_of.get(row), self._has_cells(row, phrases)
            if not phrases:
                continue
            if not has_cells and not any(each.overlaps(region.left, region.right) for each in phrases):
                # Under a header with an empty corner, this may name the first group of rows.
                is_label = row.right < region.left and above.y - row.y < _MAX_ROW_GAP_EM * row.size
                above = row if is_label and not _CAPTION.match(row.text) else above
                continue
            if row not in self._divided and _CAPTION.match(phrases[0].text):
                break
            earlier = self._grid_of.get(self._rows[last])
            if grid and earlier and grid is not earlier and (lone or above.y - row.y > 2.5 * row.size):
                break
            if not grid or grid is not earlier:
                size = max(phrase.line.size for phrase in phrases)
                gap_em = (above.y - row.y) / max(size, above.size)
                if (
                    gap_em > self._max_gap_em(region, above, row, has_cells)
                    or size > region.size * 1.25
                    or self._ends_grid(above, gap_em, has_cells)
                ):
                    break
                if has_cells and not region.agrees_with(phrases, strictly=spanning > 0):
                    break
                if not has_cells:
                    lone += 1
                    if region.is_crossed_by(phrases):
                        spanning += 1 + (len(row.text.split()) >= _MIN_SENTENCE_WORDS + 3 * row.is_bold) * 2
                    if spanning > 2 or lone > _MAX_LONE_ROWS:
                        break
            if has_cells:
                region.add(phrases)
                last, lone, spanning = index, 0, 0
            above = row
        return last

    def _max_gap_em(self, region: "_Region", above: TextRow, row: TextRow, has_cells: bool) -> float:
        """One rule between padded rows joins them. Two end one table and begin another."""
        heights = {rule.at for rule in self._rules.horizontal_between(row.middle, above.middle)}
        is_joined = has_cells and len(heights) == 1 and self._has_wide_rule(region, row.middle, above.middle)
        return _MAX_ROW_GAP_EM * (1.7 if is_joined else 1)

    def _ends_grid(self, above: TextRow, gap_em: float, has_cells: bool) -> bool:
        """A grid may hold only the header. One with many rows is the whole table, but for a row of totals."""
        grid = self._grid_of.get(above)
        return bool(grid and len(set(grid.heights)) > 4 and (gap_em > 2.2 or not has_cells))

    def _widen_to_rules(self, region: "_Region", start: int, last: int) -> None:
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

    def _before_notes(self, region: "_Region", start: int, last: int) -> int:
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

    def _top(self, region: "_Region", start: int, earliest: int) -> int:
        """A header begins with headings that span columns, and with the first lines of wrapped ones."""
        candidates: list[tuple[int, TextRow]] = []
        below = self._rows[start]
        for index in range(start - 1, earliest - 1, -1):
            if not (row := region.part_of(self._rows[index])):
                continue
            if _CAPTION.match(row.text):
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

    def _bottom(self, region: "_Region", last: int) -> int:
        """The last row's cells may wrap."""
        above = self._rows[last]
        for index in range(last + 1, len(self._rows)):
            if not (row := region.part_of(self._rows[index])):
                continue
            if (
                above.y - row.y > _MAX_LINE_GAP_EM * row.size
                or not 0.9 < row.size / above.size < 1.1
                or region.is_crossed_by(row.phrases)
                or _CAPTION.match(row.text)
                or self._has_wide_rule(region, row.middle, above.middle)
            ):
                break
            is_closed = self._has_wide_rule(region, row.y - 3 * row.size, row.middle)
            if row.left < region.first_gap and not (is_closed or row.text[0].islower()):
                break
            last, above = index, row
        return last

    def _has_wide_rule(self, region: "_Region", low: float, high: float) -> bool:
        return any(
            rule.start < region.first_gap
            and min(rule.end, region.right) - max(rule.start, region.left)
            > 0.8 * (region.right - region.left)
            for rule in self._rules.horizontal_between(low, high)
        )


class _Region:
    """The extent of the rows so far, and the row among them that shows the columns best."""

    def __init__(self, phrases: list[Phrase]) -> None:
        self.left, self.right, self.size = math.inf, -math.inf, 0.0
        self._fullest = self._latest = phrases
        self.add(phrases)

    @property
    def first_gap(self) -> float:
        return self._fullest[0].right

    def add(self, phrases: list[Phrase]) -> None:
        self.left, self.right = min(self.left, phrases[0].left), max(self.right, phrases[-1].right)
        self.size = max(self.size, *(phrase.line.size for phrase in phrases))
        self._latest = phrases
        if len(phrases) >= len(self._fullest):
            self._fullest = phrases

    def part_of(self, row: TextRow) -> TextRow | None:
        phrases = [
            phrase
            for phrase in row.phrases
            if phrase.overlaps(self.left, self.right)
            # The label of a group of rows may stand out to the left of the rest.
            or (not phrase.in_prose and phrase.overlaps(self.left - 2 * self.size, self.right + self.size))
        ]
        return TextRow(phrases) if phrases else None

    def is_crossed_by(self, phrases: list[Phrase]) -> bool:
        gaps = _gaps(self._fullest)
        return any(phrase.left < left and right < phrase.right for phrase in phrases for left, right in gaps)

    def agrees_with(self, phrases: list[Phrase], strictly: bool) -> bool:
        """Whether most gaps of the row with fewer are open in the other."""
        if phrases[0].left > self.right or phrases[-1].right < self.left:
            return False
        for other in (self._fullest, self._latest):
            fewer, more = sorted((phrases, other), key=len)
            gaps = _gaps(fewer)
            closed = sum(
                any(each.left < left and right < each.right for each in more) for left, right in gaps
            )
            if closed <= len(gaps) * (0.2 if strictly else 0.5):
                return True
        return False


def _gaps(phrases: list[Phrase]) -> list[tuple[float, float]]:
    return [(before.right, after.left) for before, after in pairwise(phrases)]
