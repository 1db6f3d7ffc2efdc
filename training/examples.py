"""Turns labelled pages into training examples, with the code that the server runs."""

import hashlib
import pickle
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from selectolax.lexbor import LexborHTMLParser, LexborNode

import crawl_mcp.extract
from bench.quality.corpus import WORK, LabelledPage
from bench.quality.score import words
from crawl_mcp.extract.main_content.arrays import Flags, Floats
from crawl_mcp.extract.main_content.blocks import Blocks, cut_blocks
from crawl_mcp.extract.main_content.embedded import resolve_noscript
from crawl_mcp.extract.main_content.hints import Hints, read_hints
from crawl_mcp.extract.main_content.page import Page, measure_page
from crawl_mcp.extract.markdown.prepare import prepare
from crawl_mcp.extract.parsing import parse_html
from training.alter import parts_to_drop, remove_blocks, shorten, strip_names
from training.labels import block_words, label_blocks, past_cut_off

_CACHE = WORK / "examples.cache"

_CORPUS_WEIGHTS = {"magic-html, Chinese": 2.0, "magic-html, other": 2.0}
_STRIPPED_SHARES = {"WCXB": 0.4}
_THINNED_COPIES = 6
_MAX_DROPPED_SHARE = 0.8
_LONG_ARTICLE_WORDS = 500
# The sets have few short news items, so a shortened article is drawn this many times as often as another copy.
_SHORTENED_WEIGHT = 3


@dataclass(frozen=True)
class Example:
    source: LabelledPage
    page: Page  # without its nodes
    content: Floats  # the share of each block that is in the label
    words: Floats  # in each block
    is_labelled: Flags
    weight: float

    @property
    def block_weights(self) -> Floats:
        """Roughly what a wrong choice costs in F1, softened so that short blocks are learned too."""
        cost = (self.words + 2) ** 0.9 * self.is_labelled
        shares: Floats = cost / (cost @ self.content + 0.2 * cost.sum())
        return shares * self.weight


def examples(pages: list[LabelledPage]) -> Iterator[list[Example]]:
    """Each page as it is, followed by altered copies, so that it cannot be learned by heart."""
    random = np.random.default_rng(0)
    for source in pages:
        tree = parse_html(source.html())
        hints = read_hints(tree, source.url)
        prepare(tree)
        if not (body := tree.body):
            continue
        resolve_noscript(body)
        if (blocks := cut_blocks(body)) and words(source.text):
            whole = _example(source, blocks, hints, source.text)
            markup = body.html or ""
            versions = [whole, *(_thinned(whole, markup, random) for _ in range(_THINNED_COPIES))]
            label = source.text
            if source.kind == "article" and len(words(label)) > _LONG_ARTICLE_WORDS:
                label = shorten(blocks, whole.content, whole.words, random)
                versions += [_relabelled(whole, body, label)] * _SHORTENED_WEIGHT
            if random.random() < _STRIPPED_SHARES.get(source.corpus, 1):
                versions.append(_relabelled(whole, strip_names(body, landmarks=random.random() < 0.5), label))
            yield [version for version in versions if version]


def _example(source: LabelledPage, blocks: Blocks, hints: Hints, label: str) -> Example:
    texts, page = block_words(blocks), _measured(blocks, hints)
    content, counts = label_blocks(texts, label), np.array([len(text) for text in texts], np.float64)
    # A label that no choice of blocks comes near describes another version of the page.
    best = content.round() * counts
    best_f1 = 2 * best @ content / (best.sum() + len(words(label)))
    weight = _CORPUS_WEIGHTS.get(source.corpus, 1) * min(best_f1 / 0.85, 1) ** 3
    return Example(source, page, content, counts, ~past_cut_off(content, counts, page.shape), weight)


def _measured(blocks: Blocks, hints: Hints) -> Page:
    page = measure_page(blocks, hints)
    detached = replace(blocks, nodes=replace(blocks.nodes, all=[]), texts=[])
    return replace(page, blocks=detached, outline=replace(page.outline, blocks=detached))


def _relabelled(whole: Example, body: LexborNode, label: str) -> Example | None:
    if not words(label) or not (blocks := cut_blocks(body)):
        return None
    example = _example(whole.source, blocks, whole.page.hints, label)
    return replace(example, weight=min(example.weight, whole.weight))


def _thinned(whole: Example, markup: str, random: np.random.Generator) -> Example | None:
    """The page without some of its parts. Each remaining block keeps the label of its first text."""
    mass = whole.content * whole.words
    goes = parts_to_drop(whole.page, mass, random)
    if mass @ goes > _MAX_DROPPED_SHARE * mass.sum() or not (body := LexborHTMLParser(markup).body):
        return None
    if not (before := cut_blocks(body)) or len(before) != len(goes):
        return None
    block_of = dict(zip(before.nodes.mem_id[before.text_node].tolist(), before.text_block, strict=True))
    remove_blocks(before, goes)
    if not (blocks := cut_blocks(body)):
        return None
    old = [block_of[node] for node in blocks.nodes.mem_id[blocks.text_node[blocks.first_text]].tolist()]
    page = _measured(blocks, whole.page.hints)
    counts = whole.words[old] * page.size / whole.page.size[old]
    return Example(whole.source, page, whole.content[old], counts, whole.is_labelled[old], whole.weight)


def cached_examples(pages: list[LabelledPage]) -> list[list[Example]]:
    """Parsing is kept on disk until the pages, or the code that reads them, change."""
    ours = [Path(__file__).with_stem(name) for name in ("alter", "examples", "labels")]
    sources = [*Path(crawl_mcp.extract.__file__).parent.rglob("*.py"), *ours]
    key = hashlib.sha256(b"".join([repr(pages).encode(), *map(Path.read_bytes, sorted(sources))])).digest()
    if _CACHE.exists() and (stored := _CACHE.read_bytes()).startswith(key):
        found: list[list[Example]] = pickle.loads(stored[len(key) :])
        return found
    found = list(examples(pages))
    _CACHE.parent.mkdir(parents=True, exist_ok=True)
    _CACHE.write_bytes(key + pickle.dumps(found))
    return found
