"""Records from a caller's own CSS selectors."""

import re
from collections.abc import Sequence

from selectolax.lexbor import LexborNode, SelectolaxError

from crawl_mcp.errors import CrawlError, ErrorCode
from crawl_mcp.extract.markdown.addresses import image_source
from crawl_mcp.extract.markdown.nodes import attribute
from crawl_mcp.models import Record
from crawl_mcp.records.text import text_lines
from crawl_mcp.urls import resolve_link

# `a@href` is ours. `a::attr(href)` and `a::text` are how Scrapy's users write it.
_SUFFIX = re.compile(r"(?:@([\w:-]+)|::attr\(([\w:-]+)\)|::text)$")
_DIRECT_CHILD = re.compile(r"(^|,)\s*(?::scope\s*)?>")
_URL_ATTRIBUTES = frozenset({"href", "src", "data-src", "action", "poster"})
_VALUE_ATTRIBUTES = ("content", "value", "datetime", "href", "src")


def select(root: LexborNode, selector: str, argument: str) -> list[LexborNode]:
    """Each match once. `argument` names the selector in an error."""
    try:
        return list({node.mem_id: node for node in root.css(selector)}.values())
    except SelectolaxError:
        raise CrawlError(
            ErrorCode.INVALID_ARGUMENT,
            f"{argument} is not valid CSS: {selector[:200]!r}. Try one such as 'li.result' or 'h2 a'.",
        ) from None


def field_records(
    items: Sequence[Sequence[LexborNode]], fields: Sequence[tuple[str, str]], base: str
) -> list[Record]:
    """A field has its first match, or None. One whose name ends in `[]` lists all of its matches."""
    records = []
    for item in items:
        record: Record = {}
        for name, written in fields:
            suffix = _SUFFIX.search(written)
            selector = (written[: suffix.start()] if suffix else written).strip()
            wanted = suffix and (suffix[1] or suffix[2])
            nodes = [node for part in item for node in _within(part, selector, name)]
            values = (value for node in nodes if (value := _value(node, wanted, base)) is not None)
            record[name.removesuffix("[]")] = list(values) if name.endswith("[]") else next(values, None)
        records.append(record)
    return records


def _within(root: LexborNode, selector: str, name: str) -> list[LexborNode]:
    """The element itself counts only if nothing inside it matches."""
    selector = selector.removeprefix(":scope").strip()
    if selector in ("", "."):
        return [root]
    if _DIRECT_CHILD.search(selector):
        root.attrs["data-scope"] = str(root.mem_id)
        selector = _DIRECT_CHILD.sub(rf"\1[data-scope='{root.mem_id}'] >", selector)
    found = select(root, selector, f"The field `{name[:80]}`")
    return [node for node in found if node.mem_id != root.mem_id] or found


def _value(node: LexborNode, wanted: str | None, base: str) -> str | None:
    if not wanted:
        if text := "\n".join(text_lines(node)):
            return text
        if node.tag == "img" and (source := image_source(node.attributes)):
            return resolve_link(base, source)
        if not (wanted := next((name for name in _VALUE_ATTRIBUTES if name in node.attrs), None)):
            return ""
    if wanted not in node.attrs:
        return None
    return (
        resolve_link(base, attribute(node, wanted)) if wanted in _URL_ATTRIBUTES else attribute(node, wanted)
    )
