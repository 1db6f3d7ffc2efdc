"""Sets of tags as tables indexed by the parser's tag numbers."""

import numpy as np
from selectolax.lexbor import LexborHTMLParser

from crawl_mcp.extract.main_content.arrays import Flags, Ints

# The parser numbers standard tags below this, and custom ones by their address.
CUSTOM = 255

_SAMPLE = LexborHTMLParser("text")
TEXT = next(node.tag_id for node in _SAMPLE.css("body")[0].iter(include_text=True))


def tag_number(name: str) -> int:
    return min(_SAMPLE.create_node(name).tag_id, CUSTOM)


def tag_kinds(*kinds: str) -> Ints:
    """For each tag, which of the space-separated lists names it, counted from 1."""
    table = np.zeros(CUSTOM + 1, np.intp)
    for kind, names in enumerate(kinds, 1):
        table[[tag_number(name) for name in names.split()]] = kind
    return table


def tag_set(names: str) -> Flags:
    return tag_kinds(names) > 0


HEADINGS = tag_set("h1 h2 h3 h4 h5 h6")
CONTENT = tag_set("main article")
BREAKS = HEADINGS | tag_set(
    "address article aside blockquote body caption center dd details dialog div dl dt fieldset figcaption "
    "figure footer form header hgroup hr legend li main menu nav noscript ol p pre section summary table "
    "tbody td tfoot th thead tr ul"
)
A, BR, IMG, LI, PRE, TABLE = map(tag_number, ("a", "br", "img", "li", "pre", "table"))
