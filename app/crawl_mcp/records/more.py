"""Signs that a page holds more records than its markup, behind a button or further down."""

import re

from selectolax.lexbor import LexborHTMLParser

from crawl_mcp.extract.pagination import LOAD_MORE_LABEL
from crawl_mcp.records.text import label_of

_CONTROLS = (
    "button, input[type=button], input[type=submit], [role=button], "
    "a:not([href]), a[href^='#'], a[href^=javascript]"
)
_ENDLESS = (
    "[class*=infinite-scroll], [class*=infiniteScroll], [infinite-scroll], [data-infinite-scroll], [id*=sentinel], "
    "[class*=sentinel], [class*=load-more], [id*=load-more], [class*=loadmore i], [id*=loadmore i], [role=feed], "
    "[hx-trigger*=revealed], [hx-trigger*=intersect], turbo-frame[loading=lazy]"
)
_WATCHES_SCROLL = re.compile(r"""IntersectionObserver|onscroll|["']scroll["']|\.scroll\(""")
_ADDS_CONTENT = re.compile(
    r"\bfetch\(|XMLHttpRequest|\$\.(?:ajax|get|post)|insertAdjacentHTML|innerHTML ?\+=|\.append\("
)
_MAX_SCRIPT_CHARS = 10_000


def may_load_more(tree: LexborHTMLParser) -> bool:
    """Needs the tree as it was parsed, with its buttons and scripts."""
    if tree.css_first(_ENDLESS):
        return True
    controls = (
        node for node in tree.css(_CONTROLS) if len(node.text()) < 200 and "disabled" not in node.attrs
    )
    if any(LOAD_MORE_LABEL.fullmatch(label_of(node).strip(" .…+↓›»")) for node in controls):
        return True
    scripts = [text for node in tree.tags("script") if len(text := node.text()) < _MAX_SCRIPT_CHARS]
    return any(map(_WATCHES_SCROLL.search, scripts)) and any(map(_ADDS_CONTENT.search, scripts))
