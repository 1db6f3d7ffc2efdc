"""Drops text that no visitor can see, and keeps what a click or a script would reveal."""

import re
from functools import cached_property

from selectolax.lexbor import LexborNode

from crawl_mcp.extract.element_index import ElementIndex
from crawl_mcp.extract.markdown.nodes import (
    HEADINGS,
    ancestors,
    attribute,
    is_small,
    leave_gap,
    neighbour,
    remove,
)

_HIDING_CLASSES = frozenset({"hidden", "hide", "d-none", "is-hidden", "u-hidden", "aok-hidden", "tw-hidden"})
# These mark the copy for narrow screens.
_HIDING_CLASSES |= {"d-sm-none", "d-md-none", "d-lg-none", "sm:hidden", "md:hidden", "lg:hidden"}
_SCREEN_READER_CLASSES = frozenset({
    "sr-only", "visually-hidden", "visuallyhidden", "screen-reader-text", "screen-reader-only", "show-for-sr",
    "element-invisible", "a-offscreen", "u-visually-hidden", "govuk-visually-hidden", "u-sr-only",
    "assistive-text", "cdk-visually-hidden", "usa-sr-only", "u-srOnly",
})  # fmt: skip

_STYLE_HINTS = (
    "y:none",
    "visibility",
    ":-",
    "clip",
    "size:0",
    "opacity:0",
)  # quicker to find than the patterns
_HIDING_STYLE = re.compile(
    r"(?:^|;)(?:display:none|visibility:(?:hidden|collapse)|(?:left|top|text-indent):-\d{4,}"
    r"|clip:rect\([01](?:px)?,?[01](?:px)?,?[01])"
)
# These also start an animation, or close the gaps in a row of boxes: they count only on bare text.
_FAINT_STYLE = re.compile(r"(?:^|;)(?:font-size:0(?:px|pt|r?em|%)?|opacity:0)(?:!important)?(?:;|$)")
_ANIMATED_STYLE = re.compile("transform|transition|animation|will-change|filter")
_SHOWN_SOMETIMES = re.compile(
    r"(?::!?|__)(?:tw-)?(?:block|flex|grid|inline|table|contents|not-sr-only)|\bd-(?:sm|md|lg|xl|xxl)-(?!none)|\bshow-|@"
)
_WIDGET_NAME = re.compile(
    r"(?<![a-z])tabs?(?!le)|accord|collaps|expand|toggle|faq|spoiler|slide|carousel|truncat"
)
_PANEL_NAME = re.compile(
    r"panel|pane\b|answer|more|less\b|full[-_]?(?:text|desc|content|review|bio)|descri|transcript|detail|down-text"
)
_HIDING_RULE = re.compile(r"(?:^|(?<=}))\s*([.#][a-zA-Z][\w-]*)\s*\{([^{}]*)\}")
_OVERLAY_NAME = re.compile("modal|popup|cookie|consent|tooltip|dialog|error|success")
_REVEALING_ATTRIBUTES = ("x-show", "v-show", "x-collapse", "aria-labelledby", "data-state", "data-w-id")
_TOGGLES = HEADINGS - {"h1"} | {"button", "dt", "summary"}
_MORE = re.compile(r"\W*(?:(?:read|show|see) (?:more|all)\W*$|mehr anzeigen|展开)", re.IGNORECASE)
_DIGIT = re.compile(r"\d")
_MAX_NOTICE_CHARS = 300
_MIN_SECTION_CHARS = 1000
_MAX_SHEET_CHARS = 2000
_MAX_LARGE_BLOCKS = 40
_MAX_RULES = 8


def drop_hidden(index: ElementIndex, nodes: list[LexborNode], panels: set[int]) -> None:
    check = _RevealCheck(index, panels)
    for node in nodes:
        if check.is_revealed(node):
            if "hidden" in node.attrs:
                del node.attrs["hidden"]
        else:
            node.decompose()
    for node in index.classed(_SCREEN_READER_CLASSES):
        _resolve_screen_reader_text(node)


def find_hidden(index: ElementIndex) -> list[LexborNode]:
    nodes = [
        node for node, value in index.having("hidden") if value != "until-found" and "hidden" in node.attrs
    ]
    nodes += [node for node, style in index.having("style") if _hides(style, node)]
    # The browser's snapshot has marked everything that style sheets hide, so there is nothing to guess.
    if index.tree.root is not None and "data-computed-style" in index.tree.root.attrs:
        return nodes
    named = index.classed(_HIDING_CLASSES) + _hidden_by_own_sheet(index)
    return nodes + [node for node in named if not _SHOWN_SOMETIMES.search(attribute(node, "class"))]


def _hides(written: str, node: LexborNode | None) -> bool:
    style = "".join(written.lower().split())
    if not any(map(style.__contains__, _STYLE_HINTS)):
        return False
    if _HIDING_STYLE.search(style):
        return True
    return bool(
        node and _FAINT_STYLE.search(style) and not _ANIMATED_STYLE.search(style) and _is_bare_text(node)
    )


def _hidden_by_own_sheet(index: ElementIndex) -> list[LexborNode]:
    """Only a short, unconditional sheet can be read without working out the whole cascade."""
    selectors: list[str] = []
    for style in index.tagged("style"):
        # Named sheets come from a framework and are long. One in <noscript> is for other browsers.
        if style.attributes.keys() - {"type"} or any(
            parent.tag == "noscript" for parent in ancestors(style, 1)
        ):
            continue
        sheet = style.text()
        rules = _HIDING_RULE.findall(sheet) if len(sheet) <= _MAX_SHEET_CHARS and "@" not in sheet else []
        selectors += [name for name, body in rules if _hides(body, None) and sheet.count(name) == 1]
    return index.tree.css(",".join(selectors[:_MAX_RULES])) if selectors else []


def _is_bare_text(node: LexborNode) -> bool:
    return node.tag not in HEADINGS and node.first_child is not None and next(node.iter(), None) is None


class _RevealCheck:
    def __init__(self, index: ElementIndex, panels: set[int]) -> None:
        self._index = index
        self._panels = panels
        self._large_blocks = 0

    def is_revealed(self, node: LexborNode) -> bool:
        # The browser's snapshot gives this value to what no click can reveal.
        if attribute(node, "hidden") == "always":
            return False
        if node.tag == "main" or node.mem_id in self._panels:
            return True
        if node.first_child is None:
            return False
        attributes = node.attributes
        role = attributes.get("role")
        own_names = _names(node)
        if (
            role not in ("dialog", "alertdialog", "tooltip", "alert")
            and not _OVERLAY_NAME.search(own_names)
            and (
                role == "tabpanel"
                or attributes.get("id") in self._controlled_ids
                or any(name in attributes for name in _REVEALING_ATTRIBUTES)
                or _PANEL_NAME.search(own_names)
                or _WIDGET_NAME.search(f"{own_names} {_names(node.parent)}")
                or _follows_toggle(node)
                or _precedes_more_button(node)
            )
        ):
            return True
        return self._is_page_body(node)

    def _is_page_body(self, node: LexborNode) -> bool:
        """Many sites hide the whole page, or a large part of it, until a script has run."""
        if node.mem_id in self._around_title:
            return True
        if self._large_blocks > _MAX_LARGE_BLOCKS:
            return True  # blocks nested this often would take quadratic time to measure
        chars = len(node.text(strip=True))
        if chars <= _MAX_NOTICE_CHARS:
            return False
        share = chars / max(self._page_chars, 1)
        self._large_blocks += share >= 0.1
        if share < 0.1 or share > 0.9:
            return share > 0.9
        return (chars >= _MIN_SECTION_CHARS or share > 0.5) and len(node.css("p,h2,h3,h4")) > 2

    @cached_property
    def _controlled_ids(self) -> set[str]:
        return {name for _, names in self._index.having("aria-controls") for name in names.split()}

    @cached_property
    def _around_title(self) -> set[int]:
        landmarks = self._index.tagged("main")[:1]
        if len(titles := self._index.tagged("h1")) == 1:
            landmarks += titles
        return {node.mem_id for landmark in landmarks for node in (landmark, *ancestors(landmark, 64))}

    @cached_property
    def _page_chars(self) -> int:
        body = self._index.tree.body
        return len(body.text(strip=True)) if body else 0


def _names(node: LexborNode | None) -> str:
    return f"{attribute(node, 'class')} {attribute(node, 'id')}".lower()


def _follows_toggle(node: LexborNode) -> bool:
    before = neighbour(node, before=True)
    if before is None:
        return False
    if before.tag in HEADINGS:
        # A heading alone proves nothing: it must look as if it could be clicked.
        before = before if before.attributes.keys() - {"id"} else next(before.iter(), None)
        return before is not None and before.tag != "h1"
    return before.tag in _TOGGLES or "aria-expanded" in before.attrs or "onclick" in before.attrs


def _precedes_more_button(node: LexborNode) -> bool:
    after = neighbour(node, before=False)
    return (
        after is not None
        and after.tag in ("button", "a")
        and is_small(after)
        and bool(_MORE.match(after.text()))
    )


def _resolve_screen_reader_text(node: LexborNode) -> None:
    """It goes, unless it is the readable form of a figure drawn beside it, such as a price or a rating."""
    if node.tag == "h1" or _SHOWN_SOMETIMES.search(attribute(node, "class")):
        return
    text = node.text()
    if len(text) < _MAX_NOTICE_CHARS and _DIGIT.search(text):
        sides = (neighbour(node, before=False), neighbour(node, before=True))
        twins = [side for side in sides if side is not None and attribute(side, "aria-hidden") == "true"]
        if twins:
            # Between an old price and a new one, it repeats the one with the same digits.
            remove(max(twins, key=lambda twin: _DIGIT.findall(twin.text()) == _DIGIT.findall(text)))
            return
    if not _is_only_label(node, text):
        leave_gap(node)


def _is_only_label(node: LexborNode, text: str) -> bool:
    """A cell that shows just a tick or a cross would otherwise be empty."""
    cell = next((near for near in ancestors(node, 3) if near.tag == "td"), None)
    return cell is not None and is_small(cell) and cell.text(strip=True) == text.strip()
