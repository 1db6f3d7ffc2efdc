"""Tells when two URLs name the same page."""

import re

from yarl import URL

from crawl_mcp.urls import is_route, site_of

_INDEX_PAGE = re.compile(r"/(?:index|default)\.(?:html?|php|aspx?|jsp)$", re.IGNORECASE)
_TRACKING = re.compile(
    r"utm_\w+|[gd]clid|[gw]braid|(?:fb|ms|y|tw|tt)clid|msclkid|mc_[ce]id|igshid|_ga|_gl|_hs(?:enc|mi)"
    r"|mkt_tok|ref_src|spm|srsltid|phpsessid|jsessionid",
    re.IGNORECASE,
)


def page_key(url: URL) -> str:
    """Equal for URLs that name the same page."""
    path = _INDEX_PAGE.sub("/", url.path_safe).rstrip("/")
    query = sorted(pair for pair in url.query.items() if not _TRACKING.fullmatch(pair[0]))
    key = site_of(url) + path
    if query:
        key += "?" + URL.build(query=query).raw_query_string
    if is_route(url.fragment) and (route := url.fragment.strip("!/")):
        key += "#" + route
    return key
