"""Turns labelled pages into training examples, with the code that the server runs."""

import hashlib
import pickle
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

import crawl_mcp.extract
from bench.quality.corpus import WORK, LabelledPage
from bench.quality.score import words
from crawl_mcp.extract.main_content.arrays import Flags, Floats
from crawl_mcp.extract.main_content.blocks import Blocks, cut_blocks
from crawl_mcp.extract.main_content.embedded import resolve_noscript
from crawl_mcp.extract.main_content.features import Features, describe
from crawl_mcp.extract.main_content.hints import Hints, read_hints
from crawl_mcp.extract.markdown.prepare import prepare
from crawl_mcp.extract.parsing import parse_html
from training.alter import shorten, strip_names
from training.labels import block_words, label_blocks, past_cut_off

_CACHE = WORK / "examples.cache"

_CORPUS_WEIGHTS = {"magic-html, Chinese": 2.0, "magic-html, other": 2.0}


@dataclass(frozen=True)
class Example:
    page: LabelledPage
    altered: bool
    features: Features
    content: Floats  # the share of each block that is in the label
    words: Floats  # in each block
    label_words: int

    @cached_property
    def weight(self) -> float:
        # A label that no choice of blocks comes near describes another version of the page.
        trust = min(self.f1(self.content.round()) / 0.85, 1) ** 3
        return _CORPUS_WEIGHTS.get(self.page.corpus, 1) * trust * (0.5 if self.altered else 1)

    @cached_property
    def is_labelled(self) -> Flags:
        return ~past_cut_off(self.content, self.words, self.features.shape)

    @cached_property
    def block_weights(self) -> Floats:
        """Roughly what a wrong choice costs in F1, softened so that short blocks are learned too."""
        cost = (self.words + 2) ** 0.9 * self.is_labelled
        shares: Floats = cost / (cost @ self.content + 0.2 * cost.sum())
        return shares * self.weight

    def f1(self, kept: Floats) -> float:
        return float(2 * (kept * self.words) @ self.content / (kept @ self.words + self.label_words + 1e-9))


def examples(pages: list[LabelledPage]) -> Iterator[Example]:
    """Every page as it is, and some altered to resemble kinds of page that the sets have few of."""
    random = np.random.default_rng(0)
    for page in pages:
        tree = parse_html(page.html())
        hints = read_hints(tree, page.url)
        prepare(tree)
        if not (body := tree.body):
            continue
        resolve_noscript(body)
        if (
            not (blocks := cut_blocks(body))
            or not (found := _example(page, blocks, hints, page.text)).label_words
        ):
            continue
        yield found
        label, altered = page.text, False
        if page.kind == "article" and found.label_words > 600 and random.random() < 0.6:
            label, altered = shorten(blocks, found.content, found.words, random), True
        if random.random() < 0.2:
            body, altered = strip_names(body, landmarks=random.random() < 0.5), True
        if altered and words(label) and (blocks := cut_blocks(body)):
            yield replace(_example(page, blocks, hints, label), altered=True)


def _example(page: LabelledPage, blocks: Blocks, hints: Hints, label: str) -> Example:
    texts = block_words(blocks)
    counts = np.array([len(text) for text in texts], np.float64)
    return Example(
        page, False, describe(blocks, hints), label_blocks(texts, label), counts, len(words(label))
    )


def cached_examples(pages: list[LabelledPage]) -> list[Example]:
    """Parsing is kept on disk until the pages, or the code that reads them, change."""
    sources = [*Path(crawl_mcp.extract.__file__).parent.rglob("*.py"), *Path(__file__).parent.glob("*.py")]
    key = hashlib.sha256(b"".join([repr(pages).encode(), *map(Path.read_bytes, sorted(sources))])).digest()
    if _CACHE.exists() and (stored := _CACHE.read_bytes()).startswith(key):
        found: list[Example] = pickle.loads(stored[len(key) :])
        return found
    found = list(examples(pages))
    _CACHE.parent.mkdir(parents=True, exist_ok=True)
    _CACHE.write_bytes(key + pickle.dumps(found))
    return found
