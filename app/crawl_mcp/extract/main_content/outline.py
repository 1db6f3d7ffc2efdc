"""What a page's markup says outright about each block. Both the model and the rules read this."""

from dataclasses import dataclass

import numpy as np

from crawl_mcp.extract.main_content import tags
from crawl_mcp.extract.main_content.arrays import Flags, Floats, Ints, inherit_bits, range_sums
from crawl_mcp.extract.main_content.blocks import Blocks
from crawl_mcp.extract.main_content.groups import Groups
from crawl_mcp.extract.main_content.names import Names, WordGroups

_BOILERPLATE_TAGS = tags.tag_set("nav footer aside dialog menu")
# The id of a section or a heading is made from its title, which may be "Cookies".
_NAME_COUNTS = ~(tags.HEADINGS | tags.tag_set("section"))
_H1, _HEADER = map(tags.tag_number, ("h1", "header"))
# Whatever its name, a box with this much text and half of the page's is not boilerplate.
_MAX_BOILERPLATE_SIZE = 3000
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
_TAGS = {
    **{
        tag: tag for tag in ("h1", "nav", "pre", "p", "aside", "figcaption", "blockquote", "dl", "dt", "form")
    },
    "heading": "h1 h2 h3 h4 h5 h6",
    "subheading": "h2 h3 h4 h5 h6",
    "list": "ul ol dl",
    "structure": "pre table dl",
    "landmark": "main article",
}
# A box has a bit for each of these, and passes it on to all that it holds.
FLAG_NAMES = (*_NAMES.groups, *(f"<{name}>" for name in _TAGS), "is_boilerplate", "is_banner")
_ROWS = {name: row for row, name in enumerate(FLAG_NAMES)}
_TAG_ROWS = {name: _ROWS[f"<{name}>"] for name in _TAGS}
_BITS = {name: 1 << row for name, row in _ROWS.items()}
_TAG_BITS = np.sum([tags.tag_set(members) * _BITS[f"<{name}>"] for name, members in _TAGS.items()], axis=0)


@dataclass(frozen=True, slots=True)
class Outline:
    """Each array runs over blocks, unless its name says boxes or items."""

    blocks: Blocks
    box_tag: Ints
    box_size: Floats
    box_names: Ints  # a bit for each group of `_NAMES`
    box_titles: Ints  # how many <h1>s it holds
    box_is_landmark: Flags  # a <main>, an <article> or a box with the role of <main>
    item_flags: Flags  # a row for each of `FLAG_NAMES`
    flags: Flags
    present: int  # the bits of the flags that any block has
    in_content: Flags  # in a landmark
    is_boilerplate: Flags  # in a menu, footer, sidebar or the like
    # By a name, or a <nav>. Inside an article, an <aside> or <footer> without one is often content.
    is_named_boilerplate: Flags
    is_open: Flags  # boilerplate in neither sense

    def boxes_named(self, group: str) -> Flags:
        return self.box_names & _BITS[group] > 0

    def has(self, *names: str) -> bool:
        """Whether any block has one of these flags. It lets a rule skip the pages where it cannot apply."""
        return self.present & sum(map(_BITS.__getitem__, names)) > 0

    def named(self, group: str) -> Flags:
        """Within a box of that name."""
        row: Flags = self.flags[_ROWS[group]]
        return row

    def tagged(self, name: str) -> Flags:
        """Within an element of one of the kinds in `_TAGS`."""
        row: Flags = self.flags[_TAG_ROWS[name]]
        return row


def outline_of(blocks: Blocks, groups: Groups, names: Names, size: Floats) -> Outline:
    tag, count = blocks.nodes.tag[blocks.box_node], len(blocks)
    box_size, box_names = range_sums(size, blocks.start, blocks.stop), _NAMES.bits(names)
    titles = blocks.start[tag == _H1]
    box_titles = titles.searchsorted(blocks.stop) - titles.searchsorted(blocks.start)
    is_landmark = tags.CONTENT[tag] | (box_names & _BITS["main"] > 0)
    # The names on a wrapper of most of the page say nothing about its parts.
    is_part, is_untitled = box_size < box_size[0] / 2, box_titles == 0
    part_names = box_names * is_part
    may_go = is_part | (is_untitled & (box_size <= _MAX_BOILERPLATE_SIZE) & (box_size < box_size[0]))
    may_go &= part_names & _BITS["footnote"] == 0
    is_named = (box_names & (_BITS["boilerplate"] | _BITS["consent"]) > 0) & _NAME_COUNTS[tag]
    box_bits = part_names | _TAG_BITS[tag]
    box_bits[is_landmark] |= _BITS["<landmark>"]
    box_bits[(_BOILERPLATE_TAGS[tag] | is_named) & may_go] |= _BITS["is_boilerplate"]
    box_bits[(tag == _HEADER) & is_untitled & may_go] |= _BITS["is_banner"]

    bits = np.zeros(count + len(groups.box), "<i8")
    np.bitwise_or.at(bits, groups.item_of_box, box_bits)
    bits[count:] = inherit_bits(groups.parent, bits[count:])
    bits[:count] |= bits[count:][groups.of_block]
    octets = bits.view(np.uint8).reshape(-1, 8).T.copy()
    item_flags = np.unpackbits(octets, 0, len(FLAG_NAMES), "little").view(np.bool_)
    flags = item_flags[:, :count]
    in_content = flags[_ROWS["<landmark>"]]
    is_boilerplate = flags[_ROWS["is_boilerplate"]] | (flags[_ROWS["is_banner"]] & ~in_content)
    is_named = bits[:count] & (_BITS["boilerplate"] | _BITS["promotion"] | _BITS["<nav>"]) > 0
    return Outline(
        blocks,
        tag,
        box_size,
        box_names,
        box_titles,
        is_landmark,
        item_flags,
        flags,
        int(np.bitwise_or.reduce(bits)),
        in_content,
        is_boilerplate,
        is_named,
        ~(is_boilerplate | is_named),
    )
