import asyncio
import socket
import ssl
from functools import partial

import pytest
import trustme
from aiohttp import web

from crawl_mcp.browser import chromium, tab
from crawl_mcp.errors import ErrorCode
from crawl_mcp.net.dial import Dialer
from tests.browser.pages import APP, ARRIVED, SHOW, failure, scripted
from tests.support.site import article, html, serve_site

SECRETS = (("Authorization", "Bearer harbour"), ("Cookie", "pass=harbour"), ("X-Key", "harbour"))


@pytest.mark.parametrize("route", ["direct", "tls", "http", "script", "meta"])
async def test_a_closed_document_gives_the_guards_refusal(reader, site, closed_site, route):
    target = closed_site.page("/", article("Private"))
    url = {
        "direct": target,
        "tls": target.replace("http", "https"),
        "http": site.redirect("/http", target),
        "script": site.page("/script", scripted(f"location = '{target}'")),
        "meta": site.page("/meta", html("", head=f"<meta http-equiv=refresh content='0;url={target}'>")),
    }[route]
    error = await failure(reader.get(url))
    assert error.code is ErrorCode.BLOCKED_ADDRESS
    assert "CRAWL_MCP_ALLOW_HOSTS" in error.message
    assert closed_site.requests == []


async def load_everything_from(target, reader, site):
    site.redirect("/bounce", target.url("/redirected"))
    site.page(
        "/worker.js",
        f"fetch('{target.url('/worker')}').catch(() => {{}}).then(() => postMessage(1))",
        "text/javascript",
    )
    body = (
        f"<link rel=stylesheet href={target.url('/style')}><script src={target.url('/script')}></script>"
        f"<iframe src={target.url('/frame')}></iframe>{APP}"
    )
    script = f"""
        Promise.allSettled([
            fetch('{target.url("/fetch")}'),
            fetch('/bounce'),
            new Promise(done => new WebSocket('ws{target.url("/socket")[4:]}').onclose = done),
            new Promise(done => new EventSource('{target.url("/events")}').onerror = done),
            new Promise(done => new Worker('/worker.js').onmessage = done),
        ]).then(() => {{ {SHOW} }})"""
    assert ARRIVED in await reader.text(site.page("/", scripted(script, body)), wait_for="#app p")
    return {path.lstrip("/") for path in target.paths}


async def test_nothing_that_a_page_loads_reaches_a_closed_address(reader, site, closed_site):
    async with serve_site() as open_site:
        reached = await load_everything_from(open_site, reader, site)
    assert reached == {"style", "script", "frame", "fetch", "redirected", "socket", "events", "worker"}
    assert await load_everything_from(closed_site, reader, site) == set()


async def test_webrtc_sends_no_datagram(reader, site):
    with socket.socket(type=socket.SOCK_DGRAM) as listener:
        listener.bind(("127.0.0.2", 0))
        listener.setblocking(False)
        server = f"stun:127.0.0.2:{listener.getsockname()[1]}"
        script = f"""
            const peer = new RTCPeerConnection({{iceServers: [{{urls: '{server}'}}]}});
            peer.onicegatheringstatechange = () => {{ if (peer.iceGatheringState == 'complete') {SHOW} }};
            peer.createDataChannel('x');
            peer.setLocalDescription()"""
        assert ARRIVED in await reader.text(site.page("/", scripted(script)), wait_for="#app p")
        with pytest.raises(BlockingIOError):
            listener.recv(1)


async def test_other_schemes_are_refused(reader, site, tmp_path):
    file = tmp_path / "page.html"
    file.write_text(article("Private"))
    for url in (file.as_uri(), site.redirect("/", file.as_uri())):
        assert (await failure(reader.get(url))).code is ErrorCode.INVALID_URL


async def test_headers_go_to_their_own_origin_only(reader, site):
    async with serve_site() as other:
        site.page("/data", "{}")
        site.redirect("/bounce", other.url("/bounced"))
        other.page("/end", article("Elsewhere"))
        script = (
            f"Promise.allSettled(['/data', '/bounce', '{other.url('/direct')}'].map(url => fetch(url)))"
            ".then(() => location = '/leave')"
        )
        site.page("/page", scripted(script))
        site.redirect("/leave", other.url("/end"))
        response = await reader.get(site.redirect("/", "/page"), headers=SECRETS)
    assert response.url == other.url("/end")
    assert set(other.paths) == {"/bounced", "/direct", "/end"}
    assert not any("harbour" in str(request.headers) for request in other.requests)
    assert len(site.requests) == 5
    for request in site.requests:
        assert [(name, request.headers.get(name)) for name, _ in SECRETS] == list(SECRETS)


async def test_headers_survive_the_move_to_https(make_reader, site, monkeypatch):
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    trustme.CA().issue_cert("localhost").configure_cert(context)
    monkeypatch.setattr(chromium, "_FLAGS", (*chromium._FLAGS, "--ignore-certificate-errors"))
    async with serve_site(ssl_context=context) as secure:
        # The rule is about the default ports, so the test's own sites stand in for them.
        ports, connect = {80: site.port, 443: secure.port}, Dialer.connect
        monkeypatch.setattr(Dialer, "connect", lambda self, _, port: connect(self, "127.0.0.1", ports[port]))
        site.redirect("/", "https://localhost/")
        secure.page("/", article("Inside"))
        await make_reader().get("http://localhost/", headers=SECRETS)
    assert [(name, secure.requests[0].headers.get(name)) for name, _ in SECRETS] == list(SECRETS)


async def test_the_callers_cookie_is_sent_beside_the_sites_own(reader, site):
    site.page("/page", article("Inside"))
    await reader.get(site.redirect("/", "/page", headers={"Set-Cookie": "visit=1"}), headers=SECRETS)
    assert dict(site.requests[-1].cookies) == {"visit": "1", "pass": "harbour"}


async def test_a_header_that_the_browser_will_not_send_is_named(reader, site):
    error = await failure(reader.get(site.url(), headers=(("Host", "example.test"),)))
    assert error.code is ErrorCode.INVALID_ARGUMENT


async def test_calls_share_no_cookies_or_storage(reader, site):
    script = "app.textContent = 'seen:' + localStorage.mark; localStorage.mark = 1"
    url = site.page("/", scripted(script), headers={"Set-Cookie": "visit=1"})
    for _ in range(2):
        assert "seen:undefined" in await reader.text(url)
    assert not any(request.cookies for request in site.requests)


async def test_an_endless_body_is_cut_off(make_reader, site, monkeypatch):
    async def endless(request):
        response = web.StreamResponse(headers={"Content-Type": "text/html"})
        await response.prepare(request)
        while True:
            await response.write(b"<!--" + b"x" * 50_000 + b"-->")
            await asyncio.sleep(0.005)

    monkeypatch.setattr(tab, "GuardProxy", partial(tab.GuardProxy, max_bytes=500_000))
    assert (await failure(make_reader().get(site.handle("/", endless)))).code is ErrorCode.TOO_LARGE
