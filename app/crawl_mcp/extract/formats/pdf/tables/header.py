"""A table's header: how many rows it takes, and which columns each heading stands over."""

import math
from dataclasses import dataclass

from crawl_mcp.extract.formats.pdf.tables.frame import Frame, cell_text
from crawl_mcp.extract.formats.pdf.tables.phrases import YEAR, Phrase, TextRow

_MAX_TEXT_ROWS = 12


@dataclass(eq=False)
class _Heading:
    phrases: list[Phrase]  # from the top down
    span: range
    level: int = 0

    @property
    def top(self) -> float:
        return self.phrases[0].middle

    @property
    def bottom(self) -> float:
        return self.phrases[-1].middle

    def is_above(self, other: "_Heading") -> bool:
        return self.bottom > other.top + self.phrases[-1].line.size / 2

    def shares(self, span: range) -> bool:
        return self.span.start < span.stop and span.start < self.span.stop


def header_size(frame: Frame) -> int:
    """In rows of text. Zero if nothing sets a header apart."""
    rows = frame.rows
    if _is_data(frame, rows[0]) and not rows[0].is_bold:
        return 0
    data = next((at for at in range(1, len(rows)) if _is_data(frame, rows[at])), None)
    values = set(range(1, frame.columns.count))
    ends = [at for at in range(1, min(len(rows), _MAX_TEXT_ROWS)) if len(values - frame.ruled_above[at]) < 1]
    full_rows = [at for at, row in enumerate(rows) if frame.has_stub(row) and len(row.phrases) > 1]
    if ends and ends[0] <= (data + 1 if data else len(rows)) and sum(at < ends[0] for at in full_rows) < 5:
        end = ends[0]
        for start, following in zip([0, *ends], ends[1:], strict=False):
            has_data = data is not None and data < following
            is_open = 0 not in frame.ruled_above[end] and (frame.columns.is_ruled or not has_data)
            if not is_open and (has_data or not _goes_on(frame, rows[start:end], rows[end:following])):
                break
            if is_open and has_data and 0 not in frame.ruled_above[following]:
                break
            end = following
        if data and end < data and end == ends[-1] and not any(end <= at < data for at in full_rows[1:]):
            end = max(end, _without_labels(frame, data))
        return end
    bold = next((at for at, row in enumerate(rows) if not row.is_bold), 0)
    if data and data < _MAX_TEXT_ROWS and sum(at < data for at in full_rows) <= 2:
        return _without_labels(frame, data)
    return _without_labels(frame, bold) if bold < _MAX_TEXT_ROWS else 0


def header_cells(frame: Frame, size: int) -> list[list[str]]:
    """A row for each level of headings. One that spans columns or levels is repeated in each."""
    headings = _headings(frame, frame.rows[:size])
    extents = frame.extents(frame.rows[size:])
    for heading in sorted(headings, key=lambda heading: heading.top):
        heading.span = _widened(heading, headings, frame, extents)
    for heading in headings:
        over = [other.level for other in headings if other.is_above(heading) and other.shares(heading.span)]
        heading.level = max(over, default=-1) + 1
    grid = [[""] * frame.columns.count for _ in range(max(heading.level for heading in headings) + 1)]
    owners: dict[tuple[int, int], str] = {}
    for heading in sorted(headings, key=lambda heading: heading.level):
        for column in heading.span:
            earlier = owners.get((heading.level, column), "")
            text = owners[heading.level, column] = f"{earlier} {cell_text(heading.phrases)}".strip()
            for row in grid[heading.level :]:
                row[column] = text
    return grid


def _is_data(frame: Frame, row: TextRow) -> bool:
    cells = [phrase for phrase in row.phrases if frame.columns.span(phrase).start > 0]
    values = [cell for cell in cells if cell.is_value and not YEAR.fullmatch(cell.text)]
    has_digits = any(char.isdigit() for cell in values for char in cell.text)
    is_labelled = frame.has_stub(row) or any("." in cell.text or "," in cell.text for cell in values)
    return is_labelled and has_digits and 2 * len(values) >= len(cells)


def _goes_on(frame: Frame, upper: list[TextRow], lower: list[TextRow]) -> bool:
    """Whether the headings above a rule span those below it."""

    def count(rows: list[TextRow]) -> int:
        return len({frame.columns.span(phrase).start for row in rows for phrase in row.phrases} - {0})

    spans = (frame.span_in_grid(phrase) for row in upper for phrase in row.phrases)
    is_wide = any(len(span) > 1 for span in spans) or (count(upper) * 2 <= count(lower))
    return is_wide and count(upper) < count(lower)


def _without_labels(frame: Frame, end: int) -> int:
    """Rows of one phrase just above the data name a group of rows, or begin the first row's label."""
    while end > 1 and len((row := frame.rows[end - 1]).phrases) == 1:
        is_wrapped = not frame.has_stub(row) and len(frame.columns.span(row.phrases[0])) == 1
        if is_wrapped and frame.rows[end - 2].y - row.y < 1.4 * row.size:
            break
        end -= 1
    return end


def _headings(frame: Frame, rows: list[TextRow]) -> list[_Heading]:
    """Each phrase is a heading, unless it is the next line of the one above."""
    headings: list[_Heading] = []
    for at, row in enumerate(rows):
        groups = {
            name for above in rows[:at] for lower in rows[at:] for name in _names_groups(frame, above, lower)
        }
        known = list(headings)
        taken = 0
        for phrase in row.phrases:
            span = frame.columns.span(phrase)
            # A heading wider than its values may reach into its neighbour's column.
            span = range(max(span.start, min(taken, span.stop - 1)), span.stop)
            taken = span.stop
            over = min(
                (each for each in known if each.shares(span)), key=lambda each: each.bottom, default=None
            )
            if over and over.phrases[-1] not in groups and _wraps(over, phrase, row, frame):
                over.phrases.append(phrase)
                over.span = range(min(span.start, over.span.start), max(span.stop, over.span.stop))
            else:
                headings.append(_Heading([phrase], span))
    return headings


def _wraps(heading: _Heading, phrase: Phrase, row: TextRow, frame: Frame) -> bool:
    last, size = heading.phrases[-1], phrase.line.size
    if last in row.phrases:
        return True
    if frame.rules.separates(phrase.middle, last.middle, (last.centre + phrase.centre) / 2):
        return False
    beneath = [each for each in row.phrases if heading.shares(frame.columns.span(each))]
    if len(heading.span) == 1 and len(frame.span_in_grid(last)) == 1 and frame.columns.is_ruled:
        return True
    edges = (last.left - phrase.left, last.centre - phrase.centre, last.right - phrase.right)
    is_aligned = min(map(abs, edges)) < size or heading.span.stop == 1
    if len(heading.span) > len(frame.columns.span(phrase)):
        is_aligned = min(map(abs, edges[:2])) < 1 or (is_aligned and phrase.text[0].islower())
    is_close = last.middle - phrase.middle < 2 * size
    return len(beneath) == 1 and is_aligned and (is_close or len(heading.span) == 1)


def _names_groups(frame: Frame, upper: TextRow, lower: TextRow) -> set[Phrase]:
    """Short headings that name groups of columns: over a repeating row, or flush left beside a wide one."""
    names = [phrase for phrase in upper.phrases if frame.columns.span(phrase).start > 0]
    texts = [phrase.text for phrase in lower.phrases if frame.columns.span(phrase).start > 0]
    starts = [phrase.left for phrase in lower.phrases]
    is_flush_left = all(any(abs(name.left - x) < 0.3 for x in starts) for name in names)
    if (
        is_flush_left
        and any(len(frame.columns.span(name)) > 1 for name in names)
        and 2 * len(names) <= len(texts)
    ):
        return {name for name in names if all(not text[0].islower() for text in texts)}
    period = len(texts) // len(names) if len(names) > 1 else 0
    repeats = period > 1 and texts[:period] == texts[period : 2 * period]
    return set(names) if repeats and len({name.text for name in names}) == len(names) else set()


def _widened(
    heading: _Heading, headings: list[_Heading], frame: Frame, extents: list[tuple[float, float]]
) -> range:
    span, last = heading.span, heading.phrases[-1]
    beside = [
        each for each in headings if not (each is heading or each.is_above(heading) or heading.is_above(each))
    ]
    start = max((each.span.stop for each in beside if each.span.stop <= span.start), default=0)
    stop = min(
        (each.span.start for each in beside if each.span.start >= span.stop), default=frame.columns.count
    )
    boxed = frame.columns.ruled_span(last, frame.rules)
    beneath = [each for each in headings if heading.is_above(each) and each.shares(boxed)]
    is_alone = start <= boxed.start and boxed.stop <= stop
    if frame.columns.is_ruled and is_alone and frame.is_boxed(boxed):
        return boxed
    if (
        not any(each.shares(span) for each in beneath)
        and len(span) == 1
        and last.overlaps(*extents[span.start])
    ):
        return span
    start, stop = max(start, boxed.start, min(span.start, 1)), min(stop, boxed.stop)

    floor = max((each.top for each in beneath), default=math.inf)
    for rule in frame.rules.horizontal_between(floor, heading.bottom):
        ruled = [at for at, extent in enumerate(extents) if rule.reaches(sum(extent) / 2)]
        if rule.reaches(last.centre) and ruled and start <= ruled[0] and ruled[-1] < stop:
            return range(min(ruled[0], span.start), max(ruled[-1] + 1, span.stop))

    covered = {column for each in beneath for column in each.span} | set(span)
    options = [
        range(first, after)
        for first in range(start, span.start + 1)
        for after in range(span.stop, stop + 1)
        if covered.issuperset(range(first, after))
    ]
    return _centred(heading, options, beside, frame, extents) if options else span


def _centred(
    heading: _Heading,
    options: list[range],
    beside: list[_Heading],
    frame: Frame,
    extents: list[tuple[float, float]],
) -> range:
    """The widest run of columns that the heading is centred over, and no neighbour has a better claim to."""
    last = heading.phrases[-1]
    tolerance = 1.5 * last.line.size
    rivals = [each.phrases[-1].centre for each in beside if each.span.start > 0]

    def offset(option: range) -> float:
        return abs((extents[option.start][0] + extents[option[-1]][1]) / 2 - last.centre)

    def is_claimed(column: int) -> bool:
        x = sum(extents[column]) / 2
        return column not in heading.span and any(
            abs(x - rival) < 0.6 * abs(x - last.centre) for rival in rivals
        )

    flush = [each for each in options if each.start == heading.span.start]
    if flush and abs(last.left - extents[heading.span.start][0]) < 0.3:
        return max(flush, key=len)
    fitting = [
        each
        for each in options
        if len(each) > 1 and offset(each) < tolerance and not any(map(is_claimed, each))
    ]
    if fitting:
        return max(fitting, key=lambda option: (len(option), -offset(option)))
    return min(options, key=offset)
