"""Everything that one page of a PDF holds, before it is given a shape."""

import re
from contextlib import closing
from dataclasses import dataclass, field
from enum import Enum
from typing import Any

import pypdfium2
import pypdfium2.raw as pdfium

from crawl_mcp.extract.formats.pdf.annotations import read_annotations, web_links, with_values
from crawl_mcp.extract.formats.pdf.characters import Characters
from crawl_mcp.extract.formats.pdf.drawing import Drawing, read_drawing
from crawl_mcp.extract.formats.pdf.line_reader import LineReader
from crawl_mcp.extract.formats.pdf.lines import Anchor, Box, Line
from crawl_mcp.extract.formats.pdf.pictures import Picture, is_scan, large_pictures
from crawl_mcp.models import Link

# Letters that were turned into outlines leave no text, and a path each.
_MIN_OUTLINED_LETTERS = 40
_UNREADABLE_CHAR = re.compile("[\x80-\x9f\ue000-\uf8ff\ufffd]")


class Fault(Enum):
    """Why a page's own text cannot be used."""

    SCANNED = "scanned or only a picture"
    GARBLED = "set in fonts that do not map to text"
    DAMAGED = "damaged"


@dataclass
class PageContent:
    lines: list[Line] = field(default_factory=list)
    drawing: Drawing = field(default_factory=Drawing)
    links: list[Link] = field(default_factory=list)
    comments: list[str] = field(default_factory=list)
    pictures: list[Picture] = field(default_factory=list)  # those that OCR should read
    picture_text: str = ""  # what OCR found in them, as Markdown
    fault: Fault | None = None
    is_blank: bool = False
    from_ocr: bool = False


def read_page(pdf: Any, index: int, inline_links: bool) -> PageContent:
    try:
        with closing(pdf[index]) as page, closing(page.get_textpage()) as text_page:
            characters = Characters(text_page)
            lines = LineReader(characters).lines()
            if _is_garbled(lines, characters, text_page):
                return PageContent(fault=Fault.GARBLED)
            drawing = read_drawing(page)
            is_outlined = not lines and len(drawing.chart_marks) > _MIN_OUTLINED_LETTERS
            values, comments = read_annotations(pdf, page)
            content = PageContent(with_values(lines, values) if values else lines, drawing, [], comments)
            if is_outlined or is_scan(page.get_bbox(), drawing.pictures, lines):
                content.fault = Fault.SCANNED
            else:
                content.pictures = large_pictures(page.get_bbox(), drawing.pictures, lines)
            content.is_blank = not content.lines and not pdfium.FPDFPage_CountObjects(page)
            _add_links(content, pdf, page, text_page, inline_links)
            return content
    except pypdfium2.PdfiumError:
        return PageContent(fault=Fault.DAMAGED)


def _is_garbled(lines: list[Line], characters: Characters, text_page: Any) -> bool:
    text = "".join([line.text for line in lines])
    if len(_UNREADABLE_CHAR.findall(text)) > len(text) / 2:
        return True
    count = len(characters.text)
    if count - characters.text.count(" ") > 3 * len(text) + 200:
        return True
    # For a font without a Unicode table PDFium gives the glyphs' numbers, which are right only in TeX's fonts.
    sample = [at for at in range(0, count, count // 20 + 1) if not characters.text[at].isspace()]
    unmapped = sum(pdfium.FPDFText_HasUnicodeMapError(text_page, at) == 1 for at in sample)
    return unmapped > len(sample) / 2 and not _reads_as_words(text)


def _reads_as_words(text: str) -> bool:
    letters = re.findall("[a-z]", text)
    vowels = sum(letter in "aeiou" for letter in letters)
    digits = sum(map(str.isdigit, text))
    return digits > len(text) / 2 or (len(letters) > len(text) / 4 and vowels > len(letters) / 4)


def _add_links(content: PageContent, pdf: Any, page: Any, text_page: Any, inline: bool) -> None:
    for url, box in web_links(pdf, page):
        label = " ".join(text_page.get_text_bounded(*box).split()).strip(".,;()")
        content.links.append(Link(url, label))
        # An address that is spelled out needs no link around it.
        if inline and label and not ("/" in label and label in url):
            _add_anchors(content.lines, label, url, box)


def _add_anchors(lines: list[Line], label: str, url: str, box: Box) -> None:
    """A link's box may cover several lines, such as those of a cell."""
    for line in lines:
        left, bottom, right, top = line.direction.from_page(box)
        if bottom - 1 <= line.y <= top - line.size / 4 and left < line.right and line.left < right:
            covered = " ".join(text for text, start, end in line.words if left < (start + end) / 2 < right)
            if text := label if label in line.text else covered.strip(".,;()"):
                line.links += (Anchor(text, url, (max(left, line.left) + min(right, line.right)) / 2),)
