"""What readers count on and a score would not notice. Each rule only adds to the blocks that are kept."""

import re

import numpy as np

from crawl_mcp.extract.main_content import tags
from crawl_mcp.extract.main_content.arrays import Flags, Floats, cover, indices, range_sums
from crawl_mcp.extract.main_content.page import Page
from crawl_mcp.extract.main_content.region import Region
from crawl_mcp.extract.markdown.fields import OPTIONS_TAG

_NEAR_BLOCKS = 3
_FAR = 1 << 30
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
_MIN_HOLE_PROBABILITY = 0.25
_MIN_PROSE_PROBABILITY = 0.04
_LONG_PARAGRAPH_SIZE = 150
_USUAL_SHAPE_SHARE = 0.25
_DEFINITIONS = tags.tag_number("dl")
_MAX_LIST_LINK_SHARE = 0.75


def fill_gaps(keep: Flags, page: Page, probabilities: Floats) -> None:
    """Code, tables and paragraphs amid kept text stay, and so does the heading above it."""
    outline, place = page.outline, page.place
    is_body = ~outline.is_boilerplate
    is_paragraph = (page.size > _PARAGRAPH_SIZE) & (probabilities > 0.15)
    is_open = is_body & (page.link_share < 0.5)
    is_likely = probabilities[:-1] > 0.1
    between_kept = (is_paragraph & is_open)[1:-1] & keep[:-2] & keep[2:]
    if outline.has("<structure>"):
        # Forums lay out each poster's statistics as a list of definitions.
        is_structured = outline.tagged("structure") & ~(outline.named("user") | outline.named("signature"))
        # The nearest kept block on each side, or one far beyond the page.
        kept = np.concatenate(((-_FAR,), keep.nonzero()[0], (_FAR,)))
        following = kept.searchsorted(place)
        before, after = kept[following - 1], kept[following]
        belongs = is_structured
        # In a page of code examples, a label or a one-line note between them is part of the instructions.
        if np.count_nonzero(keep & outline.tagged("pre")) >= _TECHNICAL_CODE_BLOCKS:
            belongs = belongs | (probabilities > 0.05)
        follows = (place - before <= _NEAR_BLOCKS) & (probabilities > 0.03)
        keep |= is_open & (((after - before <= _NEAR_BLOCKS + 1) & belongs) | (follows & is_structured))
        is_likely |= is_structured[1:]
    keep[1:-1] |= between_kept
    keep[:-1] |= (outline.tagged("heading") & is_body)[:-1] & is_likely & keep[1:]


def keep_holes(keep: Flags, page: Page, region: Region, probabilities: Floats) -> None:
    """Plain text and code in the midst of the body stay, unless the model is sure that they are boilerplate.

    It must be surer still to drop a long paragraph, or one marked up like much of the kept text.
    """
    outline, size = page.outline, page.size
    is_text = outline.is_open & (page.link_share < 0.3) & (page.text.copies == 0)
    kept = np.bincount(page.shape, size * keep)
    is_usual = (kept > _USUAL_SHAPE_SHARE * (size @ keep))[page.shape] & (size > _SENTENCE_SIZE)
    is_prose = (is_usual | (region.amid & (size > _LONG_PARAGRAPH_SIZE))) & region.landmark
    is_hole = region.body & region.amid & (probabilities > _MIN_HOLE_PROBABILITY)
    keep |= is_text & (is_hole | (is_prose & (probabilities > _MIN_PROSE_PROBABILITY)))
    if outline.has("<pre>"):
        keep |= outline.tagged("pre") & region.body & outline.is_open & ~outline.named("comment")


def keep_definitions(keep: Flags, page: Page) -> None:
    """A list of definitions that is mostly kept stays whole, or a description would follow the wrong term."""
    if not (outline := page.outline).has("<dl>", "<dt>"):
        return
    lists = (outline.box_tag == _DEFINITIONS).nonzero()[0]
    start, stop = page.blocks.start[lists], page.blocks.stop[lists]
    is_kept = range_sums(page.size * keep, start, stop) * 2 > outline.box_size[lists]
    keep |= (cover(start[is_kept], stop[is_kept], len(keep)) > 0) & ~outline.is_boilerplate
    keep[:-1] |= outline.tagged("dt")[:-1] & keep[1:]


def keep_title(keep: Flags, page: Page) -> None:
    titles = page.outline.tagged("h1")
    if titles[page.headline]:
        keep[page.headline] = True
    elif not (titles & keep).any():
        # An <h1> that is a link or sits in the banner is the site's name.
        found = (titles & ~page.outline.is_boilerplate & (page.link_share < 0.5)).nonzero()[0]
        keep[found[: max(found.searchsorted(keep.argmax()), 1)][-1:]] = True


def keep_summary(keep: Flags, page: Page) -> None:
    """The sentence under the title, or the first short section, such as NAME in a manual page."""
    outline, text, first = page.outline, page.text, page.headline + 1
    for block in range(first, min(first + _SUMMARY_REACH_BLOCKS, len(keep))):
        if keep[block] or page.size[block] <= _SENTENCE_SIZE or not _is_own_prose(page, block):
            continue
        is_caption = outline.tagged("figcaption")[block] or outline.named("caption")[block]
        is_sentence = text.ends_with_stop[block] and not (outline.is_boilerplate[block] or is_caption)
        keep[block] = is_sentence or outline.named("summary")[block] or text.description_share[block] > 0.8
    opens_section = first + 1 < len(keep) and outline.tagged("subheading")[first] and outline.is_open[first]
    if opens_section and _is_own_prose(page, first) and _is_own_prose(page, first + 1):
        keep[first : first + 2] = True


def _is_own_prose(page: Page, block: int) -> bool:
    is_other = page.outline.named("author")[block] or page.outline.is_named_boilerplate[block]
    return not (is_other or page.link_share[block] >= 0.2 or page.text.copies[block])


def keep_inserts(keep: Flags, page: Page, region: Region) -> None:
    """What an author sets into the text: callouts, lists, footnotes and captions."""
    outline = page.outline
    is_single = page.text.copies == 0
    is_words = ~(outline.is_named_boilerplate | outline.named("author")) & (page.link_share < 0.5)
    if outline.has("callout", "<aside>"):
        is_callout = outline.named("callout") & region.landmark & (outline.in_content | region.amid)
        is_aside = outline.tagged("aside") & (page.link_share < 0.2) & region.body & region.amid
        # A short label such as "Warning" may head several callouts.
        keep |= is_words & (is_callout | is_aside) & (is_single | (page.size < _MAX_LABEL_SIZE))
    _keep_lists(keep, page, region, is_single)
    if outline.has("footnote", "note_id"):
        is_note = outline.named("footnote") | (outline.named("note_id") & outline.tagged("list"))
        is_note &= ~outline.tagged("nav") & (outline.in_content | ~outline.is_boilerplate)
        keep |= is_note & (page.place > keep.argmax())
    if outline.has("caption", "<figcaption>"):
        is_caption = (outline.tagged("figcaption") | outline.named("caption")) & is_words & is_single
        for block in indices(is_caption & region.landmark & (page.size > _MIN_CAPTION_SIZE) & ~keep):
            keep[block] = not _CREDIT.match(page.blocks.text(block, block + 1))


def _keep_lists(keep: Flags, page: Page, region: Region, is_single: Flags) -> None:
    """Lists with some words of their own, in the body or under a heading near it."""
    outline = page.outline
    is_list = outline.tagged("list") & outline.is_open & region.landmark & ~outline.named("comment")
    is_list &= is_single & (page.link_share < _MAX_LIST_LINK_SHARE)
    is_titled = is_list[1:] & outline.tagged("subheading")[:-1]
    keep |= is_list & region.body & region.amid
    keep[1:] |= is_titled
    keep[:-1] |= is_titled


def keep_tables(keep: Flags, page: Page) -> None:
    """A table of data in the marked content stays, even one of links, such as a repository's files."""
    outline, blocks = page.outline, page.blocks
    if outline.has("<structure>"):
        tables = blocks.start[(outline.box_tag == tags.TABLE) & (blocks.stop - blocks.start == 1)]
        keep[tables] |= (outline.in_content & outline.is_open)[tables]


def keep_product_facts(keep: Flags, page: Page) -> None:
    """The first price under the title is the product's own, and so are the stock, number and options near it."""
    blocks, outline, first = page.blocks, page.outline, page.headline + 1
    near = slice(first, first + _PRODUCT_REACH_BLOCKS)
    is_body = ~outline.is_boilerplate[near]
    is_short = is_body & (page.size[near] < _PARAGRAPH_SIZE)
    for block in indices((is_short & page.text.has_digits[near])[: _PRICE_REACH_BLOCKS - 1]):
        if _PRICE.search(blocks.text(first + block, first + block + 1)):
            keep[first + block] = True
            for fact in (is_short.nonzero()[0] + first).tolist():
                keep[fact] |= outline.named("stock")[fact] or bool(_STOCK.search(blocks.text(fact, fact + 1)))
            break
    if np.count_nonzero(is_options := blocks.nodes.tag == _OPTIONS):
        for block in ((blocks.holding(is_options)[near] & is_body).nonzero()[0] + first).tolist():
            keep[block] = True
            has_label = page.size[block - 1] < _SENTENCE_SIZE and page.link_share[block - 1] == 0
            keep[block - 1] |= has_label


def keep_leftovers(keep: Flags, page: Page) -> None:
    """A few more lines of the marked content cost little, and may be the address or the download."""
    leftovers = page.outline.in_content & ~page.outline.is_boilerplate & ~keep
    if page.size @ leftovers <= _LEFTOVER_SIZE:
        keep |= leftovers
