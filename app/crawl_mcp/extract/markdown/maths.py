"""A formula, however it was drawn, becomes one `<span class="math">` that holds its LaTeX between dollars."""

import re
from urllib.parse import unquote, unquote_plus

from selectolax.lexbor import LexborNode

from crawl_mcp.extract.element_index import TEX_ATTRIBUTES, ElementIndex
from crawl_mcp.extract.markdown.katex import katex_source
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
_DISPLAYED = frozenset(
    {"katex-display", "MathJax_Display", "mwe-math-fallback-image-display", "formulaDsp", "display"}
)
# Images whose alt text is the source: MediaWiki, WordPress, QuickLaTeX, Doxygen, Sphinx.
_IMAGES = frozenset(
    {
        "mwe-math-fallback-image-inline",
        "mwe-math-fallback-image-display",
        "latex",
        "tex",
        "ql-img-inline-formula",
        "ql-img-displayed-equation",
        "formulaInl",
        "formulaDsp",
        "math",
    }
)
# Source left for a script to draw: Sphinx, Pandoc, MkDocs, Zhihu.
_SOURCES = frozenset({"math", "arithmatex", "ztext-math"})
# Services that draw the formula given in an image's address.
_RENDERER = re.compile(
    r"(?:(?:equation|latex\.php|/math|/chart|/tex|/latex)\?(?:[^#]*&)?(?:tex|latex|math|formula|chl)=(?P<field>[^&]+)"
    r"|(?:codecogs\.com/[\w.]+|m(?:ime|ath)tex\.cgi)\?(?P<query>.+))"
)
# Each of those addresses holds one of these, which are much quicker to look for.
_RENDERER_HINTS = ("tex", "equation", "/math", "/chart", "codecogs")
_RENDERER_OPTIONS = re.compile(r"\\(?:inline|dpi\{\d+\}|bg[_{]\w+\}?)")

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
    for node in (node for name in TEX_ATTRIBUTES for node, _ in index.having(name)):
        if node.parent is not None and (source := _stated_source(node)):
            _put(node, source, node.tag in ("div", "section", "p"))
    for node in index.classed({"ql-formula"}):
        _put(node, attribute(node, "data-value") or node.text(), False)
    # Source without delimiters: Distill, GladTeX, and KaTeX for WordPress.
    for node in (*index.tagged("d-math", "eq"), *index.classed({"katex-eq"})):
        if next(node.iter(), None) is None:
            is_displayed = (
                attribute(node, "env") == "displaymath" or attribute(node, "data-katex-display") == "true"
            )
            _put(node, node.text(), is_displayed or "block" in node.attrs)
    for node in index.classed({"language-math"}):
        if node.tag == "code" and (parent := node.parent) is not None and next(node.iter(), None) is None:
            _put(parent if parent.tag == "pre" else node, node.text(), parent.tag == "pre")
    for formula in index.classed({"katex"}):
        if formula.parent is not None and formula.css_first(".katex-html,.katex-mathml"):
            _put(formula, katex_source(formula), "katex-display" in classes(formula.parent))
    for image in index.tagged("img"):
        if source := _image_source(image):
            _put(image, source, not _DISPLAYED.isdisjoint(classes(image)))
    for node in index.classed(_SOURCES):
        text = node.text(deep=False).strip()
        if _DELIMITED.fullmatch(text) and next(node.iter(), None) is None:
            _put(node, text, node.tag == "div")
        # Pandoc leaves the delimiters out for KaTeX.
        elif text and next(node.iter(), None) is None and not {"inline", "display"}.isdisjoint(classes(node)):
            _put(node, text, "display" in classes(node))
        elif (
            node.tag == "div" and (drawn := node.css_first("img[alt]")) and not node.css_first("p p,div div")
        ):
            _put(drawn, attribute(drawn, "alt"), True)


def _stated_source(node: LexborNode) -> str:
    """Calculators and page wrappers use the same attributes for settings, so the element must be a leaf."""
    attributes = node.attributes
    source = next(filter(None, map(attributes.get, TEX_ATTRIBUTES)), "")
    is_leaf = (
        source and node.tag not in ("input", "body", "html", "td") and not node.css_first("* p,a,input,li")
    )
    return source if is_leaf and source not in ("true", "false", "inline", "display") else ""


def _image_source(image: LexborNode) -> str:
    get = image.attributes.get
    alt, address = get("alt") or "", get("src") or ""
    is_named = (names := get("class")) and not _IMAGES.isdisjoint(names.split())
    if alt and (is_named or (alt[0] in "$\\" and _DELIMITED.fullmatch(alt) and alt.strip("$"))):
        return alt
    may_be_formula = "?" in address and any(map(address.__contains__, _RENDERER_HINTS))
    found = _RENDERER.search(address) if may_be_formula else None
    if not found or ("/chart?" in address and "cht=tx" not in address):
        return ""
    # WordPress writes a space as a plus, and a plus as %2B. The others leave a plus as it is.
    is_form = found["field"] and "/math?" not in address
    source = unquote_plus(found["field"]) if is_form else unquote(found["field"] or found["query"])
    return _RENDERER_OPTIONS.sub("", source.replace("&space;", " ").replace("&plus;", "+"))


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
