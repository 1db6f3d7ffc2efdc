"""The way in to extraction: a response becomes a document.

The server imports this module only to name `extract` to a worker, so the parsers load inside it.
The bytes decide the format where they can, because servers label files wrongly.
"""

import re
from urllib.parse import urlsplit

from crawl_mcp.errors import CrawlError, ErrorCode
from crawl_mcp.extract.images import image_document
from crawl_mcp.extract.link_queries import escape_link_queries
from crawl_mcp.models import HTML_TYPES, Document, ExtractOptions, Response

WORKER_PRELOAD = ("w3lib.encoding", "crawl_mcp.extract.html")

_MARKDOWN_TYPES = frozenset({"text/markdown", "text/x-markdown"})
_MARKDOWN_PATH = re.compile(r"(?:\.md|\.mdx|\.markdown|/llms(?:-\w+)?\.txt)$", re.IGNORECASE)

# Some servers print a warning or blank lines before the file.
_PDF = re.compile(rb"\s*%PDF-|.{0,1024}?%PDF-\d\.\d\s+%[\x80-\xff]{4}", re.DOTALL)
_OFFICE = re.compile(rb"PK\x03\x04|PK\x05\x06|\xd0\xcf\x11\xe0|\{\\rtf1")
_IMAGE = re.compile(
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP|....ftypavi[fs]|BM....\0\0\0\0|II\*\0|MM\0\*|\0\0\x01\0[^\0]\0",
    re.DOTALL,
)
_OTHER_BINARY = (b"\x1f\x8b", b"\x7fELF")
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1a\x1c-\x1f]")

_PROLOG = r"\s*+(?:(?:<\?[^>]*>|<!--.*?-->|<!DOCTYPE (?:rss|rdf)[^>]*>)\s*+)*+"
_OPENS_AS_FEED = re.compile(rf"{_PROLOG}<(?:rss\b|(?:\w+:)?feed\b[^>]*atom|rdf:RDF\b[^>]*/rss/)", re.I | re.S)
_OPENS_AS_HTML = re.compile(rf"{_PROLOG}<(?:!doctype html|html|head|body|div|p|h1)[\s>]", re.I | re.S)
_OPENS_AS_JSON = re.compile(r'\s*(?:\{\s*"|\[\s*[{"\[\d])')
_OPENAPI_IN_JSON = re.compile(r'"(?:openapi|swagger)"\s*:\s*"?[23]')
_OPENAPI_IN_YAML = re.compile(r"""^["']?(?:openapi|swagger)["']? *: *["']?[23]""", re.MULTILINE)
_DECLARES_ENCODING = re.compile(rb"\s*<\?xml[^>]*encoding")
_SAMPLE_BYTES = 4096


def extract(response: Response, options: ExtractOptions) -> Document:
    if (html := html_text(response)) is not None:
        from crawl_mcp.extract.html import extract_html

        return extract_html(html, response.url, options)
    if _is_file(response):
        _refuse_selector(options, "a document or image")
        return _read_file(response, options)

    opening = _opening(response)
    if _is_binary(response, opening):
        raise CrawlError(
            ErrorCode.UNSUPPORTED_CONTENT,
            f"The URL holds binary data ({response.media_type or 'no content type'}), which has no text to read.",
        )
    is_feed = _OPENS_AS_FEED.match(opening)
    _refuse_selector(options, "a feed" if is_feed else response.media_type or "plain text")
    is_xml = bool(_DECLARES_ENCODING.match(response.body))
    text = _decode(response, response.body.lstrip() if is_xml else response.body, is_markup=is_xml)
    if is_feed:
        from crawl_mcp.extract.formats.feed import read_feed

        return read_feed(text, response.url, options) or Document(markdown=text)
    if response.media_type in _MARKDOWN_TYPES or _MARKDOWN_PATH.search(urlsplit(response.url).path):
        from crawl_mcp.extract.formats.text import read_markdown

        return read_markdown(text, response.url, options)
    return _read_structured(text, response.url, options) or Document(markdown=text)


def html_text(response: Response) -> str | None:
    """The decoded page, or None if the response is not HTML."""
    if _is_file(response):
        return None
    opening = _opening(response)
    if _is_binary(response, opening) or _OPENS_AS_FEED.match(opening) or not _is_html(response, opening):
        return None
    return _decode(response, response.body, is_markup=True)


def _is_file(response: Response) -> bool:
    return any(signature.match(response.body) for signature in (_IMAGE, _OFFICE, _PDF))


def _opening(response: Response) -> str:
    return _decode(response, response.body[:_SAMPLE_BYTES], is_markup=True)


def _is_binary(response: Response, opening: str) -> bool:
    return response.body.startswith(_OTHER_BINARY) or len(_CONTROL.findall(opening)) > len(opening) / 50


def _read_structured(text: str, url: str, options: ExtractOptions) -> Document | None:
    """The kinds of JSON and YAML that are unreadable as they are. `content="full"` asks for the file itself."""
    if options.content == "full":
        return None
    is_json = _OPENS_AS_JSON.match(text)
    if is_json and '"nbformat"' in text:
        from crawl_mcp.extract.formats.notebook import read_notebook

        return read_notebook(text, url, options)
    if (_OPENAPI_IN_JSON if is_json else _OPENAPI_IN_YAML).search(text):
        from crawl_mcp.extract.formats.openapi.reader import read_openapi

        return read_openapi(text, url, options)
    return None


def _read_file(response: Response, options: ExtractOptions) -> Document:
    if _IMAGE.match(response.body):
        return image_document(response.body)
    if _OFFICE.match(response.body):
        from crawl_mcp.extract.formats.office.reader import read_office

        return read_office(response.body, response.url, options)
    from crawl_mcp.extract.formats.pdf.reader import read_pdf

    return read_pdf(response.body, options)


def _decode(response: Response, data: bytes, is_markup: bool) -> str:
    from w3lib.encoding import html_to_unicode

    label = response.headers.get("content-type")
    if not is_markup:
        # Plain text can mention `<meta charset>` without meaning it, so its encoding is found without the tags.
        label = f"text/plain; charset={html_to_unicode(label, data.replace(b'<', b' '), url=response.url)[0]}"
    encoding, text = html_to_unicode(label, data, url=response.url)
    return escape_link_queries(text, encoding) if is_markup else text


def _is_html(response: Response, opening: str) -> bool:
    if response.media_type in HTML_TYPES:
        # Many APIs label their JSON or YAML as HTML.
        if _OPENAPI_IN_YAML.match(opening):
            return False
        return not (_OPENS_AS_JSON.match(opening) and response.body.rstrip().endswith((b"}", b"]")))
    # A page served as text is source code to be shown. One served as a file is often an error or login page.
    return not response.media_type.startswith("text/") and bool(_OPENS_AS_HTML.match(opening))


def is_slow_to_read(response: Response) -> bool:
    """A small compressed file can hold hundreds of pages."""
    return bool(_PDF.match(response.body) or _OFFICE.match(response.body))


def _refuse_selector(options: ExtractOptions, kind: str) -> None:
    if options.selector:
        raise CrawlError(
            ErrorCode.INVALID_ARGUMENT,
            f"`selector` works only on HTML, and this URL is {kind}. Leave it out, or use `query`.",
        )
