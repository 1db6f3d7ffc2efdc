"""What a page's links say about where to go next. Pure, so that a long list can go to a worker."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from urllib.parse import unquote

from crawl_mcp.answer.terms import QueryTerms, words_in
from crawl_mcp.crawl.scope import SiteScope
from crawl_mcp.models import Link
from crawl_mcp.page_key import page_key
from crawl_mcp.urls import without_section

# Pages that list what a site has, and sections where answers tend to be.
_DIRECTORY = re.compile(
    r"\b(?:contents|toc|site ?map|index|a[ -]z|all (?:pages|articles|posts|topics)|inhalt\w*|sommaire|índice)\b"
    r"|目录|目錄|目次|索引",
    re.IGNORECASE,
)
_MANUAL = re.compile(
    r"\b(?:docs?|documentation|reference|api|guides?|manual|handbook|help|faqs?|tutorials?|how-?tos?)\b|文档|手册|指南",
    re.IGNORECASE,
)
_HOST = re.compile(r"^[^/]*//[^/]*")


@dataclass(slots=True)
class Lead:
    key: str
    url: str
    near: bool
    # The query's terms in each of the link's descriptions, together with those in its URL.
    mentions: set[frozenset[str]] = field(default_factory=set)
    directory: bool = False
    manual: bool = False


@dataclass(frozen=True, slots=True)
class Leads:
    found: list[Lead]
    weights: Mapping[str, float]  # of the query's terms


def url_words(address: str) -> str:
    return unquote(_HOST.sub("", address))


def find_leads(
    scope: SiteScope, links: Sequence[Link], query_text: str | None, only_matching: bool = False
) -> Leads:
    """Each page of the site that the links lead to, once, in their order."""
    query, mentions = _mentions(links, query_text)
    by_address: dict[str, Lead | None] = {}
    by_key: dict[str, Lead] = {}
    for link, terms in zip(links, mentions, strict=True):
        if link.feed or (only_matching and not terms):
            continue
        address = without_section(link.url)
        if address not in by_address:
            url = scope.page_at(address)
            key = page_key(url) if url else ""
            by_address[address] = (
                by_key.setdefault(key, Lead(key, str(url), scope.is_near(url))) if url else None
            )
        if (lead := by_address[address]) and query:
            lead.mentions |= {terms} if terms else set()
            if address == link.url and len(link.text) < 40:
                lead.directory |= bool(_DIRECTORY.search(link.text))
                lead.manual |= bool(_MANUAL.search(link.text))
    return Leads(list(by_key.values()), query.weights if query else {})


def _mentions(
    links: Sequence[Link], query_text: str | None
) -> tuple[QueryTerms | None, list[frozenset[str]]]:
    if not query_text:
        return None, [frozenset()] * len(links)
    texts = [f"{link.text} . . . {url_words(link.url)}" for link in links]
    query = QueryTerms(query_text, set(words_in(" ".join(texts))))
    return query, [frozenset(query.count_in(text)) for text in texts]
