import gzip

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawl_mcp.extract.sitemap import Listing, parse_sitemap
from tests.support.site import article

BASE = "https://example.com/maps/sitemap.xml"
PAGES = ["https://example.com/maps/one", "https://example.com/two?a=1&b=é"]


def sitemap(*addresses, entry="url"):
    root = "urlset" if entry == "url" else "sitemapindex"
    entries = "".join(f"<{entry}><loc>{address}</loc></{entry}>" for address in addresses)
    return (
        f'<?xml version="1.0"?><{root} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{entries}</{root}>'
    )


@pytest.mark.parametrize(
    "body",
    [
        sitemap(*PAGES).encode(),
        sitemap("one", "/two?a=1&amp;b=é").encode(),
        sitemap("\n//example.com/maps/one\n", f"<![CDATA[{PAGES[1]}]]>").encode("utf-8-sig"),
        sitemap(*PAGES).replace("?>", ' encoding="UTF-16"?>').encode("utf-16"),
        sitemap(*PAGES).replace("?>", ' encoding="ISO-8859-1"?>').encode("latin-1"),
        b"<br><b>Warning</b>: deprecated\n" + sitemap(*PAGES).encode() + b"\0" * 100,
        gzip.compress(sitemap(*PAGES).encode()),
        "\r\n".join(["# Pages", *PAGES, ""]).encode(),
        f"/maps/one\n{PAGES[1]}".encode("utf-16"),
    ],
)
def test_every_form_lists_the_same_pages(body):
    assert parse_sitemap(body, BASE) == (list(map(Listing, PAGES)), [], False)


@pytest.mark.parametrize(
    "feed",
    [
        "<rss><channel><link>/</link><image><url>/logo.png</url></image><item><title>Tides</title>"
        "<link>/tides</link><pubDate>2026</pubDate></item></channel></rss>",
        "<feed xmlns='http://www.w3.org/2005/Atom'><link href='/'/><entry><title>Tides</title>"
        "<link rel='edit' href='/edit'/><link href='/tides'/><updated>2026</updated></entry></feed>",
    ],
)
def test_a_feed_is_a_sitemap(feed):
    assert parse_sitemap(feed.encode(), BASE).pages == [Listing("https://example.com/tides", "Tides", "2026")]


@pytest.mark.parametrize("body", [b"", b"\0" * 5000, b"Not found", b"<?xml ", article("Home").encode()])
def test_other_content_is_no_sitemap(body):
    assert parse_sitemap(body, BASE) is None


@given(st.integers(130, 500))
def test_a_file_that_breaks_off_says_so_and_lists_only_whole_urls(length):
    pages = [f"https://example.com/page-{number}" for number in range(10)]
    found = parse_sitemap(sitemap(*pages).encode()[:length], BASE)
    assert found.truncated and [page.url for page in found.pages] == pages[: len(found.pages)]


@given(st.sampled_from([b"", b"<urlset>", b"<?xml ", b"\xff\xfe", b"<feed><entry>"]), st.binary(max_size=60))
def test_no_bytes_crash_the_parser(start, rest):
    found = parse_sitemap(start + rest, BASE)
    assert found is None or all(page.url for page in found.pages)


async def test_a_map_names_the_listed_sitemaps_that_failed(server, site):
    site.page("/robots.txt", "Sitemap: maps/index.xml", "text/plain")
    site.page("/maps/index.xml", sitemap("gone.xml", "down.xml", "nul.xml", "good.xml", entry="sitemap"))
    site.page("/maps/down.xml", "", status=500)
    site.page("/maps/nul.xml", b"\0" * 5000)
    site.page("/maps/good.xml", sitemap("/listed"))
    found = await server.call("map_site", url=site.page("/docs/", article("Docs")))
    assert site.url("/listed") in [page["url"] for page in found["results"]]
    for cause in ("3 sitemaps", "gone.xml: It answered HTTP 404", "HTTP 500", "nul.xml: It holds no sitemap"):
        assert cause in str(found)


async def test_a_guess_that_finds_no_sitemap_is_no_failure(server, site):
    site.page("/sitemap.xml", b"\0" * 5000)
    found = await server.call("map_site", url=site.page("/", article("Home")))
    assert found["success"] and "could not be read" not in str(found)
