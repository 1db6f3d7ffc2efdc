import asyncio
import json
from asyncio.subprocess import PIPE

import aiohttp
import pytest
from aiohttp import web
from mcp import Client

from tests.support.server import COMMAND, environment, stdio_client
from tests.support.site import article


def tool_call(name, **arguments):
    return {
        "jsonrpc": "2.0",
        "id": 1,
        "method": "tools/call",
        "params": {"name": name, "arguments": arguments},
    }


@pytest.mark.parametrize("mode", ["legacy", "auto"])
async def test_both_protocol_eras_read_pages_and_get_progress(server, site, mode):
    urls = [site.page(f"/{n}", article(f"Page {n}")) for n in range(3)]
    seen = []

    async def on_progress(done, total, message):
        seen.append((done, total))

    async with Client(server.url, mode=mode) as client:
        result = await client.call_tool("crawl_batch", {"urls": urls}, progress_callback=on_progress)
    assert [page["title"] for page in result.structured_content["result"]] == ["Page 0", "Page 1", "Page 2"]
    assert seen == [(1, 3), (2, 3), (3, 3)]


@pytest.mark.parametrize("path", ["/mcp", "/mcp/"])
async def test_one_bare_post_calls_a_tool(server, site, path):
    call = tool_call("crawl_single", url=site.page("/", article("Bare")))
    async with aiohttp.request("POST", server.origin + path, json=call, allow_redirects=False) as reply:
        event = json.loads((await reply.text()).partition("data: ")[2])
    assert event["result"]["structuredContent"]["title"] == "Bare"


@pytest.mark.parametrize(
    ("headers", "media_type"),
    [({}, "text/event-stream"), ({"Accept": "application/json"}, "application/json")],
)
async def test_a_post_need_not_accept_events(server, site, headers, media_type):
    call = tool_call("crawl_single", url=site.page("/", article("Plain")))
    async with aiohttp.request(
        "POST", server.url, json=call, headers=headers, skip_auto_headers=["Accept"]
    ) as reply:
        assert (reply.status, reply.content_type) == (200, media_type)
        assert "trims the wick" in await reply.text()


async def test_a_client_that_disconnects_stops_the_work(server, site):
    began, stopped = asyncio.Event(), asyncio.Event()

    async def hang(request):
        began.set()
        try:
            await asyncio.sleep(60)
        finally:
            stopped.set()
        return web.Response()

    call = tool_call("crawl_batch", urls=[site.handle("/hang", hang), site.url("/next")], concurrent=1)
    async with aiohttp.request("POST", server.url, json=call):
        await began.wait()
    await asyncio.wait_for(stopped.wait(), 10)
    assert site.paths == ["/hang"]


@pytest.mark.parametrize(("path", "status"), [("/healthz", "ok"), ("/readyz", "ready")])
async def test_probes(server, path, status):
    async with aiohttp.request("GET", server.origin + path) as reply:
        assert (reply.status, (await reply.json())["status"]) == (200, status)


async def test_stdio_serves_the_sdk_client(site):
    async with stdio_client() as client:
        result = await client.call_tool("crawl_single", {"url": site.page("/", article("Over stdio"))})
    assert result.structured_content["title"] == "Over stdio"


async def test_stdout_is_only_protocol_and_the_log_holds_no_secret(site):
    site.page("/", article("Quiet"))
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}}
    messages = [
        {"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": hello},
        {"jsonrpc": "2.0", "method": "notifications/initialized"},
        tool_call("crawl_single", url=f"http://me:hunter2@127.0.0.1:{site.port}/?key=hunter3"),
    ]
    process = await asyncio.create_subprocess_exec(
        *COMMAND, stdin=PIPE, stdout=PIPE, stderr=PIPE, env=environment(log_level="debug")
    )
    process.stdin.write("".join(json.dumps(message) + "\n" for message in messages).encode())
    replies = [json.loads(await process.stdout.readline()) for _ in range(2)]
    process.stdin.close()
    rest, log = await process.communicate()

    assert ([reply["id"] for reply in replies], rest, process.returncode) == ([0, 1], b"", 0)
    assert "hunter2" not in json.dumps(replies)
    assert b"hunter" not in log
    (line,) = [entry for entry in map(json.loads, log.splitlines()) if entry["event"] == "tool_call"]
    assert line["request_id"] and line["outcome"] == "ok"
