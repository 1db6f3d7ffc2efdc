"""Compares a new crawl with the saved one. Only the site's own word removes a page; an outage never does."""

from collections import defaultdict
from dataclasses import dataclass, field, replace

from crawl_mcp.crawl.links import Tier
from crawl_mcp.crawl.state import MAX_ALIASES, CrawlState, Outcome


@dataclass
class Comparison:
    pairs: list[tuple[Outcome, Outcome]] = field(default_factory=list)  # the same page, before and now
    added: list[Outcome] = field(default_factory=list)
    removed: list[Outcome] = field(default_factory=list)
    unconfirmed: list[Outcome] = field(default_factory=list)  # saved pages that could not be read again


def saved_pages(old: CrawlState) -> list[Outcome]:
    return [outcome for outcome in old.outcomes.values() if outcome.result in ("read", "stale")]


def queue_saved_pages(old: CrawlState, new: CrawlState) -> None:
    """Each saved page is asked for again, even if no link leads to it any more."""
    for outcome in saved_pages(old):
        if outcome.link.key not in new.links:
            new.add(replace(outcome.link, tier=Tier.RECHECK, required=True))


def compare(old: CrawlState, new: CrawlState) -> Comparison:
    comparison = Comparison()
    leading_to: defaultdict[str, list[Outcome]] = defaultdict(list)
    for before in saved_pages(old):
        now = _current(before, new)
        if now and now.result == "read" and not _has_lost_part(before, now):
            leading_to[now.link.key].append(before)
        elif now and now.is_gone:
            comparison.removed.append(before)
        else:
            comparison.unconfirmed.append(before)

    for key, befores in leading_to.items():
        now = new.outcomes[key]
        same = _same_page(befores, now, new)
        if same:
            comparison.pairs.append((same, now))
        for before in befores:
            # A page that now leads to another real page was merged into it.
            merged = same and new.result_of(before.link.key) == "duplicate"
            if before is not same:
                (comparison.removed if merged else comparison.unconfirmed).append(before)
    _withdraw_shared_text(comparison, by_text=not new.spec.request.extract.selector)
    known = {before.link.key for before in comparison.unconfirmed} | leading_to.keys()
    comparison.added = [each for each in saved_pages(new) if each.link.key not in known]
    return comparison


def _has_lost_part(before: Outcome, now: Outcome) -> bool:
    """Whether a page that was whole now lacks a part, as when the API behind it is down."""
    return bool(
        now.signature and now.signature.is_partial and before.signature and not before.signature.is_partial
    )


def _withdraw_shared_text(comparison: Comparison, by_text: bool) -> None:
    """Several different pages that have all become one page are a notice, not changes.

    A batch keeps an entry for each URL, so it cannot notice this as it reads.
    """
    became: defaultdict[str, dict[str, list[Outcome]]] = defaultdict(lambda: defaultdict(list))
    for before, now in comparison.pairs:
        if before.signature and now.signature and before.signature.text_hash != now.signature.text_hash:
            page = now.signature.text_hash if by_text else now.signature.key
            # A notice can carry a time or a request's id, but its heading stays the same.
            if by_text and before.signature.heading not in ("", now.signature.heading):
                became[now.signature.heading][before.signature.heading].append(before)
            became[page][before.signature.text_hash].append(before)
    lost = {
        each.link.key: each
        for texts in became.values()
        if len(texts) > MAX_ALIASES
        for same in texts.values()
        for each in same
    }
    comparison.unconfirmed += lost.values()
    comparison.pairs = [pair for pair in comparison.pairs if pair[0].link.key not in lost]


def _current(before: Outcome, new: CrawlState) -> Outcome | None:
    """The outcome that holds what the saved page's address gives now."""
    own = new.outcomes.get(before.link.key)
    if own and own.same_as:
        return new.outcomes[own.same_as]
    at_same_url = before.signature and new.page_at(before.signature.key)
    return own if own and own.result == "read" else at_same_url or own or new.page_at(before.link.key)


def _same_page(befores: list[Outcome], now: Outcome, new: CrawlState) -> Outcome | None:
    """Which of the saved pages that lead to one page is that page. None if it is a catch-all."""
    if len(befores) == 1 or not now.signature:
        return befores[0]
    for before in befores:
        if before.signature and before.signature.text_hash == now.signature.text_hash:
            return before
    own = next((each for each in befores if each.signature and each.signature.key == now.signature.key), None)
    others = (new.outcomes.get(each.link.key) for each in befores if each is not own)
    all_redirect = all(
        not each or (each.signature and each.signature.key == now.signature.key) for each in others
    )
    return own if all_redirect else None
