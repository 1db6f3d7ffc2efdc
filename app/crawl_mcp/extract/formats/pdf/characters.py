"""The characters of a page as PDFium reports them, with accents put back on their letters."""

import ctypes
import math
import re
import struct
import unicodedata
from collections.abc import Callable
from functools import lru_cache
from typing import Any, cast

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


def _unchecked(function: Any, result: Any) -> Callable[..., Any]:
    """Without the checks of its arguments' types, which take longer than the call."""
    bare: Any = ctypes.cast(function, ctypes.PYFUNCTYPE(result))
    bare.argtypes = None
    return cast(Callable[..., Any], bare)


_get_box = _unchecked(pdfium.FPDFText_GetLooseCharBox, ctypes.c_int)
_get_origin = _unchecked(pdfium.FPDFText_GetCharOrigin, ctypes.c_int)
_get_matrix = _unchecked(pdfium.FPDFText_GetMatrix, ctypes.c_int)
_get_font_size = _unchecked(pdfium.FPDFText_GetFontSize, ctypes.c_double)
_get_font = _unchecked(pdfium.FPDFText_GetFontInfo, ctypes.c_ulong)
_four_floats = struct.Struct("4f").unpack_from


@lru_cache(maxsize=1024)
def _font_kind(name: bytes) -> tuple[bool, bool]:
    """Whether its name says that it is monospaced, and bold."""
    name = name.rpartition(b"+")[2]
    return bool(_MONO_FONT.search(name)), bool(_BOLD_FONT.search(name))


class Characters:
    """Calls PDFium's C interface with buffers that it reuses, as there are two calls for every word."""

    def __init__(self, text_page: Any) -> None:
        self._page = ctypes.byref(text_page.raw.contents)
        self._floats = (ctypes.c_float * 6)()  # a box or a matrix
        self._name = ctypes.create_string_buffer(128)
        self._name_size = ctypes.c_ulong(len(self._name))
        self._flags = (ctypes.c_int * 1)()
        self._x, self._y = (ctypes.c_double * 1)(), (ctypes.c_double * 1)()
        count = text_page.count_chars()
        self.text: str = text_page.get_text_range() if count > 0 else ""
        if len(self.text) != count:
            # Positions in the text must be PDFium's own character numbers.
            codes = (pdfium.FPDFText_GetUnicode(text_page.raw, index) for index in range(count))
            self.text = "".join(SOFT_HYPHEN if code == 2 else chr(min(code, 0x10FFFF)) for code in codes)
        if _ACCENT.search(self.text):
            self._compose_accents()

    def box(self, index: int) -> Box:
        _get_box(self._page, index, self._floats)
        left, top, right, bottom = _four_floats(self._floats)
        return left, bottom, right, top

    def origin(self, index: int) -> Box:
        """The start of the character's baseline, as a box without extent."""
        _get_origin(self._page, index, self._x, self._y)
        x, y = self._x[0], self._y[0]
        return x, y, x, y

    def size(self, index: int) -> float:
        _get_matrix(self._page, index, self._floats)
        size: float = _get_font_size(self._page, index)
        return abs(size) * math.hypot(self._floats[2], self._floats[3])

    def quarter_turns(self, index: int) -> int:
        _get_matrix(self._page, index, self._floats)
        return round(math.atan2(self._floats[1], self._floats[0]) / (math.pi / 2)) % 4

    def are_mono_and_bold(self, indexes: list[int]) -> tuple[bool, bool]:
        """Whether all these characters are monospaced, and whether all are bold."""
        mono = bold = True
        for index in indexes:
            self._name.value, self._flags[0] = b"", 0
            _get_font(self._page, index, self._name, self._name_size, self._flags)
            named_mono, named_bold = _font_kind(self._name.value)
            # Chinese and Japanese text fonts have a fixed pitch too.
            mono = mono and bool(named_mono or self._flags[0] & _FIXED_PITCH) and self.text[index] < "\u2e80"
            bold = bold and named_bold
            if not (mono or bold):
                break
        return mono, bold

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
