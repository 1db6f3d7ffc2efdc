"""A page as the network sees it: the features and tokens of its blocks and groups, and how they are linked."""

from typing import NamedTuple

import numpy as np

from crawl_mcp.extract.main_content import tags
from crawl_mcp.extract.main_content.arrays import Floats, Ints, range_sums
from crawl_mcp.extract.main_content.features import describe
from crawl_mcp.extract.main_content.names import look_up
from crawl_mcp.extract.main_content.page import Page

TAG_KINDS = (
    *("p", "h1", "h2", "h3", "h4 h5 h6", "ul ol", "li", "table", "tr", "td th", "pre code", "blockquote"),
    *("dl dt dd", "figure figcaption", "a", "article", "main", "section", "nav menu", "header", "footer"),
    *("aside", "form label fieldset", "details summary", "span font", "b strong", "i em small"),
    *("time address cite", "body"),
)
_TAG_KIND = tags.tag_kinds(*TAG_KINDS)
TAG_TOKENS = len(TAG_KINDS) + 1
_TOKEN_BITS = 16


class Graph(NamedTuple):
    """A field's first word names what it runs over. Training joins several pages into one graph."""

    token: Ints  # a tag or a word of a name
    token_item: Ints
    token_weight: Floats
    page_features: Floats
    block_features: Floats
    block_size: Floats
    block_group: Ints
    block_shape: Ints
    block_before: Ints
    block_after: Ints
    shape_size: Floats
    group_features: Floats
    group_size: Floats
    group_page: Ints
    group_parent: Ints
    group_root: Ints
    group_start: Ints
    group_stop: Ints


def graph_of(page: Page, vocabulary: Ints) -> Graph:
    features, groups, count = describe(page), page.groups, len(page.size)
    token_item, token = _tokens(page, vocabulary)
    zeros = np.zeros(len(groups.box), np.intp)
    size = page.size**0.75 / 30
    # The shapes' numbers, without gaps.
    shape_size = np.bincount(page.shape, size)
    is_used = shape_size > 0
    return Graph(
        token=token,
        token_item=token_item,
        token_weight=_column(np.bincount(token_item)[token_item]) ** -0.3,
        page_features=features.page.T,
        block_features=np.concatenate((features.item[:, :count], features.block)).T,
        block_size=_column(size),
        block_group=groups.of_block,
        block_shape=(is_used.cumsum() - 1)[page.shape],
        block_before=np.maximum(page.place - 1, 0),
        block_after=np.minimum(page.place + 1, count - 1),
        shape_size=_column(shape_size[is_used]),
        group_size=_column(range_sums(size, groups.start, groups.stop)),
        group_features=np.concatenate((features.item[:, count:], features.group)).T,
        group_page=zeros,
        group_parent=groups.parent,
        group_root=zeros,
        group_start=groups.start,
        group_stop=groups.stop,
    )


def _column(values: Floats | Ints) -> Floats:
    return values.astype(np.float32)[:, None]


def _tokens(page: Page, vocabulary: Ints) -> tuple[Ints, Ints]:
    """Each distinct pair of an item and a token of its boxes. A <div> and an unknown word say nothing."""
    names, kind = page.names, _TAG_KIND[page.outline.box_tag]
    word = look_up(vocabulary, names.stems)
    is_known = word > 0
    # The known words of a name are a run, which is copied for each box that bears the name.
    counts = np.bincount(names.stem_name[is_known], minlength=names.count)
    copied = counts[names.box_name]
    ends = copied.cumsum()
    places = (counts.cumsum()[names.box_name] - ends).repeat(copied) + np.arange(ends[-1])
    item = page.groups.item_of_box << _TOKEN_BITS
    words = (item + (TAG_TOKENS - 1)).repeat(copied) + word[is_known][places]
    pairs = np.concatenate(((-1,), (item + kind)[kind > 0], words))
    pairs.sort()
    pairs = pairs[1:][pairs[1:] != pairs[:-1]]
    return pairs >> _TOKEN_BITS, pairs & ((1 << _TOKEN_BITS) - 1)
