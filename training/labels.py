"""Finds which blocks of a page its labelled text was taken from."""

from collections import defaultdict

import numpy as np

from bench.quality.score import words
from crawl_mcp.extract.main_content.arrays import Flags, Floats, Ints
from crawl_mcp.extract.main_content.blocks import Blocks

_SEED_WORDS = 3
_MAX_PLACES = 40


def block_words(blocks: Blocks) -> list[list[str]]:
    texts: list[list[str]] = [[] for _ in range(len(blocks))]
    for block, text in zip(blocks.text_block, blocks.texts, strict=True):
        texts[block] += words(text)
    return texts


def past_cut_off(content: Floats, sizes: Floats, shape: Ints) -> Flags:
    """Some labels give only the first posts or sections of a long page. What follows is no evidence."""
    place = np.arange(len(content))
    last = place[content > 0.5].max(initial=0)
    mass = content * sizes
    is_typical = (np.bincount(shape, mass) > 0.3 * mass.sum()) & (np.bincount(shape, content) >= 3)
    goes_on = is_typical[shape] & (place > last)
    if goes_on @ sizes <= 0.3 * mass.sum():
        return np.zeros(len(content), np.bool_)
    unlabelled: Flags = (place > last) & (place <= place[goes_on].max())
    return unlabelled


def label_blocks(blocks: list[list[str]], label: str) -> Floats:
    """The share of each block's words that are in the label.

    Each word of the label is spent once, on the longest passage that matches, so that a teaser or a
    menu item which repeats the content is not taken for it.
    """
    page = [word for block in blocks for word in block]
    lines = [words(line) for line in label.splitlines()]
    wanted = [word for line in lines for word in line]
    taken = np.zeros(len(page), np.bool_)
    source = np.full(len(wanted), -1)
    for length, at, to in sorted(_passages(page, wanted), key=lambda found: (-found[0], found[1])):
        free = ~taken[at : at + length] & (source[to : to + length] < 0)
        if free.sum() >= min(length, _SEED_WORDS):
            taken[at : at + length] |= free
            source[to : to + length][free] = at + free.nonzero()[0]

    sizes = np.array([len(block) for block in blocks])
    starts = sizes.cumsum() - sizes
    short: defaultdict[tuple[str, ...], list[int]] = defaultdict(list)
    for block, start in zip(blocks, starts, strict=True):
        if 0 < len(block) < _SEED_WORDS:
            short[tuple(block)].append(start)
    # A line too short to seed a passage goes to the equal block nearest to the text before it.
    to = 0
    for line in lines:
        places = [at for at in short.get(tuple(line), ()) if not taken[at]]
        if places and source[to] < 0:
            placed = source[source >= 0]
            near = placed[max(int((source[:to] >= 0).sum()) - 1, 0)] if len(placed) else 0
            at = places[int(np.abs(np.array(places) - near).argmin())]
            taken[at : at + len(line)] = True
            source[to] = at
        to += len(line)
    shares: Floats = np.bincount(np.arange(len(blocks)).repeat(sizes), taken, len(blocks)) / np.maximum(
        sizes, 1
    )
    return shares


def _passages(page: list[str], wanted: list[str]) -> list[tuple[int, int, int]]:
    """The length of each longest common run, and where it starts in the page and in the label."""
    places = defaultdict(list)
    for to in range(len(wanted) - _SEED_WORDS + 1):
        places[tuple(wanted[to : to + _SEED_WORDS])].append(to)
    found = []
    for at in range(len(page) - _SEED_WORDS + 1):
        for to in places.get(tuple(page[at : at + _SEED_WORDS]), [])[:_MAX_PLACES]:
            if at and to and page[at - 1] == wanted[to - 1]:
                continue
            length, most = _SEED_WORDS, min(len(page) - at, len(wanted) - to)
            while length < most and page[at + length] == wanted[to + length]:
                length += 1
            found.append((length, at, to))
    return found
