"""What a site reader is, and what it is given."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from yarl import URL

from crawl_mcp.deadline import Deadline
from crawl_mcp.errors import CrawlError, ErrorCode
from crawl_mcp.models import Page, Response
from crawl_mcp.readers.article import Article

ExtractPage = Callable[[Response], Awaitable[Page]]


@dataclass(frozen=True, slots=True)
class Reading:
    url: URL
    deadline: Deadline
    extract_page: ExtractPage  # the ordinary extraction, for a file of any format


class Reader(ABC):
    name: str

    @abstractmethod
    def matches(self, url: URL) -> bool:
        """Whether the URL names something that this reader can read. Makes no request."""

    @abstractmethod
    async def read(self, reading: Reading) -> Article | Page:
        """Whatever it raises, the URL is then read as an ordinary page."""


class ReaderError(CrawlError):
    """The site's interface gave no usable answer."""

    def __init__(self, message: str) -> None:
        super().__init__(ErrorCode.HTTP_ERROR, message)
