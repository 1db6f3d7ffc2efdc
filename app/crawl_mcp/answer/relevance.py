"""Blends a passage's score by words with its closeness in meaning, and judges whether anything answers."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, islice
from typing import NamedTuple

from crawl_mcp.answer.candidates import USUAL_BEST_SIMILARITY, Candidate, Shortlist
from crawl_mcp.answer.passages import LINK_PENALTY

# These bound what meaning adds to a call: an opening takes about 1 ms, and a longer text about 5.
_OPENINGS, _TEXTS = 160, 12
# An index's vectors have put the candidates in good order already.
_OPENINGS_IF_INDEXED = 64
# While no passage has this much evidence, the query may use other words than the page, so more are compared.
_CONVINCING, _FURTHER_OPENINGS = 0.55, 200
# Where both were compared, the longer text's share of the similarity.
_TEXT_SHARE = 0.6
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
# Evidence is a passage's similarity, plus this much for having all of the query's words.
_COVERAGE_EVIDENCE = 0.3
# A site's answer whose evidence is less than this above the bar is as likely wrong as right.
_DOUBT = 0.07


class _Bar(NamedTuple):
    """What a passage needs for the result to count as an answer."""

    evidence: float
    # Or this coverage, as a name or a code means nothing to the model.
    coverage: float
    # With no model for its language. People paraphrase, so this is low.
    coverage_by_words: float


_SMALL_SITE_BAR = _Bar(0.39, 0.9, 0.15)
# Among this many pages, something comes close to any question by chance.
_MANY_PAGES = 8
_SITE_BAR = _Bar(0.49, 0.9, 0.15)
# For a site that lacks a word of the query.
_LACKING_SITE_BAR = _Bar(0.55, 0.9, 0.15)
# By words alone, for a site that lacks half of them.
_FOREIGN_COVERAGE = 0.5
# A caller who names a page has a reason to.
_PAGE_BAR = _Bar(0.25, 0.35, 0)


@dataclass(frozen=True, slots=True)
class Scored:
    candidate: Candidate
    score: float
    similarity: float | None  # None if it was not compared by meaning
    readable: bool  # passages in its language were compared by meaning


def openings_to_embed(shortlist: Shortlist, understands: Callable[[str], bool]) -> dict[int, str]:
    """Of the first candidates, by position."""
    most = _OPENINGS_IF_INDEXED if _is_indexed(shortlist) else _OPENINGS
    return dict(islice(_openings(shortlist, understands), most))


def further_openings(
    shortlist: Shortlist, understands: Callable[[str], bool], by_opening: Mapping[int, float]
) -> dict[int, str]:
    """Of the next candidates, if none so far is convincing."""
    evidence = (_evidence(shortlist.candidates[at], similarity) for at, similarity in by_opening.items())
    if _is_indexed(shortlist) or max(evidence, default=0) >= _CONVINCING:
        return {}
    return dict(
        islice(_openings(shortlist, understands), len(by_opening), len(by_opening) + _FURTHER_OPENINGS)
    )


def _openings(shortlist: Shortlist, understands: Callable[[str], bool]) -> Iterator[tuple[int, str]]:
    for position, candidate in enumerate(shortlist.candidates):
        if understands(shortlist.languages[candidate.page]):
            yield position, candidate.opening


def _is_indexed(shortlist: Shortlist) -> bool:
    first = shortlist.candidates[:_OPENINGS_IF_INDEXED]
    return sum(each.similarity is not None for each in first) > len(first) * 0.75


def texts_to_embed(shortlist: Shortlist, by_opening: Mapping[int, float]) -> dict[int, str]:
    """Of the best candidates so far, unless an index has their vectors."""
    candidates = shortlist.candidates
    best = sorted(by_opening, key=lambda at: -candidates[at].signals.score - by_opening[at])[:_TEXTS]
    return {at: candidates[at].meaning for at in best if candidates[at].similarity is None}


def blended(
    shortlist: Shortlist, by_opening: Mapping[int, float], by_text: Mapping[int, float]
) -> dict[int, float]:
    """One similarity for each candidate that has any."""
    similarities = dict(by_opening)
    for at, candidate in enumerate(shortlist.candidates):
        if (whole := by_text.get(at, candidate.similarity)) is not None:
            similarities[at] = _TEXT_SHARE * whole + (1 - _TEXT_SHARE) * by_opening.get(at, whole)
    return similarities


def relevant(shortlist: Shortlist, similarities: Mapping[int, float], together: bool) -> list[Scored]:
    """The candidates worth showing, best first. Pages compete if `together`, else each is judged alone."""

    def group_of(item: tuple[int, Candidate]) -> int:
        return 0 if together else item[1].page

    bar = _site_bar(shortlist) if together else _PAGE_BAR
    kept: list[Scored] = []
    for _, items in groupby(sorted(enumerate(shortlist.candidates), key=group_of), key=group_of):
        scored = _blend([(candidate, similarities.get(position)) for position, candidate in items], shortlist)
        if scored and any(_is_answer(each, bar) for each in scored):
            # On a page of like records everything is somewhat similar, so scores count from the typical one.
            typical = scored[_TYPICAL_RANK].score if len(scored) > _TYPICAL_RANK else 0
            share = _RELEVANT_ON_SITE if together and typical else _RELEVANT
            least = typical + share * (scored[0].score - typical)
            kept += _spread([each for each in scored if each.score >= least])
    kept.sort(key=lambda each: -each.score)
    return sorted(_spread_over_pages(kept), key=lambda each: -each.score) if together else kept


def is_doubtful(shortlist: Shortlist, ranked: Sequence[Scored]) -> bool:
    """Whether a site's answer only just counts as one."""
    bar = _site_bar(shortlist)
    return not any(_is_answer(each, bar._replace(evidence=bar.evidence + _DOUBT)) for each in ranked)


def _site_bar(shortlist: Shortlist) -> _Bar:
    is_small = shortlist.pages_searched < _MANY_PAGES
    bar = _SMALL_SITE_BAR if is_small else _LACKING_SITE_BAR if shortlist.absent else _SITE_BAR
    return bar._replace(coverage_by_words=_FOREIGN_COVERAGE) if shortlist.absent_share >= 0.5 else bar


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
            # It ranked too low by words to be embedded, so it is taken for one of the poorer matches.
            meaning = known[len(known) // 4]
        else:
            # The model cannot read it, so its words must compete with the other pages' words and meaning.
            meaning = candidate.signals.words * (known[-1] if known else USUAL_BEST_SIMILARITY)
        meaning = max(meaning, 0) * (1 - LINK_PENALTY * candidate.link_share**2)
        scored.append(Scored(candidate, candidate.signals.score + meaning, similarity, readable))
    return sorted(scored, key=lambda each: -each.score)


def _is_answer(each: Scored, bar: _Bar) -> bool:
    coverage = each.candidate.coverage
    if not each.readable:
        return coverage >= bar.coverage_by_words
    return coverage >= bar.coverage or _evidence(each.candidate, each.similarity or 0) >= bar.evidence


def _evidence(candidate: Candidate, similarity: float) -> float:
    return similarity + _COVERAGE_EVIDENCE * candidate.coverage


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
