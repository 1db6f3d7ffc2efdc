"""Which lines are headings: those that the bookmarks name, and those set larger or bolder than the text."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

from crawl_mcp.extract.formats.pdf.lines import LEADER, Box, Line
from crawl_mcp.extract.formats.pdf.tables.finder import Table

Bookmark = tuple[int, str]  # level from 1, title

_SECTION_NUMBER = re.compile(r"(?:\d{1,2}|[A-Z](?=\.))((?:\.\d{1,2})*)\.? +\w")
_NOT_LETTERS = re.compile(r"[\W_]")
_MAX_CHARS = 160
_MIN_ENTRIES = 5
_MIN_FRAME_WIDTH = 200
_MAX_FRAME_HEIGHT = 70


@dataclass(frozen=True, slots=True)
class Heading:
    level: int
    lines: list[Line]


def body_size(pages: list[list[Line]]) -> float:
    chars: Counter[float] = Counter()
    for lines in pages:
        for line in lines:
            # A manual may hold more code than prose.
            chars[line.size] += 1 if line.mono else len(line.text)
    return max(chars, key=chars.__getitem__, default=0.0)


class Headings:
    def __init__(
        self,
        pages: list[list[Line]],
        rules: list[list[Box]],
        bookmarks: dict[int, list[Bookmark]],
        body: float,
    ) -> None:
        self._body = body
        self._marked: dict[int, tuple[int, int]] = {}  # a line's id -> its level, and its bookmark's number
        framed = [_between_rules(lines, boxes) for lines, boxes in zip(pages, rules, strict=True)]
        for index, marks in bookmarks.items():
            # A bookmark that TeX sets just before a page break points to the page before its heading.
            nearby = [entry for entries in framed[index : index + 2] for entry in entries]
            for number, (level, title) in enumerate(marks):
                entries = (lines for lines in nearby if _opens_with(lines[0], title))
                for line in next(entries, None) or self._lines_of(title, pages[index]):
                    self._marked[id(line)] = (level, number)
        lines = [line for lines in pages for line in lines]
        sizes = sorted({line.size for line in lines if self._is_large(line)}, reverse=True)
        # The bookmarks teach what each size means. Without them, each smaller size is one level deeper.
        taught = Counter((line.size, self._marked[id(line)][0]) for line in lines if id(line) in self._marked)
        levels = {size: level for (size, level), _ in reversed(taught.most_common())}
        self._levels: dict[float, int] = {}
        level = 0
        for size in sizes:
            above_all_taught = bool(levels) and size > max(levels)
            level = self._levels[size] = levels.get(size, 1 if above_all_taught else min(level + 1, 4))
        self._bold_level = level + 1
        self._mark_other_entries(pages, framed)

    def _mark_other_entries(self, pages: list[list[Line]], framed: list[list[list[Line]]]) -> None:
        """Entries without a bookmark are known by the subheading that opens them all, such as "Description"."""
        following = {id(above): line for lines in pages for above, line in pairwise(lines) if line.bold}
        opened = [
            (entry, following[id(entry[-1])].text)
            for page in framed
            for entry in page
            if id(entry[-1]) in following
        ]
        counts = Counter(text for _, text in opened)
        titles = Counter(entry[0].text for entry, _ in opened)
        entries = [
            entry
            for entry, text in opened
            if counts[text] >= _MIN_ENTRIES and titles[entry[0].text] < _MIN_ENTRIES
        ]
        known = [self._marked[id(entry[0])][0] for entry in entries if self.is_marked(entry[0])]
        level = known[0] if known else self._bold_level
        for number, entry in enumerate(entries, 1):
            self._marked |= {id(line): (level, -number) for line in entry if not self.is_marked(entry[0])}
        if entries:
            self._bold_level = max(self._bold_level, level + 1)

    def is_marked(self, line: Line) -> bool:
        return id(line) in self._marked

    def apply(self, items: list[Line | Table]) -> list[Line | Table | Heading]:
        shaped: list[Line | Table | Heading] = []
        for index, item in enumerate(items):
            if isinstance(item, Table) or not (level := self._level(item, items, index)):
                shaped.append(item)
            elif shaped and isinstance(last := shaped[-1], Heading) and self._continues(last, item):
                last.lines.append(item)
            else:
                shaped.append(Heading(min(level, 6), [item]))
        # Large type that runs on for lines is a lead paragraph or a slide's text.
        return [
            part
            for item in shaped
            for part in (item.lines if isinstance(item, Heading) and self._is_long(item) else [item])
        ]

    def _is_long(self, heading: Heading) -> bool:
        is_long = len(heading.lines) > 3 or sum(len(line.text) for line in heading.lines) > _MAX_CHARS
        return is_long and not self.is_marked(heading.lines[0])

    def _lines_of(self, title: str, lines: list[Line]) -> list[Line]:
        wanted = _letters(title)
        matches = []
        for start, line in enumerate(lines if wanted else ()):
            spelled = ""
            for end, following in enumerate(lines[start : start + 3], start + 1):
                if following.size != line.size or (end > start + 1 and len(spelled) > len(wanted) + 12):
                    break
                spelled += _letters(following.text)
                # The page may put a number, or a word such as "Appendix", before the title.
                label = spelled.removesuffix(wanted) if spelled.endswith(wanted) else None
                stands_out = line.bold or line.size > self._body
                if label is not None and len(label) <= (12 if stands_out else 0):
                    if end == start + 1 or len(label) < len(_letters(line.text)):
                        matches.append(lines[start:end])
                    break
        return max(matches, key=lambda match: (match[0].size, match[0].bold, -len(match)), default=[])

    def _is_large(self, line: Line) -> bool:
        return line.size >= self._body * 1.15 and _could_be_title(line)

    def _level(self, line: Line, items: list[Line | Table], index: int) -> int:
        if marked := self._marked.get(id(line)):
            return marked[0]
        if self._is_large(line):
            return self._levels[line.size]
        if not line.bold or line.size < self._body * 0.9 or not _could_be_title(line) or len(line.text) > 80:
            return 0
        before, after = (
            items[index - 1] if index else None,
            items[index + 1] if index + 1 < len(items) else None,
        )
        set_apart = not isinstance(before, Line) or abs(before.y - line.y) > 1.6 * line.size
        leads_text = not (isinstance(after, Line) and after.bold and line.y - after.y < 1.5 * line.size)
        if not (after and set_apart and leads_text) or line.text.endswith((".", ",", ":", "。", "：")):
            return 0
        numbered = _SECTION_NUMBER.match(line.text)
        return max(self._bold_level, numbered[1].count(".") + 1 if numbered else 0)

    def _continues(self, heading: Heading, line: Line) -> bool:
        last = heading.lines[-1]
        if self._marked.get(id(line)) != self._marked.get(id(last)):
            return False
        close = line.size == last.size and 0 < last.y - line.y < 1.6 * line.size
        return id(line) in self._marked or (close and not _SECTION_NUMBER.match(line.text))


def _between_rules(lines: list[Line], rules: list[Box]) -> list[list[Line]]:
    """Reference manuals open each entry with its name and title between two rules, in type of the usual size."""
    heights = sorted({round(top) for left, _, right, top in rules if right - left > _MIN_FRAME_WIDTH})
    frames = [(low, high) for low, high in pairwise(heights) if high - low < _MAX_FRAME_HEIGHT]
    groups = ([line for line in lines if low < line.y < high] for low, high in frames)
    return [group for group in groups if group and len(group[0].cells) < 3]


def _opens_with(line: Line, name: str) -> bool:
    words = [word[0] for word in line.words]
    count = len(name.split())
    # TeX draws an underscore as a rule, which leaves a space in the text.
    starts = (" ".join(words[:end]) for end in range(count, count + name.count("_") + 1))
    return any(start == name or _letters(start) == _letters(name) != "" for start in starts)


def _letters(text: str) -> str:
    return _NOT_LETTERS.sub("", text).casefold()


def _could_be_title(line: Line) -> bool:
    text = line.text
    spread = len(line.cells) > 2 or (len(line.cells) == 2 and line.cells[1][0].isdigit())
    wordy = sum(map(str.isalpha, text)) >= max(2, len(text) / 3)
    return wordy and not (line.mono or spread or text.startswith("•") or LEADER.search(text))
