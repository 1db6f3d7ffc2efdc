"""Matches a text against the wording of error pages, which is listed in notice_phrases.toml."""

import re
import tomllib
from collections.abc import Iterable, Mapping
from functools import cache
from importlib.resources import files
from typing import NamedTuple

from crawl_mcp.models import Notice

_MAX_HEADLINE_CHARS = 150
_MAX_SENTENCE_CHARS = 300

_NOTICES: tuple[Notice, ...] = ("not_found", "denied", "crash")
_BY_STATUS: Mapping[str, Notice] = {
    **dict.fromkeys(("404", "410"), "not_found"),
    **dict.fromkeys(("401", "403"), "denied"),
    **dict.fromkeys(("500", "502", "503", "504"), "crash"),
}
# Not the signs that make a number an amount.
_PUNCTUATION = r"[^\w$€£¥%+#]"
_SEPARATOR = re.compile(r"\s[-–—/]\s|\s*[|·•»›:：_]+\s*|[.!。！,，]\s*")


class Headline(NamedTuple):
    notice: Notice
    is_ambiguous: bool  # the words could also be the name of something


def headline_notice(headline: str) -> Headline | None:
    """The error that one whole part of a title or heading states, as in "Page not found | Shop"."""
    if len(headline) > _MAX_HEADLINE_CHARS:
        return None
    stated = [found for part in _parts(headline) if (found := _part_notice(part))]
    if not stated:
        return None
    # "404" and "Not found" are each ambiguous, but not together.
    best = min(stated, key=lambda found: found.is_ambiguous)
    return Headline(best.notice, best.is_ambiguous and len(stated) == 1)


def sentence_notice(text: str) -> Notice | None:
    """The error that a text begins by telling the visitor of."""
    patterns = _patterns()
    found = patterns.sentence.match(patterns.apology.sub("", _normal(text[:_MAX_SENTENCE_CHARS])))
    return _notice_of(found) if found else None


def is_crash_dump(opening: str) -> bool:
    return _patterns().crash_dump.match(_normal(opening)) is not None


def text_notice(text: str) -> Notice | None:
    """The error that a plain-text response consists of."""
    text = text.strip()
    # A bare number may be an API's answer.
    if len(text) > _MAX_SENTENCE_CHARS or "\n" in text or text.isdecimal():
        return None
    parts = _parts(text)
    first = _part_notice(parts[0]) if parts else None
    return first.notice if first and (len(parts) == 1 or not first.is_ambiguous) else sentence_notice(text)


class _Patterns:
    def __init__(self) -> None:
        phrases = tomllib.loads(files(__package__).joinpath("notice_phrases.toml").read_text("utf-8"))
        status, word = _any_of(_BY_STATUS), _any_of(phrases["status_words"])
        self.with_status = re.compile(
            rf"(?:(?:{word} ?)?(?P<before>{status})(?: ?{word})?(?!\d){_PUNCTUATION}*)?"
            rf"(?P<words>.*?)(?:{_PUNCTUATION}+(?:{word} ?)?(?P<after>{status}))?{_PUNCTUATION}*"
        )
        self.apology = re.compile(rf"^(?:{_any_of(phrases['apologies'])}|{_PUNCTUATION})+")
        self.crash_dump = re.compile(_any_of(phrases["crash_dumps"]))
        self.headline = _by_notice(phrases["headlines"])
        self.ambiguous_headline = _by_notice(phrases["ambiguous_headlines"])
        self.sentence = _by_notice(phrases["sentences"])


@cache
def _patterns() -> _Patterns:
    """Compiled on first use, because the server process seldom needs them."""
    return _Patterns()


def _any_of(patterns: Iterable[str]) -> str:
    return f"(?:{'|'.join(patterns)})"


def _by_notice(patterns: Mapping[str, list[str]]) -> re.Pattern[str]:
    return re.compile(_any_of(f"(?P<{notice}>{_any_of(patterns[notice])})" for notice in _NOTICES))


def _notice_of(found: re.Match[str]) -> Notice:
    return next(notice for notice in _NOTICES if found[notice])


def _normal(text: str) -> str:
    return " ".join(text.lower().replace("’", "'").split())


def _parts(headline: str) -> list[str]:
    parts = (_patterns().apology.sub("", part) for part in _SEPARATOR.split(_normal(headline)))
    return [part for part in parts if part]


def _part_notice(part: str) -> Headline | None:
    patterns = _patterns()
    split = patterns.with_status.fullmatch(part)
    assert split
    words, by_status = split["words"], _BY_STATUS.get(split["before"] or split["after"])
    if found := patterns.headline.fullmatch(words):
        return Headline(_notice_of(found), is_ambiguous=False)
    if found := patterns.ambiguous_headline.fullmatch(words):
        return Headline(_notice_of(found), is_ambiguous=not by_status)
    if by_status and not words:
        return Headline(by_status, is_ambiguous=not any(map(str.isalpha, part)))
    return None
