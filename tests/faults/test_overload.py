import asyncio

import pytest
from aiohttp import web
from hypothesis import given
from hypothesis import strategies as st

from crawl_mcp.errors import CrawlError
from crawl_mcp.fair_semaphore import FairSemaphore, QueueLimit, start_new_caller
from tests.browser.pages import SHOW, scripted
from tests.faults.misbehaving import Held
from tests.support.server import serve, until
from tests.support.site import article, serve_site


async def test_a_call_past_the_limit_is_told_to_retry_at_once(site):
    held = Held(article("Late"))
    async with serve(max_calls=1) as server:
        first = asyncio.create_task(server.read(site.handle("/", held)))
        await until(lambda: held.waiting)
        assert "busy" in await server.refusal("crawl_single", url=site.url("/second"))
        held.released.set()
        assert (await first)["success"] and (await server.read(site.url()))["success"]
    assert "/second" not in site.paths


async def test_a_batch_that_fills_the_browser_and_its_queue_leaves_room_for_others(site):
    held = Held(article("Late"))
    site.handle("*", held)
    urls = [site.url(f"/{n}") for n in range(7)]
    async with serve(browser_pages=4, browser_queue=2) as server, serve_site() as other:
        batch = asyncio.create_task(server.call("crawl_batch", urls=urls, concurrent=7, prefer_fast=False))
        await until(lambda: held.waiting == 3)
        assert "CARGO" in (await server.read(other.page("/", scripted(SHOW))))["markdown"]
        held.released.set()
        assert sorted(page.get("error_code", "") for page in await batch) == [""] * 5 + ["busy"] * 2


async def test_a_batch_does_not_keep_a_host_to_itself(site):
    turnstile = asyncio.Semaphore(0)

    async def one_at_a_time(request):
        await turnstile.acquire()
        return web.Response(text=article("Page"), content_type="text/html")

    site.handle("*", one_at_a_time)
    urls = [site.url(f"/{n}") for n in range(100)]
    async with serve(per_host_limit=2) as server:
        batch = asyncio.create_task(server.call("crawl_batch", urls=urls, concurrent=100))
        await until(lambda: len(site.paths) == 2)
        modest = asyncio.create_task(server.read(site.url("/modest")))
        while "/modest" not in site.paths:
            turnstile.release()
            await asyncio.sleep(0.1)
        assert site.paths.index("/modest") < 90
        for _ in urls:
            turnstile.release()
        await asyncio.gather(batch, modest)


async def as_one_caller(work, count):
    start_new_caller()
    return await asyncio.gather(*(work() for _ in range(count)), return_exceptions=True)


async def test_a_latecomer_goes_next_and_the_greediest_loses_its_place():
    turns, order, go = FairSemaphore(2, queue=QueueLimit(5, "Full.")), [], asyncio.Event()

    def work(name):
        async def once():
            async with turns:
                order.append(name)
                await go.wait()

        return once

    greedy = asyncio.create_task(as_one_caller(work("greedy"), 7))
    await until(lambda: turns.queued == 5)
    modest = asyncio.create_task(as_one_caller(work("modest"), 1))
    for _ in range(5):
        await asyncio.sleep(0)
    go.set()
    assert await modest == [None]
    assert [isinstance(outcome, CrawlError) for outcome in await greedy] == [False] * 6 + [True]
    assert order.index("modest") == 2


@pytest.mark.asyncio(loop_scope="session")
@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 6)), max_size=8), st.integers(1, 3))
async def test_no_turn_is_lost_or_doubled_whenever_callers_give_up(callers, size):
    turns = FairSemaphore(size, spare=size // 3, queue=QueueLimit(6, "Full."))
    inside = peak = 0

    async def work():
        nonlocal inside, peak
        async with turns:
            inside += 1
            peak = max(peak, inside)
            try:
                await asyncio.sleep(0)
            finally:
                inside -= 1

    async def call(count, patience):
        task = asyncio.create_task(as_one_caller(work, count))
        for _ in range(patience):
            await asyncio.sleep(0)
        task.cancel()
        await asyncio.wait([task])

    await asyncio.gather(*(call(*caller) for caller in callers))
    assert peak <= size and (turns.in_use, turns.queued) == (0, 0)
