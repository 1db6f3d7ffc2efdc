"""Runs `show_pages` where it will not hold up other callers."""

from collections.abc import Sequence

from cachetools import TTLCache

from crawl_mcp.answer.blocks import Block, split_blocks
from crawl_mcp.answer.page_object import Json
from crawl_mcp.answer.ranker import Ranker
from crawl_mcp.answer.show import show_pages
from crawl_mcp.answer.view import View
from crawl_mcp.models import Page
from crawl_mcp.workers.pool import WorkerPool

# Cutting this much text takes about a millisecond, which is less than the trip to a worker.
_INLINE_CHARS = 200_000
# The blocks of the long pages being read piece by piece, so that a piece costs only its own length.
_paged: TTLCache[str, list[Block]] = TTLCache(maxsize=2, ttl=120)


class Presenter:
    def __init__(self, workers: WorkerPool, ranker: Ranker) -> None:
        self._workers = workers
        self._ranker = ranker

    async def show(self, pages: Sequence[Page], view: View, extras: Sequence[Json] = ()) -> list[Json]:
        return await show(self._workers, pages, view, extras)


async def show(
    workers: WorkerPool, pages: Sequence[Page], view: View, extras: Sequence[Json] = ()
) -> list[Json]:
    chars = sum(len(page.document.markdown) for page in pages if page.document)
    if chars <= _INLINE_CHARS and not view.query:
        return show_pages(pages, view, extras)
    if len(pages) == 1 and (document := pages[0].document) and not view.query and view.max_chars != 0:
        if (blocks := _paged.get(document.markdown)) is None:
            blocks = _paged[document.markdown] = await workers.run(split_blocks, document.markdown)
        return show_pages(pages, view, extras, blocks)
    return await workers.run(show_pages, [page.without_links() for page in pages], view, extras)
