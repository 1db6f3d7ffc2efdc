import asyncio
import re
import subprocess
import sys
from contextlib import suppress

import psutil
import pytest
from aiohttp import web

from crawl_mcp.browser import memory, tab
from crawl_mcp.browser.locate import find_chromium
from crawl_mcp.errors import ErrorCode
from tests.browser.pages import ARRIVED, SHOW, failure, never_answer, scripted, until
from tests.support.site import html


@pytest.fixture
def started():
    """Lists the living processes below the Playwright drivers that this test started."""
    earlier = set(psutil.Process().children())

    def processes(mark=""):
        found = []
        for driver in set(psutil.Process().children()) - earlier:
            with suppress(psutil.Error):
                found += [
                    p for p in (driver, *driver.children(recursive=True)) if mark in " ".join(p.cmdline())
                ]
        return found

    return processes


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_playwright_is_not_imported_at_start():
    code = "import sys, crawl_mcp.browser.renderer; sys.exit('playwright' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


async def test_a_missing_browser_says_how_to_get_one(make_reader, site, monkeypatch, tmp_path):
    assert "turned off" in make_reader(browser="off").problem()
    broken = await failure(make_reader(browser="false").get(site.url()))
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("PLAYWRIGHT_BROWSERS_PATH", str(tmp_path))
    missing = await failure(make_reader(browser=None).get(site.url()))
    for error in (broken, missing):
        assert error.code is ErrorCode.BROWSER_UNAVAILABLE
        assert "playwright install" in error.message


def test_the_headless_shell_comes_first_and_playwrights_own_last(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("PLAYWRIGHT_BROWSERS_PATH", str(tmp_path))
    for name in (
        "chromium_headless_shell-1/linux/chrome-headless-shell",
        "chromium",
        "chromium-headless-shell",
    ):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(0o755)
        assert find_chromium() == str(path)


async def test_a_full_queue_refuses_and_a_cancelled_call_frees_its_place(make_reader, site):
    reader = make_reader(browser_pages=1, browser_queue=1)
    ready = site.page("/", scripted(SHOW))
    holder = asyncio.create_task(reader.get(site.handle("/held", never_answer)))
    await until(lambda: site.paths)
    waiter = asyncio.create_task(reader.text(ready))
    await asyncio.sleep(0)
    assert (await failure(reader.get(ready))).code is ErrorCode.BUSY
    assert site.paths == ["/held"]
    holder.cancel()
    assert ARRIVED in await waiter
    await until(lambda: site.requests[0].transport is None)


async def test_as_many_tabs_are_kept_ready_as_were_last_in_use(make_reader, site, started):
    reader, url = make_reader(), site.page("/", scripted(SHOW))
    await asyncio.gather(reader.get(url), reader.get(url))
    used = set(started("--type=renderer"))
    await until(lambda: len(set(started("--type=renderer")) - used) >= 2)


async def test_playwrights_own_features_stay_enabled(make_reader, site, started):
    await make_reader().get(site.page("/", scripted(SHOW)))
    # Only the last list of features counts, and it is ours.
    browser = started("--enable-features")[0]
    lists = re.findall(r"--enable-features=(\S+)", " ".join(browser.cmdline()))
    assert set(lists[0].split(",")) <= set(lists[-1].split(","))


async def test_a_retired_browser_drains_and_an_idle_one_closes(make_reader, site, started, monkeypatch):
    monkeypatch.setenv("CRAWL_MCP_AUTH_TOKEN", "harbour")
    reader = make_reader(browser_retire_after=1, browser_idle_s=0.2)
    released = asyncio.Event()

    async def data(request):
        await released.wait()
        return web.Response()

    site.handle("/data", data)
    slow = asyncio.create_task(
        reader.text(site.page("/slow", scripted(f"fetch('/data').then(() => {{ {SHOW} }})")))
    )
    await until(lambda: "/data" in site.paths)
    browsers = started("--remote-debugging-pipe")
    assert browsers
    assert not any("harbour" in process.environ().values() for process in browsers)
    assert ARRIVED in await reader.text(site.page("/", scripted(SHOW)))
    assert len(started("run-driver")) >= 2
    everything = started()
    released.set()
    assert ARRIVED in await slow
    await until(lambda: not started() and all(map(is_gone, everything)))


async def test_whatever_is_killed_is_replaced(make_reader, site, started):
    reader = make_reader()
    ready, held = site.page("/", scripted(SHOW)), site.handle("/held", never_answer)
    for mark in ("--type=renderer", "--remote-debugging-pipe", "run-driver"):
        site.requests.clear()
        call = asyncio.create_task(reader.get(site.page("/busy", scripted(f"fetch('{held}')")), wait_for="b"))
        await until(lambda: "/held" in site.paths)
        everything = started()
        site.page("/busy", html("<b>Second try</b>"))
        for process in started(mark):
            with suppress(psutil.NoSuchProcess):
                process.kill()
        # A renderer's death is put down to its page, which is not given a second one.
        if mark == "--type=renderer":
            assert (await failure(call)).code is ErrorCode.BROWSER_FAILED
        else:
            assert b"Second try" in (await call).body
        assert ARRIVED in await reader.text(ready)
    await reader.aclose()
    await until(lambda: not started() and all(map(is_gone, everything)))


@pytest.mark.parametrize(
    "script",
    [
        "alert(1); confirm(2); prompt(3); onbeforeunload = () => 'stay'",
        "for (let n = 0; n < 20; n++) open('/popup')",
        "location = '/file'",
        "Object.assign(document.createElement('a'), {href: '/file', download: 'x'}).click()",
        "print()",
    ],
)
async def test_a_nuisance_does_not_cost_the_page(reader, site, script):
    site.page("/file", "x", "application/zip")
    response = await reader.get(site.page("/", scripted(f"{SHOW}; onload = () => {{ {script} }}")))
    assert response.url == site.url()
    assert ARRIVED in response.body.decode()


async def test_a_spinning_script_costs_one_result(reader, site, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(tab, "FROZEN_AFTER_S", 2)
        error = await failure(reader.get(site.page("/spin", scripted("for (;;);")), deadline_s=3600))
    assert error.code is ErrorCode.TIMEOUT
    assert ARRIVED in await reader.text(site.page("/", scripted(SHOW)))


@pytest.mark.parametrize(
    "script",
    [
        "const hoard = []; for (;;) hoard.push(new Array(4e6).fill(1.5))",
        pytest.param(
            "const hoard = new Uint8Array(8e8).fill(1); for (;;);",
            marks=pytest.mark.skipif(sys.platform != "linux", reason="the limit reads /proc"),
        ),
    ],
)
async def test_a_script_that_eats_memory_costs_one_result(reader, site, script, monkeypatch):
    monkeypatch.setattr(memory, "MAX_PAGE_BYTES", 750_000_000)
    monkeypatch.setattr(tab, "FROZEN_AFTER_S", 60)
    error = await failure(reader.get(site.page("/eat", scripted(script))))
    assert error.code is ErrorCode.BROWSER_FAILED
    assert ARRIVED in await reader.text(site.page("/", scripted(SHOW)))
