"""Groups a page's characters into words and lines."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby

from crawl_mcp.extract.formats.pdf.characters import Characters, cleaned
from crawl_mcp.extract.formats.pdf.lines import Box, Direction, Line, Word
from crawl_mcp.extract.formats.pdf.right_to_left import RIGHT_TO_LEFT, is_right_to_left, words_from_glyphs

_LINE = re.compile(r"[^\r\n\ufffe]+\ufffe?")
_WORD = re.compile(r"[^ \t\xa0\0](?:[^ \t\xa0]*[^ \t\xa0\0])?")
_LEVEL_WITHIN = 1.5  # points; the boxes of different fonts on one baseline differ by less
_RAISED_FIGURES = str.maketrans("0123456789+-−", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻")

# A word's range in the page's text, and the boxes of its first and last characters.
_Span = tuple[int, int, Box, Box]


class LineReader:
    def __init__(self, characters: Characters) -> None:
        self._chars = characters
        self._text = characters.text
        self._has_right_to_left = bool(RIGHT_TO_LEFT.search(self._text))
        self._mirrored = self._has_right_to_left and is_right_to_left(self._text)

    def lines(self) -> list[Line]:
        found = (self._line(run) for match in _LINE.finditer(self._text) for run in self._runs(*match.span()))
        return _rejoined([line for line in found if line])

    def _runs(self, start: int, end: int) -> Iterator[list[_Span]]:
        """Words on one baseline. PDFium finds no line breaks in turned text, and misses some elsewhere."""
        run: list[_Span] = []
        box = self._chars.box
        for match in _WORD.finditer(self._text, start, end):
            first, after = match.span()
            head = box(first)
            tail = box(after - 1) if after - first > 1 else head
            is_level = run and abs(head[1] - tail[1]) < _LEVEL_WITHIN > abs(head[1] - run[-1][3][1])
            if run and not is_level and self._changes_baseline(run[-1][0], first, head[0] - run[-1][3][2]):
                yield run
                run = []
            run.append((first, after, head, tail))
        if run:
            yield run

    def _changes_baseline(self, before: int, index: int, gap: float) -> bool:
        """A small shift is a superscript, unless a wide gap comes with it."""
        chars = self._chars
        turns = chars.quarter_turns(index)
        if turns != chars.quarter_turns(before):
            return True
        across = 0 if turns % 2 else 1
        shift = abs(chars.origin(index)[across] - chars.origin(before)[across])
        if shift <= 1:
            return False
        size = max(chars.size(index), chars.size(before), 8)
        return shift > 0.45 * size or (not turns and gap > size)

    def _line(self, spans: list[_Span]) -> Line | None:
        chars = self._chars
        lengths = [span[1] - span[0] for span in spans]
        longest = spans[lengths.index(max(lengths))]
        places = (spans[0][0], (longest[0] + longest[1]) // 2, spans[-1][0])
        size, typical = sorted([(chars.size(at), at) for at in places])[1]
        direction = Direction(chars.quarter_turns(typical), self._mirrored)
        y = direction.from_page(chars.origin(typical))[1]
        if size < 2:  # a bitmap font, whose size is hidden in its glyphs
            boxes = [direction.from_page(box) for span in spans for box in span[2:]]
            size = max(max(box[3] for box in boxes) - min(box[1] for box in boxes), 1.0)

        start, end = spans[0][0], spans[-1][1]
        if self._mirrored or (self._has_right_to_left and RIGHT_TO_LEFT.search(self._text, start, end)):
            words = words_from_glyphs(self._glyphs(start, end, direction), size, self._mirrored)
        else:
            words = self._words(spans, direction, y, size)
        if not words:
            return None
        mono, bold = chars.are_mono_and_bold([at for span in spans for at in (span[0], span[1] - 1)])
        return Line(words, y, round(size * 2) / 2, mono or _evenly_spaced(words), bold, direction)

    def _words(self, spans: list[_Span], direction: Direction, y: float, size: float) -> list[Word]:
        words: list[Word] = []
        for first, after, head, tail in spans:
            text = self._text[first:after]
            text = text if text.isascii() and text.isprintable() else cleaned(text)
            if not text:
                continue
            if direction.quarter_turns:
                head, tail = direction.from_page(head), direction.from_page(tail)
            if tail[1] > y or (
                after - first > 2
                and text[-1] in ".,;:)"
                and direction.from_page(self._chars.box(after - 2))[1] > y
            ):
                text = self._with_superscripts(first, after, y, size, direction)
            if 1 < after - first < (tail[2] - head[0]) / size - 1:
                words += _split_at_gaps(self._glyphs(first, after, direction), size)
            else:
                words.append((text, head[0], tail[2]))
        return words

    def _glyphs(self, start: int, end: int, direction: Direction) -> list[Word]:
        glyphs = []
        for index in range(start, end):
            if text := cleaned(self._text[index]).strip():
                left, _, right, _ = direction.from_page(self._chars.box(index))
                glyphs.append((text, left, right))
        return glyphs

    def _with_superscripts(self, first: int, after: int, y: float, size: float, direction: Direction) -> str:
        """Unmarked, ten to the sixth would read as 106."""

        def is_raised(index: int) -> bool:
            height = direction.from_page(self._chars.origin(index))[1]
            return height > y + size / 5 and self._chars.size(index) < size * 0.9

        pieces = []
        for raised, run in groupby(range(first, after), is_raised):
            text = cleaned("".join(self._text[at] for at in run))
            pieces.append(_superscript(text) if raised else text)
        return "".join(pieces)


def _split_at_gaps(glyphs: list[Word], size: float) -> list[Word]:
    """Some programs reach a table's next cell by letter spacing, where PDFium sees no space."""
    words = glyphs[:1]
    for text, left, right in glyphs[1:]:
        if left - words[-1][2] > size * 0.7:
            words.append((text, left, right))
        else:
            words[-1] = (words[-1][0] + text, words[-1][1], right)
    return words


def _evenly_spaced(words: list[Word]) -> bool:
    pitch = (words[0][2] - words[0][1]) / len(words[0][0])
    for text, left, right in words:
        if not (abs((right - left) / len(text) - pitch) < pitch / 100 and text.isascii()):
            return False
    # Digits are equally wide in any font, so a narrow character must be among them.
    texts = {text for text, _, _ in words}
    return (
        len(texts) >= 3 and not set("".join(texts)).isdisjoint("fijlrt.,:") and len(set(map(len, texts))) > 1
    )


def _rejoined(lines: list[Line]) -> list[Line]:
    """PDFium ends a line at a superscript or subscript."""
    whole: list[Line] = []
    for line in lines:
        last = whole[-1] if whole else None
        size = max(line.size, last.size) if last else 0
        if (
            last
            and line.direction == last.direction
            and abs(line.y - last.y) < size * 0.6
            and -size / 2
            < line.left - last.right
            < (size if min(len(line.words), len(last.words)) < 3 else size * 0.6)
        ):
            main = max(last, line, key=lambda part: part.size)
            before, after = (_words_beside(part, main) for part in (last, line))
            if line.left - last.right < size / 8:
                before, after = (
                    before[:-1],
                    [(before[-1][0] + after[0][0], before[-1][1], after[0][2]), *after[1:]],
                )
            whole[-1] = replace(main, words=before + after, mono=last.mono and line.mono)
        else:
            whole.append(line)
    return whole


def _words_beside(part: Line, main: Line) -> list[Word]:
    is_raised = part.size < main.size * 0.9 and part.y > main.y + main.size / 5
    return [(_superscript(part.text), part.left, part.right)] if is_raised else part.words


def _superscript(text: str) -> str:
    is_letter = len(text) == 1 and text.isalpha()
    return f"^{text}" if is_letter else text.translate(_RAISED_FIGURES)
