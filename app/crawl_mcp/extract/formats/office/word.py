"""What anydoc leaves out of a Word file: comments, headers and footers, and embedded documents."""

import re
from collections.abc import Callable
from itertools import islice

from crawl_mcp.extract.formats.office.package import (
    Element,
    Package,
    add_child,
    attribute,
    comment_text,
    plain_text,
    relation_id,
)

_RTF_COMMENT = re.compile(rb"\{\\\*\\annotation\b((?:[^{}\\]|\\.|\{(?:[^{}\\]|\\.)*+\})*+)\}", re.DOTALL)
_DOC_SIGNATURE = b"\xec\xa5"
_DOC_COMMENT_CHARS_AT = 0x5C

ReadEmbedded = Callable[[str], str]  # from a part's name to its Markdown


def prepare_docx(package: Package, read_embedded: ReadEmbedded) -> None:
    main = package.main_part()
    relations = {relation.id: relation for relation in package.relations(main)}
    comments = {
        attribute(comment, "id"): comment_text(attribute(comment, "author"), plain_text(comment))
        for part in package.related(main, "comments")
        for comment in package.xml(part).iter("{*}comment")
    }
    margins = {kind: _margin_texts(package, main, kind) for kind in ("header", "footer")}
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
        return b"{ [Comment: " + re.sub(rb"\\(?:pard?|plain)\b ?", b"", comment[1]) + b"] }"

    return _RTF_COMMENT.sub(inline, data)


def doc_has_comments(data: bytes) -> bool:
    """The file information block starts a sector, and gives the length of all comments' text."""
    starts = (at for at in range(512, len(data), 512) if data.startswith(_DOC_SIGNATURE, at))
    return any(data[at + _DOC_COMMENT_CHARS_AT :][:4].strip(b"\0") for at in islice(starts, 1))


def _margin_texts(package: Package, main: str, kind: str) -> list[str]:
    """Each once. A page number alone says nothing."""
    texts = (plain_text(package.xml(part)) for part in package.related(main, kind))
    return [
        text
        for text in dict.fromkeys(texts)
        if any(map(str.isalpha, text.replace("Page", "").replace(" of ", "")))
    ]
