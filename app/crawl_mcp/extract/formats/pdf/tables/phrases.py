"""A page's lines cut at wide gaps and rules, and the pieces put in rows by their baselines."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from statistics import median

from crawl_mcp.extract.formats.pdf.lines import LEADER, Anchor, Line, Word
from crawl_mcp.extract.formats.pdf.tables.rules import Rules

# Dots that lead to a value, and rules that are typed.
FILLER = re.compile(r"[.…·]+|[-_=─—]{4,}")
TYPED_RULE = re.compile(r"[-_=─—]{4,}")
YEAR = re.compile(r"(?:1[89]|20)\d\d(?:[-–/]\d\d(?:\d\d)?)?\D{0,2}")
CAPTION = re.compile(
    r"(?i:table|tab\.|tabelle|tableau|tabla|figure|fig\.|exhibit|chart|таблица|[表图圖]) ?"
    r"(?:(?:[A-Z]{1,3}[-.–]?)?\d|[IVX]+\b|[A-Z][.:])"
    r"|(?i:(?:data )?sources?|notes?|abbreviations?|quelle)\s?[:.—]"
)

_FIGURE = r"[-+−–±<>≤≥~*†⁰¹²³⁴-⁹(\[$€£¥ ]*(?:\d[\d,.' ]*|\.\d+)[%°◦)\]]*"
_NUMBER = re.compile(rf"{_FIGURE}(?:[-–/:]?{_FIGURE})?(?: ?[*†‡§¶!⁰¹²³⁴-⁹]+|\^?[a-zA-Z]| ?%)?")
_MAX_NUMBER_CHARS = 30
_PLACEHOLDER = re.compile(r"\(?(?:[-–—−†‡#*.…]{1,3}|n\.?/?a\.?|[xzds])\)?", re.IGNORECASE)
_HAS_FILLER = re.compile(r"\.{4}|\. \. \.|……|----|____|====|──|——")
_LEADER_IN_WORD = re.compile(r"(.*?)(?:\.{4,}|…{2,})[.…]*(.*)")
_ENDS_IN_FIGURES = re.compile(r"(?: \(?[\d.,]*\d[%)]?){3}$")
_BULLET = re.compile(r"[•◦▪▫■●○‣∙·\ue000-\uf8ff]")
_CURRENCY = re.compile(r"[-(]?[$€£¥]")
_THOUSANDS = re.compile(r"\d{3}(?!\d)")
_MIN_GAP_EM = 0.62
_MIN_MONO_GAP_EM = 0.95
_MIN_GAP_BETWEEN_NUMBERS_EM = 0.38
_MAX_CELL_EM = 14
_MIN_PROSE_LINES = 3
_MIN_PROSE_WIDTH_EM = 11


@dataclass(eq=False, slots=True)
class Phrase:
    words: list[Word]
    line: Line
    order: int  # its line's place in the file
    in_prose: bool = False  # its line belongs to a column of running text
    has_leader: bool = False
    text: str = field(init=False)
    left: float = field(init=False)
    right: float = field(init=False)

    def __post_init__(self) -> None:
        self.text = " ".join([word[0] for word in self.words])
        self.left, self.right = self.words[0][1], self.words[-1][2]

    @property
    def centre(self) -> float:
        return (self.left + self.right) / 2

    @property
    def middle(self) -> float:
        """The height half-way up its letters."""
        return self.line.y + self.line.size * 0.3

    @property
    def links(self) -> list[Anchor]:
        return [anchor for anchor in self.line.links if self.left <= anchor.centre <= self.right]

    @property
    def is_value(self) -> bool:
        """A number, or a mark that stands for a missing one."""
        return is_number(self.text) or bool(_PLACEHOLDER.fullmatch(self.text))

    def overlaps(self, left: float, right: float) -> bool:
        return self.left < right and left < self.right


@dataclass(eq=False)
class TextRow:
    phrases: list[Phrase]  # from left to right

    def __post_init__(self) -> None:
        main = last = self.phrases[0]
        for phrase in self.phrases:
            main = phrase if len(phrase.text) > len(main.text) else main
            last = phrase if phrase.right > last.right else last
        self.y, self.size, self.middle = main.line.y, main.line.size, main.middle
        self.left, self.right = self.phrases[0].left, last.right

    @property
    def text(self) -> str:
        return " ".join(phrase.text for phrase in self.phrases)

    @property
    def is_bold(self) -> bool:
        return all(phrase.line.bold for phrase in self.phrases)


def is_number(text: str) -> bool:
    return len(text) <= _MAX_NUMBER_CHARS and bool(_NUMBER.fullmatch(text))


def read_phrases(lines: list[Line], rules: Rules) -> list[Phrase]:
    prose = {
        id(line)
        for column in _columns_of_text(lines, rules)
        if _is_prose(column) and not _is_ruled_cell(column, rules)
        for line in column
    }
    phrases = [phrase for order, line in enumerate(lines) for phrase in _phrases_of(line, order, rules)]
    for phrase in phrases:
        phrase.in_prose = id(phrase.line) in prose
    return phrases


def text_rows(phrases: list[Phrase]) -> list[TextRow]:
    """From the top down."""
    groups: list[list[Phrase]] = []
    for phrase in sorted(phrases, key=lambda phrase: -phrase.line.y):
        top = groups[-1][0].line if groups else None
        if not top or top.y - phrase.line.y > 0.42 * max(top.size, phrase.line.size):
            groups.append([])
        groups[-1].append(phrase)
    return [TextRow(_with_signs_attached(sorted(group, key=lambda phrase: phrase.left))) for group in groups]


def _phrases_of(line: Line, order: int, rules: Rules) -> Iterator[Phrase]:
    words, leaders = _without_filler(line)
    least = line.size * (_MIN_MONO_GAP_EM if line.mono else _MIN_GAP_EM)
    gaps = [words[at][1] - words[at - 1][2] for at in range(1, len(words))]
    is_unbroken = not gaps or -line.size <= min(gaps) <= max(gaps) <= line.size * _MIN_GAP_BETWEEN_NUMBERS_EM
    if words and is_unbroken and not (leaders or rules.vertical):
        yield Phrase(words, line, order)
        return
    if len(gaps) > 3 and max(gaps) > least and not line.mono:
        # Justified text stretches all its spaces alike.
        usual = median(gaps)
        is_wordy = sum(word[0][0].islower() for word in words) >= len(words) / 2
        # Where fonts are mixed, only the spaces of one of them stretch.
        stretched = [gap for gap in gaps if max(gaps) - gap < 0.2]
        usual = max(gaps) if len(stretched) > 2 else usual
        least = max(least, usual * 1.5) if is_wordy and usual < line.size * 1.1 else least
    ruled = [rule.at for rule in rules.vertical_between(line.left, line.right, line.y + line.size * 0.3)]
    start = 0
    for at, gap in enumerate(gaps, 1):
        before, word = words[at - 1], words[at]
        if (
            gap > least
            or gap < -line.size
            or at in leaders
            or (gap > line.size * _MIN_GAP_BETWEEN_NUMBERS_EM and _are_two_numbers(before[0], word[0], line))
            or (ruled and any(before[2] - 1.5 < x < word[1] + 1.5 for x in ruled))
        ):
            yield Phrase(words[start:at], line, order, has_leader=at in leaders)
            start = at
    if words:
        yield Phrase(words[start:], line, order, has_leader=len(words) in leaders)


def _are_two_numbers(before: str, after: str, line: Line) -> bool:
    is_one = before.lstrip("-").isdigit() and _THOUSANDS.match(after) and not line.mono
    return not is_one and after[0] != "(" and before[-1] != "," and is_number(before) and is_number(after)


def _without_filler(line: Line) -> tuple[list[Word], set[int]]:
    """The line's words, and how many of them come before each leader."""
    if not _HAS_FILLER.search(line.text):
        return line.words, set()
    words: list[Word] = []
    leaders = set()
    is_filler = [bool(FILLER.fullmatch(word[0])) for word in line.words]
    for at, (text, left, right) in enumerate(line.words):
        if is_filler[at] and (len(text) > 3 or (text == "." and sum(is_filler[max(at - 2, 0) : at + 3]) > 2)):
            leaders.add(len(words))
        elif parts := _LEADER_IN_WORD.fullmatch(text):
            # Only the ends of the whole word are known, so the letters' width is estimated.
            pitch = (right - left) / len(text) if line.mono else line.size / 2
            words += [(parts[1], left, left + len(parts[1]) * pitch)] if parts[1] else []
            leaders.add(len(words))
            words += [(parts[2], right - len(parts[2]) * pitch, right)] if parts[2] else []
        else:
            words.append(line.words[at])
    return words, leaders


def _with_signs_attached(phrases: list[Phrase]) -> list[Phrase]:
    """Bullets, currency signs and note marks are often set apart from what they belong to."""
    joined = phrases[:1]
    for phrase in phrases[1:]:
        last, gap_em = joined[-1], (phrase.left - joined[-1].right) / phrase.line.size
        if (
            (gap_em < 2.5 and _BULLET.fullmatch(last.text) and len(phrase.text) > 3)
            or (_CURRENCY.fullmatch(last.text) and phrase.is_value)
            or (gap_em < 1.2 and phrase.text in ("%", ")", "*", "**", "***", "!") and is_number(last.text))
            or (gap_em < 0.3 and last.line is not phrase.line and not (last.is_value and phrase.is_value))
        ):
            main = max(last, phrase, key=lambda part: len(part.text))
            joined[-1] = Phrase(
                last.words + phrase.words, main.line, main.order, main.in_prose, phrase.has_leader
            )
        else:
            joined.append(phrase)
    return joined


def _columns_of_text(lines: list[Line], rules: Rules) -> Iterator[list[Line]]:
    """Runs of lines without cells that the file gives one below the other."""
    column: list[Line] = []
    for line in lines:
        # Justified text may stretch the space after a sentence as wide as a gutter.
        is_plain = len(line.cells) == 1 or all(
            before[0][-1] in ".?!:" and after[1] - before[2] < 2 * line.size
            for before, after in pairwise(line.cells)
        )
        is_plain = is_plain and not (LEADER.search(line.text) or _ENDS_IN_FIGURES.search(line.text[-30:]))
        above = column[-1] if column else line
        is_below = 0 < above.y - line.y < 4 * line.size and above.left - 2 * line.size < line.right
        is_below = is_below and not rules.separates(line.y + line.size / 2, above.y, line.left + line.size)
        if column and not (is_plain and is_below and line.left < above.right + 2 * line.size):
            yield column
            column = []
        if is_plain:
            column.append(line)
    if column:
        yield column


def _is_ruled_cell(column: list[Line], rules: Rules) -> bool:
    """A few sentences between two close rules that are much wider than they are."""
    first, last = column[0], column[-1]
    width = max(line.right - line.left for line in column)
    above, below = (
        [
            rule
            for rule in rules.horizontal_between(*heights)
            if rule.reaches(first.left, 2) and rule.end - rule.start > 1.3 * width
        ]
        for heights in (
            (first.y, first.y + _MAX_CELL_EM * first.size),
            (last.y - _MAX_CELL_EM * last.size, last.y),
        )
    )
    if not (above and below) or first.text[0].islower():
        return False
    top, bottom = above[0], below[-1]
    return (
        top.at - bottom.at < _MAX_CELL_EM * first.size
        and abs(top.start - bottom.start) + abs(top.end - bottom.end) < 4
    )


def _is_prose(column: list[Line]) -> bool:
    """Running text has full lines, which begin in mid-sentence."""
    width = max(line.right - line.left for line in column)
    full = sum(line.right - line.left > 0.8 * width for line in column)
    flowing = sum(line.text[0].isalpha() and not line.text[0].isupper() for line in column)
    is_wide = width > _MIN_PROSE_WIDTH_EM * column[0].size
    return is_wide and full >= _MIN_PROSE_LINES and flowing >= max(len(column) / 3, _MIN_PROSE_LINES - 1)
