"""A real server started with the arguments that the shipped Valkey gets."""

import asyncio
import re
from contextlib import asynccontextmanager
from pathlib import Path

import pytest
from redis.asyncio import Redis

from tests.support.server import until

ROOT = Path(__file__).parents[2]


def shipped_arguments(file):
    listed = re.search(r"\[valkey-server,(.*?)\]", (ROOT / file).read_text(), re.DOTALL)[1]
    words = [word.strip().strip('"') for word in listed.split(",")]
    return ["" if word == "$(VALKEY_PASSWORD)" else word for word in words]


@asynccontextmanager
async def until_killed(folder, *arguments):
    socket = folder / "socket"
    process = await asyncio.create_subprocess_exec(
        *("redis-server", "--port", "0", "--unixsocket", socket.name, "--logfile", "log", *arguments),
        cwd=folder,
    )
    try:
        log = folder / "log"
        await until(lambda: log.exists() and "ready to accept" in log.read_text().lower())
        async with Redis(unix_socket_path=str(socket)) as client:
            yield client
    finally:
        process.kill()
        await process.wait()
        log.unlink()


@pytest.mark.parametrize("file", ["docker-compose.yml", "deploy/kubernetes/valkey.yaml"])
async def test_an_older_snapshot_and_a_confirmed_write_both_survive_a_kill(file, tmp_path_factory):
    folder = tmp_path_factory.mktemp("vk")
    async with until_killed(folder, "--save", "60", "1") as client:
        await client.set("in the snapshot", 1)
        await client.save()
    async with until_killed(folder, *shipped_arguments(file)) as client:
        assert await client.config_get("appendfsync") == {"appendfsync": "always"}
        await client.set("just written", 2)
    async with until_killed(folder, *shipped_arguments(file)) as client:
        assert await client.mget("in the snapshot", "just written") == [b"1", b"2"]
