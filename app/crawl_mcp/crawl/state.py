"""What a crawl knows: every link that it has found, and what became of it.

The state changes only by `apply`, so a job that stores its outcomes can rebuild it after a restart.
"""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Literal

from crawl_mcp.crawl.links import CrawlLink, SkipReason, Tier
from crawl_mcp.crawl.queue import LinkQueue
from crawl_mcp.crawl.signature import Signature
from crawl_mcp.crawl.spec import CrawlSpec, Site
from crawl_mcp.crawl.summary import CrawlSummary
from crawl_mcp.page_key import page_key
from crawl_mcp.urls import MAX_URL_CHARS, parse_url, without_credentials

# `stale` is a saved page that a refresh could not read again. `gone` is one that no longer exists.
Result = Literal["queued", "read", "failed", "stale", "gone", "alias"] | SkipReason

MAX_LINKS = 500_000
# Up to this many other addresses may lead to one page. More mean a catch-all, such as a maintenance page.
MAX_ALIASES = 2
_WASTED_BEFORE_DEMOTION = 3
_EXAMPLES = 3
_NOT_SKIPPED = ("queued", "read", "failed", "stale", "gone", "alias")
_WASTED = ("duplicate", "redirected", "same_text")
_VARYING = re.compile(r"=[^&]*|\d+")


@dataclass(frozen=True, slots=True)
class Outcome:
    """What became of one link. Jobs store this, so a new field needs a default."""

    link: CrawlLink
    result: Result
    number: int | None = None  # the page's place among the crawl's pages, if it has an entry
    signature: Signature | None = None
    same_as: str | None = None  # the key of the link that gave this page first
    found: list[CrawlLink] = field(default_factory=list)  # new links, and better ways to queued ones
    overflow: int = 0  # new links that there was no room for
    site: Site | None = None
    is_gone: bool = False  # the site says that there is no such page


class CrawlState:
    def __init__(self, spec: CrawlSpec) -> None:
        self.spec = spec
        self.site: Site | None = None
        self.queue = LinkQueue(many_hosts=spec.kind == "batch")
        self.links: dict[str, CrawlLink] = {}
        self.outcomes: dict[str, Outcome] = {}  # of the links that were requested, without `found`
        self.recorded = 0
        self.wasted = 0  # reads that gave no new page
        self._results: dict[str, Result] = {}
        self._by_result: defaultdict[Result, dict[str, CrawlLink]] = defaultdict(dict)
        self._failed_and_queued: set[str] = set()
        self._partial: set[str] = set()
        self._overflow = 0
        # The key of the link that first gave each final URL, text, and canonical URL.
        self._by_url: dict[str, str] = {}
        self._by_text: dict[str, str] = {}
        self._by_canonical: dict[str, str] = {}
        self._aliases: defaultdict[str, list[Outcome]] = defaultdict(list)
        # Pages with an entry that redirected, by where they ended, and then by the address asked for.
        self._moved: defaultdict[tuple[str, str], dict[str, CrawlLink]] = defaultdict(dict)
        self._waste_by_pattern: Counter[str] = Counter()
        for key, url in dict(zip(seed_keys(spec), spec.urls, strict=True)).items():
            # One character more than the limit is enough for the reader to refuse the URL.
            self.add(CrawlLink(key, url.strip()[: MAX_URL_CHARS + 1], required=True))

    def result_of(self, key: str) -> Result | None:
        return self._results.get(key)

    def links_with(self, result: Result) -> list[CrawlLink]:
        return list(self._by_result[result].values())

    def page_at(self, key: str) -> Outcome | None:
        """The outcome that holds the page whose final URL has this key."""
        return self.outcomes.get(self._by_url.get(key, ""))

    def is_news(self, link: CrawlLink) -> bool:
        """Whether adding the link would change anything."""
        if not (known := self.links.get(link.key)):
            return True
        result = self._results[link.key]
        if link.skip or result not in ("queued", "depth_limit"):
            return link.skip == "unsafe" and result == "queued"
        return result == "depth_limit" or link.depth < known.depth or link.priority < known.priority

    def add(self, link: CrawlLink) -> None:
        if known := self.links.get(link.key):
            best = min(link, known, key=lambda each: each.priority)
            required = link.required or known.required
            link = replace(best, depth=min(link.depth, known.depth), required=required, skip=link.skip)
        self.links[link.key] = link
        self._set_result(link, "alias" if link.key in self._by_url else link.skip or "queued")

    def retry_failed(self) -> None:
        """Queues the pages that failed or are partial, and those that a catch-all stood in for."""
        self._failed_and_queued = set(self._by_result["failed"])
        lost = [*self._by_result["redirected"], *self._by_result["same_text"]]
        # The first link that led to a catch-all was recorded with its text.
        misread = {
            first
            for key in lost
            if (first := self.outcomes[key].same_as) and self._may_be_misread(first, key)
        }
        for key in (*self._by_result["failed"], *sorted(misread | self._partial), *lost):
            self.links[key] = link = replace(self.links[key], required=self.outcomes[key].number is not None)
            self._set_result(link, "queued")
        self.wasted = 0
        self._waste_by_pattern.clear()
        self._aliases.clear()
        self._moved.clear()

    def number_for(self, link: CrawlLink) -> int:
        earlier = self.outcomes.get(link.key)
        return earlier.number if earlier and earlier.number is not None else self.recorded

    def find_twin(self, link: CrawlLink, signature: Signature) -> tuple[str, SkipReason] | None:
        """If another link has given this page already: that link's key, and how to count this one."""
        if (first := self._by_url.get(signature.key, link.key)) != link.key:
            # A redirect to a page that nothing links to may stand in for a page that is down.
            return first, "duplicate" if signature.key in self.links else "redirected"
        # Different pages can have the same text under a selector, such as a price.
        if self.spec.request.extract.selector or not signature.text_hash:
            return None
        if (first := self._by_text.get(signature.text_hash, link.key)) != link.key:
            return first, "duplicate"
        # Many sites declare one canonical URL for different pages, so the text has to agree as well.
        if (first := self._by_canonical.get(signature.canonical_key, link.key)) != link.key:
            other = self.outcomes[first].signature
            if other and signature.resembles(other):
                return first, "duplicate"
        return None

    def is_unlikely(self, link: CrawlLink) -> bool:
        """Whether links of the same shape have mostly given pages that the crawl already had."""
        return self._waste_by_pattern[_pattern(link)] >= _WASTED_BEFORE_DEMOTION

    def demote(self, link: CrawlLink) -> None:
        self.links[link.key] = link = replace(link, tier=Tier.UNLIKELY)
        self.queue.put(link)

    def apply(self, outcome: Outcome) -> None:
        link = self.links.setdefault(outcome.link.key, outcome.link)
        self.site = outcome.site or self.site
        self.outcomes[link.key] = replace(outcome, found=[]) if outcome.found else outcome
        self._set_result(link, outcome.result)
        self._failed_and_queued.discard(link.key)
        self._overflow += outcome.overflow
        if outcome.number is not None:
            self.recorded = max(self.recorded, outcome.number + 1)
        self._partial.discard(link.key)
        if self.spec.kind == "site":
            self._note_page(outcome)
        if outcome.result == "read" and outcome.signature:
            self._note_redirect(link, outcome.signature)
            if outcome.signature.is_partial:
                self._partial.add(link.key)
        for found in outcome.found:
            self.add(found)

    def summary(self) -> CrawlSummary:
        """Links that are still queued count as `queued`. Only the caller knows why the crawl ended."""
        skipped = {
            result: links for result, links in self._by_result.items() if links and result not in _NOT_SKIPPED
        }
        shown = skipped | {"queued": self._by_result["queued"]}
        retrying = len(self._failed_and_queued)
        return CrawlSummary(
            recorded=self.recorded,
            failed=len(self._by_result["failed"]) + retrying,
            stale=len(self._by_result["stale"]),
            partial=len(self._partial),
            queued=len(self._by_result["queued"]) - retrying + self._overflow,
            skipped={result: len(links) for result, links in skipped.items()},
            examples={
                result: [without_credentials(link.url)[:200] for link in islice(links.values(), _EXAMPLES)]
                for result, links in shown.items()
                if links
            },
        )

    def _may_be_misread(self, first: str, alias: str) -> bool:
        signature = self.outcomes[first].signature
        was_redirected = bool(signature and signature.key != first)
        return self.links[first].depth > 0 and (was_redirected or self._results[alias] == "same_text")

    def _note_page(self, outcome: Outcome) -> None:
        link, signature = outcome.link, outcome.signature
        if outcome.result in _WASTED:
            self.wasted += 1
            self._waste_by_pattern[_pattern(link)] += 1
            self._note_alias(outcome)
        elif signature and outcome.result != "failed":
            self._waste_by_pattern[_pattern(link)] -= 1
            self._by_url.setdefault(signature.key, link.key)
            if signature.text_hash:
                self._by_text.setdefault(signature.text_hash, link.key)
                self._by_canonical.setdefault(signature.canonical_key, link.key)
            if self._results.get(signature.key) in ("queued", "depth_limit"):
                self._set_result(self.links[signature.key], "alias")

    def _note_redirect(self, link: CrawlLink, signature: Signature) -> None:
        """Finds a catch-all among pages with entries: a batch's, or those whose notice differs each time."""
        asked = page_key(parse_url(link.url)) if link.key.startswith("#") else link.key
        if asked == signature.key or not signature.heading:
            return
        moved = self._moved[signature.key.partition("?")[0], signature.heading]
        moved[asked] = link
        if len(moved) > MAX_ALIASES + 1:
            for each in islice(reversed(moved.values()), MAX_ALIASES + 2):
                self._set_result(each, "redirected")

    def _note_alias(self, outcome: Outcome) -> None:
        """Once a page has too many aliases, they all count as pages that could not be read."""
        signature = outcome.signature
        first = self.outcomes[outcome.same_as].signature if outcome.same_as else None
        if not (outcome.same_as and signature and first):
            return
        # An address that differs only in its query, and does not redirect, is a view of the same page.
        if (
            signature.key == outcome.link.key
            and signature.key.partition("?")[0] == first.key.partition("?")[0]
        ):
            return
        aliases = self._aliases[outcome.same_as]
        aliases.append(outcome)
        if len(aliases) > MAX_ALIASES:
            for alias in aliases[-MAX_ALIASES - 1 :]:
                moved = alias.signature and alias.signature.key != alias.link.key
                if self._results[alias.link.key] == "duplicate":
                    self._set_result(self.links[alias.link.key], "redirected" if moved else "same_text")

    def _set_result(self, link: CrawlLink, result: Result) -> None:
        if (earlier := self._results.get(link.key)) and earlier != result:
            del self._by_result[earlier][link.key]
        # A link that is being read is `queued` but not in the queue, and must not go back in.
        if result == "queued" and (earlier != "queued" or link.key in self.queue):
            self.queue.put(link)
        elif result != "queued":
            self.queue.remove(link.key)
        self._results[link.key] = result
        self._by_result[result][link.key] = link


def seed_keys(spec: CrawlSpec) -> list[str]:
    """A key for each of the spec's URLs: the place where it first appears, which holds no credentials."""
    first: dict[str, str] = {}
    return [first.setdefault(url.strip(), f"#{place}") for place, url in enumerate(spec.urls)]


def _pattern(link: CrawlLink) -> str:
    return _VARYING.sub("*", link.key)
