"""An Office file or a book becomes a document."""

import posixpath
import re
import zlib
from contextlib import suppress
from zipfile import BadZipFile

import anydoc
from python_calamine import CalamineError

from crawl_mcp.errors import CrawlError, ErrorCode
from crawl_mcp.extract.formats.archive import read_archive
from crawl_mcp.extract.formats.failures import damaged, encrypted
from crawl_mcp.extract.formats.office.binary.container import MALFORMED, Container
from crawl_mcp.extract.formats.office.binary.doc import DocText
from crawl_mcp.extract.formats.office.binary.ppt import Presentation
from crawl_mcp.extract.formats.office.binary.xls import xls_notes
from crawl_mcp.extract.formats.office.book import book_markdown
from crawl_mcp.extract.formats.office.embedded import read_chunk
from crawl_mcp.extract.formats.office.open_document import ods_notes, odt_margins, prepare_odp, prepare_odt
from crawl_mcp.extract.formats.office.package import MAX_UNPACKED_BYTES, Package, margin_texts
from crawl_mcp.extract.formats.office.sheets import located, prepare_xlsx, stored_values, xlsx_notes
from crawl_mcp.extract.formats.office.slides import prepare_pptx
from crawl_mcp.extract.formats.office.tables import with_merged_cells
from crawl_mcp.extract.formats.office.word import prepare_docx, rtf_margins, with_rtf_comments
from crawl_mcp.extract.formats.page_numbers import number_ranges
from crawl_mcp.extract.formats.text import first_heading, markdown_links, without_links
from crawl_mcp.extract.markdown.escaping import escape_text
from crawl_mcp.models import Document, ExtractOptions

_LOCKED_OFFICE_FILE = "EncryptedPackage".encode("utf-16-le")
_ANCHOR = re.compile(r'^<a id="[^"]*"></a>\n\n|(?<![\\`])<a id="[^"]*"></a>', re.MULTILINE)
_SLIDE_MARKER = re.compile(r"<!-- slide (\d+)(?:: hidden)? -->")
_FILE_SIGNATURES = (b"PK", b"\xd0\xcf", b"{\\rtf")
_WORD = re.compile(r"[^\W_]+")
_MAX_MISSED_SHARE = 0.15
_NOTES = "\n\n## Notes\n\n"
_MAX_EMBEDDING_DEPTH = 2
# Past this anydoc is slow, and soon refuses a sheet for its number of XML nodes.
_LARGE_WORKBOOK_BYTES = 12_000_000
_UNFORMATTED = "Numbers are given as they are stored, so 12.5% reads 0.125."
_DAMAGE = (
    anydoc.ConvertError,
    CalamineError,
    BadZipFile,
    zlib.error,
    EOFError,
    NotImplementedError,
    ValueError,
)


def read_office(data: bytes, url: str, options: ExtractOptions) -> Document:
    """Also any other ZIP file, which is listed."""
    kind = anydoc.format_from_bytes(data)
    if kind is None and data.startswith(b"PK"):
        return read_archive(data)
    converter = _Converter(url, options.links)
    markdown, properties = converter.convert(data, kind, depth=0)
    # Links within the file lead to anchors that cost more room than they are worth.
    markdown = without_links(_ANCHOR.sub("", markdown), "#").strip()
    links = markdown_links(markdown, url) if options.list_links else ()
    markdown = markdown if options.links else without_links(markdown)
    if not _SLIDE_MARKER.sub("", markdown).strip():
        raise _no_text(kind)
    if unread := ", ".join(converter.unread[:5]):
        converter.notices.append(f"Files that are embedded in this one could not be read: {unread}.")
    return Document(
        markdown=markdown,
        title=properties.pop("title", "") or first_heading(markdown.partition(_NOTES)[0]),
        links=links,
        metadata=properties,
        anchors={f"slide={marker[1]}": marker.start() for marker in _SLIDE_MARKER.finditer(markdown)},
        incomplete=" ".join(dict.fromkeys(converter.notices)) or None,
    )


class _Converter:
    def __init__(self, url: str, links: bool) -> None:
        self._url = url
        self._links = links
        self._room_bytes = MAX_UNPACKED_BYTES  # shared with the files that this one embeds
        self.unread: list[str] = []
        self.notices: list[str] = []

    def convert(self, data: bytes, kind: anydoc.Format | None, depth: int) -> tuple[str, dict[str, str]]:
        """The file's Markdown and its properties."""
        if kind is None:
            raise encrypted("Office file") if _LOCKED_OFFICE_FILE in data else _no_text(kind)
        name = f"{kind.upper()} file"
        try:
            if kind == "rtf":
                return _rtf(data), {}
            if not data.startswith(b"PK"):
                return self._binary_markdown(data, kind), {}
            package = Package(data)
            self._room_bytes -= package.unpacked_bytes
            if package.has_drm():
                raise encrypted(name)
            return self._package_markdown(package, data, kind, depth), package.properties()
        except anydoc.EncryptedError:
            raise encrypted(name) from None
        except anydoc.ResourceLimitError as error:
            raise CrawlError(ErrorCode.TOO_LARGE, f"The {name} is past a safety limit ({error}).") from None
        except _DAMAGE:
            raise damaged(name) from None

    def _binary_markdown(self, data: bytes, kind: anydoc.Format) -> str:
        markdown, notes = _binary_workbook(data) if kind == "xlsx" else (_markdown(data, kind), [])
        try:
            container = Container(data)
            if kind == "xlsx":
                return _with_notes(markdown, [*located(xls_notes(container), data, self._links), *notes])
            if kind == "ppt":
                whole = (slides := Presentation(container)).markdown()
                words = set(_WORD.findall(markdown))
                if len(words.difference(_WORD.findall(whole))) > _MAX_MISSED_SHARE * len(words):
                    raise ValueError("anydoc found text that lies on no slide")
                if slides.slides_with_objects:
                    self.unread.append(
                        f"charts or other objects on slide {number_ranges(slides.slides_with_objects)}"
                    )
                return whole
            if count := container.count_folders("ObjectPool"):
                self.unread.append(f"formulas, charts or other objects ({count})")
            text = DocText(container)
            return _with_notes(_with_margins(markdown, *text.margins()), text.comments())
        except (*MALFORMED, CalamineError):
            self.notices.append(
                "Only the main text of this file could be read, without any comments. Look for a newer copy."
            )
            return _with_notes(markdown, notes)

    def _package_markdown(self, package: Package, data: bytes, kind: anydoc.Format, depth: int) -> str:
        def read_embedded(part: str) -> str:
            return self._embedded(part, package.read(part), depth + 1)

        if kind in ("xlsx", "ods"):
            return _workbook(package, data, kind, self._links)
        if kind == "epub":
            markdown, missing = book_markdown(package)
            self.unread += map(posixpath.basename, missing)
            return markdown
        if kind == "docx":
            prepare_docx(package, read_embedded)
        elif kind == "pptx" and not prepare_pptx(package, read_embedded):
            raise _no_text(kind)
        elif kind == "odt":
            prepare_odt(package)
        elif kind == "odp":
            prepare_odp(package)
        markdown = package.filled(_markdown(package.to_bytes(), kind))
        return _with_margins(markdown, *odt_margins(package)) if kind == "odt" else markdown

    def _embedded(self, name: str, data: bytes, depth: int) -> str:
        self._room_bytes -= len(data)
        try:
            if depth <= _MAX_EMBEDDING_DEPTH and self._room_bytes > 0:
                if data.startswith(_FILE_SIGNATURES):
                    return self.convert(data, anydoc.format_from_bytes(data), depth)[0].strip()
                return read_chunk(name, data, self._url)
        except CrawlError:
            pass
        self.unread.append(posixpath.basename(name))
        return ""


def _markdown(data: bytes, kind: anydoc.Format) -> str:
    # "reject" keeps the file on this machine: the library can also upload it for OCR.
    return with_merged_cells(anydoc.to_markdown_bytes(data, kind, ocr="reject"), data, kind)


def _rtf(data: bytes) -> str:
    margins: dict[bool, list[str]] = {True: [], False: []}
    for is_header, part in rtf_margins(data):
        with suppress(anydoc.ConvertError):
            margins[is_header].append(_markdown(part, "rtf").strip())
    headers, footers = map(margin_texts, margins.values())
    return "\n\n".join([*headers, _markdown(with_rtf_comments(data), "rtf").strip(), *footers])


def _with_margins(body: str, headers: list[str], footers: list[str]) -> str:
    above, below = (map(escape_text, margin_texts(texts)) for texts in (headers, footers))
    return "\n\n".join([*above, body.strip(), *below])


def _workbook(package: Package, data: bytes, kind: anydoc.Format, links: bool) -> str:
    notes = (
        ods_notes(package)
        if kind == "ods"
        else [*prepare_xlsx(package), *located(xlsx_notes(package), data, links)]
    )
    size = sum(len(package.read(name)) for name in package.names if name.endswith(".xml"))
    if size > _LARGE_WORKBOOK_BYTES:
        return _with_notes(stored_values(data), [*notes, _UNFORMATTED])
    return _with_notes(_markdown(package.to_bytes(), kind), notes)


def _with_notes(tables: str, notes: list[str]) -> str:
    listed = "\n".join(f"- {escape_text(note)}" for note in notes)
    return f"{tables.rstrip()}{_NOTES}{listed}" if notes else tables


def _binary_workbook(data: bytes) -> tuple[str, list[str]]:
    """anydoc drops the hidden cells of an XLS file. Where it has, the unformatted values are the whole."""
    whole = stored_values(data)
    formatted = _markdown(data, "xlsx") if len(whole) < _LARGE_WORKBOOK_BYTES / 10 else ""
    return (whole, [_UNFORMATTED]) if _filled_cells(whole) > _filled_cells(formatted) else (formatted, [])


def _filled_cells(markdown: str) -> int:
    return len(re.findall(r"(?<!\\)\| (?!--- )[^\s|]", markdown))


def _no_text(kind: anydoc.Format | None) -> CrawlError:
    message = (
        f"The {kind.upper()} file has no text; it is empty or holds only pictures."
        if kind
        else "The URL holds binary data (no known document), with no text to read."
    )
    return CrawlError(ErrorCode.UNSUPPORTED_CONTENT, message)
