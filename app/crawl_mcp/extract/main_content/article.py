"""Readability's opinion of a page, as a choice among our own blocks, so that their markup survives."""

import numpy as np
from selectolax.lexbor import LexborHTMLParser

from crawl_mcp.extract.main_content import tags
from crawl_mcp.extract.main_content.arrays import Flags
from crawl_mcp.extract.main_content.blocks import Blocks

# Readability's time grows faster than the page.
_MAX_NODES = 30_000
_MIN_MATCH_CHARS = 25


def article_blocks(blocks: Blocks) -> Flags:
    """All false when it finds no article."""
    from readability import Document
    from readability.readability import Unparseable

    keep = np.zeros(len(blocks), np.bool_)
    if len(blocks.nodes.all) > _MAX_NODES:
        return keep
    try:
        summary = Document(f"<html>{blocks.nodes.all[0].html}</html>").summary(html_partial=True)
    except Unparseable:
        return keep
    article = LexborHTMLParser(summary).css("body")[0]
    said = {
        " ".join((node.text_content or "").split())
        for node in article.traverse(include_text=True)
        if node.tag_id == tags.TEXT
    }
    lengths = np.array([len(text) for text in blocks.texts])
    found = np.array([" ".join(text.split()) in said for text in blocks.texts])
    # A word or two may equal an item of a menu, so longer text marks where the article starts and ends.
    long_matches = blocks.text_block[found & (lengths >= _MIN_MATCH_CHARS)]
    if len(long_matches):
        span = slice(long_matches[0], long_matches[-1] + 1)
        matched, total = (np.bincount(blocks.text_block, part) for part in (lengths * found, lengths))
        keep[span] = (matched * 2 > total)[span]
    return keep
