"""LaTeX for a KaTeX formula whose annotation was stripped or never written."""

import re

from selectolax.lexbor import LexborNode

from crawl_mcp.extract.markdown.nodes import children, classes

_MAX_DEPTH = 60
_BLANK_LINE = re.compile(r"\n\s*\n")
_ACCENTS = {"^": "hat", "ˉ": "bar", "~": "tilde", "˙": "dot", "¨": "ddot", "": "vec"}


def katex_source(formula: LexborNode) -> str:
    drawn, flattened = formula.css_first(".katex-html"), formula.css_first(".katex-mathml")
    # A sanitiser that strips the MathML tags leaves the formula's symbols, and after them its source.
    text = flattened.text().strip() if flattened else ""
    if len(parts := _BLANK_LINE.split(text)) > 1:
        return parts[-1]
    if drawn is None:
        return text
    symbols = len("".join(drawn.text().replace("\u200b", "").split()))
    source = re.sub(rf"^(?:\s*\S){{{symbols}}}", "", text)
    return source if source != text and source.strip() else _from_layout(drawn, 0)


def _from_layout(node: LexborNode, depth: int) -> str:
    """KaTeX stacks the parts of a fraction or a pair of scripts from the bottom up."""
    if not node.is_element_node or depth > _MAX_DEPTH:
        return node.text().replace("\u200b", "").replace("−", "-")
    parts = children(node)
    if not parts or "vlist-t" not in classes(parts[0]) or (stack := parts[0].css_first(".vlist")) is None:
        return "".join(_from_layout(child, depth + 1) for child in node.iter(include_text=True))
    names, rows = classes(node), [_from_layout(row, depth + 1) for row in children(stack)] or [""]
    reaches_below = "vlist-t2" in classes(parts[0])
    if "mfrac" in names:
        return rf"\frac{{{rows[-1]}}}{{{rows[0]}}}"
    if "sqrt" in names:
        return rf"\sqrt{{{rows[0]}}}"
    if "msupsub" in names:
        return _scripts(rows, reaches_below)
    if "op-limits" in names:
        operator = rows.pop(1 if reaches_below and len(rows) > 1 else 0)
        return operator + _scripts(rows, reaches_below)
    if len(rows) == 2 and rows[1] in _ACCENTS and any("accent" in name for name in names):
        return rf"\{_ACCENTS[rows[1]]}{{{rows[0]}}}"
    return " ".join(reversed(rows))


def _scripts(rows: list[str], reaches_below: bool) -> str:
    marks = "_^" if reaches_below or len(rows) > 1 else "^"
    return "".join(f"{mark}{{{row}}}" for mark, row in zip(marks, rows, strict=False))
