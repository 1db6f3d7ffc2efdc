"""The place in a list that a URL names."""

import re
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import parse_qsl, urlsplit

from crawl_mcp.urls import is_route

_PAGE_NAMES = "page|paged|pg|pagina|seite|strona|sayfa"
_PAGE_PARAMETER = re.compile(
    rf"(?:\w*[_-]|cur|current)?(?:{_PAGE_NAMES})(?:[_-]?(?:no|nr|num|number|index))?(?<!per.page)|pagen_\d"
    r"|page\[number\]",
    re.IGNORECASE,
)
_PAGE_IN_PATH = re.compile(
    rf"(?<!comment)[/_-](?:{_PAGE_NAMES})[/_-]?(\d{{1,6}})(?=/|$|\.\w+$)", re.IGNORECASE
)
_PATH_ENDING = re.compile(r"(?:/(?:index|default))?\.\w{3,5}$|/$")
_POSITION = re.compile(r"\d{1,6}")
_NOT_POSITION = re.compile("limit|size|per|count|show|rows|max|view|sort|order|year|month|id$", re.IGNORECASE)


class PageAddress(NamedTuple):
    """A URL, with its page number taken out."""

    host: str
    path: str
    query: frozenset[tuple[str, str]]
    number: int | None

    @staticmethod
    @lru_cache(maxsize=16)  # Each candidate for the next page is asked about several times.
    def of(url: str) -> "PageAddress":
        parts = urlsplit(url)
        route = urlsplit(parts.fragment.lstrip("!/")) if is_route(parts.fragment) else None
        path, query = (f"{parts.path}#/{route.path}", route.query) if route else (parts.path, parts.query)
        numbers = _PAGE_IN_PATH.findall(path)
        others = []
        for name, value in parse_qsl(query):
            if value.isdecimal() and len(value) < 7 and _PAGE_PARAMETER.fullmatch(name):
                numbers.append(value)
            else:
                others.append((name, value))
        path = _PATH_ENDING.sub("", _PAGE_IN_PATH.sub("", path))
        host = (parts.hostname or "").removeprefix("www.")
        return PageAddress(host, path, frozenset(others), int(numbers[0]) if numbers else None)

    def step_to(self, other: "PageAddress") -> int:
        """By how much `other` changes one number in the query, whatever its name. 0 if it differs in more."""
        changed = other.query - self.query
        if len(changed) != 1 or other._replace(query=self.query) != self:
            return 0
        ((name, value),) = changed
        now = dict(self.query).get(name, "1")
        is_position = (
            _POSITION.fullmatch(value) and _POSITION.fullmatch(now) and not _NOT_POSITION.search(name)
        )
        if not is_position or any(key != name for key, _ in self.query - other.query):
            return 0
        step = int(value) - int(now)
        # An offset is a multiple of the page size, counted from 0 or 1. The id of the next article is not.
        return step if step and int(value) % abs(step) <= 1 else 0
