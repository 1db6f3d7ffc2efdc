"""How the server presents itself to sites, over plain HTTP and in the browser."""

from multidict import CIMultiDict
from yarl import URL

from crawl_mcp import __version__
from crawl_mcp.urls import is_secure

ROBOTS_AGENT = "crawl-mcp"
# For APIs, which ask their clients to name themselves.
APP_USER_AGENT = f"{ROBOTS_AGENT}/{__version__}"

# Many sites refuse or strip down a reply to anything that does not look like a current browser.
CHROME_VERSION = "156"
USER_AGENT = (
    "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) "
    f"Chrome/{CHROME_VERSION}.0.0.0 Safari/537.36"
)
# Chromium derives the first brand from its version, so change the two together.
BRANDS = (("Not:A-Brand", "8"), ("Chromium", CHROME_VERSION))
# The nearest of curl_cffi's profiles. A test compares its handshake with Chromium's.
CURL_PROFILE = "chrome154"

ACCEPT_MARKDOWN = "text/markdown,text/html;q=0.9,application/xhtml+xml;q=0.9,*/*;q=0.8"

_CLIENT_HINTS = {
    "sec-ch-ua": ", ".join(f'"{brand}";v="{version}"' for brand, version in BRANDS),
    "sec-ch-ua-mobile": "?0",
    "sec-ch-ua-platform": '"Linux"',
}
_ACCEPTED = {"Accept-Encoding": "gzip, deflate, br, zstd", "Accept-Language": "en-US,en;q=0.9"}
# In Chromium's order, which bot checks compare.
_NAVIGATION = {
    "Upgrade-Insecure-Requests": "1",
    "User-Agent": USER_AGENT,
    "Accept": "text/html,application/xhtml+xml,application/xml;q=0.9,image/jxl,image/avif,image/webp,"
    "image/apng,*/*;q=0.8,application/signed-exchange;v=b3;q=0.7",
    "Sec-Fetch-Site": "none",
    "Sec-Fetch-Mode": "navigate",
    "Sec-Fetch-User": "?1",
    "Sec-Fetch-Dest": "document",
    **_ACCEPTED,
}
_ACCEPT_HTML = "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8"


def names_chrome(user_agent: str) -> bool:
    return " Chrome/" in user_agent


def request_headers(url: URL, user_agent: str, *, as_chrome: bool) -> CIMultiDict[str]:
    """The default headers that go with this user agent. `as_chrome` is for the client with Chrome's handshake."""
    if not names_chrome(user_agent):
        return CIMultiDict({"User-Agent": user_agent, "Accept": _ACCEPT_HTML, **_ACCEPTED})
    hints = _CLIENT_HINTS if user_agent == USER_AGENT and is_secure(url) else {}
    headers = CIMultiDict({**hints, **_NAVIGATION, "User-Agent": user_agent})
    if not as_chrome:
        # Chrome's own list invites image formats that we cannot read.
        headers["Accept"] = _ACCEPT_HTML
    return headers
