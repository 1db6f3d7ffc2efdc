"""Measures a page's elements, and groups those of one kind under parents of one kind."""

import re
import zlib
from collections import Counter
from dataclasses import dataclass, field
from functools import lru_cache

from selectolax.lexbor import LexborNode

from crawl_mcp.extract.markdown.nodes import HEADINGS
from crawl_mcp.records.posts import PERMALINK, PROFILE_URL

_MARGIN_TAGS = frozenset({"nav", "footer", "aside", "header", "dialog", "select"})
_MARGIN_NAME = re.compile(
    r"(?<![a-z])(?:(?:sub|mega|main)?(?:nav|menu)|navbar|navigation|footer|contentinfo|sidebar|breadcrumbs?|facets?"
    r"|filters?|refinements?|dropdown|drawer|modal|cookies?|pagination|pager|toc|social|share)(?![a-z])"
)
# These are never the content, even where they hold most of a page's text.
_NEVER_CONTENT_NAME = re.compile(r"(?<![a-z])(?:complementary|dialog|consent|onetrust)(?![a-z])")
_SECONDARY_NAME = re.compile(
    r"related|recommend|recently|carousel|slider|swiper|slick|faq|accordion|trending|popular"
)
_STATE_CLASS = re.compile(r"odd|even|first|last|active|selected|current|alt|(?:is|has)-.*", re.IGNORECASE)
_DIGITS = re.compile(r"\d+")
_PRICE_SIGN = re.compile(r"[$€£¥￥₹₽₩円元]|\d ?(?:zł|kr|Kč|руб|USD|EUR)")
_MAX_NAMES_CHARS = 500
_NEVER_ITEMS = frozenset(
    {"br", "hr", "img", "td", "th", "option", "b", "i", "em", "strong", "code", "pre", "source"}
)
MARGIN_WEIGHT, _SECONDARY_WEIGHT = 0.05, 0.4
IMAGE, HEADING, PRICE, DATE, LANDMARK, PROFILE, HEADLINE = 1, 2, 4, 8, 16, 32, 64
_TAG_TRAITS = {"img": IMAGE, "picture": IMAGE, "time": DATE, "main": LANDMARK, "h1": HEADING | LANDMARK}
_TAG_TRAITS = dict.fromkeys(HEADINGS, HEADING) | _TAG_TRAITS


@dataclass(slots=True, eq=False)
class Element:
    """An element, with totals for everything inside it."""

    node: LexborNode
    position: int  # in the page
    place: int  # among its siblings
    parent: "Element | None"
    tag: str
    classes: frozenset[str]
    names: str
    link: str  # the first one inside it
    traits: int  # what it holds, as bits such as IMAGE and PRICE
    shape: int  # one bit for each kind of element inside it
    headings: int
    listed_links: int  # links that are a list's entries
    chars: int = 0
    weight: float = 1.0  # lower in menus, margins and carousels
    kind: str = ""
    children: list["Element"] = field(default_factory=list)


def group_elements(body: LexborNode) -> dict[str, list[list[Element]]]:
    """By layout, which names an element's kind and its parent's: the runs of siblings that have it."""
    return _groups(_measure(body))


def is_same_layout(one: str, other: str) -> bool:
    """The classes that all members share can differ from page to page, as a blog's categories do."""
    (place, _, own), (other_place, _, other_own) = one.rpartition(">"), other.rpartition(">")
    (tag, *classes), (other_tag, *other_classes) = own.split(" "), other_own.split(" ")
    is_alike = classes == other_classes or bool(set(classes) & set(other_classes))
    return place == other_place and tag == other_tag and is_alike


def _measure(body: LexborNode) -> list[Element]:
    """Every element, in page order."""
    by_id: dict[int, Element] = {}
    kinds: dict[tuple[str, str], tuple[frozenset[str], int]] = {}
    for node in body.traverse(include_text=True):
        above = node.parent
        parent = by_id.get(above.mem_id) if above else None
        if node.is_text_node:
            if parent and (text := (node.text_content or "").strip()):
                parent.chars += len(text.encode())
                parent.traits |= PRICE if len(text) < 40 and _PRICE_SIGN.search(text) else 0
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
            element = by_id[node.mem_id] = Element(
                node,
                len(by_id),
                len(parent.children) if parent else 0,
                parent,
                tag,
                shared,
                names=f"{written} {get('id') or ''} {get('role') or ''} {get('itemprop') or ''}"[
                    :_MAX_NAMES_CHARS
                ].lower(),
                link="" if href.startswith(("#", "javascript:")) and href[1:2] != "/" else href,
                traits=_TAG_TRAITS.get(tag, 0)
                | (DATE if get("datetime") else 0)
                | (_link_traits(href, parent) if href and parent else 0),
                shape=shape,
                headings=tag in HEADINGS,
                listed_links=bool(href and parent and parent.tag == "li"),
            )
            if parent:
                parent.children.append(element)
    elements = list(by_id.values())
    for element in reversed(elements):
        if parent := element.parent:
            parent.chars += element.chars
            parent.headings += element.headings
            parent.listed_links += element.listed_links
            parent.traits |= element.traits
            parent.shape |= element.shape
            parent.link = element.link if element.link and parent.tag != "a" else parent.link
    return elements


def _link_traits(href: str, parent: Element) -> int:
    if PROFILE_URL.search(href):
        return PROFILE
    return HEADLINE if parent.tag in HEADINGS and not PERMALINK.search(href) else 0


def _groups(elements: list[Element]) -> dict[str, list[list[Element]]]:
    groups: dict[str, list[list[Element]]] = {}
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


def _own_weight(element: Element, page_chars: int) -> float:
    # Wrappers of the whole content carry classes such as `has-sidebar`.
    if element.traits & LANDMARK or element.parent is None:
        return 1.0
    is_never_content, is_margin, is_secondary = _roles(element.names)
    is_goods = element.traits & (PRICE | IMAGE) == PRICE | IMAGE and element.chars > page_chars / 8
    is_most = element.chars > page_chars / 2 and element.traits & (DATE | HEADING)
    is_named_margin = is_margin and not (is_goods or is_most)
    if element.tag in _MARGIN_TAGS or is_never_content or is_named_margin:
        return MARGIN_WEIGHT
    return _SECONDARY_WEIGHT if is_secondary else 1.0


@lru_cache(maxsize=4096)
def _roles(names: str) -> tuple[bool, ...]:
    return tuple(bool(role.search(names)) for role in (_NEVER_CONTENT_NAME, _MARGIN_NAME, _SECONDARY_NAME))


def _siblings_by_kind(siblings: list[Element]) -> dict[str, list[Element]]:
    """Siblings go together by tag and commonest class. Their kind names the classes that they all have."""
    if len(siblings) == 1:
        return {" ".join([siblings[0].tag, *sorted(siblings[0].classes)]): siblings}
    counts = Counter((each.tag, name) for each in siblings for name in each.classes or ("",))
    runs: dict[tuple[str, str], list[Element]] = {}
    for each in siblings:
        name = max(each.classes, key=lambda name: (counts[each.tag, name], name), default="")
        # One entry of a plain list may be marked, as new or sold out, and still belongs to it.
        if counts[each.tag, ""] > 2 * counts[each.tag, name] and _is_marked_entry(each, siblings):
            name = ""
        runs.setdefault((each.tag, name), []).append(each)
    return {
        " ".join([tag, *sorted(frozenset.intersection(*(each.classes for each in run)))]): run
        for (tag, _), run in runs.items()
    }


def _is_marked_entry(entry: Element, siblings: list[Element]) -> bool:
    return entry.tag in ("li", "article", "tr") and len(entry.children) == len(
        siblings[len(siblings) // 2].children
    )
