"""The words in the class names, ids and roles of a page's boxes."""

from dataclasses import dataclass

import numpy as np

from crawl_mcp.extract.main_content.arrays import Ints
from crawl_mcp.extract.main_content.blocks import Blocks

# Words are cut to this length, which makes `comment` and `comments` one word that fits an integer.
_STEM_LETTERS = 6
_STEM_MASKS = (1 << 8 * np.arange(_STEM_LETTERS + 1)) - 1
_LETTERS = 26
_MAX_CLASS_CHARS = 160
_OTHER_NAMES = frozenset({"id", "itemprop", "role", "data-testid"})
# Cut to a stem, the footer's role would read as `content`. The role `main` says more than the class does.
_ROLE_WORDS = {"contentinfo": "footer", "main": "main landmark"}


@dataclass(frozen=True, slots=True)
class Names:
    """Most boxes repeat the names of an earlier one, so each distinct name is split only once."""

    stems: Ints
    stem_name: Ints  # the name that each stem is from, in rising order
    count: int  # of names
    box_name: Ints
    style: Ints  # for each box, a number shared by those with the same first class


def read_names(blocks: Blocks) -> Names:
    nodes = blocks.nodes.all
    names: dict[str, int] = {}
    numbers = []
    for index in blocks.box_node.tolist():
        attributes = nodes[index].attributes
        name = (attributes.get("class") or "")[:_MAX_CLASS_CHARS]
        if len(attributes) > bool(name) and not _OTHER_NAMES.isdisjoint(attributes):
            get = attributes.get
            purpose = get("itemprop") or get("role") or get("data-testid") or ""
            name = f"{name} {get('id') or ''} {_ROLE_WORDS.get(purpose, purpose)}"
        numbers.append(names.setdefault(name, len(names)))
    styles = {"": 0}
    style = np.array([styles.setdefault(name.partition(" ")[0], len(styles)) for name in names])
    box_name = np.fromiter(numbers, np.intp, len(numbers))
    return Names(*stems_of(list(names)), len(names), box_name, style[box_name])


def stems_of(names: list[str]) -> tuple[Ints, Ints]:
    """Every word of two letters or more as an integer, and the index of the name that it is from."""
    raw = np.frombuffer(f" {' '.join(names)}{' ' * 8}".encode("ascii", "replace"), np.uint8)
    folded = raw | 32
    letter = folded - ord("a") < _LETTERS
    small = raw == folded
    joined = letter[:-1] & letter[1:] & (small[1:] | ~small[:-1])
    start = (letter[1:] & ~joined).nonzero()[0] + 1
    length = (letter[:-1] & ~joined).nonzero()[0] + 1 - start
    is_word = length > 1
    start, length = start[is_word], length[is_word]
    eight_bytes = np.ndarray(len(raw) - 7, "<i8", folded, strides=(1,))
    stems = eight_bytes[start] & _STEM_MASKS.take(length, mode="clip")
    name_ends = (np.fromiter(map(len, names), np.intp, len(names)) + 1).cumsum()
    return stems, name_ends.searchsorted(start)


def look_up(vocabulary: Ints, stems: Ints) -> Ints:
    """Each stem's place in a sorted vocabulary, counted from 1, or 0 when it is not there."""
    place = vocabulary.searchsorted(stems, "right")
    found: Ints = place * (vocabulary[place - 1] == stems)
    return found


class WordGroups:
    """Named lists of words to look for in boxes' names. A word that is listed twice counts for its first group."""

    def __init__(self, **groups: str) -> None:
        self.groups = list(groups)
        stems, group = stems_of(list(groups.values()))
        self._stems, first = np.unique(stems, return_index=True)
        self._bits = np.append(0, 1 << group[first])

    def bits(self, names: Names) -> Ints:
        """For each box, one bit for each group that its names touch."""
        bits = np.zeros(names.count, np.int64)
        np.bitwise_or.at(bits, names.stem_name, self._bits[look_up(self._stems, names.stems)])
        return bits[names.box_name]
