"""What anydoc leaves out of a Word file: comments, headers and footers, and embedded documents."""

import re
from collections.abc import Callable, Iterator

from crawl_mcp.extract.formats.office.package import (
    Element,
    Package,
    add_child,
    attribute,
    comment_text,
    margin_texts,
    plain_text,
    relation_id,
)

_RTF_COMMENT = re.compile(rb"\{\\\*\\annotation\b((?:[^{}\\]|\\.|\{(?:[^{}\\]|\\.)*+\})*+)\}", re.DOTALL)
_RTF_MARGIN = re.compile(rb"\{\\(?:header|footer)[lrf]?\b")
_RTF_BRACE = re.compile(rb"\\.|[{}]", re.DOTALL)
_MAX_RTF_MARGINS = 200

ReadEmbedded = Callable[[str], str]  # from a part's name to its Markdown


def prepare_docx(package: Package, read_embedded: ReadEmbedded) -> None:
    main = package.main_part()
    relations = {relation.id: relation for relation in package.relations(main)}
    comments = {
        attribute(comment, "id"): comment_text(attribute(comment, "author"), plain_text(comment))
        for part in package.related(main, "comments")
        for comment in package.xml(part).iter("{*}comment")
    }
    margins = {
        kind: margin_texts(plain_text(package.xml(part)) for part in package.related(main, kind))
        for kind in ("header", "footer")
    }
    embeds = any(relation.kind in ("aFChunk", "package") for relation in relations.values())
    if not (comments or embeds or any(margins.values())):
        return
    root = package.xml(main)
    if (body := root.find("{*}body")) is None:
        return

    def paragraph(text: str) -> Element:
        return add_child(body, "p", "r", "t", text=text)

    for reference in list(body.iter("{*}commentReference")):
        if text := comments.pop(attribute(reference, "id"), ""):
            run = add_child(body, "r", "t", text=f" [{text}]")
            run[0].set("{http://www.w3.org/XML/1998/namespace}space", "preserve")
            reference.getparent().addnext(run)
    for element in list(body.iter("{*}altChunk", "{*}OLEObject")):
        relation = relations.pop(relation_id(element), None)
        if relation and relation.kind in ("aFChunk", "package"):
            place = next(element.iterancestors("{*}p"), element)
            place.addnext(paragraph(package.placeholder(read_embedded(relation.part))))
    for text in reversed(margins["header"]):
        body.insert(0, paragraph(text))
    for text in (*comments.values(), *margins["footer"]):
        paragraph(text)
    package.write(main, root)


def with_rtf_comments(data: bytes) -> bytes:
    """Makes each comment's group plain text, without the paragraph marks that would cut the sentence."""

    def inline(comment: re.Match[bytes]) -> bytes:
        text = re.sub(rb"\\(?:pard|plain)\b ?", b"", re.sub(rb"\\(?:par|line)\b ?", b"{ }", comment[1]))
        return b"{ [Comment: " + text + b"] }"

    return _RTF_COMMENT.sub(inline, data)


def rtf_margins(data: bytes) -> Iterator[tuple[bool, bytes]]:
    """Each header or footer as a file of its own, and whether it is a header."""
    start = _RTF_MARGIN.search(data)
    # The fonts say how its characters are encoded.
    fonts = data.find(b"{\\fonttbl")
    preamble = data[: _group_end(data, fonts)] if fonts > 0 else b"{\\rtf1"
    for _ in range(_MAX_RTF_MARGINS):
        if start:
            end = _group_end(data, start.start())
            yield b"header" in start[0], b"%s{%s}" % (preamble, data[start.end() : end])
            start = _RTF_MARGIN.search(data, end)


def _group_end(data: bytes, start: int) -> int:
    depth = 0
    for token in _RTF_BRACE.finditer(data, start):
        depth += (token[0] == b"{") - (token[0] == b"}")
        if not depth:
            return token.end()
    return len(data)
