"""Replaces the lines that make a table with that table."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from crawl_mcp.extract.formats.pdf.drawing import Drawing
from crawl_mcp.extract.formats.pdf.lines import Box, Direction, Line, Word, by_direction
from crawl_mcp.extract.formats.pdf.tables.body import body_cells
from crawl_mcp.extract.formats.pdf.tables.checks import is_table
from crawl_mcp.extract.formats.pdf.tables.frame import Frame
from crawl_mcp.extract.formats.pdf.tables.header import header_cells, header_size
from crawl_mcp.extract.formats.pdf.tables.phrases import (
    FILLER,
    TYPED_RULE,
    Phrase,
    TextRow,
    read_phrases,
    text_rows,
)
from crawl_mcp.extract.formats.pdf.tables.regions import Regions
from crawl_mcp.extract.formats.pdf.tables.rules import Rules

_CODE = re.compile(r"^[$#>] |[{};]$|<-|\w\(\w*[,)=\"]|\[,?\d")
_MIN_STRIP_WIDTH = 60
_SAME_EDGE = 4
_MAX_STRIPS = 12
_MAX_PHRASES = 8000  # more than any table has that a page can show


@dataclass(frozen=True, slots=True)
class Table:
    header: list[list[str]]  # no rows, if nothing sets a header apart
    body: list[list[str]]
    edges: tuple[float, ...]  # where each gutter ends

    def rows(self) -> list[list[str]]:
        # A list of terms and their meanings has no header, and its first entry must not pass for one.
        is_glossary = not self.header and len(self.edges) == 1 and len(self.body[0][1].split()) > 3
        return [["", ""], *self.body] if is_glossary else self.header + self.body

    def continuing(self, earlier: "Table") -> "Table":
        """With the header of the table that ended the page before, if this is the rest of that one."""
        if self.header or len(self.edges) != len(earlier.edges) or self.body[0] in earlier.header:
            return self
        offsets = [own - other for own, other in zip(self.edges, earlier.edges, strict=True)]
        return replace(self, header=earlier.header) if max(offsets) - min(offsets) < 20 else self


def with_tables(
    lines: list[Line], drawing: Drawing, is_heading: Callable[[Line], bool]
) -> list[Line | Table]:
    items: list[Line | Table] = list(lines)
    # The main direction goes first, as its tables may have headings that are turned.
    for parallel in sorted(by_direction(lines), key=lambda group: -sum(len(line.words) for line in group)):
        direction = parallel[0].direction
        views = {id(item): _seen_along(item, direction) for item in items if isinstance(item, Line)}
        finder = _Finder(list(views.values()), drawing.along(direction), direction)
        for table, frame in finder.tables(
            {id(views[id(line)]) for line in parallel if id(line) in views and is_heading(line)}
        ):
            items = _with_table(items, views, table, frame)
    return items


class _Finder:
    def __init__(self, lines: list[Line], drawing: Drawing, direction: Direction) -> None:
        self._lines = lines
        self._direction = direction
        self._drawing = drawing
        self._rules = Rules(
            [*_without_underlines(drawing.rules, lines), *drawing.shading_edges, *_typed_rules(lines)]
        )
        self._grids = self._rules.grids()
        self._has_code = any(line.mono and _CODE.search(line.text) for line in lines)

    def tables(self, headings: set[int]) -> Iterator[tuple[Table, Frame]]:
        phrases = read_phrases([line for line in self._lines if id(line) not in headings], self._rules)
        turned = Counter(round(line.y) for line in self._lines if line.direction != self._direction)
        phrases = [phrase for phrase in phrases if self._may_be_cell(phrase, turned)]
        if len(phrases) > _MAX_PHRASES:
            return
        strips = self._strips()
        for strip in [*strips, None]:
            inside = [each for each in phrases if not strip or each.overlaps(strip[0] + 1, strip[2] - 1)]
            # With nothing beside the last strip, the whole page gives the same result.
            beside = set(phrases) - set(inside)
            if (
                strip
                and strip is strips[-1]
                and not any(strip[1] < each.middle < strip[3] for each in beside)
            ):
                continue
            for rows in Regions(text_rows(inside), self._rules, self._grids):
                if strip and not self._fills(rows, strip, phrases, strips):
                    continue
                if found := self._table(rows):
                    yield found
                    used = {id(word) for row in rows for phrase in row.phrases for word in phrase.words}
                    phrases = [phrase for phrase in phrases if id(phrase.words[0]) not in used]

    def _may_be_cell(self, phrase: Phrase, turned: Counter[int]) -> bool:
        """Turned text is a cell inside a grid, or a heading if more of it stands at the same height."""
        line = phrase.line
        if line.direction == self._direction or turned[round(line.y)] > 1:
            return True
        boxes = (grid.box for grid in self._grids)
        return any(left < phrase.centre < right and low < line.y < top for left, low, right, top in boxes)

    def _strips(self) -> list[Box]:
        """The extents that rules suggest for a table. Text beside them may belong to something else."""
        strips = [grid.box for grid in self._grids]
        rules = [rule for rule in self._rules.horizontal if rule.end - rule.start > _MIN_STRIP_WIDTH]
        while rules:
            _, left, right = max(rules, key=lambda rule: rule.end - rule.start)
            alike = [
                rule for rule in rules if rule.start < left + _SAME_EDGE and rule.end > right - _SAME_EDGE
            ]
            strips += [(left, alike[0].at, right, alike[-1].at)] if len(alike) > 1 else []
            rules = [rule for rule in rules if rule not in alike] if len(strips) < _MAX_STRIPS else []
        return sorted(strips, key=lambda box: (round((box[0] - box[2]) / 10), -box[3]))

    def _fills(self, rows: list[TextRow], strip: Box, phrases: list[Phrase], strips: list[Box]) -> bool:
        """Whether these rows are a whole table, and not the part of one that happens to be ruled."""
        left, bottom, right, top = strip
        if rows[-1].y > top or rows[0].y < bottom:
            return False
        tables = [grid.box for grid in self._grids] + [
            box for box in strips if box[2] - box[0] > 2 * _MIN_STRIP_WIDTH
        ]
        own = [box for box in tables if box[2] < left + 1 or right - 1 < box[0]]
        outside = [
            phrase.line.y
            for phrase in phrases
            if not (phrase.in_prose or phrase.overlaps(left + 1, right - 1))
            and not any(box[0] < phrase.centre < box[2] and box[1] < phrase.middle < box[3] for box in own)
        ]
        return sum(any(abs(y - row.y) < 1 for y in outside) for row in rows) < 0.6 * len(rows)

    def _table(self, rows: list[TextRow]) -> tuple[Table, Frame] | None:
        frame = Frame(rows, self._rules)
        if frame.columns.count < 2:
            return None
        size = header_size(frame)
        header, body = header_cells(frame, size) if size else [], body_cells(frame, size)
        if not is_table(frame, header + body, self._drawing, self._has_code):
            return None
        return Table(header, body, tuple(gutter.right for gutter in frame.columns.gutters)), frame


def _seen_along(line: Line, direction: Direction) -> Line:
    """A line that runs another way becomes one word, standing where its lower end does."""
    if line.direction == direction:
        return line
    left, bottom, right, _ = direction.from_page(line.direction.to_page(line.box))
    return replace(line, words=[(line.text, left, right)], y=bottom)


def _without_underlines(rules: list[Box], lines: list[Line]) -> Iterator[Box]:
    by_height: dict[int, list[Line]] = {}
    for line in lines:
        for height in range(round(line.y - min(line.size, 30) * 0.22), round(line.y) + 3):
            by_height.setdefault(height, []).append(line)
    for box in rules:
        near = by_height.get(round((box[1] + box[3]) / 2), ()) if box[2] - box[0] > box[3] - box[1] else ()
        if not any(
            left - 1 < box[0] and box[2] < right + 1 for line in near for _, left, right in line.cells
        ):
            yield box


def _typed_rules(lines: list[Line]) -> Iterator[Box]:
    for line in lines:
        if all(TYPED_RULE.fullmatch(word[0]) for word in line.words):
            y = line.y + line.size * 0.3
            yield from ((left, y, right, y) for _, left, right in line.words)


def _with_table(
    items: list[Line | Table], views: dict[int, Line], table: Table, frame: Frame
) -> list[Line | Table]:
    """The table takes the place of its first line. Words of a line that lie outside it stay."""
    taken: dict[int, list[Phrase]] = {}
    for phrase in (phrase for row in frame.rows for phrase in row.phrases):
        taken.setdefault(round(phrase.line.y), []).append(phrase)
    used = {id(word) for row in frame.rows for phrase in row.phrases for word in phrase.words}
    margin = 1.5 * frame.rows[0].size

    def is_taken(word: Word, line: Line) -> bool:
        text, left, right = word
        if id(word) in used or (FILLER.fullmatch(text) and left < frame.right and frame.left < right):
            return True
        # A word that holds a leader reached the table in pieces.
        has_leader = "...." in text or "……" in text
        return has_leader and any(phrase.overlaps(left, right) for phrase in taken.get(round(line.y), ()))

    result: list[Line | Table] = []
    is_placed = False
    for item in items:
        view = views.get(id(item))
        is_near = view and frame.rows[-1].y - margin < view.y < frame.rows[0].y + margin
        rest = [word for word in view.words if not is_taken(word, view)] if view and is_near else None
        if not view or rest is None or len(rest) == len(view.words):
            result.append(item)
            continue
        result += [] if is_placed else [table]
        is_placed = True
        if rest:
            result.append(remainder := replace(view, words=rest))
            views[id(remainder)] = remainder
    return result
