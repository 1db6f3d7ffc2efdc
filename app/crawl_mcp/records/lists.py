"""Finds the repeated things that a page is about, with no selector.

Elements of one kind under parents of one kind make a group. The best group has many members that resemble each
other, each with its own link, text, picture or heading, outside the page's menus and margins.
"""

import re
import zlib
from collections import Counter
from dataclasses import dataclass, field
from itertools import pairwise

from selectolax.lexbor import LexborNode

from crawl_mcp.extract.markdown.nodes import HEADINGS

_MARGIN_TAGS = frozenset({"nav", "footer", "aside", "header", "dialog", "select"})
_MARGIN_NAME = re.compile(
    r"(?<![a-z])(?:(?:sub|mega|main)?(?:nav|menu)|navbar|navigation|footer|contentinfo|sidebar|breadcrumbs?|facets?"
    r"|filters?|refinements?|dropdown|drawer|modal|dialog|cookies?|consent|pagination|pager|toc|social|share)(?![a-z])"
)
_SECONDARY_NAME = re.compile(
    r"related|recommend|recently|carousel|slider|swiper|slick|faq|accordion|trending|popular"
)
_STATE_CLASS = re.compile(r"odd|even|first|last|active|selected|current|alt|(?:is|has)-.*")
_DIGITS = re.compile(r"\d+")
_PRICE_SIGN = re.compile(r"[$€£¥￥₹₽₩円元]|\d ?(?:zł|kr|Kč|руб|USD|EUR)")
_NEVER_ITEMS = frozenset(
    {"br", "hr", "img", "td", "th", "option", "b", "i", "em", "strong", "code", "pre", "source"}
)
_MARGIN_WEIGHT, _SECONDARY_WEIGHT = 0.05, 0.4
_FULL_TEXT_CHARS = 250
_MAX_TRAILING = 4
_MIN_SCORE, _PROMINENT_SCORE = 1.0, 40.0
_IMAGE, _HEADING, _PRICE, _DATE, _LANDMARK = 1, 2, 4, 8, 16
_TAG_TRAITS = {"img": _IMAGE, "picture": _IMAGE, "time": _DATE, "main": _LANDMARK, "h1": _HEADING | _LANDMARK}
_TAG_TRAITS = dict.fromkeys(HEADINGS, _HEADING) | _TAG_TRAITS


@dataclass(slots=True, eq=False)
class _Element:
    """An element, with totals for everything inside it."""

    node: LexborNode
    parent: "_Element | None"
    tag: str
    classes: frozenset[str]
    names: str
    link: str  # the first one inside it
    traits: int
    shape: int  # one bit for each kind of element inside it
    chars: int = 0
    weight: float = 1.0
    kind: str = ""
    children: list["_Element"] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class ItemList:
    items: list[list[LexborNode]]  # an item may be several neighbours, such as a <dt> and its <dd>
    layout: str
    score: float
    chars: int

    @property
    def is_prominent(self) -> bool:
        """As in a listing, and unlike a row of related products."""
        return self.score >= _PROMINENT_SCORE


def find_list(body: LexborNode, layout: str = "") -> ItemList | None:
    """With the `layout` of a list on another page, the same list on this one, however short it is."""
    groups = _groups(_measure(body))
    candidates = [
        _as_list(name, runs)
        for name, runs in groups.items()
        if (_is_same_layout(name, layout) if layout else any(len(run) > 1 for run in runs))
    ]
    best = max(candidates, key=lambda found: found.score, default=None)
    return best if best and best.items and best.score >= (0 if layout else _MIN_SCORE) else None


def _is_same_layout(one: str, other: str) -> bool:
    """The classes that all members share can differ from page to page, as a blog's categories do."""
    (place, _, own), (other_place, _, other_own) = one.rpartition(">"), other.rpartition(">")
    (tag, *classes), (other_tag, *other_classes) = own.split(" "), other_own.split(" ")
    is_alike = classes == other_classes or bool(set(classes) & set(other_classes))
    return place == other_place and tag == other_tag and is_alike


def _measure(body: LexborNode) -> list[_Element]:
    """Every element, in page order."""
    by_id: dict[int, _Element] = {}
    kinds: dict[tuple[str, str], tuple[frozenset[str], int]] = {}
    for node in body.traverse(include_text=True):
        parent = by_id.get(node.parent.mem_id) if node.parent else None
        if node.is_text_node:
            if parent and (text := (node.text_content or "").strip()):
                parent.chars += len(text.encode())
                parent.traits |= _PRICE if len(text) < 40 and _PRICE_SIGN.search(text) else 0
        elif node.is_element_node:
            tag, get = node.tag or "", node.attributes.get
            written = get("class") or ""
            if (tag, written) not in kinds:
                classes = [
                    name for name in _DIGITS.sub("", written).split() if not _STATE_CLASS.fullmatch(name)
                ]
                kinds[tag, written] = (
                    frozenset(classes),
                    1 << zlib.crc32(f"{tag}{classes[:1]}".encode()) % 512,
                )
            shared, shape = kinds[tag, written]
            href = (get("href") or "") if tag == "a" else ""
            element = by_id[node.mem_id] = _Element(
                node,
                parent,
                tag,
                shared,
                names=f"{written} {get('id') or ''} {get('role') or ''}".lower(),
                link="" if href.startswith(("#", "javascript:")) and href[1:2] != "/" else href,
                traits=_TAG_TRAITS.get(tag, 0) | (_DATE if get("datetime") else 0),
                shape=shape,
            )
            if parent:
                parent.children.append(element)
    elements = list(by_id.values())
    for element in reversed(elements):
        if parent := element.parent:
            parent.chars += element.chars
            parent.traits |= element.traits
            parent.shape |= element.shape
            parent.link = element.link if element.link and parent.tag != "a" else parent.link
    return elements


def _groups(elements: list[_Element]) -> dict[str, list[list[_Element]]]:
    """By layout: the runs of siblings that have it."""
    groups: dict[str, list[list[_Element]]] = {}
    page_chars = elements[0].chars
    for parent in elements:
        if not parent.children or not parent.chars:
            continue
        parent.weight = min(parent.parent.weight if parent.parent else 1.0, _own_weight(parent, page_chars))
        place = (
            parent.kind if parent.classes else f"{parent.parent.kind if parent.parent else ''}>{parent.tag}"
        )
        for kind, run in _siblings_by_kind(parent.children).items():
            for member in run:
                member.kind = kind
            if run[0].tag not in _NEVER_ITEMS:
                groups.setdefault(f"{place}>{kind}", []).append(run)
    return groups


def _own_weight(element: _Element, page_chars: int) -> float:
    # Wrappers of the whole content carry classes such as `has-sidebar`.
    if element.traits & _LANDMARK or element.parent is None:
        return 1.0
    is_named_margin = _MARGIN_NAME.search(element.names) and not (
        element.chars > page_chars / 2 and element.traits & (_PRICE | _DATE | _HEADING)
    )
    if element.tag in _MARGIN_TAGS or is_named_margin:
        return _MARGIN_WEIGHT
    return _SECONDARY_WEIGHT if _SECONDARY_NAME.search(element.names) else 1.0


def _siblings_by_kind(siblings: list[_Element]) -> dict[str, list[_Element]]:
    """Siblings go together by tag and commonest class. Their kind names the classes that they all have."""
    counts = Counter((each.tag, name) for each in siblings for name in each.classes or ("",))
    runs: dict[tuple[str, str], list[_Element]] = {}
    for each in siblings:
        name = max(each.classes, key=lambda name: (counts[each.tag, name], name), default="")
        # One entry of a plain list may be marked, as new or sold out, and still belongs to it.
        if counts[each.tag, ""] > counts[each.tag, name] and _is_marked_entry(each, siblings):
            name = ""
        runs.setdefault((each.tag, name), []).append(each)
    return {
        " ".join([tag, *sorted(frozenset.intersection(*(each.classes for each in run)))]): run
        for (tag, _), run in runs.items()
    }


def _is_marked_entry(entry: _Element, siblings: list[_Element]) -> bool:
    return entry.tag in ("li", "article", "tr") and len(entry.children) == len(
        siblings[len(siblings) // 2].children
    )


def _as_list(layout: str, runs: list[list[_Element]]) -> ItemList:
    items = [item for run in runs for item in _with_trailing(run) if any(part.chars for part in item)]
    if not items:
        return ItemList([], layout, 0, 0)
    shapes = [_union([part.shape for part in item]) for item in items]
    typical = sorted(shapes, key=int.bit_count)[len(shapes) // 2]
    links = Counter(_link(item) for item in items)
    weights = [item[0].parent.weight if item[0].parent else 1 for item in items]
    likeness = [(shape & typical).bit_count() / (shape | typical).bit_count() for shape in shapes]
    score = sum(
        _worth(item, links[_link(item)] == 1) * weight * alike
        for item, weight, alike in zip(items, weights, likeness, strict=True)
    )
    # Two or three blocks are more often a page's sections than a list.
    score *= min(1, (len(items) + 1) / 6)
    # The same cards may also fill a menu, and a list may hold a heading or an advert.
    least_weight = max(weights) / 3
    kept = [
        item
        for item, weight, alike in zip(items, weights, likeness, strict=True)
        if weight > least_weight and (alike > 0.25 or _link(item))
    ]
    chars = sum(part.chars for item in kept for part in item)
    return ItemList([[part.node for part in item] for item in kept], layout, score, chars)


def _worth(item: list[_Element], has_own_link: bool) -> float:
    """About 1 for a headline with a link, and up to 7 for a full card."""
    traits = _union([part.traits for part in item])
    text = min(sum(part.chars for part in item), _FULL_TEXT_CHARS) / _FULL_TEXT_CHARS
    marks = (traits & ~_LANDMARK).bit_count() + (0.5 if traits & _PRICE else 0)
    if item[0].tag in ("p", "span") or (item[0].tag in HEADINGS and not item[0].link):
        return (text + marks + bool(item[0].link)) * 0.2
    if has_own_link and _link(item):
        return 0.5 + 2 * text + marks
    has_parts = _union([part.shape for part in item]).bit_count() > 2
    return (2 * text + marks) * (0.6 if has_parts else 0.15)


def _with_trailing(run: list[_Element]) -> list[list[_Element]]:
    """Where the members are evenly spaced among their siblings, each takes those up to the next."""
    alone = [[member] for member in run]
    parent = run[0].parent
    if parent is None or len(run) == len(parent.children) or run[0].tag not in HEADINGS | {"tr", "dt"}:
        return alone
    siblings, members = parent.children, set(run)
    places = [place for place, sibling in enumerate(siblings) if sibling in members]
    gaps = [after - before for before, after in pairwise(places)] or [len(siblings) - places[0]]
    step = sorted(gaps)[len(gaps) // 2]
    if not 1 < step <= _MAX_TRAILING + 1:
        return alone
    # Rows that each follow a row of one other kind are the second lines of items, not their first.
    before = {(siblings[place - 1].tag, siblings[place - 1].classes) if place else None for place in places}
    if run[0].tag == "tr" and len(before) == 1 and None not in before and siblings[places[0] - 1].chars:
        return alone
    ends = [*places[1:], places[-1] + step]
    return [
        siblings[start : min(end, start + _MAX_TRAILING + 1)] for start, end in zip(places, ends, strict=True)
    ]


def _link(item: list[_Element]) -> str:
    return next((part.link for part in item if part.link), "")


def _union(masks: list[int]) -> int:
    union = 0
    for mask in masks:
        union |= mask
    return union
