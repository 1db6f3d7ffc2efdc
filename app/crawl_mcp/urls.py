"""URLs as people type them and as servers expect them."""

import ipaddress
import re
from urllib.parse import quote, urljoin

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
_BROWSERS_DROP = dict.fromkeys(map(ord, "\t\r\n"))
_COPIED_ALONG = " \t\r\n\u00a0\u200b\u3000\ufeff"
_WRAPPERS = ("<>", '""', "''", "``")
_MARKDOWN_LINK = re.compile(r"\[[^\]]*\]\((\S+)\)")
_SENT_AS_IS = "%/:?@!$&'()*+,;=[]|~"


def parse_url(typed: str) -> URL:
    """An http(s) URL from what a caller typed. Escapes that are already there are left alone."""
    text = typed.strip(_COPIED_ALONG).translate(_BROWSERS_DROP)
    if text[:1] + text[-1:] in _WRAPPERS:
        text = text[1:-1].strip()
    if link := _MARKDOWN_LINK.fullmatch(text):
        text = link[1]
    if len(text) > MAX_URL_CHARS:
        raise CrawlError(
            ErrorCode.INVALID_URL, f"The URL is longer than the limit of {MAX_URL_CHARS:,} characters."
        )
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
    path = quote(verbatim.raw_path, safe=_SENT_AS_IS)
    if "/." in path:
        path = urljoin("http://host", f"/.{path}").removeprefix("http://host")
    return URL.build(
        scheme=checked.scheme,
        authority=checked.raw_authority.removesuffix(":80" if checked.scheme == "http" else ":443"),
        path=path,
        query_string=quote(verbatim.raw_query_string, safe=_SENT_AS_IS),
        fragment=quote(verbatim.raw_fragment, safe=_SENT_AS_IS + "#"),
        encoded=True,
    )


def resolve_link(base: str, reference: str) -> str | None:
    """The absolute form of a page's link, or None if it has none."""
    try:
        return urljoin(base, reference.strip().translate(_BROWSERS_DROP))
    except ValueError:
        return None


def without_credentials(url: str) -> str:
    return _USER_INFO.sub(r"\1", url)


def loggable(url: str) -> str:
    """The URL without the parts that carry secrets: credentials, path parameters, query and fragment."""
    address = _SECRET_TAIL.split(without_credentials(url.strip()), maxsplit=1)[0]
    return address[:_LOGGED_CHARS]


def as_asked(typed: str) -> str:
    """What a result may repeat of a URL that a caller typed."""
    return without_credentials(typed.strip()[: MAX_URL_CHARS + 1])


def is_route(fragment: str) -> bool:
    """In an app with a hash router, the fragment is the path."""
    return fragment.startswith(("/", "!"))


def without_section(url: str) -> str:
    """Drops a fragment that points into the page. One that a hash router reads names another page."""
    address, _, fragment = url.partition("#")
    return url if is_route(fragment) else address


def site_of(url: URL) -> str:
    """What two URLs of one site share: `www` and the scheme make no difference."""
    host = (url.raw_host or "").removeprefix("www.").rstrip(".")
    return host if url.is_default_port() else f"{host}:{url.port}"


def is_same_origin(home: URL, url: URL) -> bool:
    """Whether what is meant for `home` may go to `url`. Moving from http to https is no change of hands."""
    upgraded = url.scheme == "https" and url.is_default_port() and home.is_default_port()
    return url.raw_host == home.raw_host and (upgraded or (url.scheme, url.port) == (home.scheme, home.port))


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
