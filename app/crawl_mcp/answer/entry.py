"""A page's object in a result, while its text is being chosen."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from crawl_mcp.answer.blocks import Block, split_blocks
from crawl_mcp.answer.boilerplate import repeated_blocks
from crawl_mcp.answer.budget import Budget
from crawl_mcp.answer.page_object import Json, page_facts
from crawl_mcp.models import Page

# For the keys around the list of pages.
ENVELOPE_BYTES = 200
# What entries give up, in this order, when they alone would take most of the budget.
_DISPENSABLE = (
    ("metadata",),
    ("fallback_reason", "cached", "note"),
    ("final_url", "content_type", "content_hash", "method", "status"),
)
# Paging must move on even when a model's answer has taken the whole budget.
_LEAST_ROOM_FOR_ONE = 2_000


@dataclass
class Entry:
    page: Page
    fields: Json  # the page object so far
    # The range of the Markdown that was asked for, and the boilerplate in it to leave out.
    start: int = 0
    end: int = 0
    skip: set[Block] = field(default_factory=set)

    @property
    def markdown(self) -> str:
        return self.page.document.markdown if self.page.document else ""

    @cached_property
    def blocks(self) -> list[Block]:
        return split_blocks(self.markdown)

    def add_note(self, note: str) -> None:
        self.fields["note"] = f"{self.fields.get('note', '')} {note}".lstrip()

    def finished(self) -> Json:
        """The text goes last, so that whoever reads the JSON meets the way to go on first."""
        self.fields["markdown"] = self.fields.pop("markdown")
        return self.fields

    def text_before(self, end: int) -> str:
        """From `start` to `end`, without the blocks to skip."""
        pieces, at = [], self.start
        for block in sorted(self.skip):
            if at <= block.start < end:
                pieces.append(self.markdown[at : block.start])
                at = block.end
        return "".join(pieces) + self.markdown[at:end]

    def offset_after(self, shown_chars: int) -> int:
        """Where in the document that many shown characters end."""
        end = self.start + shown_chars
        for block in sorted(self.skip):
            if self.start <= block.start <= end:
                end += block.end - block.start
        return min(end, self.end)


def new_entries(pages: Sequence[Page], extras: Sequence[Json] = ()) -> list[Entry]:
    """`extras` are keys to add to each page's object. They are counted against the budget but never cut."""
    return [
        Entry(
            page,
            page_facts(page) | extra | {"markdown": ""},
            end=len(page.document.markdown) if page.document else 0,
        )
        for page, extra in zip(pages, extras or [{}] * len(pages), strict=True)
    ]


def skip_boilerplate(entries: Sequence[Entry]) -> None:
    repeats = repeated_blocks([entry.markdown for entry in entries], [entry.blocks for entry in entries])
    for entry, blocks in zip(entries, repeats, strict=True):
        entry.skip = blocks


def room_for_text(entries: Sequence[Entry], budget: Budget) -> Budget:
    """What the entries leave of the budget, after they have dropped the keys that they cannot afford."""
    budget, objects = budget.less(ENVELOPE_BYTES), [entry.fields for entry in entries]
    for keys, affordable in zip(_DISPENSABLE, (0.25, 0.6, 0.8), strict=True):
        if len(objects) == 1 or budget.cost(objects) <= affordable * budget.limit:
            break
        for fields in objects:
            for key in keys:
                fields.pop(key, None)
    room = budget.limit - budget.cost(objects)
    return Budget(max(room, _LEAST_ROOM_FOR_ONE if len(objects) == 1 else 0), budget.cost)
