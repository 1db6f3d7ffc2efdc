"""The real server on loopback, called through the SDK's own client."""

import asyncio
import json
import os
import socket
import sys
import tempfile
from contextlib import asynccontextmanager, nullcontext

from mcp import Client, StdioServerParameters

from crawl_mcp.settings import Settings
from crawl_mcp.web.serve import build_http_server

COMMAND = [sys.executable, "-m", "crawl_mcp"]
_FOLDERS = tempfile.TemporaryDirectory(prefix="crawl-mcp-test-")


def fresh_folder():
    """Servers that shared a data folder would run each other's jobs."""
    return tempfile.mkdtemp(dir=_FOLDERS.name)


class RunningServer:
    def __init__(self, port):
        self.port = port
        self.origin = f"http://127.0.0.1:{port}"
        self.url = f"{self.origin}/mcp"

    async def raw(self, tool, **arguments):
        async with Client(self.url, validate_tool_results=False) as client:
            return await client.call_tool(tool, arguments)

    async def call(self, tool, **arguments):
        """The tool's result, once its two copies are seen to agree."""
        result = await self.raw(tool, **arguments)
        assert not result.is_error, result.content[0].text
        data = json.loads(result.content[0].text)
        if len(result.content) == 1:
            assert result.structured_content == ({"result": data} if isinstance(data, list) else data)
        return data

    async def refusal(self, tool, **arguments):
        """The message of a call that must be refused."""
        result = await self.raw(tool, **arguments)
        assert result.is_error, result.content[0].text
        return result.content[0].text

    async def read(self, url, **arguments):
        return await self.call("crawl_single", url=url, **arguments)


@asynccontextmanager
async def serve(**settings):
    server = build_http_server(
        Settings(**{"allow_hosts": ["127.0.0.1"], "data_dir": fresh_folder(), **settings})
    )
    server.capture_signals = nullcontext
    with socket.create_server(("127.0.0.1", 0)) as listener:
        task = asyncio.create_task(server.serve([listener]))
        await until(lambda: server.started or task.done())
        try:
            yield RunningServer(listener.getsockname()[1])
        finally:
            server.should_exit = True
            await task


def environment(**settings):
    """For a server in a process of its own."""
    chosen = {"allow_hosts": "127.0.0.1", "data_dir": fresh_folder(), **settings}
    return os.environ | {f"CRAWL_MCP_{name.upper()}": str(value) for name, value in chosen.items()}


def stdio_client(**settings):
    return Client(StdioServerParameters(command=COMMAND[0], args=COMMAND[1:], env=environment(**settings)))


async def until(condition, timeout_s=30):
    async with asyncio.timeout(timeout_s):
        while not condition():  # noqa: ASYNC110
            await asyncio.sleep(0.01)
