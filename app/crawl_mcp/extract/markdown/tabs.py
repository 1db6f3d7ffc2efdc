"""Each tab's label moves to the top of its panel."""

from collections.abc import Iterator

from selectolax.lexbor import LexborNode

from crawl_mcp.extract.element_index import ElementIndex
from crawl_mcp.extract.markdown.nodes import (
    ancestors,
    attribute,
    children,
    classes,
    create,
    neighbour,
    plain_text,
    remove,
)

# Strips of labels that carry no ARIA roles: MkDocs Material, VitePress, Bootstrap, jQuery UI, WooCommerce.
_STRIP_CLASSES = frozenset({"tabbed-labels", "tabs", "nav-tabs", "nav-pills", "ui-tabs-nav", "wc-tabs"})
_PANEL_HOLDERS = frozenset({"tabbed-content", "blocks", "tab-content"})
_POINTERS = ("aria-controls", "data-bs-target", "data-target", "href")
_MAX_LABEL_CHARS = 120

Pairs = Iterator[tuple[LexborNode, LexborNode]]


def label_panels(index: ElementIndex) -> set[int]:
    """The `mem_id`s of the panels."""
    panels: set[int] = set()
    used: set[int] = set()
    for pairs in (_by_reference(index), _by_role_order(index), _by_class_order(index)):
        for tab, panel in pairs:
            if panel.mem_id in panels or tab.mem_id in used:
                continue
            panels.add(panel.mem_id)
            used.add(tab.mem_id)
            _move_label(tab, panel)
    return panels


def _move_label(tab: LexborNode, panel: LexborNode) -> None:
    label, first = plain_text(tab), panel.first_child
    # An accordion built from tab roles has its headings in place already.
    if (
        first is None
        or not 0 < len(label) <= _MAX_LABEL_CHARS
        or tab.css_first("h2,h3,h4,h5,[role=tabpanel]")
    ):
        return
    if any(node.mem_id == tab.mem_id for node in (panel, *ancestors(panel, 8))):
        return
    if not _is_titled(panel, label):
        paragraph = create(panel, "p", class_name="tab-label")
        paragraph.insert_child(create(panel, "strong", label), move=True)
        first.insert_before(paragraph, move=True)
    remove(tab)


def _is_titled(panel: LexborNode, label: str) -> bool:
    heading = panel.css_first("h2,h3,h4")
    return heading is not None and plain_text(heading).casefold() == label.casefold()


def _by_reference(index: ElementIndex) -> Pairs:
    tabs = index.with_role("tab")
    for strip in index.classed(_STRIP_CLASSES):
        if strip.tag in ("ul", "nav"):
            tabs += [link for item in children(strip) for link in (item, *children(item))]
    for tab in tabs:
        for pointer in _POINTERS:
            value = attribute(tab, pointer)
            if pointer == "aria-controls" or value.startswith("#"):
                panel = index.with_id(value.removeprefix("#"))
                if panel is not None and panel.tag in ("div", "section", "article", "li"):
                    yield tab, panel
                    break
    for panel in index.with_role("tabpanel"):
        label = index.with_id(attribute(panel, "aria-labelledby"))
        if label is not None and attribute(label, "role") == "tab":
            yield label, panel


def _by_role_order(index: ElementIndex) -> Pairs:
    """Tabs and panels without ids (Docusaurus) pair up in order, under the nearest ancestor that has both."""
    groups: dict[int, dict[int, list[LexborNode]]] = {}
    for panel in index.with_role("tabpanel"):
        for distance, ancestor in enumerate(ancestors(panel, 2)):
            groups.setdefault(ancestor.mem_id, {}).setdefault(distance, []).append(panel)
    for strip in index.with_role("tablist"):
        for ancestor in ancestors(strip, 3):
            if group := groups.pop(ancestor.mem_id, None):
                tabs, panels = strip.css("[role=tab]"), group[min(group)]
                if len(tabs) == len(panels):
                    yield from zip(tabs, panels, strict=True)
                break


def _by_class_order(index: ElementIndex) -> Pairs:
    for strip in index.classed(_STRIP_CLASSES):
        holder = neighbour(strip, before=False)
        if holder is not None and not _PANEL_HOLDERS.isdisjoint(classes(holder)):
            tabs, panels = [tab for tab in children(strip) if tab.tag != "input"], children(holder)
            if len(tabs) == len(panels):
                yield from zip(tabs, panels, strict=True)
