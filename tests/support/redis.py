"""A real redis-server on loopback, and replicas in processes of their own that share it."""

import asyncio
import json
import signal
import socket
import tempfile
import zlib
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import aiohttp
from redis.asyncio import Redis
from redis.exceptions import RedisError

from tests.support.server import COMMAND, RunningServer, environment, until

PASSWORD = "lantern-9f3k"


class RedisServer:
    def __init__(self, folder, options):
        self._options = options
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.url = f"redis://:{PASSWORD}@127.0.0.1:{self.port}/0"
        self.client = Redis.from_url(self.url)
        self._folder = folder
        self.process = None

    async def start(self):
        """After `stop`, it comes back with its data."""
        self.process = await asyncio.create_subprocess_exec(
            *("redis-server", "--bind", "127.0.0.1", "--port", str(self.port), "--requirepass", PASSWORD),
            *("--dir", self._folder, "--save", "", "--logfile", "log", *self._options),
        )
        async with asyncio.timeout(30):
            while True:
                with suppress(RedisError):
                    return await self.client.ping()
                await asyncio.sleep(0.02)

    async def stop(self):
        await self.client.save()
        await self.kill()

    async def kill(self):
        if self.process.returncode is None:
            self.process.kill()
        await self.process.wait()

    async def hang(self):
        self.process.send_signal(signal.SIGSTOP)

    async def resume(self):
        self.process.send_signal(signal.SIGCONT)

    async def dump(self):
        """Every key and value as one run of bytes, with jobs' logs decompressed."""
        await self.client.config_set("rdbcompression", "no")
        found = []
        async for key in self.client.scan_iter():
            found += [key, await self.client.dump(key) or b""]
            if b":log:" in key:
                found += map(zlib.decompress, await self.client.hvals(key) if b":vectors:" not in key else ())
        return b"".join(found)


@asynccontextmanager
async def serve_redis(*options):
    with tempfile.TemporaryDirectory() as folder:
        server = RedisServer(folder, options)
        try:
            await server.start()
            yield server
        finally:
            await server.client.aclose()
            await server.kill()


class Replica(RunningServer):
    def __init__(self, process, log_path):
        self.process = process
        self._log_path = log_path

    @property
    def log(self):
        return self._log_path.read_text()

    async def pages_read(self):
        async with aiohttp.request("GET", f"{self.origin}/metrics") as reply:
            lines = (await reply.text()).splitlines()
        return sum(int(float(line.split()[-1])) for line in lines if line.startswith("crawl_mcp_pages_total"))

    async def wait_until_serving(self):
        await until(lambda: '"serving"' in self.log or self.process.returncode is not None, 60)
        assert self.process.returncode is None, self.log
        line = next(line for line in self.log.splitlines() if '"serving"' in line)
        super().__init__(int(json.loads(line)["url"].rpartition(":")[2].removesuffix("/mcp")))


@asynccontextmanager
async def serve_replica(**settings):
    with tempfile.NamedTemporaryFile() as log:
        process = await asyncio.create_subprocess_exec(
            *COMMAND, "--http", "--port", "0", env=environment(**settings), stderr=log
        )
        try:
            replica = Replica(process, Path(log.name))
            await replica.wait_until_serving()
            yield replica
        finally:
            if process.returncode is None:
                process.terminate()
            try:
                await asyncio.wait_for(process.wait(), 30)
            except TimeoutError:
                process.kill()
                raise
