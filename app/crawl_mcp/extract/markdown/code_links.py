"""Saves the links in a <pre>, which a Markdown fence cannot hold."""

import re

from selectolax.lexbor import LexborNode

from crawl_mcp.extract.markdown.nodes import attribute, create, plain_text

_IDENTIFIER = re.compile(r"[\w.:$]+")
_MIN_LISTING_LINES = 2


def linked_listing(block: LexborNode) -> LexborNode | None:
    """A list in place of a block whose lines mostly start with a link, as a server's index of files does."""
    parts = list(block.iter(include_text=True))
    if any(part.is_element_node and part.tag not in ("a", "img", "hr") for part in parts):
        return None
    lines: list[list[LexborNode | str]] = [[]]
    for part in parts:
        if part.tag == "a":
            lines[-1].append(part)
            continue
        first, *rest = ("\n" if part.tag == "hr" else part.text_content or "").split("\n")
        lines[-1] += [first] if lines[-1] or first.strip() else []
        lines += [[text] if text.strip() else [] for text in rest]
    lines = [line for line in lines if line]
    linked = sum(not isinstance(line[0], str) and _is_worth_keeping(line[0]) for line in lines)
    if linked < _MIN_LISTING_LINES or linked * 4 < len(lines) * 3:
        return None
    listing = create(block, "ul")
    for line in lines:
        item = create(block, "li")
        for piece in line:
            item.insert_child(piece, move=not isinstance(piece, str))
        listing.insert_child(item, move=True)
    return listing


def note_links(block: LexborNode, links: list[LexborNode]) -> list[LexborNode]:
    """Empty copies of the links, named by `title`, for the writer to list below the fence."""
    notes = {}
    for link in links:
        reference, text = attribute(link, "href"), plain_text(link)
        if text and reference.rstrip("/") != text.rstrip("/") and _is_worth_keeping(link):
            notes[reference] = note = create(block, "a")
            note.attrs["href"], note.attrs["title"] = reference, text
    return list(notes.values())


def _is_worth_keeping(link: LexborNode) -> bool:
    """API references link every type name in a signature, which would bury the code under addresses."""
    attributes = link.attributes
    reference = attributes.get("href") or "#"
    is_generated = "#" in reference or "class" in attributes or "title" in attributes
    return reference[0] != "#" and not (is_generated and _IDENTIFIER.fullmatch(link.text()))
