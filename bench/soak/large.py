"""A job of 100,000 pages, written straight into the store, is searched, listed and exported by a replica."""

import asyncio
import statistics
import time
from contextlib import aclosing
from dataclasses import replace
from pathlib import Path

import aiohttp
import numpy as np

from bench.soak.outcome import Outcome, memory_mb
from bench.speed.processes import Tree
from crawl_mcp.cache.redis_connection import RedisConnection
from crawl_mcp.crawl import state as crawl
from crawl_mcp.crawl.links import CrawlLink
from crawl_mcp.crawl.signature import Signature
from crawl_mcp.crawl.source import CrawledPage
from crawl_mcp.crawl.spec import CrawlSpec
from crawl_mcp.crawl.summary import CrawlSummary
from crawl_mcp.jobs.records import JobSpec, pack_page, unpack_page
from crawl_mcp.jobs.redis_store import RedisJobStore
from crawl_mcp.jobs.repository import JobRepository
from crawl_mcp.jobs.state import JobState, Snapshot
from crawl_mcp.jobs.writer import JobWriter
from crawl_mcp.models import Document, Page, ReadRequest
from tests.support.redis import serve_redis, serve_replica
from tests.support.server import fresh_folder

PAGES = 100_000
# This many different pages are repeated. The replica embeds each text once, so `index_s` leaves out nearly all
# the time that a real site's vectors take, but a query compares as many vectors as it would there.
DISTINCT = 100
WORDS_A_PAGE = 1200
NEEDLE = "Grease the foghorn every March."
QUERY = "when is the foghorn greased word1 word2"


def _packed(number: int, extra: str = "") -> bytes:
    """Made-up words, as unevenly common as real ones."""
    ranks = np.random.default_rng(number).zipf(1.2, (WORDS_A_PAGE // 100, 100)) % 50_000
    paragraphs = [" ".join(f"word{rank}" for rank in row) for row in ranks]
    document = Document("\n\n".join([f"# Page {number}", *paragraphs, extra]), f"Page {number}")
    return pack_page(CrawledPage(Page(f"http://site.example/{number}", document=document)))


async def _store_job(repository: JobRepository, size: int, usual: list[bytes]) -> tuple[str, int]:
    """Returns the job's id and size."""
    job = JobState("a" * 32, "batch", "", size, int(time.time()), Snapshot(), owner="benchmark")
    await repository.create(job, JobSpec(CrawlSpec.batch([], ReadRequest(""), 1)))
    writer = JobWriter(repository, job, lease_s=60)
    for number in range(size):
        link = CrawlLink(f"#{number}", f"http://site.example/{number}")
        page = _packed(number, NEEDLE) if number == size * 2 // 3 else usual[number % DISTINCT]
        writer.add(crawl.Outcome(link, "read", number, Signature(link.key, str(number))), page)
        if number % 200 == 0:
            await writer.wait_until_stored()
    summary = CrawlSummary(size, ended=True)
    await writer.wait_until_stored(
        lambda job: job.with_working(replace(job.working, summary=summary)).ended("done", 86_400)
    )
    return job.id, writer.size


async def large(scale: float) -> Outcome:
    size = round(PAGES * scale)
    usual = [_packed(number) for number in range(DISTINCT)]
    async with serve_redis() as redis:
        async with aclosing(RedisConnection(redis.url)) as connection:
            job_id, stored_bytes = await _store_job(
                JobRepository(RedisJobStore(connection), 86_400), size, usual
            )

        async with serve_replica(redis_url=redis.url, data_dir=(data_dir := fresh_folder())) as replica:

            async def timed(**arguments: object) -> tuple[float, list[dict[str, object]]]:
                seconds = []
                for _ in range(3):
                    began = time.monotonic()
                    reply = await replica.call("crawl_job", job_id=job_id, **arguments)
                    seconds.append(time.monotonic() - began)
                return round(statistics.median(seconds), 2), reply["results"]

            list_s, _ = await timed(cursor=size - 100)
            before_mb = memory_mb(replica.process.pid)
            with (tree := Tree(replica.process.pid)).watched():
                began, notes = time.monotonic(), []
                while not notes or "index" in notes[-1]:
                    await asyncio.sleep(10 * scale * bool(notes))
                    notes.append(
                        (await replica.call("crawl_job", job_id=job_id, query=QUERY)).get("note", "")
                    )
                index_s, cpu_s = time.monotonic() - began, tree.cpu_s()
                query_s, found = await timed(query=QUERY)
                cpu_s = (tree.cpu_s() - cpu_s) / 3
                common_s, _ = await timed(query="word1 word30 word200 word900 word4000")
                narrowed_s, _ = await timed(query=QUERY, exclude=["/1*"])
                began, lines = time.monotonic(), 0
                async with aiohttp.request("GET", f"{replica.origin}/jobs/{job_id}/pages.jsonl") as reply:
                    async for chunk in reply.content.iter_any():
                        lines += chunk.count(b"\n")
                export_s = time.monotonic() - began
        figures = {
            "pages": size,
            "chars_a_page": len(unpack_page(usual[0]).page.document.markdown),
            "counted_mb": round(stored_bytes / 1e6),
            "redis_mb": round((await redis.client.info("memory"))["used_memory"] / 1e6),
            "list_s": list_s,
            "index_s": round(index_s),
            "index_mb": round(sum(path.stat().st_size for path in Path(data_dir, "index").iterdir()) / 1e6),  # noqa: ASYNC240
            "query_s": query_s,
            "common_words_s": common_s,
            "with_exclude_s": narrowed_s,
            "query_replica_cpu_s": round(cpu_s, 2),
            "export_s": round(export_s, 1),
            "replica_mb_before": before_mb,
            "replica_mb_peak": round(tree.peak_mb),
        }
    return figures, {
        "the query found the one page that answers it": NEEDLE in str(found[0]["markdown"]),
        "the export has every page": lines == size,
    }
