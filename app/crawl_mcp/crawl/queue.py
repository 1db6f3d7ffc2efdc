"""The links that a crawl has yet to read, in order of priority."""

import heapq
import re
from collections import deque
from collections.abc import Callable
from itertools import count

from crawl_mcp.crawl.links import CrawlLink

_HOST = re.compile(r"\s*(?:\w+://)?(?:[^/?#]*@)?(?:www\.)?([^/?#]*)", re.IGNORECASE)

_Entry = tuple[tuple[float, ...], int, CrawlLink]


def host_of(link: CrawlLink) -> str:
    """Works on any text, as a batch's URLs are not checked until they are read."""
    match = _HOST.match(link.url)
    return match[1].lower() if match else ""


class LinkQueue:
    def __init__(self, many_hosts: bool) -> None:
        self._many_hosts = many_hosts
        self._heap: list[_Entry] = []
        # Links that came up while their host was busy or paused.
        self._held: dict[str, deque[_Entry]] = {}
        # The valid entry of each queued link. Others stay where they are until they come up.
        self._entries: dict[str, _Entry] = {}
        self._order = count()

    def __len__(self) -> int:
        return len(self._entries)

    def __contains__(self, key: str) -> bool:
        return key in self._entries

    def put(self, link: CrawlLink) -> None:
        """Adds the link, or moves it if its priority has changed."""
        old = self._entries.get(link.key)
        if not old or old[0] != link.priority:
            entry = self._entries[link.key] = (link.priority, next(self._order), link)
            heapq.heappush(self._heap, entry)

    def remove(self, key: str) -> None:
        self._entries.pop(key, None)

    def keep_only_required(self) -> bool:
        """Returns whether any link is left."""
        self._entries = {key: entry for key, entry in self._entries.items() if entry[2].required}
        return bool(self._entries)

    def take(self, may_start: Callable[[CrawlLink], bool]) -> CrawlLink | None:
        """Removes and returns the best link if it may start. With many hosts, another host's may go ahead."""
        for host, held in list(self._held.items()):
            while held and not self._is_valid(held[0]):
                held.popleft()
            if not held:
                del self._held[host]
            elif may_start(held[0][2]):
                return self._entries.pop(held.popleft()[2].key)[2]
        while self._heap:
            entry = self._heap[0]
            if not self._is_valid(entry):
                heapq.heappop(self._heap)
            elif may_start(entry[2]):
                return self._entries.pop(heapq.heappop(self._heap)[2].key)[2]
            elif self._many_hosts:
                self._held.setdefault(host_of(entry[2]), deque()).append(heapq.heappop(self._heap))
            else:
                break
        return None

    def _is_valid(self, entry: _Entry) -> bool:
        return self._entries.get(entry[2].key) is entry
