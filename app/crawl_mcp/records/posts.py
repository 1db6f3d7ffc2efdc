"""Who wrote a post of a thread, and its own address."""

import re
from collections.abc import Sequence

from selectolax.lexbor import LexborNode

from crawl_mcp.extract.markdown.nodes import attribute
from crawl_mcp.records.text import text_lines

POST_NAME = re.compile(r"post|message|comment|answer|reply")
PERMALINK = re.compile(r"(?:#[a-z_-]*|/(?:posts?|comments?|a)[/-])\d+(?:/\d*)?$", re.IGNORECASE)
PROFILE_URL = re.compile(
    r"/(?:u|users?|members?|profile|people|author)/|(?:member|memberlist|profile|user)\.php|=profile|/~\w+$"
)
_AUTHORS = "[itemprop=author], [class*=username i], [class*=user-name], [class*=author i], [class~=user]"
_MAX_AUTHOR_CHARS = 40


def author_of(post: Sequence[LexborNode]) -> str:
    links = (link for part in post for link in part.css("a[href]"))
    profiles = [link for link in links if PROFILE_URL.search(attribute(link, "href"))]
    named = [node for part in post for node in part.css(_AUTHORS)]
    names = (lines[0] for node in (*profiles, *named) if (lines := text_lines(node)))
    return next((name for name in names if 1 < len(name) <= _MAX_AUTHOR_CHARS), "")


def permalink(post: Sequence[LexborNode], hrefs: list[str]) -> str:
    """One of `hrefs`, or else the post's place in this page."""
    anchors = tuple(f"#{node.id}" for node in (post[0], *post[0].iter()) if node.id)
    own = (href for href in hrefs if href.endswith(anchors) or PERMALINK.search(href))
    return next(own, anchors[0] if anchors else "")
