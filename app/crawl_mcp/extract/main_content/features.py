"""Describes a page's blocks and groups in numbers. Training imports this very code.

A change here needs `make train`. The weights record the features' names and refuse any other list, so
give a feature a new name when its meaning changes. On a usual page a call to NumPy costs more than its
arithmetic, so rows are computed together wherever they can be.
"""

from typing import Any, NamedTuple

import numpy as np

from crawl_mcp.extract.main_content import tags
from crawl_mcp.extract.main_content.arrays import Floats, nearest, range_sums, running
from crawl_mcp.extract.main_content.outline import FLAG_NAMES
from crawl_mcp.extract.main_content.page import Page
from crawl_mcp.extract.main_content.text import EMPHASIS_NAMES, KIND_NAMES, LINK_NAMES, WORD_NAMES

_ENDINGS = ("digit", "stop", "exclamation", "comma", "colon", "quote", "arrow")
_ENDING_KINDS = np.array([KIND_NAMES.index(name) for name in _ENDINGS])[:, None]
_STOP, _COMMA, _MONEY = map(KIND_NAMES.index, ("stop", "comma", "money"))
_COUNTED_TAGS = np.array([[tags.IMG], [tags.A]])
_PROSE_LINE_SIZE = 120
_PASSAGE_SHARE = 0.25

# What adds up over the blocks of a group. Counts become logarithms, and parts become shares of the size.
_COUNTS = ("size", "prose", "lines", "blocks", "headings", "stops", "commas", "prices")
_PARTS = ("prose", "paragraph", "copy", "repeat", *LINK_NAMES, *EMPHASIS_NAMES, *WORD_NAMES, *KIND_NAMES[2:])

# A name, or several, with as many rows.
_Rows = dict[str | tuple[str, ...], Any]
_PART_SHARES = tuple(f"{name}_share" for name in _PARTS)
_ENDS_WITH = tuple(f"ends_with_{name}" for name in _ENDINGS)
_WITHIN = tuple(f"within_{name}" for name in FLAG_NAMES)


class Features(NamedTuple):
    """Each array has a row for each feature. What is in `item` describes blocks and groups alike."""

    item: Floats
    block: Floats
    group: Floats
    page: Floats


def describe(page: Page) -> Features:
    return Features(*[_stacked(rows) for rows in _rows(page)])


def feature_names(page: Page) -> list[str]:
    return [
        f"{part}.{name}"
        for part, rows in zip(Features._fields, _rows(page), strict=True)
        for names in rows
        for name in ((names,) if isinstance(names, str) else names)
    ]


def _stacked(rows: _Rows) -> Floats:
    parts = [row[None] if isinstance(name, str) else row for name, row in rows.items()]
    return np.concatenate(parts, dtype=np.float32)


def _logarithms(counts: dict[str, Any]) -> _Rows:
    return {tuple(counts): np.log1p(np.array(list(counts.values()), np.float32))}


def _rows(page: Page) -> tuple[_Rows, _Rows, _Rows, _Rows]:
    text, groups, size, count = page.text, page.groups, page.size, len(page.size)
    # Text counts as prose by how long its lines are and how few of its words are links.
    plain_share = 1 - page.link_share
    line_size = size * plain_share / text.lines
    prose_share = np.minimum(line_size / _PROSE_LINE_SIZE, 1) * plain_share**2 * (1 - 0.8 * text.is_repeat)
    prose = prose_share * size
    counts = [size, prose, text.lines, size > 0, page.outline.tagged("heading")]
    counts += [text.kinds[_STOP], text.kinds[_COMMA], text.kinds[_MONEY] > 0]
    shares = np.array([prose_share, page.outline.tagged("p"), text.copies > 0, text.is_repeat])
    parts = np.concatenate((shares, text.links, text.emphasis, text.words)) * size
    by_block = np.concatenate((np.array(counts), parts, text.kinds[2:]))
    totals = running(by_block)
    by_group = np.maximum(totals.take(groups.stop, axis=1) - totals.take(groups.start, axis=1), 0)
    sums = np.concatenate((by_block, by_group), axis=1, dtype=np.float32)
    item_shares = sums[len(_COUNTS) :] / sums[0]

    # Readability's idea: prose votes for the group around it, and less for the next ones out.
    direct = np.bincount(groups.of_block, prose, len(groups.box))
    second = np.bincount(groups.parent, direct, len(direct))
    votes = direct + 0.5 * second + 0.2 * np.bincount(groups.parent, second, len(direct))
    votes *= 1 - item_shares[_PARTS.index("link"), count:]
    best = int(votes.argmax())
    item = {
        _COUNTS: np.log1p(sums[: len(_COUNTS)]),
        _PART_SHARES: np.sqrt(item_shares),
        _WITHIN: page.outline.item_flags,
        **_place_rows(page, sums[:2], totals[:2], best),
    }
    group: _Rows = {"votes": votes / (votes[best] + 1), "direct_prose": direct / (by_group[1, 0] + 1)}
    traits = page.hints.traits | {"styled_share": np.count_nonzero(page.names.style) / len(page.box_look)}
    whole: _Rows = {tuple(traits): np.array(list(traits.values()))[:, None]}
    return item, _block_rows(page, prose, totals[1], by_group[1]), group, whole


def _place_rows(page: Page, sums: Floats, totals: Floats, best: int) -> _Rows:
    """Where each item stands. `sums` and the running `totals` have a row for size and one for prose."""
    groups, nodes, count, headline = page.groups, page.blocks.nodes, len(page.size), page.headline
    start = np.concatenate((page.place, groups.start))
    stop = np.concatenate((page.place + 1, groups.stop))
    parent = np.concatenate((groups.of_block, groups.parent))
    box = np.concatenate((groups.block_box, groups.box))
    node = page.blocks.box_node[box]
    node_end = nodes.end[node]
    images, links = range_sums(nodes.tag == _COUNTED_TAGS, node, node_end)
    whole = totals[:, -1:] + 1
    before = totals.take(start, axis=1)
    series, look = page.item_series, page.box_look[box]
    below_title = start - headline
    ordered_looks = look.copy()
    ordered_looks.sort()
    counts = {
        "block_size": sums[0] / (stop - start),
        "images": images,
        "links": links,
        "nodes": node_end - node,
        "like_siblings": np.bincount(series)[series],
        "like_items": ordered_looks.searchsorted(look, "right") - ordered_looks.searchsorted(look),
        "blocks_below_title": np.maximum(below_title, 0),
        "blocks_above_title": np.maximum(-below_title, 0),
    }
    return {
        **_logarithms(counts),
        ("share_of_page", "share_of_prose"): np.sqrt(sums / whole),
        ("share_of_parent", "share_of_parents_prose"): sums / (sums.take(parent + count, axis=1) + 1),
        ("size_before", "prose_before"): before / whole,
        ("size_since_title", "prose_since_title"): (before - totals[:, headline, None]) / whole,
        ("size_after", "prose_after"): 1 - (before + sums) / whole,
        "position": start / count,
        "holds_title": (below_title <= 0) & (stop > headline),
        "above_title": stop <= headline,
        "before_best_group": stop <= groups.start[best],
        "after_best_group": start >= groups.stop[best],
        "in_best_group": (start >= groups.start[best]) & (stop <= groups.stop[best]),
        "is_first": start == groups.start[parent],
        "is_last": stop == groups.stop[parent],
    }


def _block_rows(page: Page, prose: Floats, prose_before: Floats, group_prose: Floats) -> _Rows:
    text, groups, blocks, shape, place = page.text, page.groups, page.blocks, page.shape, page.place
    all_prose = prose_before[-1] + 1
    first_node = np.concatenate(((0,), blocks.text_node[blocks.first_text], (len(blocks.nodes.tag),)))
    gaps = first_node[1:] - first_node[:-1]
    images = (blocks.nodes.tag == tags.IMG).nonzero()[0].searchsorted(first_node)
    passage = nearest(groups.parent, group_prose > _PASSAGE_SHARE * all_prose)[groups.of_block]
    stop = groups.stop[passage]
    peers, peer_size = np.bincount(shape)[shape], np.bincount(shape, page.size)[shape]
    counts = {
        "copies": text.copies,
        "same_openings": text.same_openings,
        "nodes_before": gaps[:-1],
        "nodes_after": gaps[1:],
        "images_before": images[1:-1] - images[:-2],
        "same_shape": peers,
        "shape_size": peer_size / peers,
        "from_passage_start": np.minimum(place - groups.start[passage], 20),
        "to_passage_end": np.minimum(stop - 1 - place, 20),
    }
    return {
        **_logarithms(counts),
        _ENDS_WITH: text.last_kind == _ENDING_KINDS,
        "opens_with_link": text.opens_with_link,
        "ends_with_link": text.ends_with_link,
        "is_loose": groups.block_box == groups.box[groups.of_block],
        "is_boilerplate": page.outline.is_boilerplate,
        "title_likeness": text.words[0] * np.minimum(page.size / (len(page.hints.title) + 1), 1),
        "passage_prose_after": (prose_before[stop] - prose_before[1:]) / (group_prose[passage] + 1),
        "shape_prose_share": np.bincount(shape, prose)[shape] / all_prose,
        "shape_link_share": np.bincount(shape, page.size * page.link_share)[shape] / peer_size,
    }
