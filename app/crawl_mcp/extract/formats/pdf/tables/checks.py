"""Rejects what is aligned like a table but is none: charts, contents, lists, code and columns of text."""

import re
from itertools import pairwise
from statistics import median

from crawl_mcp.extract.formats.pdf.drawing import Drawing
from crawl_mcp.extract.formats.pdf.tables.frame import Frame
from crawl_mcp.extract.formats.pdf.tables.phrases import Phrase, is_number

_WORDY = re.compile(r"[\w✓✔✗✘–—-]")
_ITEM_MARK = re.compile(r"\W{0,3}|.{1,4}[.)\]]|\^?[a-z]|[⁰¹²³⁴-⁹]+")
_PAGE_NUMBER = re.compile(r"(?:[A-Z]{1,2}-|\d{1,2}-)?\d{1,4}(?:, \d+)*,?|[ivxl]+")
_INDEX_ENTRY = re.compile(r"[^\d\s], \d{1,4}(?:[,–-] ?\d{1,4})*,?$")
_RELATION = re.compile(r"[=≈∼≡≤≥∝]")
_EQUATION_NUMBER = re.compile(r"\((?:[A-Z]\.?)?\d{1,3}(?:\.\d+)?[a-z]?\)")
_MATHS = re.compile(r"[=∂∑∏∫ˆ{}]")
_PROMPTS = ("> ", "+ ", "R> ", ">>> ")
_COMMENTS = ("# ", "## ", "/* ", "// ", ";; ")
_MIN_TEXT_SHARE = 0.22  # of a table's height
_MIN_AXIS_TICKS = 4
_MAX_LEGEND_LABELS = 30


def is_table(frame: Frame, cells: list[list[str]], drawing: Drawing, page_has_code: bool) -> bool:
    """On a page that has code, figures in a fixed-pitch font are taken for its output."""
    full_rows = sum(len({cell for cell in row if _WORDY.search(cell)}) > 1 for row in cells)
    filled = sum(bool(cell) for row in cells for cell in row) / (len(cells) * frame.columns.count)
    if _is_chart(frame, cells, drawing, filled) or len(cells) < 2:
        return False
    has_rules = any(len(columns) == frame.columns.count for columns in frame.ruled_above)
    if frame.columns.is_ruled and has_rules:
        return full_rows >= 1 and filled >= 0.2
    if full_rows < (3 if frame.columns.count == 2 and not has_rules else 2):
        return False
    if filled < (0.8 if full_rows == 2 else 0.3 if has_rules else 0.45):
        return False
    return not (
        _is_contents(frame, cells)
        or _is_list(cells)
        or _is_index(cells)
        or _is_code(frame, page_has_code, has_rules)
        or (not has_rules and (_is_formula(cells) or _is_ragged(frame) or _is_prose(frame)))
    )


def _is_chart(frame: Frame, cells: list[list[str]], drawing: Drawing, filled: float) -> bool:
    size = frame.rows[0].size
    top, bottom = frame.rows[0].y + size, frame.rows[-1].y
    inner = [
        box
        for box in drawing.chart_marks
        if box[0] < frame.right
        and frame.left < box[2]
        and box[1] < top
        and bottom < box[3]
        # Not the slash in a corner cell.
        and not (
            box[0] < frame.left + size
            and box[3] > top - size
            and box[2] < frame.columns.gutters[0].right + size
        )
    ]
    sizes = [max(box[2] - box[0], box[3] - box[1]) for box in inner]
    figures = sum(length > 2 * size for length in sizes)
    if figures > 2 or (figures and (filled < 0.85 or max(sizes) > (frame.right - frame.left) / 2)):
        return True
    # The labels of a plot stand far apart, or right at the edge of its marks.
    is_sparse = len(frame.rows) * size < _MIN_TEXT_SHARE * (top - bottom)
    near = sum(
        box[0] < frame.right
        and frame.left < box[2]
        and box[1] < top + 2 * size
        and bottom - 2 * size < box[3]
        for box in drawing.chart_marks
    )
    if filled < 0.8 and (is_sparse or (near > 2 and len(cells) < 4)):
        return True
    if _has_stray_rules(frame) or _has_axis(cells, filled):
        return True
    # Arrows join the boxes of a diagram. In a grid, small marks are bullets and ticks.
    across = sum(len(columns) == frame.columns.count for columns in frame.ruled_above)
    is_grid = frame.columns.is_ruled and filled >= 0.85 and across >= len(cells) - 1
    return not is_grid and ((len(inner) > 2 and len(cells) < 4) or _is_legend(frame, drawing))


def _has_stray_rules(frame: Frame) -> bool:
    """The bars and grid lines of a chart run through its labels, and divide no columns."""
    phrases = [phrase for row in frame.rows for phrase in row.phrases]
    between = frame.rules.vertical_between
    struck = sum(bool(between(each.left + 2, each.right - 2, each.middle)) for each in phrases)
    places = {rule.at for row in frame.rows for rule in between(frame.left, frame.right, row.middle)}
    return struck > max(len(phrases) / 5, 2) or len(places) > 3 * frame.columns.count + 1


def _is_legend(frame: Frame, drawing: Drawing) -> bool:
    """Each of its few labels has a sample of a line or a colour just before it."""
    phrases = [phrase for row in frame.rows for phrase in row.phrases]
    if len(phrases) > _MAX_LEGEND_LABELS:
        return False
    marks = [*drawing.rules, *drawing.shading_edges, *drawing.chart_marks]

    def has_sample(phrase: Phrase) -> bool:
        size = phrase.line.size
        return any(
            -1 < phrase.left - right < 1.2 * size
            and size / 4 < right - left < 5 * size
            and phrase.middle - 0.7 * size < bottom <= top < phrase.middle + 0.7 * size
            for left, bottom, right, top in marks
        )

    return sum(map(has_sample, phrases)) > 0.7 * len(phrases)


def _has_axis(cells: list[list[str]], filled: float) -> bool:
    """Evenly falling numbers at one side, and little else."""
    for column in (0, -1):
        words = [word for text in dict.fromkeys(row[column] for row in cells) for word in text.split()]
        ticks = [word.strip("$%").replace(",", "").replace("−", "-") for word in words if is_number(word)]
        values = [float(tick) for tick in ticks if re.fullmatch(r"-?\d+(?:\.\d+)?", tick)]
        steps = {round(upper - lower, 6) for upper, lower in pairwise(values)}
        if len(values) >= _MIN_AXIS_TICKS and len(steps) == 1 and min(steps) > 0:
            is_alone = len(values) > len(cells) or (
                len(cells[0]) == 2 and all(is_number(cell) for cell in cells[0])
            )
            return filled < 0.75 or is_alone
    return False


def _is_contents(frame: Frame, cells: list[list[str]]) -> bool:
    """A table of contents or an index: titles, each with a page number."""
    # The rule under a running header is not that under a table's header, which has more rules to go with it.
    top, bottom = frame.rows[0], frame.rows[-1]
    is_closed = frame.rules.horizontal_between(bottom.y - 2 * bottom.size, bottom.middle)
    is_opened = frame.rules.horizontal_between(top.middle, top.y + 2.5 * top.size)
    if any(frame.ruled_above[:4]) and (is_opened or is_closed or top.is_bold):
        return False
    led = [
        row.phrases[at + 1 :] for row in frame.rows for at, each in enumerate(row.phrases) if each.has_leader
    ]
    paged = sum(
        bool(rest and _PAGE_NUMBER.fullmatch(rest[0].text)) and not any(each.is_value for each in rest[1:2])
        for rest in led
    )
    if len(led) > len(cells) / 3 and paged > 0.7 * len(led):
        return True
    pages = [int(row[-1]) for row in cells if row[-1].isdecimal()]
    is_rising = len(pages) > max(4, len(cells) / 2) and pages == sorted(pages) and pages[-1] < 1500
    return is_rising and frame.columns.count <= 3 and _mostly_titles(cells)


def _mostly_titles(cells: list[list[str]]) -> bool:
    return median(len(row[-2].split()) for row in cells) >= 2 and not re.search(
        r"[^\W\divxl]{5}", cells[0][-1]
    )


def _is_list(cells: list[list[str]]) -> bool:
    if len(cells[0]) != 2:
        return False
    is_numbered = all(row[0].isdecimal() or not row[0] for row in cells)
    has_sentences = median(len(row[1].split()) for row in cells) > 4
    return all(_ITEM_MARK.fullmatch(row[0]) for row in cells) or (is_numbered and has_sentences)


def _is_index(cells: list[list[str]]) -> bool:
    texts = [cell for row in cells for cell in row if cell]
    return 2 * sum(bool(_INDEX_ENTRY.search(text)) for text in texts) > len(texts)


def _is_formula(cells: list[list[str]]) -> bool:
    """Equations that are aligned at their signs, or numbered at the margin."""
    texts = [cell for row in cells for cell in row if cell]
    has_signs = 2 * sum(any(map(_RELATION.fullmatch, row[1:-1])) for row in cells) >= len(cells)
    is_numbered = all(_EQUATION_NUMBER.fullmatch(row[-1]) for row in cells if row[-1])
    return has_signs or sum(bool(_MATHS.search(text)) for text in texts) > (
        0 if is_numbered else len(texts) / 2
    )


def _is_code(frame: Frame, page_has_code: bool, has_rules: bool) -> bool:
    phrases = [phrase for row in frame.rows for phrase in row.phrases]
    if page_has_code and sum(each.text.startswith(_COMMENTS) for each in phrases) > len(frame.rows) / 3:
        return True
    if (
        sum(row.phrases[0].line.mono and f"{row.text} ".startswith(_PROMPTS) for row in frame.rows)
        > len(frame.rows) / 3
    ):
        return True
    typed = [row for row in frame.rows if all(phrase.line.mono for phrase in row.phrases)]
    if len(typed) < 0.6 * len(frame.rows):
        return False
    if has_rules and frame.rows[0] not in typed:
        return False
    has_values = sum(phrase.is_value for phrase in phrases) > len(phrases) / 2
    return not (has_values and (has_rules or (not page_has_code and len(frame.rows) > 3)))


def _is_ragged(frame: Frame) -> bool:
    """Formulas and the labels of diagrams have gaps, but no edges in common."""
    members: dict[int, list[tuple[float, float, float]]] = {}
    phrases = [phrase for row in frame.rows for phrase in row.phrases]
    for phrase in phrases:
        if len(span := frame.columns.span(phrase)) == 1:
            members.setdefault(span.start, []).append((phrase.left, phrase.centre, phrase.right))
    aligned = 0
    for places in members.values():
        for upper, lower in pairwise(places):
            aligned += 1 if min(abs(a - b) for a, b in zip(upper, lower, strict=True)) < 1.5 else 0
    values = sum(phrase.is_value for phrase in phrases)
    return aligned < (0.25 if 2 * values > len(phrases) else 0.5) * (len(phrases) - len(members))


def _is_prose(frame: Frame) -> bool:
    """Columns of text that stand side by side."""
    lengths: dict[int, list[int]] = {}
    for phrase in (phrase for row in frame.rows for phrase in row.phrases):
        lengths.setdefault(frame.columns.span(phrase).start, []).append(len(phrase.text))
    long_columns = sum(median(each) >= 28 for each in lengths.values())
    return long_columns == len(lengths) and not frame.rows[0].is_bold
