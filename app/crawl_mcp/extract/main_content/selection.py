"""Decides which blocks stay: the model's choice, with a second opinion where it is unsure."""

import numpy as np

from crawl_mcp.extract.main_content.arrays import Flags, Floats
from crawl_mcp.extract.main_content.article import article_blocks
from crawl_mcp.extract.main_content.blocks import Blocks
from crawl_mcp.extract.main_content.features import Features, describe
from crawl_mcp.extract.main_content.hints import Hints
from crawl_mcp.extract.main_content.keep_rules import (
    complete_series,
    fill_gaps,
    keep_leftovers,
    keep_price,
    keep_title,
)
from crawl_mcp.extract.main_content.model import Model
from crawl_mcp.extract.main_content.names import read_names
from crawl_mcp.extract.main_content.outline import Outline, outline_of

# A larger page is a book or a data dump, unlike any that the model has seen.
_MAX_MODEL_BLOCKS = 10_000
_MAX_MODEL_NODES = 150_000
_SMALL_PAGE_SIZE = 600
_PLAIN_PAGE_STYLES = 4
_UNSURE_F1 = 0.5
_SECOND_OPINION_ODDS = 2.5
# Dropping the answer is worse than keeping a menu, so doubt lowers the bar further than F1 alone would.
_LENIENCE = 1.4
# A short story that is plain to see must not be buried under many doubtful teasers.
_MIN_SHARE_OF_BEST = 0.3


def choose_main(blocks: Blocks, hints: Hints, model: Model) -> Flags:
    if _is_huge(blocks):
        size = np.bincount(blocks.text_block, [len(text) for text in blocks.texts]).astype(float)
        return _or_all(~outline_of(blocks, read_names(blocks), size).is_boilerplate)
    page = describe(blocks, hints)
    return _choose(blocks, hints, page, model.probabilities(page))


def _choose(blocks: Blocks, hints: Hints, page: Features, probabilities: Floats) -> Flags:
    outline = outline_of(blocks, page.names, page.size)
    if _is_plain(page, outline):
        keep = _plain_choice(page, outline, probabilities)
    else:
        expected_f1 = _best_expected_f1(probabilities, page.size)
        if expected_f1 < _UNSURE_F1 and (article := article_blocks(blocks)).any():
            # Its silence counts for nothing: it sees only one post of a thread, and no listing.
            backing = np.where(article, _SECOND_OPINION_ODDS, 1)
            probabilities = probabilities * backing / (probabilities * backing + 1 - probabilities)
            expected_f1 = _best_expected_f1(probabilities, page.size)
        # A block raises the expected F1 just when its probability is above half of that figure.
        keep = probabilities > max(expected_f1**_LENIENCE / 2, _MIN_SHARE_OF_BEST * probabilities.max())
    if not keep.any():
        keep = _or_all(~outline.is_boilerplate)
    if not hints.is_article:
        keep_price(keep, page, outline, blocks)
        keep_leftovers(keep, page, outline)
    complete_series(keep, page, outline)
    fill_gaps(keep, page, outline, probabilities)
    keep_title(keep, page, outline)
    return keep


def choose_article(blocks: Blocks, hints: Hints, model: Model) -> Flags:
    keep = article_blocks(blocks)
    if not keep.any() or _is_huge(blocks):
        return choose_main(blocks, hints, model)
    page = describe(blocks, hints)
    outline = outline_of(blocks, page.names, page.size)
    fill_gaps(keep, page, outline, np.ones(len(keep)))
    keep_title(keep, page, outline)
    return keep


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
