"""Where a page's links lead."""

from selectolax.lexbor import LexborHTMLParser

from crawl_mcp.extract.markdown.emails import PROTECTED_PATH
from crawl_mcp.models import Link
from crawl_mcp.urls import resolve_link

_MAX_TEXT_CHARS = 200


def base_url(tree: LexborHTMLParser, url: str) -> str:
    base = tree.css_first("base[href]")
    declared = base and resolve_link(url, base.attrs.sget("href"))
    return declared if declared and declared.startswith(("http:", "https:")) else url


def canonical_url(tree: LexborHTMLParser, base: str) -> str | None:
    declared = tree.css_first("link[rel~=canonical i][href]")
    return resolve_link(base, declared.attrs.sget("href")) if declared else None


def page_links(tree: LexborHTMLParser, base: str) -> tuple[Link, ...]:
    """Every http(s) link once, in page order, with the longest text that it was given."""
    texts: dict[str, str] = {}
    for node in tree.css("a[href], area[href], frame[src]"):
        attributes = node.attrs
        reference = attributes.sget("href") or attributes.sget("src")
        text = " ".join(node.text().split()) or attributes.sget("title") or attributes.sget("aria-label")
        if len(text) >= len(texts.get(reference, "")):
            texts[reference] = text
    links: dict[str, Link] = {}
    for reference, text in texts.items():
        url = resolve_link(base, reference)
        if url and url.lower().startswith(("http://", "https://")) and PROTECTED_PATH not in url:
            links.setdefault(url, Link(url, text[:_MAX_TEXT_CHARS]))
    for node in tree.css("link[rel~=alternate][type*=rss], link[rel~=alternate][type*=atom]"):
        if url := resolve_link(base, node.attrs.sget("href")):
            links[url] = Link(url, feed=True)
    return tuple(links.values())
