"""Describes a page's blocks and boxes in numbers. Training imports this very code.

Every feature is scaled to lie near 0 to 1. A change here needs `make train`. The weights record the
features' names and refuse any other list, so give a feature a new name when its meaning changes.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from crawl_mcp.extract.main_content import tags
from crawl_mcp.extract.main_content.arrays import Floats, Ints, cover, nearest, range_sums, running
from crawl_mcp.extract.main_content.blocks import Blocks
from crawl_mcp.extract.main_content.hints import Hints
from crawl_mcp.extract.main_content.names import Names, read_names
from crawl_mcp.extract.main_content.text import KIND_NAMES, Text, measure_text

TAG_KINDS = (
    *("p", "h1", "h2", "h3", "h4 h5 h6", "ul ol", "li", "table", "tr", "td th", "pre code", "blockquote"),
    *("dl dt dd", "figure figcaption", "a", "article", "main", "section", "nav menu", "header", "footer"),
    *("aside", "form label fieldset", "details summary", "div", "span font", "b strong", "i em small"),
    *("time address cite", "body"),
)
_TAG_KIND = tags.tag_kinds(*TAG_KINDS)
_PARAGRAPH, _TITLE = 1, 2
_COUNTED_TAGS = {"h1": _TITLE, "code": 11, "article": 16, "main": 17}
_CHARACTER_SHARES = [f"{kind}_share" for kind in KIND_NAMES[3:]]
_ENDINGS = [f"ends_with_{kind}" for kind in KIND_NAMES[4:]]

_Rows = dict[str, Any]


@dataclass(frozen=True, slots=True)
class Features:
    """Feature arrays have one row for each feature, and one column for each block or box."""

    page: Floats
    block: Floats
    box: Floats
    row_names: tuple[tuple[str, ...], ...]  # of `page`, `block` and `box`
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

    def row(self, name: str) -> Floats:
        """One feature of every block."""
        row: Floats = self.block[self.row_names[1].index(name)]
        return row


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
    tag_counts = np.log1p(np.bincount(tag, minlength=len(TAG_KINDS) + 1)) / 2
    page = {
        **hints.traits,
        "size": np.log1p(total) / 8,
        "prose": np.log1p(prose.sum()) / 8,
        "blocks": np.log1p(len(blocks)) / 5,
        "prose_share": prose.sum() / total,
        "link_share": text.linked[0].sum() / total,
        "prices": np.log1p(np.count_nonzero(text.prices)) / 3,
        "repeat_share": text.is_repeat.mean(),
        "styled_share": np.count_nonzero(names.style) / len(tag),
        **{f"{name}_tags": tag_counts[kind] for name, kind in _COUNTED_TAGS.items()},
    }
    return Features(
        _stacked(page),
        _stacked(block),
        _stacked(box),
        (tuple(page), tuple(block), tuple(box)),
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


def _stacked(rows: _Rows) -> Floats:
    return np.array(list(rows.values()), np.float32)


def _logarithms(counts: Mapping[str, Any]) -> _Rows:
    return dict(zip(counts, np.log1p(list(counts.values())) / 4, strict=True))


def _named(names: Iterable[str], rows: Any) -> _Rows:
    return dict(zip(names, rows, strict=True))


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
) -> _Rows:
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
    counts = {
        "size": size,
        "prose": prose,
        "line_size": size / text.lines,
        "lines": text.lines,
        "text_nodes": text.pieces,
        "stops": text.stops,
        "commas": text.commas,
        "copies": text.copies - 1,
        "same_openings": text.lookalikes - 1,
        "nodes_before": nodes_before[:-1],
        "nodes_after": nodes_before[1:],
        "images_before": images,
        "same_shape": peers,
        "shape_size": peer_size / peers,
        "blocks_below_title": np.maximum(place - headline, 0),
        "blocks_above_title": np.maximum(headline - place, 0),
    }
    to_passage_edges = np.log1p(np.minimum([place - start, stop - 1 - place], 20)) / 3
    return {
        **_logarithms(counts),
        **_named(("link_share", "fragment_link_share", "external_link_share"), text.linked / size),
        **_named(("bold_share", "italic_share", "code_share", "time_share"), text.emphasised / size),
        **_named(_CHARACTER_SHARES, np.sqrt(np.minimum(text.kinds[3:] / size, 1))),
        **_named(_ENDINGS, text.last_kind == np.arange(4, len(KIND_NAMES))[:, None]),
        **_named(("title_overlap", "description_overlap"), text.overlaps),
        "title_likeness": text.overlaps[0] * np.minimum(size / (len(hints.title) + 1), 1),
        "on_topic": text.topical - text.topical @ prose / all_prose,
        **_named(("opens_with_link", "ends_with_link", "colon_before_link"), text.edges),
        "passage_prose_after": (prose_before[stop] - prose_before[1:])
        / (prose_before[stop] - prose_before[start] + 1),
        **_named(("from_passage_start", "to_passage_end"), to_passage_edges),
        "is_repeat": text.is_repeat,
        "is_title": place == headline,
        "position": place / count,
        "size_before": size_before[:-1] / size_before[-1],
        "prose_before": prose_before[:-1] / all_prose,
        "prose_since_title": (prose_before[:-1] - prose_before[headline]) / all_prose,
        "share_of_page": np.sqrt(size / size_before[-1]),
        "shape_prose_share": np.bincount(shape, prose)[shape] / all_prose,
        "shape_link_share": np.bincount(shape, text.linked[0])[shape] / peer_size,
    }


def _box_features(blocks: Blocks, text: Text, prose: Floats, tag: Ints, look: Ints, headline: int) -> _Rows:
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
    counts = {
        "size": size / 10,
        "prose": own_prose / 10,
        "blocks": held - 1,
        "line_size": size / lines,
        "images": images,
        "links": anchors,
        "headings": headings,
        "like_siblings": twins - 1,
        "like_boxes": np.bincount(look)[look] - 1,
        "children": np.bincount(parent, minlength=boxes),
        "size_per_node": size / (node_end - blocks.box_node),
        "blocks_below_title": np.maximum(start - headline, 0),
    }
    return {
        **_logarithms(counts),
        "share_of_page": np.sqrt(size / size[0]),
        "share_of_prose": own_prose / all_prose,
        "link_share": linked / size,
        "votes": votes / (votes[best] + 1),
        "holds_title": (start <= headline) & (headline < stop),
        "share_of_parent": size / size[outer],
        "fragment_link_share": jumps / size,
        "prose_share": own_prose / size,
        "paragraph_share": paragraphs / size,
        "punctuation": np.sqrt(marks / size),
        "digits": np.sqrt(digits / size),
        "prices": prices / held,
        "copies": copies / held,
        "holds_description": np.minimum(described / 100, 1),
        "direct_prose": direct / all_prose,
        "in_best_box": (start >= start[best]) & (stop <= stop[best]),
        "after_best_box": start >= stop[best],
        "before_best_box": stop <= start[best],
        "above_title": stop <= headline,
        "prose_before": prose_before / all_prose,
        "prose_after": 1 - (prose_before + own_prose) / all_prose,
        "is_first": start == start[parent],
        "is_last": stop == stop[parent],
        "has_siblings": is_outer,
        "share_of_like_siblings": size / np.bincount(kin, size)[kin],
        "depth_from_best_box": (depth - depth[best]).clip(-8, 8) / 8,
    }
