"""A page's lines, tables and headings, written as Markdown."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby, pairwise

from crawl_mcp.extract.formats.blocks import fenced, markdown_table
from crawl_mcp.extract.formats.pdf.headings import Heading
from crawl_mcp.extract.formats.pdf.lines import LEADER, SOFT_HYPHEN, UNSPACED_SCRIPT, Line, joined, linked
from crawl_mcp.extract.formats.pdf.tables.finder import Table

_BULLET = re.compile(r"[•◦▪▫■●○‣∙·]\s*|[-–*] +")
_ITEM = re.compile(rf"{_BULLET.pattern}|\(?(?:\d{{1,2}}|[a-z])[.)] ")
_COMPOUND = re.compile(r"\b[^\W\d]+-[^\W\d]+")
_BROKEN_WORD = re.compile(rf"\b(\w+){SOFT_HYPHEN}(\w*)")
# What would turn a paragraph into a heading, a quotation, a fence or a forged page marker.
_OPENS_AS_MARKUP = re.compile(r"#{1,6}(?:\s|$)|>|```|~~~|<!--")


class Writer:
    def __init__(self, pages: list[list[Line]]) -> None:
        lines = [line for lines in pages for line in lines]
        self._compounds = {
            word.lower() for line in lines if "-" in line.text for word in _COMPOUND.findall(line.text)
        }
        steps = Counter(
            (below.size, round((above.y - below.y) / below.size, 1))
            for above, below in pairwise(lines)
            if above.size == below.size
            and not above.text.endswith((".", "。"))
            and 0.8 < (above.y - below.y) / below.size < 2.6
        )
        # For each size of type, the usual distance between lines.
        self._leading = {size: step for (size, step), count in reversed(steps.most_common()) if count > 3}

    def page(self, items: list[Line | Table | Heading]) -> str:
        blocks = []
        for kind, group in groupby(items, lambda item: item.mono if isinstance(item, Line) else None):
            run = list(group)
            lines = [item for item in run if isinstance(item, Line)]
            if kind is None:
                blocks += [self._shaped(item) for item in run if not isinstance(item, Line)]
            elif kind:
                blocks.append(_code(lines))
            else:
                blocks += self._paragraphs(lines)
        return "\n\n".join(blocks)

    def _shaped(self, item: Table | Heading) -> str:
        if isinstance(item, Table):
            return self._dehyphenated(markdown_table(item.rows()))
        return f"{'#' * item.level} {self._joined(item.lines)}"

    def _paragraphs(self, lines: list[Line]) -> list[str]:
        blocks: list[str] = []
        in_list = False
        for paragraph in self._grouped(lines):
            text = LEADER.sub(" … ", self._joined(paragraph))
            if bullet := _BULLET.match(text):
                text = f"- {text[bullet.end() :]}"
            elif _OPENS_AS_MARKUP.match(text):
                text = f"\\{text}"
            is_item = bool(_ITEM.match(text))
            if is_item and in_list:
                blocks[-1] += f"\n{text}"
            else:
                blocks.append(text)
            in_list = is_item
        return blocks

    def _grouped(self, lines: list[Line]) -> Iterator[list[Line]]:
        start = 0
        for index in range(1, len(lines)):
            if self._starts_paragraph(lines, index, start):
                yield lines[start:index]
                start = index
        yield lines[start:]

    def _starts_paragraph(self, lines: list[Line], index: int, start: int) -> bool:
        above, line = lines[index - 1], lines[index]
        size = max(line.size, above.size)
        if line.direction != above.direction:
            return True
        if LEADER.search(above.text) or abs(line.size - above.size) > size * 0.15:
            return True
        if above.text.endswith(SOFT_HYPHEN):
            return False
        drop = above.y - line.y
        if drop < -size:  # the top of the next column
            return not line.text[0].islower()
        if drop > (self._leading.get(line.size, 1.4) + 0.22) * size or line.text[0] in "•◦▪▫■●○‣":
            return True
        if len(line.cells) > 1 and (len(above.cells) > 1 or line.left < above.left - size):
            return True
        if _ITEM.match(line.text) and (_ITEM.match(lines[start].text) or above.text.endswith((":", "："))):
            return True
        # The line above was ended on purpose if this line's first word would have fitted on it.
        nearby = lines[max(0, index - 3) : index + 3]
        margin = max(other.right for other in nearby if abs(other.left - above.left) < 4 * size)
        first_word = size if UNSPACED_SCRIPT.match(line.text) else line.words[0][2] - line.left
        if margin - above.right > first_word + 2 * size:
            return True
        indented = line.left - above.left > size * 0.8 and index - start > 1
        return indented and above.text.endswith((".", "?", "!", ":", "。", "”"))

    def _joined(self, lines: list[Line]) -> str:
        return self._dehyphenated(
            joined([linked(line.text, line.links) if line.links else line.text for line in lines])
        )

    def _dehyphenated(self, text: str) -> str:
        return (
            _BROKEN_WORD.sub(self._rejoined, text).replace(SOFT_HYPHEN, "-") if SOFT_HYPHEN in text else text
        )

    def _rejoined(self, broken: re.Match[str]) -> str:
        """A hyphen at a line's end stays if the document writes the word with one elsewhere."""
        head, tail = broken.groups()
        compound = f"{head}-{tail}"
        is_own = compound.lower() in self._compounds or not (head.isalpha() and tail[:1].islower())
        return compound if is_own else head + tail


def _code(lines: list[Line]) -> str:
    """Indentation and spacing are rebuilt from where the words stand."""
    margin = min(line.left for line in lines)
    rows = []
    for above, line in zip([lines[0], *lines], lines, strict=False):
        pitch = max(sum(right - left for _, left, right in line.words) / len(line.text.replace(" ", "")), 1.0)
        if above.y - line.y > 1.8 * line.size:
            rows.append("")
        row, end = "", margin
        for text, left, right in line.words:
            row += " " * min(max(round((left - end) / pitch), bool(row)), 80) + text
            end = right
        rows.append(row.replace(SOFT_HYPHEN, "-"))
    return fenced("\n".join(rows))
