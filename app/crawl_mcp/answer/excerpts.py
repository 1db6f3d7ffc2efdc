"""The answer to a query: the pages that have passages, and notes on what was not found."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from crawl_mcp.answer.budget import Budget
from crawl_mcp.answer.candidates import Candidate, Shortlist
from crawl_mcp.answer.entry import ENVELOPE_BYTES, Entry, new_entries, room_for_text
from crawl_mcp.answer.outline import outline
from crawl_mcp.answer.page_object import Json
from crawl_mcp.answer.ranking import in_turns
from crawl_mcp.answer.relevance import is_doubtful, relevant
from crawl_mcp.answer.selection import fill_entries
from crawl_mcp.answer.view import View
from crawl_mcp.models import Page

_OUTLINE_BYTES = 1_500
_NO_ROOM = "Passages match but do not fit. Raise `max_chars`, or read fewer pages."
_DOUBTFUL = "These passages are only loosely related to the query, and may not answer it."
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
    scored = relevant(shortlist, similarities, together=view.one_site)
    ranked = [each.candidate for each in scored]
    subject = "None of the best pages" if view.chosen_from > len(pages) else "No passage"
    absent = f"{subject} mentions: {', '.join(shortlist.absent)[:200]}." if shortlist.absent else ""
    note = f"{absent} {caveat}".strip()
    if view.one_site:
        note = f"{_DOUBTFUL} {note}".strip() if scored and is_doubtful(shortlist, scored) else note
        return _site_answer(entries, view, ranked, note)

    budget = room_for_text(entries, view.budget)
    answered = {candidate.page for candidate in ranked}
    unanswered = [number for number in shortlist.languages if number not in answered]
    share = Budget(budget.limit // max(len(shortlist.languages), 1), budget.cost)
    spent = sum(_explain_no_answer(entries[number], shortlist, number, share) for number in unanswered)
    if note and shortlist.languages and (ranked or caveat):
        entries[ranked[0].page if ranked else unanswered[0]].add_note(note)
        spent += budget.cost({"note": note})
    turns = in_turns(ranked, lambda candidate: candidate.page)
    spent += budget.cost({"note": _NO_ROOM})
    used = fill_entries(entries, turns, view.page_chars(len(shortlist.languages)), budget.less(spent))
    if left_out := answered.difference(used):
        entries[min(left_out)].add_note(_NO_ROOM)
    return Shown([entry.finished() for entry in entries])


def _site_answer(entries: list[Entry], view: View, ranked: Sequence[Candidate], note: str) -> Shown:
    failed = [entry for entry in entries if entry.page.error]
    if len(failed) == len(entries):
        room_for_text(entries, view.budget)
        return Shown([entry.finished() for entry in entries])
    if not ranked:
        read = max(len(entries) - len(failed), view.chosen_from)
        note = f"Nothing on {'this page' if read == 1 else f'these {read} pages'} answers the query. {note}".strip()
    if failed:
        example = f"{failed[0].page.url[:200]}: {failed[0].fields['error'][:200]}"
        note = f"{note} {len(failed)} of {len(entries)} pages could not be read, such as {example}".strip()
    for entry in entries:
        entry.fields.pop("metadata", None)
    limit = min(view.site_bytes * view.budget.per_char, view.budget.limit)
    budget = Budget(limit - ENVELOPE_BYTES - view.budget.cost(note), view.budget.cost)
    used = fill_entries(entries, ranked, view.page_chars(1), budget, charge_entries=True)
    if ranked and not used:
        note = f"{_NO_ROOM} {note}".strip()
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
