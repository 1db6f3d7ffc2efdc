"""What a page says about itself outside its visible text."""

import re
from dataclasses import dataclass
from urllib.parse import urlsplit

from selectolax.lexbor import LexborHTMLParser

_SCHEMA_TYPE = re.compile(r'"@type"\s*:\s*\[?\s*"(\w+)"')
_DECLARED_KINDS = {
    "declares_og_article": re.compile("og:article"),
    "declares_product": re.compile(r"og:product|Product\b"),
    "declares_news": re.compile("NewsArticle"),
    "declares_article": re.compile("Article|BlogPosting"),
    "declares_thread": re.compile("Discussion|QAPage"),
    "declares_listing": re.compile("CollectionPage|ItemList|og:product.group"),
}
_ARTICLE = re.compile("og:article|Article|BlogPosting")
_ADDRESS_KINDS = {
    "thread_url": re.compile(r"forum|thread|topic|/t/|question|discuss|communit|bbs|/comments"),
    "product_url": re.compile(r"/products?/|/p/|/dp/|/item"),
    "listing_url": re.compile(r"/collections?/|/categor|/c/|/shop|/tags?/"),
    "manual_url": re.compile(r"docs?[./]|manual|reference|/api|wiki|/guide|tutorial"),
    "article_url": re.compile(r"blog|news|article|/posts?/|story"),
    "dated_url": re.compile(r"/20\d\d[/-]?\d\d|\d{5}"),
}
_META_NAMES = ("description", "og:title", "og:type")
_MAX_HINT_CHARS = 400


@dataclass(frozen=True, slots=True)
class Hints:
    title: str
    description: str
    is_article: bool  # by its own account
    traits: dict[str, float]  # features of the whole page, by name
    faq_scripts: list[str]  # JSON-LD that holds questions and their answers
    generator: str  # the names of the tools that made the page, then scripts that may belong to a manual

    @property
    def is_story(self) -> bool:
        """An article by its own account or by its address."""
        return bool(self.is_article or self.traits["article_url"] or self.traits["dated_url"])

    @property
    def is_forum(self) -> bool:
        return bool(self.traits["declares_thread"] or self.traits["thread_url"])


def read_hints(tree: LexborHTMLParser, url: str) -> Hints:
    """Call it while the tree still has its scripts."""
    said, titles, data, generators, manual_scripts = {}, [], [], [], []
    # One search costs a pass over the whole tree, however many tags it asks for.
    for node in tree.css("meta, script, title"):
        attributes = node.attrs
        if (tag := node.tag) == "script":
            if attributes.sget("type") == "application/ld+json":
                data.append(node.text())
            if "doc" in (source := attributes.sget("src")) or "book" in source:
                manual_scripts.append(source)
        elif tag == "title":
            titles.append(node)
        elif (name := attributes.sget("property") or attributes.sget("name")).endswith(_META_NAMES):
            said[name] = attributes.sget("content")
        elif attributes.sget("name") == "generator":
            generators.append(attributes.sget("content"))
    declared = [kind for script in data for kind in _SCHEMA_TYPE.findall(script)]
    kinds = " ".join({*declared, f"og:{said.get('og:type')}"})
    title = said.get("og:title") or "".join(node.text() for node in titles[:1])
    description = said.get("description") or said.get("og:description") or ""
    parts = urlsplit(url)
    address = f"{parts.netloc}{parts.path}".lower()
    steps = [step for step in parts.path.split("/") if step]
    return Hints(
        title=title[:_MAX_HINT_CHARS],
        description=description[:_MAX_HINT_CHARS],
        is_article=_ARTICLE.search(kinds) is not None,
        faq_scripts=[script for script in data if "acceptedAnswer" in script],
        generator=" ".join(generators + manual_scripts).lower(),
        traits={
            **{name: bool(kind.search(kinds)) for name, kind in _DECLARED_KINDS.items()},
            **{name: bool(kind.search(address)) for name, kind in _ADDRESS_KINDS.items()},
            "url_depth": min(len(steps), 5) / 3,
            "url_hyphens": min(max((step.count("-") for step in steps), default=0), 9) / 4,
        },
    )
