"""Kills a page that uses too much memory. The script heap has its own cap, but buffers and the DOM lie outside it."""

import asyncio
import mmap
import os
import signal
from contextlib import suppress
from pathlib import Path

from playwright.async_api import Browser, Error

MAX_PAGE_BYTES = 1_500_000_000
CHECK_EVERY_S = 0.5


async def limit_page_memory(browser: Browser) -> None:
    """Runs until the browser closes. It reads /proc, so it has effect on Linux only."""
    with suppress(Error):
        session = await browser.new_browser_cdp_session()
        while True:
            await asyncio.sleep(CHECK_EVERY_S)
            for process in (await session.send("SystemInfo.getProcessInfo"))["processInfo"]:
                if process["type"] == "renderer":
                    _kill_if_too_large(process["id"])


def _kill_if_too_large(pid: int) -> None:
    folder = Path("/proc", str(pid))
    with suppress(OSError):
        resident_bytes = int((folder / "statm").read_text().split()[1]) * mmap.PAGESIZE
        # A Chromium in a container of its own reports ids that mean other processes here.
        if resident_bytes > MAX_PAGE_BYTES and b"--type=renderer" in (folder / "cmdline").read_bytes():
            os.kill(pid, signal.SIGKILL)
