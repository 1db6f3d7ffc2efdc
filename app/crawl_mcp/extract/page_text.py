"""Measures how much a page says outside its menus, controls and other boilerplate."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

from selectolax.lexbor import LexborHTMLParser, LexborNode

from crawl_mcp.extract.markdown.nodes import ancestors

# A page with this much prose is no shell or wall, whatever else it holds. Counting stops here.
AMPLE_PROSE_CHARS = 1500
# A text this long is a sentence or a headline wherever it stands, not an item of a menu.
_SENTENCE_BYTES = 40
_LONGEST_MENU_CHARS = 3000
_MAX_ANCESTORS = 40
_LIST_ENTRIES = 3


_PROSE_TAGS = frozenset({"p", "pre", "td", "dd", "blockquote", "h1", "h2", "h3", "article", "main"})
UNSEEN_TAGS = frozenset({"script", "style", "noscript", "template", "svg", "head", "iframe", "noframes"})
_BOILERPLATE_TAGS = UNSEEN_TAGS | {
    "dialog",
    "nav",
    "footer",
    "aside",
    "button",
    "select",
    "label",
    "textarea",
}
_BOILERPLATE_NAME = re.compile(
    r"(?:nav|navbar|navigation|menu|footer|contentinfo|banner|cookies?|consent)(?![a-z0-9])"
)
_HIDING_STYLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden")
_HIDING_CLASSES = frozenset({"hidden", "hide", "d-none", "is-hidden"})


@dataclass(slots=True)
class PageText:
    pieces: list[str] = field(default_factory=list)
    prose_chars: int = 0
    label_chars: int = 0  # short texts and links
    link_chars: int = 0  # the part of the labels that are links

    @property
    def unlinked_chars(self) -> int:
        return self.prose_chars + self.label_chars - self.link_chars

    def add(self, piece: str, within: str) -> None:
        self.pieces.append(piece)
        # Bytes, because a CJK character says as much as a few letters.
        if within in _PROSE_TAGS or len(piece.encode()) >= _SENTENCE_BYTES:
            self.prose_chars += len(piece)
        else:
            self.label_chars += len(piece)
            self.link_chars += len(piece) if within == "a" else 0


def is_boilerplate(node: LexborNode) -> bool:
    if (tag := node.tag) in _BOILERPLATE_TAGS:
        return True
    get = node.attributes.get
    names = f"{get('role') or ''} {get('id') or ''} {get('class') or ''}".lower()
    # Wrappers of a whole page carry classes such as `has-nav`.
    return (tag == "header" or _BOILERPLATE_NAME.search(names) is not None) and not node.css_first(
        "main, article, h1"
    )


def is_hidden(node: LexborNode) -> bool:
    """By the element's own attributes. The browser marks what style sheets hide as `hidden`."""
    attributes = node.attributes
    if "hidden" in attributes or _HIDING_STYLE.search(attributes.get("style") or ""):
        return True
    return not _HIDING_CLASSES.isdisjoint((attributes.get("class") or "").split())


def enclosing(node: LexborNode) -> list[LexborNode]:
    """The elements around a node, nearest first."""
    return list(ancestors(node, _MAX_ANCESTORS))


def page_text(tree: LexborHTMLParser) -> PageText:
    # Most pages have ample prose in their main element, which saves the walk through their menus.
    if (main := tree.css_first("main")) and (text := text_under(main)).prose_chars >= AMPLE_PROSE_CHARS:
        return text
    text = text_under(tree.body) if tree.body else PageText()
    # Short texts with dates beside them are a list of issues or posts, not a menu.
    if text.prose_chars < AMPLE_PROSE_CHARS and _lists_dated_entries(tree):
        text.prose_chars += text.label_chars
    return text


def _lists_dated_entries(tree: LexborHTMLParser) -> bool:
    main = tree.css_first("main, [role=main]")
    dates = main.css("[datetime]")[: _LIST_ENTRIES * 10] if main else []
    return sum(not any(map(is_boilerplate, enclosing(date))) for date in dates) >= _LIST_ENTRIES


def text_under(root: LexborNode, is_skipped: Callable[[LexborNode], bool] = is_boilerplate) -> PageText:
    text = PageText()
    # Each node is paired with the nearest tag around it that makes its text prose or a link.
    stack: list[tuple[LexborNode | None, str]] = []
    node, within = root.first_child, ""
    while node is not None or stack:
        if node is None:
            node, within = stack.pop()
            continue
        if (written := node.text_content) is not None:
            if written and not written.isspace():
                text.add(" ".join(written.split()), within)
                if text.prose_chars >= AMPLE_PROSE_CHARS:
                    break
        elif (first := node.first_child) is not None and not is_skipped(node):
            stack.append((node.next, within))
            tag = node.tag or ""
            node, within = first, tag if tag == "a" or tag in _PROSE_TAGS else within
            continue
        node = node.next
    # So many short texts are a listing's data, not a menu.
    text.prose_chars += max(0, text.label_chars - _LONGEST_MENU_CHARS)
    return text
