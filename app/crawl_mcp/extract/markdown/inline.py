"""Marks up the end of a line as emphasis, code, a link or a raised or lowered figure."""

import re
from dataclasses import dataclass

from selectolax.lexbor import LexborNode

from crawl_mcp.extract.markdown import syntax
from crawl_mcp.extract.markdown.escaping import escape_label
from crawl_mcp.extract.markdown.nodes import attribute

_MARKS = {"b": "**", "em": "*", "del": "~~", "code": "`"}
_FIGURES = "0123456789+-−=()"
_SCRIPTS = {
    "sup": ("^", str.maketrans(_FIGURES, "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁼⁽⁾")),
    "sub": ("_", str.maketrans(_FIGURES, "₀₁₂₃₄₅₆₇₈₉₊₋₋₌₍₎")),
}
# Ordinals, trade marks, cents, references and small print lose nothing by standing on the line.
_READS_LEVEL = re.compile(r"st|nd|rd|th|er|re|ème|[ºª]|(?:TM|SM)\W?|\W+|[.,]\d\d|\[.*|.{20,}", re.DOTALL)
_WITHIN_WORDS = frozenset({"sup", "sub", "wbr", "mark"})
_WORD = re.compile(r"[^\W_]")
_PUNCTUATION = ".,:;!?。，、：；！？"
_UNNAMED_IMAGE = re.compile(r"!\[\]\(\S*\)")
_IMAGE_ONLY = re.compile(r"!\[[^\]]*\]\(\S*\)")


@dataclass(slots=True)
class Span:
    kind: str
    start: int
    """Where in the line's pieces it begins."""
    url: str = ""


def close_span(run: list[str], span: Span, following: str) -> None:
    """`following` is the character that comes next, if known."""
    whole = "".join(run[span.start :])
    text = whole.strip()
    if not text:
        return
    del run[span.start :]
    lead, _, trail = whole.partition(text)
    if lead:
        run.append(lead)
    if span.kind == "a":
        text = _link(run, span, text)
    elif span.kind in _SCRIPTS:
        text = script_text(span.kind, text, has_base=bool(run) and not run[-1][-1:].isspace())
    elif span.kind == "q":
        text = syntax.element("q", text)
    else:
        text = _marked(run, span.kind, text, trail[:1] or following)
    run.append(text + trail)


def _link(run: list[str], span: Span, text: str) -> str:
    if not span.url or (text.startswith("![]") and not _UNNAMED_IMAGE.sub("", text).strip()):
        return text
    link = syntax.link(escape_label(text), span.url)
    # A card that is one link over several blocks gives its address once, with its first words.
    if text[0] != "!" or not _IMAGE_ONLY.fullmatch(text):
        span.url = ""
    if run and run[-1].endswith("!"):
        run[-1] = run[-1][:-1] + r"\!"
    return link


def script_text(kind: str, text: str, *, has_base: bool) -> str:
    """The text of a <sup> or <sub>, written so that it cannot be read as part of what precedes it."""
    mark, figures = _SCRIPTS[kind]
    if not text.strip(_FIGURES):
        return text.translate(figures)
    if not has_base or _READS_LEVEL.fullmatch(text):
        return text
    bare = text.strip("*")
    return f"{mark}{bare}" if len(bare) == 1 else f"{mark}({text})"


def _marked(run: list[str], kind: str, text: str, following: str) -> str:
    mark, before = _MARKS[kind], run[-1] if run else ""
    if kind in ("b", "em") and (
        not _WORD.search(text)
        or _IMAGE_ONLY.fullmatch(text)
        or _joins(before[-1:], text[0])
        or _joins(text[-1], following)
    ):
        return text
    tail = ""
    if kind != "code" and following.isalnum():
        # A closing mark between punctuation and a letter does not close.
        core = text.rstrip(_PUNCTUATION) or text
        text, tail = core, text[len(core) :]
    marked = syntax.element(kind, text)
    if _ends_with_just(before, mark) and _ends_with_just(marked[::-1], mark):
        # Two spans that touch are one: their marks would run together.
        run[-1], marked = before.removesuffix(mark), marked.removeprefix(mark)
    return marked + tail


def _ends_with_just(piece: str, mark: str) -> bool:
    return (
        piece.endswith(mark)
        and piece[-len(mark) - 1 : -len(mark)] not in ("", mark[0], "\\", " ")
        and mark in piece[: -len(mark)]
    )


def need_space(first: LexborNode, second: LexborNode, left: str, right: str) -> bool:
    """Whether a style sheet probably parts two elements that touch in the source, as it does tags and badges."""
    last, head = left[-1:], right[:1]
    if last.isspace() or head.isspace() or len(left) < 2 or len(right) < 2:
        return False
    if first.tag == second.tag == "a":
        return head.isalnum()
    if first.tag in _WITHIN_WORDS or second.tag in _WITHIN_WORDS:
        return False
    if head.isupper() and (last.islower() or last.isdigit() or last in ".:!?)*%"):
        return True
    if (last.islower() and head.isdigit()) or (head in "$£€" and (last.isalnum() or last == "~")):
        return True
    # Editors split words into runs of one class or of a style; a label and its value have a class each.
    names = attribute(first, "class"), attribute(second, "class")
    return _joins(last, head) and min(map(len, names)) > 3 and (names[0] != names[1] or not head.islower())


def _joins(left: str, right: str) -> bool:
    """Whether a mark between these would split a word, in a script that puts spaces between words."""
    return left.isalnum() and right.isalnum() and max(left, right) < "\u0e00"
