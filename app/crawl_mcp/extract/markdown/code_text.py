"""The plain text of highlighted code, without line numbers and buttons."""

import re

from selectolax.lexbor import LexborNode

from crawl_mcp.extract.element_index import Attributes

GUTTER = re.compile(
    r"(?:^| )(?:linenos?|linenodiv|lnt?|gl|gutter|rouge-gutter|line[-_]?numbers?(?:-rows|-wrapper)?|line-num"
    r"|linenumber|pre-numbering|hljs-ln-numbers|react-syntax-highlighter-line-number|\w*[lL]ineNumber\S*)(?: |$)"
)
_GUTTER_STYLE = re.compile("user-select|padding-right")
_CONTROLS = re.compile(
    r"(?:^| )(?:hljs-button|copy|copy-?(?:btn|button|code)|boring|twoslash-popup-\w+)(?: |$)"
)
LINE_CLASSES = frozenset({"line", "code-line", "token-line", "ec-line", "giallo-l"})
NUMBERS = re.compile(r"[\d\s.:|]*")
_ADDED = re.compile(
    r"(?:^|[ _-])(?:add(?:ed|ition)?|ins(?:ert(?:ed)?)?)(?:line)?(?:$|[ _-])|(?:^| )new(?:$| )"
)
_REMOVED = re.compile(
    r"(?:^|[ _-])(?:del(?:eted?|etion)?|rem(?:oved?)?)(?:line)?(?:$|[ _-])|(?:^| )old(?:$| )"
)
_DRAWN_AS_LINE = re.compile(r"display: ?(?:block|flex)")


def diff_sign(names: str) -> str:
    """The sign of a line with these classes: "+", "-" or none."""
    return "+" if _ADDED.search(names) else "-" if _REMOVED.search(names) else ""


def code_text(block: LexborNode, *, keep_newlines: bool = True) -> str:
    pieces: list[str] = []
    line_ended = False  # by the edge of an element, so that a newline in the text is not counted twice
    line_start = 0
    stack: list[LexborNode | None] = [*reversed(list(block.iter(include_text=True)))]
    while stack:
        node = stack.pop()
        if node is None:
            line_ended = True
            continue
        text = node.text_content
        if text is None and node.is_element_node and node.tag != "br":
            attributes = node.attributes
            names = attributes.get("class") or ""
            if attributes and _is_decoration(node, names, attributes):
                continue
            if _is_line(node, names, attributes):
                if line_ended and line_start == len(pieces):
                    pieces.append("\n")  # the line before was blank
                elif line_ended or node.tag not in ("span", "code"):
                    _end_line(pieces)
                line_ended, line_start = False, len(pieces)
                stack.append(None)
                # Highlighters draw the sign of a changed line with a style sheet.
                if (sign := diff_sign(names)) and not node.text().lstrip().startswith(sign):
                    pieces.append(sign)
            stack += list(node.iter(include_text=True))[::-1]
            continue
        if text is None:
            text = "\n" if node.tag == "br" else ""
        elif not keep_newlines:
            text = re.sub(
                r"(?<![ \t])[ \t]*\n[ \t\n]*", "" if not pieces or pieces[-1] == "\n" else " ", text
            )
        if text:
            if line_ended and not text.startswith("\n"):
                _end_line(pieces)
            pieces.append(text)
            line_ended = False
    return "".join(pieces)


def _is_decoration(node: LexborNode, names: str, attributes: Attributes) -> bool:
    if GUTTER.search(names) or _GUTTER_STYLE.search(attributes.get("style") or ""):
        return NUMBERS.fullmatch(node.text()) is not None
    return _CONTROLS.search(names) is not None


def _end_line(pieces: list[str]) -> None:
    if pieces and not pieces[-1].endswith("\n"):
        pieces.append("\n")


def _is_line(node: LexborNode, names: str, attributes: Attributes) -> bool:
    if node.tag == "span":
        return (
            "data-line" in attributes
            or not LINE_CLASSES.isdisjoint(names.split())
            or _DRAWN_AS_LINE.search(attributes.get("style") or "") is not None
        )
    if node.tag == "code":
        # WeChat and others give each line a <code> of its own.
        sides = (node.prev, node.next) if node.parent is not None and node.parent.tag == "pre" else ()
        return any(side is not None and side.tag == "code" for side in sides)
    return node.tag in ("div", "p", "li", "tr", "pre")
