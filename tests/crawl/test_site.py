import time
from itertools import pairwise

import pytest
from aiohttp import web

from tests.support.server import serve
from tests.support.site import article, serve_site


def build(site, links_by_path):
    for path, links in links_by_path.items():
        site.page(path, article(f"Page {path}", links=links))
    return site.url()


async def crawled(server, url, **arguments):
    crawl = await server.call("crawl_site", url=url, **arguments)
    return [page["title"].removeprefix("Page ") or page["error_code"] for page in crawl["results"]]


TREE = {"/": ["/a", "/b"], "/a": ["/a1", "/"], "/b": ["/b1"], "/a1": ["/deep"], "/b1": [], "/deep": []}


@pytest.mark.parametrize(
    ("limits", "expected"),
    [
        ({}, ["/", "/a", "/b", "/a1", "/b1"]),
        ({"depth": 0}, ["/"]),
        ({"depth": 1}, ["/", "/a", "/b"]),
        ({"depth": 9, "pages": 4}, ["/", "/a", "/b", "/a1"]),
    ],
)
async def test_breadth_first_within_depth_and_pages(server, site, limits, expected):
    url = build(site, TREE)
    site.page("/a", article("Page /a", links=TREE["/a"]), delay_s=0.1)
    assert await crawled(server, url, **limits) == expected
    assert sorted(site.paths) == sorted([*expected, "/robots.txt"])


async def test_the_summary_counts_failures(server, site):
    crawl = await server.call("crawl_site", url=build(site, {"/": ["/a", "/gone"], "/a": []}))
    assert (crawl["successful_pages"], crawl["total_pages"], crawl["success_rate"]) == (2, 3, "66.7%")


async def test_concurrent_is_honoured(server, site):
    site.any_page([f"/{n}" for n in range(6)], delay_s=0.15)
    await crawled(server, site.url(), concurrent=2)
    assert site.peak_in_flight == 2


async def test_no_page_is_repeated_and_repeats_use_up_no_place(server, site):
    spellings = ["/index.html", "/#top", "/a", "/a#x", "/a?utm_source=mail", "/old", "/logo.png", "/b"]
    site.redirect("/old", "/a")
    assert await crawled(server, build(site, {"/": spellings, "/a": [], "/b": []}), pages=3) == [
        "/",
        "/a",
        "/b",
    ]


async def test_the_crawl_stays_on_the_site_where_the_entry_page_lands(server, site):
    async with serve_site() as moved, serve_site() as foreign:
        moved.redirect("/out", foreign.url())
        site.redirect("/", build(moved, {"/": [foreign.url(), "/out", "/a"], "/a": []}))
        assert await crawled(server, site.url()) == ["/", "/a"]
    assert foreign.paths == []


async def test_robots_txt_is_obeyed_through_redirects_too(server, site):
    site.page("/robots.txt", "\ufeffUser-agent: *\nDisallow: /private", "text/plain")
    site.redirect("/side-door", "/private/2")
    url = build(site, {"/": ["/private/1", "/side-door", "/a"], "/a": []})
    assert await crawled(server, url) == ["/", "/a"]
    assert await crawled(server, site.url("/private/1")) == ["robots_disallowed"]
    assert not [path for path in site.paths if path.startswith("/private")]


async def test_crawl_delay_spaces_the_requests(server, site):
    times = []

    async def timed(request):
        times.append(time.monotonic())
        return web.Response(text=article("Page", links=["/a", "/b"]), content_type="text/html")

    site.page("/robots.txt", "User-agent: crawl-mcp\nCrawl-delay: 0.4", "text/plain")
    site.handle("*", timed)
    await crawled(server, site.url())
    assert len(times) == 3 and all(later - earlier > 0.25 for earlier, later in pairwise(times))


async def test_links_that_scripts_insert_are_found_on_every_page(server, site):
    def linking_by_script(path, target):
        script = f"<script>document.querySelector('nav').innerHTML = '<a href={target}>More</a>'</script>"
        site.page(path, article(f"Page {path}", script))

    linking_by_script("/", "/a")
    linking_by_script("/a", "/b")
    build(site, {"/b": []})
    assert await crawled(server, site.url()) == ["/", "/a", "/b"]


async def test_scripts_that_add_nothing_cost_one_render(server, site):
    site.page("/count.js", "window.counted = 1", "text/javascript")
    for path in ("/", "/a", "/b"):
        site.page(path, article(f"Page {path}", "<script src=/count.js></script>", links=["/a", "/b"]))
    assert await crawled(server, site.url()) == ["/", "/a", "/b"]
    assert site.paths.count("/count.js") == 1


async def test_a_map_says_when_it_ranked_by_words_alone(site, tmp_path):
    url = build(site, {"/": ["/foghorn"], "/foghorn": []})
    async with serve(embedding_model=str(tmp_path)) as server:
        found = await server.call("map_site", url=url, query="foghorns")
    assert found["count"] == 1 and "words only" in found["note"]
