"""One Chromium process, with the Playwright driver that runs it."""

import asyncio
import os
import sys
from contextlib import suppress

import structlog
from playwright.async_api import Browser, Error, Playwright, async_playwright

from crawl_mcp.browser.locate import HOW_TO_GET_ONE
from crawl_mcp.browser.memory import limit_page_memory
from crawl_mcp.browser.user_agent import LANGUAGES
from crawl_mcp.errors import CrawlError, ErrorCode

LAUNCH_TIMEOUT_S = 30
CLOSE_TIMEOUT_S = 5
MAX_SCRIPT_HEAP_MB = 512

_FEATURES = (
    # Playwright's own, as this list replaces the one that it gives.
    *("CDPScreenshotNewSurface", "SkipListAccountsWithoutGaiaCookies"),
    # A tab's next page from the same site gets a new document without a new frame and compositor.
    "RenderDocument:level/subframe",
    # On Linux the network process has no sandbox, so it costs time and memory and protects nothing.
    *(["NetworkServiceInProcess2"] if sys.platform == "linux" else []),
)
_FLAGS = (
    # Pages go through their proxy. Whatever does not, such as DNS prefetching, gets nowhere.
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--disable-quic",
    # The headless shell obeys only the first of these, and full Chromium only the second.
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--block-new-web-contents",
    "--disable-blink-features=AutomationControlled",
    "--disable-gpu",
    f"--enable-features={','.join(_FEATURES)}",
    f"--js-flags=--max-old-space-size={MAX_SCRIPT_HEAP_MB}",
)
# Everything else in the server's environment may be a secret.
_PASSED_ON = (
    *("PATH", "HOME", "LANG", "TZ", "TMPDIR", "LD_LIBRARY_PATH", "CHROME_DEVEL_SANDBOX"),
    *("XDG_", "LC_", "FONTCONFIG_"),
    *("SYSTEMROOT", "WINDIR", "TEMP", "TMP", "LOCALAPPDATA", "USERPROFILE"),
)

log = structlog.get_logger()


class Chromium:
    def __init__(self, driver: Playwright, browser: Browser) -> None:
        self.browser = browser
        self._driver = driver
        self._watchdog = asyncio.create_task(limit_page_memory(browser))

    async def aclose(self) -> None:
        self._watchdog.cancel()
        with suppress(Error, TimeoutError):
            await asyncio.wait_for(self.browser.close(), CLOSE_TIMEOUT_S)
        await _stop(self._driver)


class Launcher:
    """Starts Chromium in its sandbox, and remembers a host that does not permit one."""

    def __init__(self, executable: str, user_agent: str) -> None:
        # A tab's override does not reach shared workers, and Playwright's own blanks the hints of other workers.
        self._flags = (*_FLAGS, f"--user-agent={user_agent}", f"--accept-lang={LANGUAGES}")
        self._executable = executable
        self._sandboxed = True

    async def launch(self) -> Chromium:
        driver = None
        # The driver takes options only from our environment. This one saves 30 MB, at no cost in time.
        os.environ.setdefault("NODE_OPTIONS", "--max-semi-space-size=1")
        try:
            driver = await async_playwright().start()
            return Chromium(driver, await self._launch_safest(driver))
        except BaseException as error:
            if driver:
                await _stop(driver)
            if not isinstance(error, Exception):
                raise
            log.error("browser_launch_failed", executable=self._executable, cause=str(error)[-2000:])
            raise CrawlError(
                ErrorCode.BROWSER_UNAVAILABLE,
                f"The browser could not be started; the server's log has the cause. {HOW_TO_GET_ONE}",
            ) from error

    async def _launch_safest(self, driver: Playwright) -> Browser:
        try:
            return await self._launch(driver, self._sandboxed)
        except Error as error:
            # Playwright repeats the command line, which says "sandbox" only when it is turned off.
            if not self._sandboxed or "sandbox" not in str(error).lower():
                raise
        browser = await self._launch(driver, sandboxed=False)
        self._sandboxed = False
        log.warning(
            "browser_sandbox_off",
            advice="Chromium's sandbox needs a user other than root, and unprivileged user namespaces.",
        )
        return browser

    async def _launch(self, driver: Playwright, sandboxed: bool) -> Browser:
        return await driver.chromium.launch(
            executable_path=self._executable,
            chromium_sandbox=sandboxed,
            args=self._flags,
            env={name: value for name, value in os.environ.items() if _is_passed_on(name)},
            timeout=LAUNCH_TIMEOUT_S * 1000,
            # The server drains its calls on a signal, and closes the browser after them.
            handle_sigint=False,
            handle_sigterm=False,
        )


def _is_passed_on(name: str) -> bool:
    return name in _PASSED_ON or name.partition("_")[0] + "_" in _PASSED_ON


async def _stop(driver: Playwright) -> None:
    with suppress(Error, TimeoutError):
        await asyncio.wait_for(driver.stop(), CLOSE_TIMEOUT_S)
