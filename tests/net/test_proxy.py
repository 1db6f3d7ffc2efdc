import hashlib
import ipaddress
import json
import ssl
from base64 import b64encode

import aiohttp.connector
import pytest
import trustme
from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from pydantic import ValidationError

from crawl_mcp.browser import chromium
from crawl_mcp.errors import CrawlError, ErrorCode
from crawl_mcp.net import guard
from crawl_mcp.settings import Settings
from tests.net.proxies import serve_proxy
from tests.support.server import serve
from tests.support.site import article, serve_site

NAMES = {"harbour.test": "127.0.0.1", "private.test": "127.0.0.2"}


@pytest.fixture(autouse=True)
def names(monkeypatch):
    async def look_up(host):
        if host not in NAMES:
            raise CrawlError(ErrorCode.DNS_FAILED, "No such name.")
        return [ipaddress.ip_address(NAMES[host])]

    monkeypatch.setattr(guard, "_look_up", look_up)


@pytest.fixture
async def secure_site(monkeypatch):
    """Serves harbour.test with a certificate that both clients trust."""
    authority = trustme.CA()
    certificate = authority.issue_cert("harbour.test")
    serving, trusting = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH), ssl.create_default_context()
    certificate.configure_cert(serving)
    authority.configure_trust(trusting)
    monkeypatch.setattr(aiohttp.connector, "_SSL_CONTEXT_VERIFIED", trusting)
    key = x509.load_pem_x509_certificate(certificate.cert_chain_pems[0].bytes()).public_key()
    pin = b64encode(
        hashlib.sha256(key.public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)).digest()
    )
    flag = f"--ignore-certificate-errors-spki-list={pin.decode()}"
    monkeypatch.setattr(chromium, "_FLAGS", (*chromium._FLAGS, flag))
    async with serve_site(ssl_context=serving) as site:
        site.page("/", article("Secure"))
        yield site


async def on_both_paths(server, url, key="title"):
    pages = [await server.read(url, prefer_fast=fast) for fast in (True, False)]
    assert "hunter" not in json.dumps(pages)
    assert pages[0].get(key) == pages[1].get(key), pages
    return pages[0].get(key)


async def test_the_second_client_goes_through_the_proxy_too(site):
    site.page("/", "", status=403)
    async with serve_proxy("http") as proxy, serve(proxy=proxy.url(), browser="off") as server:
        await server.read(f"http://harbour.test:{site.port}/")
    assert (len(site.requests), proxy.asked) == (2, ["127.0.0.1"] * 2)


async def test_https_without_a_proxy(secure_site):
    async with serve() as server:
        assert await on_both_paths(server, f"https://harbour.test:{secure_site.port}/") == "Secure"


@pytest.mark.parametrize("scheme", ["http", "socks5h"])
async def test_the_proxy_is_given_only_addresses_that_the_guard_checked(
    scheme, site, secure_site, closed_site
):
    site.page("/", article("Plain"))
    async with serve_proxy(scheme) as proxy, serve(proxy=proxy.url()) as server:
        assert await on_both_paths(server, f"http://harbour.test:{site.port}/") == "Plain"
        assert await on_both_paths(server, f"https://harbour.test:{secure_site.port}/") == "Secure"
        assert len(proxy.asked) >= 4
        assert (await server.read(secure_site.url()))["error_code"] == "tls_failed"
        private = site.redirect("/away", f"http://private.test:{closed_site.port}/")
        assert await on_both_paths(server, private, "error_code") == "blocked_address"
        unknown = await on_both_paths(server, "http://unknown.test/", "error")
        assert "CRAWL_MCP_PROXY_RESOLVES_NAMES" in unknown
        assert set(proxy.asked) == {"127.0.0.1"}

        proxy.refusing = True
        async with serve_site() as other:
            assert "refused a tunnel" in await on_both_paths(server, other.url(), "error")
            assert other.requests == []
    assert {request.host for request in site.requests if request.path == "/"} == {f"harbour.test:{site.port}"}
    assert not any("Proxy-Authorization" in request.headers for request in site.requests)


@pytest.mark.parametrize("scheme", ["http", "socks5"])
async def test_a_proxy_that_fails_is_named_and_never_bypassed(scheme, site, capfd):
    async with serve_proxy(scheme) as proxy:
        pass
    async with serve(proxy=proxy.url()) as server:
        assert "proxy could not be reached" in (await server.read(site.url()))["error"]
    async with serve_proxy(scheme) as proxy, serve(proxy=proxy.url("hunter3")) as server:
        assert "credentials" in (await server.read(site.url()))["error"]
    assert site.requests == []
    assert "hunter" not in str(capfd.readouterr())


async def test_names_can_be_left_to_the_proxy_but_local_ones_stay_closed(site, closed_site):
    site.page("/", article("By name"))
    async with serve_proxy("http") as proxy, serve(proxy=proxy.url(), proxy_resolves_names=True) as server:
        assert (await server.read(f"http://unknown.test:{site.port}/"))["title"] == "By name"
        for host in ("localhost", "wiki", "db.internal.", "127.0.0.2"):
            assert (await server.read(f"http://{host}:{closed_site.port}/"))[
                "error_code"
            ] == "blocked_address"
    assert proxy.asked == ["unknown.test"]


@pytest.mark.parametrize(
    "url", ["ftp://me:hunter2@proxy.test:1", "me:hunter2@proxy.test:1", "http://me:hunter2/x@proxy.test:1"]
)
def test_a_bad_setting_is_refused_without_its_password(url):
    with pytest.raises(ValidationError) as raised:
        Settings(proxy=url)
    message = str(raised.value)
    assert "give http://" in message and "hunter2" not in message
