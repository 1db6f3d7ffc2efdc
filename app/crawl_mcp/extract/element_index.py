"""An index of a page's elements. A CSS query costs a pass over the tree per selector; this costs one in all."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from selectolax.lexbor import LexborHTMLParser, LexborNode

Attributes = Mapping[str, str | None]

TEX_ATTRIBUTES = ("data-tex", "data-latex", "data-formula", "data-math", "data-equation-content")
TICK_ATTRIBUTES = ("data-checked", "data-list")
_ATTRIBUTES = frozenset({"hidden", "style", "role", "aria-controls", *TEX_ATTRIBUTES, *TICK_ATTRIBUTES})
# Whatever their classes and styles say, these must stay.
_FRAME = ("html", "head", "body")


def _tag_ids(tags: str) -> frozenset[int]:
    return frozenset(LexborHTMLParser("").create_node(tag).tag_id for tag in tags.split())


# Most elements are these, and no step looks them up by tag.
_COMMON_TAG_IDS = _tag_ids("div span a p li ul br tr strong option")
(_LINK_TAG_ID,) = _tag_ids("a")
# These are never written and hold nothing, so their long attributes need not be decoded.
_UNWRITTEN_TAGS = ("link", "path")


class ElementIndex:
    """The page as it was when it was indexed: a node that it lists may have been removed since."""

    def __init__(self, tree: LexborHTMLParser) -> None:
        self.tree = tree
        self.links: list[tuple[LexborNode, Attributes]] = []
        """Every <a href>."""
        self._nodes = list(tree.root.traverse()) if tree.root else []
        self._by_tag: defaultdict[str | None, list[LexborNode]] = defaultdict(list)
        # Values of `class` repeat, so places are kept by the whole value, and few values are ever split.
        self._places_by_class: defaultdict[str | None, list[int]] = defaultdict(list)
        self._by_attribute: defaultdict[str, list[tuple[LexborNode, str]]] = defaultdict(list)
        self._by_id: dict[str, LexborNode] | None = None

        by_tag, places_by_class, is_plain = self._by_tag, self._places_by_class, _ATTRIBUTES.isdisjoint
        for place, node in enumerate(self._nodes):
            if (tag_id := node.tag_id) not in _COMMON_TAG_IDS:
                by_tag[tag := node.tag].append(node)
                if tag in _UNWRITTEN_TAGS or tag in _FRAME:
                    continue
            if attributes := node.attributes:
                if "class" in attributes:
                    places_by_class[attributes["class"]].append(place)
                if tag_id == _LINK_TAG_ID and "href" in attributes:
                    self.links.append((node, attributes))
                if not is_plain(attributes):
                    for name in _ATTRIBUTES.intersection(attributes):
                        self._by_attribute[name].append((node, attributes[name] or ""))
        self._class_values = list(filter(None, places_by_class))
        self._class_names = set(" ".join(self._class_values).split())

    def tagged(self, *tags: str) -> list[LexborNode]:
        """Those of the first tag, then those of the second. The commonest tags are not indexed."""
        return [node for tag in tags for node in self._by_tag.get(tag, ())]

    def first(self, tag: str) -> LexborNode | None:
        return nodes[0] if (nodes := self._by_tag.get(tag)) else None

    def classed(self, names: Iterable[str]) -> list[LexborNode]:
        """Each element with any of these classes, once."""
        places: list[int] = []
        for name in sorted(self._class_names.intersection(names)):
            values = [value for value in self._class_values if name in value and name in value.split()]
            places += sorted(place for value in values for place in self._places_by_class[value])
        return [self._nodes[place] for place in dict.fromkeys(places)] if places else []

    def having(self, attribute: str) -> list[tuple[LexborNode, str]]:
        return self._by_attribute[attribute]

    def with_role(self, *roles: str) -> list[LexborNode]:
        return [node for node, role in self._by_attribute["role"] if role in roles]

    def with_id(self, name: str) -> LexborNode | None:
        if self._by_id is None:
            self._by_id = {node.id or "": node for node in reversed(self.tree.css("[id]"))}
        return self._by_id.get(name) if name else None
