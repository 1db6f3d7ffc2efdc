"""The pages that a crawl knows of and has not read, and which of them comes next."""

from collections import Counter
from dataclasses import dataclass

from crawl_mcp.answer.ranking import idf
from crawl_mcp.crawl.leads import Lead, Leads

# Promise is the part of the query that a link's words cover, from 0 to 1. These are on the same scale.
_DIRECTORY_PROMISE = 0.6
_MANUAL_PROMISE = 0.15
_NEAR_PROMISE = 0.05
_INHERITED = 0.2
_SCATTERED = 0.4  # terms that other links to the same page mention
_DEPTH_COST = 0.01


@dataclass(slots=True)
class Candidate:
    lead: Lead
    depth: int
    inherited: float = 0.0
    promise: float = 0.0


class Frontier:
    """Breadth first. With a query, the most promising link first."""

    def __init__(self, capacity: int, has_query: bool) -> None:
        self._capacity = capacity
        self._has_query = has_query
        self._waiting: dict[str, Candidate] = {}
        self._taken: set[str] = set()
        self._best_last: list[Candidate] | None = None
        self._weights: dict[str, float] = {}
        self._pages_with: Counter[str] = Counter()
        self._pages_seen = 0
        self._directories_read = 0

    @property
    def is_full(self) -> bool:
        """Breadth first, later links could never get a turn."""
        return not self._has_query and len(self._waiting) >= self._capacity

    def close(self, key: str) -> None:
        self._taken.add(key)
        self._waiting.pop(key, None)

    def add(self, leads: Leads, depth: int, source: Candidate | None = None) -> None:
        self._weights.update(leads.weights)
        inherited = _INHERITED * self._coverage(source.lead, self._rarities()) if source else 0.0
        for lead in leads.found:
            if lead.key in self._taken:
                continue
            candidate = self._waiting.get(lead.key)
            if candidate is None:
                self._pages_seen += 1
                self._pages_with.update(_terms(lead))
                self._waiting[lead.key] = Candidate(lead, depth, inherited)
                continue
            self._pages_with.update(_terms(lead) - _terms(candidate.lead))
            candidate.lead.mentions |= lead.mentions
            candidate.depth = min(candidate.depth, depth)
            candidate.inherited = max(candidate.inherited, inherited)
        self._best_last = None

    def take(self) -> Candidate | None:
        if self._best_last is None:
            self._best_last = self._in_order()[::-1]
        while self._best_last:
            candidate = self._best_last.pop()
            if candidate.lead.key in self._waiting:
                self.close(candidate.lead.key)
                self._directories_read += candidate.lead.directory
                return candidate
        return None

    def _in_order(self) -> list[Candidate]:
        if self._has_query:
            rarities = self._rarities()
            for candidate in self._waiting.values():
                candidate.promise = self._promise(candidate, rarities)
        ordered = sorted(self._waiting.values(), key=lambda c: (-c.promise, c.depth, not c.lead.near))
        for surplus in ordered[self._capacity :]:
            del self._waiting[surplus.lead.key]
        return ordered[: self._capacity]

    def _promise(self, candidate: Candidate, rarities: dict[str, float]) -> float:
        lead = candidate.lead
        # Each directory read makes it less likely that another has anything new.
        as_hub = max(
            _DIRECTORY_PROMISE * lead.directory / (1 + self._directories_read / 3),
            _MANUAL_PROMISE * lead.manual,
        )
        own = self._coverage(lead, rarities) + candidate.inherited
        return max(own, as_hub) + _NEAR_PROMISE * lead.near - _DEPTH_COST * candidate.depth

    def _rarities(self) -> dict[str, float]:
        """Each term's share of the query. A term that many pages' links mention tells little."""
        holding = {term: max(self._pages_with[term], 1) for term in self._weights}
        rarities = idf(self._weights, holding, max(self._pages_seen, 1))
        total = sum(rarities.values())
        return {term: value / total for term, value in rarities.items()}

    def _coverage(self, lead: Lead, rarities: dict[str, float]) -> float:
        if not lead.mentions:
            return 0.0
        best = max(sum(rarities[term] for term in sorted(terms)) for terms in lead.mentions)
        return best + _SCATTERED * (sum(rarities[term] for term in sorted(_terms(lead))) - best)


def _terms(lead: Lead) -> frozenset[str]:
    return frozenset().union(*lead.mentions)
