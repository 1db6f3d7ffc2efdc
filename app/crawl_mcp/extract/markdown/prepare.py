"""Tidies a parsed page in place, so that what remains is what a visitor can read, in plain markup."""

import re

from selectolax.lexbor import LexborHTMLParser, LexborNode

from crawl_mcp.extract.element_index import ElementIndex
from crawl_mcp.extract.markdown import code, emails, fields, grids, hidden, icons, maths, tabs
from crawl_mcp.extract.markdown.addresses import image_source
from crawl_mcp.extract.markdown.assemble import attach_shadow_roots, place_streamed_parts
from crawl_mcp.extract.markdown.embeds import link_gists, normalise_embeds
from crawl_mcp.extract.markdown.nodes import (
    HEADINGS,
    ancestors,
    attribute,
    create,
    is_small,
    leave_gap,
    neighbour,
    plain_text,
    remove,
    retag,
)

_UNSEEN_TAGS = ("script", "style", "template", "noembed", "noframes", "datalist", "rp")
_DRAWING_TAGS = ("svg", "canvas", "map")
_PERMALINKS = frozenset({
    "headerlink", "header-anchor", "hash-link", "anchor", "anchorjs-link", "heading-anchor", "anchor-link",
    "doc-anchor", "permalink", "heading-link", "sl-anchor-link", "Documentation-idLink",
})  # fmt: skip
_CONTROLS = frozenset({
    # Edit and source links: MediaWiki, Sphinx, rustdoc.
    "mw-editsection", "mw-jump-link", "viewcode-link", "viewcode-back", "hideme",
    # Ways back from a footnote.
    "mw-cite-backlink", "footnote-backref", "footnote-back", "reversefootnote", "data-footnote-backref", "backrefs",
    # Doxygen's tooltips.
    "ttc",
    # Copy buttons that are not <button>s, and the noise that Discuz mixes into posts.
    "copybutton", "copybtn", "copy-button", "copy-code-button", "zeroclipboard-container", "jammer",
})  # fmt: skip
_PERMALINK_TEXT = re.compile(r"\W{0,3}|(?:perma)?link|anchor", re.IGNORECASE)
_DISCLOSURE_NAME = re.compile("accordion|faq|question|collaps")
_TITLES = HEADINGS | {"dt", "th", "summary"}
_MAX_SHADOW_DEPTH = 8
_MAX_CONTROL_CHARS = 40


def prepare(tree: LexborHTMLParser, index: ElementIndex | None = None) -> str | None:
    """Returns a sentence on what the page itself says it does not show, if anything.

    Pass the tree's `index` if there is one already.
    """
    index = index or ElementIndex(tree)
    for _ in range(_MAX_SHADOW_DEPTH):
        if not attach_shadow_roots(index):
            break
        index = ElementIndex(tree)
    place_streamed_parts(index)
    emails.restore_emails(index)
    maths.normalise_maths(index)
    hidden_nodes = hidden.find_hidden(index)
    link_gists(index)
    for node in index.tagged(*_UNSEEN_TAGS):
        remove(node)
    _remove_controls(index)
    for node in index.classed({"rightside"}):
        _move_below_signature(node)
    panels = tabs.label_panels(index)
    for node in index.tagged("noscript"):
        _merge_noscript_image(node)
    hidden.drop_hidden(index, hidden_nodes, panels)
    icons.label_icons(index)
    missing_rows = grids.normalise_grids(index)
    for node in index.tagged(*_DRAWING_TAGS) + index.classed(icons.LIGATURE_CLASSES):
        leave_gap(node)
    normalise_embeds(index)
    fields.resolve_fields(index)
    for node in index.tagged("button"):
        _resolve_button(node)
    grids.normalise_headings(index)
    code.normalise_code(index)
    return missing_rows


def _remove_controls(index: ElementIndex) -> None:
    # Sphinx also gives this role to a heading's own text, which links back to the table of contents.
    ways_back = [
        node for node in index.with_role("doc-backlink") if node.parent and node.parent.tag not in HEADINGS
    ]
    for node in index.classed(_CONTROLS) + ways_back:
        # Sphinx makes a footnote's own number the way back.
        if not node.text().strip().isdecimal():
            remove(node)
    for node in index.classed({"src"}):
        if node.tag == "a" and node.text().lower() in ("source", "[src]"):
            remove(node)
    links = index.classed(_PERMALINKS)
    for heading in index.tagged(*sorted(HEADINGS)):
        links += [link for link in heading.iter() if link.tag == "a" and "#" in attribute(link, "href")]
    for link in links:
        if (
            link.tag == "a"
            and _PERMALINK_TEXT.fullmatch(link.text().strip())
            and not link.css_first("img[alt]")
        ):
            _remove_permalink(link)


def _remove_permalink(link: LexborNode) -> None:
    """An empty element keeps the name that the link gave to its place."""
    name = link.id or attribute(link, "name")
    if name and link.parent is not None:
        marker = create(link, "span")
        marker.attrs["id"] = name
        link.insert_before(marker, move=True)
    remove(link)


def _move_below_signature(note: LexborNode) -> None:
    """rustdoc puts an item's version before its heading, where it would end the previous item's section."""
    heading = neighbour(note, before=False)
    if heading is not None and attribute(heading, "class") == "code-header":
        heading.insert_after(note, move=True)


def _merge_noscript_image(noscript: LexborNode) -> None:
    """A lazy image and its copy for browsers without scripts are one picture."""
    if noscript.css_first("img") is None or noscript.text().strip():
        return
    for side in (neighbour(noscript, before=True), neighbour(noscript, before=False)):
        if side is not None and side.tag in ("img", "picture") and (image := side.css_first("img")):
            if image_source(image.attributes):
                remove(noscript)
                return
            remove(side)
            noscript.unwrap()
            return


def _resolve_button(button: LexborNode) -> None:
    """A button goes, unless it is content: an accordion's question, a card, or words in a sentence."""
    parent = button.parent
    if parent is None:
        return
    text = plain_text(button)
    if not text:
        is_inline = any(image.attrs.get("alt") for image in button.traverse() if image.tag == "img")
    else:
        is_inline = _is_title(button, text) or _is_in_sentence(button, parent)
    if is_inline:
        retag(button, "span")
    elif text and (
        len(text) > _MAX_CONTROL_CHARS
        or text.endswith(("?", "？"))
        or _DISCLOSURE_NAME.search(f"{attribute(button, 'class')} {attribute(parent, 'class')}".lower())
        or any(node.tag in HEADINGS for node in button.traverse())
        or _opens_a_section(button)
    ):
        retag(button, "div")
    else:
        leave_gap(button)


def _is_title(button: LexborNode, text: str) -> bool:
    """Beside a title's own words, a button is a control such as "Copy link"."""
    title = next((node for node in ancestors(button, 2) if node.tag in _TITLES), None)
    return title is not None and (
        "aria-expanded" in button.attrs or (is_small(title) and text == plain_text(title))
    )


def _is_in_sentence(button: LexborNode, parent: LexborNode) -> bool:
    return parent.tag == "p" and all(
        side and (side.text_content or "").strip() for side in (button.prev, button.next)
    )


def _opens_a_section(button: LexborNode) -> bool:
    attributes = button.attrs
    if "aria-expanded" not in attributes or "aria-haspopup" in attributes:
        return False
    after = neighbour(button, before=False)
    return after is not None and after.css_first("p") is not None
