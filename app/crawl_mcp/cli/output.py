"""Printing what sites wrote."""

import re
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import TextIO

from pydantic_core import to_json

# A terminal would take these for commands.
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def say(text: str) -> None:
    _write(sys.stdout, text)


def say_json(value: object) -> None:
    _write(sys.stdout, to_json(value, indent=2).decode())


def say_page(page: Mapping[str, object]) -> None:
    """One of several, after a comment with its URL."""
    say(f"<!-- {page['url']} -->\n\n{page['markdown'] or page['error'] or ''}\n\n")


def warn(text: str) -> None:
    _write(sys.stderr, text)


def _write(stream: TextIO, text: str) -> None:
    if stream.isatty():
        stream.write(_CONTROL.sub("", text) + "\n")
    else:
        stream.buffer.write(text.encode(errors="replace") + (b"" if text.endswith("\n") else b"\n"))
    stream.flush()


@contextmanager
def progress_bar(total: int) -> Iterator[Callable[[], None]]:
    """Yields the function that counts a page. Only a terminal is shown anything."""
    if not sys.stderr.isatty():
        yield lambda: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

    columns = ("Pages", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("", total=total)
        yield lambda: bar.advance(task)
