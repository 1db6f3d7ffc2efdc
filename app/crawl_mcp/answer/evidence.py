"""Whether a passage matches the query well enough to count as an answer."""

from typing import NamedTuple

from crawl_mcp.answer.candidates import Candidate, Shortlist

FULL_COVERAGE = 0.9
# Evidence is a passage's similarity, plus this much for having all of the query's words.
_COVERAGE_EVIDENCE = 0.3
# A site's answer whose evidence is less than this above the bar is as likely wrong as right.
_DOUBT = 0.07


class Bar(NamedTuple):
    """What a passage needs for the result to count as an answer."""

    evidence: float
    # Or this coverage, as a name or a code means nothing to the model.
    coverage: float
    # With no model for its language. People paraphrase, so this is low.
    coverage_by_words: float

    def is_met_by(self, candidate: Candidate, similarity: float | None, readable: bool) -> bool:
        if not readable:
            return candidate.coverage >= self.coverage_by_words
        return candidate.coverage >= self.coverage or evidence_of(candidate, similarity or 0) >= self.evidence

    def beyond_doubt(self) -> "Bar":
        return self._replace(evidence=self.evidence + _DOUBT)


_SMALL_SITE_BAR = Bar(0.39, FULL_COVERAGE, 0.15)
# Among this many pages, something comes close to any question by chance.
_MANY_PAGES = 8
_SITE_BAR = Bar(0.49, FULL_COVERAGE, 0.15)
# For a site that lacks a word of the query.
_LACKING_SITE_BAR = Bar(0.55, FULL_COVERAGE, 0.15)
# By words alone, for a site that lacks half of them.
_FOREIGN_COVERAGE = 0.5
# A caller who names a page has a reason to.
PAGE_BAR = Bar(0.25, 0.35, 0)


def site_bar(shortlist: Shortlist) -> Bar:
    is_small = shortlist.pages_searched < _MANY_PAGES
    bar = _SMALL_SITE_BAR if is_small else _LACKING_SITE_BAR if shortlist.absent else _SITE_BAR
    return bar._replace(coverage_by_words=_FOREIGN_COVERAGE) if shortlist.absent_share >= 0.5 else bar


def evidence_of(candidate: Candidate, similarity: float) -> float:
    return similarity + _COVERAGE_EVIDENCE * candidate.coverage
