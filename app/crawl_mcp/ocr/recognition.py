"""The work that OCR does in a worker: one page from pixels to lines, and the document from its pages."""

import math
from collections.abc import Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, replace
from io import BytesIO
from statistics import median

from PIL import Image

from crawl_mcp.extract.formats.page_numbers import pages_named
from crawl_mcp.extract.formats.pdf.drawing import Drawing
from crawl_mcp.extract.formats.pdf.layout import pages_as_markdown
from crawl_mcp.extract.formats.pdf.lines import Box, Line
from crawl_mcp.extract.formats.pdf.page import PageContent
from crawl_mcp.extract.formats.pdf.reader import opened_pdf, read_pdf
from crawl_mcp.extract.images import grey_frame
from crawl_mcp.models import Document, ExtractOptions
from crawl_mcp.ocr.cleanup import line_height, straightened, without_rules
from crawl_mcp.ocr.results import RecognizedPage
from crawl_mcp.ocr.tesseract import Reading, detect_orientation, installed_models, read_picture

_PDF_DPI = 250
_MAX_PIXELS = 16_000_000
_MAX_SIDE_PX = 30_000  # Tesseract's own limit is 32,767
_MIN_LINE_PX = 20
_GOOD_LINE_PX = 28
_IMAGE_DPI = 200
_GOOD_SURE_SHARE = 0.9
_MIN_SURE_SHARE = 0.5
_MIN_KEPT_SHARE = 0.9
_CONFIDENCE_MARGIN = 2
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


@dataclass(frozen=True, slots=True)
class _Attempt:
    models: str
    reading: Reading
    rules: list[Box]


def recognize_page(data: bytes, is_pdf: bool, number: int, likely_models: str) -> RecognizedPage:
    """`likely_models` are those that read the page before this one, if any."""
    picture, dpi = _rendered(data, number) if is_pdf else _enlarged(grey_frame(data, number - 1))
    picture = straightened(picture)
    # A first guess is cheaper than detecting the script, but for the first page of a scan.
    best = (
        _attempt(picture, dpi, likely_models or _installed(_LATIN)) if likely_models or not is_pdf else None
    )
    script = ""
    if not best or (best.reading.letters and best.reading.sure_share < _GOOD_SURE_SHARE):
        degrees, script = detect_orientation(_encoded(picture), dpi)
        tried = {(0, best.models)} if best else set()
        for turn, models in _alternatives(degrees, script):
            if best and not (best.reading.letters and best.reading.sure_share < _GOOD_SURE_SHARE):
                break
            if (turn, models) not in tried:
                tried.add((turn, models))
                other = _attempt(picture.rotate(-turn, expand=True), dpi, models)
                best = other if not best or _is_better(other.reading, best.reading) else best
    if not best or (script and best.reading.sure_share < _MIN_SURE_SHARE):
        return RecognizedPage([], [], likely_models, is_illegible=True)
    lost_lines = bool(script) and best.reading.kept_share < _MIN_KEPT_SHARE
    return RecognizedPage(_with_even_sizes(best.reading.lines), best.rules, best.models, lost_lines)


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


def _alternatives(degrees: int, script: str) -> Iterator[tuple[int, str]]:
    latin = _installed(_LATIN)
    # Text that is mostly Latin, or too short to judge, may still hold Chinese.
    others = [found for group in _MODELS.get(script, _CHINESE) if (found := _installed(group))]
    mixed = [f"{models}+{latin}" for models in others]
    for models in [*mixed, latin] if script in _MODELS else [latin, *mixed[: 1 if script else 2]]:
        yield degrees, models
    # The turn is sometimes misjudged.
    yield 0, mixed[0] if mixed and script in _MODELS else latin


def _installed(group: tuple[str, ...]) -> str:
    models = installed_models()
    return next((models[name] for name in group if name in models), "")


def _attempt(picture: Image.Image, dpi: int, models: str) -> _Attempt:
    picture, rules = without_rules(picture, dpi)
    encoded = _encoded(picture)
    reading = read_picture(encoded, dpi, models)
    # Tesseract's search for columns passes over a lone line, and over the short cells of a table.
    if not reading.lines or _has_short_lines(reading.lines):
        whole = read_picture(encoded, dpi, models, as_one_block=True)
        if whole.sure_letters > reading.sure_letters * 1.01 and whole.sure_share > _MIN_SURE_SHARE:
            reading = whole
    return _Attempt(models, reading, rules)


def _has_short_lines(lines: list[Line]) -> bool:
    cells = [cell for line in lines for cell in line.cells]
    return sum(len(text) < 12 for text, _, _ in cells) > len(cells) / 3


def _with_even_sizes(lines: list[Line]) -> list[Line]:
    """Sizes measured on a scan vary with a line's letters, and the variation would pass for headings."""
    body = median(line.size for line in lines for _ in line.text) if lines else 0
    steps = (max(round(math.log(line.size / body, 1.3) - 0.35), 0) for line in lines)
    return [replace(line, size=round(body) * 1.3**step or 1) for line, step in zip(lines, steps, strict=True)]


def _rendered(data: bytes, number: int) -> tuple[Image.Image, int]:
    with opened_pdf(data) as pdf, closing(pdf[number - 1]) as page:
        width, height = page.get_size()
        # Programs that wrap a photo in a PDF often make a point of each pixel, and so a page a metre high.
        scale = min(_PDF_DPI / 72, 3000 / min(width, height), _largest_scale(width, height))
        return page.render(scale=scale, grayscale=True).to_pil().convert("L"), _PDF_DPI


def _enlarged(picture: Image.Image) -> tuple[Image.Image, int]:
    """Tesseract misreads the small letters of a screenshot, and letters that were enlarged without need."""
    width, height = picture.size
    line_px = line_height(picture)
    wanted = min(_GOOD_LINE_PX / line_px, 3) if 0 < line_px < _MIN_LINE_PX else 1
    scale = min(wanted, _largest_scale(width, height))
    size = (max(round(width * scale), 1), max(round(height * scale), 1))
    return picture.resize(size, Image.Resampling.LANCZOS), _IMAGE_DPI


def _largest_scale(width: float, height: float) -> float:
    return min(math.sqrt(_MAX_PIXELS / (width * height)), _MAX_SIDE_PX / max(width, height))


def _encoded(picture: Image.Image) -> bytes:
    picture.save(buffer := BytesIO(), "PPM")
    return buffer.getvalue()
