"""Tells when two URLs name the same page."""

import re
from urllib.parse import quote, unquote_to_bytes

from yarl import URL

from crawl_mcp.urls import is_route, site_of

_INDEX_PAGE = re.compile(r"/(?:index|default)\.(?:html?|php|aspx?|jsp)$", re.IGNORECASE)
_TRACKING = (
    r"utm_\w+|[gd]clid|[gw]braid|(?:fb|ms|y|tw|tt)clid|msclkid|mc_[ce]id|igshid|_ga|_gl|_hs(?:enc|mi)"
    r"|mkt_tok|ref_src|spm|srsltid|(?:php|j|asp)sess(?:ion)?id\w*|oscsid|zenid|cfid|cftoken"
)
# These names also number stories and conference sessions, so only a value that looks like a token counts.
_SESSION = r"(?:s|sid|sess(?:ion)?(?:[_-]?id)?)=(?=[^&]*\d)(?=[^&]*[a-z])[a-z0-9]{16,}"
_IGNORED_PARAMETER = re.compile(rf"(?:{_TRACKING})(?:=.*)?|{_SESSION}", re.IGNORECASE)
# Java and ASP.NET put the session in the path when they doubt that cookies work.
_SESSION_IN_PATH = re.compile(
    r";(?:jsessionid|phpsessid|sid)=[^/;]*|/\((?:[A-Z]\([\w-]+\))+\)(?=/)", re.IGNORECASE
)


def page_key(url: URL) -> str:
    """Equal for URLs that name the same page."""
    path = _INDEX_PAGE.sub("/", _SESSION_IN_PATH.sub("", url.raw_path)).rstrip("/")
    key = site_of(url) + ("/".join(map(_normalized, path.split("/"))) if "%" in path else path)
    pairs = (
        pair for pair in url.raw_query_string.split("&") if pair and not _IGNORED_PARAMETER.fullmatch(pair)
    )
    if query := sorted(map(_normalized_pair, pairs)):
        key += "?" + "&".join(query)
    if is_route(url.raw_fragment) and (route := _normalized(url.raw_fragment.strip("!/"))):
        key += "#" + route
    return key


def _normalized_pair(pair: str) -> str:
    name, _, value = pair.replace("+", " ").partition("=")
    return f"{_normalized(name)}={_normalized(value)}"


def _normalized(part: str) -> str:
    # As bytes, because escapes can be in any encoding, and decoding them as UTF-8 would merge different pages.
    return quote(unquote_to_bytes(part), safe="!$'()*+,;:@")
