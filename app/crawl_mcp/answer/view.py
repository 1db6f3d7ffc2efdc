"""How a caller wants pages shown, and the sizes that follow from it."""

from dataclasses import dataclass

from crawl_mcp.answer.budget import CONTEXT_BUDGET, TRANSPORT_BUDGET, Budget
from crawl_mcp.answer.sections import PASSAGE_CHARS, Sizes

# With no `max_chars`, the answer to a query is kept to this for a page, and to this for a site with its entries.
PAGE_CHARS = 6_000
SITE_BYTES = 11_900
# A site's answer has room for this many pages of `max_chars`.
_SITE_PAGES = 4
_LONGEST_PASSAGE_CHARS = 20_000
_SHORTEST_PASSAGE_CHARS = 200
# Passages get shorter with the room, so that an answer holds about this many.
_PASSAGES = 6


@dataclass(frozen=True, slots=True)
class View:
    max_chars: int | None = None  # a page; 0 for as much as the transport carries
    query: str | None = None
    offset: int | None = None
    # The pages are one site's: its boilerplate is shown once, and its best passages win wherever they are.
    one_site: bool = False
    # The number of pages that an index searched, if these are only the best of them.
    chosen_from: int = 0
    # What a later call must repeat to get the same text, and so the same offsets.
    same_arguments: tuple[str, ...] = ()
    # False when the text came of steps that crawl_single cannot repeat.
    resumable: bool = True
    # Taken off the budget, for whatever else the result holds.
    reserved: int = 0

    @property
    def budget(self) -> Budget:
        return (CONTEXT_BUDGET if self.max_chars is None else TRANSPORT_BUDGET).less(self.reserved)

    @property
    def site_bytes(self) -> int:
        """The size of a site's answer to a query."""
        if self.max_chars is None:
            return SITE_BYTES - min(self.reserved, SITE_BYTES // 4)
        return min(max(SITE_BYTES, _SITE_PAGES * self.page_chars(1)), self.budget.limit)

    def page_chars(self, pages: int) -> int:
        """The most that one of so many pages gives in answer to a query."""
        chars = PAGE_CHARS if self.max_chars is None else self.max_chars or self.budget.limit
        return chars if self.one_site else min(chars, max(self.budget.limit // max(pages, 1), 300))

    def passage_sizes(self, pages: int) -> Sizes:
        chars = self.page_chars(pages)
        longest = min(max(chars - label_chars(chars) - 8, 1), _LONGEST_PASSAGE_CHARS)
        return Sizes(min(max(chars // _PASSAGES, _SHORTEST_PASSAGE_CHARS), PASSAGE_CHARS), longest)

    def how_to_resume(self, offset: int) -> str:
        if not self.resumable:
            return "Cut short. Repeat the call with `query`, `selector` or a larger `max_chars`."
        arguments = ", ".join((f"offset={offset}", *self.same_arguments))
        return f"Cut short. Call crawl_single with {arguments} for more, or with `query` for the passages you need."


def label_chars(page_chars: int) -> int:
    """The longest that the line above a passage may be."""
    return min(max(page_chars // 15, 100), 160, page_chars // 2)
