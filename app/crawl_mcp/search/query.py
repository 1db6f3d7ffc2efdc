"""What is asked of a search, and what comes back."""

from dataclasses import dataclass
from typing import Any, Literal

from crawl_mcp.errors import CrawlError
from crawl_mcp.search.regions import Region

Kind = Literal["text", "news", "images", "videos", "books"]
SafeSearch = Literal["on", "moderate", "off"]
TimeLimit = Literal["d", "w", "m", "y"]

Hit = dict[str, Any]

PERIODS: dict[TimeLimit, str] = {"d": "day", "w": "week", "m": "month", "y": "year"}


@dataclass(frozen=True, slots=True)
class SearchRequest:
    kind: Kind
    text: str
    region: Region | None = None
    safesearch: SafeSearch = "moderate"
    timelimit: TimeLimit | None = None
    max_results: int = 10
    image_filters: tuple[tuple[str, str], ...] = ()  # size, color, type_image and layout

    @property
    def filters(self) -> frozenset[str]:
        """The filters that an engine must support. Moderate safesearch is every engine's default."""
        chosen = {
            "region": self.region,
            "safesearch": self.safesearch != "moderate",
            "timelimit": self.timelimit,
            **dict(self.image_filters),
        }
        return frozenset(name for name, value in chosen.items() if value)


@dataclass(frozen=True, slots=True)
class SearchResults:
    hits: list[Hit]
    engines: list[str]  # those that answered
    warning: str | None = None  # why there may be more to find than this
    cached: bool = False


class SearchFailedError(CrawlError):
    """No engine gave an answer."""
