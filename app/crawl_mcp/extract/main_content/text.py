"""Counts what each block's text is made of, by kinds of character and in no language's terms."""

from typing import NamedTuple

import numpy as np

from crawl_mcp.extract.main_content import tags
from crawl_mcp.extract.main_content.arrays import Floats, Ints, nearest, running
from crawl_mcp.extract.main_content.blocks import Blocks
from crawl_mcp.extract.main_content.hints import Hints

KIND_NAMES = (
    *("letter", "space", "ideograph", "capital", "digit", "stop", "exclamation"),
    *("comma", "colon", "divider", "money", "rights_sign", "quote", "arrow"),
)
KINDS = len(KIND_NAMES)
_LETTER, _SPACE, _WIDE, _CAPITAL, _DIGIT, _STOP, _EXCLAMATION = range(7)
_COMMA, _COLON, _DIVIDER, _MONEY, _RIGHTS, _QUOTE, _MORE = range(7, KINDS)
_KIND = np.full(0x10000, _LETTER, np.uint8)
_KIND[0x3040:0xA000] = _KIND[0xAC00:0xD7B0] = _WIDE
_KIND[[code for code in range(0x530) if chr(code).isupper()]] = _CAPITAL
for _kind, _characters in {
    _SPACE: " \t\n\r\f\xa0\u3000\u200b",
    _DIGIT: "0123456789",
    _STOP: ".。।",
    _EXCLAMATION: "!?！？؟",
    _COMMA: ",;，、；،",
    _COLON: ":：",
    _DIVIDER: "|/·•–—-｜",
    _MONEY: "$€£¥₹￥%",
    _RIGHTS: "©®@",
    _QUOTE: '"“”„«「」()（）',
    _MORE: "…»›→>]",
}.items():
    _KIND[list(map(ord, _characters))] = _kind
# An ideograph says as much as several letters.
_SIZE = np.ones(KINDS)
_SIZE[[_SPACE, _WIDE]] = 0, 3

_EMPHASIS = tags.tag_kinds("b strong", "i em small", "code kbd samp tt", "time")
_INTERNAL, _FRAGMENT, _EXTERNAL = 1, 2, 3
_HASH_SLOTS = 1 << 16
# Only the end of a long text node is read, and its counts are scaled up.
_SAMPLE_CHARS = 400


class Text(NamedTuple):
    """The last axis of each array runs over blocks."""

    size: Floats
    lines: Floats
    pieces: Floats
    kinds: Floats  # characters of each kind
    last_kind: Ints
    linked: Floats  # size in links: all, then to a fragment, then to another site
    emphasised: Floats  # size in each kind of `_EMPHASIS`
    overlaps: Floats  # characters in runs that the title has too; the same for the description
    topical: Floats  # characters in longer runs that recur on the page
    edges: Floats  # whether it opens with a link, ends with one, and has a colon just before one
    copies: Floats  # blocks with the same text
    is_repeat: Floats
    lookalikes: Floats  # blocks that open with the same text, digits aside

    @property
    def stops(self) -> Floats:
        return np.asarray(self.kinds[_STOP] + self.kinds[_EXCLAMATION])

    @property
    def commas(self) -> Floats:
        return np.asarray(self.kinds[_COMMA])

    @property
    def prices(self) -> Floats:
        return np.asarray(self.kinds[_MONEY])

    @property
    def digits(self) -> Floats:
        return np.asarray(self.kinds[_DIGIT])


def measure_text(blocks: Blocks, hints: Hints) -> Text:
    samples = [text[-_SAMPLE_CHARS:] for text in blocks.texts]
    count = len(samples)
    lengths = np.fromiter(map(len, samples), np.intp, count)
    offsets = running(lengths)
    joined = "".join(samples)
    codes = _codes(joined)
    kind = _KIND.take(codes, mode="clip")
    kinds = np.bincount(np.arange(0, count * KINDS, KINDS).repeat(lengths) + kind, minlength=count * KINDS)
    scale = np.fromiter(map(len, blocks.texts), np.intp, count) / lengths
    kinds_by_text = kinds.reshape(count, KINDS).T * scale
    size = np.maximum(_SIZE @ kinds_by_text, 1)

    link = _link_kinds(blocks, hints.host)
    emphasis = _EMPHASIS[blocks.nodes.tag]
    emphasis = emphasis[nearest(blocks.nodes.parent, emphasis > 0)[blocks.text_node]]
    marks = [link > 0, link == _FRAGMENT, link == _EXTERNAL, *(emphasis == np.arange(1, 5)[:, None])]
    by_text = np.vstack([size, blocks.opens_line, np.ones(count), np.array(marks) * size, kinds_by_text])
    sums = np.add.reduceat(by_text, blocks.first_text, axis=1)

    starts = offsets[blocks.first_text]
    stops = np.append(starts[1:], len(joined))
    runs = _runs(codes)
    overlaps = []
    for hint in (hints.title, hints.description):
        known = np.zeros(_HASH_SLOTS, np.bool_)
        known[_runs(_codes(hint))[:-3]] = True
        overlaps.append(
            np.add.reduceat(known.take(runs), starts, dtype=np.int32) / np.maximum(stops - starts - 3, 1)
        )

    long_runs = runs[:-2] * 25_033 + runs[2:]
    recurs = np.append(np.bincount(long_runs).take(long_runs) > 1 + len(runs) // 12_000, [False, False])
    is_link = link > 0
    after_colon = np.append(False, kind[offsets[1:-1] - 1] == _COLON) & is_link
    after_colon[blocks.first_text] = False
    last_text = np.append(blocks.first_text[1:], count) - 1
    edges = [
        is_link[blocks.first_text],
        is_link[last_text],
        np.maximum.reduceat(after_colon, blocks.first_text),
    ]

    fingerprint = np.add.reduceat(codes * codes * codes, starts, dtype=np.int64) * 1024 + stops - starts
    _, first, same, copies = np.unique(fingerprint, True, True, True)
    opening = np.where(kind[starts] == _DIGIT, 0, runs[starts])
    return Text(
        size=sums[0],
        lines=sums[1],
        pieces=sums[2],
        linked=sums[3:6],
        emphasised=sums[6:10],
        kinds=sums[10:],
        last_kind=kind[stops - 1],
        overlaps=np.minimum(overlaps, 1),
        topical=np.add.reduceat(recurs, starts, dtype=np.int32) / (stops - starts),
        edges=np.array(edges, np.float64),
        copies=copies[same].astype(np.float64),
        is_repeat=(first[same] != np.arange(len(same))).astype(np.float64),
        lookalikes=np.bincount(opening)[opening].astype(np.float64),
    )


def _codes(text: str) -> Ints:
    return np.frombuffer(text.encode("utf-32-le", "replace"), np.uint32)


def _runs(codes: Ints) -> Ints:
    """A hash of the four characters from each position on, blind to ASCII case."""
    folded = np.append(codes.astype(np.uint16) | 32, np.zeros(3, np.uint16))
    pairs = folded[:-1] * 181 + folded[1:]
    hashes: Ints = pairs[:-2] * 40503 + pairs[2:]
    return hashes


def _link_kinds(blocks: Blocks, host: str) -> Ints:
    nodes = blocks.nodes
    anchors = (nodes.tag == tags.A).nonzero()[0]
    kinds = np.zeros(len(nodes.tag), np.intp)
    targets = [nodes.all[index].attrs.sget("href") for index in anchors.tolist()]
    kinds[anchors] = [
        (
            _EXTERNAL
            if target[:4] == "http" and host not in target[:60]
            else _FRAGMENT
            if target[0] == "#"
            else _INTERNAL
        )
        if target
        else 0
        for target in targets
    ]
    return kinds[nearest(nodes.parent, kinds > 0)[blocks.text_node]]
