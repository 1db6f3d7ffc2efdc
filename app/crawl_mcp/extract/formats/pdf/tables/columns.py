"""A table's columns: divided by vertical rules, and by gutters that few phrases cross."""

from bisect import bisect_left, bisect_right
from collections import Counter
from dataclasses import replace
from itertools import accumulate, pairwise
from typing import NamedTuple

from crawl_mcp.extract.formats.pdf.tables.phrases import Phrase, TextRow, is_number
from crawl_mcp.extract.formats.pdf.tables.rules import Rules

EXACT = 0.03  # points; too close for chance
_RULE_SLACK = 2.0
_MAX_GUTTERS = 80
_MIN_SPLIT_GAP_EM = 0.4
_MIN_LONE_SPLIT_GAP_EM = 0.3


class Gutter(NamedTuple):
    left: float
    right: float
    is_ruled: bool = False


class Columns:
    def __init__(self, gutters: list[Gutter]) -> None:
        self.gutters = gutters
        self.count = len(gutters) + 1
        self.is_ruled = any(gutter.is_ruled for gutter in gutters)
        self._lefts = [left - (_RULE_SLACK if ruled else 0.1) for left, _, ruled in gutters]
        self._rights = [right + (_RULE_SLACK if ruled else 0.1) for _, right, ruled in gutters]

    def span(self, phrase: Phrase) -> range:
        """The columns that a phrase reaches into."""
        first, last = bisect_right(self._lefts, phrase.left), bisect_left(self._rights, phrase.right)
        return range(first, last + 1) if first <= last else range(last, last + 1)

    def ruled_span(self, phrase: Phrase, rules: Rules) -> range:
        """The columns between the nearest vertical rules on either side of a phrase."""
        span = self.span(phrase)
        closed = [
            at
            for at, gutter in enumerate(self.gutters, 1)
            if gutter.is_ruled and rules.vertical_between(gutter.left - 3, gutter.right + 3, phrase.middle)
        ]
        first = max((at for at in closed if at <= span.start), default=0)
        return range(first, min((at for at in closed if at >= span.stop), default=self.count))


def find_columns(rows: list[TextRow], rules: Rules) -> Columns:
    ruled = _ruled_gutters(rows, rules)
    open_gutters = [
        gutter
        for gutter in _valleys(rows)
        if not any(gutter.left - _RULE_SLACK <= rule.left <= gutter.right + _RULE_SLACK for rule in ruled)
    ]
    gutters = sorted(ruled + open_gutters)
    # The labels of a map or a plot stand in no columns, and take long to sort into any.
    if len(gutters) > min(_MAX_GUTTERS, 4 * max(len(row.phrases) for row in rows) + 4):
        return Columns([])
    while (needless := _needless(rows, Columns(gutters))) is not None:
        del gutters[needless]
    return Columns(gutters)


def split_at_gutters(rows: list[TextRow], columns: Columns) -> list[TextRow]:
    """A column's widest cell may come as close to the next as a space."""
    starts = sorted(phrase.left for row in rows for phrase in row.phrases)
    flush = {
        each
        for each in columns.gutters
        if bisect_right(starts, each.right + 0.3) - bisect_left(starts, each.right) > 1
    }
    return [_split_row(row, columns, flush) for row in rows]


def _split_row(row: TextRow, columns: Columns, flush: set[Gutter]) -> TextRow:
    """`flush` are the gutters after which several cells begin at one edge."""
    phrases = []
    for phrase in row.phrases:
        start, words = 0, phrase.words
        for at in range(1, len(words)) if len(columns.span(phrase)) > 1 else ():
            left, right = words[at - 1][2], words[at][1]
            gutter = next(
                (each for each in columns.gutters if left - 1 < each.right and each.left < right + 1), None
            )
            is_wide = right - left > _MIN_SPLIT_GAP_EM * phrase.line.size
            is_wide = is_wide and (len(row.phrases) > 1 or words[at - 1][0][-1] not in ".:")
            # One typed space is as wide as that, and divides only if each column then gets one word.
            is_wide = is_wide and (not phrase.line.mono or len(words) == len(columns.span(phrase)) > 2)
            is_apart = len(row.phrases) > 1 or right - left > _MIN_LONE_SPLIT_GAP_EM * phrase.line.size
            slack = 0.3 if is_apart else EXACT if not phrase.line.mono else 0
            keeps_edge = gutter and gutter in flush and abs(gutter.right - right) < slack
            are_values = is_number(words[at][0]) and is_number(words[-1][0]) and len(row.phrases) > 1
            if gutter and (is_wide or keeps_edge or (are_values and row.phrases[-1].is_value)):
                phrases.append(replace(phrase, words=words[start:at]))
                start = at
        phrases.append(replace(phrase, words=words[start:]) if start else phrase)
    return TextRow(_joined_within_columns(phrases, columns))


def _joined_within_columns(phrases: list[Phrase], columns: Columns) -> list[Phrase]:
    """A justified cell's spaces may be as wide as a gutter."""
    joined = phrases[:1]
    for phrase in phrases[1:]:
        if columns.span(phrase).start < columns.span(joined[-1]).stop and len(columns.span(phrase)) == 1:
            joined[-1] = replace(
                joined[-1], words=joined[-1].words + phrase.words, has_leader=phrase.has_leader
            )
        else:
            joined.append(phrase)
    return joined


def _ruled_gutters(rows: list[TextRow], rules: Rules) -> list[Gutter]:
    left, right = min(row.left for row in rows), max(row.right for row in rows)
    places = {rule.at for row in rows for rule in rules.vertical_between(left + 1, right - 1, row.middle)}
    return [Gutter(x, x, True) for x in sorted(places)]


def _valleys(rows: list[TextRow]) -> list[Gutter]:
    """Stretches that fewer phrases cover than those on either side, and that most rows leave open."""
    changes: Counter[float] = Counter()
    for phrase in (phrase for row in rows for phrase in row.phrases):
        changes[phrase.left] += 1
        changes[phrase.right] -= 1
    edges = sorted(x for x in changes if changes[x])
    covers = list(accumulate(changes[x] for x in edges))
    gaps = [
        (before.right, after.left)
        for row in rows
        for before, after in pairwise(row.phrases)
        if before.right < after.left
    ]
    starts, ends = sorted(gap[0] for gap in gaps), sorted(gap[1] for gap in gaps)
    valleys = []
    for (left, right), covering in zip(pairwise(edges), covers, strict=False):
        if changes[left] < 0 < changes[right]:
            open_rows = bisect_right(starts, left) - bisect_left(ends, right)
            if open_rows and covering <= 0.6 * open_rows:
                valleys.append(Gutter(left, right))
    return valleys


def _needless(rows: list[TextRow], columns: Columns) -> int | None:
    """A gutter that divides nothing, such as one between a centred heading and its values."""
    cells = [
        {span.start: phrase for phrase in row.phrases if len(span := columns.span(phrase)) == 1}
        for row in rows
    ]
    is_used = [any(column in row for row in cells) for column in range(columns.count)]
    idle = [
        at
        for at, gutter in enumerate(columns.gutters)
        if not gutter.is_ruled and not _divides_cells(cells, at, columns)
    ]

    def crossings(at: int) -> int:
        """A cell among others that crosses it counts for more than a title."""
        x = columns.gutters[at].left
        return sum(
            min(len(row.phrases), 3) for row in rows for each in row.phrases if each.left < x < each.right
        )

    for at in idle:
        if at + 1 in idle and not is_used[at + 1] and crossings(at) != crossings(at + 1):
            return max(at, at + 1, key=crossings)
    if idle:
        # Headings and values may alternate across the page, and must pair off from one end.
        chain = [at for count, at in enumerate(idle) if at == idle[0] + count]
        if len(chain) % 2 or chain[0] == 0:
            return chain[-1]
        return min(chain, key=lambda at: columns.gutters[at].right - columns.gutters[at].left)

    # Of two rules around an empty column, the one that more text crosses is the false one.
    around_empty = [at for at in range(len(columns.gutters)) if not (is_used[at] and is_used[at + 1])]
    return max(around_empty, key=crossings, default=None)


def _divides_cells(cells: list[dict[int, Phrase]], at: int, columns: Columns) -> bool:
    """Where columns are ruled, a gap within one is more often a list's indent or a stretched space."""
    pairs = [(row[at], row[at + 1]) for row in cells if at in row and at + 1 in row]
    if not pairs:
        return False
    has_values = 2 * sum(after.is_value for _, after in pairs) >= len(pairs)
    ruled = sum(gutter.is_ruled for gutter in columns.gutters)
    is_throughout = len(pairs) > max(3, 0.8 * len(cells))
    if not ruled or ((has_values or is_throughout) and 2 * ruled < len(columns.gutters)):
        return True
    if all(after.text[0] in "([" for _, after in pairs) or all(len(before.text) < 3 for before, _ in pairs):
        return all(before.is_value and after.text[0].isdigit() for before, after in pairs) and len(pairs) > 2
    return len(pairs) > max(2, sum(at in row or at + 1 in row for row in cells) / (3 if has_values else 2))
