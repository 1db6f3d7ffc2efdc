"""Markdown's syntax, around text that is finished already.

markdownify's `convert_*` methods write emphasis, code and quotations. Its own parse and walk are not used, as they
are slow and recursive. Links, images, headings, list items and cells take nothing but the formats here.
"""

import re
from collections.abc import Callable
from functools import lru_cache

from bs4 import Tag
from markdownify import MarkdownConverter

RULE = "---"
_SHORT_CHARS = 40
_BACKTICKS = re.compile("`{3,}")
_LINE_AFTER_FIRST = re.compile(r"\n(?=.)")
_SPACES = re.compile(r"[\t \r\n]+")
_CONVERTER = MarkdownConverter(code_language_callback=lambda block: block.get("language"))
_CONVERSIONS: dict[str, tuple[Callable[[Tag, str, set[str]], str], Tag]] = {
    tag: (getattr(_CONVERTER, f"convert_{tag}"), Tag(name=tag))
    for tag in ("b", "em", "del", "code", "q", "blockquote", "pre")
}


def element(tag: str, text: str) -> str:
    """Emphasis, inline code or a quotation."""
    return _convert_short(tag, text) if len(text) <= _SHORT_CHARS else _convert(tag, text)


def _convert(tag: str, text: str) -> str:
    convert, empty = _CONVERSIONS[tag]
    return convert(empty, text, set()).strip("\n")


# A manual sets the same few names in code over and over.
_convert_short = lru_cache(maxsize=2048)(_convert)


def code_block(code: str, language: str) -> str:
    convert, _ = _CONVERSIONS["pre"]
    block = convert(Tag(name="pre", attrs={"language": language}), code, set()).strip("\n")
    # markdownify's fence is always three long, which a fence within the code would close.
    extra = "`" * (max(map(len, _BACKTICKS.findall(code)), default=2) - 2)
    return f"{extra}{block}{extra}"


def link(text: str, url: str) -> str:
    text = text.strip()
    return f"<{url}>" if text.replace(r"\_", "_") == url else f"[{text}]({url})"


def image(alt: str, url: str) -> str:
    return f"![{alt}]({url})"


def heading(level: int, text: str) -> str:
    return f"{'#' * min(level, 6)} {_SPACES.sub(' ', text.strip())}"


def list_item(text: str, number: int | None) -> str:
    bullet = "- " if number is None else f"{number}. "
    return bullet + _LINE_AFTER_FIRST.sub("\n" + " " * len(bullet), text.strip())


def table_row(cells: list[str]) -> str:
    return "|" + "".join(f" {text.strip()} |" if text else " |" for text in cells)
