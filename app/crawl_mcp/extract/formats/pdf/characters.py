"""The characters of a page as PDFium reports them, with accents put back on their letters."""

import ctypes
import math
import re
import unicodedata
from typing import Any

import pypdfium2.raw as pdfium

from crawl_mcp.extract.formats.pdf.lines import SOFT_HYPHEN, Box

_MONO_FONT = re.compile(
    rb"mono(?!type)|courier|consol|menlo|monaco|code(?:pro|-)|(?:cm|sf|tx|ec)\w?tt|nimbusmon", re.I
)
_BOLD_FONT = re.compile(rb"bold|black|heavy|demi|(?:cm|sf)\w*bx|-medi\b", re.I)
_FIXED_PITCH = 1
_REPLACEMENTS = (
    dict.fromkeys(range(32))
    # TeX's bitmap fonts carry no Unicode table, and keep these among the control codes.
    | dict(zip(b"\x0b\x0c\x0e\x0f\x19", ["ff", "fi", "ffi", "ffl", "ß"], strict=True))
    | dict(
        zip(b"\x10\x11\x15\x16\x1b\x1c\x1d\x1e\x1f", [*"“”–—", "ff", "fi", "fl", "ffi", "ffl"], strict=True)
    )
    | dict(zip(range(0xFB00, 0xFB05), ["ff", "fi", "fl", "ffi", "ffl"], strict=True))
    # Word's bullets are private characters of symbol fonts.
    | dict.fromkeys((0xF0B7, 0xF0A7, 0xF0D8, 0xF076), "•")
    | {0xAD: "-"}
)
_SURROGATE = re.compile("[\ud800-\udfff]")
# Each combining mark, and the glyphs that TeX draws for it: by name, and by their codes in its bitmap fonts.
_ACCENT_GLYPHS = {
    "\u0300": "`\x12",
    "\u0301": "´\x13",
    "\u0302": "ˆ^",
    "\u0303": "˜~",
    "\u0304": "¯ˉ\x16",
    "\u0306": "˘\x15",
    "\u0307": "˙",
    "\u0308": "¨\x7f",
    "\u030a": "˚\x17",
    "\u030b": "˝",
    "\u030c": "ˇ\x14",
    "\u0327": "¸\x18",
    "\u0328": "˛",
}
_COMBINING = {glyph: mark for mark, glyphs in _ACCENT_GLYPHS.items() for glyph in glyphs}
_ACCENT = re.compile(f"[{re.escape(''.join(_COMBINING))}]")
_DOTLESS = {"ı": "i", "ȷ": "j", "\x10": "i"}
# The accent of a capital is raised, and PDFium may move it as far as the end of the line.
_LETTER_STEPS = (1, -1, 2, -2, 3, -3, *range(-4, -120, -1))
_STEPS_FOR_ASCII = 2  # such as a caret, which is far more often itself


def cleaned(text: str) -> str:
    text = text.translate(_REPLACEMENTS)
    if _SURROGATE.search(text):
        return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return text


class Characters:
    """Calls PDFium's C interface with buffers that it reuses, as there are two calls for every word."""

    def __init__(self, text_page: Any) -> None:
        self._page = text_page.raw
        self._box = pdfium.FS_RECTF()
        self._matrix = pdfium.FS_MATRIX()
        self._name = ctypes.create_string_buffer(128)
        self._flags = ctypes.c_int()
        self._x, self._y = ctypes.c_double(), ctypes.c_double()
        count = text_page.count_chars()
        self.text: str = text_page.get_text_range() if count > 0 else ""
        if len(self.text) != count:
            # Positions in the text must be PDFium's own character numbers.
            codes = (pdfium.FPDFText_GetUnicode(self._page, index) for index in range(count))
            self.text = "".join(SOFT_HYPHEN if code == 2 else chr(min(code, 0x10FFFF)) for code in codes)
        if _ACCENT.search(self.text):
            self._compose_accents()

    def box(self, index: int) -> Box:
        box = self._box
        pdfium.FPDFText_GetLooseCharBox(self._page, index, box)
        return box.left, box.bottom, box.right, box.top

    def origin(self, index: int) -> Box:
        """The start of the character's baseline, as a box without extent."""
        pdfium.FPDFText_GetCharOrigin(self._page, index, self._x, self._y)
        return self._x.value, self._y.value, self._x.value, self._y.value

    def size(self, index: int) -> float:
        pdfium.FPDFText_GetMatrix(self._page, index, self._matrix)
        size: float = pdfium.FPDFText_GetFontSize(self._page, index)
        return abs(size) * math.hypot(self._matrix.c, self._matrix.d)

    def quarter_turns(self, index: int) -> int:
        pdfium.FPDFText_GetMatrix(self._page, index, self._matrix)
        return round(math.atan2(self._matrix.b, self._matrix.a) / (math.pi / 2)) % 4

    def is_mono(self, index: int) -> bool:
        named = _MONO_FONT.search(self._font(index))
        # Chinese and Japanese text fonts have a fixed pitch too.
        return bool(named or self._flags.value & _FIXED_PITCH) and self.text[index] < "\u2e80"

    def is_bold(self, index: int) -> bool:
        return bool(_BOLD_FONT.search(self._font(index)))

    def _font(self, index: int) -> bytes:
        self._name.value, self._flags.value = b"", 0
        pdfium.FPDFText_GetFontInfo(self._page, index, self._name, len(self._name), self._flags)
        return self._name.value.rpartition(b"+")[2]

    def _compose_accents(self) -> None:
        """TeX draws an accent as a glyph of its own. A NUL takes its place, so that positions stay the same."""
        chars = list(self.text)
        for accent in _ACCENT.finditer(self.text):
            at = accent.start()
            left, bottom, right, top = self.box(at)
            steps = _LETTER_STEPS[:_STEPS_FOR_ASCII] if accent[0] in "`^~" else _LETTER_STEPS
            for index in (at + step for step in steps if 0 <= at + step < len(chars)):
                letter = _DOTLESS.get(chars[index], chars[index])
                composed = unicodedata.normalize("NFC", letter + _COMBINING[accent[0]])
                if len(composed) > 1 or not letter.isalpha():
                    continue
                box = self.box(index)
                is_level = abs(box[1] + box[3] - bottom - top) < 1.5 * max(box[3] - box[1], top - bottom)
                if is_level and box[0] < (left + right) / 2 < box[2]:
                    chars[index], chars[at] = composed, "\0"
                    self._drop_guessed_breaks(chars, at, index)
                    break
        self.text = "".join(chars)

    def _drop_guessed_breaks(self, chars: list[str], accent: int, letter: int) -> None:
        """PDFium takes the jump between an accent and its letter for a space or a new line."""
        between = range(min(accent, letter) + 1, max(accent, letter))
        if all(chars[at].isspace() for at in between):
            for at in between:
                chars[at] = "\0"
