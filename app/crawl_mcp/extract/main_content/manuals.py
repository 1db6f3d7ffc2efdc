"""Recognises pages from documentation generators. A manual is wanted whole, and its body is marked."""

import re

from crawl_mcp.extract.main_content.hints import Hints

# What a generator calls itself, or a script that only it loads, and where it puts a page's body.
_BODIES = {
    r"docutils|sphinx|/doctools\.js|documentation_options\.js": (
        "div.body[role=main], [itemprop=articleBody], article.bd-article, article[role=main], "
        "article.md-content__inner, .documentwrapper div.body"
    ),
    "mkdocs|zensical": "article.md-content__inner, .rst-content [role=main], .col-md-9[role=main]",
    "docusaurus": ".theme-doc-markdown",
    "vitepress": "main .vp-doc",
    "starlight": "main h1, .sl-markdown-content",
    "asciidoc": "body > #header, body > #content, body > #footnotes",
    "antora": "article.doc",
    "rustdoc": "#main-content",
    "javadoc": "main[role=main]",
    "doxygen": "div.headertitle, div.contents",
    "docbook|gtk-doc": "body > div:is(.book, .part, .chapter, .appendix, .preface, .article, .refentry, "
    ".reference, .section, .sect1, .sect2, .glossary, .index, .footnotes)",
    r"(?:^|[\s/])book(?:-\w{8})?\.js": "#content > main, #mdbook-content > main",
}
_GENERATOR = re.compile("|".join(f"({mark})" for mark in _BODIES))


def manual_selector(hints: Hints) -> str | None:
    found = _GENERATOR.search(hints.generator)
    return list(_BODIES.values())[found.lastindex - 1] if found and found.lastindex else None
