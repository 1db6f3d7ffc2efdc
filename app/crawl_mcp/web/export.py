"""A job's pages as JSON Lines."""

import asyncio
from collections.abc import AsyncIterator

from pydantic_core import to_json
from starlette.requests import Request
from starlette.responses import JSONResponse, Response, StreamingResponse
from starlette.routing import Route

from crawl_mcp.answer.page_object import page_object
from crawl_mcp.errors import CrawlError, ErrorCode
from crawl_mcp.jobs.results import JobResults
from crawl_mcp.models import Identity
from crawl_mcp.services import Services

_CHUNK_BYTES = 200_000
_STATUSES = {ErrorCode.UNKNOWN_JOB: 404, ErrorCode.LOGIN_WALL: 403}


async def export(request: Request) -> Response:
    """The pages recorded so far, whole. If the job is lost midway, the reply breaks off rather than ends."""
    services: Services = request.state.services
    try:
        job = await services.jobs.progress(
            (await services.jobs.find(request.path_params["job_id"], Identity())).id
        )
    except CrawlError as error:
        return JSONResponse({"error": error.message}, _STATUSES.get(error.code, 503))
    results = JobResults(services.jobs.repository, job)
    headers = {"X-Job-Status": job.status, "X-Job-Pages": str(results.count), "Cache-Control": "no-store"}
    return StreamingResponse(_lines(results), headers=headers, media_type="application/x-ndjson")


async def _lines(results: JobResults) -> AsyncIterator[bytes]:
    chunk = bytearray()
    async for crawled in results.all_pages():
        chunk += to_json({**crawled.extra, **page_object(crawled.page)}) + b"\n"
        if len(chunk) > _CHUNK_BYTES:
            yield bytes(chunk)
            chunk.clear()
            # Sending to a fast reader never waits, which would keep the event loop from other calls.
            await asyncio.sleep(0)
    yield bytes(chunk)


EXPORT_ROUTE = Route("/jobs/{job_id}/pages.jsonl", export)
