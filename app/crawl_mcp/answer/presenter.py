"""The one way to show pages: their text from an offset, or their passages for a query, within a budget."""

from collections.abc import Sequence

from cachetools import TTLCache

from crawl_mcp.answer.blocks import Block, split_blocks
from crawl_mcp.answer.candidates import Known
from crawl_mcp.answer.excerpts import Shown, show_passages
from crawl_mcp.answer.page_object import Json, site_object
from crawl_mcp.answer.paging import show_text
from crawl_mcp.answer.ranker import Ranker
from crawl_mcp.answer.view import View
from crawl_mcp.models import Page
from crawl_mcp.workers.pool import WorkerPool

# Cutting this much text takes a few milliseconds, about as long as the trip to a worker.
_INLINE_CHARS = 100_000
_INLINE_CANDIDATES = 500


class Presenter:
    def __init__(self, workers: WorkerPool, ranker: Ranker) -> None:
        self._workers = workers
        self._ranker = ranker
        # The blocks of the long pages being read piece by piece, so that a piece costs only its own length.
        self._paged: TTLCache[str, list[Block]] = TTLCache(maxsize=2, ttl=120)

    async def present(
        self, pages: Sequence[Page], view: View, extras: Sequence[Json] = (), known: Known = ()
    ) -> Shown:
        """Page objects that together fit the view's budget. `extras` are keys to add to each.

        There is one for each page, except for a query on one site: then there is one for each page that
        gave a passage, best first, and the note says if there is none.
        """
        pages = [page.without_links() for page in pages]
        if not view.query:
            return Shown(await self._text(pages, view, extras))
        shortlist, similarities, caveat = await self._ranker.rank_passages(pages, view, known)
        if len(shortlist.candidates) > _INLINE_CANDIDATES:
            # Fitting thousands of passages would hold up the event loop.
            return await self._workers.run(
                show_passages, pages, view, shortlist, similarities, extras, caveat
            )
        return show_passages(pages, view, shortlist, similarities, extras, caveat)

    async def show(self, pages: Sequence[Page], view: View, extras: Sequence[Json] = ()) -> list[Json]:
        return (await self.present(pages, view, extras)).results

    async def show_site(self, pages: Sequence[Page], view: View, extras: Sequence[Json] = ()) -> Json:
        """The result of a site crawl. Its counts are of all the pages, shown or not."""
        shown = await self.present(pages, view, extras)
        counts = site_object([{"success": page.error is None} for page in pages])
        return ({"note": shown.note} if shown.note else {}) | counts | {"results": shown.results}

    async def _text(self, pages: Sequence[Page], view: View, extras: Sequence[Json]) -> list[Json]:
        if sum(len(page.document.markdown) for page in pages if page.document) <= _INLINE_CHARS:
            return show_text(pages, view, extras)
        if len(pages) == 1 and (document := pages[0].document) and view.max_chars != 0:
            if (blocks := self._paged.get(document.markdown)) is None:
                blocks = await self._workers.run(split_blocks, document.markdown)
                self._paged[document.markdown] = blocks
            return show_text(pages, view, extras, blocks)
        return await self._workers.run(show_text, pages, view, extras)
