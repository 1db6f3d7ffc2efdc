"""Prepares an OpenDocument file: its comments, and the markers and reading order of its slides."""

import re

from lxml import etree

from crawl_mcp.extract.formats.office.package import Element, Package, attribute, comment_text, local_name
from crawl_mcp.extract.formats.office.shape_order import Place, reading_order
from crawl_mcp.extract.formats.office.slides import slide_marker
from crawl_mcp.extract.markdown.escaping import escape_text

_CONTENT = "content.xml"
_TEXT = "{urn:oasis:names:tc:opendocument:xmlns:text:1.0}"
_TEXT_BOX = (
    '<frame xmlns="urn:oasis:names:tc:opendocument:xmlns:drawing:1.0"><text-box>'
    f'<p xmlns="{_TEXT[1:-1]}">{{}}</p></text-box></frame>'
)
_LENGTH = re.compile(r"(-?\d*\.?\d+)(cm|mm|in|pt)")
_POINTS = {"cm": 72 / 2.54, "mm": 72 / 25.4, "in": 72, "pt": 1}


def prepare_odt(package: Package) -> None:
    """anydoc runs a comment's author, date and text into the sentence."""
    if b"annotation" not in package.read(_CONTENT):
        return
    root = package.xml(_CONTENT)
    for annotation in list(root.iter("{*}annotation")):
        text = f" [{_comment(annotation)}] "
        annotation.clear(keep_tail=True)
        annotation.tag, annotation.text = f"{_TEXT}span", text
    package.write(_CONTENT, root)


def prepare_odp(package: Package) -> None:
    root = package.xml(_CONTENT)
    hidden_styles = {
        attribute(style, "name")
        for style in root.iter("{*}style")
        if any(attribute(properties, "visibility") == "hidden" for properties in style.iterfind("{*}*"))
    }
    for number, page in enumerate(list(root.iter("{*}page")), 1):
        for field in page.iter("{*}page-number"):
            field.text = ""
        shapes = [
            (shape, place) for shape in page if (place := _place(shape)) and local_name(shape) != "annotation"
        ]
        ordered = [shapes[at][0] for at in reading_order([place for _, place in shapes])]
        page[:0] = sorted(ordered, key=lambda shape: attribute(shape, "class") != "title")
        marker = slide_marker(number, attribute(page, "style-name") in hidden_styles)
        page.insert(0, etree.fromstring(_TEXT_BOX.format(package.placeholder(marker))))
        # anydoc moves titles to the front, and the marker must stay ahead of them.
        page[0].set("{urn:oasis:names:tc:opendocument:xmlns:presentation:1.0}class", "title")
        for annotation in page.findall("{*}annotation"):
            comment = package.placeholder(f"> {escape_text(_comment(annotation))}")
            page.replace(annotation, etree.fromstring(_TEXT_BOX.format(comment)))
    package.write(_CONTENT, root)


def ods_notes(package: Package) -> list[str]:
    if b"annotation" not in package.read(_CONTENT):
        return []
    notes = []
    for table in package.xml(_CONTENT).iter("{*}table"):
        for annotation in table.iter("{*}annotation"):
            cell = annotation.getparent()
            labels = dict.fromkeys(filter(None, (_paragraphs(cell.getparent()[0]), _paragraphs(cell))))
            notes.append(f"{attribute(table, 'name')} ({', '.join(labels)}). {_comment(annotation)}")
    return notes


def _comment(annotation: Element) -> str:
    return comment_text(annotation.findtext("{*}creator", ""), _paragraphs(annotation))


def _paragraphs(element: Element) -> str:
    return " ".join(" ".join("".join(each.itertext()) for each in element.iterfind("{*}p")).split())


def _place(shape: Element) -> Place | None:
    if not isinstance(shape.tag, str) or not "".join(shape.itertext()).strip():
        return None
    lengths = [_LENGTH.fullmatch(attribute(shape, name)) for name in ("x", "y", "width", "height")]
    points = [float(length[1]) * _POINTS[length[2]] for length in lengths if length]
    return Place(*points) if len(points) == len(lengths) else None
