"""Prepares a scan for Tesseract: dark text on a light ground, level, and without the rules of tables."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from crawl_mcp.extract.formats.pdf.lines import Box

_MAX_SKEW_DEGREES = 8
_MIN_SKEW_DEGREES = 0.15
_SKEW_SAMPLES = 40_000
_STRIP_PX = 150
_MIN_LETTER_PX = 6
_MIN_REMAINDER_SHARE = 0.01
_MIN_CONTRAST = 40
_MIN_LEVEL_RULE_INCHES = 0.6
_MIN_UPRIGHT_RULE_INCHES = 0.3
_MAX_RULE_WIDTH_INCHES = 0.035

_Mask = NDArray[np.bool_]


def line_height(picture: Image.Image) -> float:
    """The usual height in pixels of a band of ink, measured in strips so that columns do not blur it. Or zero."""
    ink = _ink(_dark_on_light(picture))
    strips = np.logical_or.reduceat(ink, range(0, picture.width, _STRIP_PX), axis=1)
    _, starts, ends = _runs(strips.T)
    heights = (ends - starts)[ends - starts >= _MIN_LETTER_PX]
    return float(np.median(heights)) if len(heights) else 0.0


def fullest_band(picture: Image.Image, height: int) -> Image.Image:
    """The band across the picture that has the most strokes."""
    strokes = np.diff(_ink(picture)).sum(axis=1)
    top = int(np.convolve(strokes, np.ones(min(height, len(strokes))), "valid").argmax())
    return picture.crop(
        (0, max(top - _MIN_LETTER_PX, 0), picture.width, min(top + height + _MIN_LETTER_PX, picture.height))
    )


def stacked(pictures: list[Image.Image]) -> Image.Image:
    """One below the other on white paper, so that they are read in one pass."""
    size = (max(each.width for each in pictures), sum(each.height + _STRIP_PX for each in pictures))
    sheet, top = Image.new("L", size, 255), _STRIP_PX // 2
    for picture in map(_dark_on_light, pictures):
        sheet.paste(picture.point(_whitened(_paper(picture))), (0, top))
        top += picture.height + _STRIP_PX
    return sheet


def _whitened(paper: int) -> list[int]:
    return [min(shade * 255 // paper, 255) for shade in range(256)]


def straightened(picture: Image.Image) -> Image.Image:
    picture = _dark_on_light(picture)
    inked = np.flatnonzero(_ink(picture))
    if not len(inked):
        return picture
    rows, columns = np.divmod(np.random.default_rng(0).choice(inked, _SKEW_SAMPLES), picture.width)

    def sharpness(degrees: float) -> float:
        """Level lines of text put their ink into the fewest rows, or the fewest columns if the page is turned."""
        slope = np.tan(np.radians(degrees))
        profiles = (rows - columns * slope, columns + rows * slope)
        counts = (np.bincount((profile - profile.min()).astype(int) // 3) for profile in profiles)
        return float(max((np.diff(count) ** 2).sum() for count in counts))

    rough = max(sorted(np.arange(-_MAX_SKEW_DEGREES, _MAX_SKEW_DEGREES, 0.25), key=abs), key=sharpness)
    skew = float(max(rough + np.array([0, -0.05, 0.05, -0.1, 0.1, -0.15, 0.15]), key=sharpness))
    if abs(skew) < _MIN_SKEW_DEGREES:
        return picture
    return picture.rotate(skew, Image.Resampling.BICUBIC, expand=True, fillcolor=_paper(picture))


def without_rules(picture: Image.Image, dpi: int) -> tuple[Image.Image, list[Box]]:
    """Tesseract takes a ruled table for a picture, or its rules for letters. The rules are returned in points."""
    ink, pixels, paper = _ink(picture), np.array(picture), _paper(picture)
    max_width, scale = max(round(dpi * _MAX_RULE_WIDTH_INCHES), 2), 72 / dpi
    level = _thin_runs(ink, round(dpi * _MIN_LEVEL_RULE_INCHES), max_width)
    upright = _thin_runs(ink.T, round(dpi * _MIN_UPRIGHT_RULE_INCHES), max_width)
    # The stem of a large letter is as long as a short rule, but ends on no level rule.
    crossed = np.zeros_like(ink)
    for y, start, end in level:
        crossed[max(y - 3, 0) : y + 4, max(start - 3, 0) : end + 3] = True
    boxes = [(start, y, end, y) for y, start, end in level]
    boxes += [(x, start, x, end) for x, start, end in upright if crossed[start:end, x].any()]
    for left, top, right, bottom in boxes:
        pixels[max(top - 2, 0) : bottom + 3, max(left - 2, 0) : right + 3] = paper
    rules = [
        (left * scale, -bottom * scale, right * scale, -top * scale) for left, top, right, bottom in boxes
    ]
    return Image.fromarray(pixels), rules


def remainder(picture: Image.Image, read: list[Box], dpi: int) -> Image.Image | None:
    """The picture without the boxes that were read, which are in points. None if little ink is left."""
    ink, pixels = _ink(picture), np.array(picture)
    total, paper = np.count_nonzero(ink), _paper(picture)
    for left, bottom, right, top in np.array(read).reshape(-1, 4) * dpi / 72:
        margin = (top - bottom) * 0.15
        area = np.s_[
            max(int(-top - margin), 0) : int(-bottom + margin),
            max(int(left - margin), 0) : int(right + margin),
        ]
        ink[area], pixels[area] = False, paper
    return Image.fromarray(pixels) if np.count_nonzero(ink) > total * _MIN_REMAINDER_SHARE else None


def _thin_runs(ink: _Mask, min_length: int, max_width: int) -> list[tuple[int, int, int]]:
    """The row, start and end of each long run of ink that has mostly paper on both sides."""
    widened = ink.copy()
    widened[1:] |= ink[:-1]
    rows, starts, ends = _runs(widened)
    long = ends - starts >= min_length
    return [
        (int(row), int(start), int(end))
        for row, start, end in zip(rows[long], starts[long], ends[long], strict=True)
        if all(
            ink[beside, start:end].mean() < 0.25
            for beside in (row - max_width, row + max_width)
            if 0 <= beside < len(ink)
        )
    ]


def _runs(ink: _Mask) -> tuple[NDArray[np.intp], ...]:
    """The row, start and end of each run of ink."""
    changes = np.diff(ink, prepend=False, append=False)
    rows, columns = np.divmod(np.flatnonzero(changes), changes.shape[1])
    return rows[::2], columns[::2], columns[1::2]


def _dark_on_light(picture: Image.Image) -> Image.Image:
    return ImageOps.invert(picture) if _paper(picture) < 100 else picture


def _paper(picture: Image.Image) -> int:
    return _shade(picture, 0.5)


def _ink(picture: Image.Image) -> _Mask:
    paper = _paper(picture)
    return np.asarray(picture) < int(paper - max((paper - _shade(picture, 0.002)) * 0.4, _MIN_CONTRAST))


def _shade(picture: Image.Image, darker_share: float) -> int:
    """The grey that this share of the pixels is darker than."""
    sample = picture.resize((picture.width // 3 + 1, picture.height // 3 + 1), Image.Resampling.NEAREST)
    counts = np.cumsum(sample.histogram())
    return int(np.searchsorted(counts, counts[-1] * darker_share))
