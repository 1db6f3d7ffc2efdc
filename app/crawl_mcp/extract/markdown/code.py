"""Whatever a highlighter made of a code block becomes one `<pre data-language>` that holds plain text."""

from selectolax.lexbor import LexborNode

from crawl_mcp.extract.element_index import ElementIndex
from crawl_mcp.extract.markdown.code_language import language_of
from crawl_mcp.extract.markdown.code_lines import holders_of_lines, is_in_block
from crawl_mcp.extract.markdown.code_links import linked_listing, note_links
from crawl_mcp.extract.markdown.code_tables import code_in_rows
from crawl_mcp.extract.markdown.code_text import GUTTER, NUMBERS, code_text
from crawl_mcp.extract.markdown.nodes import (
    BLOCKS,
    ancestors,
    attribute,
    classes,
    copy_attributes,
    create,
    empty,
    matches_within,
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
# Without any of these, a block's text is its code.
_SPECIAL = (
    "br,div,p,li,tr,[data-line],[class*=line i],[class*=copy],[class*=twoslash],"
    "[style*=user-select],[style*=padding-right],[style*=display],code+code,.ln,.lnt,.boring"
)
_CAPTION_CLASSES = frozenset({"lang", "language-name", "example-header", "code-lang", "toolbar"})


def normalise_code(index: ElementIndex) -> None:
    for widget in index.classed(_WIDGET_LINES):
        selector = next(_WIDGET_LINES[name] for name in classes(widget) if name in _WIDGET_LINES)
        if widget.tag != "pre" and (lines := widget.css(selector)):
            _replace_with_block(widget, "\n".join(code_text(line).rstrip("\n") for line in lines))
    for table in index.tagged("table"):
        if not is_in_block(table) and (found := code_in_rows(table)) and not matches_within(table):
            _replace_with_block(table, found.text, "diff" if found.is_diff else "")
    for holder in holders_of_lines(index):
        if holder.parent is not None and not matches_within(holder):
            # White space between the lines only indents the page's source.
            for gap in [gap for gap in holder.iter(include_text=True) if gap.is_empty_text_node]:
                remove(gap)
            _replace_with_block(holder, code_text(holder))
    for loose in index.classed(_LOOSE_BLOCKS):
        if loose.parent is not None and not loose.css_first("pre"):
            _from_broken_lines(loose)
    for block in index.tagged("pre", "xmp", "listing"):
        if block.parent is not None:
            _normalise_block(block)
    for code in index.tagged("code"):
        if code.parent is not None and _is_block_of_code(code):
            _from_broken_lines(code)


def _normalise_block(block: LexborNode) -> None:
    links = block.css("a[href]")
    if links and (listing := linked_listing(block)):
        replace(block, listing)
        return
    language = language_of(block)
    notes = note_links(block, links)
    _fill(block, code_text(block) if block.css_first(_SPECIAL) else block.text(), language)
    for note in notes:
        block.insert_child(note, move=True)
    _remove_surroundings(block, language)


def _replace_with_block(node: LexborNode, text: str, language: str = "") -> None:
    block = create(node, "pre")
    _fill(block, text, language or language_of(node))
    empty(node)
    if node.tag == "td":
        node.insert_child(block, move=True)
    else:
        replace(node, block)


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
    _replace_with_block(node, code_text(node, keep_newlines=not node.css_first("br")))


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
            elif GUTTER.search(names):
                if NUMBERS.fullmatch(side.text()):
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
    if GUTTER.search(names) or "lntd" in names:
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
