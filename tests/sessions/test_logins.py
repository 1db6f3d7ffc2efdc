"""A login through MCP, from browse_page to the other tools."""

import asyncio
import json
import secrets

import pytest
from aiohttp import web

from tests.browser.pages import scripted
from tests.browser.test_browsing import LOGIN, click, fill
from tests.support.redis import serve_redis
from tests.support.server import serve
from tests.support.site import PROSE, article, serve_site

PASSWORD = "tide & lantern 9"
SIGN_IN = [fill("User name", "keeper"), fill("Password", PASSWORD), click("Sign in")]


class Members:
    """A site that replaces the login cookie on every page, and takes only the newest."""

    def __init__(self, site):
        self.tokens = []
        self.login = site.page("/login", LOGIN)
        site.handle("/in", self._sign_in)
        self.url = site.handle("/private", self._private)

    def _page(self, text):
        self.tokens.append(f"1{secrets.token_hex(12)}")
        response = web.Response(text=article("Members", f"<p>{text}</p>"), content_type="text/html")
        response.set_cookie("sid", self.tokens[-1], httponly=True)
        return response

    async def _sign_in(self, request):
        return self._page(f"You typed {(await request.post())['pass'].replace('&', '&amp;')}")

    async def _private(self, request):
        if [request.cookies.get("sid")] != self.tokens[-1:]:
            raise web.HTTPFound("/login")
        return self._page(f"You sent {request.cookies['sid']}")


@pytest.fixture
def members(site):
    return Members(site)


async def test_a_login_lasts_over_http_and_in_the_browser_until_the_site_ends_it(server, members, capfd):
    first = await server.call("browse_page", url=members.login, actions=SIGN_IN, keep_session=True)
    session = first["session"]
    results = [
        await server.read(members.url, session=session),
        await server.read(members.url, session=session, prefer_fast=False),
        await server.call("browse_page", url=members.url, session=session),
        *await server.call("crawl_batch", urls=[members.url], session=session),
    ]
    assert ["You sent REDACTED" in page["markdown"] for page in results] == [True] * 4
    everything = json.dumps([first, results]) + str(capfd.readouterr())
    assert not any(secret in everything for secret in (*members.tokens, "lantern"))

    stranger = await server.read(members.url, max_age_s=3600)
    assert stranger["error_code"] == "login_wall" and "browse_page" in stranger["error"]
    members.tokens.append("revoked")
    assert "expired" in (await server.read(members.url, session=session))["error"]
    assert (await server.read(members.url, session="0" * 32))["error_code"] == "session_expired"


async def test_another_replica_runs_a_job_with_the_session(members):
    async with serve_redis() as redis:
        async with serve(redis_url=redis.url) as first:
            signed_in = await first.call("browse_page", url=members.login, actions=SIGN_IN, keep_session=True)
        async with serve(redis_url=redis.url) as second:
            arguments = {"urls": [members.url], "session": signed_in["session"], "background": True}
            job = await second.call("crawl_batch", **arguments)
            async with asyncio.timeout(30):
                while job["status"] == "running":
                    job = await second.call("crawl_job", job_id=job["job_id"])
        assert [page["title"] for page in job["results"]] == ["Members"]
        stored = await redis.dump()
    assert not any(token.encode() in stored for token in members.tokens)


async def test_storage_lasts_through_a_restart_and_stays_with_its_origin(site, tmp_path):
    script = """const opening = indexedDB.open('auth');
        opening.onupgradeneeded = () => opening.result.createObjectStore('keys');
        opening.onsuccess = () => {
            const keys = opening.result.transaction('keys', 'readwrite').objectStore('keys');
            keys.get('visits').onsuccess = ({target: {result = ''}}) => {
                keys.put(result + 'i', 'visits');
                localStorage.visits = (localStorage.visits ?? '') + 'l';
                sessionStorage.visits = (sessionStorage.visits ?? '') + 's';
                app.innerHTML = `<p>Seen ${result}i ${localStorage.visits} ${sessionStorage.visits}.</p>`;
            };
        }"""
    page = scripted(script, f"<p>{PROSE}</p><div id=app>Loading…</div>")
    url = site.page("/", page)
    async with serve(data_dir=tmp_path) as server:
        session = (await server.call("browse_page", url=url, keep_session=True))["session"]
    async with serve(data_dir=tmp_path) as server, serve_site() as other:
        options = {"session": session, "wait_for": "#app p", "content": "full"}
        assert "Seen ii ll ss." in (await server.read(url, **options))["markdown"]
        assert "Seen i l s." in (await server.read(other.page("/", page), **options))["markdown"]
        assert "Seen iii lll sss." in (await server.read(url, **options))["markdown"]


async def test_the_session_is_returned_when_the_page_after_the_login_is_broken(server, site, members):
    async def sign_in(request):
        members.tokens.append("granted")
        raise web.HTTPFound("/loop", headers={"Set-Cookie": "sid=granted"})

    site.handle("/in", sign_in)
    site.redirect("/loop", "/loop")
    page = await server.call("browse_page", url=members.login, actions=SIGN_IN, keep_session=True)
    assert page["steps_done"] == 3 and page["error"].startswith("Step 3 (click 'Sign in') was done")
    assert (await server.read(members.url, session=page["session"]))["title"] == "Members"
