"""Finds the repeated things that a page is about, with no selector.

The best group of elements has many members that resemble each other, each with its own link, text, picture or
heading, outside the page's menus and margins.
"""

import operator
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import reduce
from itertools import pairwise

from selectolax.lexbor import LexborNode

from crawl_mcp.extract.markdown.nodes import HEADINGS
from crawl_mcp.records.groups import (
    DATE,
    HEADING,
    HEADLINE,
    IMAGE,
    LANDMARK,
    MARGIN_WEIGHT,
    PRICE,
    PROFILE,
    Element,
    group_elements,
    is_same_layout,
)
from crawl_mcp.records.posts import POST_NAME

_FULL_TEXT_CHARS = 250
_HEADLINE_CHARS = 30
_MAX_HEADINGS = 4
_MAX_SECTIONS = 8
_POST_WORTH = 3
_MAX_TRAILING = 4
_MIN_SCORE, _SURE_SCORE, _PROMINENT_SCORE = 1.0, 20.0, 40.0
_MAX_RIVALS = 25
_SAME_DESIGN = 0.6

# An item may be several neighbours, such as a <dt> and its <dd>.
_Item = list[Element]


@dataclass(frozen=True, slots=True)
class ItemList:
    items: list[list[LexborNode]]
    layout: str
    score: float
    chars: int
    is_prose: bool  # most items lack a link of their own, a price and a date, as boxed notes do
    other_lists: list[
        list[LexborNode]
    ]  # the first elements of the items of each large list that was left out

    def is_slight(self, page_chars: int) -> bool:
        """It may be only a row of banners, on a page whose real list a script has yet to add."""
        return self.score < _SURE_SCORE and self.chars < page_chars / 3

    @property
    def is_prominent(self) -> bool:
        """As in a listing, and unlike a row of related products."""
        return self.score >= _PROMINENT_SCORE


@dataclass(frozen=True, slots=True, eq=False)
class _Candidate:
    items: list[_Item]
    layout: str
    score: float
    shape: int  # of a typical item
    weight: float

    @property
    def chars(self) -> int:
        return sum(part.chars for item in self.items for part in item)

    def count_inside(self, other: "_Candidate") -> int:
        """How many of these items lie within one of the other's."""
        outer = {part for item in other.items for part in item}
        return sum(not outer.isdisjoint(_with_ancestors(item[0])) for item in self.items)

    def is_part_of(self, other: "_Candidate") -> bool:
        """Whether these items lie within the other's, spread over most of them."""
        around = {element for item in self.items for element in _with_ancestors(item[0])}
        holders = sum(not around.isdisjoint(item) for item in other.items)
        return self.count_inside(other) > 0.8 * len(self.items) and holders > 0.7 * len(other.items)

    def overlaps(self, other: "_Candidate") -> bool:
        return bool(self.count_inside(other) or other.count_inside(self))


def find_list(body: LexborNode, layout: str = "") -> ItemList | None:
    """With the `layout` of a list on another page, the same list on this one, however short it is."""
    scored = (
        _candidate(name, runs)
        for name, runs in group_elements(body).items()
        if any(len(run) > 1 for run in runs) or (layout and is_same_layout(name, layout))
    )
    candidates = sorted(filter(None, scored), key=lambda each: -each.score)
    if layout:
        best = next((each for each in candidates if is_same_layout(each.layout, layout)), None)
    else:
        best = _best(candidates[:_MAX_RIVALS])
    if best is None:
        return None
    # A front page spreads cards of one design over several sections.
    chosen, others = [best], list[_Candidate]()
    for rival in candidates[:_MAX_RIVALS]:
        is_twin = (
            rival.weight >= best.weight
            and best.shape.bit_count() > 4
            and _likeness(rival.shape, best.shape) >= _SAME_DESIGN
            and rival.chars / len(rival.items) < 3 * best.chars / len(best.items)
        )
        is_large = rival.score > best.score / 2 and len(rival.items) > 4
        if (is_twin or is_large) and not any(map(rival.overlaps, chosen + others)):
            (chosen if is_twin else others).append(rival)
    items = [item for each in chosen for item in _with_headings(each.items)]
    items = sorted(items + _detach_replies(items), key=lambda item: item[0].position)
    return ItemList(
        [[part.node for part in item] for item in items],
        best.layout,
        best.score,
        sum(each.chars for each in chosen),
        2 * sum(map(_is_entry, items)) < len(items),
        [[item[0].node for item in each.items] for each in others],
    )


def _best(candidates: list[_Candidate]) -> _Candidate | None:
    """The parts of a list's items can just outscore it by their number. Cards outscore their rows by far more."""
    if not candidates or (top := candidates[0]).score < _MIN_SCORE:
        return None
    for outer in candidates[1:]:
        needed = 0.5 if top.chars < outer.chars / 2 and len(outer.items) > 4 else 0.75
        is_close = outer.score > needed * top.score and len(outer.items) < len(top.items)
        if is_close and top.is_part_of(outer):
            return outer
    return top


def _candidate(layout: str, runs: list[list[Element]]) -> _Candidate | None:
    items = [item for run in runs for item in _with_trailing(run) if any(part.chars for part in item)]
    if not items:
        return None
    is_thread = 2 * sum(map(_is_post, items)) > len(items)
    # A few blocks, of which one holds the page's own heading, are its sections.
    with_landmark = sum(any(part.traits & LANDMARK for part in item) for item in items)
    if with_landmark == 1 and 1 < len(items) <= _MAX_SECTIONS and not is_thread and not _are_alike(items):
        return None
    shapes = [_union(part.shape for part in item) for item in items]
    typical = sorted(shapes, key=int.bit_count)[len(shapes) // 2]
    links = Counter(map(_link, items))
    weights = [item[0].parent.weight if item[0].parent else 1 for item in items]
    best_weight = max(weights)
    if best_weight <= MARGIN_WEIGHT and not items[0][0].traits & (PRICE | DATE):
        return None
    score, kept = 0.0, []
    for item, shape, weight in zip(items, shapes, weights, strict=True):
        link, likeness = _link(item), _likeness(shape, typical)
        score += _worth(item, shape, has_own_link=bool(link) and links[link] == 1) * weight * likeness
        # The same cards may also fill a menu, and a list may hold a heading or an advert.
        if weight > best_weight / 3 and (likeness > 0.25 or link):
            kept.append(item)
    # Authors give a class to the things that they repeat.
    score *= 1.1 if items[0][0].classes else 1
    # Two or three blocks are more often a page's sections than a list.
    score *= 1 if is_thread else min(1, (len(items) + 1) / 6)
    return _Candidate(kept, layout, score, typical, best_weight) if kept else None


def _worth(item: _Item, shape: int, has_own_link: bool) -> float:
    """About 1 for a headline with a link, and up to 7 for a full card."""
    first, traits = item[0], _union(part.traits for part in item)
    chars = sum(part.chars for part in item)
    text = min(chars / _FULL_TEXT_CHARS, 1)
    marks = (traits & (IMAGE | HEADING | PRICE | DATE)).bit_count() + (0.5 if traits & PRICE else 0)
    if first.tag == "p" and not first.link:
        return 0
    # A block with many headings is a section of the page, which may hold a list of its own.
    if sum(part.headings for part in item) > _MAX_HEADINGS and not (
        POST_NAME.search(first.names) and traits & PROFILE
    ):
        return 1
    # So is a letter of an index, which holds little but links.
    links = sum(part.listed_links for part in item)
    if links > 3 and chars < _HEADLINE_CHARS * 1.5 * links and not traits & (IMAGE | PRICE | DATE):
        return 0.5
    # The posts of a thread are worth more for their length.
    marks += min(chars / (2 * _FULL_TEXT_CHARS), 2) if traits & DATE else 0
    marks += _POST_WORTH * text if _is_post(item) else 0
    if first.tag in ("p", "span") or (first.tag in HEADINGS and not first.link):
        return (text + marks + bool(first.link)) * 0.2
    if has_own_link:
        return 0.5 * min(chars / _HEADLINE_CHARS, 1) + 2 * text + marks
    return (2 * text + marks) * (0.6 if shape.bit_count() > 2 else 0.15)


def _with_trailing(run: list[Element]) -> list[_Item]:
    """Where the members are evenly spaced among their siblings, each takes those up to the next."""
    alone = [[member] for member in run]
    parent = run[0].parent
    if parent is None or len(run) == len(parent.children):
        return alone
    siblings = parent.children
    starts_items = run[0].tag in HEADINGS or run[0].tag in ("tr", "dt")
    if len(run) < 3 and not (starts_items and len(siblings) < 20):
        return alone
    places = [member.place for member in run]
    gaps = [after - before for before, after in pairwise(places)] or [len(siblings) - places[0]]
    step = sorted(gaps)[len(gaps) // 2]
    if not 1 < step <= _MAX_TRAILING + 1 or not (starts_items or len(set(gaps)) == 1):
        return alone
    # Members that each follow a sibling of one other kind are the second parts of items, not their first.
    before = {siblings[place - 1].kind if place and siblings[place - 1].chars else None for place in places}
    if len(before) == 1 and None not in before and run[0].tag not in HEADINGS:
        return alone
    ends = [*places[1:], places[-1] + step]
    return [
        siblings[start : min(end, start + _MAX_TRAILING + 1)] for start, end in zip(places, ends, strict=True)
    ]


def _is_post(item: _Item) -> bool:
    """A blog's teasers are also called posts, but they have headlines."""
    first = item[0]
    return bool(
        first.traits & (PROFILE | DATE) and not first.traits & HEADLINE and POST_NAME.search(first.names)
    )


def _are_alike(items: list[_Item]) -> bool:
    return all(_likeness(one[0].shape, other[0].shape) >= _SAME_DESIGN for one, other in pairwise(items))


def _with_headings(items: list[_Item]) -> list[_Item]:
    """Where each item follows a heading and has none inside, that heading is its title."""
    before = [first.parent.children[first.place - 1] for first, *_ in items if first.parent and first.place]
    is_headed = len(before) == len(items) and all(each.tag in HEADINGS for each in before)
    if not is_headed or any(part.headings for item in items for part in item):
        return items
    return [[heading, *item] for heading, item in zip(before, items, strict=True)]


def _detach_replies(items: list[_Item]) -> list[_Item]:
    """Moves each reply out of the post that it answers, and returns those that are not yet among the items."""
    listed = {item[0] for item in items}
    seen: set[Element] = set()
    replies = []
    for post in (item[0] for item in sorted(items, key=lambda item: item[0].position) if _is_post(item)):
        stack = [] if post in seen else list(post.children)
        while stack:
            inner = stack.pop()
            stack += inner.children
            if inner.tag == post.tag and _is_post([inner]) and _is_same_kind(inner, post):
                seen.add(inner)
                post.node.insert_after(inner.node, move=True)
                replies += [] if inner in listed else [[inner]]
    return replies


def _is_same_kind(one: Element, other: Element) -> bool:
    return set(other.kind.split()[1:]) <= one.classes and bool(one.classes & other.classes)


def _with_ancestors(element: Element | None) -> Iterator[Element]:
    for _ in range(30):
        if element is None:
            return
        yield element
        element = element.parent


def _likeness(shape: int, other: int) -> float:
    return (shape & other).bit_count() / (shape | other).bit_count()


def _is_entry(item: _Item) -> bool:
    """Its link must come near its start, unlike one in a paragraph."""
    if any(part.traits & (PRICE | DATE) for part in item):
        return True
    link = item[0].node.css_first("a[href]")
    return (
        link is not None
        and bool(_link(item))
        and link.text(strip=True) in item[0].node.text(strip=True)[:150]
    )


def _link(item: _Item) -> str:
    return next((part.link for part in item if part.link), "")


def _union(masks: Iterable[int]) -> int:
    return reduce(operator.or_, masks)
