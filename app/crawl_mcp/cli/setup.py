"""What the one-off commands share: the tools' own argument checks, and services of their own."""

from argparse import Namespace
from contextlib import AbstractAsyncContextManager
from typing import TypeVar

from crawl_mcp.errors import CrawlError, ErrorCode
from crawl_mcp.services import Services, open_services
from crawl_mcp.settings import Settings
from crawl_mcp.tools.arguments import Arguments
from crawl_mcp.workers.pool import WorkerPool

A = TypeVar("A", bound=Arguments)


def tool_arguments(kind: type[A], args: Namespace, **extra: object) -> A:
    headers = [line.partition(":") for line in getattr(args, "header", [])]
    if not all(colon for _, colon, _ in headers):
        raise CrawlError(ErrorCode.INVALID_ARGUMENT, "Give each --header as 'Name: value'.")
    given = vars(args) | {"headers": {name: value for name, _, value in headers}} | extra
    return kind.parse({name: value for name, value in given.items() if name in kind.model_fields})


def own_services(
    settings: Settings, workers: WorkerPool | None = None, session: str | None = None
) -> AbstractAsyncContextManager[Services]:
    """For a command that keeps nothing, and reads nothing twice. It needs Redis only for a session kept there."""
    return job_services(settings if session else settings.model_copy(update={"redis_url": None}), workers)


def job_services(settings: Settings, workers: WorkerPool | None) -> AbstractAsyncContextManager[Services]:
    """For a command that works on the same jobs and sessions as the server."""
    return open_services(settings.model_copy(update={"cache_mb": 0}), serving=False, workers=workers)
