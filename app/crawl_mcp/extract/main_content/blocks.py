"""Cuts a page into blocks of text, and finds the elements that hold them.

A block is the unit that is kept or dropped: a run of inline text, or a whole code block, data table
or plain list. A box is an element that holds at least one whole block.
"""

from dataclasses import dataclass
from operator import attrgetter

import numpy as np
from selectolax.lexbor import LexborNode

from crawl_mcp.extract.main_content import tags
from crawl_mcp.extract.main_content.arrays import Flags, Ints, cover, follow, nearest, range_sums, running

_LISTS = tags.tag_set("ul ol")
_CELLS = tags.tag_set("td th")
_TABLE_HEADS = tags.tag_set("th caption")
_LANDMARKS = tags.tag_set("h1 main article")
# Beyond this, the items of a list or the cells of a table are parts of the page's layout.
_LINES_PER_ITEM = 2


@dataclass(frozen=True, slots=True)
class Nodes:
    """Every node in document order, so that a subtree is a range. The root is its own parent."""

    all: list[LexborNode]
    mem_id: Ints
    tag: Ints
    parent: Ints
    end: Ints

    def count_within(self, marked: Flags) -> Ints:
        totals = running(marked)
        counts: Ints = totals[self.end] - totals[:-1]
        return counts

    def inside(self, marked: Flags) -> Flags:
        start = marked.nonzero()[0]
        return cover(start, self.end[start], len(marked)) > 0


@dataclass(frozen=True, slots=True)
class Blocks:
    nodes: Nodes
    # For each text node that is not blank:
    texts: list[str]
    text_node: Ints
    text_block: Ints
    opens_line: Flags
    # For each block:
    first_text: Ints
    box: Ints
    # For each box, in document order. It holds the blocks from `start` up to `stop`.
    box_node: Ints
    box_parent: Ints
    start: Ints
    stop: Ints

    def __len__(self) -> int:
        return len(self.first_text)

    def text(self, start: int, stop: int) -> str:
        """Of the blocks from `start` up to `stop`."""
        end = self.first_text[stop] if stop < len(self) else len(self.texts)
        return " ".join(self.texts[self.first_text[start] : end])

    def holding(self, marked_nodes: Flags) -> Flags:
        """The blocks with text inside one of these nodes, which may be inline."""
        found = np.zeros(len(self), np.bool_)
        if marked_nodes.any():
            found[self.text_block[self.nodes.inside(marked_nodes)[self.text_node]]] = True
        return found

    def within(self, marked_boxes: Flags) -> Flags:
        if not len(boxes := marked_boxes.nonzero()[0]):
            return np.zeros(len(self), np.bool_)
        return cover(self.start[boxes], self.stop[boxes], len(self)) > 0


def cut_blocks(root: LexborNode) -> Blocks | None:
    """None when there is no text."""
    nodes = _flatten(root)
    candidates = (nodes.tag == tags.TEXT).nonzero()[0]
    texts = [(nodes.all[index].text_content or "").strip() for index in candidates.tolist()]
    text_node = candidates[np.fromiter(map(bool, texts), np.bool_, len(texts))]
    if not len(text_node):
        return None

    breaks = tags.BREAKS[nodes.tag]
    opens_run = _changes(nearest(nodes.parent, breaks)[text_node]) | _changes(breaks.cumsum()[text_node])
    opens_line = opens_run | _changes((nodes.tag == tags.BR).cumsum()[text_node])
    whole = _indivisible(nodes, text_node[opens_line])
    in_whole = nodes.inside(whole)
    outermost = (whole & ~in_whole[nodes.parent]).cumsum()
    opens_block = opens_run & (~in_whole[text_node] | _changes(outermost[text_node]))

    first_text = opens_block.nonzero()[0]
    first_node = text_node[first_text]
    last_node = text_node[np.append(first_text[1:], len(text_node)) - 1]
    opened = np.bincount(first_node + 1, minlength=len(nodes.all) + 1).cumsum()
    closed = np.bincount(last_node + 1, minlength=len(nodes.all) + 1).cumsum()
    is_box = (closed[nodes.end] > opened[:-1]) & (nodes.tag != tags.TEXT)
    box_node = is_box.nonzero()[0]
    box_of_node = (is_box.cumsum() - 1)[nearest(nodes.parent, is_box)]
    return Blocks(
        nodes=nodes,
        texts=list(filter(None, texts)),
        text_node=text_node,
        text_block=opens_block.cumsum() - 1,
        opens_line=opens_line,
        first_text=first_text,
        box=box_of_node[first_node],
        box_node=box_node,
        box_parent=box_of_node[nodes.parent[box_node]],
        start=opened[box_node],
        stop=opened[nodes.end[box_node]],
    )


def _flatten(root: LexborNode) -> Nodes:
    nodes = list(root.traverse(include_text=True, skip_empty=True))
    mem_id, parent_id, tag_id = (
        np.fromiter(map(attrgetter(name), nodes), np.int64, len(nodes))
        for name in ("mem_id", "parent.mem_id", "tag_id")
    )
    parent_id[0] = mem_id[0]
    order = mem_id.argsort(kind="stable")
    parent = order[mem_id[order].searchsorted(parent_id)]
    last_child = np.arange(len(nodes))
    np.maximum.at(last_child, parent, np.arange(len(nodes)))
    tag = np.minimum(tag_id, tags.CUSTOM)
    return Nodes(nodes, mem_id, tag, parent, follow(last_child) + 1)


def _changes(values: Ints) -> Flags:
    changed = np.ones(len(values), np.bool_)
    changed[1:] = values[1:] != values[:-1]
    return changed


def _indivisible(nodes: Nodes, line_starts: Ints) -> Flags:
    tag = nodes.tag
    whole: Flags = tag == tags.PRE
    found = (_LISTS[tag] | (tag == tags.TABLE)).nonzero()[0]
    opens_line = np.zeros(len(tag), np.bool_)
    opens_line[line_starts] = True
    marks = [opens_line, tag == tags.LI, _CELLS[tag], _TABLE_HEADS[tag], tag == tags.TABLE, _LANDMARKS[tag]]
    lines, items, cells, heads, tables, landmarks = range_sums(np.array(marks), found, nodes.end[found])
    is_data = (tables == 1) & (cells >= 4) & (lines <= cells * _LINES_PER_ITEM * np.where(heads, 2, 1))
    is_plain = lines <= items * _LINES_PER_ITEM
    whole[found] = np.where(tag[found] == tags.TABLE, is_data, is_plain) & (landmarks == 0)
    return whole
