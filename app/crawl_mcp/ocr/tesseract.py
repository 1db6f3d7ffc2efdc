"""Runs the `tesseract` program, and turns its hOCR output into lines."""

import os
import re
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from statistics import fmean
from xml.etree import ElementTree

from crawl_mcp.errors import CrawlError, ErrorCode
from crawl_mcp.extract.formats.pdf.lines import SOFT_HYPHEN, UNSPACED_SCRIPT, Direction, Line, Word
from crawl_mcp.extract.formats.pdf.right_to_left import is_right_to_left

_RUN_LIMIT_S = 60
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

    @property
    def sure_share(self) -> float:
        return self.sure_letters / self.letters if self.letters else 0.0


@cache
def installed_models() -> dict[str, str]:
    """The name to pass for each model. Some systems keep those of whole scripts in a folder."""
    names = _run(["--list-langs"], b"").decode().splitlines()[1:]
    return {name.rpartition("/")[2]: name for name in names}


def detect_orientation(picture: bytes, dpi: int) -> tuple[int, str]:
    """The clockwise turn in degrees that sets the text upright, and its script. No script if there is little text."""
    try:
        report = _run(["-", "-", "--psm", "0", "--dpi", str(dpi)], picture).decode()
    except CrawlError:
        return 0, ""
    fields = dict(re.findall(r"(.+): (.+)", report))
    return int(fields.get("Rotate", 0)), fields.get("Script", "")


def read_picture(picture: bytes, dpi: int, models: str, as_one_block: bool = False) -> Reading:
    layout = "6" if as_one_block else "3"
    arguments = ["-", "-", "-l", models, "--dpi", str(dpi), "--psm", layout, "-c", "tessedit_create_hocr=1"]
    lines: list[Line] = []
    ratings: list[float] = []
    scale = 72 / dpi
    for element in ElementTree.fromstring(_run(arguments, picture)).iter():
        rated = list(_rated_words(element, scale)) if element.get("class") in _LINE_CLASSES else []
        own = [rating for word, rating in rated for _ in range(count_letters(word[0]))]
        ratings += own
        if own and fmean(own) >= (_MIN_LINE_CONFIDENCE if len(own) > 3 else _MIN_SHORT_LINE_CONFIDENCE):
            lines.append(_line(_properties(element), [word for word, _ in rated], scale))
    sure = sum(rating >= _SURE_CONFIDENCE for rating in ratings)
    return Reading(lines, len(ratings), sure, fmean(ratings or [0]))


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


def _run(arguments: list[str], picture: bytes) -> bytes:
    # Tesseract's own threads cost more CPU than they save time. Pages run side by side instead.
    environment = {**os.environ, "OMP_THREAD_LIMIT": "1"}
    try:
        return subprocess.run(
            ["tesseract", *arguments],
            input=picture,
            capture_output=True,
            check=True,
            timeout=_RUN_LIMIT_S,
            env=environment,
        ).stdout
    except (subprocess.SubprocessError, OSError) as error:
        raise CrawlError(ErrorCode.EXTRACTION_FAILED, "Tesseract failed. Run `crawl-mcp doctor`.") from error
