"""Takes ranked passages while they fit, and writes each under its heading path."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from crawl_mcp.answer.budget import Budget
from crawl_mcp.answer.candidates import Candidate
from crawl_mcp.answer.entry import Entry
from crawl_mcp.answer.page_object import Json
from crawl_mcp.answer.sections import Passage
from crawl_mcp.answer.view import PAGE_CHARS, label_chars

_GAP = "\n\n[…]\n\n"
_ELLIPSIS = " …"

# The chosen passages of one section, each with the candidate that brought it and that candidate's rank.
_Chosen = dict[Passage, tuple[int, Candidate]]


class _Run(NamedTuple):
    """The text under one label."""

    rank: int  # of its best passage
    first: Candidate
    text: str


def fill_entries(
    entries: Sequence[Entry],
    ranked: Sequence[Candidate],
    page_chars: int,
    budget: Budget,
    charge_entries: bool = False,
) -> list[int]:
    """Gives the entries their `markdown` and `citations`. Returns the pages that got any, best first.

    With `charge_entries`, a page's first passage also pays for the page's entry.
    """
    chosen: dict[int, dict[int, _Chosen]] = {}
    edges: set[tuple[int, int, int]] = set()
    used: Counter[int] = Counter()
    room = budget.limit
    for rank, candidate in enumerate(ranked):
        page, section, entry = candidate.page, candidate.section_start, entries[candidate.page]
        # A definition's start comes first, and stays even if the part that matched does not fit.
        for passage in dict.fromkeys(filter(None, (candidate.lead, candidate.passage))):
            if passage in chosen.get(page, {}).get(section, ()):
                continue
            own_edges = {(page, section, passage.start), (page, section, passage.end)}
            text = passage.opening + entry.markdown[passage.start : passage.end] + passage.closing + _ELLIPSIS
            price = 0
            if candidate.lead not in (None, passage):
                text = _GAP + text
            elif edges.isdisjoint(own_edges):
                text = f"{_label(candidate, page_chars)}\n\n{text}\n\n"
                price = budget.cost([_citation(candidate)])
            if page not in chosen:
                price += budget.cost({"citations": []}) + charge_entries * budget.cost([entry.fields])
            price += budget.cost(text)
            if used[page] + len(text) > page_chars or price > room:
                break
            chosen.setdefault(page, {}).setdefault(section, {})[passage] = rank, candidate
            edges |= own_edges
            used[page] += len(text)
            room -= price
    for page, sections in chosen.items():
        runs = [run for passages in sections.values() for run in _runs(passages, entries[page].markdown)]
        runs.sort(key=lambda run: run.rank)
        entries[page].fields["citations"] = [_citation(first) for _, first, _ in runs]
        entries[page].fields["markdown"] = "\n\n".join(
            f"{_label(first, page_chars)}\n\n{text}" for _, first, text in runs
        )
    return list(chosen)


def _runs(passages: _Chosen, markdown: str) -> list[_Run]:
    """A section's passages with neighbours joined. All the parts of a definition stay under its term."""
    groups: list[list[Passage]] = []
    for passage in sorted(passages, key=lambda each: each.start):
        if not groups or groups[-1][-1].end != passage.start:
            groups.append([])
        groups[-1].append(passage)
    runs = [
        _Run(
            min(passages[passage][0] for passage in group),
            passages[group[0]][1],
            _marked(Passage(group[0].start, group[-1].end, group[0].opening, group[-1].closing), markdown),
        )
        for group in groups
    ]
    if runs[0].first.lead:
        return [_Run(min(run.rank for run in runs), runs[0].first, _GAP.join(run.text for run in runs))]
    return runs


def _citation(candidate: Candidate) -> Json:
    return {"offset": candidate.offset, "url": candidate.url}


def _marked(passage: Passage, markdown: str) -> str:
    """With an ellipsis if it stops inside a paragraph."""
    goes_on = markdown[passage.end - 1] in " 。" and markdown[passage.end : passage.end + 1].strip()
    return passage.text_in(markdown) + (_ELLIPSIS if goes_on and not passage.closing else "")


def _label(candidate: Candidate, page_chars: int) -> str:
    """The innermost headings matter most, so the outer ones go first when room is short."""
    ending = f" (offset {candidate.offset})"
    room = max(label_chars(page_chars) - len(ending) - 3, 2)
    path = list(candidate.path) or ["Start"]
    if page_chars < PAGE_CHARS / 2 and len(path) > 1 and candidate.under_title:
        del path[0]
    while len(path) > 1 and len(" > ".join(path)) > room:
        del path[0]
    name = " > ".join(path)
    return f"## {name if len(name) <= room else name[: room - 1] + '…'}{ending}"
