"""Puts content where a browser would show it: shadow roots in their hosts, streamed parts in their slots."""

import re

from selectolax.lexbor import LexborNode

from crawl_mcp.extract.element_index import ElementIndex
from crawl_mcp.extract.markdown.nodes import ancestors, attribute, empty, remove

_STREAMED_ID = re.compile(r"(?:\w*:)?S:[0-9a-f]+")
# React's calls that swap a part in: $RC(boundary, part), $RR(boundary, part, styles), $RS(part, placeholder).
_SWAP = re.compile(r'\$R([CRS])\("([^"]{1,40})","([^"]{1,40})"')
_MAX_DEPTH = 512
_MAX_FALLBACK_NODES = 100


def attach_shadow_roots(index: ElementIndex) -> bool:
    """Whether there were any, in which case the index is out of date."""
    attached = False
    for template in index.tagged("template"):
        host = template.parent
        if host is None or not (attribute(template, "shadowrootmode") or attribute(template, "shadowroot")):
            continue
        shadow = next(iter(template.template_fragments()), template)  # within SVG it is an ordinary element
        remove(template)
        slotted: dict[str, list[LexborNode]] = {}
        for child in list(host.iter(include_text=True)):
            slotted.setdefault(attribute(child, "slot"), []).append(child)
            remove(child)
        while (top := shadow.first_child) is not None:
            host.insert_child(top, move=True)
        for slot in host.css("slot"):
            assigned = slotted.pop(attribute(slot, "name"), [])
            if any(child.is_element_node or (child.text_content or "").strip() for child in assigned):
                empty(slot)
                for child in assigned:
                    slot.insert_child(child, move=True)
        attached = True
    return attached


def place_streamed_parts(index: ElementIndex) -> None:
    parts = {node.id: node for node, _ in index.having("hidden") if _STREAMED_ID.fullmatch(node.id or "")}
    if not parts:
        return
    for part in parts.values():
        del part.attrs["hidden"]
    for script in index.tagged("script"):
        for call, first, second in _SWAP.findall(script.text()):
            part_id, slot_id = (first, second) if call == "S" else (second, first)
            streamed, slot = parts.pop(part_id, None), index.with_id(slot_id)
            if streamed is None or slot is None or slot.tag != "template" or slot.parent is None:
                continue
            lineage = [node.mem_id for node in ancestors(slot, _MAX_DEPTH)]
            if streamed.mem_id in lineage or len(lineage) == _MAX_DEPTH:
                continue
            if call != "S":
                _remove_fallback(slot)
            while (child := streamed.first_child) is not None:
                slot.insert_before(child, move=True)


def _remove_fallback(slot: LexborNode) -> None:
    """The loading notice runs from the slot to the comment that closes its boundary."""
    fallback: list[LexborNode] = []
    depth, node = 1, slot.next
    while node is not None and len(fallback) < _MAX_FALLBACK_NODES:
        if node.is_comment_node:
            mark = node.comment_content or ""
            depth += mark.startswith("$") - (mark == "/$")
            if not depth:
                for stale in fallback:
                    remove(stale)
                return
        fallback.append(node)
        node = node.next
