"""An index of a page's elements. A CSS query costs a pass over the tree per selector; this costs one in all."""

from collections import defaultdict
from collections.abc import Iterable

from selectolax.lexbor import LexborHTMLParser, LexborNode

TEX_ATTRIBUTES = ("data-tex", "data-latex", "data-formula", "data-math", "data-equation-content")
TICK_ATTRIBUTES = ("data-checked", "data-list")
_ATTRIBUTES = frozenset({"hidden", "style", "role", "aria-controls", *TEX_ATTRIBUTES, *TICK_ATTRIBUTES})
# Whatever their classes and styles say, these must stay.
_FRAME = ("html", "head", "body")


def _tag_ids(tags: str) -> frozenset[int]:
    return frozenset(LexborHTMLParser("").create_node(tag).tag_id for tag in tags.split())


# Most elements are these, and no step looks them up by tag.
_COMMON_TAG_IDS = _tag_ids("div span a p li ul br tr strong option")
# These are never written and hold nothing, so their long attributes need not be decoded.
_IGNORED_TAG_IDS = _tag_ids("meta link path")


class _WatchedNames(dict[str | None, frozenset[str]]):
    """The watched classes in each value of `class`. Values repeat, so each is split only once."""

    def __init__(self, watched: frozenset[str]) -> None:
        self._watched = watched

    def __missing__(self, value: str | None) -> frozenset[str]:
        self[value] = names = self._watched.intersection((value or "").split())
        return names


class ElementIndex:
    """The page as it was when it was indexed: a node that it lists may have been removed since."""

    def __init__(self, tree: LexborHTMLParser, watched_classes: frozenset[str]) -> None:
        self.tree = tree
        self._by_tag: defaultdict[str | None, list[LexborNode]] = defaultdict(list)
        self._by_class: defaultdict[str, list[LexborNode]] = defaultdict(list)
        self._by_attribute: defaultdict[str, list[tuple[LexborNode, str]]] = defaultdict(list)
        self._by_id: dict[str, LexborNode] | None = None

        by_tag, watched = self._by_tag, _WatchedNames(watched_classes)
        for node in tree.root.traverse() if tree.root else ():
            if (tag_id := node.tag_id) not in _COMMON_TAG_IDS:
                if tag_id in _IGNORED_TAG_IDS:
                    continue
                by_tag[tag := node.tag].append(node)
                if tag in _FRAME:
                    continue
            if attributes := node.attributes:
                if names := watched[attributes.get("class")]:
                    for name in names:
                        self._by_class[name].append(node)
                if not _ATTRIBUTES.isdisjoint(attributes):
                    for name in _ATTRIBUTES.intersection(attributes):
                        self._by_attribute[name].append((node, attributes[name] or ""))

    def tagged(self, *tags: str) -> list[LexborNode]:
        return [node for tag in tags for node in self._by_tag.get(tag, ())]

    def classed(self, names: Iterable[str]) -> list[LexborNode]:
        """Each element with any of these watched classes, once."""
        found = sorted(self._by_class.keys() & names)
        return list({node.mem_id: node for name in found for node in self._by_class[name]}.values())

    def having(self, attribute: str) -> list[tuple[LexborNode, str]]:
        return self._by_attribute[attribute]

    def with_role(self, *roles: str) -> list[LexborNode]:
        return [node for node, role in self._by_attribute["role"] if role in roles]

    def with_id(self, name: str) -> LexborNode | None:
        if self._by_id is None:
            self._by_id = {node.id or "": node for node in reversed(self.tree.css("[id]"))}
        return self._by_id.get(name) if name else None
