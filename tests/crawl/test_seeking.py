"""Site crawls that look for something, and site maps."""

import gzip

import pytest
from yarl import URL

from crawl_mcp.crawl.scope import SiteScope
from tests.support.jobs import grow_tree
from tests.support.server import serve
from tests.support.site import PROSE, article, html


def sitemap(urls, tag="url"):
    entries = "".join(f"<{tag}><loc>{url}</loc><lastmod>2026-01-02</lastmod></{tag}>" for url in urls)
    root = "urlset" if tag == "url" else "sitemapindex"
    return (
        f'<?xml version="1.0"?><{root} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{entries}</{root}>'
    )


def listing(site, path, links):
    items = "".join(f"<li><a href='{href}'>{text}</a></li>" for href, text in links.items())
    return site.page(path, html(f"<main><h1>List</h1><p>{PROSE}</p><ul>{items}</ul></main>", "List"))


FILLER = {f"/n/{n}": f"Notice {n}" for n in range(30)}
ANSWER = article("Horn", "<h2>The foghorn</h2><p>The foghorn sounds twice a minute.</p>")


async def test_a_query_steers_by_anchor_text_through_a_directory(server, site):
    site.page("/p/81", ANSWER)
    listing(site, "/all", FILLER | {"/p/81": "Foghorns"})
    site.page("*", article("Notice"))
    url = listing(site, "/", FILLER | {"/all": "Table of contents"})
    pages = (
        await server.call(
            "crawl_site", url=url, query="how often does the foghorn sound?", pages=3, concurrent=1
        )
    )["results"]
    assert pages[0]["url"] == site.url("/p/81")
    assert "twice a minute" in pages[0]["markdown"]
    assert site.url() not in [page["url"] for page in pages]


@pytest.mark.parametrize(
    "entry",
    [
        "<ul><li><a href='/p/81'>Item</a>: how often the foghorn sounds</li></ul>",
        "<dl><dt><a href='/p/81'>Item</a></dt>\n<dd><p>When the foghorn sounds.</p></dd></dl>",
        "<table><tr><td><code><a href='/p/81'>Item</a></code></td><td>The foghorn</td></tr></table>",
        "<a href='/p/81'>Audible warnings in mist</a>",
    ],
)
async def test_a_query_steers_by_the_text_beside_a_link_and_by_meaning(server, site, entry):
    site.page("/p/81", ANSWER)
    others = "<a href='/git-update-index'>git-update-index</a> <a href='/scans'>Index Scanning</a>"
    others += "".join(f"<p><a href='{href}'>Invoice {href[3:]}</a></p>" for href in FILLER)
    url = site.page("/", html(f"<main><p>{PROSE}</p><div>{others}</div><div>{entry}</div></main>"))
    await server.call("crawl_site", url=url, query="how often does the foghorn sound?", pages=2)
    assert site.paths[-1] == "/p/81"


async def test_a_query_finds_a_page_that_only_the_sitemap_lists(server, site):
    site.page(
        "/sitemap.xml",
        sitemap([*map(site.url, FILLER), site.page("/signals/foghorn", ANSWER)]),
        "application/xml",
    )
    crawl = await server.call("crawl_site", url=listing(site, "/", FILLER), query="foghorn", pages=2)
    assert "twice a minute" in crawl["results"][0]["markdown"]


async def test_a_site_without_the_answer_says_so(server, site):
    crawl = await server.call("crawl_site", url=site.page("/", article("Home")), query="zeppelin")
    assert crawl["note"].startswith("No") and crawl["results"] == []


async def test_include_and_exclude(server, site):
    site.any_page(["/blog/1", "/docs/a", "/docs/old/b", "/docs/c/d"])
    crawl = await server.call("crawl_site", url=site.url(), include=["/docs/*"], exclude="*/old/*")
    assert [page["url"] for page in crawl["results"]] == [
        site.url(path) for path in ("/", "/docs/a", "/docs/c/d")
    ]


async def test_at_one_depth_the_entry_pages_folder_comes_first(server, site):
    site.any_page(["/about", "/guide/one"])
    crawl = await server.call("crawl_site", url=site.url("/guide/"), pages=2)
    assert crawl["results"][1]["url"] == site.url("/guide/one")


@pytest.mark.parametrize(
    "glob", ["/docs", "/docs/", "/docs/**", "docs/*", " https://a.example/docs/*", "*.html"]
)
def test_globs_as_people_write_them(glob):
    scope = SiteScope.around(URL("https://a.example/"), include=(glob,))
    assert scope.contains(URL("https://a.example/docs/a/b.html")) and not scope.contains(
        URL("https://a.example/docsy")
    )


async def test_a_map_joins_links_sitemaps_feeds_and_llms_txt(server, site):
    site.page("/robots.txt", f"Sitemap: {site.url('/maps/index.xml')}", "text/plain")
    site.page(
        "/maps/index.xml",
        sitemap([site.url("/maps/1.xml.gz"), site.url("/maps/index.xml")], "sitemap"),
        "text/xml",
    )
    listed = sitemap([site.url("/linked"), site.url("/listed?a=1&b=2"), "https://other.example/"])
    site.page("/maps/1.xml.gz", gzip.compress(listed.encode()), "application/gzip")
    site.page("/llms.txt", "# Site\n\n- [For models](/guide.md)\n", "text/plain")
    item = f"<item><title>News</title><link>{site.url('/news')}</link></item>"
    site.page(
        "/feed",
        f"<rss version='2.0'><channel><title>Feed</title>{item}</channel></rss>",
        "application/rss+xml",
    )
    feed = "<link rel='alternate' type='application/rss+xml' href='/feed'>"
    url = site.page("/", html(f"<p>{PROSE}</p><a href='/linked#top'>Linked</a>", "Home", feed))
    assert (await server.call("map_site", url=url))["results"] == [
        {"url": url, "title": "Home"},
        {"url": site.url("/linked"), "title": "Linked", "lastmod": "2026-01-02"},
        {"url": site.url("/guide.md"), "title": "For models"},
        {"url": site.url("/news"), "title": "News"},
        {"url": site.url("/listed?a=1&b=2"), "lastmod": "2026-01-02"},
    ]


async def test_a_large_sitemap_is_limited_and_searched(server, site):
    urls = [site.url(f"/item/{n}") for n in range(50_000)] + [site.url("/signals/foghorn-times")]
    site.page("/sitemap.xml", sitemap(urls), "application/xml")
    url = site.page("/", article("Home"))
    first = await server.call("map_site", url=url)
    assert first["count"] == 100 and "limit" in first["note"]
    assert [
        hit["url"] for hit in (await server.call("map_site", url=url, query="foghorns"))["results"]
    ] == urls[-1:]


async def test_an_oversized_sitemap_is_named_and_the_links_remain(server, site):
    site.page("/sitemap.xml", gzip.compress(b" " * 60_000_000, 1), "application/gzip")
    found = await server.call("map_site", url=site.page("/", article("Home", links=["/a"])))
    assert found["count"] == 2 and "50 MiB" in found["note"]


async def test_a_map_of_nothing_is_a_failure(server, site):
    found = await server.call("map_site", url=site.url())
    assert (found["success"], found["error_code"], found["results"]) == (False, "http_error", [])


async def test_a_crawl_goes_on_through_pages_that_the_selector_misses(server, site):
    site.page("/lamp", article("Lamp", "<p class='price'>40</p>"))
    site.page("/shop", article("Shop", links=["/lamp"]))
    crawl = await server.call(
        "crawl_site", url=site.page("/", article("Home", links=["/shop"])), selector=".price"
    )
    outcomes = [page.get("error_code") or page["markdown"].strip() for page in crawl["results"]]
    assert outcomes == ["selector_unmatched", "selector_unmatched", "40"]


async def test_a_map_with_no_sitemap_follows_links_and_says_when_it_stopped(server, site):
    root = grow_tree(site, 120)
    whole = await server.call("map_site", url=root, limit=5000)
    assert whole["count"] == 120 and "note" not in whole
    assert len(site.paths) == len(set(site.paths))
    site.requests.clear()
    part = await server.call("map_site", url=root, limit=10)
    assert part["count"] == 10 and "more pages" in part["note"] and len(site.requests) < 30


async def test_a_map_that_runs_out_of_time_says_so(site):
    site.page("/slow", article("Slow", links=["/hidden"]), delay_s=60)
    async with serve(deadline_s=2) as server:
        found = await server.call("map_site", url=site.page("/", article("Home", links=["/slow"])))
    assert found["count"] == 2 and "others may exist" in found["note"]


async def test_a_map_query_that_matches_nothing_lists_nothing(server, site):
    found = await server.call("map_site", url=listing(site, "/", FILLER), query="zeppelin")
    assert (found["success"], found["results"]) == (True, []) and "No URL" in found["note"]
