"""One column of features for each block: its own, its neighbours' and those of the boxes around it."""

from functools import cache

import numpy as np

from crawl_mcp.extract.main_content.arrays import Floats, Ints, inherit_bits, nearest, range_sums, sigmoid
from crawl_mcp.extract.main_content.features import TAG_KINDS, Features
from crawl_mcp.extract.main_content.names import THEME_WORDS, THEMES

_NEIGHBOURS = (-2, -1, 1, 2)
_NEIGHBOUR_FEATURES = ("size", "prose", "link_share")
_ANCESTORS = ("box1", "box2", "box3", "part", "half")
# The features of a box that tell most about the blocks in it, and those that place it on the page.
_ANCESTOR_FEATURES = (
    *("size", "blocks", "line_size", "images", "headings", "like_siblings", "share_of_prose", "link_share"),
    *("votes", "holds_title", "share_of_parent", "prose_share", "copies"),
)
_PLACE_FEATURES = ("in_best_box", "after_best_box", "before_best_box", "above_title")
# Inline tags and <body>, the last five kinds, say nothing about what is within them.
_INHERITED = (*(theme.split()[0] for theme in THEMES), *(f"<{kind}>" for kind in ("other", *TAG_KINDS[:-5])))
_POOLED_FEATURES = (
    *("log_odds", "relative_probability"),
    *(f"log_odds{by:+}" for by in _NEIGHBOURS),
    *(f"{box}.{name}" for box in _ANCESTORS for name in ("content_share", "share_of_content")),
    *("shape.content_share", "shape.share_of_content", "since_sure_block", "until_sure_block"),
    *("content_before", "content_after", "in_best_fit", "best_fit", "content_size"),
)


def feature_names(page: Features) -> list[str]:
    """The rows of `in_context`, then those of `pooled_predictions`, then the network's features of a box."""
    page_names, block_names, box_names = page.row_names
    return [
        *(f"block.{name}" for name in block_names),
        *(f"page.{name}" for name in page_names),
        *(f"block{by:+}.{name}" for by in _NEIGHBOURS for name in _NEIGHBOUR_FEATURES),
        *(f"{box}.{name}" for box in _ANCESTORS for name in _ANCESTOR_FEATURES),
        *(f"own_box.{name}" for name in _PLACE_FEATURES),
        *(f"within.{name}" for name in _INHERITED),
        *(f"near.{name}" for name in _INHERITED[: len(THEMES)]),
        *(f"pooled.{name}" for name in _POOLED_FEATURES),
        *(f"box.{name}" for name in box_names),
    ]


@cache
def _rows(names: tuple[str, ...], wanted: tuple[str, ...]) -> list[int]:
    return [names.index(name) for name in wanted]


def surroundings(page: Features) -> list[Ints]:
    """For each block, the three boxes around it that each add text, then two that hold much of the page."""
    held = page.stop - page.start
    outer = page.parent[nearest(page.parent, held < held[page.parent])]
    first = nearest(page.parent, held > 1)[page.block_box]
    size = range_sums(page.size, page.start, page.stop)
    large = [nearest(page.parent, size > share * size[0])[first] for share in (0.08, 0.3)]
    return [first, outer[first], outer[outer[first]], *large]


def shifted(rows: Floats, by: int) -> Floats:
    return rows.take(np.arange(by, rows.shape[-1] + by), axis=-1, mode="clip")


def in_context(page: Features, around: list[Ints]) -> Floats:
    own = THEME_WORDS.bits(page.names) | (1 << (page.tag + len(THEMES)))
    size = range_sums(page.size, page.start, page.stop)
    # The names on a wrapper of the whole page, such as `has-sidebar`, say nothing about its parts.
    passed_on = np.where(size > 0.9 * size[0], own >> len(THEMES) << len(THEMES), own)
    inherited = inherit_bits(page.parent, passed_on)
    box = page.block_box
    near = own[box] | own[page.parent[box]] | own[around[0]]
    _, block_names, box_names = page.row_names
    neighbours = page.block[_rows(block_names, _NEIGHBOUR_FEATURES)]
    ancestors = page.box[_rows(box_names, _ANCESTOR_FEATURES)]
    return np.vstack(
        [
            page.block,
            page.page[:, None].repeat(len(box), axis=1),
            *(shifted(neighbours, by) for by in _NEIGHBOURS),
            *(ancestors.take(boxes, axis=1) for boxes in around),
            page.box[_rows(box_names, _PLACE_FEATURES)].take(box, axis=1),
            _bits(inherited[box], len(_INHERITED)),
            _bits(near, len(THEMES)),
        ],
        dtype=np.float32,
    )


def _bits(values: Ints, count: int) -> Ints:
    return np.unpackbits(values.astype("<i8").view(np.uint8).reshape(-1, 8), 1, count, "little").T


def pooled_predictions(page: Features, around: list[Ints], odds: Floats) -> Floats:
    """A first opinion of each block, pooled over its neighbours, its look-alikes and the boxes around it."""
    probability = sigmoid(odds)
    mass = probability * page.size
    total = mass.sum() + 1
    held_mass, held_size = range_sums(np.array([mass, page.size]), page.start, page.stop)
    purity, share = held_mass / held_size, held_mass / total
    fit = 2 * held_mass / (held_size + total)
    best = fit.argmax()
    place = np.arange(len(odds))
    is_sure = probability > 0.6 * probability.max()
    before = np.append(-1, np.maximum.accumulate(np.where(is_sure, place, -1))[:-1])
    after = np.append(np.minimum.accumulate(np.where(is_sure, place, len(place))[::-1])[-2::-1], len(place))
    mass_before = mass.cumsum() - mass
    shape_mass = np.bincount(page.shape, mass)
    return np.vstack(
        [
            odds,
            probability / (fit[best] + 0.01),
            *(shifted(odds, by) for by in _NEIGHBOURS),
            *(pooled[boxes] for boxes in around for pooled in (purity, share)),
            (shape_mass / np.bincount(page.shape, page.size))[page.shape],
            shape_mass[page.shape] / total,
            np.where(before < 0, 1000, place - before),
            np.where(after == len(place), 1000, after - place),
            mass_before / total,
            1 - (mass_before + mass) / total,
            (place >= page.start[best]) & (place < page.stop[best]),
            np.full(len(place), fit[best]),
            np.full(len(place), total),
        ],
        dtype=np.float32,
    )
