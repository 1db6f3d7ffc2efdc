"""The whole OAuth flow: the SDK's client signs in, and its owner approves it in a real browser."""

import httpx2
from mcp import Client
from mcp.client.oauth import BrowserAuth
from mcp.client.streamable_http import streamable_http_client
from playwright.async_api import expect

from tests.support.server import serve
from tests.support.site import article


async def test_the_sdk_s_client_signs_in_through_the_approval_page(chromium, site):
    async def approve(url):
        await page.goto(url)
        await expect(page.get_by_role("main")).to_contain_text("Harbour chat")
        await expect(page.get_by_role("main")).to_contain_text("A program on this computer")
        await page.get_by_label("Server token").fill("mistyped")
        await page.keyboard.press("Enter")
        await expect(page.get_by_role("alert")).to_contain_text("not this server's token")
        await page.get_by_label("Server token").fill("s3cret-tökén")
        await page.get_by_role("button", name="Approve").click(no_wait_after=True)

    async with (
        serve(auth_token="s3cret-tökén", extract_workers=1) as server,
        await chromium.new_page() as page,
        httpx2.AsyncClient(auth=BrowserAuth("Harbour chat", open_url=approve), timeout=60) as http,
        Client(streamable_http_client(server.url, http_client=http)) as client,
    ):
        result = await client.call_tool("crawl_single", {"url": site.page("/", article("Signed in"))})
    assert result.structured_content["title"] == "Signed in"
