"""The plain text of an element, as a visitor would copy it."""

from selectolax.lexbor import LexborNode

from crawl_mcp.extract.markdown.inline import script_text
from crawl_mcp.extract.markdown.nodes import BLOCKS, attribute, is_small

_UNSEEN = frozenset({"script", "style", "template", "svg", "noscript"})
_LINE_BREAKS = BLOCKS | {"br", "option"}
# Two of these side by side are separate labels. Tags such as <b> may split a word.
_LABELS = frozenset({"span", "a", "time", "label", "small", "ins", "button"})
_STRUCK_OUT = frozenset({"del", "s", "strike"})


def text_lines(root: LexborNode) -> list[str]:
    """One line for each block, with white space collapsed.

    Raised, lowered and struck-out text is marked as in Markdown, so that 10³ does not become 103.
    """
    pieces: list[str] = []
    stack: list[LexborNode | str] = [*reversed(list(root.iter(include_text=True)))]
    while stack:
        node = stack.pop()
        if isinstance(node, str):
            pieces.append(node)
        elif node.is_text_node:
            pieces.append(node.text_content or "")
        elif node.is_element_node and (tag := node.tag) not in _UNSEEN:
            if tag in ("sup", "sub") and is_small(node):
                has_base = bool(pieces) and bool(pieces[-1][-1:].strip(" \n\t\0"))
                pieces.append(script_text(tag, " ".join(node.text().split()), has_base=has_base))
                continue
            if tag in _STRUCK_OUT and is_small(node) and (struck := " ".join(node.text().split())):
                pieces.append(f" ~~{struck}~~ ")
                continue
            if tag in _LINE_BREAKS:
                pieces.append("\0")
                stack.append("\0")
            elif tag in _LABELS and pieces and pieces[-1][-1:].isalnum() and _starts_new_label(node):
                pieces.append(" ")
            stack += list(node.iter(include_text=True))[::-1]
    return [line for raw in "".join(pieces).split("\0") if (line := " ".join(raw.split()))]


def text_of(node: LexborNode) -> str:
    return " ".join(text_lines(node))


def names_of(node: LexborNode) -> str:
    """The names that a page's authors gave to an element, in lower case."""
    get = node.attributes.get
    names = (get("class"), get("id"), get("itemprop"), get("data-testid"), get("data-test"), get("role"))
    return " ".join(filter(None, names)).lower()


def label_of(control: LexborNode) -> str:
    """What a button or link says, also where it shows only an icon."""
    shown = attribute(control, "value") if control.tag == "input" else text_of(control)
    return shown or next(
        filter(None, (attribute(control, name) for name in ("aria-label", "title", "alt"))), ""
    )


def _starts_new_label(node: LexborNode) -> bool:
    first = node
    while (child := first.first_child) is not None:
        first = child
    before = node.prev
    return before is not None and before.tag in _LABELS and (first.text_content or "")[:1] not in ".,:;%)"
