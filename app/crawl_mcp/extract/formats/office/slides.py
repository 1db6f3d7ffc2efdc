"""Prepares the slides of a PPTX file: a marker for each, boxes in reading order, comments and embedded files."""

from functools import cache

from lxml import etree

from crawl_mcp.extract.formats.office.package import (
    Element,
    Package,
    comment_text,
    local_name,
    plain_text,
    relation_id,
)
from crawl_mcp.extract.formats.office.shape_order import Place, reading_order
from crawl_mcp.extract.formats.office.word import ReadEmbedded
from crawl_mcp.extract.markdown.escaping import escape_text

_SHAPES = ("sp", "grpSp", "graphicFrame", "pic", "AlternateContent")
_TEXT_BOX = (
    '<sp xmlns="http://schemas.openxmlformats.org/presentationml/2006/main"><txBody>'
    '<p xmlns="http://schemas.openxmlformats.org/drawingml/2006/main"><r><t>{}</t></r></p></txBody></sp>'
)

_Inherited = dict[str, Place]  # by a placeholder's index or type


def slide_marker(number: int, is_hidden: bool) -> str:
    return f"<!-- slide {number}{': hidden' if is_hidden else ''} -->"


def prepare_pptx(package: Package, read_embedded: ReadEmbedded) -> int:
    """Returns the number of slides."""
    main = package.main_part()
    parts = {relation.id: relation.part for relation in package.relations(main)}
    slides = [
        parts[key] for entry in package.xml(main).iter("{*}sldId") if (key := relation_id(entry)) in parts
    ]
    authors = {
        author.get("id"): author.get("name", "")
        for part in package.related(main, "commentAuthors") + package.related(main, "authors")
        for author in package.xml(part).iter("{*}cmAuthor", "{*}author")
    }

    @cache
    def inherited(layout: str) -> _Inherited:
        places: _Inherited = {}
        for part in [*package.related(layout, "slideMaster"), layout]:
            for shape in package.xml(part).iter("{*}sp"):
                if place := _own_place(shape):
                    places |= dict.fromkeys(_placeholder_keys(shape), place)
        return places

    for number, part in enumerate(slides, 1):
        root = package.xml(part)
        if (tree := root.find(".//{*}spTree")) is None:
            continue
        _sort_shapes(tree, inherited(next(iter(package.related(part, "slideLayout")), "")))
        marker = slide_marker(number, root.get("show") in ("0", "false"))
        tree.insert(0, etree.fromstring(_TEXT_BOX.format(package.placeholder(marker))))
        extras = [read_embedded(embedded) for embedded in package.related(part, "package")]
        for listing in package.related(part, "comments"):
            for comment in package.xml(listing).iter("{*}cm", "{*}reply"):
                body = comment.find("{*}txBody")
                text = " ".join(comment.findtext("{*}text", "").split()) if body is None else plain_text(body)
                extras.append(
                    f"> {escape_text(comment_text(authors.get(comment.get('authorId'), ''), text))}"
                )
        tree.extend(etree.fromstring(_TEXT_BOX.format(package.placeholder(extra))) for extra in extras)
        package.write(part, root)
    return len(slides)


def _sort_shapes(tree: Element, inherited: _Inherited) -> None:
    """The title goes first. Pictures go last, so that one behind the text hides no gap."""
    titles, placed, places, rest = [], [], [], []
    for shape in [shape for shape in tree if local_name(shape) in _SHAPES]:
        keys = _placeholder_keys(shape)
        place = _own_place(shape) or next((inherited[key] for key in keys if key in inherited), None)
        if local_name(shape) == "grpSp":
            _sort_shapes(shape, inherited)
        if "title" in keys or "ctrTitle" in keys:
            titles.append(shape)
        elif place and (plain_text(shape) or local_name(shape) == "graphicFrame"):
            placed.append(shape)
            places.append(place)
        else:
            rest.append(shape)
    tree.extend([*titles, *(placed[at] for at in reading_order(places)), *rest])


def _placeholder_keys(shape: Element) -> list[str]:
    placeholder = shape.find("*/{*}nvPr/{*}ph")
    return (
        []
        if placeholder is None
        else [key for key in (placeholder.get("idx"), placeholder.get("type", "body")) if key]
    )


def _own_place(shape: Element) -> Place | None:
    transform = shape.find("*/{*}xfrm") if local_name(shape) in ("sp", "grpSp") else shape.find(".//{*}xfrm")
    try:
        offset, extent = transform.find("{*}off"), transform.find("{*}ext")
        return Place(*map(float, (offset.get("x"), offset.get("y"), extent.get("cx"), extent.get("cy"))))
    except (AttributeError, TypeError, ValueError):
        return None
