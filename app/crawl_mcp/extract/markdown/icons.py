"""An icon that states a fact, such as a tick in a table's cell, is replaced by its meaning."""

import re
from itertools import islice

from selectolax.lexbor import LexborNode

from crawl_mcp.extract.element_index import ElementIndex
from crawl_mcp.extract.markdown.addresses import image_source, is_icon
from crawl_mcp.extract.markdown.nodes import ancestors, attribute, is_small, plain_text

# Icon fonts that spell the icon's name.
LIGATURE_CLASSES = frozenset(
    {"material-icons", "material-icons-outlined", "material-symbols-outlined", "material-symbols-rounded"}
)
_YES, _NO = "✓", "✗"
_MARKS = {
    _NO: r"x|xmark|times|cross|close|cancel|clear|no|false|ban|unchecked|unavailable|unsupported",
    _YES: r"check2?|checked|checkmark|tick|done|ok|yes|true",
    "–": r"minus|dash|remove",
}
_MARK_NAMES = {mark: re.compile(rf"(?<![a-z\d])(?:{names})(?![a-z\d])") for mark, names in _MARKS.items()}
# Spacing utilities, such as `translate-x-1` and `no-underline`, say nothing about the picture.
_UTILITY = re.compile(r"\b(?:(?:translate|space|gap|inset|scale|border|overflow)-x|no-[a-z]+)")
_NEGATIVE_LABEL = re.compile(r"(?:not?|un[a-z]+|excluded|missing|cross|false)\b", re.IGNORECASE)
_RATING = re.compile(
    r"\d\s*(?:(?:/|out of|of|von|sur|de|su)\s*(?:5|10)\b|star|stern|étoile|estrella|星)", re.I
)
_LABELS = ("aria-label", "alt", "title", "data-tooltip", "data-original-title")
_NAMING_ATTRIBUTES = ("class", "data-icon", "data-testid", "data-lucide", "data-feather", "icon", "fonticon")
_STAR = re.compile(r"(?<![a-z])star(?![a-z])")
_MIN_STARS = 3
_MAX_LABEL_CHARS = 80
_MAX_ICON_ALT_CHARS = 20


def label_icons(index: ElementIndex) -> None:
    """Call it before ARIA grids become tables, while the index still knows their cells."""
    cells_of_grids = index.with_role("cell", "gridcell")
    ligatures = index.classed(LIGATURE_CLASSES)
    ligature_ids = {node.mem_id for node in ligatures}
    for cell in (*index.tagged("td", "th"), *cells_of_grids):
        _label_cell(cell, ligature_ids)
    _mark_items([*index.tagged("svg", "i"), *ligatures])
    for node in index.with_role("img"):
        # A rating drawn as stars.
        label = attribute(node, "aria-label")
        is_rating = len(label) <= _MAX_LABEL_CHARS and _RATING.search(label) and node.tag != "img"
        if (
            is_rating
            and node.parent is not None
            and is_small(node)
            and not any(map(str.isalnum, node.text()))
        ):
            node.replace_with(f" {label} ")


def _label_cell(cell: LexborNode, ligatures: set[int]) -> None:
    """Only where the cell shows no text, as an icon beside words is most often decoration."""
    first = cell.first_child
    if (first is not None and (first.text_content or "").strip()) or not is_small(cell):
        return
    nodes = list(cell.traverse())
    ligature = next((node for node in nodes if node.mem_id in ligatures), None) if ligatures else None
    drawn = ligature or next((node for node in nodes if node.tag == "svg"), None)
    text = cell.text(strip=True)
    if text and (drawn is None or text != drawn.text(strip=True)):
        return
    if any(node.tag in ("input", "button", "select", "iframe", "video") for node in nodes):
        return
    # Without column headings, linked icons are the buttons of a page's layout.
    if any(node.tag == "a" for node in nodes) and not _has_headings(cell):
        return
    icons = [node for node in nodes[1:] if node.tag in ("svg", "img", "i") or _is_ligature(node)]
    if any(node.tag == "img" and _is_picture(node) for node in icons):
        return
    labelled = [(icon, label) for icon in icons if (label := _label(icon))]
    for icon, label in labelled:
        icon.replace_with(f" {label} ")
    if labelled:
        return
    label = next(filter(None, (*map(_share, nodes), *map(_label, nodes))), "")
    if label := label or _stars(icons) or _mark(nodes[1:] or nodes):
        for icon in icons:
            icon.decompose(recursive=False)
        (cell.css_first("a") or cell).insert_child(label)


def _share(node: LexborNode) -> str:
    """How full a progress bar or a meter is."""
    get = node.attributes.get
    is_native = node.tag in ("progress", "meter")
    value, most = (
        (get("value"), get("max") or 1) if is_native else (get("aria-valuenow"), get("aria-valuemax") or 100)
    )
    try:
        return f"{float(value) / float(most):.0%}" if value else ""
    except (ValueError, ZeroDivisionError):
        return ""


def _stars(icons: list[LexborNode]) -> str:
    """Each icon set names its empty star in its own way, so the first is taken for a full one."""
    names = [name for icon in icons if _STAR.search(name := attribute(icon, "class"))]
    if len(names) < _MIN_STARS or len(set(names)) == 1:
        return ""
    return "".join("½" if "half" in name else "★" if name == names[0] else "☆" for name in names)


def _has_headings(cell: LexborNode) -> bool:
    table = next((above for above in ancestors(cell, 3) if above.tag == "table"), None)
    return table is None or any(node.tag == "th" for node in islice(table.traverse(), 40))


def _mark_items(icons: list[LexborNode]) -> None:
    """In a list that crosses out some of its items, as a price plan does, each item gets its mark.

    So do the words of a cell.
    """
    lists: dict[int, list[tuple[LexborNode, str]]] = {}
    for icon in icons:
        if (cell := icon.parent) is not None and cell.tag == "td":
            words = cell.text().strip() if is_small(cell) else ""
            if words and words != icon.text().strip() and not _NEGATIVE_LABEL.match(words):
                lists.setdefault(cell.mem_id, []).append((icon, _mark(list(icon.traverse()))))
        elif (item := _item_led_by(icon)) and item.parent and item.text().strip() != icon.text().strip():
            label = _label(icon)
            mark = _NO if _NEGATIVE_LABEL.match(label) else _mark(list(icon.traverse()))
            lists.setdefault(item.parent.mem_id, []).append((icon, mark or label))
    for marked in lists.values():
        if any(mark == _NO for _, mark in marked):
            for icon, mark in marked:
                if mark and icon.parent is not None:
                    icon.replace_with(f" {mark} ")


def _item_led_by(icon: LexborNode) -> LexborNode | None:
    node = icon
    for above in ancestors(icon, 3):
        before = node.prev
        if before is not None and (before.prev is not None or not before.is_empty_text_node):
            return None
        if above.tag == "li":
            return above if is_small(above) else None
        if above.tag in ("a", "button"):
            return None
        node = above
    return None


def _is_ligature(node: LexborNode) -> bool:
    return not LIGATURE_CLASSES.isdisjoint(attribute(node, "class").split())


def _is_picture(image: LexborNode) -> bool:
    attributes = image.attributes
    source = image_source(attributes).partition("?")[0]
    if not source or is_icon(attributes):
        return False
    is_drawing = source.endswith((".svg", ".gif")) and len(attributes.get("alt") or "") <= _MAX_ICON_ALT_CHARS
    return not (is_drawing and attributes.get("alt")) and not (
        len(source.rpartition("/")[2]) < 20 and _mark([image])
    )


def _label(node: LexborNode) -> str:
    attributes = node.attributes
    label = next(filter(None, map(attributes.get, _LABELS)), "")
    if not label and node.tag == "svg" and (title := node.css_first("title")):
        label = plain_text(title)
    return label.strip() if len(label) <= _MAX_LABEL_CHARS else ""


def _mark(nodes: list[LexborNode]) -> str:
    """A tick, cross or dash, if the class, file or symbol names of these elements say which is drawn."""
    names = []
    for node in nodes:
        get = node.attributes.get
        names += [get(name) or "" for name in _NAMING_ATTRIBUTES]
        if node.tag in ("use", "img"):
            names.append((get("href") or get("xlink:href") or get("src") or "")[-40:].rpartition("/")[2])
        elif (node.tag or "").endswith("icon"):
            names += [get("name") or "", node.text()]
        elif _is_ligature(node):
            names.append(node.text())
    words = _UTILITY.sub("", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", " ".join(names)).lower())
    return next((mark for mark, pattern in _MARK_NAMES.items() if pattern.search(words)), "")
