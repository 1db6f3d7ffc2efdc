"""Where things stand on a product page: near its title, or among other products and in the margins."""

import re
from urllib.parse import unquote, urlsplit

from selectolax.lexbor import LexborHTMLParser, LexborNode

from crawl_mcp.extract.markdown.nodes import ancestors, attribute
from crawl_mcp.records.product.facts import name_overlap
from crawl_mcp.records.text import names_of, text_of

_ELSEWHERE_TAGS = frozenset({"nav", "footer", "header", "dialog"})
_ELSEWHERE_NAME = re.compile(
    r"related|recommend|similar|up-?sell|cross-?sell|also-?(?:like|bought|viewed)|recently|carousel|slick|swiper"
    r"|accessor|sponsor|suggest|bestsell|mini-?(?:cart|basket)|cart-?(?:drawer|total|summary)|compar(?:e-table|ison)"
    r"|product[-_]*(?:card|tile|teaser|thumb)|(?<![a-z])(?:footer|menu|navbar|modal|reviews|newsletter)(?![a-z])"
)
_TITLE_CANDIDATES = (
    "h1, h2, h3, [itemprop=name], [class*=product][class*=title], [class*=product][class*=name]"
)
_INVISIBLE = re.compile("[\u200b\u200e\u200f]")
_CARD_LINKS = "a[href]:has(img, h2, h3, h4), :is(h2, h3, h4) > a[href]"
_MIN_SLUG_CHARS = 15
_MAX_DEPTH = 40
_MAX_CARD_CHARS = 400


def find_title(tree: LexborHTMLParser, headline: str, url: str) -> LexborNode | None:
    """The heading that names what the page's title or its URL names. A logo or a banner may be an <h1> too."""
    slug = max(unquote(urlsplit(url).path).split("/"), key=len)
    names = [headline, slug] if len(slug) >= _MIN_SLUG_CHARS else [headline]

    def score(node: LexborNode) -> float:
        text = text_of(node)
        is_linked = node.css_first("a") is not None or any(above.tag == "a" for above in ancestors(node, 3))
        likeness = max(name_overlap(text, name) + name_overlap(name, text) for name in names)
        return likeness + (node.tag == "h1") - is_linked / 2 if 1 < len(text) < 400 else -1

    best = max(tree.css(_TITLE_CANDIDATES)[:60], key=score, default=None)
    if best is not None and score(best) >= 1:
        return best
    # Older shops have no headings.
    texts = (node for node in tree.body.traverse(include_text=True) if node.is_text_node) if tree.body else ()
    named = (
        node.parent
        for node in texts
        if len(headline) / 3 < len(text := (node.text_content or "").strip()) <= len(headline)
        and text in headline
    )
    return next((node for node in named if node and node.tag not in ("a", "script", "title", "option")), None)


class ProductLayout:
    def __init__(self, body: LexborNode, title: LexborNode | None, url: str) -> None:
        self.body = body
        self._title = title
        self.has_title = title is not None
        self._path = urlsplit(url).path
        self._around_title = (
            {node.mem_id for node in (title, *ancestors(title, 200))} if title else {body.mem_id}
        )
        self._elsewhere: dict[int, bool] = {}
        self.pieces: list[tuple[str, LexborNode]] = []  # each piece of text, with the element that holds it
        self._offsets: dict[int, int] = {}  # how many pieces come before each element
        for node in body.traverse(include_text=True):
            if not node.is_text_node:
                self._offsets[node.mem_id] = len(self.pieces)
            elif (text := " ".join(_INVISIBLE.sub("", node.text_content or "").split())) and node.parent:
                self.pieces.append((text, node.parent))

    def distance(self, node: LexborNode) -> int:
        """In pieces of text from the title. What comes before the title is seldom about the product."""
        start = self._offsets.get(self._title.mem_id, 0) if self._title else 0
        gap = self._offsets.get(node.mem_id, 0) - start
        return gap if gap >= 0 else -3 * gap

    def is_elsewhere(self, node: LexborNode) -> bool:
        """Whether it belongs to another product, or to the page's margins."""
        for above in (node, *ancestors(node, _MAX_DEPTH)):
            if above.mem_id in self._around_title:
                return False
            if above.mem_id not in self._elsewhere:
                self._elsewhere[above.mem_id] = (
                    above.tag in _ELSEWHERE_TAGS
                    or bool(_ELSEWHERE_NAME.search(names_of(above)))
                    or self._is_card(above)
                )
            if self._elsewhere[above.mem_id]:
                return True
        return False

    def _is_card(self, node: LexborNode) -> bool:
        """A small box with a picture or heading that leads to another page, beside others like it."""
        parent = node.parent
        links = node.css(_CARD_LINKS) if parent else []
        if parent is None or not any(self._leads_away(link) for link in links[:3]):
            return False
        kind = node.tag, attribute(node, "class").split()[:1]
        alike = (each for each in parent.iter() if (each.tag, attribute(each, "class").split()[:1]) == kind)
        has_twin = any(each.mem_id != node.mem_id and each.css_first(_CARD_LINKS) for each in alike)
        return has_twin and len(node.text(strip=True)) < _MAX_CARD_CHARS

    def _leads_away(self, link: LexborNode) -> bool:
        path = attribute(link, "href").partition("#")[0].partition("?")[0]
        is_own = not path or (len(self._path) > 1 and path.endswith(self._path))
        return not (
            is_own or path.startswith("javascript:") or path.endswith((".jpg", ".jpeg", ".png", ".webp"))
        )
