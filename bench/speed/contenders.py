"""This server and its peers, behind one interface. Each method gives Markdown or raises."""

import asyncio
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from bench.quality import contenders as extractors
from bench.speed.apps.content import App
from bench.speed.processes import LineProcess, Tree, line_process
from bench.speed.servers import OUR_COMMAND, Server, chromium, our_settings, over_http, over_stdio, text_of
from bench.speed.text import require

US, PREDECESSOR, FETCH = "crawl-mcp", "predecessor", "mcp-server-fetch"
CRAWL4AI, CRAWL4AI_IDLE = "crawl4ai", "crawl4ai-idle"
TRAFILATURA, RS_TRAFILATURA = "trafilatura", "rs-trafilatura"
SCRAPY, OUR_CALL = "scrapy", "crawl-mcp-call"
NAMES = (US, SCRAPY, OUR_CALL, PREDECESSOR, CRAWL4AI, CRAWL4AI_IDLE, FETCH, TRAFILATURA, RS_TRAFILATURA)
CONCURRENT = 8  # pages at once, for every contender: our default

_PACKAGES = {
    PREDECESSOR: ["crawl-mcp==0.2.0"],
    CRAWL4AI: ["crawl4ai"],
    FETCH: [FETCH],
    SCRAPY: [SCRAPY, TRAFILATURA],
}


class Contender:
    tree: Tree

    async def read(self, url: str) -> str:
        raise NotImplementedError

    async def read_at_once(self, urls: list[str]) -> list[str]:
        return await asyncio.gather(*map(self.read, urls))

    async def read_app(self, url: str, app: App) -> str:
        raise NotImplementedError

    async def batch(self, urls: list[str]) -> list[str]:
        raise NotImplementedError

    async def crawl(self, url: str, pages: int) -> list[str]:
        raise NotImplementedError

    async def crawl_whole(self, url: str, pages: int) -> int:
        """Converts and keeps up to this many pages at any depth, eight at once. Returns how many."""
        raise NotImplementedError


def markdown_of(page: dict[str, Any]) -> str:
    require(page["success"], page.get("error") or "")
    return str(page["markdown"])


@dataclass
class CrawlMcp(Contender):
    """Either version. `options` go with each single read."""

    tree: Tree
    server: Server
    options: dict[str, int]

    async def read(self, url: str) -> str:
        return markdown_of(await self.server.call("crawl_single", url=url, **self.options))

    async def read_app(self, url: str, app: App) -> str:
        page = await self.server.call("crawl_single", url=url, prefer_fast=app.prefer_fast, **self.options)
        return markdown_of(page)

    async def batch(self, urls: list[str]) -> list[str]:
        return [
            markdown_of(page) for page in await self.server.call("crawl_batch", urls=urls, **self._for_many)
        ]

    async def crawl(self, url: str, pages: int) -> list[str]:
        found = await self.server.call("crawl_site", url=url, pages=pages, **self._for_many)
        return [markdown_of(page) for page in found["results"]]

    async def crawl_whole(self, url: str, pages: int) -> int:
        job = await self.server.call(
            "crawl_site", url=url, pages=pages, concurrent=CONCURRENT, background=True
        )
        while job["status"] == "running":
            job = await self.server.call("crawl_job", job_id=job["job_id"], wait_s=30, limit=0)
        return int(job["successful_pages"])

    @property
    def _for_many(self) -> dict[str, int]:
        whole = {name: value for name, value in self.options.items() if name == "max_chars"}
        return whole | {"concurrent": CONCURRENT}


class CrawlMcpCall(CrawlMcp):
    """Crawls within one call what this server is otherwise asked to crawl as a job."""

    async def crawl_whole(self, url: str, pages: int) -> int:
        found = await self.server.call("crawl_site", url=url, pages=pages, concurrent=CONCURRENT, depth=100)
        return int(found["successful_pages"])


@dataclass
class Scrapy(Contender):
    tree: Tree
    process: LineProcess

    async def crawl_whole(self, url: str, pages: int) -> int:
        return int(await self.process.ask(do="crawl", url=url, pages=pages))


@dataclass
class Fetch(Contender):
    tree: Tree
    server: Server

    async def read(self, url: str) -> str:
        return text_of(await self.server.result("fetch", url=url, max_length=999_999)).partition("\n")[2]


@dataclass
class Crawl4ai(Contender):
    tree: Tree
    process: LineProcess

    async def read(self, url: str) -> str:
        return (await self.read_at_once([url]))[0]

    async def read_at_once(self, urls: list[str]) -> list[str]:
        return list(await self.process.ask(do="read", urls=urls, concurrent=len(urls)))

    async def read_app(self, url: str, app: App) -> str:
        told = {"wait_for": app.wait_for, "virtual_scroll": app.virtual_scroll}
        return str(await self.process.ask(do="read_app", url=url, **told))

    async def batch(self, urls: list[str]) -> list[str]:
        return list(await self.process.ask(do="read", urls=urls, concurrent=CONCURRENT))

    async def crawl(self, url: str, pages: int) -> list[str]:
        return list(await self.process.ask(do="crawl", url=url, pages=pages, concurrent=CONCURRENT))


@cache
def install(name: str, python: str) -> Path:
    """The interpreter of the peer's own environment."""
    name = name.removesuffix("-idle")
    return Path(extractors.install(name, (extractors.PACKAGES | _PACKAGES)[name], python)).absolute()


@asynccontextmanager
async def launch(name: str, python: str, browser: bool, stdio: bool = False) -> AsyncIterator[Contender]:
    connect = over_stdio if stdio else over_http
    if name in (US, OUR_CALL):
        async with connect(name, [OUR_COMMAND], our_settings(browser)) as server:
            # Peers return whole pages, so we do too.
            yield (CrawlMcp if name == US else CrawlMcpCall)(server.tree, server, {"max_chars": 0})
        return

    interpreter = install(name, python)
    with socket.socket() as dead_end:
        dead_end.bind(("127.0.0.1", 0))  # and never listens
        env = _confined(dead_end.getsockname()[1], browser)
        if name == PREDECESSOR:
            async with connect(
                name, [str(interpreter), "-m", "bench.speed.peers.predecessor"], env
            ) as server:
                yield CrawlMcp(server.tree, server, {} if browser else {"min_content_length": 0})
        elif name == SCRAPY:
            async with line_process(
                name, [str(interpreter), "-m", "bench.speed.peers.spider"], env
            ) as process:
                yield Scrapy(process.tree, process)
        elif name == FETCH:
            # If it could find Node, it would run `npm install`, and then start Node for every page.
            command = [str(interpreter.with_name(FETCH)), "--allow-private-ips", "--ignore-robots-txt"]
            async with over_stdio(name, command, env | {"PATH": str(interpreter.parent)}) as server:
                yield Fetch(server.tree, server)
        else:
            mode = "idle" if name == CRAWL4AI_IDLE else "selector" if browser else "http"
            command = [str(interpreter), "-m", "bench.speed.peers.library", mode]
            async with line_process(name, command, env) as process:
                await process.ask(do="read", urls=[], concurrent=1)
                yield Crawl4ai(process.tree, process)


def _confined(dead_port: int, browser: bool) -> dict[str, str]:
    return {
        **dict.fromkeys(("http_proxy", "https_proxy", "all_proxy"), f"http://127.0.0.1:{dead_port}"),
        "no_proxy": "127.0.0.1",
        "BENCH_CHROMIUM": chromium() if browser else "/nonexistent",
        "LITELLM_LOCAL_MODEL_COST_MAP": "True",
        "FASTMCP_CHECK_FOR_UPDATES": "off",
        "HF_HUB_OFFLINE": "1",
        "DO_NOT_TRACK": "1",
    }
