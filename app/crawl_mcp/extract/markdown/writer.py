"""Walks the chosen parts of a prepared page once, without recursion, and writes them as Markdown."""

import re
from collections.abc import Container, Sequence
from functools import partial
from urllib.parse import unquote

from selectolax.lexbor import LexborNode

from crawl_mcp.extract.element_index import Attributes
from crawl_mcp.extract.markdown import syntax
from crawl_mcp.extract.markdown.addresses import Base, image_source, is_icon
from crawl_mcp.extract.markdown.escaping import escape_label, escape_text, visible
from crawl_mcp.extract.markdown.flow import Flow, Written
from crawl_mcp.extract.markdown.inline import Span, close_span, need_space
from crawl_mcp.extract.markdown.nodes import BLOCKS, ancestors, is_small
from crawl_mcp.extract.markdown.structure import Closer, Structure
from crawl_mcp.urls import is_route

__all__ = ["Written", "write_markdown"]

_SPAN_KINDS = {
    **dict.fromkeys(("b", "strong"), "b"),
    **dict.fromkeys(("i", "em"), "em"),
    **dict.fromkeys(("del", "s", "strike"), "del"),
    **dict.fromkeys(("code", "kbd", "samp", "tt"), "code"),
    **{tag: tag for tag in ("sup", "sub", "q")},
}
_WRAPPERS = frozenset({"div", "p", "section", "span"})
_MEANINGFUL_ATTRIBUTES = frozenset({"id", "style"})
# A reading (`rt`) set into the line would split the word that it stands over.
_UNWRITTEN = frozenset(
    {"rt", "head", "title", "script", "style", "template", "svg", "-comment", "-doctype", None}
)
_STRUCK_CLASS = re.compile(
    r"(?:^| )(?:line-through|text-decoration-line-through|strike(?:through)?|a-text-strike)(?: |$)"
)
_BLOCK_STYLE = re.compile(r"display: ?(?:block|flex|grid|list-item)")
_FOOTNOTE_LABEL = re.compile(r"\[?(\d{1,4}|[a-z]{1,2}|note \d{1,3})\]?")
_EMOJI_CLASS = re.compile("emoji|smil")
_MAX_ALT_CHARS = 300


def write_markdown(
    roots: Sequence[LexborNode], base_url: str, *, links: bool, skip: Container[int] = ()
) -> Written:
    """`skip` holds the `mem_id`s of nodes to leave out. Without `links`, addresses and images are left out too."""
    writer = _Writer(base_url, links, skip)
    for root in roots:
        parent = root.parent
        writer.write(parent if root.tag == "code" and parent and parent.tag == "pre" else root)
    return writer.flow.finish()


class _Writer:
    def __init__(self, base_url: str, links: bool, skip: Container[int]) -> None:
        self.flow = Flow()
        self._base = Base(base_url)
        self._this_page = base_url.partition("#")[0] + "#"
        self._links = links
        self._skip = skip
        self._structure = Structure(self.flow, self._open_span)
        self._open_kinds: set[str] = set()
        self._embedded: set[str | None] = set()
        self._footnotes: dict[str, str] = {}  # the labels of the notes referred to so far, by id

    def write(self, root: LexborNode) -> None:
        flow, skip, open_kinds = self.flow, self._skip, self._open_kinds
        run, lines, end_block = flow.run, flow.lines, flow.end_block
        stack: list[tuple[LexborNode, Closer | None]] = []
        node: LexborNode | None = root
        # The last element to end, and the first to begin after it, with no text since.
        ended: LexborNode | None = None
        begun: LexborNode | None = None
        while True:
            if node is None:
                node, closer = stack.pop()
                if closer is not None and (run or lines or closer is not end_block):
                    closer()
                ended, begun = node, None
            elif node.mem_id in skip:
                self._leave_out(node)
            elif (text := node.text_content) is not None:
                if "code" in open_kinds:
                    run.append(visible(text))
                elif text.isspace():
                    if run:
                        run.append(text)
                elif text := escape_text(text):
                    if run and ended and begun and need_space(ended, begun, run[-1], text):
                        self._add_space()
                    run.append(text)
                ended = None
            elif (tag := node.tag) not in _UNWRITTEN:
                begun = begun if ended and begun else node
                attributes = node.attributes
                if (
                    tag in _WRAPPERS
                    and not open_kinds
                    and _MEANINGFUL_ATTRIBUTES.isdisjoint(attributes)
                    and not _may_matter(attributes.get("class"))
                ):
                    # Most elements only wrap others, and need no more than this.
                    closer, has_content = None if tag == "span" else end_block, True
                    if closer and (run or lines):
                        closer()
                else:
                    closer, has_content = self._open(node, tag or "", attributes)
                stack.append((node, closer))
                node = node.first_child if has_content else None
                continue
            if not stack:
                break
            node = node.next
        end_block()

    def _add_space(self) -> None:
        self.flow.run.append(" ")

    def _leave_out(self, node: LexborNode) -> None:
        """What stood on either side stays apart."""
        if node.tag in BLOCKS:
            self.flow.end_block()
        elif self.flow.run:
            self._add_space()

    def _open(self, node: LexborNode, tag: str, attributes: Attributes) -> tuple[Closer | None, bool]:
        """What to do at the element's end, and whether its children are still to be written."""
        flow = self.flow
        is_block = tag in BLOCKS
        if is_block:
            if "code" in self._open_kinds:
                self._add_space()
                return self._add_space, True
            flow.end_block()
        if attributes and (name := attributes.get("id") or (tag == "a" and attributes.get("name"))):
            flow.ids.append(name)
            if name in self._footnotes and (is_block or not flow.run):
                flow.footnote = self._footnotes.pop(name)
        if is_block:
            if tag == "pre":
                self._structure.code_block(node, attributes)
                self._links_below_code(node)
                return None, False
            return self._structure.open(node, tag, attributes) or self._styled_block(node, attributes), True
        if tag == "a":
            return self._open_link(node, attributes)
        if tag in _SPAN_KINDS:
            return self._open_span(_SPAN_KINDS[tag], node), True
        if tag == "br":
            self._line_break()
        elif tag == "img":
            self._image(node, attributes)
        elif tag == "embed":
            # A lazy loader's frame has a copy in <noscript>, and a responsive one a copy for each width.
            source = attributes.get("src")
            if source not in self._embedded and (link := self._titled_link(attributes.get("title"), source)):
                self._embedded.add(source)
                flow.run.append(f" {link} ")
        elif tag == "cite" and node.prev is None and any(n.tag == "blockquote" for n in ancestors(node, 2)):
            return flow.end_block, True  # a forum's "… wrote:"
        elif attributes:
            return self._open_styled(node, attributes)
        return None, True

    def _styled_block(self, node: LexborNode, attributes: Attributes) -> Closer:
        if not attributes or not _is_struck(attributes) or not (close := self._open_span("del", node)):
            return self.flow.end_block

        def close_both() -> None:
            close()
            self.flow.end_block()

        return close_both

    def _open_styled(self, node: LexborNode, attributes: Attributes) -> tuple[Closer | None, bool]:
        names, style = attributes.get("class") or "", attributes.get("style")
        if names in ("math", "math display") and (tex := node.text()).startswith("$"):
            is_apart = names != "math" and not self.flow.in_heading
            if is_apart:
                self.flow.end_block()
            self.flow.run.append(tex)
            return self.flow.end_block if is_apart else None, False
        if _is_struck(attributes):
            return self._open_span("del", node), True
        if (style and _BLOCK_STYLE.search(style)) or "block" in names.split():
            self._add_space()
            return self._add_space, True
        return None, True

    def _open_span(self, kind: str, node: LexborNode, url: str = "") -> Closer | None:
        open_kinds = self._open_kinds
        if kind in open_kinds or "code" in open_kinds or (kind == "b" and self.flow.in_heading):
            return None
        open_kinds.add(kind)
        self.flow.spans.append(Span(kind, len(self.flow.run), url))
        return partial(self._close_span, node)

    def _close_span(self, node: LexborNode) -> None:
        span, after = self.flow.spans.pop(), node.next
        self._open_kinds.remove(span.kind)
        close_span(self.flow.run, span, (after.text_content or "")[:1] if after is not None else "")

    def _open_link(self, node: LexborNode, attributes: Attributes) -> tuple[Closer | None, bool]:
        reference = attributes.get("href") or ""
        if reference.startswith(self._this_page):
            reference = reference[len(self._this_page) - 1 :]
        if reference.startswith("#") and not is_route(reference[1:]):
            if label := self._footnote_label(node, attributes):
                self._footnotes[unquote(reference[1:])] = label
                self.flow.run.append(f"[^{label}]")
                return None, False
        elif self._links and reference and (url := self._base.absolute(reference)):
            return self._open_span("a", node, url), True
        return None, True

    def _titled_link(self, title: str | None, reference: str | None) -> str:
        url = self._base.absolute(reference or "") if self._links and "a" not in self._open_kinds else ""
        label = " ".join((title or "").split())[:_MAX_ALT_CHARS]
        return syntax.link(escape_label(escape_text(label)), url) if url and label else ""

    def _links_below_code(self, block: LexborNode) -> None:
        notes = (note.attributes for note in block.iter() if note.tag == "a")
        if links := [
            link for note in notes if (link := self._titled_link(note.get("title"), note.get("href")))
        ]:
            self.flow.run.append(f"Links: {', '.join(links)}")
            self.flow.end_block()

    def _footnote_label(self, link: LexborNode, attributes: Attributes) -> str:
        first = link.first_child
        is_reference = (
            "sup" in self._open_kinds
            or (first is not None and first.tag == "sup")
            or attributes.get("role") == "doc-noteref"
            or "footnote-ref" in (attributes.get("class") or "")
        )
        # A raised number that opens a line is the note's own, and leads back.
        match = _FOOTNOTE_LABEL.fullmatch(link.text().strip()) if is_reference else None
        return (
            match[1].replace(" ", "-")
            if match and (self.flow.run or (self.flow.lines and "[" in match[0]))
            else ""
        )

    def _line_break(self) -> None:
        if "code" in self._open_kinds or "a" in self._open_kinds:
            self._add_space()
        elif not self.flow.end_line():
            self.flow.end_block()

    def _image(self, node: LexborNode, attributes: Attributes) -> None:
        alt = " ".join((attributes.get("alt") or "").split())[:_MAX_ALT_CHARS]
        if 0 < len(alt) < 12 and not any(map(str.isalnum, alt)) and not alt.isascii():
            self.flow.run.append(alt)  # an emoji drawn as a picture
            return
        url = ""
        if self._links and "code" not in self._open_kinds and not is_icon(attributes):
            source = "" if _EMOJI_CLASS.search(attributes.get("class") or "") else image_source(attributes)
            url = source and self._base.absolute(source)
        if url:
            self.flow.run.append(syntax.image(escape_label(escape_text(alt)), url))
        elif alt and not self._links and _is_alone_in_cell(node):
            self.flow.run.append(f" {escape_text(alt)} ")
        elif self.flow.run and self.flow.run[-1][-1:].isascii():
            self._add_space()


def _is_alone_in_cell(image: LexborNode) -> bool:
    cell = next((above for above in ancestors(image, 3) if above.tag in ("td", "th")), None)
    return cell is not None and is_small(cell) and not cell.text(strip=True)


def _may_matter(names: str | None) -> bool:
    return names is not None and (
        "block" in names or "math" in names or "strike" in names or "through" in names
    )


def _is_struck(attributes: Attributes) -> bool:
    names = attributes.get("class") or ""
    return "line-through" in (attributes.get("style") or "") or (
        ("strike" in names or "through" in names) and _STRUCK_CLASS.search(names) is not None
    )
