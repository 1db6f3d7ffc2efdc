"""Arabic and Hebrew. PDFium's order of their letters depends on the writing program, so it is rebuilt from places."""

import re
import unicodedata
from itertools import groupby

from crawl_mcp.extract.formats.pdf.lines import CELL_GAP_EM, Word

RIGHT_TO_LEFT = re.compile("[\u0590-\u065f\u066e-\u06ef\u06fa-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")

_LEFT_TO_RIGHT = re.compile(rf"(?!{RIGHT_TO_LEFT.pattern})[^\W\d_]")
_FOREIGN = rf"(?!{RIGHT_TO_LEFT.pattern})[^\W_]"
# A number or a Latin word, which keeps its own order within right-to-left text.
_EMBEDDED = re.compile(rf"{_FOREIGN}(?:[-+.,:/@_=?&#%٫٬]*{_FOREIGN})*%?")
_PRESENTATION_FORM = re.compile("[\ufb1d-\ufdff\ufe70-\ufefc]")
_WORD_GAP_EM = 0.14
_BRACKETS = (("(", ")"), ("[", "]"), ("«", "»"))


def is_right_to_left(text: str) -> bool:
    count = len(RIGHT_TO_LEFT.findall(text))
    return count > 0 and count > len(_LEFT_TO_RIGHT.findall(text))


def words_from_glyphs(glyphs: list[Word], size: float, mirrored: bool) -> list[Word]:
    """`glyphs` are measured along the page's direction. A run of words that goes against it becomes one word."""
    groups: list[list[Word]] = []
    end = 0.0
    for glyph in sorted(_with_marks(_with_ligatures(glyphs)), key=lambda glyph: glyph[1] + glyph[2]):
        # A bracket stands close to its word, whatever the boxes say.
        is_bracket = (
            groups and len(groups[-1]) == 1 and groups[-1][0][0] in "()" and glyph[1] - end < size / 2
        )
        if not groups or (glyph[1] - end > size * _WORD_GAP_EM and not is_bracket):
            groups.append([])
            end = glyph[2]
        groups[-1].append(glyph)
        end = max(end, glyph[2])
    words = [(_spelled(group, mirrored), group[0][1], group[-1][2]) for group in groups]
    return _with_paired_brackets(_with_opposed_runs_joined(words, size, mirrored))


def _with_ligatures(glyphs: list[Word]) -> list[Word]:
    """The letters of one glyph share its box, and PDFium reverses them along with the rest of the word."""
    merged = []
    for (left, right), group in groupby(glyphs, lambda glyph: glyph[1:]):
        text = "".join(glyph[0] for glyph in group)
        merged.append((text[::-1] if RIGHT_TO_LEFT.search(text) else text, left, right))
    return merged


def _with_marks(glyphs: list[Word]) -> list[Word]:
    """A vowel mark has no width, and follows the letter that it stands on."""
    letters = [glyph for glyph in glyphs if not all(map(unicodedata.combining, glyph[0]))]
    for mark, left, right in glyphs if letters else ():
        if all(map(unicodedata.combining, mark)):
            at = min(range(len(letters)), key=lambda at: abs(sum(letters[at][1:]) - left - right))
            letters[at] = (letters[at][0] + mark, *letters[at][1:])
    return letters


def _spelled(glyphs: list[Word], mirrored: bool) -> str:
    from_right = [glyph[0] for glyph in (glyphs if mirrored else reversed(glyphs))]
    text = "".join(from_right)
    if not mirrored and not RIGHT_TO_LEFT.search(text):
        return "".join(reversed(from_right))
    text = _EMBEDDED.sub(_reversed, text)
    return _PRESENTATION_FORM.sub(lambda form: unicodedata.normalize("NFKC", form[0]), text)


def _reversed(found: re.Match[str]) -> str:
    return found[0][::-1]


def _with_opposed_runs_joined(words: list[Word], size: float, mirrored: bool) -> list[Word]:
    opposed, native = (_LEFT_TO_RIGHT, RIGHT_TO_LEFT) if mirrored else (RIGHT_TO_LEFT, _LEFT_TO_RIGHT)
    joined: list[Word] = []
    for text, left, right in words:
        last = joined[-1] if joined else None
        if (
            last
            and left - last[2] < size * CELL_GAP_EM
            and opposed.search(text)
            and opposed.search(last[0])
            and not native.search(text + last[0])
        ):
            joined[-1] = (f"{text} {last[0]}", last[1], right)
        else:
            joined.append((text, left, right))
    return joined


def _with_paired_brackets(words: list[Word]) -> list[Word]:
    """Some programs store the bracket that is meant, others its mirror image."""
    for opening, closing in _BRACKETS:
        marks = "".join(char for word in words for char in word[0] if char in (opening, closing))
        if marks and len(marks) % 2 == 0:
            turn = iter((opening + closing) * len(marks))
            is_nested = marks.startswith(opening * 2) and marks.endswith(closing * 2)
            if not is_nested:
                words = [
                    (
                        "".join(next(turn) if char in (opening, closing) else char for char in text),
                        left,
                        right,
                    )
                    for text, left, right in words
                ]
    return words
