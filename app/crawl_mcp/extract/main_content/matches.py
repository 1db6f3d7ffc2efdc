"""The parts of a page that a caller's CSS selector asks for."""

from selectolax.lexbor import LexborHTMLParser, LexborNode, SelectolaxError

from crawl_mcp.errors import CrawlError, ErrorCode
from crawl_mcp.extract.markdown.nodes import MATCH_MARK, ancestors, create, replace
from crawl_mcp.extract.markdown.prepare import prepare

# Tidying removes these, but one that is asked for by name is wanted.
_REPLACEMENT_TAGS = {
    "script": "pre",
    "textarea": "pre",
    "title": "p",
    "button": "p",
    "select": "p",
    "option": "p",
}
_ROWS = frozenset({"tr", "thead", "tbody", "tfoot"})


def prepared_matches(tree: LexborHTMLParser, selector: str) -> tuple[list[LexborNode], set[int]]:
    """Prepares the tree, and returns the roots to write and the nodes to skip within them."""
    # Matching comes first because the caller wrote the selector for the page as it was served.
    try:
        matches = outermost(tree.css(selector))
    except SelectolaxError:
        raise CrawlError(
            ErrorCode.INVALID_ARGUMENT,
            f"`selector` is not valid CSS: {selector[:200]!r}. Try one such as 'main' or 'table.prices'.",
        ) from None
    for node in matches:
        if tag := _REPLACEMENT_TAGS.get(node.tag or ""):
            replacement = create(node, tag, node.text(separator=" "))
            replace(node, replacement)
            node = replacement
        node.attrs[MATCH_MARK] = ""
    prepare(tree)
    return _with_tables(tree.css(f"[{MATCH_MARK}]"))


def _with_tables(matches: list[LexborNode]) -> tuple[list[LexborNode], set[int]]:
    """Rows make sense only as a table, so theirs is written without its other rows."""
    tables = {}
    roots = []
    for node in matches:
        holders = ancestors(node, 2) if node.tag in _ROWS else ()
        if (table := next((above for above in holders if above.tag == "table"), None)) is not None:
            tables[table.mem_id] = table
        roots.append(table or node)
    skip = {
        row.mem_id
        for table in tables.values()
        for part in table.iter()
        for row in part.iter()
        if row.tag == "tr" and MATCH_MARK not in part.attrs and not row.css_first(f"[{MATCH_MARK}]")
    }
    return outermost(roots), skip


def outermost(nodes: list[LexborNode]) -> list[LexborNode]:
    """Each node once, without those inside another. Every ancestor is visited only once."""
    is_covered = dict.fromkeys((node.mem_id for node in nodes), True)
    found = {}
    for node in nodes:
        trail = []
        above = node.parent
        while above is not None and above.mem_id not in is_covered:
            trail.append(above.mem_id)
            above = above.parent
        covered = above is not None and is_covered[above.mem_id]
        is_covered.update(dict.fromkeys(trail, covered))
        if not covered:
            found[node.mem_id] = node
    return list(found.values())
