"""Calls extract_data through the SDK's client on software that we did not write, served on loopback."""

import asyncio
import secrets
import socket
import sys
import tempfile
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

import aiohttp

from bench.speed.processes import spawn
from bench.speed.servers import OUR_COMMAND, Server, our_settings, over_stdio
from bench.speed.text import require
from tests.support.site import html, serve_site

PASSWORD = secrets.token_urlsafe()
GITEA_SETTINGS = """
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
[security]
INSTALL_LOCK = true
[cron.update_checker]
ENABLED = false
"""
GRID = """<div id=grid style="height: 500px"></div><script src=/ag-grid.js></script><script>
const rowData = [...Array(500)].map((_, n) => ({part: `P${n}`, shelf: n % 9 ? `S${n % 40}` : "", stock: n * 3}));
const columnDefs = [{field: "part", pinned: "left"}, {field: "shelf"}, {field: "stock"}];
agGrid.createGrid(grid, {rowData, columnDefs});
</script>"""


async def check_apps(gitea: str, ag_grid: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        async with over_stdio("records", [OUR_COMMAND], our_settings(data_dir=f"{folder}/data")) as server:
            await _check_django(server, folder)
            await _check_gitea(server, folder, gitea)
            await _check_grid(server, ag_grid)


async def _check_django(server: Server, folder: str) -> None:
    port = _free_port()
    command = [sys.executable, str(Path(__file__).with_name("django_site.py")), folder, str(port), PASSWORD]
    async with _serving("django", command, port) as origin:
        steps = [
            {"action": "fill", "target": "Username", "value": "user000"},
            {"action": "fill", "target": "Password", "value": PASSWORD},
            {"action": "click", "target": "Log in"},
        ]
        login = await server.call("browse_page", url=f"{origin}/admin/", actions=steps, keep_session=True)
        rows = await _extract(
            server,
            "Django admin",
            url=f"{origin}/admin/auth/user/",
            session=login["session"],
            pages=10,
            max_chars=0,
        )
    require([row["Username"] for row in rows] == [f"user{n:03}" for n in range(350)], "Django's rows differ.")


async def _check_gitea(server: Server, folder: str, gitea: str) -> None:
    port = _free_port()
    settings = Path(folder, "gitea.ini")
    await asyncio.to_thread(settings.write_text, GITEA_SETTINGS.format(port=port))
    command = [gitea, "--work-path", folder, "--config", str(settings)]
    titles = [f"Lamp {n} flickers" for n in range(45)]
    async with _serving("gitea", [*command, "web"], port) as origin:
        user = ["--username", "keeper", "--password", PASSWORD, "--email", "keeper@example.com"]
        async with spawn("gitea-user", [*command, "admin", "user", "create", *user], {}) as process:
            await process.wait()
        async with aiohttp.ClientSession(f"{origin}/api/v1/", raise_for_status=True) as api:
            api.headers["Authorization"] = aiohttp.BasicAuth("keeper", PASSWORD).encode()
            await api.post("user/repos", json={"name": "lamps"})
            for title in titles:
                await api.post("repos/keeper/lamps/issues", json={"title": title})
        rows = await _extract(server, "Gitea issues", url=f"{origin}/keeper/lamps/issues", pages=10)
    require(sorted(row["title"] for row in rows) == sorted(titles), "Gitea's issues differ.")


async def _check_grid(server: Server, script: Path) -> None:
    async with serve_site() as site:
        site.page("/ag-grid.js", await asyncio.to_thread(script.read_bytes), "text/javascript")
        rows = await _extract(server, "ag-grid", url=site.page("/", html(GRID)))
    expected = [
        {"Part": f"P{n}", "Shelf": f"S{n % 40}" if n % 9 else "", "Stock": str(n * 3)} for n in range(500)
    ]
    require(rows == expected, "ag-grid's rows differ.")


async def _extract(server: Server, name: str, **arguments: object) -> Any:
    started = time.perf_counter()
    result = await server.call("extract_data", **arguments)
    rows = result.pop("records")
    print(f"{name}: {time.perf_counter() - started:.2f} s\n  {result}\n  {rows[:1]}")
    require(result.get("complete"), f"{name}: the end was not reached.")
    return rows


@asynccontextmanager
async def _serving(name: str, command: Sequence[str], port: int) -> AsyncIterator[str]:
    async with spawn(name, command, {}) as process:
        async with asyncio.timeout(90):
            while not await _is_listening(port):
                require(process.returncode is None, f"{name} did not start.")
                await asyncio.sleep(0.1)
        yield f"http://127.0.0.1:{port}"


async def _is_listening(port: int) -> bool:
    try:
        _, writer = await asyncio.open_connection("127.0.0.1", port)
    except OSError:
        return False
    writer.close()
    return True


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]
