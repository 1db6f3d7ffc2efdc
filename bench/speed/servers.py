"""An MCP server in its own process, called through the SDK's client."""

import asyncio
import json
import os
import socket
import sys
import tempfile
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, Self

import psutil
from huggingface_hub.constants import HF_HUB_CACHE
from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.types import CallToolResult, TextContent

from bench.speed.processes import ROOT, WORK, Tree, environment, log_of, spawn
from bench.speed.text import require
from crawl_mcp.browser.locate import HOW_TO_GET_ONE, find_chromium

OUR_COMMAND = str(Path(sys.executable).with_name("crawl-mcp"))
_DATA = tempfile.TemporaryDirectory(prefix="crawl-mcp-bench-")


@cache
def chromium() -> str:
    """The one binary that every contender uses."""
    path = os.environ.get("CRAWL_MCP_BROWSER") or find_chromium()
    if path in (None, "off"):
        raise SystemExit(f"The benchmark needs a Chromium. {HOW_TO_GET_ONE}")
    return str(path)


def our_settings(browser: bool = True, **others: str) -> dict[str, str]:
    chosen = {"allow_hosts": "127.0.0.1", "browser": chromium() if browser else "off"}
    chosen |= {"data_dir": tempfile.mkdtemp(dir=_DATA.name), **others}
    # A benchmark's server has another HOME, and so would not find the model that `make install` fetched.
    models = {"HF_HUB_CACHE": HF_HUB_CACHE, "HF_HUB_OFFLINE": "1"}
    return models | {f"CRAWL_MCP_{name.upper()}": value for name, value in chosen.items()}


def text_of(result: CallToolResult) -> str:
    return "".join(block.text for block in result.content if isinstance(block, TextContent))


@dataclass(frozen=True)
class Server:
    client: Client
    tree: Tree
    url: str = ""

    async def result(self, tool: str, **arguments: object) -> CallToolResult:
        result = await self.client.call_tool(tool, arguments)
        require(not result.is_error, text_of(result))
        return result

    async def call(self, tool: str, **arguments: object) -> Any:
        return json.loads(text_of(await self.result(tool, **arguments)))

    @asynccontextmanager
    async def another_client(self) -> AsyncIterator[Self]:
        async with Client(self.url) as client:
            await client.list_tools()
            yield replace(self, client=client)


@asynccontextmanager
async def over_stdio(name: str, command: Sequence[str], env: Mapping[str, str]) -> AsyncIterator[Server]:
    parameters = StdioServerParameters(
        command=command[0], args=[*command[1:]], env=environment(env), cwd=ROOT
    )
    # The SDK does not say which process it started.
    before = set(psutil.Process().children())
    with log_of(name) as log:
        async with Client(stdio_client(parameters, log)) as client:
            (child,) = set(psutil.Process().children()) - before
            await client.list_tools()
            yield Server(client, Tree(child.pid))


@asynccontextmanager
async def over_http(name: str, command: Sequence[str], env: Mapping[str, str]) -> AsyncIterator[Server]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    async with spawn(name, [*command, "--http", "--port", str(port)], env) as process:
        async with asyncio.timeout(60):
            while not _accepts(port):
                require(process.returncode is None, f"{name} did not start. Its log is in {WORK.name}.")
                await asyncio.sleep(0.05)
        url = f"http://127.0.0.1:{port}/mcp"
        async with Client(url) as client:
            await client.list_tools()
            yield Server(client, Tree(process.pid), url)


def _accepts(port: int) -> bool:
    with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True
    return False
