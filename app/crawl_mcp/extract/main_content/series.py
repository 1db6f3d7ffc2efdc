"""Rules for a run of like boxes: the entries of a changelog, the cards of a listing, the rows of a file list."""

import re

import numpy as np

from crawl_mcp.extract.main_content.arrays import Flags, cover, indices, range_sums
from crawl_mcp.extract.main_content.page import Page
from crawl_mcp.extract.main_content.region import Region
from crawl_mcp.extract.main_content.threads import DATE

_FACT = re.compile(rf"\bv?\d+\.\d+|\b(?:19|20)\d\d\b|[$€£¥₹]\s*\d|\d\s*[€元円]|{DATE.pattern}", re.IGNORECASE)
_MAX_FACT_SIZE = 60
_MIN_CARDS = 3
_MIN_CARD_SHARE = 0.6
_MAX_DROPPED_SIZE = 1500
_MAX_CARD_SIZE = 400


class Series:
    """Each array runs over a page's groups. Siblings that look alike share a `number`."""

    def __init__(self, page: Page, keep: Flags) -> None:
        self.start, self.stop = page.groups.start, page.groups.stop
        self.number = page.item_series[len(keep) :]
        self._length = len(keep)
        self.has_text = range_sums(keep, self.start, self.stop) > 0
        kept = np.bincount(self.number, self.has_text)
        self.in_kept_series = ((kept >= 2) & (kept * 2 >= np.bincount(self.number)))[self.number]

    def blocks(self, chosen: Flags) -> Flags:
        return cover(self.start[chosen], self.stop[chosen], self._length) > 0


def complete_series(keep: Flags, page: Page, series: Series) -> None:
    """Where most items of a series stay, the rest keep the same parts as those do."""
    if np.count_nonzero(is_lost := series.in_kept_series & ~series.has_text):
        in_lost = series.blocks(is_lost)
        is_usual = np.bincount(page.shape, keep) * 2 > np.bincount(page.shape, ~in_lost)
        keep |= in_lost & is_usual[page.shape] & ~page.outline.is_boilerplate


def keep_item_facts(keep: Flags, page: Page, series: Series, region: Region) -> None:
    """A kept item keeps its heading, version, date and price, even from an <aside> or a <footer> of its own."""
    is_heading = page.outline.tagged("subheading")
    # Entries may also follow each other with no box of their own, each under a heading.
    found = is_heading.copy()
    found[1:] |= is_heading[:-1]
    found[:-1] |= is_heading[1:]
    before_kept = np.zeros(len(keep), np.bool_)
    before_kept[:-1] = keep[1:]
    before_kept[:-2] |= keep[2:]
    found &= before_kept
    if np.count_nonzero(is_kept := series.in_kept_series & series.has_text):
        found |= series.blocks(is_kept)
    found &= region.landmark & ~page.outline.is_named_boilerplate
    if not np.count_nonzero(found & ~keep):
        return
    # Each item has one, or it would be a single remark such as a byline.
    found &= np.bincount(page.shape, found)[page.shape] > 1
    keep |= found & is_heading & before_kept & (page.text.copies == 0)
    for block in indices(found & ~keep & (page.size < _MAX_FACT_SIZE) & page.text.has_digits):
        keep[block] = _FACT.search(page.blocks.text(block, block + 1)) is not None


def keep_cards(keep: Flags, page: Page, series: Series) -> None:
    """Terse cards in the marked content stay, unless they are only links, as in a menu."""
    outline = page.outline
    allowed = outline.in_content & outline.is_open & ~outline.named("comment")
    is_dropped = ~(keep | ((page.text.copies > 0) & (page.link_share > 0.5)))
    # Where much else was dropped too, the page is a busy one and its cards are more often offers and reviews.
    if not 0 < (dropped := page.size @ (allowed & is_dropped)) < _MAX_DROPPED_SIZE:
        return
    size, outside, facts = range_sums(
        np.array([page.size, ~allowed, page.link_share < 0.5]), series.start, series.stop
    )
    is_card = (size < _MAX_CARD_SIZE) & (outside == 0) & (facts > 0)
    is_card &= np.bincount(series.number, is_card)[series.number] >= _MIN_CARDS
    cards = series.blocks(is_card) & is_dropped
    if page.size @ cards >= _MIN_CARD_SHARE * dropped:
        keep |= cards
