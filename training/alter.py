"""Changes to a labelled page that leave its label known."""

import re
import zlib

import numpy as np
from selectolax.lexbor import LexborHTMLParser, LexborNode

from crawl_mcp.extract.main_content.arrays import Flags, Floats, cover, range_sums
from crawl_mcp.extract.main_content.blocks import Blocks
from crawl_mcp.extract.main_content.page import Page
from crawl_mcp.extract.main_content.prune import nodes_to_skip
from training.labels import block_words

_LANDMARK = re.compile(r"<(/?)(?:article|main|section|nav|aside|header|footer)\b")


def shorten(blocks: Blocks, content: Floats, sizes: Floats, random: np.random.Generator) -> str:
    """Cuts the middle out of an article, leaving a news item in a heavy template. Returns its label."""
    is_content = content > 0.5
    read = (sizes * is_content).cumsum()
    goes = is_content & (read - sizes > random.uniform(60, 450)) & (read < read[-1] - 30)
    label = "\n".join(
        " ".join(text) for text, stays in zip(block_words(blocks), is_content & ~goes, strict=True) if stays
    )
    remove_blocks(blocks, goes)
    return label


def parts_to_drop(page: Page, mass: Floats, random: np.random.Generator) -> Flags:
    """Random sections, cards, posts and menus, without the title or most of the content."""
    groups, share = page.groups, random.uniform(0.05, 0.3)
    may_go = range_sums(mass, groups.start, groups.stop) <= 0.4 * mass.sum()
    may_go &= (page.headline < groups.start) | (groups.stop <= page.headline)
    goes = may_go & (random.random(len(may_go)) < share)
    dropped: Flags = cover(groups.start[goes], groups.stop[goes], len(mass)) > 0
    dropped |= (random.random(len(mass)) < share / 2) & (page.place != page.headline)
    return dropped


def remove_blocks(blocks: Blocks, goes: Flags) -> None:
    skipped = nodes_to_skip(blocks, ~goes)
    for node in [node for node in blocks.nodes.all if node.mem_id in skipped]:
        node.decompose(recursive=False)


def strip_names(body: LexborNode, *, landmarks: bool) -> LexborNode:
    """The page as a site with generated class names would mark it up, and perhaps with <div>s alone."""
    for node in body.css("[class], [id]"):
        first = node.attrs.sget("class").partition(" ")[0]
        node.attrs["class"] = first and str(zlib.crc32(first.encode()))
        node.attrs["id"] = ""
    if not landmarks:
        return body
    return LexborHTMLParser(_LANDMARK.sub(r"<\1div", body.html or "")).css("body")[0]
