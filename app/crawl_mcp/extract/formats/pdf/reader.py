"""A PDF file becomes a document with a marker and an anchor for each page."""

import re
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from typing import Any

import pypdfium2
import pypdfium2.raw as pdfium

from crawl_mcp.errors import CrawlError, ErrorCode
from crawl_mcp.extract.formats.failures import damaged, encrypted
from crawl_mcp.extract.formats.page_numbers import pages_named
from crawl_mcp.extract.formats.pdf.damage import has_corrupt_content, is_cut_short
from crawl_mcp.extract.formats.pdf.headings import Bookmark
from crawl_mcp.extract.formats.pdf.layout import pages_as_markdown
from crawl_mcp.extract.formats.pdf.page import Fault, PageContent, read_page
from crawl_mcp.extract.formats.pdf.pictures import Picture
from crawl_mcp.extract.formats.text import first_heading
from crawl_mcp.models import Document, ExtractOptions, Link

MAX_PAGES = 5000

_DATE = re.compile(r"(?:D:)?(\d{4})(\d\d)(\d\d)")
_FILE_NAME_AS_TITLE = re.compile(
    r"(?i)^untitled|^about:blank$|^microsoft \w+ - |\.(docx?|dvi|tex|pdf|indd|qxd)$"
)


@contextmanager
def opened_pdf(data: bytes) -> Iterator[Any]:
    try:
        pdf = pypdfium2.PdfDocument(data)
    except pypdfium2.PdfiumError as error:
        locked = error.err_code in (pdfium.FPDF_ERR_PASSWORD, pdfium.FPDF_ERR_SECURITY)
        raise (encrypted("PDF") if locked else damaged("PDF")) from None
    with closing(pdf):
        if len(pdf) > MAX_PAGES:
            raise CrawlError(
                ErrorCode.TOO_LARGE, f"The PDF has {len(pdf):,} pages, more than the limit of {MAX_PAGES:,}."
            )
        if pdf.get_formtype() == pdfium.FORMTYPE_ACRO_FORM:
            pdf.init_forms()
        yield pdf


def read_pdf(
    data: bytes, options: ExtractOptions, recognized: Mapping[int, PageContent] | None = None
) -> Document:
    """`recognized` holds what OCR found, by page number. Pages that still need it are in `pages_for_ocr`."""
    with opened_pdf(data) as pdf:
        pages = [read_page(pdf, index, options.links) for index in range(len(pdf))]
        notices = _damage(pdf, data, pages)
        for number, found in (recognized or {}).items():
            page = pages[number - 1]
            if page.pictures:
                page.picture_text = pages_as_markdown([found], {})[0]
            elif found.lines:
                page.lines, page.drawing, page.fault, page.from_ocr = found.lines, found.drawing, None, True
        pictured = _pages_with_new_pictures(pages)
        unread = [
            number for number, page in enumerate(pages, 1) if page.fault in (Fault.SCANNED, Fault.GARBLED)
        ]
        if notices and not unread and not any(page.lines for page in pages):
            raise damaged("PDF")
        if pdf.get_formtype() == pdfium.FORMTYPE_XFA_FULL:
            notices.append(
                "This is an XFA form, whose content only Adobe's programs show. Look for a printed copy."
            )
        markdown, anchors = _with_markers(pages, pages_as_markdown(pages, _bookmarks(pdf)))

        links: dict[str, Link] = {}
        for page in pages if options.list_links else ():
            links |= {link.url: link for link in page.links if link.url not in links}
        title = _info(pdf, "Title")
        return Document(
            markdown=markdown,
            title=title
            if title and not _FILE_NAME_AS_TITLE.search(title)
            else first_heading(markdown) or title,
            links=tuple(links.values()),
            metadata=_metadata(pdf, pages),
            anchors=anchors,
            incomplete=" ".join(notices) or None,
            pages_for_ocr=tuple(sorted([*unread, *pictured])),
            picture_pages=pictured,
        )


def _pages_with_new_pictures(pages: list[PageContent]) -> tuple[int, ...]:
    """A picture that is repeated, such as a letterhead, is read once."""
    first_pages: dict[Picture, int] = {}
    for number, page in enumerate(pages, 1):
        for picture in page.pictures:
            first_pages.setdefault(picture, number)
    return tuple(sorted(set(first_pages.values())))


def _damage(pdf: Any, data: bytes, pages: list[PageContent]) -> list[str]:
    """Marks the pages that damage has emptied, and says what is known to be missing."""
    is_open = pdfium.FPDF_GetSecurityHandlerRevision(pdf) == -1
    is_corrupt = is_open and has_corrupt_content(data)
    if is_corrupt or is_cut_short(data) or not pdfium.FPDF_DocumentHasValidCrossReferenceTable(pdf):
        for page in pages:
            page.fault = Fault.DAMAGED if page.is_blank else page.fault
    if lost := [number for number, page in enumerate(pages, 1) if page.fault is Fault.DAMAGED]:
        return [f"The PDF is damaged, and {pages_named(lost)} could not be read. Look for another copy."]
    if is_corrupt or is_cut_short(data):
        return ["The PDF is damaged or cut short, so some text may be missing. Look for another copy."]
    return []


def _with_markers(pages: list[PageContent], texts: list[str]) -> tuple[str, dict[str, int]]:
    if not any(texts):
        return "", {}
    sections, anchors, offset = [], {}, 0
    for number, (page, text) in enumerate(zip(pages, texts, strict=True), 1):
        note = ": not read" if page.fault else ": OCR" if page.from_ocr else ""
        sections.append(f"<!-- page {number}{note} -->\n\n{text}".rstrip())
        anchors[f"page={number}"] = offset
        offset += len(sections[-1]) + 2
    return "\n\n".join(sections), anchors


def _metadata(pdf: Any, pages: list[PageContent]) -> dict[str, str]:
    date = _DATE.match(_info(pdf, "CreationDate"))
    metadata = {
        "author": _info(pdf, "Author"),
        "published": "-".join(date.groups()) if date else "",
        "description": _info(pdf, "Subject"),
        "ocr": pages_named(
            [number for number, page in enumerate(pages, 1) if page.from_ocr or page.picture_text]
        ),
    }
    return {name: value for name, value in metadata.items() if value}


def _bookmarks(pdf: Any) -> dict[int, list[Bookmark]]:
    by_page: dict[int, list[Bookmark]] = {}
    for bookmark in pdf.get_toc():
        index = (destination := bookmark.get_dest()) and destination.get_index()
        if index is not None and index < len(pdf):
            try:
                by_page.setdefault(index, []).append((bookmark.level + 1, bookmark.get_title()))
            except UnicodeDecodeError:
                continue
    return by_page


def _info(pdf: Any, key: str) -> str:
    try:
        return " ".join(pdf.get_metadata_value(key).replace("\0", "").split())[:500]
    except UnicodeDecodeError:
        return ""
