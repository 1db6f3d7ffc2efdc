"""What a background job reads. Most of it runs on both back ends."""

import asyncio
import json

from aiohttp import web

from crawl_mcp.answer.budget import CONTEXT_BUDGET
from tests.support.jobs import crawl, exported, finish, grow_tree, reach, start
from tests.support.llm import serve_llm
from tests.support.server import serve, until
from tests.support.site import article


def paths(site, pages):
    return sorted(page["url"].removeprefix(site.origin) for page in pages)


async def test_every_page_is_read_once_and_concurrent_holds(either, site):
    job, pages = await crawl(
        either, "crawl_site", url=grow_tree(site, 40, 0.02), depth=9, pages=5000, concurrent=3
    )
    assert paths(site, pages) == sorted(f"/p/{n}" for n in range(40))
    assert sorted(site.paths) == sorted([*paths(site, pages), "/robots.txt"])
    assert 1 < site.peak_in_flight <= 3
    assert (job["status"], job["successful_pages"], job["unread_pages"]) == ("done", 40, 0)
    assert [page["page"] for page in pages] == list(range(40))


async def test_depth_and_pages_are_limits(either, site):
    root = grow_tree(site, 100)
    _, pages = await crawl(either, "crawl_site", url=root, depth=2, pages=100, concurrent=8)
    assert sorted(page["depth"] for page in pages) == [0] + [1] * 3 + [2] * 9
    site.requests.clear()
    job, pages = await crawl(either, "crawl_site", url=root, depth=9, pages=7, concurrent=8)
    assert len(pages) == len(site.requests) == 7
    assert job["unread_pages"] == 15


async def test_a_slow_page_does_not_change_depths(either, site):
    site.page("/", article("Home", links=["/slow", "/a"]))
    site.page("/slow", article("Slow", links=["/c"]), delay_s=0.4)
    for name, link in ("ab", "bc", "cd", "de"):
        site.page(f"/{name}", article(name, links=[f"/{link}"]))
    _, pages = await crawl(either, "crawl_site", url=site.url(), depth=3)
    assert {page["title"]: page["depth"] for page in pages} == {
        "Home": 0,
        "Slow": 1,
        "a": 1,
        "b": 2,
        "c": 2,
        "d": 3,
    }


async def test_redirects_robots_and_failures(either, site):
    site.page("/robots.txt", "User-agent: *\nDisallow: /private", "text/plain")
    site.page("/", article("Home", links=["/old", "/older", "/new", "/private", "/gone", "/?utm_source=x"]))
    site.page("/new", article("New"))
    site.redirect("/old", "/new")
    site.redirect("/older", "/new")
    job, pages = await crawl(either, "crawl_site", url=site.url())
    assert sorted((page["status"], page["title"]) for page in pages) == [
        (200, "Home"),
        (200, "New"),
        (404, ""),
    ]
    assert (job["total_pages"], job["successful_pages"], job["unread_pages"]) == (3, 2, 0)
    assert "/private" not in site.paths


async def test_a_site_that_is_down_for_a_moment_loses_no_page(replica, site):
    statuses = iter([503])

    async def flaky(request):
        # Too long a wait for the read's own retries.
        headers = {"Retry-After": "3600"}
        return web.Response(
            status=next(statuses, 200), text=article("Back"), content_type="text/html", headers=headers
        )

    site.handle("/flaky", flaky)
    job, _ = await crawl(replica, "crawl_site", url=site.page("/", article("Home", links=["/flaky"])))
    assert job["successful_pages"] == job["total_pages"] == 2


async def test_a_batch_keeps_an_entry_for_each_url(either, site):
    good = site.page("/a", article("A"))
    urls = [good, site.redirect("/b", "/a"), "ftp://example.invalid/", "", f" {good} "]
    _, pages = await crawl(either, "crawl_batch", urls=urls, concurrent=1)
    assert [page.get("error_code") for page in pages] == [None, None, "invalid_url", "invalid_url"]
    assert (await crawl(either, "crawl_batch", urls=[]))[0]["status"] == "done"


async def test_a_query_steers_the_crawl_and_is_answered(either, site):
    menu = "".join(f"<a href='/n{n}'>Notice {n}</a>" for n in range(20)) + "<a href='/z'>Foghorn care</a>"
    site.page("/", article("Home", menu))
    site.page("/z", article("Signals", "<h2>Foghorn</h2><p>Grease the foghorn every March.</p>"))
    job, pages = await crawl(
        either, "crawl_site", url=site.url(), pages=2, query="when to grease the foghorn"
    )
    assert paths(site, pages) == ["/", "/z"]
    best = (await either.call("crawl_job", job_id=job["job_id"]))["results"][0]
    assert "every March" in best["markdown"] and "keeper" not in best["markdown"]
    assert len((await either.call("crawl_job", job_id=job["job_id"], cursor=0))["results"]) == 2


async def test_cancel_keeps_pages_and_delete_does_not(either, site):
    dropped = asyncio.Event()

    async def hang(request):
        try:
            await asyncio.Event().wait()
        finally:
            dropped.set()

    site.handle("/hang", hang)
    job_id = await start(either, "crawl_site", url=site.page("/", article("Home", links=["/hang"])))
    await until(lambda: "/hang" in site.paths)
    assert (await either.call("crawl_job", job_id=job_id))["next_cursor"] == 1
    assert (await either.call("crawl_job", job_id=job_id, cancel=True))["status"] == "cancelled"
    await asyncio.wait_for(dropped.wait(), 20)
    assert paths(site, await exported(either, job_id)) == ["/"]
    await either.call("crawl_job", job_id=job_id, delete=True)
    assert "no job with this id" in await either.refusal("crawl_job", job_id=job_id)


async def test_secrets_are_used_and_then_gone(replica, redis, site):
    go_on = asyncio.Event()

    async def inner(request):
        await go_on.wait()
        return web.Response(text=article("Inner"), content_type="text/html")

    site.handle("/inner", inner)
    url = site.page("/", article("Home", links=["/inner"])).replace("//", "//ann:opensesame@")
    for tool, arguments in (("crawl_site", {"url": url}), ("crawl_batch", {"urls": [url, url + "inner"]})):
        go_on.clear()
        job_id = await start(replica, tool, headers={"Cookie": "id=gingerbread"}, **arguments)
        await reach(replica, job_id, 1)
        assert b"gingerbread" in await redis.dump()
        go_on.set()
        await finish(replica, job_id)
        assert site.requests[-1].headers["Cookie"] == "id=gingerbread"
        assert site.requests[-1].headers["Authorization"] == "Basic YW5uOm9wZW5zZXNhbWU="
        left = await redis.dump() + json.dumps(await exported(replica, job_id)).encode()
        assert not any(secret in left for secret in (b"gingerbread", b"opensesame", b"YW5uOm9wZW5zZXNhbWU"))


async def test_the_llm_reads_each_page(site):
    async with serve_llm() as llm, serve(**llm.settings) as server:
        llm.answers("About a lighthouse.")
        urls = [site.page("/a", article("A")), site.url("/gone")]
        job, pages = await crawl(server, "crawl_batch", urls=urls, concurrent=1, llm_config="Summarise")
        shown = (await server.call("crawl_job", job_id=job["job_id"]))["results"]
    for each in (pages, shown):
        assert [page.get("llm_summary") for page in each] == ["About a lighthouse.", None]


async def test_a_job_does_not_hold_up_a_call_to_its_host(site):
    gate = asyncio.Semaphore(0)

    async def held(request):
        await gate.acquire()
        return web.Response(text=article("Held"), content_type="text/html")

    site.handle("*", held)
    wanted = site.page("/wanted", article("Wanted"))
    async with serve(per_host_limit=2) as server:
        await start(server, "crawl_batch", urls=[site.url(f"/{n}") for n in range(50)], concurrent=50)
        await until(lambda: len(site.requests) == 2)
        call = asyncio.create_task(server.read(wanted))
        while not (await asyncio.wait([call], timeout=0.3))[0]:
            gate.release()
        # First come, first served would put all of the replica's 16 job pages ahead of it.
        assert site.paths.index("/wanted") < 12


async def test_foreground_calls_point_to_background(site):
    site.page("/", article("Home", "<p>Long. </p>" * 20_000, links=["/slow"]))
    slow = site.page("/slow", article("Slow"), delay_s=60)
    async with serve(deadline_s=30) as server:
        assert "background=true" in await server.refusal("crawl_site", url=slow, pages=1001)
        assert "background=true" in await server.refusal("crawl_batch", urls=[slow] * 1001)
        assert "100000" in await server.refusal("crawl_site", url=slow, pages=100_001, background=True)
        assert "background" not in (await server.call("crawl_site", url=site.url(), depth=0))["note"]
    async with serve(deadline_s=1) as server:
        whole, batch = await asyncio.gather(
            server.raw("crawl_site", url=site.url()), server.call("crawl_batch", urls=[slow, slow + "?2"])
        )
    assert "background=true" in whole.structured_content["note"]
    assert len(whole.content[0].text.encode()) <= CONTEXT_BUDGET.limit
    assert ["background=true" in page["error"] for page in batch] == [True, False]
