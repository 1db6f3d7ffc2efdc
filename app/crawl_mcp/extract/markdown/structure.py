"""Headings, lists, quotations, tables and code blocks: the elements that give shape to the blocks within them."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from textwrap import indent

from selectolax.lexbor import LexborNode

from crawl_mcp.extract.element_index import Attributes
from crawl_mcp.extract.markdown import syntax
from crawl_mcp.extract.markdown.escaping import escape_heading
from crawl_mcp.extract.markdown.flow import Flow
from crawl_mcp.extract.markdown.nodes import HEADINGS, attribute, classes, integer, neighbour
from crawl_mcp.extract.markdown.tables import Cell, Table

Closer = Callable[[], None]
POST_RULE_CLASS = "post-separator"

# Deeper containers are written as plain blocks, as each level adds to every line within it.
_MAX_NESTING = 24
_MAX_HEADING_CHARS = 400
_MAX_SPAN = 1000
_MAX_SYNONYMS = 8
_SIGNATURE_CLASSES = frozenset({"sig", "sig-object", "code-header"})
_SIGNATURE_LISTS = frozenset(
    {"py", "function", "class", "method", "attribute", "exception", "data", "classmethod"}
)
_TIGHT_START = ("- ", "1. ")
_HEADING = re.compile("#{1,6} ")
_LANGUAGE = re.compile(r"[\w+#.-]{1,24}")


@dataclass(slots=True)
class _List:
    number: int | None
    step: int
    blocks: list[str]
    """Where its items go, so that an item can tell whether it stands directly in this list."""
    last_item: int = -1
    """The index of the block that the next item may join."""
    indent: str = ""
    runs: dict[int, list[str]] = field(default_factory=dict)


class Structure:
    def __init__(self, flow: Flow, open_span: Callable[[str, LexborNode], Closer | None]) -> None:
        self._flow = flow
        self._open_span = open_span
        self._nesting = 0
        self._level = 0
        self._lists: list[_List] = []
        self._tables: list[tuple[Table, list[str]]] = []
        self._openers: dict[str, Callable[[LexborNode, Attributes], Closer | None]] = {
            **dict.fromkeys(HEADINGS, self._heading),
            **dict.fromkeys(("ul", "ol", "menu", "dir"), self._list),
            **dict.fromkeys(("td", "th"), self._cell),
            "li": self._item,
            "blockquote": self._quote,
            "table": self._table,
            "tr": self._row,
            "dt": self._term,
            "dd": self._description,
            "summary": self._label,
            "hr": self._rule,
        }

    def open(self, node: LexborNode, tag: str, attributes: Attributes) -> Closer | None:
        """None for an element that is only a block."""
        opener = self._openers.get(tag)
        return opener(node, attributes) if opener and not self._flow.in_heading else None

    def code_block(self, node: LexborNode, attributes: Attributes) -> None:
        code = node.text()
        if not code.strip():
            return
        if self._flow.in_heading:
            self._flow.run.append(syntax.element("code", " ".join(code.split())))
            return
        language = attributes.get("data-language") or ""
        language = language if _LANGUAGE.fullmatch(language) else ""
        self._flow.blocks.append(syntax.code_block(code.replace("\r", ""), language + self._flow.anchor()))

    def _contain(self, close: Callable[[list[str]], None]) -> Closer | None:
        """`close` gets the blocks that were written within the element."""
        if self._nesting >= _MAX_NESTING:
            return None
        self._nesting += 1
        return partial(self._close_container, self._flow.start_container(), close)

    def _close_container(self, outer: list[str], close: Callable[[list[str]], None]) -> None:
        self._nesting -= 1
        close(self._flow.end_container(outer))

    def _heading(self, node: LexborNode, attributes: Attributes) -> Closer:
        self._level = int((node.tag or "")[1])
        return self._one_line(node, self._level, is_code="code-header" in (attributes.get("class") or ""))

    def _one_line(self, node: LexborNode, level: int, *, is_code: bool) -> Closer:
        outer = self._flow.start_container()
        self._flow.in_heading = True
        close_code = self._open_span("code", node) if is_code else None

        def close() -> None:
            if close_code:
                close_code()
            blocks = self._flow.end_container(outer)
            self._flow.in_heading = False
            text = " ".join(blocks).replace("\n", " ")
            if not is_code and len(text) > _MAX_HEADING_CHARS and len(blocks) > 1:
                # A heading that was never closed holds the paragraphs that follow it.
                text, blocks = blocks[0].replace("\n", " "), blocks[1:]
            else:
                blocks = []
            if text:
                outer.extend([syntax.heading(level, escape_heading(text)), *blocks])

        return close

    def _term(self, node: LexborNode, attributes: Attributes) -> Closer | None:
        if not _is_signature(node):
            return self._label(node, attributes) if _is_described(node) else None
        if attributes.get("id"):
            return self._one_line(node, max(self._level, 1) + 1, is_code=True)
        return self._spanning_block("code", node)

    def _description(self, node: LexborNode, attributes: Attributes) -> Closer | None:
        """The members of a class go one level below its own signature."""
        term = neighbour(node, before=True)
        if term is None or not _is_signature(term):
            return None
        level, self._level = self._level, max(self._level, 1) + 1

        def close() -> None:
            self._flow.end_block()
            self._level = level

        return close

    def _label(self, node: LexborNode, attributes: Attributes) -> Closer | None:
        return self._spanning_block("b", node)

    def _spanning_block(self, kind: str, node: LexborNode) -> Closer:
        close_span = self._open_span(kind, node)

        def close() -> None:
            if close_span:
                close_span()
            self._flow.end_block()

        return close

    def _rule(self, node: LexborNode, attributes: Attributes) -> None:
        blocks = self._flow.blocks
        # Old forums put their posts in layout tables, where other rules are only decoration.
        parts_posts = bool(self._tables) and attributes.get("class") == POST_RULE_CLASS
        if blocks[-1:] != [syntax.RULE] and (parts_posts or (blocks and not self._nesting)):
            blocks.append(syntax.RULE)

    def _quote(self, node: LexborNode, attributes: Attributes) -> Closer | None:
        def close(blocks: list[str]) -> None:
            if blocks:
                self._flow.blocks.append(syntax.element("blockquote", "\n\n".join(blocks)))

        return self._contain(close)

    def _list(self, node: LexborNode, attributes: Attributes) -> Closer | None:
        number, step = None, 1
        if node.tag == "ol":
            step = -1 if "reversed" in attributes else 1
            first = sum(child.tag == "li" for child in node.iter()) if step < 0 else 1
            number = integer(attributes.get("start"), first)
        if closer := self._contain(self._close_list):
            self._lists.append(_List(number, step, self._flow.blocks))
        return closer

    def _close_list(self, blocks: list[str]) -> None:
        closed = self._lists.pop()
        for index, items in closed.runs.items():
            blocks[index] = "\n".join(items)
        parent = self._current_list()
        if blocks and parent and parent.last_item == len(parent.blocks) - 1 >= 0:
            # A list placed straight inside another belongs to the item before it.
            parent.runs[parent.last_item].append(indent("\n\n".join(blocks), parent.indent))
        else:
            self._flow.blocks += blocks

    def _current_list(self) -> _List | None:
        return self._lists[-1] if self._lists and self._lists[-1].blocks is self._flow.blocks else None

    def _item(self, node: LexborNode, attributes: Attributes) -> Closer | None:
        if self._flow.footnote:
            return None
        owner, number = self._current_list(), None
        if owner and owner.number is not None:
            number = max(0, integer(attributes.get("value"), owner.number))
            owner.number = number + owner.step
        return self._contain(partial(self._close_item, owner, number))

    def _close_item(self, owner: _List | None, number: int | None, blocks: list[str]) -> None:
        siblings = self._flow.blocks
        if not blocks:
            return
        if number is None and any(_HEADING.match(block) for block in blocks[:3]):
            siblings += blocks  # a card or a post, which reads better as a section
            return
        text = blocks[0] + "".join(
            ("\n" if block.startswith(_TIGHT_START) else "\n\n") + block for block in blocks[1:]
        )
        item = syntax.list_item(text, number)
        if owner is None:
            siblings.append(item)
            return
        if not siblings or owner.last_item != len(siblings) - 1:
            owner.last_item = len(siblings)
            siblings.append("")
        owner.runs.setdefault(owner.last_item, []).append(item)
        owner.indent = " " * (item.index(" ") + 1)

    def _table(self, node: LexborNode, attributes: Attributes) -> Closer | None:
        # Room for the cells too, so that a table has either all of them or none.
        if self._nesting + 2 > _MAX_NESTING:
            return None
        closer = self._contain(self._close_table)
        self._tables.append((Table(attributes.get("role") in ("presentation", "none")), self._flow.blocks))
        return closer

    def _close_table(self, captions: list[str]) -> None:
        self._flow.blocks += captions + self._tables.pop()[0].blocks()

    def _current_table(self) -> Table | None:
        return self._tables[-1][0] if self._tables and self._tables[-1][1] is self._flow.blocks else None

    def _row(self, node: LexborNode, attributes: Attributes) -> None:
        if table := self._current_table():
            table.rows.append([])

    def _cell(self, node: LexborNode, attributes: Attributes) -> Closer | None:
        table, row = self._current_table(), node.parent
        if table is None or not table.rows or row is None:
            return None
        cell = Cell([], node.tag == "th" or ((group := row.parent) is not None and group.tag == "thead"))
        if attributes:
            cell.columns = min(max(integer(attributes.get("colspan"), 1), 1), _MAX_SPAN)
            cell.rows = integer(attributes.get("rowspan"), 1) or _MAX_SPAN
        table.rows[-1].append(cell)
        return self._contain(cell.blocks.extend)


def _is_described(term: LexborNode) -> bool:
    """Several terms may share one description. A list of terms alone is a table of contents."""
    after = neighbour(term, before=False)
    for _ in range(_MAX_SYNONYMS):
        if after is None or after.tag != "dt":
            break
        after = neighbour(after, before=False)
    return after is not None and after.tag == "dd"


def _is_signature(term: LexborNode) -> bool:
    if not _SIGNATURE_CLASSES.isdisjoint(classes(term)):
        return True
    return bool(attribute(term, "id")) and not _SIGNATURE_LISTS.isdisjoint(classes(term.parent))
