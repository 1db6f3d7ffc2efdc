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
from crawl_mcp.extract.main_content.groups import find_groups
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
from crawl_mcp.extract.main_content.page import Page, measure_page
from crawl_mcp.extract.main_content.region import Region, region_of
from crawl_mcp.extract.main_content.series import Series, complete_series, keep_cards, keep_item_facts
from crawl_mcp.extract.main_content.threads import keep_posts

# A larger page is a book or a data dump, unlike any that the model has seen.
_MAX_MODEL_BLOCKS = 10_000
_MAX_MODEL_NODES = 150_000
_SMALL_PAGE_SIZE = 600
_PLAIN_PAGE_STYLES = 4
# With more styles, a page with little text is a site's template around a short post.
_SMALL_PAGE_STYLES = 24
# Dropping the answer is worse than keeping a menu, so doubt lowers the bar further than F1 alone would.
_LENIENCE = 3.2
_BAR_FACTOR = 0.6
_MAX_BAR = 0.5
# A short story that is plain to see must not be buried under many doubtful teasers.
_ARTICLE_SHARE_OF_BEST = 0.4
_STORY_SHARE_OF_BEST = 0.3
_OTHER_SHARE_OF_BEST = 0.15
_MAX_EXPECTED_LOSS = 0.06
_MIN_PROBABILITY = 0.1
# Text outside the box of a story is nearly always teasers for other stories.
_MIN_OUTSIDE_PROBABILITY = 0.6


@dataclass(frozen=True, slots=True)
class Choice:
    keep: Flags
    posts: Sequence[int] = ()  # the boxes of a thread's posts


def choose_main(blocks: Blocks, hints: Hints, model: Model) -> Choice:
    if _is_huge(blocks):
        return Choice(~_plain_outline(blocks).is_boilerplate)
    page = measure_page(blocks, hints)
    return _choose(page, model.probabilities(page))


def _choose(page: Page, probabilities: Floats) -> Choice:
    blocks, hints, outline = page.blocks, page.hints, page.outline
    is_consent = consent_blocks(outline, hints.title)
    probabilities = probabilities * ~is_consent
    is_plain = _is_plain(page)
    keep = _plain_choice(page, probabilities) if is_plain else _likely_blocks(page, probabilities)
    if not keep.any():
        keep = _or_all(~outline.is_boilerplate)
    region = region_of(keep, page)
    posts = keep_posts(keep, page)
    if not len(posts):
        if hints.is_story and not (hints.is_forum or is_plain):
            keep &= region.landmark | (probabilities > _MIN_OUTSIDE_PROBABILITY)
        # An article is one run of text, and the model seldom misses a part of it.
        if not hints.traits["declares_article"]:
            keep |= _doubtful_blocks(page, region, probabilities)
        keep_holes(keep, page, region, probabilities)
    # Off a forum, posts with authors and dates may be releases or reviews.
    is_thread = len(posts) > 0 and hints.is_forum
    series = Series(page, keep)
    if not is_thread:
        keep_inserts(keep, page, region)
        keep_item_facts(keep, page, series, region)
        keep_summary(keep, page)
    if not hints.is_article or hints.traits["declares_product"]:
        keep_product_facts(keep, page)
    if not hints.is_article and not len(posts):
        keep_tables(keep, page)
        keep_cards(keep, page, series)
        keep_leftovers(keep, page)
    if hints.faq_scripts:
        restored = [node.mem_id for node in blocks.nodes.all[0].css(f".{FAQ_CLASS}")]
        keep |= blocks.holding(np.isin(blocks.nodes.mem_id, restored))
    complete_series(keep, page, series)
    if is_thread:
        # The gaps between posts hold profiles and repeated subject lines.
        keep |= outline.tagged("pre") & region.amid & ~outline.is_boilerplate
        drop_signatures(keep, page)
    else:
        fill_gaps(keep, page, probabilities)
    if not is_plain:
        drop_copies(keep, page, probabilities)
    if hints.is_story and not len(posts):
        drop_notices(keep, page, probabilities)
    keep_definitions(keep, page)
    keep_title(keep, page)
    return Choice(keep & ~is_consent, posts.tolist())


def _likely_blocks(page: Page, probabilities: Floats) -> Flags:
    """The bar is high where the model expects a high F1, and low where it is unsure of the page."""
    bar = min(_BAR_FACTOR * _best_expected_f1(probabilities, page.size) ** _LENIENCE, _MAX_BAR)
    share = _STORY_SHARE_OF_BEST if page.hints.is_story else _OTHER_SHARE_OF_BEST
    if page.hints.is_article:
        share = _ARTICLE_SHARE_OF_BEST
    keep: Flags = probabilities > max(bar, share * probabilities.max())
    return keep


def _doubtful_blocks(page: Page, region: Region, probabilities: Floats) -> Flags:
    """The likeliest blocks, until the content expected in the rest is a small share of the whole."""
    hints, outline = page.hints, page.outline
    allowed = outline.is_open & ~outline.named("review")
    if hints.is_story and not hints.traits["declares_product"]:
        allowed &= (region.body | region.amid) & ~outline.named("comment")
    order = probabilities.argsort(kind="stable")
    expected = (probabilities * page.size * allowed)[order].cumsum()
    bar = probabilities[order[expected.searchsorted(_MAX_EXPECTED_LOSS * expected[-1])]]
    # A label that every card repeats is not worth the doubt, but two cards may have the same price.
    allowed &= ~page.text.is_repeat | page.text.has_digits
    doubtful: Flags = allowed & (probabilities >= max(bar, _MIN_PROBABILITY))
    return doubtful


def choose_article(blocks: Blocks, hints: Hints, model: Model) -> Choice:
    keep = article_blocks(blocks) & (allowed := all_but_consent(blocks, hints))
    if not keep.any() or _is_huge(blocks):
        return choose_main(blocks, hints, model)
    page = measure_page(blocks, hints)
    keep_inserts(keep, page, region_of(keep, page))
    fill_gaps(keep, page, np.ones(len(keep)))
    keep_definitions(keep, page)
    keep_title(keep, page)
    return Choice(keep & allowed)


def all_but_consent(blocks: Blocks, hints: Hints) -> Flags:
    return ~consent_blocks(_plain_outline(blocks), hints.title)


def _plain_outline(blocks: Blocks) -> Outline:
    size = np.bincount(blocks.text_block, [len(text) for text in blocks.texts]).astype(float)
    return outline_of(blocks, find_groups(blocks), read_names(blocks), size)


def _is_huge(blocks: Blocks) -> bool:
    return len(blocks) > _MAX_MODEL_BLOCKS or len(blocks.nodes.all) > _MAX_MODEL_NODES


def _or_all(keep: Flags) -> Flags:
    return keep if keep.any() else ~keep


def _best_expected_f1(probabilities: Floats, size: Floats) -> float:
    order = (-probabilities).argsort()
    hits = (probabilities * size)[order].cumsum()
    return float((2 * hits / (size[order].cumsum() + hits[-1])).max())


def _is_plain(page: Page) -> bool:
    """Little markup or little text leaves the model little to go by, and the reader little to wade through."""
    if (styles := page.names.style.max()) > _SMALL_PAGE_STYLES:
        return False
    is_small = (
        page.size.sum() < 2 * _SMALL_PAGE_SIZE and page.size @ ~page.outline.is_boilerplate < _SMALL_PAGE_SIZE
    )
    return bool(is_small or styles <= _PLAIN_PAGE_STYLES)


def _plain_choice(page: Page, probabilities: Floats) -> Flags:
    outline = page.outline
    body = ~outline.is_boilerplate
    titles = (body & outline.tagged("h1")).nonzero()[0]
    above_title = np.arange(len(body)) < (titles[0] if len(titles) else 0)
    outside = ~outline.in_content & (outline.in_content & body).any()
    # Links among the text are content unless the page is long enough for the model to know better.
    is_rejected = (
        (probabilities < 0.02) & (page.size.sum() > 2 * _SMALL_PAGE_SIZE) & (probabilities.max() > 0.9)
    )
    is_menu = (page.link_share > 0.7) & (above_title | outside | is_rejected)
    keep: Flags = (body & ~is_menu) | (
        probabilities > np.where(outline.in_content, 0.3, 0.7)
    ) & ~outline.tagged("nav")
    return keep
