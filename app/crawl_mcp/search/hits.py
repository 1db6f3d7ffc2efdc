"""One shape for each kind of hit, whichever engine found it, and the merging of several engines' lists."""

import re
from collections import defaultdict
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any

from crawl_mcp.errors import CrawlError
from crawl_mcp.page_key import page_key
from crawl_mcp.search.dates import iso_date
from crawl_mcp.search.query import Hit, Kind
from crawl_mcp.urls import parse_url

FIELDS: dict[Kind, tuple[str, ...]] = {
    "text": ("title", "href", "body"),
    "news": ("date", "title", "body", "url", "image", "source"),
    "images": ("title", "image", "thumbnail", "url", "height", "width", "source"),
    "videos": (
        *("title", "content", "description", "duration", "embed_html", "embed_url", "image_token"),
        *("images", "provider", "published", "publisher", "statistics", "uploader"),
    ),
    "books": ("title", "author", "publisher", "info", "url", "thumbnail"),
}
LINK_FIELD: dict[Kind, str] = {
    "text": "href",
    "news": "url",
    "images": "image",
    "videos": "content",
    "books": "url",
}

_URL_FIELDS = frozenset({"href", "url", "image", "thumbnail", "content", "embed_url"})
_WEB_URL = re.compile(r"https?://", re.IGNORECASE)
# Controls, halves of surrogate pairs, and the two private characters that Bing highlights with.
_NOT_TEXT = re.compile("[\x00-\x08\x0e-\x1f\x7f\ud800-\udfff\ue000\ue001]")
# The usual constant of reciprocal rank fusion: agreement between engines counts for more than rank.
_FUSION_RANK = 60

Ranking = dict[str, Hit]
"""One engine's hits by canonical URL, best first."""


def rank(kind: Kind, engine: str, found: Iterable[Hit]) -> Ranking:
    """Gives each hit all the fields of its kind, and drops hits with no valid URL."""
    ranking: Ranking = {}
    for raw in found:
        hit = {field: _normalise(field, raw.get(field)) for field in FIELDS[kind]} | {"engine": engine}
        try:
            ranking.setdefault(page_key(parse_url(hit[LINK_FIELD[kind]])), hit)
        except CrawlError:
            continue
    return ranking


def merge(rankings: Iterable[Ranking]) -> list[Hit]:
    """Reciprocal rank fusion. A shared hit keeps the first engine's fields, and later ones fill its blanks."""
    merged: Ranking = {}
    scores: defaultdict[str, float] = defaultdict(float)
    for ranking in rankings:
        for position, (key, hit) in enumerate(ranking.items()):
            scores[key] += 1 / (_FUSION_RANK + position)
            merged[key] = hit | {field: value for field, value in merged.get(key, {}).items() if value}
    return [merged[key] for key in sorted(merged, key=lambda key: -scores[key])]


def book_info(facts: dict[str, object]) -> str:
    return ", ".join(f"{name}: {value}" for name, value in facts.items() if value)


def _normalise(field: str, value: Any) -> Any:
    if field in ("images", "statistics"):
        entries = value.items() if isinstance(value, dict) else ()
        return {
            _text(name): inner if isinstance(inner, int | None) else _text(inner) for name, inner in entries
        }
    text = _text(value)
    if field in ("width", "height"):
        return int(text) if text.isdecimal() and len(text) < 10 else None
    if field == "date":
        return iso_date(text, datetime.now(UTC))
    if field in _URL_FIELDS:
        url = f"https:{text}" if text.startswith("//") else text
        return url.replace(" ", "%20") if _WEB_URL.match(url) else ""
    return text


def _text(value: Any) -> str:
    return "" if value is None else " ".join(_NOT_TEXT.sub("", str(value)).split())
