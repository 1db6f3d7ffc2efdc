"""Form fields leave what they tell a reader: a tick, a filled-in value, or the options on offer."""

import re

from selectolax.lexbor import LexborNode

from crawl_mcp.extract.element_index import TICK_ATTRIBUTES, ElementIndex
from crawl_mcp.extract.markdown.nodes import (
    ancestors,
    attribute,
    create,
    is_small,
    leave_gap,
    plain_text,
    replace,
)

# Notion draws its ticks with a style sheet.
_DRAWN_BOXES = {"checkbox-on": True, "checkbox-off": False}
_STATES = {"true": True, "checked": True, "false": False, "unchecked": False}
# Style sheets use boxes to open menus, tabs and accordions.
_TOGGLE_NAME = re.compile(r"toggle|trigger|accord|collaps|menu|nav|drawer|(?<![a-z])tab(?!le)")
_TEXT_TYPES = frozenset({"", "text", "email", "url", "tel", "number", "date", "time", "datetime-local"})
_SETTING_NAME = re.compile(
    r"sort|order|lang|locale|country|currenc|archive|categor|\bcat\b|month|year|page|limit|qty|quantity|jump"
    r"|region|state|province|search|filter|rating|theme|version|nav|menu"
)
_PRODUCT_NAME = re.compile(r"cart|basket|product|variant|variation|option|attribute|size|colou?r")
_MAX_OPTIONS = 100
# Holds the written options, which the choice of main content keeps.
OPTIONS_TAG = "output"


def resolve_fields(index: ElementIndex) -> None:
    labels = {attribute(label, "for"): label for label in index.tagged("label")}
    labels.pop("", None)
    for select in index.tagged("select"):
        _resolve_select(select, _label_of(select, labels))
    for area in index.tagged("textarea"):
        # Markup in a field is a copy of the page for others to republish.
        if area.text().lstrip()[:1] not in ("", "<") and (
            "readonly" in area.attrs or _label_of(area, labels)
        ):
            replace(area, create(area, "pre", area.text()))
        else:
            leave_gap(area)
    inputs = [field for field in index.tagged("input") if field.parent is not None]
    answered = {_group(field) for field in inputs if "checked" in field.attrs}
    for field in inputs:
        field.replace_with(_input_text(field, labels, answered) or " ")
    for node in index.classed(_DRAWN_BOXES):
        _prepend_box(node, "checkbox-on" in attribute(node, "class"))
    for node in index.with_role("checkbox", "switch", "radio"):
        if node.tag != "input" and (state := _STATES.get(attribute(node, "aria-checked"))) is not None:
            _prepend_box(node, state)
    for item, value in (found for name in TICK_ATTRIBUTES for found in index.having(name)):
        if (
            item.tag == "li"
            and value in _STATES
            and item.first_child
            and not item.text().lstrip().startswith("[")
        ):
            item.first_child.insert_before(_box(_STATES[value]))


def _box(is_ticked: bool) -> str:
    return " [x] " if is_ticked else " [ ] "


def _prepend_box(node: LexborNode, is_ticked: bool) -> None:
    if node.parent is None:
        return
    if node.tag != "button" and node.text().strip() and node.first_child is not None:
        node.first_child.insert_before(_box(is_ticked))
    else:
        node.replace_with(f"{_box(is_ticked)}{plain_text(node) or _swatch_name(node)} ")


def _swatch_name(swatch: LexborNode) -> str:
    """A choice of colour or pattern shows no words."""
    nodes = swatch.traverse() if is_small(swatch) else ()
    return next(
        filter(None, (attribute(node, name) for node in nodes for name in ("aria-label", "title", "alt"))), ""
    )


def _label_of(field: LexborNode, labels: dict[str, LexborNode]) -> LexborNode | None:
    around = (above for above in ancestors(field, 2) if above.tag == "label")
    return labels.get(field.id or "") or next(around, None)


def _group(box: LexborNode) -> str | int:
    """Boxes belong together by their name, or else by the element two levels up."""
    return (
        attribute(box, "name") if attribute(box, "type") == "radio" else [box, *ancestors(box, 2)][-1].mem_id
    )


def _input_text(field: LexborNode, labels: dict[str, LexborNode], answered: set[str | int]) -> str:
    attributes = field.attributes
    kind = (attributes.get("type") or "").lower()
    if kind in _TEXT_TYPES:
        # Markup in a field is a snippet for embedding the page elsewhere.
        if not (value := (attributes.get("value") or "").strip()) or value.startswith("<"):
            return ""
        is_shown = (
            "readonly" in attributes
            or "disabled" in attributes
            or _label_of(field, labels)
            or _in_cell(field)
        )
        return f" {value} " if is_shown else ""
    if kind not in ("checkbox", "radio") or _TOGGLE_NAME.search(_names(field)):
        return ""
    is_ticked = "checked" in attributes
    # An empty box says something only in a checklist, or beside boxes that are ticked.
    is_task = kind == "checkbox" and any(above.tag == "li" for above in ancestors(field, 2))
    if "disabled" in attributes or is_task:
        return _box(is_ticked)
    if _in_cell(field):
        return _box(is_ticked) if is_ticked else ""
    label, after = _label_of(field, labels), field.next
    has_words = (label and label.text().strip()) or (after is not None and (after.text_content or "").strip())
    if label and not has_words and (name := _swatch_name(label)):
        return f"{_box(is_ticked)}{name} " if _group(field) in answered else f" {name} "
    return _box(is_ticked) if has_words and _group(field) in answered else ""


def _in_cell(field: LexborNode) -> bool:
    return any(above.tag == "td" for above in ancestors(field, 2))


def _names(node: LexborNode) -> str:
    get = node.attributes.get
    return " ".join(get(name) or "" for name in ("name", "id", "class", "action", "aria-label")).lower()


def _resolve_select(select: LexborNode, label: LexborNode | None) -> None:
    """A product's options are all listed. Another field gives its chosen option, and a setting nothing."""
    if select.parent is None:
        return
    names = _names(select)
    if _SETTING_NAME.search(names):
        leave_gap(select)
        return
    options = select.css("option")
    if len(options) > 1 and any(
        _PRODUCT_NAME.search(_names(node)) for node in (select, *ancestors(select, 4))
    ):
        # An option with an empty value is a prompt such as "Choose a size".
        offered = [option for option in options if option.attrs.get("value", "none")]
        texts = [_option_text(option) for option in offered[:_MAX_OPTIONS]]
        if len(offered) > _MAX_OPTIONS:
            texts.append(f"and {len(offered) - _MAX_OPTIONS:,} more")
        replace(select, create(select, OPTIONS_TAG, f" {'; '.join(filter(None, texts))} "))
    elif (label or _in_cell(select)) and (chosen := select.css_first("option[selected]")):
        select.replace_with(f" {plain_text(chosen)} ")
    else:
        leave_gap(select)


def _option_text(option: LexborNode) -> str:
    text = plain_text(option)
    return f"{text} (unavailable)" if text and "disabled" in option.attrs else text
