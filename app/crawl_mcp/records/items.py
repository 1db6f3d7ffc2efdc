"""The title, link, text, price, date and picture of each item of a list."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from selectolax.lexbor import LexborNode

from crawl_mcp.extract.markdown.addresses import image_source, is_icon
from crawl_mcp.extract.markdown.nodes import HEADINGS, ancestors, attribute
from crawl_mcp.extract.metadata import iso_date
from crawl_mcp.models import Record
from crawl_mcp.records.posts import PERMALINK, POST_NAME, PROFILE_URL, author_of, permalink
from crawl_mcp.records.prices import format_amount, shown_prices
from crawl_mcp.records.text import label_of, names_of, text_lines, text_of
from crawl_mcp.urls import resolve_link

Item = Sequence[LexborNode]

_TITLE_CANDIDATES = (
    "h1,h2,h3,h4,h5,h6,dt,a[href],[class*=title i],[class*=name i],[class*=headline i],[itemprop=name]"
)
_TITLE_NAME = re.compile(
    r"(?<!sub)(?<!sub-)title|headline|heading|subject|(?<![a-z])name|(?:product|item)name"
)
_NOT_TITLE_NAME = re.compile(
    r"author|user|byline|avatar|brand|vendor|categor|badge|label|price|rating|review|(?<![a-z])tag"
)
_CALL_TO_ACTION = re.compile(
    r"(?:shop|buy|read|learn|see|view|know) (?:now|more|all|details)\W*|share on \w+", re.IGNORECASE
)
_NOT_PICTURE = re.compile(r"avatar|icon|badge|rating|star|swatch|emoji|sprite|flag", re.IGNORECASE)
_MONTH = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]{0,6}"
_DATE = re.compile(
    rf"\b(?:19|20)\d\d[-/.年] ?\d\d?[-/.月] ?\d\d?|\b{_MONTH}\.? \d\d?, \d{{4}}|\b\d\d? {_MONTH} \d{{4}}"
    r"|\b(?P<day>\d\d?)\.(?P<month>\d\d?)\.(?P<year>(?:19|20)\d\d)"
)
_MAX_TITLE_CHARS = 300
_MAX_CANDIDATES = 40
_MAX_LABEL_CHARS = 60
_MAX_REPEATS = 3  # a front page may show one story in several places
_MAX_DATE_LINE_CHARS = 120


@dataclass(frozen=True, slots=True)
class _Title:
    node: LexborNode
    text: str
    href: str

    @property
    def is_named(self) -> bool:
        """Whether the markup calls it a heading or a title."""
        near = (self.node, self.node.parent or self.node)
        return any(node.tag in HEADINGS or _TITLE_NAME.search(names_of(node)) for node in near)


def item_records(items: Sequence[Item], url: str, base: str) -> list[Record]:
    titles = [list(_title_candidates(item)) for item in items]
    # What many items share, such as "Read more" or a link to their category, names none of them.
    texts = Counter(text for found in titles for text in {title.text for title in found})
    hrefs = Counter(href for item in items for href in set(_hrefs(item)))
    links = [Counter(_hrefs(item)) for item in items]
    best = [
        max(found, key=lambda each: _title_score(each, texts, hrefs, own_links), default=None)
        for found, own_links in zip(titles, links, strict=True)
    ]
    # The whole list decides, as one post may quote a headline or link to another thread.
    is_thread = 2 * sum(_is_post(item, title, hrefs) for item, title in zip(items, best, strict=True)) > len(
        items
    )
    records = []
    for item, title, own_links in zip(items, best, links, strict=True):
        lines = [line for part in item for line in text_lines(part)]
        if is_thread and not lines:
            continue
        is_usable = title and not (lines and _names_nothing(title, texts, lines))
        name = title.text if title and is_usable else _first_phrase(lines)
        unique = [href for href in own_links if hrefs[href] == 1]
        if is_thread:
            name, href = author_of(item) or _first_phrase(lines), permalink(item, unique)
        elif title and title.href in own_links:
            href = title.href
        else:
            href = max(unique, key=own_links.__getitem__, default="") or permalink(item, [])
        record = {
            "title": name,
            "url": href and _web_address(url if href.startswith("#") else base, href),
            "text": "\n".join(line for line in lines if line != name) or name,
            **({} if is_thread else _price(item)),
            "date": _date(item, lines),
            "image": _image(item, base),
        }
        if record := {key: value for key, value in record.items() if value}:
            records.append(record)
    return records


def _names_nothing(title: _Title, texts: Counter[str], lines: list[str]) -> bool:
    """A call to action, a label that many items share, or a link in the middle of a paragraph."""
    is_quoted = _is_in_sentence(title.node) and any(
        title.text in line and len(line) > len(title.text) + _MAX_LABEL_CHARS for line in lines
    )
    return bool(_CALL_TO_ACTION.fullmatch(title.text)) or (
        not title.is_named and (texts[title.text] > 2 or is_quoted)
    )


def _is_post(item: Item, title: _Title | None, hrefs: Counter[str]) -> bool:
    """A post has an author, and no headline that leads to a page of its own."""
    is_headline = title and title.is_named and 0 < hrefs[title.href] <= _MAX_REPEATS
    if title and is_headline and not (PROFILE_URL.search(title.href) or PERMALINK.search(title.href)):
        return False
    is_marked = any(POST_NAME.search(names_of(node)) for node in (item[0], *item[0].iter()))
    return (is_marked or any(map(PERMALINK.search, _hrefs(item)))) and bool(author_of(item))


def _matches(item: Item, selector: str) -> list[LexborNode]:
    return list({node.mem_id: node for part in item for node in part.css(selector)}.values())


def _hrefs(item: Item) -> list[str]:
    found = [attribute(link, "href").strip() for link in _matches(item, "a[href]")] or [_href_around(item[0])]
    return [
        href
        for href in found
        if href not in ("", "#") and not href.startswith(("javascript:", "mailto:", "tel:"))
    ]


def _href_around(node: LexborNode) -> str:
    return next((attribute(above, "href").strip() for above in ancestors(node, 6) if above.tag == "a"), "")


def _title_candidates(item: Item) -> Iterator[_Title]:
    for node in _matches(item, _TITLE_CANDIDATES)[:_MAX_CANDIDATES]:
        links = node.css("a[href]")
        # A heading may hold labels beside its link.
        link = max(links, key=lambda each: len(each.text().strip()), default=None)
        lines = text_lines(link if link and len(links) > 1 and link.text().strip() else node)
        # In "owner / project", the last link extends the first and the whole is the title.
        if len(links) == 2 and attribute(links[1], "href").startswith(attribute(links[0], "href") + "/"):
            link, lines = links[1], text_lines(node)
        if node.tag == "a" and not lines:
            lines = [" ".join((label_of(node) or attribute(node.css_first("img"), "alt")).split())]
        text = (
            " ".join(lines)
            if node.tag in HEADINGS
            else next((line for line in lines if len(line) > 12), "".join(lines[:1]))
        )
        if any(map(str.isalnum, text)) and len(text) <= _MAX_TITLE_CHARS:
            yield _Title(node, text, attribute(link, "href").strip() or _href_around(node))


def _title_score(title: _Title, texts: Counter[str], hrefs: Counter[str], own_links: Counter[str]) -> float:
    node = title.node
    names = names_of(node)
    score = min(len(title.text.encode()), 50) / 25
    score += 3 - int((node.tag or "")[1]) / 10 if node.tag in HEADINGS else 0
    score += 2 if _TITLE_NAME.search(names) or node.tag == "dt" else 0
    score += 1 if node.tag == "a" and _TITLE_NAME.search(names_of(node.parent or node)) else 0
    score += 1 + (own_links[title.href] > 1) if hrefs[title.href] == 1 else 0
    score -= 2.5 if _NOT_TITLE_NAME.search(names) else 0
    # Tags and authors come in rows of links.
    score -= (
        2 if sum(each.tag == node.tag == "a" for each in islice((node.parent or node).iter(), 8)) > 2 else 0
    )
    score -= 1.5 if node.tag == "a" and _is_in_sentence(node) else 0
    score -= 3 if texts[title.text] > 2 or _CALL_TO_ACTION.fullmatch(title.text) else 0
    score -= 3 if sum(map(str.isalpha, title.text)) < len(title.text) / 3 else 0
    score -= 1.5 if len(lines := text_lines(node)) > 1 or not lines else 0
    return score


def _is_in_sentence(link: LexborNode) -> bool:
    return link.prev is not None and len((link.prev.text_content or "").split()) > 2


def _web_address(base: str, reference: str) -> str:
    url = resolve_link(base, reference) or ""
    return url.removesuffix("#") if url.startswith(("http://", "https://")) else ""


def _first_phrase(lines: list[str]) -> str:
    """For an item with no title. A badge or a number often comes before what it says."""
    line = next((line for line in lines[:3] if sum(map(str.isalpha, line)) > 8), "".join(lines[:1]))
    return line if len(line) <= _MAX_TITLE_CHARS else line[:100].rsplit(" ", 1)[0] + "…"


def _price(item: Item) -> Record:
    prices = [
        price for part in item for price in shown_prices(part) if price.is_alone and not price.is_other_sum
    ]
    prices.sort(key=lambda price: (price.is_former, "regular" in names_of(price.node), not price.currency))
    return {"price": format_amount(prices[0].amount), "currency": prices[0].currency} if prices else {}


def _date(item: Item, lines: list[str]) -> str:
    for node in _matches(
        item, "[datetime], time, [itemprop^=date], [class*=date][title], [class*=age][title]"
    ):
        written = (attribute(node, name) for name in ("datetime", "content", "title"))
        if found := next(filter(None, map(iso_date, (*written, text_of(node)))), ""):
            return found
    for line in lines:
        if len(line) <= _MAX_DATE_LINE_CHARS and (match := _DATE.search(line)):
            if match["year"]:
                return iso_date(match.expand(r"\g<year>-\g<month>-\g<day>"))
            return iso_date(match[0].replace(". ", " ").replace("Sept ", "Sep "))
    return ""


def _image(item: Item, base: str) -> str:
    for image in _matches(item, "img"):
        attributes = image.attributes
        source = image_source(attributes)
        is_decoration = is_icon(attributes) or _NOT_PICTURE.search(attributes.get("class") or "")
        if source and not is_decoration and "/avatar" not in source:
            return _web_address(base, source)
    return ""
