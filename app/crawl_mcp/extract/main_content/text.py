"""Counts what each block's text is made of, by kinds of character and in no language's terms."""

from typing import NamedTuple

import numpy as np

from crawl_mcp.extract.main_content import tags
from crawl_mcp.extract.main_content.arrays import Flags, Floats, Ints, equal_ids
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

LINK_NAMES = ("link", "fragment_link")
EMPHASIS_NAMES = ("bold", "italic", "code", "time")
WORD_NAMES = ("title_words", "description_words", "common_words")
_EMPHASIS = tags.tag_kinds("b strong", "i em small", "code kbd samp tt", "time")
_LINK_KINDS = {"": 0, "#": 2}
# Only the end of a long text node is read, and its counts are scaled up.
_SAMPLE_CHARS = 240
_HASH_BITS = 13
_HASH_FACTOR = np.uint64(0x9E3779B97F4A7C15)
_ASCII_CASE = np.uint64(0x0020_0020_0020_0020)


class Text(NamedTuple):
    """The last axis of each array runs over blocks."""

    size: Floats
    lines: Ints
    kinds: Floats  # characters of each kind
    last_kind: Ints
    links: Floats  # the share in each of `LINK_NAMES`
    emphasis: Floats  # the share in each of `EMPHASIS_NAMES`
    words: Floats  # the share of words that the title has, that the description has, and that recur
    opens_with_link: Flags
    ends_with_link: Flags
    copies: Ints  # other blocks with the same text
    is_repeat: Flags  # an earlier block has the same text
    same_openings: Ints  # other blocks whose first four characters are the same

    @property
    def has_digits(self) -> Flags:
        return self.kinds[_DIGIT, :] > 0

    @property
    def has_time(self) -> Flags:
        return self.emphasis[-1, :] > 0

    @property
    def ends_with_stop(self) -> Flags:
        return np.equal(self.last_kind, _STOP)

    @property
    def description_share(self) -> Floats:
        return self.words[1, :]


def measure_text(blocks: Blocks, hints: Hints) -> Text:
    texts, first, block, count = blocks.texts, blocks.first_text, blocks.text_block, len(blocks)
    lengths = np.fromiter(map(len, texts), np.intp, len(texts))
    length = np.add.reduceat(lengths, first)
    # In the sample, a space comes before each text node.
    read = np.add.reduceat(np.minimum(lengths, _SAMPLE_CHARS) + 1, first)
    stops = read.cumsum()
    samples = ["", *[text[-_SAMPLE_CHARS:] for text in texts], hints.title, hints.description, "    "]
    points = np.frombuffer(" ".join(samples).encode("utf-32-le", "replace"), np.uint32)
    codes = np.minimum(points, 0xFFFF).astype("<u2")
    kind = _KIND.take(codes)
    cells = np.arange(0, count * KINDS, KINDS).repeat(read) + kind[: stops[-1]]
    kinds = np.bincount(cells, minlength=count * KINDS).reshape(count, KINDS).T
    scaled = kinds * (length / (read - np.bincount(block)))

    words, openings = _words(codes, kind, stops - read, int(stops[-1]), len(hints.title))
    link = _link_kinds(blocks)
    links = _shares(link, len(LINK_NAMES), block, lengths, length)
    links[0] += links[1]
    emphasis = _EMPHASIS[blocks.nodes.tag]
    emphasised = emphasis.nonzero()[0]
    emphasis = _kind_around(blocks, emphasised, emphasis[emphasised])

    fingerprint = np.add.reduceat(np.fromiter(map(hash, texts), np.int64, len(texts)), first)
    order = fingerprint.argsort(kind="stable")
    same = fingerprint[order].searchsorted(fingerprint)
    return Text(
        size=np.maximum(_SIZE @ scaled, 1),
        lines=np.add.reduceat(blocks.opens_line, first, dtype=np.intp),
        kinds=scaled,
        last_kind=kind[stops - 1],
        links=links,
        emphasis=_shares(emphasis, len(EMPHASIS_NAMES), block, lengths, length),
        words=words,
        opens_with_link=link[first] > 0,
        ends_with_link=link[np.concatenate((first[1:], first[:1])) - 1] > 0,
        copies=np.bincount(same)[same] - 1,
        is_repeat=order[same] != np.arange(count),
        same_openings=np.bincount(openings)[openings] - 1,
    )


def _words(codes: Ints, kind: Ints, starts: Ints, end: int, title_length: int) -> tuple[Floats, Ints]:
    """`Text.words`, and a number for each block's first word. The title and description follow `end`.

    A word is known by its first four characters. One begins after each space and each ideograph.
    """
    at = (((kind[:-4] == _SPACE) & (kind[1:-3] != _SPACE)) | (kind[:-4] == _WIDE)).nonzero()[0]
    next_four = np.ndarray(len(codes) - 4, "<u8", codes, offset=2, strides=(2,))
    slots = (((next_four[at] | _ASCII_CASE) * _HASH_FACTOR) >> np.uint64(64 - _HASH_BITS)).view(np.int64)
    title, description = at.searchsorted((end, end + title_length + 1)).tolist()
    marks = np.zeros((len(WORD_NAMES), 1 << _HASH_BITS), np.bool_)
    marks[0, slots[title:description]] = marks[1, slots[description:]] = True
    marks[2] = np.bincount(slots[:title], minlength=1 << _HASH_BITS) > 2 + title // 1000
    # The spare column serves a last block that has no words.
    found = np.zeros((len(WORD_NAMES), title + 1), np.bool_)
    found[:, :title] = marks.take(slots[:title], axis=1)
    first = at.searchsorted(starts)
    totals = np.maximum(np.concatenate((first[1:], (title,))) - first, 1)
    return np.add.reduceat(found, first, axis=1, dtype=np.intp) / totals, equal_ids(next_four[starts])


def _link_kinds(blocks: Blocks) -> Ints:
    """For each text node, 1 in a link, 2 in a link to a fragment, or else 0."""
    nodes = blocks.nodes.all
    anchors = (blocks.nodes.tag == tags.A).nonzero()[0]
    kinds = [_LINK_KINDS.get(nodes[index].attrs.sget("href")[:1], 1) for index in anchors.tolist()]
    return _kind_around(blocks, anchors, np.array(kinds, np.intp))


def _kind_around(blocks: Blocks, elements: Ints, kinds: Ints) -> Ints:
    """For each text node, the kind of the last of these elements to open, or 0 if that has closed."""
    if not len(elements):
        return np.zeros(len(blocks.text_node), np.intp)
    last = elements.searchsorted(blocks.text_node) - 1
    found: Ints = kinds[last] * ((last >= 0) & (blocks.text_node < blocks.nodes.end[elements][last]))
    return found


def _shares(kind: Ints, kinds: int, block: Ints, lengths: Ints, block_length: Ints) -> Floats:
    """The share of each block that is in text nodes of each kind, from 1 on."""
    count = len(block_length)
    sums = np.bincount(kind * count + block, lengths, (kinds + 1) * count)
    return sums[count:].reshape(kinds, count) / block_length
