"""Decides which blocks stay: the model's choice, and then the rules that amend it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from crawl_mcp.extract.main_content.arrays import Flags, Floats
from crawl_mcp.extract.main_content.article import article_blocks
from crawl_mcp.extract.main_content.blocks import Blocks
from crawl_mcp.extract.main_content.consent import consent_blocks
from crawl_mcp.extract.main_content.drop_rules import drop_copies, drop_notices, drop_signatures
from crawl_mcp.extract.main_content.faq import FAQ_CLASS
from crawl_mcp.extract.main_content.features import Features, describe
from crawl_mcp.extract.main_content.hints import Hints
from crawl_mcp.extract.main_content.keep_rules import (
    fill_gaps,
    keep_definitions,
    keep_holes,
    keep_inserts,
    keep_leftovers,
    keep_product_facts,
    keep_summary,
    keep_tables,
    keep_title,
)
from crawl_mcp.extract.main_content.model import Model
from crawl_mcp.extract.main_content.names import read_names
from crawl_mcp.extract.main_content.outline import Outline, outline_of
from crawl_mcp.extract.main_content.region import Region, region_of
from crawl_mcp.extract.main_content.series import complete_series, find_items, keep_cards, keep_item_facts
from crawl_mcp.extract.main_content.threads import keep_posts

# A larger page is a book or a data dump, unlike any that the model has seen.
_MAX_MODEL_BLOCKS = 10_000
_MAX_MODEL_NODES = 150_000
_SMALL_PAGE_SIZE = 600
_PLAIN_PAGE_STYLES = 4
# Dropping the answer is worse than keeping a menu, so doubt lowers the bar further than F1 alone would.
_LENIENCE = 1.7
# A short story that is plain to see must not be buried under many doubtful teasers.
_MIN_SHARE_OF_BEST = 0.3
_MAX_EXPECTED_LOSS = 0.04
_MIN_PROBABILITY = 0.15
# Text outside the box of a story is nearly always teasers for other stories.
_MIN_OUTSIDE_PROBABILITY = 0.6


@dataclass(frozen=True, slots=True)
class Choice:
    keep: Flags
    posts: Sequence[int] = ()  # the boxes of a thread's posts


def choose_main(blocks: Blocks, hints: Hints, model: Model) -> Choice:
    if _is_huge(blocks):
        return Choice(~_plain_outline(blocks).is_boilerplate)
    page = describe(blocks, hints)
    return _choose(blocks, hints, page, model.probabilities(page))


def _choose(blocks: Blocks, hints: Hints, page: Features, probabilities: Floats) -> Choice:
    outline = outline_of(blocks, page.names, page.size)
    is_consent = consent_blocks(outline, hints.title)
    probabilities = probabilities * ~is_consent
    if is_plain := _is_plain(page, outline):
        keep = _plain_choice(page, outline, probabilities)
    else:
        keep = _likely_blocks(page, probabilities)
    if not keep.any():
        keep = _or_all(~outline.is_boilerplate)
    region, items = region_of(keep, page, outline), find_items(page)
    posts = keep_posts(keep, page, outline, hints)
    if not len(posts):
        if hints.is_story and not (hints.is_forum or is_plain):
            keep &= region.landmark | (probabilities > _MIN_OUTSIDE_PROBABILITY)
        # An article is one run of text, and the model seldom misses a part of it.
        if not hints.traits["declares_article"]:
            keep |= _doubtful_blocks(page, outline, region, hints, probabilities)
        keep_holes(keep, page, outline, region, probabilities)
    # Off a forum, posts with authors and dates may be releases or reviews.
    is_thread = len(posts) > 0 and hints.is_forum
    if not is_thread:
        keep_inserts(keep, page, outline, region)
        keep_item_facts(keep, page, outline, items, region)
        keep_summary(keep, page, outline)
    if not hints.is_article or hints.traits["declares_product"]:
        keep_product_facts(keep, page, outline)
    if not hints.is_article and not len(posts):
        keep_tables(keep, outline)
        keep_cards(keep, page, outline, items)
        keep_leftovers(keep, page, outline)
    if hints.faq_scripts:
        restored = [node.mem_id for node in blocks.nodes.all[0].css(f".{FAQ_CLASS}")]
        keep |= blocks.holding(np.isin(blocks.nodes.mem_id, restored))
    complete_series(keep, page, outline, items)
    if is_thread:
        # The gaps between posts hold profiles and repeated subject lines.
        keep |= outline.is_code & region.amid & ~outline.is_boilerplate
        drop_signatures(keep, outline)
    else:
        fill_gaps(keep, page, outline, probabilities)
    drop_copies(keep, page, outline, probabilities)
    if hints.is_story and not len(posts):
        drop_notices(keep, page, outline, probabilities)
    keep_definitions(keep, page, outline)
    keep_title(keep, page, outline)
    return Choice(keep & ~is_consent, posts.tolist())


def _likely_blocks(page: Features, probabilities: Floats) -> Flags:
    expected_f1 = _best_expected_f1(probabilities, page.size)
    # A block raises the expected F1 just when its probability is above half of that figure.
    keep: Flags = probabilities > max(expected_f1**_LENIENCE / 2, _MIN_SHARE_OF_BEST * probabilities.max())
    return keep


def _doubtful_blocks(
    page: Features, outline: Outline, region: Region, hints: Hints, probabilities: Floats
) -> Flags:
    """The likeliest blocks, until the content expected in the rest is a small share of the whole."""
    allowed = ~outline.is_boilerplate & ~outline.is_named_boilerplate & ~outline.named("review")
    if hints.is_story and not hints.traits["declares_product"]:
        allowed &= (region.body | region.amid) & ~outline.named("comment")
    order = probabilities.argsort(kind="stable")
    expected = (probabilities * page.size * allowed)[order].cumsum()
    bar = probabilities[order[expected.searchsorted(_MAX_EXPECTED_LOSS * expected[-1])]]
    # A label that every card repeats is not worth the doubt, but two cards may have the same price.
    allowed &= (page.row("is_repeat") == 0) | (page.row("digit_share") > 0)
    doubtful: Flags = allowed & (probabilities >= max(bar, _MIN_PROBABILITY))
    return doubtful


def choose_article(blocks: Blocks, hints: Hints, model: Model) -> Choice:
    keep = article_blocks(blocks) & (allowed := all_but_consent(blocks, hints))
    if not keep.any() or _is_huge(blocks):
        return choose_main(blocks, hints, model)
    page = describe(blocks, hints)
    outline = outline_of(blocks, page.names, page.size)
    keep_inserts(keep, page, outline, region_of(keep, page, outline))
    fill_gaps(keep, page, outline, np.ones(len(keep)))
    keep_definitions(keep, page, outline)
    keep_title(keep, page, outline)
    return Choice(keep & allowed)


def all_but_consent(blocks: Blocks, hints: Hints) -> Flags:
    return ~consent_blocks(_plain_outline(blocks), hints.title)


def _plain_outline(blocks: Blocks) -> Outline:
    size = np.bincount(blocks.text_block, [len(text) for text in blocks.texts]).astype(float)
    return outline_of(blocks, read_names(blocks), size)


def _is_huge(blocks: Blocks) -> bool:
    return len(blocks) > _MAX_MODEL_BLOCKS or len(blocks.nodes.all) > _MAX_MODEL_NODES


def _or_all(keep: Flags) -> Flags:
    return keep if keep.any() else ~keep


def _best_expected_f1(probabilities: Floats, size: Floats) -> float:
    order = (-probabilities).argsort()
    hits = (probabilities * size)[order].cumsum()
    return float((2 * hits / (size[order].cumsum() + hits[-1])).max())


def _is_plain(page: Features, outline: Outline) -> bool:
    """Little markup or little text leaves the model little to go by, and the reader little to wade through."""
    is_small = (
        page.size.sum() < 2 * _SMALL_PAGE_SIZE and page.size @ ~outline.is_boilerplate < _SMALL_PAGE_SIZE
    )
    return bool(is_small or page.names.style.max() <= _PLAIN_PAGE_STYLES)


def _plain_choice(page: Features, outline: Outline, probabilities: Floats) -> Flags:
    body = ~outline.is_boilerplate
    titles = (body & (outline.level == 1)).nonzero()[0]
    above_title = np.arange(len(body)) < (titles[0] if len(titles) else 0)
    outside = ~outline.in_content & (outline.in_content & body).any()
    # Links among the text are content unless the page is long enough for the model to know better.
    is_rejected = (
        (probabilities < 0.02) & (page.size.sum() > 2 * _SMALL_PAGE_SIZE) & (probabilities.max() > 0.9)
    )
    is_menu = (page.link_share > 0.7) & (above_title | outside | is_rejected)
    keep: Flags = (body & ~is_menu) | (
        probabilities > np.where(outline.in_content, 0.3, 0.7)
    ) & ~outline.is_menu
    return keep
