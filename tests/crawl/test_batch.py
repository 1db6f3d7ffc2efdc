import asyncio

from crawl_mcp.crawl.links import CrawlLink
from crawl_mcp.crawl.sinks import ListSink
from crawl_mcp.crawl.source import CrawledPage
from crawl_mcp.crawl.state import Outcome
from crawl_mcp.models import Document, Page
from tests.support.server import serve
from tests.support.site import article, html


async def test_order_and_duplicates_are_kept_and_a_bad_url_costs_one_entry(server, site):
    slow, quick = site.page("/slow", article("Slow"), delay_s=0.2), site.page("/quick", article("Quick"))
    pages = await server.call("crawl_batch", urls=[slow, "not a url", quick, site.url("/gone"), slow])
    assert [page.get("error_code") or page["title"] for page in pages] == [
        *("Slow", "invalid_url", "Quick", "http_error", "Slow")
    ]


async def test_an_empty_batch(server):
    assert await server.call("crawl_batch", urls=[]) == []


async def test_concurrent_is_honoured(server, site):
    site.page("*", article("Page"), delay_s=0.2)
    await server.call("crawl_batch", urls=[site.url(f"/{n}") for n in range(8)], concurrent=4)
    assert site.peak_in_flight == 4


async def test_the_per_host_limit_holds_across_callers(site):
    site.page("*", article("Page"), delay_s=0.1)
    async with serve(per_host_limit=2) as server:
        batches = [[site.url(f"/{caller}/{n}") for n in range(3)] for caller in range(3)]
        await asyncio.gather(*(server.call("crawl_batch", urls=urls) for urls in batches))
    assert (site.peak_in_flight, len(site.paths)) == (2, 9)


async def test_at_the_deadline_finished_pages_are_returned_and_the_rest_marked(site):
    hang = site.page("/hang", "", delay_s=60)
    quick = site.page("/", article("Quick", links=["/hang"]))
    async with serve(deadline_s=3) as server:
        await server.read(quick)
        batch, crawl = await asyncio.gather(
            server.call("crawl_batch", urls=[quick, hang, site.url("/unreached")], concurrent=1),
            server.call("crawl_site", url=quick),
        )
    assert [page.get("error_code") for page in batch] == [None, "deadline", "deadline"]
    assert [page.get("error_code") for page in crawl["results"]] == [None, "deadline"]
    assert "/unreached" not in site.paths


async def test_pages_past_what_a_call_may_hold_name_the_limit():
    sink = ListSink(3, max_chars=10)
    for text in ("123456", "654321", "1234"):
        await sink.add(Outcome(CrawlLink(text, ""), "read"), CrawledPage(Page("", document=Document(text))))
    kept = list(sink.pages.values())
    assert [bool(page.document) for page in kept] == [True, False, True]
    assert "limit of 10 characters" in kept[1].error.message


async def test_rendered_pages_share_a_cache_within_a_call_and_no_state(server, site):
    script = """
        const found = [document.cookie, localStorage.seen, sessionStorage.seen, name].filter(Boolean);
        document.body.textContent = `Page ${location.pathname}${location.hash} found ${found.length} traces.`;
        document.cookie = localStorage.seen = sessionStorage.seen = name = "seen=1";
        onbeforeunload = (event) => event.preventDefault();
    """
    site.page("/app.js", script, "text/javascript", headers={"Cache-Control": "max-age=60"})
    site.page("*", html("<script src='/app.js'></script>"))
    paths = ["/a", "/b", "/b#/route"]
    for calls in (1, 2):
        pages = await server.call(
            "crawl_batch", urls=list(map(site.url, paths)), concurrent=1, prefer_fast=False
        )
        assert [page["markdown"].strip() for page in pages] == [
            f"Page {path} found 0 traces." for path in paths
        ]
        assert site.paths.count("/app.js") == calls
