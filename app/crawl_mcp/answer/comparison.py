"""Which candidates are compared with the query by meaning, and by how much of their text."""

from collections.abc import Callable, Iterator, Mapping
from itertools import islice

from crawl_mcp.answer.candidates import Shortlist
from crawl_mcp.answer.evidence import evidence_of

# These bound what meaning adds to a call: an opening takes about 1 ms, and a longer text about 5.
_OPENINGS, _TEXTS = 160, 12
# An index's vectors have put the candidates in good order already.
_OPENINGS_IF_INDEXED = 64
# While no passage has this much evidence, the query may use other words than the page, so more are compared.
_CONVINCING, _FURTHER_OPENINGS = 0.55, 200
# Where both were compared, the longer text's share of the similarity.
_TEXT_SHARE = 0.6


def openings_to_embed(shortlist: Shortlist, understands: Callable[[str], bool]) -> dict[int, str]:
    """Of the first candidates, by position."""
    most = _OPENINGS_IF_INDEXED if _is_indexed(shortlist) else _OPENINGS
    return dict(islice(_openings(shortlist, understands), most))


def further_openings(
    shortlist: Shortlist, understands: Callable[[str], bool], by_opening: Mapping[int, float]
) -> dict[int, str]:
    """Of the next candidates, if none so far is convincing."""
    evidence = (evidence_of(shortlist.candidates[at], similarity) for at, similarity in by_opening.items())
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
    """Lists of links have no vectors, so most is enough."""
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
        if at in by_text and not candidate.signals.definition:
            # Unlike a definition, prose need not start with its point.
            similarities[at] = max(by_text[at], by_opening[at])
        elif (whole := by_text.get(at, candidate.similarity)) is not None:
            similarities[at] = _TEXT_SHARE * whole + (1 - _TEXT_SHARE) * by_opening.get(at, whole)
    return similarities
