"""A page as the network sees it: blocks, and the groups that hold several of them.

Boxes that wrap the same blocks count as one nest, however many a site's framework piles up.
"""

from typing import NamedTuple

import numpy as np

from crawl_mcp.extract.main_content.arrays import Floats, Ints
from crawl_mcp.extract.main_content.features import TAG_KINDS, Features
from crawl_mcp.extract.main_content.names import look_up

TAG_TOKENS = len(TAG_KINDS) + 1


class Graph(NamedTuple):
    """Feature arrays have one row for each item. A field's first word names the items that it runs over."""

    token: Ints  # a tag or a word of a name
    token_nest: Ints
    token_weight: Floats
    nest_features: Floats
    block_features: Floats
    block_size: Floats
    block_nest: Ints
    block_group: Ints
    block_shape: Ints
    block_before: Ints
    block_after: Ints
    group_nest: Ints
    group_parent: Ints
    group_root: Ints
    group_start: Ints
    group_stop: Ints


def graph_of(page: Features, vocabulary: Ints) -> Graph:
    held = page.stop - page.start
    opens_nest = held < held[page.parent]
    opens_nest[0] = True
    outermost = opens_nest.nonzero()[0]
    nest_of_box = opens_nest.cumsum() - 1
    nest_parent = nest_of_box[page.parent[outermost]]
    is_group = held[outermost] > 1
    is_group[0] = True
    group_nest = is_group.nonzero()[0]
    group_of_nest = is_group.cumsum() - 1
    group_of_nest = np.where(is_group, group_of_nest, group_of_nest[nest_parent])

    word = look_up(vocabulary, page.names.stems)
    known = word > 0
    kinds = TAG_TOKENS + len(vocabulary)
    keys = [
        nest_of_box * kinds + page.tag,
        nest_of_box[page.names.stem_box[known]] * kinds + word[known] + TAG_TOKENS - 1,
    ]
    pairs = np.sort(np.concatenate(keys))
    token_nest, token = np.divmod(pairs[np.diff(pairs, prepend=-1) > 0], kinds)
    weight = np.where(token < TAG_TOKENS, 1, np.bincount(token_nest)[token_nest] ** -0.3)

    # What is said of a nest's siblings comes from its outermost box, and of its children from its innermost.
    innermost = np.append(outermost[1:], len(held)) - 1
    features = np.maximum(page.box.take(outermost, axis=1), page.box.take(innermost, axis=1))
    place = np.arange(len(page.size))
    block_nest = nest_of_box[page.block_box]
    return Graph(
        token=token,
        token_nest=token_nest,
        token_weight=weight.astype(np.float32)[:, None],
        nest_features=np.vstack([features, page.page[:, None].repeat(len(outermost), axis=1)]).T,
        block_features=page.block.T,
        block_size=(page.size**0.75 / 30).astype(np.float32)[:, None],
        block_nest=block_nest,
        block_group=group_of_nest[block_nest],
        block_shape=page.shape,
        block_before=np.maximum(place - 1, 0),
        block_after=np.minimum(place + 1, len(place) - 1),
        group_nest=group_nest,
        group_parent=group_of_nest[nest_parent[group_nest]],
        group_root=np.zeros_like(group_nest),
        group_start=page.start[outermost[group_nest]],
        group_stop=page.stop[outermost[group_nest]],
    )
