import json

import pytest
from playwright.async_api import async_playwright, expect

from crawl_mcp.browser.locate import find_chromium
from crawl_mcp.settings import Settings

expect.set_options(timeout=30_000)


class Playground:
    """The page in a real browser. It notes every request, and every error or breach of its policy."""

    def __init__(self, page):
        self.page = page
        self.rendered = page.get_by_role("region", name="Rendered")
        self.raw = page.get_by_role("region", name="Raw")
        self.verdict = page.locator(".result > header .verdict")
        self.requested = []
        self.faults = []
        page.on("request", lambda request: self.requested.append(request.url))
        page.on("pageerror", lambda error: self.faults.append(error.message))
        page.on("console", self._note)

    def _note(self, message):
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            self.faults.append(message.text)

    def field(self, name):
        return self.page.locator("aside").get_by_label(name, exact=True)

    def button(self, name):
        return self.page.get_by_role("button", name=name).first

    def fact(self, name):
        return self.page.locator(f".result > header dt:text-is('{name}') + dd")

    async def fill(self, tool, **fields):
        await self.page.get_by_role("radio", name=tool).check()
        for name, value in fields.items():
            if not await self.field(name).is_visible():
                await self.page.get_by_text("More options").click()
            if isinstance(value, bool):
                await self.field(name).set_checked(value)
            else:
                await self.field(name).fill(str(value))

    async def run(self, tool, **fields):
        await self.fill(tool, **fields)
        await self.button("Run").click()

    async def add_step(self, action, target, value=""):
        await self.button("Add").click()
        await self.field("action").last.select_option(action)
        await self.field("target").last.fill(target)
        await self.field("value").last.fill(value)

    async def download(self, button):
        async with self.page.expect_download() as started:
            await self.button(button).click()
        return (await (await started.value).path()).read_text("utf-8-sig")

    async def result(self):
        return json.loads(await self.source("JSON"))

    async def source(self, name):
        await self.raw.get_by_role("radio", name=name).check()
        return await self.raw.locator("pre").text_content()


@pytest.fixture(scope="session")
async def chromium():
    chosen = Settings().browser
    async with async_playwright() as driver:
        browser = await driver.chromium.launch(
            executable_path=chosen if chosen not in (None, "off") else find_chromium(),
            args=["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
        )
        yield browser
        await browser.close()


@pytest.fixture
async def visit(chromium):
    """Opens a server's playground. Whatever a test does there, it must reach no other origin and raise nothing."""
    visits = []

    async def open_page(server, **options):
        playground = Playground(await chromium.new_page(**options))
        visits.append((playground, server))
        await playground.page.goto(server.origin)
        return playground

    yield open_page
    for playground, server in visits:
        await playground.page.close()
        assert playground.faults == []
        assert [
            url for url in playground.requested if not url.startswith((f"{server.origin}/", "data:"))
        ] == []


@pytest.fixture
async def playground(visit, server):
    return await visit(server)
