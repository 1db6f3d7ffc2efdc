"""What a caller may ask of a page, and what comes of it. Importing this does not import Playwright."""

from dataclasses import dataclass, field
from typing import Literal

from crawl_mcp.errors import CrawlError
from crawl_mcp.models import Response

MAX_STEPS = 20
MAX_WAIT_S = 15
MAX_SCREENS = 30

Verb = Literal["click", "fill", "press", "scroll", "wait", "goto"]


@dataclass(frozen=True, slots=True)
class Step:
    verb: Verb
    target: str | None = None
    text: str = field(default="", repr=False)  # what to fill in or press; it may be a password
    amount: float = 0  # screens to scroll, or seconds to wait


@dataclass(slots=True)
class BrowseResult:
    """Where the steps led. After a failure, it holds the page as it stood."""

    response: Response
    steps_done: int = 0
    failure: CrawlError | None = None
    controls: list[str] = field(default_factory=list)
    dialogs: list[str] = field(default_factory=list)
    file_url: str | None = None  # where a step led to something other than a web page
    screenshot: bytes | None = None
    session_error: CrawlError | None = None  # why the session lacks what the steps changed
