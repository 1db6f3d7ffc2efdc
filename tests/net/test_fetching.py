import gzip
import sys

import brotli
import pytest
from aiohttp import web

from crawl_mcp.models import Response
from crawl_mcp.net.retry import wait_before_retry_s
from tests.support.site import PROSE, article, html, serve_site

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd


@pytest.mark.parametrize(("name", "codec"), [("gzip", gzip), ("br", brotli), ("zstd", zstd)])
async def test_compressed_pages(server, site, name, codec):
    url = site.page("/", codec.compress(article("Packed").encode()), headers={"Content-Encoding": name})
    assert PROSE in (await server.read(url))["markdown"]
    assert name in site.requests[0].headers["Accept-Encoding"]


async def test_very_long_and_very_many_headers(server, site):
    headers = {"Content-Security-Policy": "a" * 60_000} | {f"X-Note-{n}": "1" for n in range(300)}
    assert (await server.read(site.page("/", article("Long"), headers=headers)))["method"] == "fast_extract"


async def test_escapes_reach_the_site_unchanged(server, site):
    await server.read(site.url("/a%2Fb?q=%2F%26"))
    assert site.paths == ["/a%2Fb?q=%2F%26"]


async def test_cookies_follow_one_redirect_chain_and_no_further(server, site):
    site.page("/page", article("In"))
    await server.read(site.redirect("/", "/page", headers={"Set-Cookie": "pass=a=b"}))
    await server.read(site.url("/page?again"))
    assert [request.headers.get("Cookie") for request in site.requests] == [None, "pass=a=b", None]


async def test_a_cookie_that_is_not_utf8_does_not_fail_the_read(server, site):
    async def moved(request):
        request.transport.write(
            b"HTTP/1.1 302 X\r\nLocation: /page\r\nSet-Cookie: a=\xe9\r\nSet-Cookie: b=1\r\n\r\n"
        )
        request.transport.close()
        return web.Response()

    site.page("/page", article("In"))
    assert (await server.read(site.handle("/", moved)))["title"] == "In"
    assert "b=1" in site.requests[1].headers["Cookie"]


async def test_credentials_in_a_url_stay_with_their_origin_and_out_of_the_result(server, site):
    async with serve_site() as other:
        site.redirect("/", other.page("/", article("Elsewhere")))
        page = await server.read(f"http://me:pw@127.0.0.1:{site.port}/")
    assert site.requests[0].headers["Authorization"] == "Basic bWU6cHc="
    assert "Authorization" not in other.requests[0].headers
    assert (page["url"], page["final_url"]) == (site.url(), other.url())


@pytest.mark.parametrize("content", ["0; URL=./to", "1,url='/to'", " 0.5 ; to"])
async def test_meta_refresh_is_followed(server, site, content):
    target = site.page("/to", article("Arrived"))
    page = await server.read(
        site.page("/", html("Moved", head=f'<meta http-equiv="Refresh" content="{content}">'))
    )
    assert (page["title"], page["final_url"], page["method"]) == ("Arrived", target, "fast_extract")


@pytest.mark.parametrize(
    "head",
    [
        "<meta http-equiv=refresh content='300; url=/to'>",
        "<meta http-equiv=refresh content='0; url=/'>",
        "<noscript><meta http-equiv=refresh content='0; url=/to'></noscript>",
    ],
)
async def test_a_reload_is_not_a_redirect(server, site, head):
    assert (await server.read(site.page("/", html(PROSE, "Stay", head))))["title"] == "Stay"


async def test_a_redirect_loop_is_named(server, site):
    assert (await server.read(site.redirect("/", "/")))["error_code"] == "too_many_redirects"


async def test_a_redirect_to_another_scheme_is_refused(server, site):
    assert "'file:'" in (await server.read(site.redirect("/", "file:///nothing")))["error"]


async def test_a_passing_failure_is_retried(server, site):
    async def flaky(request):
        if len(site.requests) == 1:
            return web.Response(status=429, headers={"Retry-After": "0"})
        return web.Response(text=article("Back"), content_type="text/html")

    assert (await server.read(site.handle("/", flaky)))["title"] == "Back"


async def test_retries_are_bounded(server, site):
    page = await server.read(site.page("/", "", status=503, headers={"Retry-After": "0"}))
    assert (page["status"], len(site.paths)) == (503, 3)


async def test_a_long_retry_after_is_passed_on_not_waited_for(server, site):
    page = await server.read(site.page("/", "", status=429, headers={"Retry-After": "120"}))
    assert "120 s" in page["error"] and len(site.paths) == 1


@pytest.mark.parametrize(
    ("retry_after", "remaining_s", "wait_s"),
    [("2", 50, 2), ("2", 2, None), ("Wed, 21 Oct 2015 07:28:00 GMT", 50, 0), ("soon", 50, 0.2)],
)
def test_retry_after_is_honoured_within_the_deadline(retry_after, remaining_s, wait_s):
    assert wait_before_retry_s(Response("", 429, {"retry-after": retry_after}, b""), 0, remaining_s) == wait_s


async def test_decompressed_size_is_capped(server, site):
    bomb = gzip.compress(b"a" * 26_000_000, 1)
    page = await server.read(site.page("/", bomb, headers={"Content-Encoding": "gzip"}))
    assert page["error_code"] == "too_large" and "25 MB" in page["error"]


async def test_a_port_that_nobody_listens_on(server):
    async with serve_site() as gone:
        pass
    assert (await server.read(gone.url()))["error_code"] == "connect_failed"
