"""What is drawn on a page besides text: the rules of tables, the marks of charts, and pictures."""

import ctypes
import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import pypdfium2.raw as pdfium
from pypdfium2 import PdfMatrix

from crawl_mcp.extract.formats.pdf.lines import UPRIGHT, Box, Direction
from crawl_mcp.extract.formats.pdf.pictures import Picture

_MAX_RULE_WIDTH = 3.2
# Past these a page is a map or a plot, whose paths say nothing about tables.
_MAX_PATHS = 12_000
_MAX_SEGMENTS = 2_000
_MAX_FILLS = 1_500
_MAX_FORM_DEPTH = 15
_MAX_BOX_SIDES = 24
_MIN_BARS = 4
_WHITE = (255, 255, 255)

_Colour = tuple[int, int, int]


@dataclass
class Drawing:
    rules: list[Box] = field(default_factory=list)  # thin boxes, level or upright
    shading_edges: list[Box] = field(default_factory=list)  # where a background colour changes
    chart_marks: list[Box] = field(default_factory=list)  # curves, slanted lines and bars
    pictures: list[Picture] = field(default_factory=list)

    @property
    def dividers(self) -> list[Box]:
        return self.rules + self.shading_edges

    def along(self, direction: Direction) -> "Drawing":
        if direction == UPRIGHT:
            return self
        parts = (self.rules, self.shading_edges, self.chart_marks)
        rules, edges, marks = ([direction.from_page(box) for box in boxes] for boxes in parts)
        return Drawing(rules, edges, marks)


def read_drawing(page: Any) -> Drawing:
    reader = _PathReader()
    count = pdfium.FPDFPage_CountObjects(page.raw)
    reader.read((pdfium.FPDFPage_GetObject(page.raw, index) for index in range(count)), PdfMatrix(), 0)
    drawing = reader.drawing
    for boxes in reader.fills.values():
        if len(boxes) <= _MAX_FILLS:
            drawing.shading_edges += _visible_edges(boxes)
    drawing.chart_marks += _bars([box for boxes in reader.fills.values() for box in boxes])
    return drawing


class _PathReader:
    def __init__(self) -> None:
        self.drawing = Drawing()
        self.fills: dict[_Colour, list[Box]] = defaultdict(list)
        self._paths = 0

    def read(self, objects: Iterator[Any], outer: Any, depth: int) -> None:
        for item in objects:
            kind = pdfium.FPDFPageObj_GetType(item)
            if kind == pdfium.FPDF_PAGEOBJ_PATH and self._paths < _MAX_PATHS:
                self._paths += 1
                self._path(item, _matrix(item).multiply(outer))
            elif kind == pdfium.FPDF_PAGEOBJ_IMAGE:
                # Files made from PostScript draw a rule as a picture of one pixel.
                box = _matrix(item).multiply(outer).on_rect(0, 0, 1, 1)
                self.drawing.rules += [box] if _thickness(box) <= _MAX_RULE_WIDTH else []
                self.drawing.pictures.append(Picture(box, pdfium.FPDFImageObj_GetImageDataRaw(item, None, 0)))
            elif kind == pdfium.FPDF_PAGEOBJ_FORM and depth < _MAX_FORM_DEPTH:
                count = pdfium.FPDFFormObj_CountObjects(item)
                children = (pdfium.FPDFFormObj_GetObject(item, index) for index in range(count))
                self.read(children, _matrix(item).multiply(outer), depth + 1)

    def _path(self, path: Any, matrix: Any) -> None:
        filled, stroked = ctypes.c_int(), ctypes.c_int()
        pdfium.FPDFPath_GetDrawMode(path, filled, stroked)
        for points in _subpaths(path, matrix):
            xs, ys = zip(*points, strict=True)
            box = (min(xs), min(ys), max(xs), max(ys))
            sides = [(min(a, c), min(b, d), max(a, c), max(b, d)) for (a, b), (c, d) in pairwise(points)]
            if len(points) == 2 and stroked.value and (bar := _wide_stroke(path, matrix, box)):
                is_rule = _thickness(bar) <= _MAX_RULE_WIDTH
                if (colour := _colour(pdfium.FPDFPageObj_GetStrokeColor, path)) != _WHITE:
                    (self.drawing.rules if is_rule else self.fills[colour]).append(bar)
            elif _thickness(box) <= _MAX_RULE_WIDTH:
                self.drawing.rules.append(box)
            elif not _is_boxy(sides):
                self.drawing.chart_marks.append(box)
            else:
                if stroked.value:
                    self.drawing.rules += [side for side in sides if _thickness(side) <= 1]
                if filled.value and (colour := _colour(pdfium.FPDFPageObj_GetFillColor, path)) != _WHITE:
                    self.fills[colour].append(box)


def _matrix(item: Any) -> Any:
    matrix = pdfium.FS_MATRIX()
    pdfium.FPDFPageObj_GetMatrix(item, matrix)
    return PdfMatrix.from_raw(matrix)


def _wide_stroke(path: Any, matrix: Any, box: Box) -> Box | None:
    """Some typesetters draw an upright rule, or a shaded band, as a level line with a very wide pen."""
    width = ctypes.c_float()
    pdfium.FPDFPageObj_GetStrokeWidth(path, width)
    reach = width.value * math.hypot(matrix.a, matrix.b) / 2
    left, bottom, right, top = box
    if reach <= _MAX_RULE_WIDTH or _thickness(box) > 0.01:
        return None
    return (
        (left, bottom - reach, right, top + reach)
        if right - left > top - bottom
        else (left - reach, bottom, right + reach, top)
    )


def _colour(getter: Callable[..., int], path: Any) -> _Colour:
    red, green, blue, alpha = (ctypes.c_uint() for _ in range(4))
    getter(path, red, green, blue, alpha)
    return (red.value, green.value, blue.value) if alpha.value else _WHITE


def _subpaths(path: Any, matrix: Any) -> Iterator[list[tuple[float, float]]]:
    """The points of each part of a path, with the control points of its curves."""
    x, y = ctypes.c_float(), ctypes.c_float()
    points: list[tuple[float, float]] = []
    for index in range(min(pdfium.FPDFPath_CountSegments(path), _MAX_SEGMENTS)):
        segment = pdfium.FPDFPath_GetPathSegment(path, index)
        if pdfium.FPDFPathSegment_GetType(segment) == pdfium.FPDF_SEGMENT_MOVETO:
            if len(points) > 1:
                yield points
            points = []
        pdfium.FPDFPathSegment_GetPoint(segment, x, y)
        points.append(matrix.on_point(x.value, y.value))
    if len(points) > 1:
        yield points


def _is_boxy(sides: list[Box]) -> bool:
    """Made of level and upright lines, but for rounded corners."""
    lengths = [(side[2] - side[0] + side[3] - side[1], _thickness(side) > 1) for side in sides]
    slanted = sum(length for length, is_slanted in lengths if is_slanted)
    return len(sides) <= _MAX_BOX_SIDES and slanted <= 0.15 * sum(length for length, _ in lengths)


def _thickness(box: Box) -> float:
    return min(box[2] - box[0], box[3] - box[1])


def _visible_edges(boxes: list[Box]) -> Iterator[Box]:
    """Word shades a cell line by line, so an edge counts only if the same colour does not go on beyond it."""
    bands: dict[int, list[Box]] = defaultdict(list)
    for box in boxes:
        for band in range(int(max(box[1], -5000) // 20), int(min(box[3], 5000) // 20) + 1):
            bands[band].append(box)

    def is_shaded(x: float, y: float) -> bool:
        return any(box[0] <= x <= box[2] and box[1] <= y <= box[3] for box in bands.get(int(y // 20), ()))

    for left, bottom, right, top in boxes:
        x, y = (left + right) / 2, (bottom + top) / 2
        sides = (
            ((x, top + 0.4), (left, top, right, top)),
            ((x, bottom - 0.4), (left, bottom, right, bottom)),
            ((left - 0.4, y), (left, bottom, left, top)),
            ((right + 0.4, y), (right, bottom, right, top)),
        )
        yield from (edge for beyond, edge in sides if not is_shaded(*beyond))


def _bars(boxes: list[Box]) -> Iterator[Box]:
    """Boxes of one thickness that start from one axis and differ in length, and those stacked on them."""
    for start, end, near, far in ((1, 3, 0, 2), (0, 2, 1, 3)):
        series: dict[tuple[int, int], list[Box]] = defaultdict(list)
        for box in boxes:
            series[round(box[start]), round(box[far] - box[near])].append(box)
        stacked: set[tuple[int, int]] = set()
        for bars in series.values():
            lengths, places = ({round(box[side] / 2) for box in bars} for side in (end, near))
            if min(len(lengths), len(places)) >= _MIN_BARS and 2 * len(lengths) > len(bars):
                stacked.update((round(box[near]), round(box[far])) for box in bars)
        yield from (box for box in boxes if (round(box[near]), round(box[far])) in stacked)
