"""Requests to a site's interface through the guarded client, within the quota that the site states."""

import math
import time
from dataclasses import dataclass, field

from yarl import URL

from crawl_mcp.deadline import Deadline
from crawl_mcp.models import Response
from crawl_mcp.net.client import HttpClient
from crawl_mcp.readers.reader import ReaderError

# For a refusal that names no time. GitHub asks for at least a minute.
DEFAULT_PAUSE_S = 60
_MAX_PAUSE_S = 86_400


class Quota:
    """Remembers until when a site has asked not to be called."""

    def __init__(self) -> None:
        self._paused_until = 0.0

    def pause(self, seconds: float) -> None:
        self._paused_until = max(self._paused_until, time.monotonic() + min(seconds, _MAX_PAUSE_S))

    def check(self) -> None:
        if (left_s := self._paused_until - time.monotonic()) > 0:
            raise ReaderError(f"The site's quota allows no request for another {math.ceil(left_s)} s.")


@dataclass(frozen=True, slots=True)
class Api:
    http: HttpClient
    user_agent: str
    quota: Quota = field(default_factory=Quota)

    async def get(self, url: URL, deadline: Deadline, accept: str = "application/json") -> Response:
        """The reply, whatever its status. It is never retried, since retrying a quota error gets a client banned."""
        self.quota.check()
        async with self.http.visit(
            url, deadline, {"Accept": accept, "User-Agent": self.user_agent}.items()
        ) as visit:
            visit.retries = False
            return await visit.get(url)


def require_ok(response: Response) -> Response:
    if response.status != 200:
        raise ReaderError(f"{URL(response.url).host} answered HTTP {response.status}.")
    return response
