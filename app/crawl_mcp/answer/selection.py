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
# Once this share of the room is taken, definitions are shown briefly, so that an answer holds more of them.
_WHOLE_SHARE = 0.4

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
    selection = _Selection(entries, page_chars, budget, charge_entries)
    for rank, candidate in enumerate(ranked):
        selection.add(rank, candidate)
    for candidate in ranked:
        selection.complete(candidate)
    for page, sections in selection.chosen.items():
        runs = [run for passages in sections.values() for run in _runs(passages, entries[page].markdown)]
        runs.sort(key=lambda run: run.rank)
        entries[page].fields["citations"] = [_citation(first) for _, first, _ in runs]
        entries[page].fields["markdown"] = "\n\n".join(
            f"{_label(first, page_chars)}\n\n{text}" for _, first, text in runs
        )
    return list(selection.chosen)


class _Selection:
    """The passages that have been chosen, by page and section, and the room that they leave."""

    def __init__(
        self, entries: Sequence[Entry], page_chars: int, budget: Budget, charge_entries: bool
    ) -> None:
        self.chosen: dict[int, dict[int, _Chosen]] = {}
        self._entries = entries
        self._page_chars = page_chars
        self._budget = budget
        self._charge_entries = charge_entries
        self._edges: set[tuple[int, int, int]] = set()
        self._used: Counter[int] = Counter()
        self._spent = 0

    def add(self, rank: int, candidate: Candidate) -> None:
        """A definition's start comes first, and stays even if the part that matched does not fit."""
        start = candidate.lead or candidate.passage
        if start not in (own := self._of_section(candidate)) and candidate.brief not in own:
            taken = max(
                self._spent / max(self._budget.limit, 1), self._used[candidate.page] / self._page_chars
            )
            # With little room, passages are short already.
            if candidate.brief and taken > _WHOLE_SHARE and self._page_chars >= PAGE_CHARS / 2:
                start = candidate.brief
            if not self._add_passage(rank, candidate, start):
                return
        if candidate.lead not in (None, candidate.passage) and candidate.passage not in own:
            self._add_passage(rank, candidate, candidate.passage)

    def complete(self, candidate: Candidate) -> None:
        """Shows all of a passage that was shown briefly, if there is room left."""
        own, brief, whole = self._of_section(candidate), candidate.brief, candidate.lead or candidate.passage
        if brief and brief in own:
            rest = self._entries[candidate.page].markdown[brief.end : whole.end] + whole.closing
            if self._spend(candidate.page, rest):
                own[whole] = own.pop(brief)

    def _of_section(self, candidate: Candidate) -> _Chosen:
        return self.chosen.get(candidate.page, {}).get(candidate.section_start, {})

    def _add_passage(self, rank: int, candidate: Candidate, passage: Passage) -> bool:
        page, section, entry = candidate.page, candidate.section_start, self._entries[candidate.page]
        edges = {(page, section, passage.start), (page, section, passage.end)}
        text = passage.opening + entry.markdown[passage.start : passage.end] + passage.closing + _ELLIPSIS
        price = 0
        if candidate.lead and candidate.lead.start != passage.start:
            text = _GAP + text
        elif self._edges.isdisjoint(edges):
            text = f"{_label(candidate, self._page_chars)}\n\n{text}\n\n"
            price = self._budget.cost([_citation(candidate)])
        if page not in self.chosen:
            price += self._budget.cost({"citations": []})
            price += self._charge_entries * self._budget.cost([entry.fields])
        if not self._spend(page, text, price):
            return False
        self.chosen.setdefault(page, {}).setdefault(section, {})[passage] = rank, candidate
        self._edges |= edges
        return True

    def _spend(self, page: int, text: str, other_cost: int = 0) -> bool:
        """False if it does not fit."""
        spent = self._spent + self._budget.cost(text) + other_cost
        if self._used[page] + len(text) > self._page_chars or spent > self._budget.limit:
            return False
        self._used[page] += len(text)
        self._spent = spent
        return True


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
            _marked(
                Passage(group[0].start, group[-1].end, group[0].opening, group[-1].closing),
                markdown,
                is_brief=group[-1] == passages[group[-1]][1].brief,
            ),
        )
        for group in groups
    ]
    if runs[0].first.lead:
        return [_Run(min(run.rank for run in runs), runs[0].first, _GAP.join(run.text for run in runs))]
    return runs


def _citation(candidate: Candidate) -> Json:
    return {"offset": candidate.offset, "url": candidate.url}


def _marked(passage: Passage, markdown: str, is_brief: bool) -> str:
    """With an ellipsis if it was shortened or stops inside a paragraph."""
    goes_on = markdown[passage.end - 1] in " 。" and markdown[passage.end : passage.end + 1].strip()
    return passage.text_in(markdown) + (_ELLIPSIS if is_brief or (goes_on and not passage.closing) else "")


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
