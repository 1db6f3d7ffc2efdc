"""A formula, however it was drawn, becomes one `<span class="math">` that holds its LaTeX between dollars."""

import re

from selectolax.lexbor import LexborNode

from crawl_mcp.extract.markdown.element_index import ElementIndex
from crawl_mcp.extract.markdown.mathml import latex
from crawl_mcp.extract.markdown.nodes import ancestors, attribute, classes, create, neighbour, replace

# What KaTeX, MediaWiki and MathJax put around a <math> element and its rendered copy.
_WRAPPERS = frozenset(
    {
        "katex",
        "katex-display",
        "mwe-math-element",
        "MathJax",
        "MathJax_Display",
        "MathJax_SVG",
        "MathJax_CHTML",
    }
)
_DISPLAYED = frozenset({"katex-display", "MathJax_Display", "mwe-math-fallback-image-display", "display"})
# Images whose alt text is the source: MediaWiki, WordPress, QuickLaTeX.
_IMAGES = frozenset(
    {
        "mwe-math-fallback-image-inline",
        "mwe-math-fallback-image-display",
        "latex",
        "tex",
        "ql-img-inline-formula",
        "ql-img-displayed-equation",
    }
)
# Source left for a script to draw: Sphinx, Pandoc, MkDocs, Zhihu.
_SOURCES = frozenset({"math", "arithmatex", "ztext-math"})
CLASSES = _IMAGES | _SOURCES

_DELIMITED = re.compile(r"\\\((.*)\\\)|\\\[(.*)\\\]|\$\$(.*)\$\$|\$(.*)\$", re.DOTALL)
_STYLED = re.compile(r"\{\\(?:display|text)style (.*)\}", re.DOTALL)
_COMMENT = re.compile(r"(?<!\\)%[^\n]*")


def normalise_maths(index: ElementIndex) -> None:
    for script in index.tagged("script"):
        if (kind := attribute(script, "type")).startswith("math/tex"):
            # MathJax 2 draws its preview and its output just before the source.
            while (drawn := neighbour(script, before=True)) and attribute(drawn, "class").lower().startswith(
                ("mathjax", "mjx")
            ):
                drawn.decompose()
            _put(script, script.text(), "display" in kind)
    for math in index.tagged("math"):
        if math.parent is not None:
            _from_mathml(math)
    for image in index.classed(_IMAGES):
        if image.tag == "img" and (source := attribute(image, "alt")):
            _put(image, source, not _DISPLAYED.isdisjoint(classes(image)))
    for node in index.classed(_SOURCES):
        text = node.text(deep=False).strip()
        if source := attribute(node, "data-tex"):
            _put(node, source, False)
        elif _DELIMITED.fullmatch(text) and next(node.iter(), None) is None:
            _put(node, text, node.tag == "div")


def _from_mathml(math: LexborNode) -> None:
    annotation = math.css_first('annotation[encoding*="tex" i]')
    source = (
        (annotation.text() if annotation else "")
        or attribute(math, "alttext")
        or attribute(math, "data-latex")
    )
    whole, is_displayed = math, attribute(math, "display") == "block"
    for ancestor in ancestors(math, 4):
        names = classes(ancestor)
        if ancestor.tag == "mjx-container" or not _WRAPPERS.isdisjoint(names):
            whole = ancestor
            is_displayed |= not _DISPLAYED.isdisjoint(names)
    _put(whole, source or latex(math), is_displayed)


def _put(node: LexborNode, source: str, is_displayed: bool) -> None:
    if node.parent is None:
        return
    source = source.strip()
    if match := _DELIMITED.fullmatch(source):
        source, is_displayed = match[match.lastindex or 0], is_displayed or match.lastindex in (2, 3)
    if match := _STYLED.fullmatch(source):
        source = match[1]
    if "\n" in source:
        source = _COMMENT.sub("", source)
    if source := " ".join(source.split()):
        fence, names = ("$$", "math display") if is_displayed else ("$", "math")
        replace(node, create(node, "span", f"{fence}{source}{fence}", names))
    node.decompose()
