import asyncio
import json

import pytest
from aiohttp import web
from yarl import URL

from tests.faults.processes import start
from tests.support.server import RunningServer
from tests.support.site import PROSE, article, html

LONG = "".join(f"<h2>Part {n}</h2><p>{PROSE}</p>" for n in range(20))


async def test_a_changed_page_is_read_afresh(server, site):
    await server.read(site.page("/", article("Before")))
    page = await server.read(site.page("/", article("After")))
    assert page["title"] == "After" and "cached" not in page


async def test_an_unchanged_body_is_not_extracted_twice(server, site):
    url = site.page("/", article("Same"))
    first, second = await server.read(url), await server.read(url)
    assert second == first | {"cached": True} and len(site.paths) == 2


async def test_a_stored_page_is_revalidated_with_its_etag(server, site):
    async def tagged(request):
        if request.headers.get("If-None-Match") == '"v1"':
            return web.Response(status=304)
        return web.Response(text=article("Tagged"), content_type="text/html", headers={"ETag": '"v1"'})

    site.handle("/page", tagged)
    url = site.redirect("/", "/page")
    await server.read(url)
    page = await server.read(url)
    assert (page["title"], page["status"], page["cached"]) == ("Tagged", 200, True)
    assert [request.headers.get("If-None-Match") for request in site.requests] == [None, None, None, '"v1"']


async def test_max_age_from_the_site_or_the_caller_saves_the_request(server, site):
    fresh = site.page("/fresh", article("Fresh"), headers={"Cache-Control": "max-age=60"})
    plain = site.page("/plain", article("Plain"))
    for arguments in ({"url": fresh}, {"url": plain, "max_age_s": 60}) * 2 + (
        {"url": fresh, "max_age_s": 0},
    ):
        await server.call("crawl_single", **arguments)
    assert site.paths == ["/fresh", "/plain", "/fresh"]


async def test_paging_uses_the_stored_copy_and_the_hash_shows_a_change(server, site):
    first = await server.read(site.page("/", article("Before", LONG)), max_chars=1000)
    url = site.page("/", article("After", LONG))
    second = await server.read(url, offset=first["next_offset"])
    assert (second["content_hash"], len(site.paths)) == (first["content_hash"], 1)
    assert len(first["markdown"] + second["markdown"]) == first["total_chars"]
    assert (await server.read(url))["content_hash"] != first["content_hash"]


async def test_only_a_first_read_renders(server, site):
    site.page("/data", LONG, "text/plain")
    script = "<script>fetch('/data').then(r => r.text()).then(t => app.innerHTML = t)</script>"
    url = site.page("/", html(f"<div id='app'></div>{script}"))
    first = await server.read(url, max_chars=1000)
    assert (await server.read(url, offset=first["next_offset"]))["cached"]
    assert "Part 7" in (await server.read(url, query="part 7"))["markdown"]
    assert site.paths.count("/data") == 1
    site.page("/data", f"<h1>Changed</h1><p>{PROSE}</p>", "text/plain")
    assert "Changed" in (await server.read(url))["markdown"]


async def test_a_read_with_headers_shares_no_entry(server, site):
    async def personal(request):
        text = article(request.headers.get("Cookie", "nobody"))
        return web.Response(text=text, content_type="text/html", headers={"Cache-Control": "max-age=60"})

    url = site.handle("/", personal)
    titles = [
        (await server.read(url, headers=sent))["title"]
        for sent in ({"cookie": "a=1"}, None, {"Cookie": "b=2"})
    ]
    assert titles == ["a=1", "nobody", "b=2"]


async def test_failures_are_not_stored(server, site):
    await server.read(site.page("/", "", status=500), max_age_s=60)
    assert (await server.read(site.page("/", article("Back")), max_age_s=60))["success"]


async def test_identical_reads_in_flight_are_joined(server, site):
    url = site.page("/", article("Shared"), delay_s=1)
    pages = await asyncio.gather(*(server.read(url) for _ in range(4)))
    assert [page["title"] for page in pages] == ["Shared"] * 4 and site.paths == ["/"]


@pytest.mark.parametrize("fast", [True, False], ids=["http", "browser"])
@pytest.mark.parametrize("directive", ["no-store", "private, max-age=60"])
async def test_a_page_that_must_not_be_stored_is_kept_only_for_paging(server, site, directive, fast):
    def priced(price):
        return site.page("/", article(f"Price {price}", LONG), headers={"Cache-Control": directive})

    first = await server.read(priced(1), max_chars=1000, prefer_fast=fast)
    rest = await server.read(priced(2), offset=first["next_offset"], prefer_fast=fast)
    assert (rest["title"], site.paths.count("/")) == ("Price 1", 1)
    assert (await server.read(priced(3), query="price", prefer_fast=fast))["title"] == "Price 3"
    assert (await server.read(priced(4), max_age_s=60, prefer_fast=fast))["title"] == "Price 4"


@pytest.mark.parametrize(
    ("headers", "title"),
    [
        ({}, "Old"),
        ({"Cache-Control": "no-cache"}, "New"),
        ({"Cache-Control": "max-age=60", "Age": "60"}, "New"),
    ],
)
async def test_a_rendering_answers_questions_only_while_the_site_allows(server, site, headers, title):
    await server.read(site.page("/", article("Old"), headers=headers), prefer_fast=False)
    page = await server.read(
        site.page("/", article("New"), headers=headers), query="keeper", prefer_fast=False
    )
    assert page["title"] == title


async def test_logs_say_why_and_hold_no_query(site):
    site.page("/fresh", article("Fresh"), headers={"Cache-Control": "max-age=60"})
    site.page("/busy", "", status=503, headers={"Retry-After": "0"})
    site.page("/shell", html("<div id='app'></div><script>1</script>"))
    async with start("--http", "--port", "0", log_level="debug", browser="off") as running:
        stderr = running.process.stderr
        server = RunningServer(URL(json.loads(await stderr.readline())["url"]).port)
        for path in ("/fresh", "/fresh", "/busy", "/shell"):
            await server.read(site.url(f"{path}?token=hunter2"), headers={"X-Key": "hunter2"})
        running.process.terminate()
        log = (await stderr.read()).decode()
    assert all(event in log for event in ("serving_from_cache", "retrying_request", "rendering_page"))
    assert "hunter2" not in log
