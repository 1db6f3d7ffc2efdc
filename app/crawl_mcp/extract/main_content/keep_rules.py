"""What readers count on and a score would not notice. Each rule only adds to the blocks that are kept."""

import re

import numpy as np

from crawl_mcp.extract.main_content.arrays import Flags, Floats, cover, range_sums
from crawl_mcp.extract.main_content.blocks import Blocks
from crawl_mcp.extract.main_content.features import Features
from crawl_mcp.extract.main_content.outline import Outline

_NEAR_BLOCKS = 3
_TECHNICAL_CODE_BLOCKS = 2
_PARAGRAPH_SIZE = 80
_LEFTOVER_SIZE = 150
_PRICE = re.compile(r"[$€£¥₹￥₩]\s*\d|\d\s*[$€£元円₽]|\d\s*(?:USD|EUR|GBP|CHF|kr|zł)\b")
_PRICE_REACH_BLOCKS = 12


def complete_series(keep: Flags, page: Features, outline: Outline) -> None:
    """Where most posts or items of a series stay, the rest keep the same parts as those do."""
    held = page.stop - page.start
    items = ((held > 1) & (held < held[page.parent])).nonzero()[0]
    look = page.names.style[items] * (page.tag.max() + 1) + page.tag[items]
    series = np.unique(page.parent[items] * (look.max(initial=0) + 1) + look, return_inverse=True)[1]
    start, stop = page.start[items], page.stop[items]
    has_text = range_sums(keep, start, stop) > 0
    present = np.bincount(series, has_text)
    is_lost = ~has_text & ((present >= 2) & (present * 2 >= np.bincount(series)))[series]
    in_lost = cover(start[is_lost], stop[is_lost], len(keep)) > 0
    is_usual = np.bincount(page.shape, keep) * 2 > np.bincount(page.shape, ~in_lost)
    keep |= in_lost & is_usual[page.shape] & ~outline.is_boilerplate


def fill_gaps(keep: Flags, page: Features, outline: Outline, probabilities: Floats) -> None:
    """Code, tables and paragraphs amid kept text stay, and so does the heading above it."""
    place = np.arange(len(keep))
    before = np.maximum.accumulate(np.where(keep, place, -1))
    after = np.minimum.accumulate(np.where(keep, place, len(keep))[::-1])[::-1]
    is_gap = (before >= 0) & (after < len(keep)) & (after - before <= _NEAR_BLOCKS + 1)
    # In a page of code examples, a label or a one-line note between them is part of the instructions.
    is_technical = np.count_nonzero(keep & outline.is_code) >= _TECHNICAL_CODE_BLOCKS
    is_paragraph = (after - before == 2) & (page.size > _PARAGRAPH_SIZE) & (probabilities > 0.15)
    belongs = outline.is_structured | is_paragraph | (is_technical & (probabilities > 0.05))
    keep |= is_gap & belongs & ~outline.is_boilerplate & (page.link_share < 0.5)
    follows = (before >= 0) & (place - before <= _NEAR_BLOCKS) & (probabilities > 0.03)
    keep |= follows & outline.is_structured & ~outline.is_boilerplate & (page.link_share < 0.5)
    keep |= outline.is_footnote & ~outline.is_boilerplate & (before >= 0)
    may_lead = (outline.level > 0) & ~outline.is_boilerplate
    is_likely = (probabilities[:-1] > 0.1) | outline.is_structured[1:]
    keep[:-1] |= may_lead[:-1] & is_likely & keep[1:]


def keep_title(keep: Flags, page: Features, outline: Outline) -> None:
    titles = outline.level == 1
    if titles[page.headline]:
        keep[page.headline] = True
    elif not (titles & keep).any():
        # An <h1> that is a link or sits in the banner is the site's name.
        found = (titles & ~outline.is_boilerplate & (page.link_share < 0.5)).nonzero()[0]
        keep[found[: max(found.searchsorted(keep.argmax()), 1)][-1:]] = True


def keep_price(keep: Flags, page: Features, outline: Outline, blocks: Blocks) -> None:
    """The first price under the title is the product's own."""
    for block in range(page.headline + 1, min(page.headline + _PRICE_REACH_BLOCKS, len(keep))):
        if page.size[block] < _PARAGRAPH_SIZE and not outline.is_boilerplate[block]:
            first, stop = blocks.text_block.searchsorted([block, block + 1])
            if _PRICE.search("".join(blocks.texts[first:stop])):
                keep[block] = True
                return


def keep_leftovers(keep: Flags, page: Features, outline: Outline) -> None:
    """A few more lines of the marked content cost little, and may be the address or the download."""
    leftovers = outline.in_content & ~outline.is_boilerplate & ~keep
    if page.size @ leftovers <= _LEFTOVER_SIZE:
        keep |= leftovers
