"""What readers count on and a score would not notice. Each rule only adds to the blocks that are kept."""

import re

import numpy as np

from crawl_mcp.extract.main_content import tags
from crawl_mcp.extract.main_content.arrays import Flags, Floats, cover, indices, range_sums
from crawl_mcp.extract.main_content.features import Features
from crawl_mcp.extract.main_content.outline import Outline
from crawl_mcp.extract.main_content.region import Region
from crawl_mcp.extract.markdown.fields import OPTIONS_TAG

_NEAR_BLOCKS = 3
_TECHNICAL_CODE_BLOCKS = 2
_PARAGRAPH_SIZE = 80
_LEFTOVER_SIZE = 150
_PRICE = re.compile(r"[$€£¥₹￥₩]\s*\d|\d\s*[$€£元円₽]|\d\s*(?:USD|EUR|GBP|CHF|kr|zł)\b")
_PRICE_REACH_BLOCKS = 12
_STOCK = re.compile(r"\b(?:in stock|out of stock|sold out|sku|auf lager|en stock)\b|有货|缺货", re.IGNORECASE)
_PRODUCT_REACH_BLOCKS = 25
_SUMMARY_REACH_BLOCKS = 4
_SENTENCE_SIZE = 30
_MIN_CAPTION_SIZE = 8
_MAX_LABEL_SIZE = 12
_CREDIT = re.compile(
    r"\W*(?:©|(?:photo|foto|image|bild|picture|credit|source|quelle)\w*(?: credit)?\s*(?::|by\b))", re.I
)
_OPTIONS = tags.tag_number(OPTIONS_TAG)
_MIN_HOLE_PROBABILITY = 0.2
_DEFINITIONS, _TERMS = tags.tag_number("dl"), tags.tag_set("dt")
_MAX_LIST_LINK_SHARE = 0.75
_ASIDE, _FIGCAPTION, _LISTS, _TABLES = map(tags.tag_set, ("aside", "figcaption", "ul ol dl", "table"))


def fill_gaps(keep: Flags, page: Features, outline: Outline, probabilities: Floats) -> None:
    """Code, tables and paragraphs amid kept text stay, and so does the heading above it."""
    place = np.arange(len(keep))
    before = np.maximum.accumulate(np.where(keep, place, -1))
    after = np.minimum.accumulate(np.where(keep, place, len(keep))[::-1])[::-1]
    is_gap = (before >= 0) & (after < len(keep)) & (after - before <= _NEAR_BLOCKS + 1)
    # In a page of code examples, a label or a one-line note between them is part of the instructions.
    is_technical = np.count_nonzero(keep & outline.is_code) >= _TECHNICAL_CODE_BLOCKS
    is_paragraph = (after - before == 2) & (page.size > _PARAGRAPH_SIZE) & (probabilities > 0.15)
    # Forums lay out each poster's statistics as a list of definitions.
    is_structured = outline.is_structured & ~outline.named("user") & ~outline.named("signature")
    belongs = is_structured | is_paragraph | (is_technical & (probabilities > 0.05))
    keep |= is_gap & belongs & ~outline.is_boilerplate & (page.link_share < 0.5)
    follows = (before >= 0) & (place - before <= _NEAR_BLOCKS) & (probabilities > 0.03)
    keep |= follows & is_structured & ~outline.is_boilerplate & (page.link_share < 0.5)
    may_lead = (outline.level > 0) & ~outline.is_boilerplate
    is_likely = (probabilities[:-1] > 0.1) | is_structured[1:]
    keep[:-1] |= may_lead[:-1] & is_likely & keep[1:]


def keep_holes(keep: Flags, page: Features, outline: Outline, region: Region, probabilities: Floats) -> None:
    """Plain text and code in the midst of the body stay, unless the model is sure that they are boilerplate."""
    is_open = region.body & ~outline.is_boilerplate & ~outline.is_named_boilerplate
    is_text = (page.link_share < 0.3) & (page.row("copies") == 0) & (probabilities > _MIN_HOLE_PROBABILITY)
    keep |= is_open & ((is_text & region.amid) | (outline.is_code & ~outline.named("comment")))


def keep_definitions(keep: Flags, page: Features, outline: Outline) -> None:
    """A list of definitions that is mostly kept stays whole, or a description would follow the wrong term."""
    lists = (outline.box_tag == _DEFINITIONS).nonzero()[0]
    start, stop = page.start[lists], page.stop[lists]
    is_kept = range_sums(page.size * keep, start, stop) * 2 > outline.box_size[lists]
    keep |= (cover(start[is_kept], stop[is_kept], len(keep)) > 0) & ~outline.is_boilerplate
    keep[:-1] |= outline.tagged(_TERMS)[:-1] & keep[1:]


def keep_title(keep: Flags, page: Features, outline: Outline) -> None:
    titles = outline.level == 1
    if titles[page.headline]:
        keep[page.headline] = True
    elif not (titles & keep).any():
        # An <h1> that is a link or sits in the banner is the site's name.
        found = (titles & ~outline.is_boilerplate & (page.link_share < 0.5)).nonzero()[0]
        keep[found[: max(found.searchsorted(keep.argmax()), 1)][-1:]] = True


def keep_summary(keep: Flags, page: Features, outline: Outline) -> None:
    """The sentence under the title, or the first short section, such as NAME in a manual page."""
    below = np.arange(len(keep)) - page.headline
    is_prose = (page.link_share < 0.2) & (page.row("copies") == 0) & ~outline.named("author")
    is_open = (below > 0) & (below <= _SUMMARY_REACH_BLOCKS) & is_prose & ~outline.is_named_boilerplate
    is_stated = outline.named("summary") | (page.row("description_overlap") > 0.8)
    is_sentence = (page.row("ends_with_stop") > 0) & ~outline.is_boilerplate & ~_captions(outline)
    keep |= is_open & (page.size > _SENTENCE_SIZE) & (is_stated | is_sentence)
    if (section := page.headline + 1) + 1 < len(keep) and outline.level[section] > 1:
        keep[section : section + 2] |= (
            is_open[section] and is_prose[section + 1] and not outline.is_boilerplate[section]
        )


def keep_inserts(keep: Flags, page: Features, outline: Outline, region: Region) -> None:
    """What an author sets into the text: callouts, lists, footnotes and captions."""
    is_single = page.row("copies") == 0
    is_words = ~outline.is_named_boilerplate & ~outline.named("author") & (page.link_share < 0.5)
    is_callout = outline.named("callout") & region.landmark & (outline.in_content | region.amid)
    is_aside = outline.tagged(_ASIDE) & (page.link_share < 0.2) & region.body & region.amid
    # A short label such as "Warning" may head several callouts.
    keep |= is_words & (is_callout | is_aside) & (is_single | (page.size < _MAX_LABEL_SIZE))
    _keep_lists(keep, page, outline, region, is_single)
    is_note = outline.named("footnote") | (outline.named("note_id") & outline.tagged(_LISTS))
    keep |= is_note & ~outline.is_menu & (keep.cumsum() > 0) & (outline.in_content | ~outline.is_boilerplate)
    is_caption = _captions(outline) & is_words & is_single & region.landmark & (page.size > _MIN_CAPTION_SIZE)
    for block in indices(is_caption & ~keep):
        keep[block] = not _CREDIT.match(outline.blocks.text(block, block + 1))


def _keep_lists(keep: Flags, page: Features, outline: Outline, region: Region, is_single: Flags) -> None:
    """Lists with some words of their own, in the body or under a heading near it."""
    is_open = ~outline.is_boilerplate & ~outline.is_named_boilerplate & ~outline.named("comment")
    is_list = outline.tagged(_LISTS) & is_open & is_single & (page.link_share < _MAX_LIST_LINK_SHARE)
    is_titled = is_list & np.append(False, outline.level[:-1] > 1) & region.landmark
    keep |= (is_list & region.body & region.amid) | is_titled
    keep[:-1] |= is_titled[1:]


def _captions(outline: Outline) -> Flags:
    return outline.tagged(_FIGCAPTION) | outline.named("caption")


def keep_tables(keep: Flags, outline: Outline) -> None:
    """A table of data in the marked content stays, even one of links, such as a repository's files."""
    is_whole = outline.blocks.within(
        (outline.blocks.stop - outline.blocks.start == 1) & _TABLES[outline.box_tag]
    )
    keep |= is_whole & outline.in_content & ~outline.is_boilerplate & ~outline.is_named_boilerplate


def keep_product_facts(keep: Flags, page: Features, outline: Outline) -> None:
    """The first price under the title is the product's own, and so are the stock, number and options near it."""
    near = range(page.headline + 1, min(page.headline + _PRODUCT_REACH_BLOCKS, len(keep)))
    texts = {
        block: outline.blocks.text(block, block + 1)
        for block in near
        if page.size[block] < _PARAGRAPH_SIZE and not outline.is_boilerplate[block]
    }
    prices = (
        block
        for block, text in texts.items()
        if block - page.headline < _PRICE_REACH_BLOCKS and _PRICE.search(text)
    )
    if (price := next(prices, None)) is not None:
        keep[price] = True
        is_stock = outline.named("stock")
        keep[[block for block, text in texts.items() if is_stock[block] or _STOCK.search(text)]] = True
    options = outline.blocks.holding(outline.blocks.nodes.tag == _OPTIONS)
    for block in near:
        if options[block] and not outline.is_boilerplate[block]:
            keep[block] = True
            has_label = page.size[block - 1] < _SENTENCE_SIZE and page.link_share[block - 1] == 0
            keep[block - 1] |= has_label


def keep_leftovers(keep: Flags, page: Features, outline: Outline) -> None:
    """A few more lines of the marked content cost little, and may be the address or the download."""
    leftovers = outline.in_content & ~outline.is_boilerplate & ~keep
    if page.size @ leftovers <= _LEFTOVER_SIZE:
        keep |= leftovers
