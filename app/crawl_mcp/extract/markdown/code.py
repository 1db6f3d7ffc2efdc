"""Whatever a highlighter made of a code block becomes one `<pre data-language>` that holds plain text."""

import re

from selectolax.lexbor import LexborNode

from crawl_mcp.extract.markdown.element_index import ElementIndex
from crawl_mcp.extract.markdown.nodes import (
    BLOCKS,
    HEADINGS,
    ancestors,
    attribute,
    classes,
    copy_attributes,
    create,
    empty,
    neighbour,
    remove,
    replace,
    retag,
)

# Widgets that draw code without a single <pre> around it, and where each keeps its lines.
_WIDGET_LINES = {
    "CodeMirror": ".CodeMirror-line",
    "cm-editor": ".cm-line",
    "monaco-editor": ".view-line",
    "ace_editor": ".ace_line",
    "syntaxhighlighter": "td.code .line, td.content",
    "crayon-syntax": ".crayon-line",
    "urvanov-syntax-highlighter-syntax": ".crayon-line",
    "js-file-line-container": ".blob-code",
    "react-code-lines": ".react-file-line",
    "dp-highlighter": "ol > li",
    "enlighter-default": ".enlighter > div",
}
# W3Schools and phpBB-style blocks: a <div> or <code> whose lines end in <br>.
_LOOSE_BLOCKS = frozenset({"w3-code", "phpcode", "blockcode", "codecolorer"})
CLASSES = frozenset(_WIDGET_LINES) | _LOOSE_BLOCKS

_GUTTER = re.compile(
    r"(?:^| )(?:linenos?|linenodiv|lnt?|gl|gutter|rouge-gutter|line[-_]?numbers?(?:-rows|-wrapper)?|line-num"
    r"|linenumber|pre-numbering|hljs-ln-numbers|react-syntax-highlighter-line-number|\w*[lL]ineNumber\S*)(?: |$)"
)
_CONTROLS = re.compile(
    r"(?:^| )(?:hljs-button|copy|copy-?(?:btn|button|code)|boring|twoslash-popup-\w+)(?: |$)"
)
_LINE_CLASSES = frozenset({"line", "code-line", "token-line", "ec-line", "giallo-l"})
_NUMBERS = re.compile(r"[\d\s.:|]*")
# Without any of these, a block's text is its code.
_SPECIAL = (
    "br,div,p,li,tr,[data-line],[class*=line i],[class*=copy],[class*=twoslash],"
    "[style*=user-select],.ln,.lnt,.boring"
)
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
_CAPTION_CLASSES = frozenset({"lang", "language-name", "example-header", "code-lang", "toolbar"})


def normalise_code(index: ElementIndex) -> None:
    for widget in index.classed(_WIDGET_LINES):
        selector = next(_WIDGET_LINES[name] for name in classes(widget) if name in _WIDGET_LINES)
        if widget.tag != "pre" and (lines := widget.css(selector)):
            text = "\n".join(_code_text(line).rstrip("\n") for line in lines)
            block = create(widget, "pre")
            _fill(block, text, _language(widget))
            empty(widget)
            replace(widget, block)
    for loose in index.classed(_LOOSE_BLOCKS):
        if loose.parent is not None and not loose.css_first("pre"):
            _from_broken_lines(loose)
    for block in index.tagged("pre", "xmp", "listing"):
        if block.parent is None:
            continue
        language = _language(block)
        text = _code_text(block) if block.css_first(_SPECIAL) else block.text()
        _fill(block, text, language)
        _remove_surroundings(block, language)
    for code in index.tagged("code"):
        if code.parent is not None and _is_block_of_code(code):
            _from_broken_lines(code)


def _fill(block: LexborNode, text: str, language: str) -> None:
    code = create(block, "code", text.replace("\xa0", " ").replace("\u200b", ""))
    if old := block.css_first("code"):
        copy_attributes(old, code)
    empty(block)
    block.insert_child(code, move=True)
    block.attrs["data-language"] = language


def _is_block_of_code(code: LexborNode) -> bool:
    """A <code> of several lines that stands alone, which a style sheet draws as a block."""
    first = code.first_child
    if first is None or (first.next is None and "\n" not in (first.text_content or "")):
        return False
    parent = code.parent
    if parent is None or parent.tag not in BLOCKS or parent.tag in ("td", "th", "li", "dt"):
        return False
    if code.css_first("br"):
        return True
    is_alone = all(side is None or side.is_empty_text_node for side in (code.prev, code.next))
    return is_alone and parent.tag != "p" and "\n" in code.text().strip()


def _from_broken_lines(node: LexborNode) -> None:
    text = _code_text(node, keep_newlines=not node.css_first("br"))
    block = create(node, "pre")
    _fill(block, text, _language(node))
    empty(node)
    replace(node, block)


def _code_text(block: LexborNode, *, keep_newlines: bool = True) -> str:
    pieces: list[str] = []
    line_ended = False  # by the edge of an element, so that a newline in the text is not counted twice
    line_start = 0
    stack: list[LexborNode | None] = [*reversed(list(block.iter(include_text=True)))]
    while stack:
        node = stack.pop()
        if node is None:
            line_ended = True
            continue
        if node.is_element_node and node.tag != "br":
            names = attribute(node, "class")
            if _is_decoration(node, names):
                continue
            if _is_line(node, names):
                if line_ended and line_start == len(pieces):
                    pieces.append("\n")  # the line before was blank
                elif line_ended or node.tag != "span":
                    _end_line(pieces)
                line_ended, line_start = False, len(pieces)
                stack.append(None)
            stack += list(node.iter(include_text=True))[::-1]
            continue
        text = "\n" if node.tag == "br" else node.text_content or ""
        if not keep_newlines and node.tag != "br":
            text = re.sub(
                r"(?<![ \t])[ \t]*\n[ \t\n]*", "" if not pieces or pieces[-1] == "\n" else " ", text
            )
        if text:
            if line_ended and not text.startswith("\n"):
                _end_line(pieces)
            pieces.append(text)
            line_ended = False
    return "".join(pieces)


def _is_decoration(node: LexborNode, names: str) -> bool:
    if _GUTTER.search(names) or "user-select" in attribute(node, "style"):
        return _NUMBERS.fullmatch(node.text()) is not None
    return _CONTROLS.search(names) is not None


def _end_line(pieces: list[str]) -> None:
    if pieces and not pieces[-1].endswith("\n"):
        pieces.append("\n")


def _is_line(node: LexborNode, names: str) -> bool:
    if node.tag == "span":
        return "data-line" in node.attrs or not _LINE_CLASSES.isdisjoint(names.split())
    return node.tag in ("div", "p", "li", "tr", "pre")


def _language(block: LexborNode) -> str:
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


def _remove_surroundings(block: LexborNode, language: str) -> None:
    """Line numbers in a cell or box of their own, and captions that only name the language."""
    for node in (block, *ancestors(block, 3)):
        # Numbers in a cell stand to the left of their code.
        for side in (
            neighbour(node, before=True),
            None if node.tag == "td" else neighbour(node, before=False),
        ):
            if side is None or side.tag not in ("td", "div", "span", "pre", "ul"):
                continue
            names = attribute(side, "class")
            if node.tag == "td" and side.tag == "td":
                if _is_gutter_cell(side, names):
                    side.decompose()
                    _unwrap_table(node)
            elif _GUTTER.search(names):
                if _NUMBERS.fullmatch(side.text()):
                    side.decompose()
            elif not _CAPTION_CLASSES.isdisjoint(names.split()) and side.text(strip=True).lower() in (
                language,
                "copy",
                f"{language}copy",
            ):
                remove(side)


def _is_gutter_cell(cell: LexborNode, names: str) -> bool:
    numbers = cell.text(separator=" ").split()
    if not numbers or not all(number.isdecimal() for number in numbers):
        return False
    if _GUTTER.search(names) or "lntd" in names:
        return True
    # Unnamed, they must count lines: a lone number may be data.
    return (
        len(numbers) > 1
        and numbers == [str(n + 1) for n in range(len(numbers))]
        and bool(cell.css_first("pre"))
    )


def _unwrap_table(cell: LexborNode) -> None:
    row, *rest = ancestors(cell, 3)
    is_alone = not any(
        neighbour(part, before=side) for part in (cell, row, *rest[:1]) for side in (True, False)
    )
    if is_alone and len(rest) == 2 and rest[1].tag == "table":
        holder = retag(cell, "div")
        replace(rest[1], holder)
