"""Rules for a run of like boxes: the entries of a changelog, the cards of a listing, the rows of a file list."""

import re
from dataclasses import dataclass

import numpy as np

from crawl_mcp.extract.main_content.arrays import Flags, Ints, cover, indices, range_sums
from crawl_mcp.extract.main_content.features import Features
from crawl_mcp.extract.main_content.outline import Outline
from crawl_mcp.extract.main_content.region import Region
from crawl_mcp.extract.main_content.threads import DATE

_FACT = re.compile(rf"\bv?\d+\.\d+|\b(?:19|20)\d\d\b|[$€£¥₹]\s*\d|\d\s*[€元円]|{DATE.pattern}", re.IGNORECASE)
_MAX_FACT_SIZE = 60
_MIN_CARDS = 3
_MIN_CARD_SHARE = 0.6
_MAX_DROPPED_SIZE = 1500
_MAX_CARD_SIZE = 400


@dataclass(frozen=True, slots=True)
class Items:
    """Boxes of several blocks, each with the number that it shares with its like siblings."""

    start: Ints
    stop: Ints
    series: Ints

    def blocks(self, chosen: Flags, length: int) -> Flags:
        return cover(self.start[chosen], self.stop[chosen], length) > 0


def find_items(page: Features) -> Items:
    held = page.stop - page.start
    boxes = ((held > 1) & (held < held[page.parent])).nonzero()[0]
    look = page.names.style[boxes] * (page.tag.max() + 1) + page.tag[boxes]
    series = np.unique(page.parent[boxes] * (look.max(initial=0) + 1) + look, return_inverse=True)[1]
    return Items(page.start[boxes], page.stop[boxes], series)


def complete_series(keep: Flags, page: Features, outline: Outline, items: Items) -> None:
    """Where most items of a series stay, the rest keep the same parts as those do."""
    has_text = range_sums(keep, items.start, items.stop) > 0
    in_lost = items.blocks(~has_text & _is_mostly(has_text, items), len(keep))
    is_usual = np.bincount(page.shape, keep) * 2 > np.bincount(page.shape, ~in_lost)
    keep |= in_lost & is_usual[page.shape] & ~outline.is_boilerplate


def keep_item_facts(keep: Flags, page: Features, outline: Outline, items: Items, region: Region) -> None:
    """A kept item keeps its heading, version, date and price, even from an <aside> or a <footer> of its own."""
    has_text = range_sums(keep, items.start, items.stop) > 0
    in_item = items.blocks(has_text & _is_mostly(has_text, items), len(keep))
    # Entries may also follow each other with no box of their own, each under a heading.
    is_heading = outline.level > 1
    beside_heading = is_heading | np.append(is_heading[1:], False) | np.append(False, is_heading[:-1])
    before_kept = np.append(keep[1:], False) | np.append(keep[2:], [False, False])[: len(keep)]
    found = region.landmark & (in_item | (beside_heading & before_kept)) & ~outline.is_named_boilerplate
    # Each item has one, or it would be a single remark such as a byline.
    found &= np.bincount(page.shape, found)[page.shape] > 1
    keep |= found & is_heading & before_kept & (page.row("copies") == 0)
    for block in indices(found & ~keep & (page.size < _MAX_FACT_SIZE) & (page.row("digit_share") > 0)):
        keep[block] = _FACT.search(outline.blocks.text(block, block + 1)) is not None


def keep_cards(keep: Flags, page: Features, outline: Outline, items: Items) -> None:
    """Terse cards in the marked content stay, unless they are only links, as in a menu."""
    allowed = outline.in_content & ~outline.is_boilerplate & ~outline.is_named_boilerplate
    allowed &= ~outline.named("comment")
    size, outside, facts = range_sums(
        np.array([page.size, ~allowed, page.link_share < 0.5]), items.start, items.stop
    )
    is_card = (size < _MAX_CARD_SIZE) & (outside == 0) & (facts > 0)
    is_card &= np.bincount(items.series, is_card)[items.series] >= _MIN_CARDS
    is_button = (page.row("copies") > 0) & (page.link_share > 0.5)
    cards = items.blocks(is_card, len(keep)) & ~is_button & ~keep
    # Where much else was dropped too, the page is a busy one and its cards are more often offers and reviews.
    dropped = page.size @ (allowed & ~keep & ~is_button)
    if page.size @ cards >= _MIN_CARD_SHARE * dropped and dropped < _MAX_DROPPED_SIZE:
        keep |= cards


def _is_mostly(flags: Flags, items: Items) -> Flags:
    """For each item, whether at least two of its series, and half, have the flag."""
    count = np.bincount(items.series, flags)
    mostly: Flags = ((count >= 2) & (count * 2 >= np.bincount(items.series)))[items.series]
    return mostly
