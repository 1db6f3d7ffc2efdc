"""All that is measured of a page before the model and the rules judge it."""

from dataclasses import dataclass

import numpy as np

from crawl_mcp.extract.main_content import tags
from crawl_mcp.extract.main_content.arrays import Floats, Ints, equal_ids, nearest
from crawl_mcp.extract.main_content.blocks import Blocks
from crawl_mcp.extract.main_content.groups import Groups, find_groups
from crawl_mcp.extract.main_content.hints import Hints
from crawl_mcp.extract.main_content.names import Names, read_names
from crawl_mcp.extract.main_content.outline import Outline, outline_of
from crawl_mcp.extract.main_content.text import Text, measure_text


@dataclass(frozen=True, slots=True)
class Page:
    blocks: Blocks
    hints: Hints
    groups: Groups
    names: Names
    text: Text
    outline: Outline
    headline: int  # the block most like the page's title
    box_look: Ints  # a number shared by boxes with the same tag and first class
    item_series: Ints  # a number shared by siblings with the same look
    # For each block:
    place: Ints
    size: Floats
    link_share: Floats
    shape: Ints  # a number shared by those with like ancestors


def measure_page(blocks: Blocks, hints: Hints) -> Page:
    groups, names, text = find_groups(blocks), read_names(blocks), measure_text(blocks, hints)
    outline = outline_of(blocks, groups, names, text.size)
    place, parent = np.arange(len(blocks)), blocks.box_parent
    look = names.style * (tags.CUSTOM + 1) + outline.box_tag
    holder = nearest(parent, tags.BREAKS[outline.box_tag])[blocks.box]
    above = parent[holder]
    shape = equal_ids((look[holder] << 40) + (look[above] << 20) + look[parent[above]])
    item_look = look[np.concatenate((groups.block_box, groups.box))]
    siblings = np.concatenate((groups.of_block, groups.parent))
    # Blocks and groups never share a series, and nor does the whole page.
    siblings[len(blocks) :] += len(blocks)
    siblings[len(blocks)] = -1
    series = equal_ids((siblings << 32) + item_look)
    headline = _headline(text, outline, hints, place)
    return Page(
        blocks,
        hints,
        groups,
        names,
        text,
        outline,
        headline,
        look,
        series,
        place,
        text.size,
        text.links[0],
        shape,
    )


def _headline(text: Text, outline: Outline, hints: Hints, place: Ints) -> int:
    likeness = text.words[0] * np.minimum(text.size / (0.5 * len(hints.title) + 1), 1)
    score = likeness + 0.6 * outline.tagged("h1") + 0.3 * outline.tagged("heading")
    return int((score - 0.2 * (text.links[0] + place / len(place))).argmax())
