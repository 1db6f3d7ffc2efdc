"""Turns Tesseract's hOCR output into lines."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import fmean
from xml.etree import ElementTree

from PIL import Image

from crawl_mcp.extract.formats.pdf.lines import SOFT_HYPHEN, UNSPACED_SCRIPT, Direction, Line, Word
from crawl_mcp.extract.formats.pdf.right_to_left import is_right_to_left
from crawl_mcp.ocr.library import Layout, hocr

# Tesseract rates each word from 0 to 100. Lines below this are specks or parts of a picture.
_MIN_LINE_CONFIDENCE = 50
_MIN_SHORT_LINE_CONFIDENCE = 80
_SURE_CONFIDENCE = 75
_LINE_CLASSES = frozenset({"ocr_line", "ocr_header", "ocr_caption", "ocr_textfloat"})
_BROKEN_WORD = re.compile(r"[^\W\d_]{2}-$")


@dataclass(frozen=True, slots=True)
class Reading:
    lines: list[Line]  # in points, from the picture's top left corner
    letters: int  # all that were found, those of lines too doubtful to keep included
    sure_letters: int
    confidence: float  # the mean of all letters
    most_doubtful_px: int  # how far down the line with the most doubtful letters is

    @property
    def sure_share(self) -> float:
        return self.sure_letters / self.letters if self.letters else 0.0


def read_picture(picture: Image.Image, dpi: int, models: str, layout: Layout = Layout.COLUMNS) -> Reading:
    lines: list[Line] = []
    ratings: list[float] = []
    doubts = [(0, 0.0)]
    scale = 72 / dpi
    for element in ElementTree.fromstring(hocr(picture, dpi, models, layout)).iter():
        rated = list(_rated_words(element, scale)) if element.get("class") in _LINE_CLASSES else []
        own = [rating for word, rating in rated for _ in range(count_letters(word[0]))]
        ratings += own
        if own:
            doubts.append(
                (sum(rating < _SURE_CONFIDENCE for rating in own), fmean(_properties(element)["bbox"][1::2]))
            )
        if own and fmean(own) >= (_MIN_LINE_CONFIDENCE if len(own) > 3 else _MIN_SHORT_LINE_CONFIDENCE):
            lines.append(_line(_properties(element), [word for word, _ in rated], scale))
    sure = sum(rating >= _SURE_CONFIDENCE for rating in ratings)
    return Reading(lines, len(ratings), sure, fmean(ratings or [0]), round(max(doubts)[1]))


def count_letters(text: str) -> int:
    """A Chinese character counts as the two letters that a Latin model would make of it."""
    return sum(map(str.isalnum, text)) + len(UNSPACED_SCRIPT.findall(text))


def _rated_words(line: ElementTree.Element, scale: float) -> Iterator[tuple[Word, float]]:
    for word in line:
        if text := "".join(word.itertext()).strip(" \n\u200e\u200f"):
            properties = _properties(word)
            left, _, right, _ = properties["bbox"]
            yield (text, left * scale, right * scale), properties["x_wconf"][0]


def _line(properties: dict[str, list[float]], words: list[Word], scale: float) -> Line:
    left, top, right, bottom = properties["bbox"]
    slope, offset = properties.get("baseline", (0, 0))
    size = max(properties.get("x_size", [bottom - top])[0] * scale, 1.0)
    mirrored = is_right_to_left(" ".join(word[0] for word in words))
    if mirrored:
        words = [(text, -end, -start) for text, start, end in words]
    joined = words[:1]
    for text, start, end in words[1:]:
        before = joined[-1]
        # Tesseract reports each Chinese character or two as a word.
        if UNSPACED_SCRIPT.search(before[0][-1] + text[0]) and start - before[2] < 1.5 * size:
            is_mixed = before[0][-1].isascii() or text[0].isascii()
            space = " " if is_mixed and start - before[2] > size / 3 else ""
            joined[-1] = (before[0] + space + text, before[1], max(end, before[2]))
        else:
            joined.append((text, start, end))
    if _BROKEN_WORD.search(joined[-1][0]):
        joined[-1] = (joined[-1][0][:-1] + SOFT_HYPHEN, *joined[-1][1:])
    baseline = bottom + offset + slope * (right - left) / 2
    return Line(joined, -baseline * scale, size, direction=Direction(0, mirrored))


def _properties(element: ElementTree.Element) -> dict[str, list[float]]:
    parts = (part.split() for part in element.get("title", "").split(";"))
    return {name: [float(value) for value in values] for name, *values in parts}
