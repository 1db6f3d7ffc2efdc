"""A job of 100,000 pages, written straight into the store, is searched, listed and exported by a replica."""

import asyncio
import statistics
import sys
import time
from contextlib import aclosing
from dataclasses import replace
from pathlib import Path
from typing import Any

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
from crawl_mcp.jobs.sqlite_store import SqliteJobStore
from crawl_mcp.jobs.state import JobState, Snapshot
from crawl_mcp.jobs.store import JobStore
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
JOB_ID = "a" * 32
_QUESTIONS: list[tuple[str, str, dict[str, Any]]] = [
    ("question", QUERY, {}),
    ("common_words", "word1 word30 word200 word900 word4000", {}),
    ("only_the_commonest_words", "word1 word2", {}),
    ("with_exclude", "word1 word30 word200 word900 word4000", {"exclude": ["/1*"]}),
    ("with_include", "word1 word2", {"include": ["/9999*"]}),
]


def _packed(number: int, extra: str = "") -> bytes:
    """Made-up words, as unevenly common as real ones."""
    ranks = np.random.default_rng(number).zipf(1.2, (WORDS_A_PAGE // 100, 100)) % 50_000
    paragraphs = [" ".join(f"word{rank}" for rank in row) for row in ranks]
    document = Document("\n\n".join([f"# Page {number}", *paragraphs, extra]), f"Page {number}")
    return pack_page(CrawledPage(Page(f"http://site.example/{number}", document=document)))


async def _store_job(store: JobStore, size: int) -> JobState:
    """Or finds the one that an earlier run kept."""
    repository = JobRepository(store, 86_400)
    if not await store.load(JOB_ID):
        job = JobState(
            JOB_ID, "batch", "", size, int(time.time()), Snapshot(), name="large", owner="benchmark"
        )
        await repository.create(job, JobSpec(CrawlSpec.batch([], ReadRequest(""), 1)))
        writer = JobWriter(repository, job, lease_s=60)
        usual = [unpack_page(_packed(number)).page for number in range(DISTINCT)]
        for number in range(size):
            link = CrawlLink(f"#{number}", f"http://site.example/{number}")
            page = pack_page(CrawledPage(replace(usual[number % DISTINCT], url=link.url)))
            page = _packed(number, NEEDLE) if number == size * 2 // 3 else page
            writer.add(crawl.Outcome(link, "read", number, Signature(link.key, str(number))), page)
            if number % 200 == 0:
                await writer.wait_until_stored()
        summary = CrawlSummary(size, ended=True)
        await writer.wait_until_stored(
            lambda job: job.with_working(replace(job.working, summary=summary)).ended("done", 86_400)
        )
    return await repository.get(JOB_ID)


async def large(scale: float, kept: Path | None = None) -> Outcome:
    """The job is in Redis, or else in the folder `kept`, where a later run finds it already indexed."""
    size = round(PAGES * scale)
    if kept:
        return await _measure(await _store_job(SqliteJobStore(kept), size), kept)
    async with serve_redis() as redis:
        async with aclosing(RedisConnection(redis.url)) as connection:
            job = await _store_job(RedisJobStore(connection), size)
        figures, checks = await _measure(job, Path(fresh_folder()), redis_url=redis.url)
        return figures | {"redis_mb": round((await redis.client.info("memory"))["used_memory"] / 1e6)}, checks


async def _measure(job: JobState, data_dir: Path, **settings: str) -> Outcome:
    size = job.snapshot.summary.recorded
    async with serve_replica(data_dir=data_dir, **settings) as replica:
        tree, before_mb = Tree(replica.process.pid), memory_mb(replica.process.pid)

        async def timed(calls: list[dict[str, Any]]) -> tuple[dict[str, float], dict[str, Any]]:
            seconds, cpu_s = [], tree.cpu_s()
            for arguments in calls:
                began = time.monotonic()
                reply = await replica.call("crawl_job", job_id=job.id, **arguments)
                seconds.append(round(time.monotonic() - began, 2))
            cpu_s = round((tree.cpu_s() - cpu_s) / len(calls), 2)
            return {"median_s": statistics.median(seconds), "slowest_s": max(seconds), "cpu_s": cpu_s}, reply

        figures: dict[str, Any] = {"pages": size, "list": (await timed([{"cursor": size - 100}] * 3))[0]}
        with tree.watched():
            began = time.monotonic()
            figures["first_question"], reply = await timed([{"query": QUERY}])
            while "index" in reply.get("note", ""):
                print(reply["note"], file=sys.stderr)
                await asyncio.sleep(30 * size / PAGES)
                _, reply = await timed([{"query": QUERY}])
            figures["index_s"], figures["index_cpu_s"] = round(time.monotonic() - began), round(tree.cpu_s())
        # Each question is new, so that no cache has seen it.
        for name, query, options in _QUESTIONS:
            figures[name], _ = await timed([{"query": f"{query} word{n}", **options} for n in range(3, 8)])
        began, lines = time.monotonic(), 0
        async with aiohttp.request("GET", f"{replica.origin}/jobs/{job.id}/pages.jsonl") as export:
            async for chunk in export.content.iter_any():
                lines += chunk.count(b"\n")
        figures["export_s"] = round(time.monotonic() - began, 1)
        tree.weigh()
    return figures | {
        "pages_mb": round(job.snapshot.size / 1e6),
        "index_mb": round(sum(path.stat().st_size for path in data_dir.glob("index/*/*")) / 1e6),  # noqa: ASYNC240
        "replica_mb_before": before_mb,
        "replica_mb_peak": round(tree.peak_mb),
    }, {
        "the query found the one page that answers it": NEEDLE in reply["results"][0]["markdown"],
        "every page was searched by words and by meaning": "note" not in reply,
        "the export has every page": lines == size,
    }
