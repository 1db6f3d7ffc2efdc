"""Where a page's frames, embedded files and players lead."""

import re
from urllib.parse import parse_qs, urlsplit

from selectolax.lexbor import LexborHTMLParser, LexborNode

from crawl_mcp.extract.element_index import ElementIndex
from crawl_mcp.extract.links import base_url
from crawl_mcp.urls import resolve_link

# Lazy loaders and consent tools keep the address out of `src` until they run.
_SOURCES = ("data-src", "data-lazy-src", "data-cookieblock-src", "data-src-cmplz", "src", "data")
_PDF_PATH = re.compile(r"\.pdf$", re.IGNORECASE)
# PDF.js, and Google's document viewer.
_VIEWER_PATH = re.compile(r"/(?:viewer(?:\.html|\.php)?|gview)$")
_EMBED_CALL = re.compile(r"""PDFObject\.embed\(\s*["']([^"'\s]+)["']\s*[,)]""")
_OUTSIDE_CONTENT = "script,style,noscript,template,nav,header,footer,aside,object,iframe,button"
# A title, a date and a download link fit in this. A page that says more has content of its own.
_MAX_WRAPPER_CHARS = 250


def frame_source(node: LexborNode) -> str:
    """The address as written, or empty for a frame that is filled by a script or too small to see."""
    attributes = node.attributes
    if any(attributes.get(side) in ("0", "1", "0px", "1px") for side in ("width", "height")):
        return ""
    sources = ((attributes.get(name) or "").strip() for name in _SOURCES)
    return next(
        (s for s in sources if s and not s.startswith(("about:", "data:", "blob:", "javascript:"))), ""
    )


def wrapped_pdf_url(page: ElementIndex, url: str) -> str | None:
    """The address of the PDF, if showing that one file is all that the page does."""
    frames = page.tagged("embed", "object", "iframe", "frame")
    scripted = [named[1] for script in page.tagged("script") if (named := _EMBED_CALL.search(script.text()))]
    if not (frames or scripted):
        return None
    base = base_url(page, url)
    found = {pdf.partition("#")[0] for frame in frames if (pdf := _pdf_url(frame, base))}
    found.update(pdf.partition("#")[0] for name in scripted if (pdf := resolve_link(base, name)))
    if len(found) != 1 or _own_chars(page.tree) > _MAX_WRAPPER_CHARS:
        return None
    pdf = found.pop()
    return pdf if pdf.startswith(("http://", "https://")) and pdf != url.partition("#")[0] else None


def _pdf_url(frame: LexborNode, base: str) -> str | None:
    if not (source := frame_source(frame)) or not (target := resolve_link(base, source)):
        return None
    parts = urlsplit(target)
    if _VIEWER_PATH.search(parts.path):
        query = parse_qs(parts.query)
        if "file" in query:
            return resolve_link(target, query["file"][0])
        return next(
            (shown for shown in query.get("url", ()) if _PDF_PATH.search(shown.partition("?")[0])), None
        )
    return target if "pdf" in frame.attrs.sget("type").lower() or _PDF_PATH.search(parts.path) else None


def _own_chars(tree: LexborHTMLParser) -> int:
    copy = tree.clone()
    for node in copy.css(_OUTSIDE_CONTENT):
        node.decompose(recursive=False)
    content = copy.css_first("main") or copy.body
    return len(content.text(strip=True)) if content else 0
