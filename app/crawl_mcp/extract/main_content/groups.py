"""A page's tree, reduced to its blocks and the groups that hold several of them.

Boxes that wrap the same blocks count as one, however many a site's framework piles up.
An item is a block or a group. Arrays over items list the blocks first.
"""

from typing import NamedTuple

import numpy as np

from crawl_mcp.extract.main_content.arrays import Ints
from crawl_mcp.extract.main_content.blocks import Blocks


class Groups(NamedTuple):
    # For each group, in document order. The first is the whole page, and is its own parent.
    box: Ints  # the outermost
    parent: Ints
    start: Ints
    stop: Ints
    # For each block:
    of_block: Ints  # the smallest group around it
    block_box: Ints  # its outermost box, or that of its group if it has none to itself
    # For each box:
    item_of_box: Ints


def find_groups(blocks: Blocks) -> Groups:
    parent, count = blocks.box_parent, len(blocks)
    held = blocks.stop - blocks.start
    is_outermost = held < held[parent]
    is_outermost[0] = True
    has_several = held >= min(2, count)
    opens_group = is_outermost & has_several
    box = opens_group.nonzero()[0]
    group = opens_group.cumsum() - 1
    block_box = is_outermost.nonzero()[0][is_outermost.cumsum()[blocks.box] - 1]
    return Groups(
        box=box,
        parent=group[parent[box]],
        start=blocks.start[box],
        stop=blocks.stop[box],
        of_block=group[np.where(has_several[block_box], block_box, parent[block_box])],
        block_box=block_box,
        item_of_box=np.where(has_several, group + count, blocks.start),
    )
