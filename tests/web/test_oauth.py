import asyncio
import json
import ssl
from dataclasses import replace

import aiohttp.connector
import pytest
import trustme

from crawl_mcp.web.oauth import approval, provider, tokens
from tests.support.redis import serve_redis
from tests.support.server import serve
from tests.support.site import serve_site
from tests.web.oauth import CALLBACK, HOST, TOKEN, OAuthClient


def hosted_server(token=TOKEN, **settings):
    return serve(auth_token=token, extract_workers=1, **settings)


@pytest.fixture(scope="module")
async def hosted():
    async with hosted_server() as server:
        yield server


@pytest.fixture
def client(hosted):
    return OAuthClient(hosted)


@pytest.mark.parametrize(
    ("host", "headers", "origin"),
    [
        (HOST, {}, f"https://{HOST}"),
        ("Crawl.Example.com:443", {}, f"https://{HOST}"),
        (f"{HOST}:8443", {"X-Forwarded-Proto": "https, http"}, f"https://{HOST}:8443"),
        ("localhost:8001", {}, "http://localhost:8001"),
        ("[::1]", {}, "http://[::1]"),
    ],
)
async def test_a_refusal_leads_to_endpoints_at_the_address_that_the_client_used(
    hosted, host, headers, origin
):
    client = OAuthClient(hosted, host, headers=headers)
    path = "/.well-known/oauth-protected-resource/mcp"
    refusal = await client.request("POST", "/mcp")
    assert refusal.headers["WWW-Authenticate"] == f'Bearer resource_metadata="{origin}{path}"'
    resource = (await client.request("GET", path)).json
    assert (resource["resource"], resource["authorization_servers"]) == (f"{origin}/mcp", [origin])
    metadata = (await client.request("GET", "/.well-known/oauth-authorization-server")).json
    assert (metadata["issuer"], metadata["token_endpoint"]) == (origin, f"{origin}/token")


async def test_a_server_with_no_token_offers_no_sign_in(server):
    client = OAuthClient(server, "localhost")
    for path in ("/.well-known/oauth-protected-resource", "/authorize"):
        assert (await client.request("GET", path)).status == 404


async def test_a_client_in_a_web_page_may_call_the_token_endpoint(client):
    asking = {"Origin": "https://chat.example", "Access-Control-Request-Method": "POST"}
    assert (await client.request("OPTIONS", "/token", asking)).headers["Access-Control-Allow-Origin"] == "*"


async def test_approval_gives_tokens_for_the_tools_at_this_address_only(client):
    await client.register(token_endpoint_auth_method="client_secret_post")
    approved = await client.authorize({"token": f" {TOKEN}\n"}, scope="offline_access")
    assert approved.headers["Location"].startswith(CALLBACK + "?")
    assert (approved.returned["state"], approved.returned["iss"]) == ("a b&c", f"https://{HOST}")
    granted = (await client.exchange(approved.returned["code"])).json
    access = granted["access_token"]

    assert (await client.ping(access)).status == 200
    assert (await replace(client, host="other.example").ping(access)).status == 401
    assert (await client.request("GET", "/metrics", {"Authorization": f"Bearer {access}"})).status == 401
    for other_kind in (granted["refresh_token"], await client.code(), access[:-4]):
        assert (await client.ping(other_kind)).status == 401
    assert (await client.refresh(access)).status == 400
    assert (await client.refresh(granted["refresh_token"], scope="offline_access")).status == 200


async def test_the_page_names_the_client_as_text_and_cannot_be_framed(client):
    await client.register(client_name="<b>Harbour</b> $server\u202e")
    page = await client.authorize()
    assert "&lt;b&gt;Harbour&lt;/b&gt; $server<" in page.text and CALLBACK in page.text
    assert "frame-ancestors 'none'" in page.headers["Content-Security-Policy"]
    assert dict((await client.authorize({"deny": "yes"})).returned).keys() == {"error", "state", "iss"}


@pytest.mark.parametrize(
    "changed",
    [
        {"redirect_uri": CALLBACK + "/more"},
        {"redirect_uri": CALLBACK + "?next=1"},
        {"redirect_uri": "https://chat.example:8443/callback"},
        {"redirect_uri": "https://chat.example.other.example/callback"},
        {"code_challenge": None},
        {"code_challenge": ""},
        {"code_challenge_method": "plain"},
        {"response_type": "token"},
        {"resource": "https://other.example/mcp"},
        {"client_id": "unknown"},
    ],
    ids=str,
)
async def test_a_bad_request_is_explained_and_redirects_nowhere(client, changed):
    await client.register()
    for form in (None, {"token": TOKEN}, {"deny": "yes"}):
        answer = await client.authorize(form, **changed)
        assert (answer.status, "Location" in answer.headers) == (400, False)
        assert next(iter(changed)) in answer.text


@pytest.mark.parametrize(
    ("registered", "asked", "status"),
    [
        ("http://localhost/callback", "http://localhost:5123/callback", 200),
        ("http://localhost/callback", "http://localhost:5123/other", 400),
        ("http://127.0.0.1:5000/callback", "http://127.0.0.1:5123/callback", 400),
        ("http://127.0.0.1:5000", "http://127.0.0.1:5000", 200),
        ("cursor://anysphere.cursor-mcp/oauth/callback", None, 200),
    ],
)
async def test_desktop_apps_return_to_loopback_or_their_own_scheme(client, registered, asked, status):
    await client.register(redirect_uris=[registered])
    assert (await client.authorize(redirect_uri=asked)).status == status


@pytest.mark.parametrize(
    "uri", ["http://chat.example/", "javascript:1", CALLBACK + "#a", "https://a@chat.example/", CALLBACK * 99]
)
async def test_an_unsafe_or_huge_redirect_address_is_not_registered(client, uri):
    answer = await client.register(redirect_uris=[uri])
    assert (answer.status, "redirect_uris" in answer.json["error_description"]) == (400, True)


async def test_a_code_needs_its_client_verifier_and_addresses_and_works_once(client):
    other = replace(client)
    await other.register(client_name="Another")
    code = await client.code()
    assert (await other.exchange(code)).status == 400
    for changed in ({"code_verifier": "w" * 43}, {"redirect_uri": CALLBACK + "2"}, {"resource": CALLBACK}):
        assert (await client.exchange(code, **changed)).status == 400
    answers = await asyncio.gather(*(client.exchange(code) for _ in range(5)))
    assert sorted(answer.status for answer in answers) == [200, 400, 400, 400, 400]


async def test_codes_and_access_tokens_expire(client, monkeypatch):
    monkeypatch.setitem(tokens.LIFETIME_S, "access", -1)
    refusal = await client.ping((await client.sign_in())["access_token"])
    assert (refusal.status, 'error="invalid_token"' in refusal.headers["WWW-Authenticate"]) == (401, True)
    monkeypatch.setitem(tokens.LIFETIME_S, "code", -1)
    assert (await client.sign_in())["error"] == "invalid_grant"


async def test_a_refresh_token_works_once_and_its_late_reuse_ends_the_grant(client, monkeypatch):
    first = (await client.sign_in())["refresh_token"]
    second = (await client.refresh(first)).json["refresh_token"]
    assert (await client.refresh(first)).status == 400
    third = (await client.refresh(second)).json["refresh_token"]
    monkeypatch.setattr(provider, "REUSE_GRACE_S", 0)
    assert (await client.refresh(first)).status == 400
    assert (await client.refresh(third)).status == 400


async def test_wrong_tokens_are_limited_and_signed_in_clients_go_on():
    async with hosted_server() as server:
        client = OAuthClient(server)
        granted = await client.sign_in()
        for n in range(approval.GUESSES_A_MINUTE):
            client.headers = {"X-Forwarded-For": f"192.0.2.{n}"}
            assert (await client.authorize({"token": "mistyped"})).status == 403
        assert (await client.authorize({"token": TOKEN})).status == 429
        assert (await client.refresh(granted["refresh_token"])).status == 200


async def test_a_grant_outlasts_a_restart_but_not_a_change_of_token(tmp_path):
    async with hosted_server(data_dir=tmp_path) as server:
        client = OAuthClient(server)
        code = await client.code()
        granted = (await client.exchange(code)).json
    async with hosted_server(data_dir=tmp_path) as client.server:
        assert (await client.ping(granted["access_token"])).status == 200
        assert (await client.exchange(code)).status == 400
        granted = (await client.refresh(granted["refresh_token"])).json
    async with hosted_server("changed", data_dir=tmp_path) as client.server:
        assert (await client.ping(granted["access_token"])).status == 401
        assert (await client.refresh(granted["refresh_token"])).json["error"] == "invalid_grant"


async def test_replicas_share_a_flow_and_refuse_codes_while_redis_is_gone(tmp_path):
    async with (
        serve_redis() as redis,
        hosted_server(redis_url=redis.url, data_dir=tmp_path / "one") as one,
        hosted_server(redis_url=redis.url, data_dir=tmp_path / "two") as two,
    ):
        first = OAuthClient(one)
        code = await first.code()
        second = replace(first, server=two)
        granted = (await second.exchange(code)).json
        assert (await first.exchange(code)).status == 400
        await redis.kill()
        assert (await first.ping(granted["access_token"])).status == 200
        assert (await first.exchange(code)).status == 503


@pytest.fixture
def serve_tls(monkeypatch):
    authority = trustme.CA()
    serving, trusting = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH), ssl.create_default_context()
    authority.issue_cert("127.0.0.1", "127.0.0.2").configure_cert(serving)
    authority.configure_trust(trusting)
    monkeypatch.setattr(aiohttp.connector, "_SSL_CONTEXT_VERIFIED", trusting)
    return lambda host: serve_site(host, serving)


def publish(site, path, **changed):
    document = {"client_id": site.url(path), "client_name": "Harbour chat", "redirect_uris": [CALLBACK]}
    return site.page(path, json.dumps(document | changed), "application/json")


async def test_a_metadata_document_identifies_a_client_and_is_fetched_through_the_guard(client, serve_tls):
    async with serve_tls("127.0.0.1") as site, serve_tls("127.0.0.2") as closed:
        client.client_id = publish(site, "/client.json")
        assert "As published by 127.0.0.1" in (await client.authorize()).text
        assert (await client.ping((await client.sign_in())["access_token"])).status == 200

        for client_id in (
            publish(site, "/copy.json", client_id=client.client_id),
            publish(site, "/huge.json", padding="." * 100_000),
            site.redirect("/moved", publish(site, "/target.json", client_id=site.url("/moved"))),
            site.page("/page.html", "<p>Hello</p>"),
            publish(closed, "/client.json"),
        ):
            assert (await client.authorize(client_id=client_id)).status == 400, client_id
        assert closed.paths == []
