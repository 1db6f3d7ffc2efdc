"""The words in the class names, ids and roles of a page's boxes."""

from dataclasses import dataclass

import numpy as np

from crawl_mcp.extract.main_content.arrays import Ints
from crawl_mcp.extract.main_content.blocks import Blocks

# Words are cut to this length, which makes `comment` and `comments` one word that fits an integer.
_STEM_LETTERS = 6
_MAX_CLASS_CHARS = 160
# Cut to a stem, the footer's role would read as `content`. The role `main` says more than the class does.
_ROLE_WORDS = {"contentinfo": "footer", "main": "main landmark"}


@dataclass(frozen=True, slots=True)
class Names:
    stems: Ints
    stem_box: Ints  # the box that bears each stem, in rising order
    style: Ints  # for each box, a number shared by those with the same first class


def read_names(blocks: Blocks) -> Names:
    nodes = blocks.nodes.all
    names = []
    styles: dict[str, int] = {"": 0}
    style = []
    for index in blocks.box_node.tolist():
        attributes = nodes[index].attributes
        name = (attributes.get("class") or "")[:_MAX_CLASS_CHARS]
        style.append(styles.setdefault(name.partition(" ")[0], len(styles)))
        # Most boxes have only a class.
        if len(attributes) > bool(name):
            get = attributes.get
            purpose = get("itemprop") or get("role") or get("data-testid") or ""
            name = f"{name} {get('id') or ''} {_ROLE_WORDS.get(purpose, purpose)}"
        names.append(name)
    return Names(*stems_of(names), np.array(style))


def stems_of(names: list[str]) -> tuple[Ints, Ints]:
    """Every word of two letters or more as an integer, and the index of the name that it is from."""
    raw = np.frombuffer(f" {' '.join(names)}{' ' * 8}".encode("ascii", "replace"), np.uint8)
    folded = raw | 32
    letter = (folded >= ord("a")) & (folded <= ord("z"))
    small = raw == folded
    joined = letter[:-1] & letter[1:] & (small[1:] | ~small[:-1])
    start = (letter[1:] & ~joined).nonzero()[0] + 1
    length = (letter[:-1] & ~joined).nonzero()[0] + 1 - start
    start, length = start[length > 1], length[length > 1]
    eight_bytes = np.ndarray(len(raw) - 7, "<i8", folded, strides=(1,))
    stems = eight_bytes[start] & ((1 << 8 * np.minimum(length, _STEM_LETTERS)) - 1)
    name_ends = (np.fromiter(map(len, names), np.intp, len(names)) + 1).cumsum()
    return stems, name_ends.searchsorted(start)


def look_up(vocabulary: Ints, stems: Ints) -> Ints:
    """Each stem's place in a sorted vocabulary, counted from 1, or 0 when it is not there."""
    place = np.minimum(vocabulary.searchsorted(stems), len(vocabulary) - 1)
    return np.where(vocabulary[place] == stems, place + 1, 0)


class WordGroups:
    """Named lists of words to look for in boxes' names. A word that is listed twice counts for its first group."""

    def __init__(self, **groups: str) -> None:
        self._groups = list(groups)
        stems, group = stems_of(list(groups.values()))
        self._stems, first = np.unique(stems, return_index=True)
        self._bits = np.append(0, 1 << group[first])

    def bit(self, group: str) -> int:
        return 1 << self._groups.index(group)

    def bits(self, names: Names) -> Ints:
        """For each box, one bit for each group that its names touch."""
        bits = np.zeros(len(names.style), np.int64)
        np.bitwise_or.at(bits, names.stem_box, self._bits[look_up(self._stems, names.stems)])
        return bits


# Words of like meaning share what is learned about them, so that a rare one borrows from the rest.
THEMES = (
    "nav navbar navigation menu menubar submenu megamenu dropdown topbar toolbar subnav mainnav navi topnav",
    "footer foot copyright colophon ft bottom legal",
    "header masthead banner hd head top",
    "sidebar aside side widget complementary rail sidenav secondary",
    "comment reply replies respond disqus discussion cmt kommentar",
    "related recommended similar popular trending more recent latest hot upsell crosssell also rank recirc",
    "share sharing social follow facebook twitter sharedaddy addthis like likes print",
    "ad ads advert sponsor promo adv dfp outbrain taboola werbung",
    "cookie consent gdpr privacy cmplz onetrust cky cc",
    "modal popup overlay dialog drawer offcanvas tooltip popover lightbox pop",
    "newsletter subscribe signup cta login register signin paywall donate optin",
    "breadcrumb crumb crumbs pagination pager prev next previous paging skip",
    "meta byline date time posted published timestamp dateline info source",
    "author bio avatar profile user username member signature sig",
    "tag tags category categories cat label badge topics keywords",
    "caption credit figure image img photo gallery media video picture pic",
    "article entry story blog news art",
    "content body text txt prose rich richtext markdown wysiwyg rte editor cont con detail details",
    "main primary",
    "post message msg thread topic answer question forum cooked postbody bbwrapper",
    "product price sku shop collection",
    "card item teaser tile grid list listing excerpt result feed",
    "title heading headline subtitle",
    "description desc summary intro lead abstract standfirst overview hero",
    "faq accordion tab tabs panel collapse toggle spec specs feature",
    "review rating testimonial stars",
    "toc anchor jump",
    "form search filter facet sort cart btn button action control tools vote",
    "hidden hide sr mobile sticky invisible visually",
    "quote blockquote note callout alert notice disclaimer disclosure warning",
    "carousel slider slide swiper slick",
    "doc docs documentation code highlight api reference footnote",
)
THEME_WORDS = WordGroups(**{theme.split()[0]: theme for theme in THEMES})
