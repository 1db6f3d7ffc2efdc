"""Where a page's links lead."""

from itertools import islice

from selectolax.lexbor import LexborHTMLParser, LexborNode

from crawl_mcp.extract.markdown.emails import PROTECTED_PATH
from crawl_mcp.models import Link
from crawl_mcp.urls import resolve_link

_MAX_TEXT_CHARS = 200
_CONTEXT_CHARS = 160
_INLINE: frozenset[str | None] = frozenset(
    {"-text", "span", "code", "tt", "b", "strong", "i", "em", "small", "kbd", "var", "br"}
)
_TITLES = frozenset({"dt", "td", "th", "h2", "h3", "h4", "h5"})
_DESCRIPTIONS = frozenset({"dd", "td", "p"})
# Bounds the work for each link, however the page is nested.
_MOST_STEPS = 8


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
    contexts: dict[str, str] = {}
    for node in tree.css("a[href], area[href], frame[src]"):
        attributes = node.attrs
        reference = attributes.sget("href") or attributes.sget("src")
        text = " ".join(node.text().split()) or attributes.sget("title") or attributes.sget("aria-label")
        if len(text) >= len(texts.get(reference, "")):
            texts[reference] = text
        if not reference.startswith("#") and not contexts.get(reference):
            contexts[reference] = _text_beside(node)
    links: dict[str, Link] = {}
    for reference, text in texts.items():
        url = resolve_link(base, reference)
        if url and url.lower().startswith(("http://", "https://")) and PROTECTED_PATH not in url:
            links.setdefault(url, Link(url, text[:_MAX_TEXT_CHARS], context=contexts.get(reference, "")))
    for node in tree.css("link[rel~=alternate][type*=rss], link[rel~=alternate][type*=atom]"):
        if url := resolve_link(base, node.attrs.sget("href")):
            links[url] = Link(url, feed=True)
    return tuple(links.values())


def _text_beside(link: LexborNode) -> str:
    """The words around a link in its line, or else the description that follows a term, cell or heading."""
    node = link
    for _ in range(_MOST_STEPS):
        if text := _shortened(f"{_inline_text(node, forward=False)} {_inline_text(node, forward=True)}"):
            return text
        if not node.parent or (node := node.parent).tag not in _INLINE:
            break
    following = node.next if node.tag in _TITLES else None
    if following and following.tag == "-text":
        following = following.next
    if not following or following.tag not in _DESCRIPTIONS:
        return ""
    # Only its start, as a definition may hold a whole nested list.
    texts = (
        each.text()
        for each in islice(following.traverse(include_text=True), 4 * _MOST_STEPS)
        if each.tag == "-text"
    )
    return _shortened("".join(texts))


def _inline_text(node: LexborNode, forward: bool) -> str:
    """Up to the nearest block or other link."""
    texts: list[str] = []
    while (
        (sibling := node.next if forward else node.prev)
        and sibling.tag in _INLINE
        and len(texts) < _MOST_STEPS
    ):
        texts.append((node := sibling).text())
    return "".join(texts) if forward else "".join(reversed(texts))[-_CONTEXT_CHARS // 2 :]


def _shortened(text: str) -> str:
    """Empty if there is only punctuation, as between the links of a menu."""
    text = " ".join(text[: 4 * _CONTEXT_CHARS].split()).strip(" :,|-–—")[:_CONTEXT_CHARS]
    return text if sum(map(str.isalpha, text)) > 2 else ""
