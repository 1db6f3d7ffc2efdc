"""Marks the pages of one batch or crawl, which may follow one another in the same tab.

A new tab starts a renderer process and an empty cache, which is most of what a page costs.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field


@dataclass(eq=False)
class Series:
    slowest_answer_ms: dict[str, float] = field(default_factory=dict)  # for the last page of each origin
    on_end: set[Callable[["Series"], None]] = field(default_factory=set)


current_series: ContextVar[Series | None] = ContextVar("series", default=None)
# If it is set, it is called for each request that a rendered page sends over the network.
on_page_request: ContextVar[Callable[[], None] | None] = ContextVar("on_page_request", default=None)


@contextmanager
def page_series() -> Iterator[None]:
    """For what this task, and those that it starts, render within the block."""
    series = Series()
    token = current_series.set(series)
    try:
        yield
    finally:
        current_series.reset(token)
        for callback in series.on_end:
            callback(series)
