"""Finds code that is laid out as one element a line, with no <pre> around it."""

import re
from collections import Counter
from collections.abc import Iterator

from selectolax.lexbor import LexborNode

from crawl_mcp.extract.element_index import ElementIndex
from crawl_mcp.extract.markdown.code_text import LINE_CLASSES, code_text
from crawl_mcp.extract.markdown.nodes import ancestors, attribute, children, classes

# The lines of cgit and gitweb.
_GIT_LINES = frozenset({"hunk", "diff", "pre"})
_LOOSE_LINES = LINE_CLASSES | _GIT_LINES
_CODE_NAME = re.compile(
    r"(?<![a-z])(?:code|highlight|fragment|source|syntax|terminal|diff|patch|shiki|prism|hljs|token|mono|page_body)"
)
_PREFORMATTED_STYLE = re.compile(r"white-space: ?pre\b(?!-line)")
_NOT_CODE = "p,pre,ul,ol,table,img,h1,h2,h3,h4"
_MIN_SPLIT_LINES = 3


def is_in_block(node: LexborNode) -> bool:
    return any(above.tag == "pre" for above in ancestors(node, 4))


def holders_of_lines(index: ElementIndex) -> list[LexborNode]:
    """Elements other than <pre> whose children are each one line of code."""
    return [*_by_line_classes(index), *_pasted_from_editors(index), *_with_a_pre_for_each_line(index)]


def _by_line_classes(index: ElementIndex) -> Iterator[LexborNode]:
    lines = [line for line in index.classed(LINE_CLASSES) if line.tag in ("div", "span")]
    lines += [line for line in index.classed(_GIT_LINES) if line.tag == "div"]
    parents = {parent.mem_id: parent for line in lines if (parent := line.parent) is not None}
    for parent in parents.values():
        if parent.tag in ("div", "code", "td") and not is_in_block(parent):
            # Poems and page layouts have lines too, so some name nearby must say that these are code.
            nearby = (*children(parent)[:1], parent, *ancestors(parent, 3))
            names = " ".join(attribute(node, "class") for node in nearby).lower()
            if (parent.tag == "code" or _CODE_NAME.search(names)) and _holds_only_lines(parent):
                yield parent


def _pasted_from_editors(index: ElementIndex) -> Iterator[LexborNode]:
    for node, style in index.having("style"):
        is_code = "monospace" in style and node.tag == "div" and _PREFORMATTED_STYLE.search(style)
        if is_code and not is_in_block(node) and not node.css_first(_NOT_CODE):
            yield node


def _with_a_pre_for_each_line(index: ElementIndex) -> Iterator[LexborNode]:
    parents = [parent for block in index.tagged("pre") if (parent := block.parent) and parent.tag == "div"]
    counts = Counter(parent.mem_id for parent in parents)
    for parent in parents:
        if counts.pop(parent.mem_id, 0) >= _MIN_SPLIT_LINES and all(
            line.tag == "pre" and "\n" not in code_text(line).strip() for line in children(parent)
        ):
            yield parent


def _holds_only_lines(holder: LexborNode) -> bool:
    lines = children(holder)
    is_diff = any("hunk" in classes(line) for line in lines[:3])
    return (
        (len(lines) > 1 or "fragment" in classes(holder))
        and all(is_diff or line.tag == "br" or not _LOOSE_LINES.isdisjoint(classes(line)) for line in lines)
        and not holder.css_first(_NOT_CODE)
    )
