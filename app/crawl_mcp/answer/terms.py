"""What a query asks for, and where a text mentions it."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import lru_cache
from itertools import pairwise
from typing import TypeVar

import Stemmer

from crawl_mcp.answer.language import STOP_WORDS

N = TypeVar("N", int, float)

# Scripts written without spaces, or with particles attached: Thai, kana, Han and Hangul.
_UNSPACED = r"\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\uac00-\ud7af"
_WORD = re.compile(rf"(?:[^\W_{_UNSPACED}]|[\u0300-\u036f\u0900-\u0963\u0966-\u0dff])+")
_ASCII_WORD = re.compile(r"[A-Za-z0-9]+")
_UNSPACED_RUN = re.compile(rf"[{_UNSPACED}]+")
_CAMEL_JOINT = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_IDENTIFIER = re.compile(
    r"(?<![\w-])--?[A-Za-z][\w-]*|\w+(?:[._/-]\w+)+|_+\w+|[a-z]+[A-Z]\w*|C\+\+|C#", re.ASCII
)
# Not the breve of й, which is a letter of its own that Russian endings depend on.
_ACCENT = re.compile(r"(?!(?<=и)\u0306)[\u0300-\u036f]")
_CHINESE_STOP_WORDS = re.compile(
    r"为什么|怎么样|怎么|怎样|如何|什么|哪些|哪个|哪里|是否|可以|应该|一个|请问|[的了吗呢我是和把]"
)

_PAIR_WEIGHT = 0.5
_EXACT_WEIGHT = 0.7
_CHARACTER_WEIGHT = 0.15
_UNSPACED_PAIR_WEIGHT = 0.8
_MAX_COMPOUND_CHARS = 30


def words_in(text: str) -> list[str]:
    return (_ASCII_WORD if text.isascii() else _WORD).findall(text)


def separate_words(text: str) -> list[str]:
    """With `camelCase` taken apart as well."""
    return re.findall(r"[^\W_]+(?:'[a-z]+)?", _CAMEL_JOINT.sub(" ", text))


def length_of(text: str) -> float:
    """In units that are comparable between scripts: about one for a word."""
    return len(text.encode()) / 6


class QueryTerms:
    """A query's terms: word stems, pairs of adjacent stems, exact identifiers and pairs of CJK characters.

    `vocabulary` holds the words of the texts to be searched. It is the dictionary for splitting
    run-together identifiers, so that `removeprefix` and "remove a prefix" find each other.
    """

    def __init__(self, text: str, vocabulary: Iterable[str] = (), language: str = "") -> None:
        text = unicodedata.normalize("NFKC", text)
        self._stemmer, stop_words = _stemmer_and_stop_words(language[:2].lower())
        self._vocabulary = {_fold(word) for word in vocabulary}
        self._stems_of_word: dict[str, tuple[str, ...]] = {}

        parts = [_fold(part) for word in words_in(text) for part in _CAMEL_JOINT.split(word)]
        parts = [
            piece for part in parts for piece in (part in self._vocabulary and [part]) or self._split(part)
        ]
        runs = _UNSPACED_RUN.findall(_CHINESE_STOP_WORDS.sub(" ", text))
        keywords = [part for part in parts if part not in stop_words]
        asked = keywords if keywords or runs else parts
        runs = runs if runs or asked else _UNSPACED_RUN.findall(text)
        self._vocabulary.update(parts)

        stems = self._stemmer.stemWords(asked)
        self.words = dict(zip(stems, asked, strict=True))
        self._roots = {root for stem, word in self.words.items() for root in (stem, word) if len(root) > 2}
        self._pairs = {pair: " ".join(pair) for pair in pairwise(stems)}
        # Case tells `timeout` from `Timeout`, but a name that is misremembered in case is still that name.
        self._exact = {
            f"{mark}{name}": re.compile(rf"{re.escape(name)}(?<!\w{re.escape(name)})(?!\w)", re.ASCII | flags)
            for name in _IDENTIFIER.findall(text)
            for mark, flags in (("=", re.NOFLAG), ("~", re.IGNORECASE))
        }
        self._grams = {char: _CHARACTER_WEIGHT for run in runs for char in run}
        self._grams |= {
            run[i : i + 2]: _UNSPACED_PAIR_WEIGHT for run in runs for i in range(max(len(run) - 1, 1))
        }
        self.weights = (
            dict.fromkeys(stems, 1.0)
            | dict.fromkeys(self._exact, _EXACT_WEIGHT)
            | dict.fromkeys(self._pairs.values(), _PAIR_WEIGHT)
            | self._grams
        )
        self._spellings = self.words | {
            pair: f"{self.words[first]} {self.words[second]}" for (first, second), pair in self._pairs.items()
        }
        # The words, and the pairs of characters that stand in for words, that a full match would have.
        self.units = [
            *self.words.values(),
            *(g for g, weight in self._grams.items() if weight > _CHARACTER_WEIGHT),
        ]

    def by_spelling(self, values: Mapping[str, N]) -> dict[str, N]:
        """Keyed by the query's own words in place of stems, so that counts compare between languages."""
        return {self._spellings.get(term, term): value for term, value in values.items()}

    def count_in(self, text: str) -> Counter[str]:
        """How often the text has each term. Lone CJK characters count only beside a real match."""
        found: list[str] = []
        previous, previous_at = "", -9
        known = self._stems_of_word
        for at, word in enumerate(words_in(text) if self.words else ()):
            for stem in known[word] if word in known else self._learn(word):
                found.append(stem)
                # A word or two may stand between, as in "remove the old prefix".
                if at - previous_at <= 3 and (pair := self._pairs.get((previous, stem))):
                    found.append(pair)
                previous, previous_at = stem, at
        counts = Counter(found)
        for term, pattern in self._exact.items():
            if times := len(pattern.findall(text)):
                counts[term] = times
        grams = {gram: text.count(gram) for gram in self._grams if gram in text}
        if grams and (counts or any(self._grams[gram] > _CHARACTER_WEIGHT for gram in grams)):
            counts.update(grams)
        return counts

    def _learn(self, word: str) -> tuple[str, ...]:
        """The query's stems that a word of the text stands for."""
        whole = self._stemmer.stemWord(_fold(word))
        stems = [whole]
        if whole not in self.words:
            stems = []
            for part in map(_fold, _CAMEL_JOINT.split(word)):
                stem = self._stemmer.stemWord(part)
                compound = stem not in self.words and any(root in part for root in self._roots)
                stems += self._stemmer.stemWords(self._split(part)) if compound else [stem]
        known = self._stems_of_word[word] = tuple(stem for stem in stems if stem in self.words)
        return known

    def _split(self, word: str, depth: int = 2) -> list[str]:
        """A run-together word as up to three known ones, or else by itself."""
        if len(word) <= _MAX_COMPOUND_CHARS:
            for at in range(len(word) - 3, 1, -1):
                head, tail = word[:at], word[at:]
                if head in self._vocabulary and (at > 2 or head in ("is", "to", "as", "on")):
                    if tail in self._vocabulary:
                        return [head, tail]
                    if depth > 1 and len(rest := self._split(tail, depth - 1)) > 1:
                        return [head, *rest]
        return [word]


@lru_cache(maxsize=64)
def _stemmer_and_stop_words(language: str) -> tuple[Stemmer.Stemmer, frozenset[str]]:
    try:
        stemmer = Stemmer.Stemmer(language)
    except (KeyError, UnicodeError):
        stemmer = Stemmer.Stemmer("english")
    return stemmer, frozenset(_fold(word) for code in ("en", language) for word in STOP_WORDS.get(code, ()))


def _fold(word: str) -> str:
    if word.isascii():
        # A stemmer takes "CPUs" and "URLs" for singular words.
        return (word[:-1] if len(word) > 2 and word[-1] == "s" and word[:-1].isupper() else word).lower()
    return unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFKD", word.casefold())))
