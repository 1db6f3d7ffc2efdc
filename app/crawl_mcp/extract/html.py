"""An HTML page becomes a document."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from selectolax.lexbor import LexborHTMLParser, LexborNode

from crawl_mcp.extract.element_index import ElementIndex
from crawl_mcp.extract.links import base_url, canonical_url, page_links
from crawl_mcp.extract.main_content.blocks import cut_blocks
from crawl_mcp.extract.main_content.embedded import completes, data_scripts, embedded_body, resolve_noscript
from crawl_mcp.extract.main_content.faq import restore_answers
from crawl_mcp.extract.main_content.hints import Hints, read_hints
from crawl_mcp.extract.main_content.manuals import manual_selector
from crawl_mcp.extract.main_content.matches import outermost, prepared_matches
from crawl_mcp.extract.main_content.model import Model, shipped_model
from crawl_mcp.extract.main_content.prune import nodes_to_skip, separate_posts
from crawl_mcp.extract.main_content.selection import all_but_consent, choose_article, choose_main
from crawl_mcp.extract.markdown.prepare import prepare
from crawl_mcp.extract.markdown.writer import Written, write_markdown
from crawl_mcp.extract.metadata import read_metadata
from crawl_mcp.extract.pagination import next_page_url
from crawl_mcp.extract.parsing import parse_html
from crawl_mcp.extract.signals import AMPLE_PROSE_CHARS, read_signals
from crawl_mcp.models import DEFAULT_MIN_CONTENT_LENGTH, ContentMode, Document, ExtractOptions, Signals

# The roots to write, and the `mem_id`s of the nodes to skip within them.
_Choice = tuple[list[LexborNode], set[int]]


def extract_html(html: str, url: str, options: ExtractOptions, model: Model | None = None) -> Document:
    """`model` stands in for the shipped one, so that a page can be scored by weights that never saw it."""
    tree = parse_html(html)
    index = ElementIndex(tree)
    base = base_url(index, url)
    title, metadata = read_metadata(index, url)
    links = page_links(index, base) if options.list_links else ()
    canonical = canonical_url(index, base) if options.list_links else None
    next_url = next_page_url(index, url, base)
    signals = read_signals(index, url, title)
    choices: Iterable[_Choice]
    incomplete = None
    if options.selector:
        choices = [prepared_matches(tree, options.selector)]
    else:
        hints = read_hints(tree, url)
        manual = manual_selector(hints)
        scripts = data_scripts(index) if signals.prose_chars < AMPLE_PROSE_CHARS else []
        incomplete = prepare(tree, index)
        restore_answers(tree, hints.faq_scripts)
        found_chars = resolve_noscript(tree.body) if tree.body else 0
        body = None if found_chars else embedded_body(scripts, title, url)
        if body and completes(body, tree, signals.prose_chars):
            found_chars = len(body.text(strip=True))
            around = [tree.body] if tree.body and options.content == "full" else []
            choices = [([*around, body], set())]
        else:
            choices = _choices(tree, manual, hints, options.content, model or shipped_model())
        if found_chars:
            signals = _filled(signals, found_chars)

    attempts = (write_markdown(roots, base, links=options.links, skip=skip) for roots, skip in choices)
    written = next((attempt for attempt in attempts if attempt.markdown), Written("", {}))
    return Document(
        written.markdown,
        title,
        links,
        metadata,
        written.anchors,
        signals=signals,
        incomplete=incomplete,
        canonical_url=canonical,
        next_page_url=next_url,
    )


def _choices(
    tree: LexborHTMLParser, manual: str | None, hints: Hints, content: ContentMode, model: Model
) -> Iterator[_Choice]:
    """The best first. The next is needed only when one comes out empty."""
    if tree.body is None:
        return
    if manual and content == "main":
        yield outermost(tree.css(manual)), set()
    if content == "full" or not (blocks := cut_blocks(tree.body)):
        yield [tree.body], set()
        return
    choice = (choose_article if content == "article" else choose_main)(blocks, hints, model)
    separate_posts(blocks, choice.posts)
    if choice.keep.any():
        yield [tree.body], nodes_to_skip(blocks, choice.keep)
    if (rest := all_but_consent(blocks, hints)).any():
        yield [tree.body], nodes_to_skip(blocks, rest)


def _filled(signals: Signals, chars: int) -> Signals:
    """The body is in hand, so a browser has nothing to add."""
    prose_chars = max(signals.prose_chars, chars, DEFAULT_MIN_CONTENT_LENGTH)
    return replace(signals, prose_chars=prose_chars, placeholder=False, unfilled=False)
