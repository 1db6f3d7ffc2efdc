"""A wrong page is never a success, and each failure's advice fits the call."""

import pytest

from crawl_mcp.crawl.advice import archived_copy
from crawl_mcp.crawl.verdicts import failure_of
from crawl_mcp.models import Document, ReadRequest, Response, Signals
from tests.faults.misbehaving import OPENING, raw
from tests.support.site import PROSE, article, html

BOTH_PATHS = pytest.mark.parametrize("fast", [True, False], ids=["http", "browser"])
LOGIN = html("<h1>Sign in</h1><form><input name='user'><input type='password'></form>", "Sign in")
CONSENT = html(
    "<h1>Before you continue</h1><p>We use cookies to deliver our services and to measure audiences.</p>"
    "<form method='post'><button>Accept all</button></form>"
)


def app(content):
    return html(f"<div id='app'></div><script>app.innerHTML = `{content}`</script>")


@BOTH_PATHS
async def test_error_pages_with_status_200_fail_with_their_cause(server, site, fast):
    site.page("/consent", CONSENT)
    urls = {
        "not_found": site.page("/a", html("<h1>Page not found</h1>")),
        "access_denied": site.page("/b", html("<h1>Zugriff verweigert</h1>")),
        "site_error": site.page("/c", app("<h2>Something went wrong.</h2>")),
        "consent_wall": site.redirect("/d", "/consent?continue=/d"),
    }
    pages = await server.call("crawl_batch", urls=list(urls.values()), prefer_fast=fast)
    assert [(page["error_code"], page["markdown"]) for page in pages] == [(code, "") for code in urls]
    assert all(request.method == "GET" for request in site.requests)


async def test_browse_page_shows_a_consent_walls_buttons(server, site):
    page = await server.call("browse_page", url=site.page("/", CONSENT))
    assert "Accept all" in str(page["controls"])


async def test_browse_page_shows_the_text_of_an_error_page(server, site):
    page = await server.call(
        "browse_page", url=site.page("/", html("<h1>Page not found</h1><p>Try the quay.</p>"))
    )
    assert page["error_code"] == "not_found" and "Try the quay." in page["markdown"]


async def test_a_selector_does_not_turn_an_error_page_into_content(server, site):
    page = await server.read(site.page("/", html("<h1>Page not found</h1>")), selector="h1")
    assert page["error_code"] == "not_found"


async def test_plain_text_errors(server, site):
    texts = [
        "Access denied.",
        "404 page not found",
        "404",
        "Not found: a list of what we lost\n- hats\n- oars",
    ]
    urls = [site.page(f"/{n}", text, "text/plain") for n, text in enumerate(texts)]
    codes = [page.get("error_code") for page in await server.call("crawl_batch", urls=urls)]
    assert codes == ["access_denied", "not_found", None, None]


async def test_an_error_text_that_scripts_replace_is_no_failure(server, site):
    script = f"<script>app.innerHTML = '<h1>Tides</h1><p>{PROSE}</p>'</script>"
    page = await server.read(site.page("/", html(f"<div id='app'><h1>Page not found</h1></div>{script}")))
    assert PROSE in page["markdown"]


async def test_an_apps_route_that_its_host_answers_with_404(server, site):
    site.page("/", app(f"<h1>Home</h1><p>{PROSE}</p>"))
    urls = [
        site.page("/drawn", app(f"<h1>Tides</h1><p>{PROSE}</p>"), status=404),
        site.page("/forwarded", html("<script>location.replace('/')</script>"), status=404),
        site.page("/missing", app(f"<h1>Page not found</h1><p>{PROSE}</p>"), status=404),
    ]
    assert [page["success"] for page in await server.call("crawl_batch", urls=urls)] == [True, True, False]


@BOTH_PATHS
async def test_a_part_that_nobody_asked_for(server, site, fast):
    body = article("Whole")
    part = site.page("/part", body, status=206, headers={"Content-Range": f"bytes 0-{len(body) - 1}/90000"})
    whole = site.page(
        "/all", body, status=206, headers={"Content-Range": f"bytes 0-{len(body) - 1}/{len(body)}"}
    )
    assert (await server.read(part, prefer_fast=fast))["error_code"] == "incomplete_body"
    assert (await server.read(whole, prefer_fast=fast))["success"]
    assert (await server.read(part, headers={"Range": "bytes=0-999"}))["success"]


async def test_html_cut_off_by_a_clean_close_says_so(server, site):
    url = site.handle("/", raw("Connection: close\r\nCache-Control: max-age=60", OPENING + b"<p>The next"))
    for _ in range(2):
        page = await server.read(url)
        assert PROSE in page["markdown"] and "middle of the page" in page["incomplete"]
    assert len(site.paths) == 4


async def test_html_cut_off_once_is_fetched_again(server, site):
    async def flaky(request):
        body = article("Whole").encode()
        return await raw("Connection: close", body[:-60] if len(site.paths) == 1 else body)(request)

    page = await server.read(site.handle("/", flaky))
    assert PROSE in page["markdown"] and "incomplete" not in page


@pytest.mark.parametrize("ending", [b"</main>", b"</main></body></html><!-- " + b"cached " * 99 + b"-->"])
async def test_html_may_leave_out_optional_end_tags(server, site, ending):
    assert "incomplete" not in await server.read(site.handle("/", raw("Connection: close", OPENING + ending)))


async def test_a_dead_link_names_the_archive_unless_it_was_read_with_credentials(server, site):
    for url in (site.url("/gone?id=1"), site.page("/soft", html("<h1>Page not found</h1>"))):
        assert (await server.read(url))["error"].endswith(f"https://web.archive.org/web/{url}")
    assert "archive" not in (await server.read(site.url("/gone"), headers={"Cookie": "a=1"}))["error"]
    assert "archive" not in (await server.read(site.page("/down", "", status=500)))["error"]


@pytest.mark.parametrize("host", ["wiki", "wiki.internal", "10.1.2.3", "web.archive.org"])
def test_the_archive_is_not_advised_for_an_intranet_or_for_itself(host):
    assert archived_copy(ReadRequest(f"http://{host}/a")) is None


async def test_login_advice_fits_the_call(server, site):
    url = site.page("/", LOGIN)
    anonymous = await server.read(url)
    assert anonymous["error_code"] == "login_wall"
    assert "browse_page" in anonymous["error"]
    assert "did not accept" in (await server.read(url, headers={"Authorization": "Bearer old"}))["error"]


@pytest.mark.parametrize(
    ("parameters", "enhanced", "is_advised"),
    [(("enhanced",), False, True), (("enhanced",), True, False), ((), False, False)],
)
def test_enhanced_is_advised_only_where_it_can_be_set(parameters, enhanced, is_advised):
    request = ReadRequest("https://example.com/", enhanced=enhanced, parameters=parameters)
    shell = Document("", signals=Signals(placeholder=True))
    error = failure_of(request, Response(request.url, 200, {}, b""), shell)
    assert ("enhanced" in error.message) == is_advised


async def test_a_page_that_only_wraps_a_document(server, site):
    site.page(
        "/api.json",
        '{"openapi": "3.0.0", "info": {"title": "Tides API"}, "paths": {"/a": {}}}',
        "application/json",
    )
    site.page("/swagger-initializer.js", "SwaggerUIBundle({url: '/api.json'})", "text/javascript")
    viewer = site.page(
        "/docs", html("<div id='swagger-ui'></div><script src='swagger-initializer.js'></script>")
    )
    page = await server.read(viewer)
    assert (page["title"], page["method"]) == ("Tides API", "fast_extract")


@BOTH_PATHS
async def test_a_wrapped_file_that_fails_is_reported(server, site, fast):
    url = site.page("/", html("<h1>Notice to mariners</h1><embed src='/notice.pdf'>"))
    page = await server.read(url, prefer_fast=fast)
    assert "Notice to mariners" in page["markdown"] and "HTTP 404" in page["incomplete"]


async def test_a_loading_message_in_a_long_page_is_waited_for_unless_it_is_a_widgets(server, site):
    long, fill = f"<p>{PROSE}</p>" * 6, "<script>tides.textContent = 'High water at noon.'</script>"
    page = await server.read(site.page("/", article("Log", f"{long}<div id='tides'>Loading...</div>{fill}")))
    assert page["markdown"].endswith("High water at noon.")
    url = site.page("/b", article("Log", f"{long}<div class='post-likes'><p>Loading...</p></div>{fill}"))
    assert (await server.read(url))["method"] == "fast_extract"


async def test_a_list_of_short_dated_entries_needs_no_browser(server, site):
    entry = "<div><a href='/{0}'>Ramp {0} is loose</a> opened <time datetime='2026-01-01'>today</time></div>"
    url = site.page("/", html(f"<main>{''.join(map(entry.format, range(20)))}</main><script>1</script>"))
    assert (await server.read(url))["method"] == "fast_extract"


@pytest.mark.parametrize(
    ("text", "is_useful"), [("", False), (f"<p>{PROSE}</p>", True)], ids=["bare", "useful"]
)
async def test_an_app_whose_own_request_fails_gives_the_cause(server, site, text, is_useful):
    site.page("/data", "", status=500)
    script = "<script>fetch('/data').then(r => r.json()).then(data => app.textContent = data)</script>"
    url = site.page("/", html(f"<h1>Tides</h1>{text}<div id='app'></div>{script}"))
    page = await server.read(url)
    assert page["success"] == is_useful and "500" in page["incomplete" if is_useful else "error"]


async def test_a_frame_of_the_site_inside_a_long_article_is_read(server, site):
    site.page("/sample", html("<pre>moor(boat, knots=2)</pre>"))
    long = f"<p>{PROSE}</p>" * 6
    framed = await server.read(site.page("/", article("Knots", f"{long}<iframe src='/sample'></iframe>")))
    assert "moor(boat, knots=2)" in framed["markdown"]
    video = site.page("/film", article("Knots", f"{long}<iframe src='/player/1'></iframe>"))
    assert (await server.read(video))["method"] == "fast_extract"


async def test_the_browser_reports_cut_off_html_too(server, site):
    page = await server.read(
        site.handle("/", raw("Connection: close", OPENING + b"<p>The next")), prefer_fast=False
    )
    assert "middle of the page" in page["incomplete"]
