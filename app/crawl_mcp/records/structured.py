"""A page's structured data: JSON-LD, microdata and OpenGraph, all in the shape of JSON-LD."""

import re
from typing import Any

from selectolax.lexbor import LexborHTMLParser

from crawl_mcp.extract.main_content.matches import outermost
from crawl_mcp.extract.metadata import as_list, parse_json_ld
from crawl_mcp.models import Record

_OPEN_GRAPH = re.compile(r"(?:og|product|article|book|profile|music|video):")
_SCHEMA_ORG = re.compile(r"https?://(?:www\.)?schema\.org/", re.IGNORECASE)
# lxml refuses text that holds these.
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def json_ld(tree: LexborHTMLParser) -> list[Record]:
    """Each member of a `@graph` is an object of its own."""
    objects: list[Record] = []
    for script in tree.css("script[type*='ld+json' i]"):
        for top in parse_json_ld(script.text()):
            members = [member for member in as_list(top.get("@graph")) if isinstance(member, dict)]
            objects += [top] if "@type" in top or not members else members
    return objects


def microdata(tree: LexborHTMLParser, base: str) -> list[Record]:
    scopes = outermost(tree.css("[itemscope]"))
    if not scopes:
        return []
    # extruct takes a third of a second to load, which a page without microdata need not spend.
    from extruct.w3cmicrodata import MicrodataExtractor
    from lxml.etree import LxmlError

    # `itemref` points to elements outside an item.
    markup = tree.html if tree.css_first("[itemref]") else "".join(scope.html or "" for scope in scopes)
    try:
        items = MicrodataExtractor().extract(_CONTROL.sub(" ", markup or "").encode(), base)
    except (ValueError, LxmlError, RecursionError):
        return []
    return [_as_json_ld(item) for item in items if "properties" in item]


def open_graph(tree: LexborHTMLParser) -> Record:
    values: dict[str, list[str]] = {}
    for meta in tree.tags("meta"):
        get = meta.attributes.get
        name, content = get("property") or get("name") or "", (get("content") or "").strip()
        if content and _OPEN_GRAPH.match(name) and content not in values.setdefault(name, [])[-20:]:
            values[name].append(content)
    return {name: found if len(found) > 1 else found[0] for name, found in values.items()}


def metadata_records(tree: LexborHTMLParser, base: str) -> list[Record]:
    sources = {"json-ld": json_ld(tree), "microdata": microdata(tree, base), "opengraph": [open_graph(tree)]}
    return [{"@source": source} | item for source, items in sources.items() for item in items if item]


def _as_json_ld(value: Any) -> Any:
    if isinstance(value, list):
        return [_as_json_ld(each) for each in value if each is not None]
    if not isinstance(value, dict):
        return value
    if "properties" not in value:
        return value.get("value", value)
    types = [_SCHEMA_ORG.sub("", name) for name in as_list(value.get("type"))]
    head = {"@type": types[0] if len(types) == 1 else types, "@id": value.get("id")}
    properties = {name: _as_json_ld(inner) for name, inner in value["properties"].items()}
    return {name: inner for name, inner in head.items() if inner} | properties
