"""What a page's markup says outright about each block. The rules that overrule the model read this."""

from dataclasses import dataclass

import numpy as np

from crawl_mcp.extract.main_content import tags
from crawl_mcp.extract.main_content.arrays import Flags, Floats, Ints, nearest, range_sums
from crawl_mcp.extract.main_content.blocks import Blocks
from crawl_mcp.extract.main_content.names import Names, look_up, stems_of

_BOILERPLATE_TAGS = tags.tag_set("nav footer aside dialog menu")
_CONTENT = tags.tag_set("main article")
_STRUCTURED = tags.tag_set("pre table dl")
_HEADER, _NAV, _SECTION = map(tags.tag_number, ("header", "nav", "section"))
# Whatever its name, a box with this much text and half of the page's is not boilerplate.
_MAX_BOILERPLATE_SIZE = 3000
_LEVEL = tags.tag_kinds("h1", "h2", "h3", "h4", "h5", "h6")
_BOILERPLATE_WORDS = np.unique(
    stems_of(
        [
            "nav navbar navigation navheader navfooter menu topbar breadcrumb footer sidebar "
            "complementary cookie consent advert ad ads share newsletter popup modal related pagination"
        ]
    )[0]
)
_FOOTNOTE = stems_of(["footnote"])[0][0]


@dataclass(frozen=True, slots=True)
class Outline:
    """Each array runs over blocks."""

    level: Ints  # of a heading, or 0
    is_boilerplate: Flags  # in a menu, footer, sidebar or the like
    is_menu: Flags  # in a <nav>
    in_content: Flags  # in a <main> or an <article>
    is_code: Flags
    is_footnote: Flags
    is_structured: Flags  # code, a table or definitions


def outline_of(blocks: Blocks, names: Names, size: Floats) -> Outline:
    tag = blocks.nodes.tag[blocks.box_node]
    level = _LEVEL[tag][nearest(blocks.box_parent, tags.HEADINGS[tag])[blocks.box]]
    in_content = blocks.within(_CONTENT[tag])
    named = np.zeros(len(tag), np.bool_)
    named[names.stem_box[look_up(_BOILERPLATE_WORDS, names.stems) > 0]] = True
    # The id of a section or a heading is made from its title, which may be "Cookies".
    named &= ~tags.HEADINGS[tag] & (tag != _SECTION)
    is_note = np.zeros(len(tag), np.bool_)
    is_note[names.stem_box[names.stems == _FOOTNOTE]] = True
    titles, held = range_sums(np.array([level == 1, size]), blocks.start, blocks.stop)
    wraps_page = (held * 2 > held[0]) & ((titles > 0) | (held > _MAX_BOILERPLATE_SIZE)) | (held == held[0])
    is_note &= held * 2 < held[0]
    is_banner = (tag == _HEADER) & (titles == 0) & ~in_content[blocks.start]
    return Outline(
        level=level,
        is_boilerplate=blocks.within((_BOILERPLATE_TAGS[tag] | named | is_banner) & ~wraps_page & ~is_note),
        is_menu=blocks.within(tag == _NAV),
        in_content=in_content,
        is_footnote=blocks.within(is_note),
        is_code=blocks.within(tag == tags.PRE),
        is_structured=blocks.within(_STRUCTURED[tag]),
    )
