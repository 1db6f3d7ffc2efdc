"""Describes a page's blocks and boxes in numbers. Training imports this very code.

Every figure is scaled to lie near 0 to 1. A change here needs `make train`.
"""

from dataclasses import dataclass

import numpy as np

from crawl_mcp.extract.main_content import tags
from crawl_mcp.extract.main_content.arrays import Floats, Ints, cover, nearest, range_sums, running
from crawl_mcp.extract.main_content.blocks import Blocks
from crawl_mcp.extract.main_content.hints import Hints
from crawl_mcp.extract.main_content.names import Names, read_names
from crawl_mcp.extract.main_content.text import KINDS, Text, measure_text

TAG_KINDS = (
    *("p", "h1", "h2", "h3", "h4 h5 h6", "ul ol", "li", "table", "tr", "td th", "pre code", "blockquote"),
    *("dl dt dd", "figure figcaption", "a", "article", "main", "section", "nav menu", "header", "footer"),
    *("aside", "form label fieldset", "details summary", "div", "span font", "b strong", "i em small"),
    *("time address cite", "body"),
)
_TAG_KIND = tags.tag_kinds(*TAG_KINDS)
_PARAGRAPH, _TITLE = 1, 2


@dataclass(frozen=True, slots=True)
class Features:
    """Feature arrays have one row for each feature, and one column for each block or box."""

    page: Floats
    block: Floats
    box: Floats
    names: Names
    headline: int  # the block most like the page's title
    size: Floats  # of each block
    link_share: Floats
    block_box: Ints
    shape: Ints  # for each block, a number shared by those with like ancestors
    tag: Ints  # the rest are for each box
    parent: Ints
    start: Ints
    stop: Ints


def describe(blocks: Blocks, hints: Hints) -> Features:
    text = measure_text(blocks, hints)
    names = read_names(blocks)
    tag = _TAG_KIND[blocks.nodes.tag[blocks.box_node]]
    parent = blocks.box_parent
    look = names.style * (len(TAG_KINDS) + 1) + tag
    plain = text.size - text.linked[0]
    # Text counts as prose by how long its lines are and how few of its words are links.
    prose = plain * np.minimum(plain / text.lines / 120, 1) * plain / text.size * (1 - 0.8 * text.is_repeat)
    headline = _headline(blocks, text, hints, tag)

    holder = nearest(parent, tags.BREAKS[blocks.nodes.tag[blocks.box_node]])[blocks.box]
    path = (look[holder] * 8191 + look[parent[holder]]) * 8191 + look[parent[parent[holder]]]
    shape = np.unique(path, return_inverse=True)[1]
    box = _box_features(blocks, text, prose, tag, look, headline)
    block = _block_features(blocks, text, prose, shape, hints, headline)
    total = text.size.sum()
    page = [
        *hints.traits,
        np.log1p(total) / 8,
        np.log1p(prose.sum()) / 8,
        np.log1p(len(blocks)) / 5,
        prose.sum() / total,
        text.linked[0].sum() / total,
        np.log1p(np.count_nonzero(text.prices)) / 3,
        text.is_repeat.mean(),
        np.count_nonzero(names.style) / len(tag),
        *(np.log1p(np.bincount(tag, minlength=len(TAG_KINDS) + 1)[[_TITLE, 11, 16, 17]]) / 2),
    ]
    return Features(
        np.array(page, np.float32),
        block,
        box,
        names,
        headline,
        text.size,
        text.linked[0] / text.size,
        blocks.box,
        shape,
        tag,
        parent,
        blocks.start,
        blocks.stop,
    )


def _headline(blocks: Blocks, text: Text, hints: Hints, tag: Ints) -> int:
    """The block most likely to be the page's own title."""
    is_heading = blocks.within(tags.HEADINGS[blocks.nodes.tag[blocks.box_node]])
    likeness = text.overlaps[0] * np.minimum(text.size / (0.5 * len(hints.title) + 1), 1)
    score = (
        likeness + 0.6 * blocks.within(tag == _TITLE) + 0.3 * is_heading - 0.2 * text.linked[0] / text.size
    )
    return int((score - 0.2 * np.arange(len(score)) / len(score)).argmax())


def _block_features(
    blocks: Blocks, text: Text, prose: Floats, shape: Ints, hints: Hints, headline: int
) -> Floats:
    size, count = text.size, len(blocks)
    place = np.arange(count)
    size_before, prose_before = running(size), running(prose)
    all_prose = prose_before[-1] + 1
    first_node = blocks.text_node[blocks.first_text]
    nodes_before = np.diff(first_node, prepend=0, append=len(blocks.nodes.tag))
    images = np.diff((blocks.nodes.tag == tags.IMG).cumsum()[first_node], prepend=0)
    box_prose = prose_before[blocks.stop] - prose_before[blocks.start]
    is_passage = (box_prose > 0.25 * all_prose) & (blocks.stop - blocks.start > 1)
    passage = nearest(blocks.box_parent, is_passage)[blocks.box]
    start, stop = blocks.start[passage], blocks.stop[passage]
    peers = np.bincount(shape)[shape]
    peer_size = np.bincount(shape, size)[shape]
    counts = [
        size,
        prose,
        size / text.lines,
        text.lines,
        text.pieces,
        text.stops,
        text.commas,
        text.copies - 1,
        text.lookalikes - 1,
        nodes_before[:-1],
        nodes_before[1:],
        images,
        peers,
        peer_size / peers,
        np.maximum(place - headline, 0),
        np.maximum(headline - place, 0),
    ]
    return np.vstack(
        [
            np.log1p(counts) / 4,
            text.linked / size,
            text.emphasised / size,
            np.sqrt(np.minimum(text.kinds[3:] / size, 1)),
            text.last_kind == np.arange(4, KINDS)[:, None],
            text.overlaps,
            text.overlaps[0] * np.minimum(size / (len(hints.title) + 1), 1),
            text.topical - text.topical @ prose / all_prose,
            text.edges,
            (prose_before[stop] - prose_before[1:]) / (prose_before[stop] - prose_before[start] + 1),
            np.log1p(np.minimum([place - start, stop - 1 - place], 20)) / 3,
            text.is_repeat,
            place == headline,
            place / count,
            size_before[:-1] / size_before[-1],
            prose_before[:-1] / all_prose,
            (prose_before[:-1] - prose_before[headline]) / all_prose,
            np.sqrt(size / size_before[-1]),
            np.bincount(shape, prose)[shape] / all_prose,
            np.bincount(shape, text.linked[0])[shape] / peer_size,
        ],
        dtype=np.float32,
    )


def _box_features(blocks: Blocks, text: Text, prose: Floats, tag: Ints, look: Ints, headline: int) -> Floats:
    parent, start, stop, nodes = blocks.box_parent, blocks.start, blocks.stop, blocks.nodes
    boxes = len(parent)
    by_block = [
        text.size,
        prose,
        text.lines,
        text.linked[0],
        text.linked[1],
        text.stops + text.commas,
        text.digits,
        text.prices > 0,
        text.copies > 1,
        text.size * blocks.within(tag == _PARAGRAPH),
        text.size * (text.overlaps[1] > 0.8),
    ]
    size, own_prose, lines, linked, jumps, marks, digits, prices, copies, paragraphs, described = range_sums(
        np.array(by_block), start, stop
    )
    marked = np.array([nodes.tag == tags.IMG, nodes.tag == tags.A, tags.HEADINGS[nodes.tag]])
    node_end = nodes.end[blocks.box_node]
    images, anchors, headings = range_sums(marked, blocks.box_node, node_end)
    held = stop - start
    all_prose = own_prose[0] + 1

    # Readability's idea: prose votes for the box around it, and less for the next ones out.
    group = nearest(parent, held > 1)
    above = group[blocks.box]
    is_outer = held < held[parent]
    outer = parent[nearest(parent, is_outer)]
    votes = np.bincount(above, prose, boxes).astype(float)
    direct = votes.copy()
    for share in (0.5, 0.2):
        above = outer[above]
        votes += share * np.bincount(above, prose, boxes)
    votes *= 1 - linked / size
    best = votes.argmax()

    kin = np.unique(parent * (look.max() + 1) + look, return_inverse=True)[1]
    twins = np.bincount(kin)[kin]
    depth = cover(np.arange(boxes), blocks.box_node.searchsorted(node_end), boxes)
    prose_before = running(prose)[start]
    counts = [
        size / 10,
        own_prose / 10,
        held - 1,
        size / lines,
        images,
        anchors,
        headings,
        twins - 1,
        np.bincount(look)[look] - 1,
        np.bincount(parent, minlength=boxes),
        size / (node_end - blocks.box_node),
        np.maximum(start - headline, 0),
    ]
    return np.vstack(
        [
            np.log1p(counts) / 4,
            np.sqrt(size / size[0]),
            own_prose / all_prose,
            linked / size,
            votes / (votes[best] + 1),
            (start <= headline) & (headline < stop),
            size / size[outer],
            jumps / size,
            own_prose / size,
            paragraphs / size,
            np.sqrt(marks / size),
            np.sqrt(digits / size),
            prices / held,
            copies / held,
            np.minimum(described / 100, 1),
            direct / all_prose,
            (start >= start[best]) & (stop <= stop[best]),
            start >= stop[best],
            stop <= start[best],
            stop <= headline,
            prose_before / all_prose,
            1 - (prose_before + own_prose) / all_prose,
            start == start[parent],
            stop == stop[parent],
            is_outer,
            size / np.bincount(kin, size)[kin],
            (depth - depth[best]).clip(-8, 8) / 8,
        ],
        dtype=np.float32,
    )
