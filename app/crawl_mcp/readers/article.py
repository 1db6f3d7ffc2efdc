"""What a reader assembles from a site's replies, and its conversion to a document.

It is HTML, like the posts in it, so that the usual Markdown writer escapes it and records its anchors.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from html import escape

from crawl_mcp.extract.formats.blocks import demote_headings
from crawl_mcp.models import Document


@dataclass(frozen=True, slots=True)
class Article:
    url: str  # the canonical address
    title: str
    parts: Sequence[str]  # HTML, below the title
    metadata: Mapping[str, str | None] = field(default_factory=dict)
    incomplete: str | None = None
    base_url: str | None = None  # for relative links, if not `url`


def heading(text: str, anchor: str = "", level: int = 2) -> str:
    return f'<h{level} id="{escape(anchor)}">{escape(text)}</h{level}>'


def paragraph(*facts: object) -> str:
    """The facts that are present, on one line."""
    return f"<p>{escape(' · '.join(str(fact) for fact in facts if fact))}</p>"


def preformatted(text: str, language: str = "text") -> str:
    return f'<pre><code class="language-{language}">{escape(text)}</code></pre>'


def post(html: str) -> str:
    """A user's HTML. Its headings go below ours, so that it cannot pose as another post."""
    return f"<div>{demote_headings(html)}</div>"


def to_document(article: Article, links: bool) -> Document:
    """Runs in a worker."""
    from selectolax.lexbor import LexborHTMLParser

    from crawl_mcp.extract.markdown.prepare import prepare
    from crawl_mcp.extract.markdown.writer import write_markdown

    tree = LexborHTMLParser("".join((heading(article.title, level=1), *article.parts)))
    prepare(tree)
    written = write_markdown([tree.body] if tree.body else [], article.base_url or article.url, links=links)
    return Document(
        written.markdown,
        article.title,
        metadata={name: value for name, value in article.metadata.items() if value},
        anchors=written.anchors,
        incomplete=article.incomplete,
    )
