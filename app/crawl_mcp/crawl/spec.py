"""What to crawl. A call, a job and the command line all describe a crawl with these values."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from crawl_mcp.crawl.scope import SiteScope
from crawl_mcp.models import ReadRequest

CrawlKind = Literal["site", "batch"]


@dataclass(frozen=True, slots=True)
class CrawlSpec:
    """Jobs store this, so a new field needs a default."""

    kind: CrawlKind
    urls: tuple[str, ...]  # a batch's URLs, or a site's entry page
    request: ReadRequest  # how to read each page; its own URL is not used
    pages: int
    depth: int | None = None  # None for no limit
    concurrent: int = 3
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    query: str | None = None

    @classmethod
    def batch(
        cls, urls: Sequence[str], request: ReadRequest, concurrent: int, query: str | None = None
    ) -> "CrawlSpec":
        return cls("batch", tuple(urls), request, len(urls), 0, concurrent, query=query)


@dataclass(frozen=True, slots=True)
class Site:
    """What the entry page showed about how to read the rest of a site."""

    landing: str  # where the entry page's redirects ended
    scope: SiteScope
    prefer_fast: bool = True
    crawl_delay_s: float = 0
