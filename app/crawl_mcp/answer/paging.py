"""Shows each page from its start, an offset or a #fragment, as far as its share of the budget reaches."""

from collections.abc import Sequence

from cachetools import LRUCache, cached

from crawl_mcp.answer.blocks import Block
from crawl_mcp.answer.breaks import cut_point
from crawl_mcp.answer.budget import Budget, fair_shares
from crawl_mcp.answer.entry import Entry, new_entries, room_for_text, skip_boilerplate
from crawl_mcp.answer.fragments import fragment_range, section_fragment
from crawl_mcp.answer.outline import outline
from crawl_mcp.answer.page_object import Json
from crawl_mcp.answer.view import View
from crawl_mcp.errors import CrawlError, ErrorCode
from crawl_mcp.models import Page

_LONGEST_OFFSET = 999_999_999
# An outline takes this part of a cut page's share, within bounds counted in characters.
_OUTLINE_PART = 0.12
_OUTLINE_CHARS = (600, 4000)


def show_text(
    pages: Sequence[Page], view: View, extras: Sequence[Json] = (), blocks: list[Block] | None = None
) -> list[Json]:
    """One object for each page. `blocks` are those of the only page, if the caller already has them."""
    entries = new_entries(pages, extras)
    read = [entry for entry in entries if entry.page.document]
    if blocks:
        read[0].blocks = blocks
    if view.one_site:
        skip_boilerplate(read)
    for entry in read:
        if entry.skip:
            entry.fields["repeated_chars"] = sum(block.end - block.start for block in entry.skip)
        if not view.one_site:
            _set_range(entry, view)
    _fill(read, view, room_for_text(entries, view.budget))
    return [entry.finished() for entry in entries]


def _set_range(entry: Entry, view: View) -> None:
    assert entry.page.document
    if view.offset is not None:
        if view.offset > entry.end:
            raise CrawlError(
                ErrorCode.INVALID_ARGUMENT,
                f"`offset` {view.offset} is past the end of the page, which has {entry.end} characters. "
                "It may have changed; read it again from the start.",
            )
        entry.start = view.offset
    elif fragment := section_fragment(entry.page.url):
        found = fragment_range(entry.page.document, entry.blocks, fragment)
        if not found:
            entry.add_note("The URL's #fragment names no section of the text, so this starts at the top.")
        elif view.resumable:
            entry.start, entry.end = found
        else:
            # The caller could not ask for the rest.
            entry.start = found[0]
    if entry.start:
        entry.fields["offset"] = entry.start


# Every piece of a long page carries it, and making it takes time in proportion to the whole page.
@cached(LRUCache(2), key=lambda entry, budget: (entry.markdown, budget))
def _outline_of(entry: Entry, budget: Budget) -> list[Json]:
    return outline(entry.blocks, budget)


def _fill(entries: Sequence[Entry], view: View, budget: Budget) -> None:
    least_outline, most_outline = (chars * budget.per_char for chars in _OUTLINE_CHARS)
    note_cost = budget.cost({"note": view.how_to_resume(_LONGEST_OFFSET)})
    # Every page can say where it stopped, and one can say how to go on, however tight the room.
    room = budget.limit - len(entries) * budget.cost({"next_offset": _LONGEST_OFFSET}) - note_cost

    longest = min(view.max_chars or budget.limit, max(budget.limit, 0))
    ends = [entry.offset_after(longest) for entry in entries]
    wanted = [entry.text_before(end) for entry, end in zip(entries, ends, strict=True)]
    costs = [
        budget.cost(text) + note_cost * (entry.end < len(entry.markdown))
        for entry, text in zip(entries, wanted, strict=True)
    ]
    whole = [end == entry.end for entry, end in zip(entries, ends, strict=True)]
    needs = [
        cost if fits else cost + note_cost + most_outline for cost, fits in zip(costs, whole, strict=True)
    ]

    explained = False
    for index, (entry, share) in enumerate(zip(entries, fair_shares(needs, room), strict=True)):
        if whole[index] and share >= costs[index]:
            entry.fields["markdown"] = wanted[index]
            if entry.end < len(entry.markdown):
                entry.fields["next_offset"] = entry.end
                entry.add_note(f"This is the #fragment's section. The page goes on at offset={entry.end}.")
            continue
        roomy = share > 4 * note_cost
        outline_room = min(
            max(int(min(share, costs[index]) * _OUTLINE_PART), least_outline), most_outline, share // 4
        )
        if roomy and (headings := _outline_of(entry, Budget(outline_room, budget.cost))):
            entry.fields["outline"] = headings
            share -= budget.cost({"outline": headings})
        chars = budget.chars_within(wanted[index], share - note_cost * roomy)
        end = cut_point(entry.markdown, entry.blocks, entry.start, entry.offset_after(chars))
        entry.fields["markdown"] = entry.text_before(end)
        if end < len(entry.markdown):
            if view.resumable:
                entry.fields["next_offset"] = end
            if roomy or not explained:
                entry.add_note(view.how_to_resume(end))
                explained = True
