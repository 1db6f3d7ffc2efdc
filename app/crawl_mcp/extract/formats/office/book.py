"""An EPUB's chapters, read as web pages are. anydoc drops their ticked boxes and the marks around formulas."""

import posixpath
import re
from urllib.parse import unquote

from w3lib.encoding import html_to_unicode

from crawl_mcp.extract.formats.blocks import html_as_markdown
from crawl_mcp.extract.formats.office.package import Package
from crawl_mcp.extract.formats.text import first_heading, without_links
from crawl_mcp.extract.markdown.escaping import escape_text

# Pictures, and links between chapters, lead nowhere outside the book.
_BASE = "https://book.invalid/"
# XHTML may close any element in its start tag. An HTML parser would leave it open.
_SELF_CLOSED = re.compile(r"<(?!br\b)([\w:]++)((?:[^<>/]|/(?!>))*+)/>")


def book_markdown(package: Package) -> tuple[str, list[str]]:
    """Also the chapters that the book lists but does not hold."""
    files = package.xml("META-INF/container.xml").iter("{*}rootfile")
    index = next((file.get("full-path", "") for file in files), "")
    root = package.xml(index)
    paths = {item.get("id"): unquote(item.get("href", "")) for item in root.iter("{*}item")}
    names = dict.fromkeys(
        posixpath.normpath(posixpath.join(posixpath.dirname(index), paths.get(entry.get("idref"), "")))
        for entry in root.iter("{*}itemref")
    )
    pages = (html_to_unicode(None, package.read(name))[1] for name in names if name in package.names)
    chapters = (html_as_markdown(_SELF_CLOSED.sub(r"<\1\2></\1>", page), _BASE) for page in pages)
    markdown = "\n\n".join(filter(None, (without_links(chapter, _BASE).strip() for chapter in chapters)))
    title = package.properties().get("title")
    if markdown and title and title != first_heading(markdown):
        markdown = f"# {escape_text(title)}\n\n{markdown}"
    return markdown, [name for name in names if name not in package.names]
