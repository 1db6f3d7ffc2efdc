"""Reading order, and the lines that are no part of the text.

Nearly every program writes a page in reading order, which beats any guess from geometry. Geometry is used
only where the written order is plainly not the reading order.
"""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import product

from crawl_mcp.extract.formats.pdf.drawing import Drawing
from crawl_mcp.extract.formats.pdf.lines import Line, by_direction
from crawl_mcp.extract.formats.pdf.text_columns import page_areas

_NUMBER = re.compile(r"\d+|\b[ivxlc]+\b")
_MAX_BOXES = 200
_MIN_REPEATS = 3
_MIN_NUMBERED = 6
_MIN_COLUMN_LINES = 4


def without_running_lines(pages: list[list[Line]], body_size: float) -> list[list[Line]]:
    """Drops page numbers, and the repeats of a header or footer."""
    margins = [_margin_lines(lines) for lines in pages]
    repeats = Counter(key for lines in margins for key in {_running_key(line) for line in lines})
    # A figure that changes from page to page is content, unless it keeps step with the page number.
    steps = Counter(
        step for number, lines in enumerate(margins) for line in lines for step in _steps(line, number)
    )
    # A header that names the current entry differs on every page, but for its page number.
    numbered = Counter(
        step
        for number, lines in enumerate(margins)
        for line in lines
        for step in _page_number_steps(line, number)
    )
    verbatim = Counter(line.text for lines in margins for line in lines)
    seen = set()
    kept = []
    for number, (lines, margin) in enumerate(zip(pages, margins, strict=True)):
        dropped = set()
        for line in margin:
            key = _running_key(line)
            counts_pages = any(steps[step] >= _MIN_REPEATS for step in _steps(line, number))
            running = repeats[key] >= _MIN_REPEATS and (counts_pages or verbatim[line.text] >= _MIN_REPEATS)
            is_repeat = running and (key in seen or not key[0]) and (counts_pages or len(line.cells) < 3)
            names_entry = any(numbered[step] >= _MIN_NUMBERED for step in _page_number_steps(line, number))
            if (
                is_repeat or (names_entry and 2 * repeats[key] < len(pages))
            ) and line.size <= body_size * 1.1:
                dropped.add(id(line))
            seen.add(key)
        kept.append([line for line in lines if id(line) not in dropped])
    return kept


def _margin_lines(page: list[Line]) -> list[Line]:
    """The top and bottom rows, where clear space sets them apart from the rest."""
    margin = []
    for lines, edge in product(by_direction(page), (max, min)):
        outermost = edge(lines, key=lambda line: line.y)
        distances = [abs(line.y - outermost.y) for line in lines]
        if min((distance for distance in distances if distance > 2), default=0) > 1.9 * outermost.size:
            margin += [line for line, distance in zip(lines, distances, strict=True) if distance <= 2]
    return margin


def _running_key(line: Line) -> tuple[str, int]:
    return _NUMBER.sub("", line.text).strip(" -–/"), round(line.y / 4)


def _steps(line: Line, page_number: int) -> set[tuple[tuple[str, int], int]]:
    return {(_running_key(line), int(digits) - page_number) for digits in re.findall(r"\d{1,5}", line.text)}


def _page_number_steps(line: Line, page_number: int) -> set[tuple[int, int]]:
    ends = (line.cells[0][0], line.cells[-1][0]) if len(line.cells) == 2 else ()
    return {(round(line.y / 4), int(text) - page_number) for text in ends if re.fullmatch(r"\d{1,5}", text)}


def in_reading_order(lines: list[Line], drawing: Drawing) -> list[list[Line]]:
    """The page's areas, which no table reaches beyond. Most pages are one."""
    groups = by_direction(lines)
    areas = [
        [_by_place(area) for area in page_areas(group, drawing.along(group[0].direction).dividers)]
        for group in groups
    ]
    # Turned text may be the headings of a table.
    if all(len(parts) == 1 for parts in areas):
        return [[line for parts in areas for line in parts[0]]]
    return [area for parts in areas for area in parts]


@dataclass(frozen=True, slots=True)
class _Box:
    lines: list[Line]
    left: float
    right: float

    def goes_before(self, other: "_Box") -> bool:
        if min(self.right, other.right) > max(self.left, other.left):
            return self.lines[-1].y > other.lines[0].y
        is_twin = (
            min(len(self.lines), len(other.lines)) >= _MIN_COLUMN_LINES
            and abs(self.lines[0].y - other.lines[0].y) < self.lines[0].size
            and 0.7 * (other.right - other.left) < self.right - self.left < 1.4 * (other.right - other.left)
        )
        return is_twin and self.left < other.left


def _by_place(lines: list[Line]) -> list[Line]:
    """Slides and forms are written box by box, in any order."""
    groups: list[list[Line]] = []
    for line in lines:
        if groups and -line.size < groups[-1][-1].y - line.y < 2.5 * line.size:
            groups[-1].append(line)
        else:
            groups.append([line])
    if len(groups) > _MAX_BOXES:  # a map or a chart, which has no order
        return lines
    placed: list[_Box] = []
    for group in groups:
        box = _Box(group, min(line.left for line in group), max(line.right for line in group))
        at = len(placed)
        while at and box.goes_before(placed[at - 1]):
            at -= 1
        placed.insert(at, box)
    return [line for box in placed for line in box.lines]
