"""The language of a code block, as its markup states it."""

import re

from selectolax.lexbor import LexborNode

from crawl_mcp.extract.markdown.nodes import HEADINGS, ancestors, attribute, classes, neighbour

_LANGUAGE_CLASS = re.compile(
    r"(?:^| )(?:language-|lang[-:]|highlight-(?:source-|text-)?|brush: ?|mw-highlight-lang-|sourceCode |src-)"
    r"([\w+#.-]+)"
)
_LANGUAGE_ATTRIBUTES = (
    "data-language",
    "data-lang",
    "data-code-language",
    "data-tagsearch-lang",
    "data-enlighter-language",
)
_PROSE = HEADINGS | {"p"}
_BARE_LANGUAGES = frozenset({
    "bash", "c", "cpp", "csharp", "css", "diff", "go", "html", "java", "javascript", "js", "json", "kotlin",
    "php", "python", "ruby", "rust", "scala", "sh", "shell", "sql", "swift", "toml", "typescript", "xml", "yaml",
})  # fmt: skip
_NO_LANGUAGE = frozenset({
    "default", "none", "text", "plain", "plaintext", "txt", "auto", "undefined", "generic", "wrapper", "container",
    "wrap", "box", "en", "en-us",
})  # fmt: skip


def language_of(block: LexborNode) -> str:
    for node in (block.css_first("code, .cm-content"), block):
        bare = (name for name in (*classes(node), attribute(node, "lang")) if name in _BARE_LANGUAGES)
        if named := _stated_language(node) or attribute(node, "language") or next(bare, ""):
            return _checked(named)
    inner = block
    for wrapper in ancestors(block, 8):
        # Beyond the block's own wrappers, a language is the page's.
        beside = (neighbour(inner, before=True), neighbour(inner, before=False))
        if wrapper.tag in ("body", "article", "main", "section") or any(
            n and n.tag in _PROSE for n in beside
        ):
            break
        if named := _stated_language(wrapper):
            return _checked(named)
        inner = wrapper
    return ""


def _stated_language(node: LexborNode | None) -> str:
    attributes = node.attributes if node else {}
    match = _LANGUAGE_CLASS.search(attributes.get("class") or "")
    return next(filter(None, map(attributes.get, _LANGUAGE_ATTRIBUTES)), match[1] if match else "")


def _checked(named: str) -> str:
    return "" if named.lower() in _NO_LANGUAGE else named.lower()
