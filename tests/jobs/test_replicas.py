"""What replicas share, and what happens when one of them, or Redis, goes."""

import asyncio
import subprocess
import sys
import time
from contextlib import aclosing

import pytest
from aiohttp import web

from crawl_mcp.cache.redis_connection import RedisConnection, check_redis
from crawl_mcp.cache.redis_store import RedisStore
from crawl_mcp.errors import CrawlError
from crawl_mcp.settings import load_settings
from tests.support.jobs import exported, finish, grow_tree, reach, start
from tests.support.redis import PASSWORD, serve_redis, serve_replica
from tests.support.searxng import mock_searxng
from tests.support.server import serve, until
from tests.support.site import PROSE, article


async def test_a_killed_replica_loses_and_repeats_nothing(site):
    root = grow_tree(site, 80, delay_s=0.03)
    async with serve_redis() as redis:
        shared = {"redis_url": redis.url, "per_host_limit": 3, "lease_s": 2, "job_pages": 4, "browser": "off"}
        async with serve_replica(**shared) as doomed:
            job_id = await start(doomed, "crawl_site", url=root, depth=9, pages=1000, concurrent=6)
            async with serve(**shared) as survivor:
                await reach(survivor, job_id, 30)
                assert await doomed.pages_read()
                await until(lambda: site._in_flight == 3)
                doomed.process.kill()
                await finish(survivor, job_id)
                pages = await exported(survivor, job_id)
            assert PASSWORD not in doomed.log and job_id not in doomed.log
    assert sorted(page["url"] for page in pages) == sorted(site.url(f"/p/{n}") for n in range(80))
    assert all(f"m{page['url'].rpartition('/')[2]}x" in page["markdown"] for page in pages)
    assert site.peak_in_flight == 3


async def test_replicas_share_paging_slots_and_crawl_delay(redis, site):
    url = site.page("/long", article("Long", f"<p>{PROSE}</p>" * 5))
    slow = [site.page(f"/slow{n}", article("Slow"), delay_s=0.1) for n in range(8)]
    arrivals = []

    async def timed(request):
        arrivals.append(time.monotonic())
        return web.Response(text=article("Timed"), content_type="text/html")

    site.handle("*", timed)
    site.page("/robots.txt", "User-agent: *\nCrawl-delay: 0.5", "text/plain")
    async with (
        serve(redis_url=redis.url, per_host_limit=2) as one,
        serve(redis_url=redis.url, per_host_limit=2) as two,
    ):
        first = await one.read(url, max_chars=500)
        assert (await two.read(url, offset=first["next_offset"]))["cached"]
        assert site.paths == ["/long"]

        await asyncio.gather(
            *(each.call("crawl_batch", urls=slow[n::2], concurrent=4) for n, each in enumerate((one, two)))
        )
        assert site.peak_in_flight == 2

        began = time.monotonic()
        await asyncio.gather(
            *(each.call("crawl_site", url=site.url(f"/t{n}")) for n, each in enumerate((one, two)))
        )
        assert len(arrivals) == 2 and arrivals[1] - began >= 0.49


async def test_reads_outlive_redis_and_jobs_come_back(site):
    root = grow_tree(site, 1000, delay_s=0.02)
    async with (
        serve_redis() as redis,
        mock_searxng() as searxng,
        serve(redis_url=redis.url, lease_s=1, searxng_url=searxng.url, search_backends=["searxng"]) as server,
    ):
        job_id = await start(server, "crawl_site", url=root, depth=9, pages=60, concurrent=2)
        done = 0
        for leave, come_back, cause in (
            (redis.hang, redis.resume, "does not answer"),
            (redis.stop, redis.start, "connection failed"),
        ):
            done = (await reach(server, job_id, done + 3))["total_pages"]
            await leave()
            first = await server.read(site.url("/p/999"), max_chars=100)
            assert (await server.read(site.url("/p/999"), offset=first["next_offset"]))["cached"]
            assert (await server.call("search_text", query=cause))["count"]
            refusals = await asyncio.gather(
                server.refusal("crawl_job", job_id=job_id),
                server.refusal("crawl_site", url=root, background=True),
            )
            assert all("Redis" in each and cause in each and PASSWORD not in each for each in refusals)
            await come_back()
        await finish(server, job_id)
        pages = await exported(server, job_id)
    assert len({page["url"] for page in pages if page["success"]}) == len(pages) == 60


async def test_a_replica_starts_without_redis_and_stops_while_it_hangs(site):
    async with serve_redis() as redis:
        await redis.stop()
        async with serve_replica(redis_url=redis.url, browser="off") as replica:
            assert (await replica.read(site.page("/", article("A"))))["success"]
            await redis.start()
            await finish(replica, await start(replica, "crawl_site", url=site.url()))
            await redis.hang()
            replica.process.terminate()
            assert await replica.process.wait() == 0
            assert "redis_unavailable" in replica.log
            assert PASSWORD not in replica.log and "Traceback" not in replica.log


async def test_a_full_redis_is_named_and_can_be_emptied(replica, redis, site):
    job_id = await start(replica, "crawl_batch", urls=[site.page("/slow", article("Slow"), delay_s=60)])
    await until(lambda: site.requests)
    await redis.client.config_set("maxmemory", 1)
    try:
        assert "out of memory" in await replica.refusal("crawl_batch", urls=[], background=True)
        assert (await replica.read(site.page("/", article("A"))))["success"]
        await replica.call("crawl_job", job_id=job_id, delete=True)
        assert not await redis.client.keys(f"crawl-mcp:job:{job_id}:*")
    finally:
        await redis.client.config_set("maxmemory", 0)


async def test_the_shared_cache_keeps_to_its_size(redis):
    async with aclosing(RedisConnection(redis.url.removesuffix("/0") + "/2")) as link:
        store = RedisStore(link, 5000)
        for key in "abcad":
            await store.set(key, b"x" * 1000, 60)
        await store.set("huge", b"x" * 5000, 60)
        assert [key for key in ("a", "b", "c", "d", "huge") if await store.get(key)] == ["a", "c", "d"]


async def test_the_check_names_the_cause(redis):
    await check_redis(redis.url)
    with pytest.raises(CrawlError, match="refused the user name or password"):
        await check_redis(redis.url.replace(PASSWORD, "wrong"))


@pytest.mark.parametrize(
    "url", ["http://:s3cret@host", "redis://:s3cret/x@host", "redis://u:12#s3cret@host", "s3cret"]
)
def test_a_bad_url_is_refused_without_being_repeated(url, monkeypatch):
    monkeypatch.setenv("CRAWL_MCP_REDIS_URL", url)
    with pytest.raises(CrawlError, match="CRAWL_MCP_REDIS_URL") as refusal:
        load_settings()
    assert "s3cret" not in refusal.value.message


def test_the_redis_client_is_not_loaded_at_start():
    check = "import sys, crawl_mcp.web.serve; sys.exit('redis' in sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True)


async def test_replicas_share_a_jobs_pages_and_the_loss_of_a_helper_costs_none(site):
    root = grow_tree(site, 150, delay_s=0.03)
    async with serve_redis() as redis, serve(redis_url=redis.url) as owner:
        async with serve_replica(redis_url=redis.url, browser="off") as helper:
            job_id = await start(owner, "crawl_site", url=root, pages=1000, concurrent=4)
            while await helper.pages_read() < 3:
                assert (await owner.call("crawl_job", job_id=job_id, limit=0))["status"] == "running"
            helper.process.kill()
        job = await finish(owner, job_id)
    assert (job["successful_pages"], job["complete"]) == (150, True)
