"""Sites to crawl in the background, and ways to collect what a job read."""

import asyncio
import json

import aiohttp
from aiohttp import web

from tests.support.site import article


def grow_tree(site, pages, delay_s=0.0, branches=3):
    """Page n links to its children, its parent and the root. Returns the root's URL."""

    async def handler(request):
        if not request.path.removeprefix("/p/").isdigit():
            return web.Response(status=404)
        await asyncio.sleep(delay_s)
        n = int(request.path.removeprefix("/p/"))
        children = range(n * branches + 1, min((n + 1) * branches + 1, pages))
        links = [f"/p/{other}" for other in (*children, max(n - 1, 0) // branches, 0)]
        return web.Response(
            text=article(f"Page {n}", f"<p>Marker m{n}x.</p>", links), content_type="text/html"
        )

    site.handle("*", handler)
    return site.url("/p/0")


async def start(server, tool, **arguments):
    return (await server.call(tool, background=True, **arguments))["job_id"]


async def finish(server, job_id):
    while (job := await server.call("crawl_job", job_id=job_id, wait_s=30, limit=0))["status"] == "running":
        pass
    return job


async def reach(server, job_id, pages):
    while (job := await server.call("crawl_job", job_id=job_id, limit=0))["total_pages"] < pages:
        assert job["status"] == "running"
        await asyncio.sleep(0.05)
    return job


async def exported(server, job_id):
    async with aiohttp.request("GET", f"{server.origin}/jobs/{job_id}/pages.jsonl") as reply:
        assert reply.status == 200
        return [json.loads(line) for line in (await reply.read()).splitlines()]


async def crawl(server, tool, **arguments):
    """The ended job's progress, and its pages."""
    job = await finish(server, await start(server, tool, **arguments))
    return job, await exported(server, job["job_id"])
