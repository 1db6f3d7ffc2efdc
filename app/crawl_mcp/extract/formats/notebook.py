"""A Jupyter notebook: its Markdown cells, its code, and what the code printed."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from crawl_mcp.extract.formats.blocks import fenced, html_as_markdown
from crawl_mcp.extract.formats.text import read_markdown
from crawl_mcp.models import Document, ExtractOptions

_TERMINAL_CODE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
# A progress bar rewrites its line, and only the last state is seen.
_OVERWRITTEN = re.compile(r"^.*\r(?=[^\r\n])", re.MULTILINE)
_EMBEDDED_IMAGE = re.compile(r"!\[([^\]\n]{0,500})\]\((?:data|attachment):[^)]*+\)")
_DATA_URL = re.compile(r"data:[\w/+.-]+;base64,[A-Za-z0-9+/=]+")
_OBJECT_NAME = re.compile(r"<[^<>\n]*>")
# Version 3 named the kinds of output by short words.
_OLD_NAMES = {"text": "text/plain", "html": "text/html", "latex": "text/latex", "png": "image/png"}


def read_notebook(text: str, url: str, options: ExtractOptions) -> Document | None:
    """None if the text is no notebook after all."""
    try:
        notebook = json.loads(text)
        metadata = notebook.get("metadata", {})
        language = metadata.get("language_info", {}).get("name") or metadata.get("kernelspec", {}).get(
            "language"
        )
        language = re.sub(r"[^\w+#-]", "", language or "")
        sheets = notebook.get("worksheets", [notebook])
        blocks = [
            block for sheet in sheets for cell in sheet["cells"] for block in _cell(cell, language, url)
        ]
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        return None
    markdown = _DATA_URL.sub("", "\n\n".join(filter(None, blocks)))
    document = read_markdown(markdown, url, options)
    return replace(document, title=document.title or str(metadata.get("title", "")))


def _cell(cell: Any, language: str, url: str) -> Iterator[str]:
    source = _text(cell.get("source", cell.get("input", "")))
    kind = cell["cell_type"]
    if kind == "heading":
        yield f"{'#' * min(cell.get('level', 1), 6)} {source}"
    elif kind == "markdown":
        yield _EMBEDDED_IMAGE.sub(lambda image: f"[Image: {image[1]}]" if image[1] else "[Image]", source)
    elif source:
        yield fenced(source, language if kind == "code" else "")
    if outputs := list(filter(None, (_output(output, url) for output in cell.get("outputs", ())))):
        yield from ("Output:", *outputs)


def _output(output: Any, url: str) -> str:
    if "ename" in output:
        return _printed(
            "\n".join(output.get("traceback") or [f"{output['ename']}: {output.get('evalue', '')}"])
        )
    data = output.get("data") or {_OLD_NAMES[name]: output[name] for name in _OLD_NAMES if name in output}
    plain = _text(data.get("text/plain", ""))
    if marked_up := data.get("text/markdown") or data.get("text/latex"):
        return _text(marked_up)
    if any(kind.startswith("image/") for kind in data):
        return "[Image]"
    html = _text(data.get("text/html", ""))
    is_only_a_name = not plain or _OBJECT_NAME.fullmatch(plain)
    if html and ("<table" in html or is_only_a_name) and (markdown := html_as_markdown(html, url)):
        return markdown
    if "application/json" in data and is_only_a_name:
        return fenced(json.dumps(data["application/json"], ensure_ascii=False), "json")
    return _printed(plain)


def _printed(text: str) -> str:
    text = _OVERWRITTEN.sub("", _TERMINAL_CODE.sub("", text)).replace("\r", "").rstrip()
    return text and fenced(text, "text")


def _text(value: str | list[str]) -> str:
    return "".join(value).strip("\n").rstrip()
