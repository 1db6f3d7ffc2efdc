"""What a tool is, what it is given and what it gives back."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from crawl_mcp.answer.page_object import Json
from crawl_mcp.crawl.sinks import Progress
from crawl_mcp.deadline import Deadline
from crawl_mcp.models import Image
from crawl_mcp.services import Services
from crawl_mcp.tools.arguments import Arguments

A = TypeVar("A", bound=Arguments)


@dataclass(frozen=True, slots=True)
class Call:
    services: Services
    deadline: Deadline
    progress: Progress


@dataclass(frozen=True, slots=True)
class Reply:
    data: Json | list[Json]
    images: tuple[Image, ...] = ()


@dataclass(frozen=True)
class Tool(Generic[A]):
    name: str
    title: str
    description: str
    arguments: type[A]
    run: Callable[[A, Call], Awaitable[Reply]]
    read_only: bool = True
    destructive: bool = False


AnyTool = Tool[Any]
