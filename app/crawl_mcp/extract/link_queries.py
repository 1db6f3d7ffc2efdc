"""Browsers send a link's query in the encoding of its page, and sites in GBK or Shift_JIS rely on that."""

import re
from html import unescape
from urllib.parse import quote

# A tag up to the "?" of its address, and the query from there to the fragment.
_QUERY = re.compile(
    r"""(<(?:a|area|link|i?frame|img)\s(?:[^<>]{0,1000}?\s)?(?:href|src)\s*=\s*(?:(")|(')|)[^<>"'?#]{0,2000}+\?)"""
    r"""((?:&\#\w+;|(?(2)[^"#<>]|(?(3)[^'#<>]|[^\s#<>])))*+)""",
    re.IGNORECASE,
)
_MAYBE_NON_ASCII = re.compile(r"[^\x00-\x7f]|&#?\w+;")


def escape_link_queries(html: str, encoding: str) -> str:
    """The page with its links' queries escaped, so that they can be resolved without knowing its encoding."""
    if encoding.startswith("utf"):
        return html

    def escape(written: re.Match[str]) -> str:
        text = unescape(written[0])
        if text.isascii() or len(text) > 1:
            return written[0]
        return quote(text.encode(encoding, "xmlcharrefreplace"), safe="")

    return _QUERY.sub(lambda link: link[1] + _MAYBE_NON_ASCII.sub(escape, link[4]), html)
