"""A cookie jar that follows RFC 6265 and belongs to no HTTP library.

aiohttp's own jar cannot be exported with its host-only flags, and knows no public suffixes.
"""

import re
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from http.cookiejar import parse_ns_headers  # type: ignore[attr-defined]
from ipaddress import ip_address
from typing import Literal

from yarl import URL

from crawl_mcp.urls import is_public_suffix, is_secure

# Chromium's limits.
MAX_COOKIES = 3000
MAX_COOKIE_CHARS = 4096
MAX_AGE_S = 400 * 86_400

SameSite = Literal["Strict", "Lax", "None"]
CookieKey = tuple[str, str, str]

_SAME_SITE: dict[str, SameSite] = {"strict": "Strict", "none": "None"}
_CONTROL_CHARACTER = re.compile(r"[\x00-\x1f\x7f]")


@dataclass(frozen=True, slots=True)
class Cookie:
    name: str
    value: str = field(repr=False)
    domain: str  # with a leading dot if subdomains get it too, as Chromium writes it
    path: str = "/"
    expires_at: int | None = None
    secure: bool = False
    http_only: bool = False
    same_site: SameSite = "Lax"

    @property
    def key(self) -> CookieKey:
        return self.name, self.domain, self.path

    @property
    def is_expired(self) -> bool:
        return self.expires_at is not None and self.expires_at <= time.time()

    def is_sent_to(self, url: URL) -> bool:
        host, path = _host(url), url.raw_path
        in_domain = f".{host}".endswith(self.domain) if self.domain.startswith(".") else host == self.domain
        in_path = path == self.path or path.startswith(self.path.removesuffix("/") + "/")
        return in_domain and in_path and (is_secure(url) or not self.secure)


class CookieJar:
    def __init__(self, cookies: Iterable[Cookie] = ()) -> None:
        self._cookies: dict[CookieKey, Cookie] = {}
        self.replace_all(cookies)

    def __iter__(self) -> Iterator[Cookie]:
        return (cookie for cookie in self._cookies.values() if not cookie.is_expired)

    def replace_all(self, cookies: Iterable[Cookie]) -> None:
        self._cookies = {cookie.key: cookie for cookie in cookies}

    def header_for(self, url: URL, given: str = "") -> str:
        """The Cookie header of a request, or "" for none. `given` is the caller's own Cookie header."""
        sent = sorted((cookie for cookie in self if cookie.is_sent_to(url)), key=lambda it: -len(it.path))
        return merge_cookie_headers(given, "; ".join(f"{cookie.name}={cookie.value}" for cookie in sent))

    def receive(self, url: URL, set_cookie_lines: Iterable[str]) -> None:
        """Take a response's Set-Cookie lines. One that a browser would refuse is ignored."""
        for line in set_cookie_lines:
            if not (cookie := _parse(line, url)):
                continue
            if cookie.is_expired:
                self._cookies.pop(cookie.key, None)
            else:
                self._cookies[cookie.key] = cookie
            if len(self._cookies) > MAX_COOKIES:
                del self._cookies[next(iter(self._cookies))]


def merge_cookie_headers(given: str, from_site: str) -> str:
    """Both sets of cookies. Where the site has set one of the same name, its value is the newer."""
    given_pairs, site_pairs = (
        [pair.strip() for pair in header.split(";") if pair.strip()] for header in (given, from_site)
    )
    replaced = {pair.partition("=")[0] for pair in site_pairs}
    return "; ".join([pair for pair in given_pairs if pair.partition("=")[0] not in replaced] + site_pairs)


def _parse(line: str, url: URL) -> Cookie | None:
    if not (parsed := parse_ns_headers([line])):
        return None
    (name, value), *pairs = parsed[0]
    if value is None or len(name + value) > MAX_COOKIE_CHARS or _CONTROL_CHARACTER.search(name + value):
        return None
    attributes = {key.lower(): said for key, said in pairs}
    path = attributes.get("path") or ""
    cookie = Cookie(
        name,
        value,
        domain=_domain(attributes.get("domain") or "", _host(url)),
        path=path if path.startswith("/") else url.raw_path.rpartition("/")[0] or "/",
        expires_at=_expiry(attributes.get("max-age") or "", attributes.get("expires")),
        secure="secure" in attributes,
        http_only="httponly" in attributes,
        same_site=_SAME_SITE.get((attributes.get("samesite") or "").lower(), "Lax"),
    )
    return cookie if _may_be_set(cookie, url) else None


def _may_be_set(cookie: Cookie, url: URL) -> bool:
    if not cookie.domain or (cookie.secure and not is_secure(url)):
        return False
    if cookie.name.startswith("__Host-"):
        return cookie.secure and cookie.path == "/" and not cookie.domain.startswith(".")
    return cookie.secure or not cookie.name.startswith("__Secure-")


def _domain(attribute: str, host: str) -> str:
    """The cookie's domain, or "" if the host may not set a cookie for it."""
    domain = attribute.lower().removeprefix(".")
    if not domain:
        return host
    if _is_address(host) or "." not in domain or is_public_suffix(domain):
        return host if domain == host else ""
    return f".{domain}" if f".{host}".endswith(f".{domain}") else ""


def _expiry(max_age: str, expires: int | None) -> int | None:
    now = int(time.time())
    if re.fullmatch(r"-?[0-9]{1,30}", max_age):
        expires = now + int(max_age)
    return None if expires is None else min(int(expires), now + MAX_AGE_S)


def _host(url: URL) -> str:
    host = url.raw_host or ""
    return f"[{host}]" if ":" in host else host


def _is_address(host: str) -> bool:
    try:
        ip_address(host.strip("[]"))
    except ValueError:
        return False
    return True
