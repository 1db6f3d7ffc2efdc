"""What a page says about itself outside its visible text."""

import re
from dataclasses import dataclass
from urllib.parse import urlsplit

from selectolax.lexbor import LexborHTMLParser

_SCHEMA_TYPE = re.compile(r'"@type"\s*:\s*\[?\s*"(\w+)"')
_DECLARED_KINDS = [
    re.compile(pattern)
    for pattern in (
        "og:article",
        "og:product|Product\\b",
        "NewsArticle",
        "Article|BlogPosting",
        "Discussion|QAPage",
        "CollectionPage|ItemList|og:product.group",
    )
]
_ARTICLE = re.compile("og:article|Article|BlogPosting")
_ADDRESS_KINDS = [
    re.compile(pattern)
    for pattern in (
        r"forum|thread|topic|/t/|question|discuss|communit|bbs|/comments",
        r"/products?/|/p/|/dp/|/item",
        r"/collections?/|/categor|/c/|/shop|/tags?/",
        r"docs?[./]|manual|reference|/api|wiki|/guide|tutorial",
        r"blog|news|article|/posts?/|story",
        r"/20\d\d[/-]?\d\d|\d{5}",
    )
]
_MAX_HINT_CHARS = 400


@dataclass(frozen=True, slots=True)
class Hints:
    host: str
    title: str
    description: str
    is_article: bool  # by its own account
    traits: list[float]
    faq_scripts: list[str]  # JSON-LD that holds questions and their answers


def read_hints(tree: LexborHTMLParser, url: str) -> Hints:
    """Call it while the tree still has its scripts."""
    said = {}
    for node in tree.tags("meta"):
        attributes = node.attrs
        if (name := attributes.sget("property") or attributes.sget("name")).endswith(
            ("description", "og:title", "og:type")
        ):
            said[name] = attributes.sget("content")
    data = [node.text() for node in tree.tags("script") if node.attrs.sget("type") == "application/ld+json"]
    declared = [kind for script in data for kind in _SCHEMA_TYPE.findall(script)]
    kinds = " ".join({*declared, f"og:{said.get('og:type')}"})
    title = said.get("og:title") or "".join(node.text() for node in tree.tags("title")[:1])
    description = said.get("description") or said.get("og:description") or ""
    parts = urlsplit(url)
    address = f"{parts.netloc}{parts.path}".lower()
    steps = [step for step in parts.path.split("/") if step]
    return Hints(
        host=(parts.hostname or "").removeprefix("www."),
        title=title[:_MAX_HINT_CHARS],
        description=description[:_MAX_HINT_CHARS],
        is_article=_ARTICLE.search(kinds) is not None,
        faq_scripts=[script for script in data if "acceptedAnswer" in script],
        traits=[
            *(bool(kind.search(kinds)) for kind in _DECLARED_KINDS),
            *(bool(kind.search(address)) for kind in _ADDRESS_KINDS),
            min(len(steps), 5) / 3,
            min(max((step.count("-") for step in steps), default=0), 9) / 4,
        ],
    )
