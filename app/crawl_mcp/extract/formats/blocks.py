"""Markdown blocks that several formats write."""

import re
from collections.abc import Sequence

from crawl_mcp.models import ExtractOptions

_DEMOTED = {"h1": "h3", "h2": "h3", "h3": "h4", "h4": "h5", "h5": "h6"}


def markdown_table(rows: Sequence[Sequence[str]]) -> str:
    """The first row is the header. All rows are equally long, and no cell holds a line break."""
    header, *body = ([cell.replace("|", r"\|") for cell in row] for row in rows)
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *body))


def fenced(code: str, language: str = "") -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])
    return f"{fence}{language}\n{code}\n{fence}"


def demote_headings(html: str) -> str:
    """For HTML that goes under a second-level heading, such as a feed's entry."""
    return re.sub(r"(</?)(h[1-5])\b", lambda tag: tag[1] + _DEMOTED[tag[2]], html)


def html_as_markdown(html: str, url: str) -> str:
    """For HTML within another file, all of which is content."""
    from crawl_mcp.extract.html import extract_html

    return extract_html(html, url, ExtractOptions(content="full")).markdown
