"""Reads search hits, and keeps of each only what answers the query."""

from collections.abc import Sequence

from crawl_mcp.answer.budget import CONTEXT_BUDGET
from crawl_mcp.answer.page_object import Json
from crawl_mcp.answer.presenter import show
from crawl_mcp.answer.view import View
from crawl_mcp.crawl.batch import read_batch
from crawl_mcp.crawl.page import PageReader
from crawl_mcp.deadline import Deadline
from crawl_mcp.models import ReadRequest
from crawl_mcp.workers.pool import WorkerPool

# One slow site should not hold up an answer that the others have already given.
READ_LIMIT_S = 15


async def read_passages(
    reader: PageReader,
    workers: WorkerPool,
    urls: Sequence[str],
    query: str,
    deadline: Deadline,
    budget_bytes: int,
) -> list[Json]:
    """For each URL, `success` and either `passages` or `error`."""
    requests = [ReadRequest(url, follow_up=True) for url in urls]
    pages = await read_batch(reader, requests, len(urls), deadline.within(READ_LIMIT_S))
    view = View(query=query, reserved=CONTEXT_BUDGET.limit - budget_bytes)
    return [_outcome(shown) for shown in await show(workers, pages, view)]


def _outcome(page: Json) -> Json:
    if not page["success"]:
        return {"success": False, "error": page["error"], "error_code": page["error_code"]}
    outcome = {"success": True, "passages": page["markdown"], "total_chars": page["total_chars"]}
    return outcome | ({} if page["markdown"] else {"note": "No passage of this page matches the query."})
