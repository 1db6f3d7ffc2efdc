"""Prepares an OpenDocument file: its comments, headers and charts, and the markers and reading order of its slides."""

import re

from lxml import etree

from crawl_mcp.extract.formats.blocks import markdown_table
from crawl_mcp.extract.formats.office.package import Element, Package, attribute, comment_text, local_name
from crawl_mcp.extract.formats.office.shape_order import Place, reading_order
from crawl_mcp.extract.formats.office.sheets import text_box_note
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
    if not re.search(rb"annotation|:object\b", package.read(_CONTENT)):
        return
    root = package.xml(_CONTENT)
    _write_out_charts(package, root)
    for annotation in list(root.iter("{*}annotation")):
        text = f" [{_comment(annotation)}] "
        annotation.clear(keep_tail=True)
        annotation.tag, annotation.text = f"{_TEXT}span", text
    package.write(_CONTENT, root)


def odt_margins(package: Package) -> tuple[list[str], list[str]]:
    """The headers and the footers."""
    parts = [
        part for page in package.xml("styles.xml").iter("{*}master-page") for part in page.iterfind("{*}*")
    ]
    headers, footers = (
        [_paragraphs(part, ".//{*}p") for part in parts if local_name(part).startswith(kind)]
        for kind in ("header", "footer")
    )
    return headers, footers


def prepare_odp(package: Package) -> None:
    root = package.xml(_CONTENT)
    _write_out_charts(package, root)
    hidden_styles = {
        attribute(style, "name")
        for style in root.iter("{*}style")
        if any(attribute(properties, "visibility") == "hidden" for properties in style.iterfind("{*}*"))
    }
    for number, page in enumerate(list(root.iter("{*}page")), 1):
        for field in page.iter("{*}page-number"):
            field.text = ""
        _sort_shapes(page)
        marker = slide_marker(number, attribute(page, "style-name") in hidden_styles)
        page.insert(0, etree.fromstring(_TEXT_BOX.format(package.placeholder(marker))))
        # anydoc moves titles to the front, and the marker must stay ahead of them.
        page[0].set("{urn:oasis:names:tc:opendocument:xmlns:presentation:1.0}class", "title")
        for annotation in page.findall("{*}annotation"):
            comment = package.placeholder(f"> {escape_text(_comment(annotation))}")
            page.replace(annotation, etree.fromstring(_TEXT_BOX.format(comment)))
    package.write(_CONTENT, root)


def ods_notes(package: Package) -> list[str]:
    if not re.search(rb"annotation|<draw:", package.read(_CONTENT)):
        return []
    notes = []
    for table in package.xml(_CONTENT).iter("{*}table"):
        for annotation in table.iter("{*}annotation"):
            cell = annotation.getparent()
            labels = dict.fromkeys(filter(None, (_paragraphs(cell.getparent()[0]), _paragraphs(cell))))
            notes.append(f"{attribute(table, 'name')} ({', '.join(labels)}). {_comment(annotation)}")
        boxes = (_paragraphs(shape, ".//{*}p") for shape in table.iter("{*}text-box", "{*}custom-shape"))
        notes += [f"{attribute(table, 'name')}. {text_box_note(text)}" for text in boxes if text]
    return notes


def _sort_shapes(parent: Element) -> None:
    for group in parent.iterfind("{*}g"):
        _sort_shapes(group)
    shapes = [
        (shape, place) for shape in parent if (place := _place(shape)) and local_name(shape) != "annotation"
    ]
    ordered = [shapes[at][0] for at in reading_order([place for _, place in shapes])]
    ordered.sort(key=lambda shape: attribute(shape, "class") != "title")
    for shape in reversed(ordered):
        parent.insert(0, shape)


def _write_out_charts(package: Package, root: Element) -> None:
    """A chart keeps a table of its data, which takes its place."""
    seen = set()
    for embedded in list(root.iter("{*}object")):
        part = f"{attribute(embedded, 'href').removeprefix('./').rstrip('/')}/{_CONTENT}"
        if part in seen or (chart := package.xml(part).find(".//{*}chart/{*}chart")) is None:
            continue
        seen.add(part)
        rows = [[escape_text(_paragraphs(cell)) for cell in row] for row in chart.iter("{*}table-row")]
        if width := max(map(len, rows), default=0):
            titles = [escape_text(_paragraphs(title)) for title in chart.iterfind("{*}title")]
            table = markdown_table([row + [""] * (width - len(row)) for row in rows])
            text = package.placeholder("\n\n".join([*titles, table]))
            embedded.getparent()[:] = etree.fromstring(_TEXT_BOX.format(text))


def _comment(annotation: Element) -> str:
    return comment_text(annotation.findtext("{*}creator", ""), _paragraphs(annotation))


def _paragraphs(element: Element, path: str = "{*}p") -> str:
    return " ".join(" ".join("".join(each.itertext()) for each in element.iterfind(path)).split())


def _place(shape: Element) -> Place | None:
    if not isinstance(shape.tag, str) or not "".join(shape.itertext()).strip():
        return None
    if local_name(shape) == "g" and (places := list(filter(None, map(_place, shape)))):
        left, top = min(place.left for place in places), min(place.top for place in places)
        right, bottom = (max(place[axis] + place[axis + 2] for place in places) for axis in (0, 1))
        return Place(left, top, right - left, bottom - top)
    lengths = [_LENGTH.fullmatch(attribute(shape, name)) for name in ("x", "y", "width", "height")]
    points = [float(length[1]) * _POINTS[length[2]] for length in lengths if length]
    return Place(*points) if len(points) == len(lengths) else None
