"""Cuts a run of rows at the top and bottom rules of a table, where the text beyond them is plainly no part of it."""

from collections.abc import Iterator

from crawl_mcp.extract.formats.pdf.tables.phrases import CAPTION, YEAR, TextRow
from crawl_mcp.extract.formats.pdf.tables.rules import Rule, Rules

_SAME_EDGE = 4


def cut_at_rules(rows: list[TextRow], rules: Rules) -> Iterator[list[TextRow]]:
    """The parts, from the top down."""
    size = rows[0].size
    by_extent: dict[tuple[int, int], list[Rule]] = {}
    for rule in rules.horizontal_between(rows[-1].y - 2 * size, rows[0].y + 2 * size):
        by_extent.setdefault((round(rule.start / _SAME_EDGE), round(rule.end / _SAME_EDGE)), []).append(rule)
    for alike in by_extent.values():
        bottom, top = alike[0], alike[-1]
        start, end = (sum(row.middle > rule.at for row in rows) for rule in (top, bottom))
        inside = rows[start:end]
        if len(inside) < 2 or any(_sticks_out(row, top) for row in inside) or not any(map(_is_data, inside)):
            continue
        # A table without a top rule has its header above the first one.
        above = [] if _is_data(inside[0]) else rows[max(start - 3, 0) : start]
        is_cut_above = any(CAPTION.match(row.text) for row in above) or _is_foreign(above[-2:], top)
        first, last = (
            start if is_cut_above else 0,
            end if _is_foreign(rows[end : end + 1], top) else len(rows),
        )
        if last - first < len(rows):
            for part in (rows[:first], rows[first:last], rows[last:]):
                yield from cut_at_rules(part, rules) if len(part) > 1 else ()
            return
    yield rows


def _sticks_out(row: TextRow, rule: Rule) -> bool:
    return row.left < rule.start - 1.5 * row.size or row.right > rule.end + 1.5 * row.size


def _is_foreign(rows: list[TextRow], rule: Rule) -> bool:
    return any(_sticks_out(row, rule) and not _is_data(row) for row in rows)


def _is_data(row: TextRow) -> bool:
    label, *cells = row.phrases
    values = sum(cell.is_value and not YEAR.fullmatch(cell.text) for cell in cells)
    return not label.is_value and 2 * values > len(cells)
