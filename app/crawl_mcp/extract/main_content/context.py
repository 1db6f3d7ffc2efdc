"""One column of features for each block: its own, its neighbours' and those of the boxes around it."""

import numpy as np

from crawl_mcp.extract.main_content.arrays import Floats, Ints, nearest, range_sums, sigmoid
from crawl_mcp.extract.main_content.features import TAG_KINDS, Features
from crawl_mcp.extract.main_content.names import THEMES, theme_bits

# Size, prose and link share.
_NEIGHBOUR_ROWS = [0, 1, 16]
# The features of a box that tell most about the blocks in it, and those that place it beside the best box.
_PLACE_ROWS = slice(27, 31)
_ANCESTOR_ROWS = [0, 2, 3, 4, 6, 7, 13, 14, 15, 16, 17, 19, 24]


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
    own = theme_bits(page.names) | (1 << (page.tag + len(THEMES)))
    size = range_sums(page.size, page.start, page.stop)
    # The names on a wrapper of the whole page, such as `has-sidebar`, say nothing about its parts.
    inherited = np.where(size > 0.9 * size[0], own >> len(THEMES) << len(THEMES), own)
    jump = page.parent
    while jump.any():
        inherited |= inherited[jump]
        jump = jump[jump]
    box = page.block_box
    near = own[box] | own[page.parent[box]] | own[around[0]]
    neighbours, ancestors = page.block[_NEIGHBOUR_ROWS], page.box[_ANCESTOR_ROWS]
    return np.vstack(
        [
            page.block,
            page.page[:, None].repeat(len(box), axis=1),
            *(shifted(neighbours, by) for by in (-2, -1, 1, 2)),
            *(ancestors.take(boxes, axis=1) for boxes in around),
            page.box[_PLACE_ROWS].take(box, axis=1),
            _bits(inherited[box], len(THEMES) + len(TAG_KINDS) - 4),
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
            *(shifted(odds, by) for by in (-2, -1, 1, 2)),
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
