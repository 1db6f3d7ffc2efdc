"""The work that OCR does in a worker: one page from pixels to lines, and the document from its pages."""

import math
import re
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass, replace
from functools import reduce
from statistics import median
from typing import NamedTuple

from PIL import Image

from crawl_mcp.extract.formats.page_numbers import pages_named
from crawl_mcp.extract.formats.pdf.drawing import Drawing
from crawl_mcp.extract.formats.pdf.layout import pages_as_markdown
from crawl_mcp.extract.formats.pdf.lines import Box, Line
from crawl_mcp.extract.formats.pdf.page import PageContent, read_page
from crawl_mcp.extract.formats.pdf.reader import opened_pdf, read_pdf
from crawl_mcp.extract.images import grey_frame
from crawl_mcp.models import Document, ExtractOptions
from crawl_mcp.ocr.cleanup import fullest_band, line_height, remainder, stacked, straightened, without_rules
from crawl_mcp.ocr.library import Layout, detect_orientation, installed_models
from crawl_mcp.ocr.results import RecognizedPage
from crawl_mcp.ocr.tesseract import Reading, count_letters, read_picture

_PDF_DPI = 250
_MAX_PIXELS = 16_000_000
_MAX_SIDE_PX = 30_000  # Tesseract's own limit is 32,767
_MIN_LINE_PX = 20
_GOOD_LINE_PX = 28
_IMAGE_DPI = 200
_GOOD_SURE_SHARE = 0.9
_FAIR_SURE_SHARE = 0.7
_MIN_SURE_SHARE = 0.5
_MAX_MISSED_SHARE = 0.1
_CONFIDENCE_MARGIN = 2
_WORD = re.compile(r"\w{3}|\d\W?\d|[\u2e80-\ud7ff]{2}")
# For each script that Tesseract can detect, the models to try. Of each group, the first that is installed is used.
_LATIN = ("Latin", "eng")
_CHINESE = (("chi_sim", "HanS"), ("chi_tra", "HanT"))
_JAPANESE = ("jpn", "Japanese")
_MODELS = {
    "Han": (*_CHINESE, _JAPANESE),
    # Chinese is often reported as Japanese.
    "Japanese": (*_CHINESE, _JAPANESE),
    "Korean": (("kor", "Hangul"), *_CHINESE),
    "Cyrillic": (("Cyrillic", "rus", "ukr"),),
    "Arabic": (("Arabic", "ara", "fas"),),
    "Hebrew": (("Hebrew", "heb"),),
    "Greek": (("Greek", "ell"),),
    "Thai": (("Thai", "tha"),),
    "Devanagari": (("Devanagari", "hin"),),
}


class _Source(NamedTuple):
    picture: Image.Image
    dpi: int
    is_scan: bool  # a whole page, which is expected to hold text


@dataclass(frozen=True, slots=True)
class _Attempt:
    models: str
    picture: Image.Image
    reading: Reading
    rules: list[Box]


def recognize_page(data: bytes, is_pdf: bool, number: int, likely_models: str) -> RecognizedPage:
    """`likely_models` are those that read the page before this one, if any."""
    picture, dpi, is_scan = _from_pdf(data, number) if is_pdf else _enlarged(grey_frame(data, number - 1))
    picture = straightened(picture)
    # A wrong guess at a whole page costs seconds, so a few lines of it are tried first.
    detect_first = is_scan and not likely_models and not _is_upright_latin(picture, dpi)
    best, script = _best_attempt(picture, dpi, likely_models, detect_first)
    if script and best.reading.sure_share < _MIN_SURE_SHARE:
        return RecognizedPage([], [], likely_models, is_illegible=True)
    lines = best.reading.lines
    # Tesseract's search for columns passes over a lone line, and over parts of tables.
    if rest := remainder(best.picture, [line.direction.to_page(line.box) for line in lines], dpi):
        second = read_picture(rest, dpi, best.models.partition("+")[0], Layout.ONE_BLOCK)
        lines = _interleaved(lines, second.lines)
    # The shapes of a photo yield stray letters, but no word.
    if not is_scan and not any(_WORD.search(line.text) for line in lines):
        lines = []
    missed = best.reading.letters - sum(count_letters(line.text) for line in lines)
    lost_lines = (
        bool(script or likely_models or is_scan) and missed > _MAX_MISSED_SHARE * best.reading.letters
    )
    return RecognizedPage(_with_even_sizes(lines), best.rules, best.models, lost_lines)


def _interleaved(lines: list[Line], more: list[Line]) -> list[Line]:
    """Each further line goes after the nearest one that begins above it or to its left."""
    lines = list(lines)
    for line in more:
        earlier = {
            at: other.y - line.y + abs(other.left - line.left) / 10
            for at, other in enumerate(lines)
            if other.y > line.y - line.size / 2 and other.left < line.right
        }
        lines.insert(min(earlier, key=earlier.__getitem__, default=-1) + 1, line)
    return lines


def _best_attempt(
    picture: Image.Image, dpi: int, likely_models: str, detect_first: bool
) -> tuple[_Attempt, str]:
    """Also the script, if it had to be detected. A scan's pages are mostly alike, and an image's text mostly Latin."""
    attempts: dict[tuple[int, str], _Attempt] = {}

    def best_with(turn: int, models: str) -> _Attempt:
        if (turn, models) not in attempts:
            cleaned, rules = without_rules(picture.rotate(-turn, expand=True), dpi)
            attempts[turn, models] = _Attempt(models, cleaned, read_picture(cleaned, dpi, models), rules)
        return reduce(
            lambda best, new: new if _is_better(new.reading, best.reading) else best, attempts.values()
        )

    latin = _installed(_LATIN)
    if not detect_first:
        best = best_with(0, likely_models or latin)
        enough = _GOOD_SURE_SHARE if best.models == latin else _FAIR_SURE_SHARE
        if not best.reading.letters or best.reading.sure_share >= enough:
            return best, ""
    is_upright = not detect_first and best.reading.sure_share >= _FAIR_SURE_SHARE
    turn, script = (0, "") if is_upright else detect_orientation(picture, dpi)
    upright = picture.rotate(-turn, expand=True)
    models = _models_for(script, upright, dpi) if script in _MODELS else ""
    # Text that is reported as Latin, or is too short to judge, may still hold Chinese.
    mixed = [latin, *filter(None, map(_installed, _CHINESE))]
    if not models and detect_first:
        models = _best_for_band(mixed, fullest_band(upright, dpi // 2), dpi)
    best = best_with(turn, models or latin)
    if best.models == latin and best.reading.letters and best.reading.sure_share < _GOOD_SURE_SHARE:
        middle = best.reading.most_doubtful_px
        band = best.picture.crop(
            (0, max(middle - dpi // 3, 0), best.picture.width, min(middle + dpi // 3, best.picture.height))
        )
        best = best_with(turn, _best_for_band(mixed, band, dpi))
    if turn and best.reading.sure_share < _MIN_SURE_SHARE:
        best = best_with(0, latin)
    return best, script


def _models_for(script: str, picture: Image.Image, dpi: int) -> str:
    """Where a script has several models, a band of the page decides. Empty if none is installed."""
    names = [name for group in _MODELS[script] if (name := _installed(group))]
    names = [_best_for_band(names, fullest_band(picture, dpi), dpi)] if len(names) > 1 else names
    # The Chinese and Japanese models know Latin letters themselves.
    return "+".join(names if script in ("Han", "Japanese") or not names else [*names, _installed(_LATIN)])


def _best_for_band(names: list[str], band: Image.Image, dpi: int) -> str:
    readings = {name: read_picture(band, dpi, name, Layout.ONE_BLOCK) for name in names}
    return reduce(lambda best, new: new if _is_better(readings[new], readings[best]) else best, names)


def _is_upright_latin(picture: Image.Image, dpi: int) -> bool:
    band = fullest_band(picture, dpi // 3)
    reading = read_picture(band, dpi, _installed(_LATIN), Layout.ONE_BLOCK)
    return (
        sum(count_letters(line.text) for line in reading.lines) > 20
        and reading.sure_share >= _FAIR_SURE_SHARE
    )


def _is_better(reading: Reading, earlier: Reading) -> bool:
    """Each Chinese model reads the other's characters as its own, and is only a little less sure of them."""
    is_as_full = reading.sure_letters > 0.9 * earlier.sure_letters
    return is_as_full and reading.confidence > earlier.confidence + _CONFIDENCE_MARGIN


def with_recognized_text(
    data: bytes, options: ExtractOptions, document: Document, pages: Mapping[int, RecognizedPage]
) -> Document:
    contents = {
        number: PageContent(page.lines, Drawing(page.rules)) for number, page in sorted(pages.items())
    }
    if not document.image:
        return read_pdf(data, options, contents)
    texts = dict(zip(contents, pages_as_markdown(list(contents.values()), {}), strict=True))
    has_pages = len(document.pages_for_ocr) > 1
    markdown, anchors = document.markdown, {}
    for number, text in texts.items():
        if text:
            anchors[f"page={number}"] = len(markdown) + 2
            markdown += f"\n\n<!-- {f'page {number}: OCR' if has_pages else 'OCR'} -->\n\n{text}"
    read = pages_named([number for number, text in texts.items() if text])
    return replace(document, markdown=markdown, anchors=anchors, metadata={"ocr": read} if read else {})


def _installed(group: tuple[str, ...]) -> str:
    models = installed_models()
    return next((models[name] for name in group if name in models), "")


def _with_even_sizes(lines: list[Line]) -> list[Line]:
    """Sizes measured on a scan vary with a line's letters, and the variation would pass for headings."""
    body = median(line.size for line in lines for _ in line.text) if lines else 0
    steps = (max(round(math.log(line.size / body, 1.3) - 0.35), 0) for line in lines)
    return [replace(line, size=round(body) * 1.3**step or 1) for line, step in zip(lines, steps, strict=True)]


def _from_pdf(data: bytes, number: int) -> _Source:
    """The page's pictures if it has text of its own, and else all of it."""
    with opened_pdf(data) as pdf:
        content = read_page(pdf, number - 1, inline_links=False)
        with closing(pdf[number - 1]) as page:
            if (pictures := content.pictures) and content.lines:
                # Pictures stand as the text beside them does.
                page.set_rotation(
                    90 * max(content.lines, key=lambda line: len(line.text)).direction.quarter_turns
                )
            width, height = page.get_size()
            # Programs that wrap a photo in a PDF often make a point of each pixel, and so a page a metre high.
            scale = min(_PDF_DPI / 72, 3000 / min(width, height), _largest_scale(width, height))
            bitmap = page.render(scale=scale, grayscale=True)
            whole, to_pixels = bitmap.to_pil().convert("L"), bitmap.get_posconv(page).to_bitmap
            corners = [(to_pixels(*each.box[:2]), to_pixels(*each.box[2:])) for each in pictures]
    if not corners:
        return _Source(whole, _PDF_DPI, is_scan=True)
    return _enlarged(stacked([whole.crop((*map(min, *pair), *map(max, *pair))) for pair in corners]))


def _enlarged(picture: Image.Image) -> _Source:
    """Tesseract misreads the small letters of a screenshot, and letters that were enlarged without need."""
    width, height = picture.size
    line_px = line_height(picture)
    wanted = min(_GOOD_LINE_PX / line_px, 3) if 0 < line_px < _MIN_LINE_PX else 1
    scale = min(wanted, _largest_scale(width, height))
    size = (max(round(width * scale), 1), max(round(height * scale), 1))
    return _Source(picture.resize(size, Image.Resampling.LANCZOS), _IMAGE_DPI, is_scan=False)


def _largest_scale(width: float, height: float) -> float:
    return min(math.sqrt(_MAX_PIXELS / (width * height)), _MAX_SIDE_PX / max(width, height))
