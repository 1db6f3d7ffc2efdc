"""Reading and editing selectolax nodes. Compare them by `mem_id`: `==` serialises both sides."""

from collections.abc import Iterator
from itertools import islice

from selectolax.lexbor import LexborNode

# The attribute on each element that a caller's selector matched.
MATCH_MARK = "data-crawl-mcp-match"
HEADINGS = frozenset({"h1", "h2", "h3", "h4", "h5", "h6"})
BLOCKS = HEADINGS | {
    *("address", "article", "aside", "blockquote", "body", "caption", "center", "dd", "details", "dialog"),
    *("dir", "div", "dl", "dt", "fieldset", "figcaption", "figure", "footer", "form", "header", "hgroup"),
    *("hr", "html", "legend", "li", "main", "menu", "nav", "noscript", "ol", "p", "pre", "search"),
    *("section", "summary", "table", "tbody", "td", "tfoot", "th", "thead", "tr", "ul"),
}


def attribute(node: LexborNode | None, name: str) -> str:
    return (node.attrs.get(name) or "") if node is not None and node.is_element_node else ""


def integer(written: str | None, default: int) -> int:
    digits = (written or "").strip()
    return int(digits) if digits.isdecimal() and len(digits) < 9 else default


def classes(node: LexborNode | None) -> list[str]:
    return attribute(node, "class").split()


def plain_text(node: LexborNode) -> str:
    return " ".join(node.text().split())


def children(node: LexborNode) -> list[LexborNode]:
    return [child for child in node.iter() if child.is_element_node]


def is_small(node: LexborNode) -> bool:
    """Whether it is cheap to read, which matters when each of its children might ask for that."""
    return next(islice(node.traverse(), 20, None), None) is None


def matches_within(node: LexborNode) -> list[LexborNode]:
    """The descendants that a caller's selector matched, which would be lost if the element were rebuilt."""
    return [match for match in node.css(f"[{MATCH_MARK}]") if match.mem_id != node.mem_id]


def ancestors(node: LexborNode, limit: int) -> Iterator[LexborNode]:
    """The nearest `limit` of them, so that a deep page costs no more than a flat one."""
    parent = node.parent
    while limit and parent is not None and parent.is_element_node:
        yield parent
        parent, limit = parent.parent, limit - 1


def neighbour(node: LexborNode, *, before: bool) -> LexborNode | None:
    """The element beside this one, unless text stands between them."""
    sibling = node.prev if before else node.next
    for _ in range(8):
        if sibling is None or sibling.is_element_node:
            return sibling
        if (sibling.text_content or "").strip():
            break
        sibling = sibling.prev if before else sibling.next
    return None


def remove(node: LexborNode) -> None:
    node.decompose(recursive=False)


def leave_gap(node: LexborNode) -> None:
    """Removes something that took up room, so that the words on either side of it stay apart."""
    if (parent := node.parent) is None:
        return
    outer = parent.parent
    if parent.tag in ("pre", "code") or (outer is not None and outer.tag == "pre"):
        remove(node)
    else:
        node.replace_with(" ")


def empty(node: LexborNode) -> None:
    """The old content is taken apart, so whoever holds a list of its nodes finds each without a parent."""
    while (child := node.first_child) is not None:
        child.decompose()


def create(beside: LexborNode, tag: str, text: str = "", class_name: str = "") -> LexborNode:
    """A new element of the same document, to be placed with `move=True`."""
    node = beside.parser.create_node(tag)
    if text:
        node.insert_child(text)
    if class_name:
        node.attrs["class"] = class_name
    return node


def copy_attributes(old: LexborNode, new: LexborNode) -> None:
    """Links point to the old node's id, and a caller may have marked it."""
    for name, value in old.attributes.items():
        if name not in new.attrs:
            new.attrs[name] = value or ""


def replace(old: LexborNode, new: LexborNode) -> None:
    copy_attributes(old, new)
    if old.parent is not None:
        old.replace_with(new, move=True)


def retag(node: LexborNode, tag: str) -> LexborNode:
    new = create(node, tag)
    while (child := node.first_child) is not None:
        new.insert_child(child, move=True)
    replace(node, new)
    return new
