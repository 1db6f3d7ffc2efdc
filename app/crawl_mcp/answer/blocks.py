"""The one reader of Markdown: its blocks with their offsets, and the text that a person would see."""

import re
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from pyromark import Options, events, events_with_range

Kind = Literal["heading", "paragraph", "bold_line", "code", "table", "list", "other"]

_OPTIONS = Options.ENABLE_TABLES
_KINDS: dict[str, Kind] = {
    "Heading": "heading",
    "Paragraph": "paragraph",
    "CodeBlock": "code",
    "Table": "table",
    "List": "list",
}
# A manual writes `<file>` for a placeholder. Real tags close, have attributes or are one of these.
_HTML_MARKUP = re.compile(r"<!--.*?-->|<(?:/\w+|\w+\s+[\w-]+=[^<>]*+|br ?/?|[bip]|div|su[bp]|t[dhr])>", re.S)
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
    data = markdown.encode(errors="replace")
    offsets = _CharOffsets(data)
    found: list[Block] = []
    for tag, start, end, children in _top_level(data.decode()):
        kind = _KINDS.get(_name(tag), "other")
        # A block starts with its line, so that indented code keeps its indent.
        block = Block(offsets.of_line(start), 0, kind)
        if kind == "heading":
            title = _shortened(plain_text(data[start:end][:2000].decode(errors="ignore")))
            block = block._replace(level=int(tag["Heading"]["level"][1]), title=title) if title else block
        elif kind in ("list", "table"):
            rows = children[kind == "table" :]
            block = block._replace(parts=tuple(offsets.of_line(at) for _, at, _ in rows))
        elif kind == "paragraph" and _is_bold_line(data, start, end, children):
            block = block._replace(kind="bold_line")
        if not found or block.start > found[-1].start:
            found.append(block)
    if markdown and (not found or found[0].start):
        found.insert(0, Block(0, 0))
    ends = [block.start for block in found[1:]] + [len(markdown)]
    return [block._replace(end=end) for block, end in zip(found, ends, strict=False)]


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


without_link_targets = plain_text


_Child = tuple[Any, int, int]


def _top_level(markdown: str) -> Iterator[tuple[Any, int, int, list[_Child]]]:
    """Each top-level block's tag and range of bytes, with those of the elements directly inside it."""
    has_front_matter = markdown.startswith(("---\n", "---\r\n"))
    options = _OPTIONS | Options.ENABLE_YAML_STYLE_METADATA_BLOCKS if has_front_matter else _OPTIONS
    depth = 0
    children: list[_Child] = []
    tag = None
    event: Any
    for event, span in events_with_range(markdown, options=options):
        if "Start" in event:
            if depth == 0:
                tag, children = event["Start"], []
            elif depth == 1:
                children.append((event["Start"], span["start"], span["end"]))
            depth += 1
        elif "End" in event:
            depth -= 1
            if depth == 0:
                yield tag, span["start"], span["end"], children
        elif depth == 0:
            yield event, span["start"], span["end"], []


def _name(tag: Any) -> str:
    return tag if isinstance(tag, str) else str(next(iter(tag)))


def _is_bold_line(data: bytes, start: int, end: int, children: list[_Child]) -> bool:
    return bool(children) and children[0] == ("Strong", start, start + len(data[start:end].rstrip()))


def _shortened(title: str) -> str:
    title = " ".join(title.split())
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
