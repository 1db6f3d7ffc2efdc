"""Turns a page's links into the links that a crawl may follow. Pure, so that a long list can go to a worker."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache
from typing import Literal
from urllib.parse import unquote

from crawl_mcp.crawl.scope import SiteScope, page_url
from crawl_mcp.models import Link
from crawl_mcp.page_key import page_key
from crawl_mcp.urls import site_of, without_section

# Why a link is not read. The last six apply to links that are still queued when a crawl ends.
SkipReason = Literal[
    "robots",
    "excluded",
    "duplicate",
    "redirected",
    "same_text",
    "unsafe",
    "depth_limit",
    "answered",
    "page_limit",
    "request_limit",
    "deadline",
    "cancelled",
    "stopped",
]

_ORIGIN = re.compile(r"^[^/]*//[^/]*")
_SIGN_OUT = r"(?:log|sign)[ _-]?(?:out|off)|abmelden|ausloggen|d[ée]connexion|cerrar[ _-]sesi[oó]n"
_DESTROY = r"delete|remove|destroy|trash|unsubscribe|revoke|deactivate|l(?:ö|oe)schen|supprimer|eliminar"
_UNSAFE_URL = re.compile(
    rf"[/?&=_.-](?:do)?(?:{_SIGN_OUT})(?:[_-]?[a-z]+)?(?:\.\w+)?(?:[/?&=;#]|$)"
    rf"|[/?&=](?:{_DESTROY})(?:[_-][a-z]+|(?-i:[A-Z])[a-z]+|item|post|user|account|comment|all|selected)?"
    r"(?:\.(?:php|aspx?|jsp|do))?(?:[/?&=;#]|$)|\b(?:action|op|do|cmd)=del\b",
    re.IGNORECASE,
)
_UNSAFE_TEXT = re.compile(
    rf"\W*+(?:{_SIGN_OUT}|{_DESTROY}|退出(?:登录)?|登出|注销|删除|выйти|выход|удалить)(?:\W++\w++){{0,2}}\W*",
    re.IGNORECASE,
)
_ACCOUNT_URL = re.compile(
    r"[/?&=_-](?:(?:log|sign)[_-]?(?:in|on|up|out)|register|registration|(?:forgot|lost|reset)[_-]?password"
    r"|password[_-]?reset|cart|basket|checkout|wishlist|my[_-]?account|replytocom|(?:wp)?nonce)"
    r"(?:\.(?:php|aspx?|jsp|html?))?(?:[/?&=;]|$)",
    re.IGNORECASE,
)


class Tier(IntEnum):
    """A crawl reads all the links of one tier before any of the next."""

    NORMAL = 0
    UNLIKELY = 1  # sign-in and basket pages, and links like those that gave nothing new
    RECHECK = 2  # pages of a saved site that its refresh has found no link to


@dataclass(slots=True)
class CrawlLink:
    """Jobs store this, so a new field needs a default."""

    key: str  # equal for URLs that name the same page
    url: str
    depth: int = 0
    tier: Tier = Tier.NORMAL
    score: float = 0  # how likely the page is to give what the crawl is looking for
    near: bool = False  # under the entry page's folder
    is_next_page: bool = False
    label: str = ""  # what the site says of the page; kept only by a crawl that has a query
    required: bool = False  # read even past the crawl's limits
    skip: SkipReason | Literal["alias"] | None = None  # an alias is another address of a page that was read

    @property
    def priority(self) -> tuple[float, ...]:
        """Lowest first. With no scores, the order is breadth first."""
        return (self.tier, -self.score, self.depth, not self.is_next_page, not self.near)


def find_links(
    scope: SiteScope, links: Sequence[Link], next_page_url: str | None = None, signed_in: bool = False
) -> list[CrawlLink]:
    """One link for each page of the site that `links` lead to, in their order."""
    found: dict[str, CrawlLink] = {}
    for link in (*links, *([Link(next_page_url)] if next_page_url else ())):
        if link.feed or not (target := _target(scope, without_section(link.url))):
            continue
        key, url, near, wanted, tier = target
        crawl_link = found.get(key) or found.setdefault(key, CrawlLink(key, url, tier=tier, near=near))
        crawl_link.is_next_page |= link.url == next_page_url
        if not wanted:
            crawl_link.skip = "excluded"
        elif signed_in and (is_unsafe(url) or _UNSAFE_TEXT.fullmatch(link.text)):
            crawl_link.skip = "unsafe"
    return list(found.values())


def is_unsafe(address: str) -> bool:
    """Whether asking for the address may sign a visitor out, or delete something."""
    return bool(_UNSAFE_URL.search(url_words(address)))


def key_in(scope: SiteScope, address: str) -> str | None:
    """The key of the site's page at this address, if there is one."""
    target = _target(scope, without_section(address))
    return target and target[0]


def url_words(address: str) -> str:
    return unquote(_ORIGIN.sub("", address))


# A site's menus repeat the same addresses on every page.
@lru_cache(maxsize=5000)
def _target(scope: SiteScope, address: str) -> tuple[str, str, bool, bool, Tier] | None:
    url = page_url(address)
    if not url or site_of(url) != scope.site:
        return None
    tier = Tier.UNLIKELY if _ACCOUNT_URL.search(url.raw_path_qs) else Tier.NORMAL
    return page_key(url), str(url), scope.is_near(url), scope.is_wanted(url), tier
