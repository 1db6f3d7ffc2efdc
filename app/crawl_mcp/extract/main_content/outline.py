"""What a page's markup says outright about each block. The rules that overrule the model read this."""

from dataclasses import dataclass
from functools import cached_property

from crawl_mcp.extract.main_content import tags
from crawl_mcp.extract.main_content.arrays import Flags, Floats, Ints, inherit_bits, nearest, range_sums
from crawl_mcp.extract.main_content.blocks import Blocks
from crawl_mcp.extract.main_content.names import Names, WordGroups

_BOILERPLATE_TAGS = tags.tag_set("nav footer aside dialog menu")
_STRUCTURED = tags.tag_set("pre table dl")
_HEADER, _NAV, _SECTION = map(tags.tag_number, ("header", "nav", "section"))
# Whatever its name, a box with this much text and half of the page's is not boilerplate.
_MAX_BOILERPLATE_SIZE = 3000
_LEVEL = tags.tag_kinds("h1", "h2", "h3", "h4", "h5", "h6")
_NAMES = WordGroups(
    boilerplate="nav navbar navigation navheader navfooter menu topbar breadcrumb footer sidebar complementary "
    "advert ad ads share newsletter popup modal related pagination",
    consent="cookie consent gdpr onetrust cmplz cky cybot didomi usercentrics osano truste iubenda klaro",
    main="landmark",
    dialog="dialog alertdialog",
    promotion="promo cta subscribe signup recommended popular trending sponsor social widget donate paywall "
    "upsell crosssell similar",
    footnote="footnote endnote sidenote",
    note_id="fn ftn",
    stock="sku stock inventory availability",
    caption="caption",
    callout="note callout admonition alert tip warning caution pros cons takeaways tldr verdict fact "
    "factbox infobox keypoints",
    summary="summary standfirst lead lede dek deck subtitle subhead intro abstract excerpt chapo",
    author="author username nickname poster creator byline",
    user="user member profile avatar",
    votes="vote votes upvote score points likes",
    comment="comment",
    review="review",
    signature="signature sig",
)


@dataclass(frozen=True)
class Outline:
    """Each array runs over blocks, unless its name says boxes."""

    blocks: Blocks
    box_tag: Ints
    box_size: Floats
    box_names: Ints  # a bit for each group of `_NAMES`
    box_is_landmark: Flags  # a <main>, an <article> or a box with the role of <main>
    level: Ints  # of a heading, or 0
    in_content: Flags  # in a landmark

    def boxes_named(self, group: str) -> Flags:
        return self.box_names & _NAMES.bit(group) > 0

    def named(self, group: str) -> Flags:
        """Within a box of that name."""
        return self._block_names & _NAMES.bit(group) > 0

    @cached_property
    def _block_names(self) -> Ints:
        # The names on a wrapper of most of the page say nothing about its parts.
        own = self.box_names * (self.box_size * 2 < self.box_size[0])
        return inherit_bits(self.blocks.box_parent, own)[self.blocks.box]

    def tagged(self, table: Flags) -> Flags:
        return self.blocks.within(table[self.box_tag])

    @cached_property
    def box_titles(self) -> Ints:
        return range_sums(self.level == 1, self.blocks.start, self.blocks.stop)

    @cached_property
    def is_boilerplate(self) -> Flags:
        """In a menu, footer, sidebar or the like."""
        tag, held, titles = self.box_tag, self.box_size, self.box_titles
        # The id of a section or a heading is made from its title, which may be "Cookies".
        named = (
            (self.boxes_named("boilerplate") | self.boxes_named("consent"))
            & ~tags.HEADINGS[tag]
            & (tag != _SECTION)
        )
        wraps_page = (held * 2 > held[0]) & ((titles > 0) | (held > _MAX_BOILERPLATE_SIZE)) | (
            held == held[0]
        )
        is_note = self.boxes_named("footnote") & (held * 2 < held[0])
        is_banner = (tag == _HEADER) & (titles == 0) & ~self.in_content[self.blocks.start]
        return self.blocks.within((_BOILERPLATE_TAGS[tag] | named | is_banner) & ~wraps_page & ~is_note)

    @cached_property
    def is_named_boilerplate(self) -> Flags:
        """By a name, or a <nav>. Inside an article, an <aside> or <footer> without one is often content."""
        return self.named("boilerplate") | self.named("promotion") | self.is_menu

    @cached_property
    def is_menu(self) -> Flags:
        return self.blocks.within(self.box_tag == _NAV)

    @cached_property
    def is_code(self) -> Flags:
        return self.blocks.within(self.box_tag == tags.PRE)

    @cached_property
    def is_structured(self) -> Flags:
        """Code, a table or definitions."""
        return self.tagged(_STRUCTURED)


def outline_of(blocks: Blocks, names: Names, size: Floats) -> Outline:
    tag = blocks.nodes.tag[blocks.box_node]
    box_size, box_names = range_sums(size, blocks.start, blocks.stop), _NAMES.bits(names)
    is_landmark = tags.CONTENT[tag] | (box_names & _NAMES.bit("main") > 0)
    level = _LEVEL[tag][nearest(blocks.box_parent, tags.HEADINGS[tag])[blocks.box]]
    return Outline(blocks, tag, box_size, box_names, is_landmark, level, blocks.within(is_landmark))
