"""RSS and Atom feeds: one section for each entry."""

import time
from io import BytesIO
from typing import Any

import feedparser
from selectolax.lexbor import LexborHTMLParser

from crawl_mcp.extract.formats.blocks import demote_headings
from crawl_mcp.extract.formats.text import web_links
from crawl_mcp.extract.markdown.writer import write_markdown
from crawl_mcp.models import Document, ExtractOptions


def read_feed(text: str, url: str, options: ExtractOptions) -> Document | None:
    """None if the text is no feed after all."""
    # A stream, because feedparser takes a string or bytes for an address to open.
    parsed = feedparser.parse(
        BytesIO(text.lstrip().encode(errors="replace")),
        response_headers={"content-type": "application/xml; charset=utf-8", "content-location": url},
        sanitize_html=False,
        resolve_relative_uris=False,
    )
    feed, entries = parsed.feed, parsed.entries
    title = _plain(feed, "title")
    if not (entries or title):
        return None
    metadata = {
        "author": feed.get("author"),
        "published": _date(feed),
        "language": feed.get("language"),
        "description": _plain(feed, "subtitle"),
    }
    sections = [title and f"# {title}", metadata["description"]]
    sections += [section for entry in entries for section in _entry(entry, url, options.links)]
    references = ((entry.get("link", ""), _plain(entry, "title")) for entry in entries)
    return Document(
        markdown="\n\n".join(filter(None, sections)),
        title=title,
        links=web_links(references, url) if options.list_links else (),
        metadata={name: value for name, value in metadata.items() if value},
    )


def _entry(entry: Any, url: str, links: bool) -> list[str]:
    title = _plain(entry, "title") or "Untitled"
    page = web_links([(entry.get("link", ""), "")], url)
    files = web_links(((enclosure.get("href", ""), "") for enclosure in entry.get("enclosures", ())), url)
    byline = [
        _date(entry),
        entry.get("author"),
        *(f"<{link.url}>" for link in (page + files if links else ())),
    ]
    bodies = [*entry.get("content", ()), entry.get("summary_detail") or {"value": entry.get("summary", "")}]
    body = max(bodies, key=lambda body: len(body.get("value") or ""))
    text = (body.get("value") or "").strip()
    if "html" in body.get("type", "html") and (root := LexborHTMLParser(text).body):
        if root.css_first("h1, h2"):
            root = LexborHTMLParser(demote_headings(root.html or "")).body or root
        declared = body.get("base") or url  # by `xml:base`
        base = page[0].url if page and declared == url else declared
        text = write_markdown([root], base, links=links).markdown
    return [f"## {title}", " · ".join(filter(None, byline)), text]


def _plain(node: Any, name: str) -> str:
    detail = node.get(f"{name}_detail") or {}
    text = detail.get("value") or ""
    if "html" in detail.get("type", ""):
        text = LexborHTMLParser(text).text()
    return " ".join(text.split())


def _date(node: Any) -> str:
    for name in ("published", "updated"):
        if name in node:
            moment = node.get(f"{name}_parsed")
            return time.strftime("%Y-%m-%dT%H:%M:%SZ", moment) if moment else str(node[name])
    return ""
