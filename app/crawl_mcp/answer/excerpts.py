"""Shows the passages that best answer a query, each under its heading path, within the budget."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from crawl_mcp.answer.budget import Budget
from crawl_mcp.answer.candidates import Candidate, Shortlist
from crawl_mcp.answer.entry import ENVELOPE_BYTES, Entry, new_entries, room_for_text
from crawl_mcp.answer.outline import outline
from crawl_mcp.answer.page_object import Json
from crawl_mcp.answer.relevance import relevant
from crawl_mcp.answer.sections import Passage
from crawl_mcp.answer.view import PAGE_CHARS, View, label_chars
from crawl_mcp.models import Page

__all__ = ["PAGE_CHARS", "Shown", "show_passages"]

_OUTLINE_BYTES = 1_500
_GAP = "\n\n[…]\n\n"
_NOTHING_ON_PAGE = "Nothing on this page answers the query. Try other words, or read it without `query`."


@dataclass(frozen=True, slots=True)
class Shown:
    results: list[Json]  # page objects
    note: str = ""  # about a site's answer as a whole


def show_passages(
    pages: Sequence[Page],
    view: View,
    shortlist: Shortlist,
    similarities: Mapping[int, float],
    extras: Sequence[Json] = (),
    caveat: str = "",
) -> Shown:
    """A site's answer has only the pages that gave a passage, best first. Otherwise each page has its entry."""
    entries = new_entries(pages, extras)
    ranked = [each.candidate for each in relevant(shortlist, similarities, together=view.one_site)]
    absent = f"No passage mentions: {', '.join(shortlist.absent)[:200]}." if shortlist.absent else ""
    note = f"{absent} {caveat}".strip()
    if view.one_site:
        return _site_answer(entries, view, ranked, note)

    budget = room_for_text(entries, view.budget)
    answered = {candidate.page for candidate in ranked}
    unanswered = [number for number in shortlist.languages if number not in answered]
    share = Budget(budget.limit // max(len(shortlist.languages), 1), budget.cost)
    spent = sum(_explain_no_answer(entries[number], shortlist, number, share) for number in unanswered)
    if note and shortlist.languages and (ranked or caveat):
        entries[ranked[0].page if ranked else unanswered[0]].add_note(note)
        spent += budget.cost({"note": note})
    _fill(entries, _pages_in_turn(ranked), view.page_chars(len(shortlist.languages)), budget.less(spent))
    return Shown([entry.finished() for entry in entries])


def _site_answer(entries: list[Entry], view: View, ranked: Sequence[Candidate], note: str) -> Shown:
    failed = [entry for entry in entries if entry.page.error]
    if len(failed) == len(entries):
        room_for_text(entries, view.budget)
        return Shown([entry.finished() for entry in entries])
    if not ranked:
        read = len(entries) - len(failed)
        note = f"Nothing on {'this page' if read == 1 else f'these {read} pages'} answers the query. {note}".strip()
    if failed:
        example = f"{failed[0].page.url[:200]}: {failed[0].fields['error'][:200]}"
        note = f"{note} {len(failed)} of {len(entries)} pages could not be read, such as {example}".strip()
    for entry in entries:
        entry.fields.pop("metadata", None)
    limit = min(view.site_bytes * view.budget.per_char, view.budget.limit)
    budget = Budget(limit - ENVELOPE_BYTES - view.budget.cost(note), view.budget.cost)
    used = _fill(entries, ranked, view.page_chars(1), budget, charge_entries=True)
    return Shown([entries[number].finished() for number in used], note)


def _explain_no_answer(entry: Entry, shortlist: Shortlist, number: int, share: Budget) -> int:
    """Adds a note and an outline as far as they fit, and returns what they cost."""
    spent = share.cost({"note": _NOTHING_ON_PAGE})
    if spent > share.limit:
        return 0
    entry.add_note(_NOTHING_ON_PAGE)
    room = Budget(min(share.limit - spent, _OUTLINE_BYTES * share.per_char), share.cost)
    if headings := outline(shortlist.headings[number], room):
        entry.fields["outline"] = headings
        spent += share.cost({"outline": headings})
    return spent


def _pages_in_turn(ranked: Sequence[Candidate]) -> list[Candidate]:
    taken: Counter[int] = Counter()
    turns = []
    for candidate in ranked:
        taken[candidate.page] += 1
        turns.append((taken[candidate.page], candidate))
    return [candidate for _, candidate in sorted(turns, key=lambda turn: turn[0])]


def _fill(
    entries: Sequence[Entry],
    ranked: Sequence[Candidate],
    page_chars: int,
    budget: Budget,
    charge_entries: bool = False,
) -> list[int]:
    """Gives the entries their passages and citations. Returns the pages that got any, best first."""
    chosen: dict[int, dict[int, _Excerpt]] = {}
    used: Counter[int] = Counter()
    room = budget.limit
    for candidate in ranked:
        entry, sections = entries[candidate.page], chosen.get(candidate.page, {})
        overhead = 0
        if not sections:
            overhead = budget.cost({"citations": []}) + charge_entries * budget.cost([entry.fields])
        before = sections.get(candidate.section_start, _Excerpt())
        # The start of a definition is worth showing even if the part that matched does not fit.
        for whole in (True, False) if candidate.lead else (True,):
            after = before.adding(candidate, whole, entry.markdown, page_chars, budget)
            chars, price = after.chars - before.chars, after.price - before.price + overhead
            if used[candidate.page] + chars <= page_chars + 2 and price <= room:
                chosen.setdefault(candidate.page, {})[candidate.section_start] = after
                used[candidate.page] += chars
                room -= price
                break
    for number, sections in chosen.items():
        runs = [run for excerpt in sections.values() for run in excerpt.runs]
        entries[number].fields["citations"] = [citation for citation, _ in runs]
        entries[number].fields["markdown"] = "\n\n".join(text for _, text in runs)
    return list(chosen)


@dataclass(frozen=True, slots=True)
class _Excerpt:
    """What is shown of one section: its chosen passages in their order, with neighbours joined."""

    passages: dict[Passage, Candidate] = field(default_factory=dict)
    runs: list[tuple[Json, str]] = field(default_factory=list)  # each labelled text, after its citation
    chars: int = 0
    price: int = 0

    def adding(
        self, candidate: Candidate, whole: bool, markdown: str, page_chars: int, budget: Budget
    ) -> "_Excerpt":
        added = filter(None, (candidate.lead, candidate.passage if whole else None))
        passages = dict.fromkeys(added, candidate) | self.passages
        joined: list[tuple[Passage, Candidate]] = []
        for passage in sorted(passages, key=lambda each: each.start):
            if joined and (last := joined[-1][0]).end == passage.start:
                joined[-1] = Passage(last.start, passage.end, last.opening, passage.closing), joined[-1][1]
            else:
                joined.append((passage, passages[passage]))
        texts = [(first, _marked(passage, markdown)) for passage, first in joined]
        if candidate.lead:
            # The parts of a definition stay under its term.
            texts = [(texts[0][0], _GAP.join(text for _, text in texts))]
        runs = [
            ({"offset": first.offset, "url": first.url}, f"{_label(first, page_chars)}\n\n{text}")
            for first, text in texts
        ]
        price = sum(budget.cost([citation]) + budget.cost(text + "\n\n") for citation, text in runs)
        return _Excerpt(passages, runs, sum(len(text) + 2 for _, text in runs), price)


def _marked(passage: Passage, markdown: str) -> str:
    """With an ellipsis if it stops inside a paragraph."""
    goes_on = markdown[passage.end - 1] in " 。" and markdown[passage.end : passage.end + 1].strip()
    return passage.text_in(markdown) + (" …" if goes_on and not passage.closing else "")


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
