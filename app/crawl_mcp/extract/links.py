"""Where a page's links lead."""

from itertools import islice

from selectolax.lexbor import LexborNode

from crawl_mcp.extract.element_index import ElementIndex
from crawl_mcp.extract.markdown.emails import PROTECTED_PATH
from crawl_mcp.extract.markdown.nodes import attribute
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


def base_url(page: ElementIndex, url: str) -> str:
    base = next((node for node in page.tagged("base") if "href" in node.attrs), None)
    declared = base and resolve_link(url, attribute(base, "href"))
    return declared if declared and declared.startswith(("http:", "https:")) else url


def declared_links(page: ElementIndex, relation: str) -> list[LexborNode]:
    """The <link> elements with this word in their `rel`."""
    return [
        node
        for node in page.tagged("link")
        if relation in (said := node.attrs.sget("rel").lower()) and relation in said.split()
    ]


def canonical_url(page: ElementIndex, base: str) -> str | None:
    declared = [node for node in declared_links(page, "canonical") if "href" in node.attrs]
    return resolve_link(base, attribute(declared[0], "href")) if declared else None


def page_links(page: ElementIndex, base: str) -> tuple[Link, ...]:
    """Every http(s) link once, with the longest text that it was given. In page order, then areas and frames."""
    texts: dict[str, str] = {}
    contexts: dict[str, str] = {}
    others = [(node, node.attributes) for node in page.tagged("area", "frame")]
    for node, attributes in page.links + [each for each in others if each[1].keys() & {"href", "src"}]:
        get = attributes.get
        reference = get("href") or get("src") or ""
        text = " ".join(node.text().split()) or get("title") or get("aria-label") or ""
        if len(text) >= len(texts.get(reference, "")):
            texts[reference] = text
        if not reference.startswith("#") and not contexts.get(reference):
            contexts[reference] = _text_beside(node)
    links: dict[str, Link] = {}
    for reference, text in texts.items():
        url = resolve_link(base, reference)
        if url and url.lower().startswith(("http://", "https://")) and PROTECTED_PATH not in url:
            links.setdefault(url, Link(url, text[:_MAX_TEXT_CHARS], context=contexts.get(reference, "")))
    for node in declared_links(page, "alternate"):
        kind = attribute(node, "type").lower()
        if ("rss" in kind or "atom" in kind) and (url := resolve_link(base, attribute(node, "href"))):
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
