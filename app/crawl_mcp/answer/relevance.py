"""Adds a passage's closeness in meaning to its other signals, and keeps the passages that are worth showing."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from heapq import nlargest
from itertools import groupby

from crawl_mcp.answer.candidates import USUAL_BEST_SIMILARITY, Candidate, Shortlist
from crawl_mcp.answer.evidence import FULL_COVERAGE, PAGE_BAR, Bar, site_bar
from crawl_mcp.answer.passages import LINK_PENALTY

# A passage is noise if it gets less than this part of the way from a typical score to the best.
_RELEVANT = 0.2
# A site has many good passages, so its typical one is far above noise.
_RELEVANT_ON_SITE = 0.1
_TYPICAL_RANK = 60
# A passage that shares no word with the query must be this close in meaning.
_RELATED = 0.25
# Each further passage of one section counts for less, so that an answer covers several candidates.
_SAME_SECTION = 0.9
# Likewise, on a site, each of a page's next few passages loses this much.
_SAME_PAGE_COST, _SAME_PAGE_STEPS = 0.02, 3
# A passage alone has the query if its coverage is this far above any other's.
_SOLE_MATCH_LEAD = 0.25


@dataclass(frozen=True, slots=True)
class Scored:
    candidate: Candidate
    score: float
    similarity: float | None  # None if it was not compared by meaning
    readable: bool  # passages in its language were compared by meaning


def relevant(shortlist: Shortlist, similarities: Mapping[int, float], together: bool) -> list[Scored]:
    """The candidates worth showing, best first. Pages compete if `together`, else each is judged alone."""

    def group_of(item: tuple[int, Candidate]) -> int:
        return 0 if together else item[1].page

    bar = site_bar(shortlist) if together else PAGE_BAR
    kept: list[Scored] = []
    for _, items in groupby(sorted(enumerate(shortlist.candidates), key=group_of), key=group_of):
        scored = _blend([(candidate, similarities.get(position)) for position, candidate in items], shortlist)
        if _any_meets(scored, bar):
            # On a page of like records everything is somewhat similar, so scores count from the typical one.
            typical = scored[_TYPICAL_RANK].score if len(scored) > _TYPICAL_RANK else 0
            share = _RELEVANT_ON_SITE if together and typical else _RELEVANT
            least = typical + share * (scored[0].score - typical)
            kept += _spread([each for each in scored if each.score >= least])
    kept.sort(key=lambda each: -each.score)
    return sorted(_spread_over_pages(kept), key=lambda each: -each.score) if together else kept


def is_doubtful(shortlist: Shortlist, ranked: Sequence[Scored]) -> bool:
    """Whether a site's answer only just counts as one."""
    return not _any_meets(ranked, site_bar(shortlist).beyond_doubt())


def _any_meets(scored: Sequence[Scored], bar: Bar) -> bool:
    return any(bar.is_met_by(each.candidate, each.similarity, each.readable) for each in scored)


def _blend(candidates: Sequence[tuple[Candidate, float | None]], shortlist: Shortlist) -> list[Scored]:
    known = sorted(similarity for _, similarity in candidates if similarity is not None)
    compared = {shortlist.languages[each.page] for each, similarity in candidates if similarity is not None}
    scored = []
    for candidate, similarity in candidates:
        if not candidate.signals.words and (similarity or 0) < _RELATED:
            continue
        readable = shortlist.languages[candidate.page] in compared
        if similarity is not None:
            meaning = similarity
        elif readable:
            # It ranked too low to be embedded, so it is taken for one of the poorer matches.
            meaning = known[len(known) // 4]
        else:
            # The model cannot read it, so its words must compete with the other pages' words and meaning.
            meaning = candidate.signals.words * (known[-1] if known else USUAL_BEST_SIMILARITY)
        meaning = max(meaning, 0) * (1 - LINK_PENALTY * candidate.link_share**2)
        scored.append(Scored(candidate, candidate.signals.score + meaning, similarity, readable))
    return _with_sole_match_high(sorted(scored, key=lambda each: -each.score))


def _with_sole_match_high(scored: list[Scored]) -> list[Scored]:
    """A passage that alone has all of the query comes second at worst, as a code in it means nothing to the model."""
    if len(scored) > 2:
        (most, at), (runner_up, _) = nlargest(
            2, ((each.candidate.coverage, at) for at, each in enumerate(scored))
        )
        if at > 1 and most >= FULL_COVERAGE and most - runner_up >= _SOLE_MATCH_LEAD:
            scored.insert(1, replace(scored.pop(at), score=scored[1].score))
    return scored


def _spread(scored: Sequence[Scored]) -> list[Scored]:
    factors: dict[tuple[int, int], float] = {}
    spread = []
    for each in scored:
        section = each.candidate.page, each.candidate.section_start
        spread.append(replace(each, score=each.score * factors.setdefault(section, 1)))
        factors[section] = max(factors[section] * _SAME_SECTION, _SAME_SECTION**3)
    return spread


def _spread_over_pages(ranked: Sequence[Scored]) -> Iterator[Scored]:
    taken: Counter[int] = Counter()
    for each in ranked:
        steps = min(taken[each.candidate.page], _SAME_PAGE_STEPS)
        yield replace(each, score=each.score - _SAME_PAGE_COST * steps)
        taken[each.candidate.page] += 1
