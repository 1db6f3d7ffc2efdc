"""Blends a passage's score by words with its closeness in meaning, and judges whether anything answers."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import NamedTuple

from crawl_mcp.answer.candidates import TOPIC_WEIGHT, WORDS_WEIGHT, Candidate, Shortlist
from crawl_mcp.answer.passages import LINK_PENALTY

# The model reads about 50 bytes of text a millisecond, so this bounds what meaning adds to a call.
_EMBEDDED_BYTES = 11_000
# After the best few by words, only a passage's first sentence or so is embedded, so that many more can be.
_EMBEDDED_WHOLE, _OPENING_CHARS = 8, 160
# A passage is noise if it gets less than this part of the way from a typical score to the best.
_RELEVANT = 0.25
# A site has many good passages, so its typical one is far above noise.
_RELEVANT_ON_SITE = 0.1
_TYPICAL_RANK = 60
# A passage that shares no word with the query must be this close in meaning.
_RELATED = 0.25
# Each further passage of one section counts for less, so that an answer covers several candidates.
_SAME_SECTION = 0.9
# Likewise, on a site, each of a page's next few passages loses this much.
_SAME_PAGE_COST, _SAME_PAGE_STEPS = 0.02, 3
# The start of a definition says what a thing does, which is what most questions ask.
_DEFINITION_BONUS = 0.03
# On a site it also competes with tutorials and release notes, which mention everything.
_SITE_DEFINITION_BONUS = 0.1
# Evidence is a passage's similarity, plus this much for having all of the query's words.
_COVERAGE_EVIDENCE = 0.15


class _Bar(NamedTuple):
    """What a passage needs for the result to count as an answer."""

    evidence: float
    # Or this coverage, as a name or a code means nothing to the model.
    coverage: float
    # With no model for its language. People paraphrase, so this is low.
    coverage_by_words: float


_SITE_BAR = _Bar(0.42, 0.9, 0.15)
# For a site that has none of half the query's words.
_FOREIGN_SITE_BAR = _Bar(0.42, 0.9, 0.5)
# A caller who names a page has a reason to.
_PAGE_BAR = _Bar(0.25, 0.35, 0)


@dataclass(frozen=True, slots=True)
class Scored:
    candidate: Candidate
    score: float
    similarity: float | None  # None if it was not compared by meaning
    readable: bool  # passages in its language were compared by meaning


def to_embed(shortlist: Shortlist, understands: Callable[[str], bool]) -> dict[int, str]:
    """The texts of the first candidates, by position, as many as there is time for."""
    texts, room = {}, _EMBEDDED_BYTES
    for position, candidate in enumerate(shortlist.candidates):
        if room > 0 and understands(shortlist.languages[candidate.page]):
            text = candidate.meaning[: None if position < _EMBEDDED_WHOLE else _OPENING_CHARS]
            if candidate.similarity is None:
                texts[position] = text
            room -= len(text.encode())
    return texts


def relevant(shortlist: Shortlist, similarities: Mapping[int, float], together: bool) -> list[Scored]:
    """The candidates worth showing, best first. Pages compete if `together`, else each is judged alone."""

    def group_of(item: tuple[int, Candidate]) -> int:
        return 0 if together else item[1].page

    bar = _PAGE_BAR if not together else _FOREIGN_SITE_BAR if shortlist.absent_share >= 0.5 else _SITE_BAR
    bonus = _SITE_DEFINITION_BONUS if together else _DEFINITION_BONUS
    kept: list[Scored] = []
    for _, items in groupby(sorted(enumerate(shortlist.candidates), key=group_of), key=group_of):
        scored = _blend(
            [(candidate, similarities.get(position)) for position, candidate in items], shortlist, bonus
        )
        if scored and any(_is_answer(each, bar) for each in scored):
            # On a page of like records everything is somewhat similar, so scores count from the typical one.
            typical = scored[_TYPICAL_RANK].score if len(scored) > _TYPICAL_RANK else 0
            share = _RELEVANT_ON_SITE if together and typical else _RELEVANT
            least = typical + share * (scored[0].score - typical)
            kept += _spread([each for each in scored if each.score >= least])
    kept.sort(key=lambda each: -each.score)
    return sorted(_spread_over_pages(kept), key=lambda each: -each.score) if together else kept


def _blend(
    candidates: Sequence[tuple[Candidate, float | None]], shortlist: Shortlist, definition_bonus: float
) -> list[Scored]:
    best_words = max(candidate.words for candidate, _ in candidates) or 1
    known = sorted(similarity for _, similarity in candidates if similarity is not None)
    compared = {shortlist.languages[each.page] for each, similarity in candidates if similarity is not None}
    scored = []
    for candidate, similarity in candidates:
        if not candidate.words and (similarity or 0) < _RELATED:
            continue
        words = candidate.words / best_words
        readable = shortlist.languages[candidate.page] in compared
        if similarity is not None:
            meaning = similarity
        elif readable:
            # It ranked too low by words to be embedded, so it is taken for one of the poorer matches.
            meaning = known[len(known) // 4]
        else:
            # The model cannot read it, so its words must compete with the other pages' words and meaning.
            meaning = words * known[-1] if known else 0
        meaning = (max(meaning, 0) + TOPIC_WEIGHT * candidate.topic) * (
            1 - LINK_PENALTY * candidate.link_share**2
        )
        meaning += definition_bonus * bool(meaning and candidate.lead == candidate.passage)
        scored.append(Scored(candidate, WORDS_WEIGHT * words + meaning, similarity, readable))
    return sorted(scored, key=lambda each: -each.score)


def _is_answer(each: Scored, bar: _Bar) -> bool:
    coverage = each.candidate.coverage
    if not each.readable:
        return coverage >= bar.coverage_by_words
    return coverage >= bar.coverage or (each.similarity or 0) + _COVERAGE_EVIDENCE * coverage >= bar.evidence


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
