"""What every search engine offers, and the ways in which one fails."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass

from crawl_mcp.errors import CrawlError, ErrorCode
from crawl_mcp.net.retry import retry_after_s
from crawl_mcp.search.query import Hit, SearchRequest

# DuckDuckGo sends its bot check with 202.
_BLOCKED_STATUSES = frozenset({202, 403, 418, 429})


FetchPage = Callable[[], Awaitable["ResultPage"]]


@dataclass(frozen=True, slots=True)
class ResultPage:
    """One page of an engine's results."""

    hits: list[Hit]
    next_page: FetchPage | None = None  # None if this page is known to be the last
    warning: str | None = None  # what the engine says is missing from it


class Engine(ABC):
    name: str
    timeout_s = 8
    # Too narrow to stand for the web, so it is asked only when no other engine has answered.
    last_resort = False

    @abstractmethod
    def supports(self, query: SearchRequest) -> bool:
        """Whether it would apply every filter of the query."""

    @abstractmethod
    async def fetch(self, query: SearchRequest) -> ResultPage:
        """The first page. A `CrawlError`'s message continues a sentence that starts with `name`."""


class BlockedError(CrawlError):
    """The engine refused this server, and should not be asked again for a while."""

    def __init__(self, how: str, wait_s: float | None = None) -> None:
        super().__init__(ErrorCode.SEARCH_BLOCKED, f"blocked the request ({how})")
        self.wait_s = wait_s


def check_status(status: int, headers: Mapping[str, str]) -> None:
    if status in _BLOCKED_STATUSES:
        raise BlockedError(f"HTTP {status}", retry_after_s(headers))
    if status != 200:
        raise CrawlError(ErrorCode.HTTP_ERROR, f"answered HTTP {status}")


def timed_out() -> CrawlError:
    return CrawlError(ErrorCode.TIMEOUT, "timed out")


def unreachable() -> CrawlError:
    return CrawlError(ErrorCode.CONNECT_FAILED, "was unreachable")


def unreadable() -> CrawlError:
    return CrawlError(ErrorCode.BROKEN_RESPONSE, "sent a reply that could not be read")
