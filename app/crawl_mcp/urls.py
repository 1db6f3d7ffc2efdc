"""URLs as people type them and as servers expect them."""

import ipaddress
import re
from contextlib import suppress
from functools import cache, lru_cache
from typing import Any
from urllib.parse import quote, unquote

from ada_url import join_url
from yarl import URL

from crawl_mcp.errors import CrawlError, ErrorCode

MAX_URL_CHARS = 16_384

Network = ipaddress.IPv4Network | ipaddress.IPv6Network

# A colon followed by a port number ends a host name, not a scheme.
_SCHEME = re.compile(r"([a-z][a-z0-9+.-]*):(?!\d+(?:[/?#]|$))", re.IGNORECASE)
_HOST_NAME = re.compile(r"[a-z0-9_-]{1,63}(?:\.[a-z0-9_-]{1,63})*\.?")
_USER_INFO = re.compile(r"^([^/?#]*//|)[^/?#]*@")
_SECRET_TAIL = re.compile(r"[;?#]")
_LOGGED_CHARS = 200
_TABS_AND_NEWLINES = dict.fromkeys(map(ord, "\t\r\n"))
_PADDING = " \t\r\n\u00a0\u200b\u3000\ufeff"
_QUOTE_PAIRS = ("<>", '""', "''", "``")
_MARKDOWN_LINK = re.compile(r"\[[^\]]*\]\((\S+)\)")
_BEFORE_QUERY = re.compile(r"[^?#]*")
_ESCAPED_NON_ASCII = re.compile(r"(?:%[89A-F][0-9A-F])+")
_SAFE_CHARACTERS = "%/:?@!$&'()*+,;=[]|~"


# One page's URL is parsed by the crawl, the reader, the cache and the signature.
@lru_cache(maxsize=512)
def parse_url(typed: str) -> URL:
    """An http(s) URL from what a caller typed. Escapes that are already there are left alone."""
    text = typed.strip(_PADDING).translate(_TABS_AND_NEWLINES)
    if text[:1] + text[-1:] in _QUOTE_PAIRS:
        text = text[1:-1].strip()
    if link := _MARKDOWN_LINK.fullmatch(text):
        text = link[1]
    if len(text) > MAX_URL_CHARS:
        raise CrawlError(
            ErrorCode.INVALID_URL, f"The URL is longer than the limit of {MAX_URL_CHARS:,} characters."
        )
    # Browsers read a backslash before the query as a slash.
    text = _BEFORE_QUERY.sub(lambda part: part[0].replace("\\", "/"), text, count=1)
    scheme = _SCHEME.match(text)
    if scheme and scheme[1].lower() not in ("http", "https"):
        raise CrawlError(
            ErrorCode.INVALID_URL, f"Only http and https URLs can be read, not '{scheme[1][:20]}:'."
        )
    try:
        return _encode(text if scheme else _with_scheme(text.removeprefix("//")))
    except ValueError:
        raise CrawlError(
            ErrorCode.INVALID_URL,
            f"{without_credentials(text)[:100]!r} is not a valid URL. Give one such as https://example.com/page.",
        ) from None


def _with_scheme(text: str) -> str:
    # As in a browser's address bar: local names, bare addresses and odd ports rarely speak TLS.
    url = URL(f"http://{text}")
    host = url.host or ""
    local = "." not in host or host.endswith(".localhost") or host.replace(".", "").isdigit()
    plain = url.explicit_port != 443 and (local or url.explicit_port is not None)
    return f"http://{text}" if plain else f"https://{text}"


def _encode(text: str) -> URL:
    checked, verbatim = URL(text), URL(text, encoded=True)
    host = checked.raw_host or ""
    if ":" in host:
        ipaddress.IPv6Address(host)
    elif not _HOST_NAME.fullmatch(host):
        raise ValueError(host)
    path = quote(verbatim.raw_path, safe=_SAFE_CHARACTERS)
    if "/." in path or "/%2e" in path.lower():
        path = join_url("http://host", f"http://host{path}").removeprefix("http://host")
    return URL.build(
        scheme=checked.scheme,
        authority=checked.raw_authority.removesuffix(":80" if checked.scheme == "http" else ":443"),
        path=path,
        query_string=quote(verbatim.raw_query_string, safe=_SAFE_CHARACTERS),
        fragment=quote(verbatim.raw_fragment, safe=_SAFE_CHARACTERS + "#"),
        encoded=True,
    )


def resolve_link(base: str, reference: str) -> str | None:
    """The absolute form of a page's link by the WHATWG URL standard, or None if it has none.

    Letters outside ASCII stay as the page wrote them, because their escapes are up to nine times as long.
    """
    try:
        url = join_url(base, reference.strip())
    except ValueError:
        return None
    return url if reference.isascii() else _ESCAPED_NON_ASCII.sub(_unescape_if_printable, url)


def _unescape_if_printable(escaped: re.Match[str]) -> str:
    with suppress(UnicodeDecodeError):
        if (text := unquote(escaped[0], errors="strict")).isprintable():
            return text
    return escaped[0]


def without_credentials(url: str) -> str:
    return _USER_INFO.sub(r"\1", url)


def loggable(url: str) -> str:
    """The URL without the parts that carry secrets: credentials, path parameters, query and fragment."""
    address = _SECRET_TAIL.split(without_credentials(url.strip()), maxsplit=1)[0]
    return address[:_LOGGED_CHARS]


def as_asked(typed: str) -> str:
    """A caller's URL as results repeat it: trimmed, and without credentials."""
    return without_credentials(typed.strip()[: MAX_URL_CHARS + 1])


def is_route(fragment: str) -> bool:
    """In an app with a hash router, the fragment is the path."""
    return fragment.startswith(("/", "!"))


def without_section(url: str) -> str:
    """Drops a fragment that points into the page. One that a hash router reads names another page."""
    address, _, fragment = url.partition("#")
    return url if is_route(fragment) else address


def site_of(url: URL) -> str:
    """The host and port, equal for two URLs of one site: `www` and the scheme make no difference."""
    host = (url.raw_host or "").removeprefix("www.").rstrip(".")
    return host if url.is_default_port() else f"{host}:{url.port}"


def registrable_domain(host: str) -> str:
    """The part of a host name that one owner holds, such as `example.co.uk`. An address is returned whole."""
    name = host.lower().rstrip(".")
    is_address = ":" in name or name.rpartition(".")[2].isdigit()
    return name if is_address else _public_suffixes().privatesuffix(name) or name


def is_public_suffix(host: str) -> bool:
    """Whether unrelated owners register names directly under this one, as with `co.uk` and `github.io`."""
    return bool(_public_suffixes().is_public(host))


@cache
def _public_suffixes() -> Any:
    from publicsuffixlist import PublicSuffixList

    return PublicSuffixList()


def is_same_origin(home: URL, url: URL) -> bool:
    """Whether headers meant for `home` may go to `url`. An upgrade from http to https counts as the same origin."""
    upgraded = url.scheme == "https" and url.is_default_port() and home.is_default_port()
    return url.raw_host == home.raw_host and (upgraded or (url.scheme, url.port) == (home.scheme, home.port))


def is_secure(url: URL) -> bool:
    """Browsers trust loopback as they do https, for secure cookies and client hints."""
    host = url.raw_host or ""
    try:
        return url.scheme == "https" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return f".{host}".endswith(".localhost")


def parse_allow_entry(entry: str) -> Network | str:
    """A range, or a host name in the form that it has on the wire."""
    try:
        return ipaddress.ip_network(entry.strip("[]"), strict=False)
    except ValueError:
        name = entry.lower().rstrip(".").encode("idna").decode()
    if _HOST_NAME.fullmatch(name) and not name.replace(".", "").isdigit():
        return name
    raise ValueError(
        f"{without_credentials(entry)!r} is not a host name, address or CIDR range; leave out any scheme or port"
    )
