"""Markdown that was not written here: a site's own, or a converter's."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from pyromark import events_with_range

from crawl_mcp.models import Document, ExtractOptions, Link
from crawl_mcp.urls import resolve_link

_BARE_URL = re.compile(r"https?://[^\s<>\"'`()\[\]]*[^\s<>\"'`()\[\].,;:!?*]")
# MDX wraps Markdown in tags. The parser would skip such a block as HTML, and miss the links in it.
_OPENS_HTML_BLOCK = re.compile(rb"^([ \t]*)<(?![a-z]+:)", re.MULTILINE)
# A title may name a type such as `Vec<T>`. Real tags close, or have attributes.
_REAL_TAG = re.compile(r"</|<!--|<\w+\s|<(?:br|[bi]|em|strong|code|span|small|su[bp])/?>")
_FRONT_MATTER = re.compile(r"\A---\r?\n(.*?)\n---\r?$", re.DOTALL | re.MULTILINE)
_FIELD = re.compile(r"^(\w+): +([^|>\[{\s].*)", re.MULTILINE)
_METADATA_KEYS = {"author": "author", "date": "published", "lang": "language", "description": "description"}
_TITLE_WITHIN_CHARS = 5000


def read_markdown(text: str, url: str, options: ExtractOptions) -> Document:
    front = _FRONT_MATTER.match(text[:_TITLE_WITHIN_CHARS])
    fields = {name: value.strip().strip("\"'") for name, value in _FIELD.findall(front[1] if front else "")}
    return Document(
        markdown=text if options.links else without_links(text),
        title=fields.get("title") or first_heading(text[front.end() if front else 0 :]),
        links=markdown_links(text, url) if options.list_links else (),
        metadata={key: fields[name] for name, key in _METADATA_KEYS.items() if fields.get(name)},
    )


def first_heading(markdown: str) -> str:
    pieces: list[str] = []
    within: set[str] = set()
    for name, tag, value, _ in _events(markdown[:_TITLE_WITHIN_CHARS].encode(errors="replace")):
        if tag in ("Heading", "Image"):
            within ^= {tag}
        elif within == {"Heading"} and name in ("Text", "Code", "InlineHtml"):
            pieces.append("" if name == "InlineHtml" and _REAL_TAG.match(value) else value)
        if not within and (title := " ".join("".join(pieces).split())):
            return title
    return ""


def without_links(markdown: str, prefix: str = "") -> str:
    """Drops images and the targets of inline links: all of them, or those whose target has this prefix."""
    if f"]({prefix}" not in markdown:
        return markdown
    data = markdown.encode(errors="replace")
    cuts: list[tuple[int, int]] = []
    for name, tag, value, (start, end) in _events(data):
        is_inline = name == "Start" and tag in ("Link", "Image") and value["link_type"] == "Inline"
        if is_inline and value["dest_url"].startswith(prefix):
            text_end = data.rindex(b"](", start, end)
            cuts += [(start, end)] if tag == "Image" else [(start, start + 1), (text_end, end)]
    kept, done = [], 0
    for start, end in sorted(cuts):
        kept.append(data[done:start])
        done = max(done, end)
    return b"".join([*kept, data[done:]]).decode()


def markdown_links(markdown: str, base: str) -> tuple[Link, ...]:
    references: list[tuple[str, str]] = []
    within: list[str] = []
    prose: list[str] = []  # the parser breaks text at each character that could be markup
    for name, tag, value, _ in _events(markdown.encode(errors="replace")):
        if name in ("Text", "InlineHtml") and not within:
            prose.append(value)
            continue
        references += [(url, "") for url in _BARE_URL.findall("".join(prose))]
        prose.clear()
        if tag in ("Link", "Image", "CodeBlock"):
            within = [*within, tag] if name == "Start" else within[:-1]
            references += [(value["dest_url"], "")] if (name, tag) == ("Start", "Link") else []
        elif name in ("Text", "Code") and within == ["Link"]:
            references[-1] = (references[-1][0], references[-1][1] + value)
    return web_links(references, base)


def _events(data: bytes) -> Iterator[tuple[str, str, Any, tuple[int, int]]]:
    """Each of the parser's events: its name, the element that it starts or ends, its value and its range of bytes."""
    event: Any
    for event, span in events_with_range(_OPENS_HTML_BLOCK.sub(rb"\1/", data).decode()):
        name, value = _named(event)
        tag, value = _named(value) if name in ("Start", "End") else ("", value)
        yield name, tag, value, (span["start"], span["end"])


def _named(item: Any) -> tuple[str, Any]:
    return (item, None) if isinstance(item, str) else next(iter(item.items()))


def web_links(references: Iterable[tuple[str, str]], base: str) -> tuple[Link, ...]:
    """From (reference, text) pairs: each http(s) address once, in order."""
    links: dict[str, Link] = {}
    for reference, text in references:
        url = resolve_link(base, reference) if reference[:1] not in ("", "#") else None
        if url and url.lower().startswith(("http://", "https://")):
            links.setdefault(url, Link(url, " ".join(text.split())[:200]))
    return tuple(links.values())
