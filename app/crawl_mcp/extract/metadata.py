"""What a page says about itself: its title, author, date, language and description."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, date, datetime
from email.utils import parsedate_to_datetime
from html import unescape
from itertools import chain
from typing import Any

from selectolax.lexbor import LexborNode

from crawl_mcp.extract.element_index import ElementIndex
from crawl_mcp.extract.markdown.nodes import ancestors, attribute

_MAX_TITLE_CHARS = 300
_MAX_AUTHOR_CHARS = 200
_MAX_DESCRIPTION_CHARS = 400
_MAX_ENTITIES = 100
_MAX_JSON_CHARS = 500_000

_AUTHOR_NAMES = (
    "citation_author", "author", "article:author", "dc.creator", "dcterms.creator", "parsely-author",
    "sailthru.author", "byl",
)  # fmt: skip
_DATE_NAMES = (
    "article:published_time", "og:article:published_time", "datepublished", "citation_publication_date",
    "citation_date", "dc.date.issued", "dcterms.issued", "dcterms.created", "dc.date", "parsely-pub-date",
    "pubdate", "publishdate", "publish-date", "publish_date", "sailthru.date", "date",
)  # fmt: skip
_DESCRIPTION_NAMES = ("description", "og:description", "twitter:description", "dc.description")
_MARKED_UP = "time, [itemprop=datePublished], [itemprop=author], [rel=author]"
# A product's reviews and a page's comments have authors and dates of their own.
_OWN_TYPE = re.compile("Article|Posting|Page|Recipe|Report|Question|HowTo|Book|Episode|Blog")
_LANGUAGE = re.compile(r"([a-z]{2,3})((?:-[a-z0-9]{2,8}){0,3})", re.IGNORECASE)
_NUMERIC_DATE = re.compile(r"(\d{4})\s?[-/.年]\s?(\d\d?)\s?[-/.月]\s?(\d\d?)(?!\d)")
_DATE_IN_PATH = re.compile(r"/((?:19|20)\d\d[/-]\d\d[/-]\d\d)[/-]")
_WORDED_DATES = ("%B %d, %Y", "%b %d, %Y", "%d %B %Y", "%d %b %Y")
_JSON = json.JSONDecoder(strict=False, parse_constant=lambda _: None)
_TRAILING_COMMA = re.compile(r",(?=\s*[}\]])")
_BYLINE = re.compile(r"^(?:written |posted )?by:? ", re.IGNORECASE)
_OTHER_CONTENT = re.compile(r"\b(?:comment|review|related)\b")


def read_metadata(index: ElementIndex, url: str) -> tuple[str, dict[str, str]]:
    """The title, and those of `author`, `published`, `language` and `description` that the page states."""
    page = _Candidates(index)
    found = {
        "author": _first(map(_author, page.authors()), _MAX_AUTHOR_CHARS),
        "published": _first(map(iso_date, chain(page.dates(), _DATE_IN_PATH.findall(url))), 40),
        "language": _first(map(_language, page.languages()), 40),
        "description": _first(
            chain(page.meta(_DESCRIPTION_NAMES), page.from_json_ld("description")), _MAX_DESCRIPTION_CHARS
        ),
    }
    return _first(page.titles(), _MAX_TITLE_CHARS), {name: value for name, value in found.items() if value}


class _Candidates:
    """Possible values for each field. Every method yields them lazily, the most trusted first."""

    def __init__(self, index: ElementIndex) -> None:
        self._index = index
        self._meta: dict[str, list[str]] = {}
        self._entities: list[dict[str, Any]] = []
        self._marked_up: list[LexborNode] | None = None
        for node in index.tagged("script"):
            if attribute(node, "type").lower() == "application/ld+json":
                self._entities += _entities(node.text())[: _MAX_ENTITIES - len(self._entities)]
        for node in index.tagged("meta"):
            attributes = node.attributes
            for key in ("name", "property", "http-equiv"):
                if (name := attributes.get(key)) and (content := attributes.get("content")):
                    self._meta.setdefault(name.lower(), []).append(content)

    def meta(self, names: Iterable[str]) -> Iterator[str]:
        return (self._meta[name][0] for name in names if name in self._meta)

    def from_json_ld(self, key: str) -> Iterator[str]:
        return (unescape(value) for value in self._json_ld_values(key) if isinstance(value, str))

    def titles(self) -> Iterator[str]:
        title = self._index.tree.css_first("title:not(svg title)")
        yield title.text() if title else ""
        yield from self.meta(("og:title", "twitter:title"))
        heading = self._index.first("h1")
        yield heading.text().strip().rstrip("¶") if heading else ""

    def authors(self) -> Iterator[str]:
        for value in self._json_ld_values("author"):
            yield ", ".join(dict.fromkeys(filter(None, map(self._name, as_list(value)[:_MAX_ENTITIES]))))
        for name in _AUTHOR_NAMES:
            yield ", ".join(dict.fromkeys(self._meta.get(name, ())))
        for node in self._in_body():
            if "author" in (
                node.attrs.get("itemprop"),
                node.attrs.get("rel"),
            ) and not _is_about_other_content(node):
                named = node.css_first("[itemprop=name]") or node
                yield named.attrs.get("content") or named.text()

    def dates(self) -> Iterator[str]:
        yield from self.from_json_ld("datePublished")
        yield from self.meta(_DATE_NAMES)
        times = [node for node in self._in_body() if node.tag == "time"]
        for node in self._in_body():
            attributes = node.attributes
            is_stated = attributes.get("itemprop") == "datePublished" or "pubdate" in attributes
            # One of many dates, as in a listing, is not the page's own.
            is_likely = node.tag == "time" and (
                len(times) == 1 or "published" in (attributes.get("class") or "")
            )
            if (is_stated or is_likely) and not _is_about_other_content(node):
                yield attributes.get("datetime") or attributes.get("content") or node.text()

    def languages(self) -> Iterator[str]:
        if root := self._index.tree.root:
            yield root.attrs.get("lang") or root.attrs.get("xml:lang") or ""
        yield from self.meta(("content-language", "og:locale", "dc.language"))
        yield from self.from_json_ld("inLanguage")

    def _in_body(self) -> list[LexborNode]:
        if self._marked_up is None:
            self._marked_up = self._index.tree.css(_MARKED_UP)[:50]
        return self._marked_up

    def _json_ld_values(self, key: str) -> Iterator[Any]:
        return (
            item[key] for item in self._entities if key in item and _OWN_TYPE.search(str(item.get("@type")))
        )

    def _name(self, person: Any) -> str:
        if isinstance(person, dict):
            same = (item for item in self._entities if "@id" in item and item["@id"] == person.get("@id"))
            person = person.get("name") or next((item["name"] for item in same if "name" in item), "")
        return unescape(person) if isinstance(person, str) else ""


def as_list(value: Any) -> list[Any]:
    """Structured data may give one value, several or none for any property."""
    return value if isinstance(value, list) else [] if value is None else [value]


def parse_json_ld(source: str) -> list[dict[str, Any]]:
    """The top-level objects of one script. Comment markers around it and trailing commas are tolerated."""
    start = re.search(r"\{|\[\s*\{", source)
    text = source[start.start() :] if start else ""
    for mend in (str, lambda broken: _TRAILING_COMMA.sub("", broken)):
        with suppress(ValueError, RecursionError):
            return [item for item in as_list(_JSON.raw_decode(mend(text))[0]) if isinstance(item, dict)]
    return []


def _entities(source: str) -> list[dict[str, Any]]:
    tops = parse_json_ld(source) if len(source) <= _MAX_JSON_CHARS else []
    inner = [item for top in tops for key in ("@graph", "mainEntity") for item in as_list(top.get(key))]
    return tops + [item for item in inner if isinstance(item, dict)]


def _is_about_other_content(node: LexborNode) -> bool:
    return any(
        near.tag in ("aside", "nav")
        or _OTHER_CONTENT.search(f"{attribute(near, 'class')} {attribute(near, 'itemprop')}")
        for near in ancestors(node, 5)
    )


def _first(candidates: Iterable[str], max_chars: int) -> str:
    for candidate in candidates:
        # JSON can spell half a surrogate pair, which cannot be sent on.
        if text := " ".join(candidate.encode(errors="ignore").decode().split()):
            return text if len(text) <= max_chars else text[: max_chars - 1].rstrip() + "…"
    return ""


def _author(text: str) -> str:
    return "" if "://" in text else _BYLINE.sub("", text.strip())


def _language(text: str) -> str:
    match = _LANGUAGE.fullmatch(text.partition(",")[0].strip().replace("_", "-"))
    return match[1].lower() + match[2] if match else ""


def iso_date(text: str) -> str:
    """The date, with its time if one is given, in ISO 8601. Empty if the text is not a date."""
    moment = _parse_date(" ".join(text[:80].split()))
    # Publishing systems write the year 1 or the epoch when they have no date.
    if moment is None or moment.year < 1000 or moment.isoformat().startswith("1970-01-01"):
        return ""
    return moment.isoformat(timespec="seconds") if isinstance(moment, datetime) else moment.isoformat()


def _parse_date(text: str) -> date | None:
    if text.isdecimal() and len(text) in (10, 13):
        return datetime.fromtimestamp(int(text[:10]), UTC)
    for parse in (date.fromisoformat, datetime.fromisoformat, parsedate_to_datetime):
        with suppress(ValueError, OverflowError):
            return parse(text)
    with suppress(ValueError):
        if match := _NUMERIC_DATE.search(text):
            return date(*map(int, match.groups()))
    for pattern in _WORDED_DATES:
        with suppress(ValueError):
            return datetime.strptime(text, pattern).date()
    return None
