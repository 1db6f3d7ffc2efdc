"""The one reader of Markdown: its blocks with their offsets, and the text that a person would see."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, Literal, NamedTuple

from pyromark import Options, events, events_with_range

Kind = Literal["heading", "paragraph", "bold", "code", "table", "list", "other"]

_OPTIONS = Options.ENABLE_TABLES
_KINDS: dict[str, Kind] = {
    "Heading": "heading",
    "Paragraph": "paragraph",
    "CodeBlock": "code",
    "Table": "table",
    "List": "list",
}
# A manual writes `<file>` for a placeholder. Real tags close, have attributes or are one of these.
_HTML_MARKUP = re.compile(
    r"<!--[^<>]*+>|<(?:/\w+|\w+\s+[\w-]+=[^<>]*+|br ?/?|[bip]|div|su[bp]|t[dhr])>", re.S
)
_LONE_CR = re.compile(rb"\r(?!\n)")
_INLINE_ENDS = ("Emphasis", "Strong", "Link", "Image")
_SEPARATORS = dict.fromkeys(map(ord, " \n-,|"))
_MAX_TITLE_CHARS = 100


class Block(NamedTuple):
    start: int
    end: int  # past the blank lines that follow, so blocks join to the whole text
    kind: Kind = "other"
    level: int = 0  # of a heading
    title: str = ""  # of a heading
    parts: tuple[int, ...] = ()  # where a list's items or a table's rows start


class VisibleText(NamedTuple):
    text: str
    link_share: float  # how much of it is the text of links


def split_blocks(markdown: str) -> list[Block]:
    """The top-level blocks, as CommonMark with tables defines them."""
    data = _LONE_CR.sub(b"\n", markdown.encode(errors="replace"))
    offsets = _CharOffsets(data)
    starts: list[int] = []
    details: list[tuple[Kind, int, str, tuple[int, ...]]] = []
    for tag, start, end, children in _top_level(data.decode()):
        # A block starts with its line, so that indented code keeps its indent.
        at = offsets.of_line(start)
        if starts and at == starts[-1]:
            continue
        kind, level, title = _KINDS.get(_name(tag), "other"), 0, ""
        parts: tuple[int, ...] = ()
        if kind == "heading" and (title := _title(data[start:end][:2000].decode(errors="ignore"))):
            level = int(tag["Heading"]["level"][1])
        elif kind in ("list", "table"):
            parts = tuple(offsets.of_line(part) for part in children[kind == "table" :])
        elif kind == "paragraph" and _is_all_bold(data[start:end]):
            kind = "bold"
        starts.append(at)
        details.append((kind, level, title, parts))
    if markdown and starts[:1] != [0]:
        starts.insert(0, 0)
        details.insert(0, ("other", 0, "", ()))
    ranges = pairwise([*starts, len(markdown)])
    return [Block(start, end, *detail) for (start, end), detail in zip(ranges, details, strict=True)]


def visible_text(markdown: str) -> VisibleText:
    """Without markup and link targets. Code is left exactly as it is."""
    pieces: list[str] = []
    linked: list[str] = []
    in_link = False
    event: Any
    for event in events(markdown.encode(errors="replace").decode(), options=_OPTIONS):
        ((name, value),) = ((event, ""),) if isinstance(event, str) else event.items()
        if name in ("Text", "Code"):
            pieces.append(value)
            if in_link:
                linked.append(value)
        elif name in ("Html", "InlineHtml"):
            pieces.append(_HTML_MARKUP.sub(" ", value))
        elif name == "Start":
            in_link = in_link or _name(value) == "Link"
            if value == "Item":
                pieces.append("\n")
        elif value not in _INLINE_ENDS:
            pieces.append("\n")
        elif value == "Link":
            in_link = False
    text = "".join(pieces).strip()
    link_chars = len("".join(linked).translate(_SEPARATORS))
    return VisibleText(text, link_chars / max(len(text.translate(_SEPARATORS)), 1) if link_chars else 0.0)


def plain_text(markdown: str) -> str:
    return visible_text(markdown).text


def _top_level(markdown: str) -> Iterator[tuple[Any, int, int, list[int]]]:
    """Each top-level block's tag and range of bytes, and where the elements directly inside it start."""
    has_front_matter = markdown.startswith(("---\n", "---\r\n"))
    options = _OPTIONS | Options.ENABLE_YAML_STYLE_METADATA_BLOCKS if has_front_matter else _OPTIONS
    depth = 0
    children: list[int] = []
    tag = None
    event: Any
    for event, span in events_with_range(markdown, options=options):
        if "Start" in event:
            if depth == 0:
                tag, children = event["Start"], []
            elif depth == 1:
                children.append(span["start"])
            depth += 1
        elif "End" in event:
            depth -= 1
            if depth == 0:
                yield tag, span["start"], span["end"], children
        elif depth == 0:
            yield event, span["start"], span["end"], []


def _name(tag: Any) -> str:
    return tag if isinstance(tag, str) else str(next(iter(tag)))


def _is_all_bold(paragraph: bytes) -> bool:
    """Several terms that share a definition may stand on several lines."""
    return paragraph.startswith(b"**") and all(
        line.rstrip().endswith(b"**") for line in paragraph.splitlines()
    )


def _title(heading: str) -> str:
    title = " ".join(plain_text(heading).split())
    return title if len(title) <= _MAX_TITLE_CHARS else title[: _MAX_TITLE_CHARS - 1] + "…"


class _CharOffsets:
    """The parser counts bytes and callers count characters. Offsets must be asked for in rising order."""

    def __init__(self, data: bytes) -> None:
        self._data = data
        self._bytes = self._chars = 0

    def of_line(self, byte: int) -> int:
        """Where the line that holds this byte starts."""
        byte = max(self._data.rfind(b"\n", self._bytes, byte) + 1, self._bytes)
        self._chars += len(self._data[self._bytes : byte].decode())
        self._bytes = byte
        return self._chars
