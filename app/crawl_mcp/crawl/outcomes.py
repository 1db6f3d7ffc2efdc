"""Decides what a read means for a crawl: a new page, a repeat or a skip, and which of its links are news."""

from dataclasses import dataclass, field, replace

from crawl_mcp.crawl.links import CrawlLink, Tier
from crawl_mcp.crawl.signature import Signature
from crawl_mcp.crawl.source import CrawledPage
from crawl_mcp.crawl.spec import Site
from crawl_mcp.crawl.state import MAX_LINKS, CrawlState, Outcome, Result
from crawl_mcp.errors import ErrorCode
from crawl_mcp.models import Page
from crawl_mcp.page_key import page_key
from crawl_mcp.urls import parse_url, without_credentials

_GONE_STATUSES = (404, 410)


@dataclass(frozen=True, slots=True)
class Reading:
    crawled: CrawledPage
    signature: Signature | None = None
    links: list[CrawlLink] = field(default_factory=list)
    site: Site | None = None  # from the entry page


def says_gone(page: Page) -> bool:
    code = page.error and page.error.code
    return code is ErrorCode.NOT_FOUND or (code is ErrorCode.HTTP_ERROR and page.status in _GONE_STATUSES)


def outcome_of(state: CrawlState, link: CrawlLink, reading: Reading) -> Outcome:
    page, signature = reading.crawled.page, reading.signature
    code = page.error and page.error.code
    # Outcomes are stored, and only the caller's own URLs can hold credentials.
    stored = replace(link, url=without_credentials(link.url)) if "@" in link.url else link
    number = state.number_for(link)
    result: Result = "failed" if page.error else "read"
    is_gone = says_gone(page)
    same_as, links = None, reading.links

    # A page that is read again keeps its entry, whatever it turns out to be.
    if signature and state.site and number == state.recorded:
        if code is ErrorCode.ROBOTS_DISALLOWED:
            return Outcome(stored, "robots")
        if code is ErrorCode.OFF_SITE:
            return Outcome(stored, "redirected")
        if link.tier is Tier.RECHECK and is_gone:
            return Outcome(stored, "gone", is_gone=True)
        if twin := state.find_twin(link, signature):
            same_as, result = twin
            # The same text can come with another menu. After a redirect, only tokens in its links are new.
            links = [] if signature.key != link.key else [replace(each, tier=Tier.UNLIKELY) for each in links]

    if reading.site:
        typed = CrawlLink(page_key(parse_url(link.url)), stored.url, skip="alias")
        links = [typed, *(each for each in links if each.key != typed.key)]
    found, overflow = _news(state, links)
    return Outcome(
        stored,
        result,
        None if same_as else number,
        signature,
        same_as,
        found,
        overflow,
        reading.site,
        is_gone,
    )


def _news(state: CrawlState, links: list[CrawlLink]) -> tuple[list[CrawlLink], int]:
    """The links that change the state, and how many more there is no room for."""
    depth, found, overflow = state.spec.depth, list[CrawlLink](), 0
    for link in links:
        if not link.skip and depth is not None and link.depth > depth:
            link.skip = "depth_limit"
        if state.is_news(link):
            if link.key in state.links or len(state.links) + len(found) < MAX_LINKS:
                found.append(link)
            else:
                overflow += link.skip not in ("robots", "excluded")
    return found, overflow
