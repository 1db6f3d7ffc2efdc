"""Gathers running text into lines and lines into blocks, and remembers which line each id belongs to."""

import re
from dataclasses import dataclass

from crawl_mcp.extract.markdown.escaping import escape_line_start
from crawl_mcp.extract.markdown.inline import Span, close_span

# Ends a line that ids point to, until the offsets are known. The HTML parser lets none through from a page.
ANCHOR = "\0"

_CJK = "\u2e80-\u30ff\u3400-\u9fff\uf900-\ufaff\uff00-\uffef"
_HAS_CJK = re.compile(f"[{_CJK}]")
# Chinese and Japanese put no space where the source happens to break a line.
_CJK_BREAK = re.compile(rf"([{_CJK}]\**)[ \t]*\n\s*(?=[*\[]{{0,3}}[{_CJK}])")


def _collapse(text: str) -> str:
    if "\n" in text and not text.isascii() and _HAS_CJK.search(text):
        text = _CJK_BREAK.sub(r"\1", text)
    # The only printable space is the plain one, so most lines need no splitting into words.
    if "  " not in text and text.isprintable():
        return text.strip()
    return " ".join(text.split())


@dataclass(frozen=True, slots=True)
class Written:
    markdown: str
    anchors: dict[str, int]
    """For each id, the offset of the line where its element's text starts."""


class Flow:
    def __init__(self) -> None:
        self.run: list[str] = []
        """The pieces of the current line."""
        self.spans: list[Span] = []
        self.blocks: list[str] = []
        self.ids: list[str] = []
        """Those that wait for their line."""
        self.in_heading = False
        """A heading is one line, and bold already."""
        self.footnote = ""
        """The label of the footnote whose text comes next."""
        self.lines: list[str] = []
        """The finished lines of the current block."""
        self._placed_ids: list[list[str]] = []

    def end_line(self) -> bool:
        """Whether there was anything on it."""
        if not self.run:
            return False
        # Markdown's spans cannot cross blocks, so those still open end here and begin again on the next line.
        for span in reversed(self.spans):
            if span.kind != "b" or not self.in_heading:
                close_span(self.run, span, "")
            span.start = 0
        line = _collapse("".join(self.run))
        self.run.clear()
        if line and self.footnote:
            line = re.sub(rf"^[\[(]?{re.escape(self.footnote)}(?:[\]).:]+|$| ) ?", "", line)
            if line:
                line, self.footnote = f"[^{self.footnote}]: {line}", ""
        elif line:
            line = escape_line_start(line)
        if line:
            self.lines.append(line + self.anchor() if self.ids else line)
        return bool(line)

    def end_block(self) -> None:
        if self.run:
            self.end_line()
        if self.lines:
            self.blocks.append("\n".join(self.lines))
            self.lines.clear()

    def anchor(self) -> str:
        """The mark for the line being written, if any id is waiting."""
        if not self.ids:
            return ""
        self._placed_ids.append(self.ids.copy())
        self.ids.clear()
        return ANCHOR

    def start_container(self) -> list[str]:
        """Starts collecting the blocks of a container. Hand the result to `end_container` at its end."""
        self.end_block()
        outer, self.blocks = self.blocks, []
        return outer

    def end_container(self, outer: list[str]) -> list[str]:
        self.end_block()
        inner, self.blocks = self.blocks, outer
        return inner

    def finish(self) -> Written:
        self.end_block()
        pieces = "\n\n".join(self.blocks).split(ANCHOR)
        anchors: dict[str, int] = {}
        offset = line_start = 0
        for piece, ids in zip(pieces, self._placed_ids, strict=False):
            if (newline := piece.rfind("\n")) >= 0:
                line_start = offset + newline + 1
            offset += len(piece)
            for name in ids:
                anchors.setdefault(name, line_start)
        return Written("".join(pieces), anchors)
