"""The second client, certificate chains, and the name that the server goes by."""

import gzip
from contextlib import aclosing

import pytest
from aiohttp import web
from multidict import CIMultiDict
from playwright.async_api import async_playwright
from yarl import URL

from crawl_mcp.browser.locate import find_chromium
from crawl_mcp.deadline import Deadline
from crawl_mcp.errors import CrawlError
from crawl_mcp.net.certificates import Intermediates
from crawl_mcp.net.chrome_transport import ChromeTransport
from crawl_mcp.net.client import HttpClient
from crawl_mcp.net.dial import Dialer
from crawl_mcp.net.guard import AddressGuard
from crawl_mcp.net.hosts import HostLimits
from crawl_mcp.net.transport import Request
from tests.faults.misbehaving import HTML, OPENING, endless, raw
from tests.faults.processes import start_http
from tests.net.authorities import Authority
from tests.net.handshakes import serve_handshakes
from tests.support.server import serve
from tests.support.site import PROSE, article, html, serve_site

# Chromium offers its trust anchors in some builds and not in others.
TRUST_ANCHORS = 51764
CHALLENGE = html("<h1>Checking your browser before accessing the site</h1>")


@pytest.fixture(scope="module")
def root():
    return Authority()


@pytest.fixture(scope="module")
async def trusting(root, tmp_path_factory):
    """A server that trusts only `root`, in an environment that tells curl to use no proxy."""
    roots = tmp_path_factory.mktemp("roots") / "roots.pem"
    roots.write_bytes(root.pem)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SSL_CERT_FILE", str(roots))
        patch.setenv("NO_PROXY", "*")
        async with start_http(allow_hosts="127.0.0.1", browser="off") as (_, server):
            patch.undo()
            yield server


def handshake(visitor):
    extensions = [code for code in visitor.tls["extensions"] if code != TRUST_ANCHORS]
    return visitor.tls | {"extensions": extensions}, visitor.http2


def is_second_client(request):
    return "image/avif" in request.headers["Accept"]


def for_second_client(handler, refusal=None):
    async def choose(request):
        if is_second_client(request):
            return await handler(request)
        return web.Response(text=refusal, headers=HTML) if refusal else web.Response(status=403)

    return choose


def answering(body, **options):
    async def handler(request):
        return web.Response(
            body=body.encode() if isinstance(body, str) else body, **{"headers": HTML, **options}
        )

    return handler


async def test_a_site_that_compares_handshakes_takes_the_second_client_for_chromium(trusting, root):
    async with serve_handshakes(root.server_context("localhost")) as site, async_playwright() as playwright:
        offline = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost"]
        async with await playwright.chromium.launch(executable_path=find_chromium(), args=offline) as browser:
            await (await browser.new_page(ignore_https_errors=True)).goto(site.origin)
        chromium = site.visitors[0]
        site.visitors.clear()
        site.admits = lambda visitor: handshake(visitor) == handshake(chromium)

        pages = [await trusting.read(f"{site.origin}/{n}") for n in range(2)]
    assert [(page["title"], page["method"]) for page in pages] == [("Admitted", "fast_extract")] * 2
    # The second page is not asked for with the client that was refused.
    assert [site.admits(visitor) for visitor in site.visitors] == [False, True, True]
    # The headless shell sends no language unless it is given one.
    names = [
        [name for name, _ in each.headers if name != "accept-language"]
        for each in (chromium, site.visitors[1])
    ]
    assert names[0] == names[1]


async def test_a_site_that_hangs_up_on_the_first_clients_hello(trusting, root):
    async with serve_handshakes(root.server_context("localhost")) as site:
        site.drops_hello = lambda tls: b"h2" not in tls["alpn"]
        assert (await trusting.read(site.origin))["title"] == "Admitted"


async def test_the_second_client_verifies_certificates(trusting):
    async with serve_handshakes(Authority().server_context("localhost")) as site:
        site.drops_hello = lambda tls: b"h2" not in tls["alpn"]
        assert (await trusting.read(site.origin))["error_code"] == "tls_failed"
    assert not site.visitors


async def test_a_wall_that_stands_is_asked_once_by_each_client(trusting, site):
    page = await trusting.read(site.page("/", "", status=403))
    assert page["status"] == 403 and list(map(is_second_client, site.requests)) == [False, True]


async def test_both_clients_requests_pass_the_gate(site):
    passed = []

    async def gate(url):
        passed.append(url.path)

    site.page("/page", article("In"))
    url = URL(site.handle("/", for_second_client(answering("", status=302, headers={"Location": "/page"}))))
    http = HttpClient(AddressGuard(["127.0.0.1"]), HostLimits(1))
    async with aclosing(http), http.visit(url, Deadline(30), gate=gate) as visit:
        assert (await visit.get(url)).status == 200
    assert passed == site.paths == ["/", "/", "/page"]


async def test_a_bot_check_with_status_200_is_a_refusal_too(trusting, site):
    url = site.handle("/", for_second_client(answering(article("In")), CHALLENGE))
    assert (await trusting.read(url))["title"] == "In"


async def test_the_second_client_keeps_cookies_and_sends_headers_only_home(trusting, site):
    async with serve_site() as other:
        site.redirect("/next", other.page("/", article("Elsewhere")))
        moved = answering(
            "", status=302, headers=[("Location", "/next"), ("Set-Cookie", "a=1"), ("Set-Cookie", "b=2")]
        )
        page = await trusting.read(site.handle("/", for_second_client(moved)), headers={"X-Key": "k"})
    assert page["title"] == "Elsewhere" and "X-Key" not in other.requests[0].headers
    assert (site.requests[-1].headers["Cookie"], site.requests[-1].headers["X-Key"]) == ("a=1; b=2", "k")


async def test_the_second_client_is_held_to_the_same_limits(trusting, site):
    bomb = answering(gzip.compress(b"a" * 26_000_000, 1), headers=HTML | {"Content-Encoding": "gzip"})
    handlers = [bomb, endless(b"x" * 500_000, 0), raw("Content-Length: 9000", OPENING)]
    handlers += [
        raw("Connection: close", OPENING, reset=True),
        answering(article("Long", "<!-- -->" * 400_000)),
    ]
    urls = [site.handle(f"/{n}", for_second_client(handler)) for n, handler in enumerate(handlers)]
    codes = [page.get("error_code") for page in await trusting.call("crawl_batch", urls=urls)]
    assert codes == ["too_large", "too_large", "incomplete_body", "incomplete_body", None]


async def test_the_second_client_dials_through_the_guard(closed_site, monkeypatch):
    monkeypatch.setenv("NO_PROXY", "*")
    dialer = Dialer(AddressGuard(["127.0.0.1"]))
    async with aclosing(ChromeTransport(dialer, Intermediates(dialer, None))) as client:
        with pytest.raises(CrawlError, match="non-public"):
            async with client.send(Request(URL(closed_site.url()), CIMultiDict())):
                pass
    assert not closed_site.requests


async def test_a_site_that_lets_only_the_browser_in_is_soon_not_asked_otherwise(server, site):
    script = "<script>document.cookie = 'passed=1'; location.reload()</script>"

    async def guarded(request):
        if "passed" in request.cookies:
            return web.Response(text=article("In"), headers=HTML)
        return web.Response(text=CHALLENGE + script, status=403, headers=HTML)

    site.handle("*", guarded)
    pages = [await server.read(site.url(f"/{n}")) for n in range(3)]
    assert [(page["title"], page["method"]) for page in pages] == [("In", "browser_fallback")] * 3
    assert [site.paths.count(f"/{n}") for n in range(3)] == [4, 4, 2]


async def test_an_operators_own_name_replaces_the_browsers(site):
    async with serve(user_agent="harbour-bot/1.0", browser="off") as server:
        await server.read(site.page("/", "", status=403))
    (request,) = site.requests
    assert request.headers["User-Agent"] == "harbour-bot/1.0"
    assert not [name for name in request.headers if name.lower().startswith("sec-")]


@pytest.mark.parametrize("second_client", [False, True])
async def test_missing_intermediates_are_fetched(trusting, root, site, second_client):
    upper = root.child()
    lower = upper.child(issuer_url=site.page("/upper.der", upper.der, "application/pkix-cert"))
    context = lower.server_context("localhost", site.page("/lower.pem", lower.pem, "text/plain"))
    async with serve_handshakes(context) as secure:
        secure.admits = lambda visitor: bool(visitor.http2) == second_client
        titles = [(await trusting.read(f"{secure.origin}/{n}"))["title"] for n in range(2)]
    assert titles == ["Admitted"] * 2 and site.paths == ["/lower.pem", "/upper.der"]


async def test_a_fetched_certificate_is_never_trusted_by_itself(trusting, root, site, closed_site):
    stranger, genuine = Authority(), root.child()
    published = site.page("/genuine.der", genuine.der)
    contexts = [
        stranger.server_context("localhost", site.page("/stranger.der", stranger.der)),
        stranger.server_context("localhost", published),
        genuine.server_context("other.example", published),
        genuine.server_context("localhost", site.page("/junk.der", PROSE)),
        genuine.server_context("localhost", closed_site.page("/genuine.der", genuine.der)),
    ]
    for context in contexts:
        async with serve_handshakes(context) as secure:
            assert (await trusting.read(secure.origin))["error_code"] == "tls_failed"
        assert not secure.visitors
    assert not closed_site.requests
