"""Finds the dialogs that ask for consent to cookies, which are never content."""

import re

import numpy as np

from crawl_mcp.extract.main_content import tags
from crawl_mcp.extract.main_content.arrays import Flags
from crawl_mcp.extract.main_content.outline import Outline

_TOPIC = re.compile(
    r"cookie|consent|einwillig|datenschutz|privacy|traceurs|隐私|クッキー|куки", re.IGNORECASE
)
# What a dialog says, and a page about cookies or a recipe for them does not.
_REQUEST = re.compile(
    r"\b(?:we|our partners|(?:web)?site|wir|nous)\b[^.]{0,40}\b(?:uses?|verwende[nt]|nutz(?:en|t)|utilis\w+)\b"
    r"[^.]{0,30}\bcookies|\b(?:utilizamos|usamos|utilizziamo)\b[^.]{0,30}\bcookie|使用\s*cookie",
    re.IGNORECASE,
)
_DIALOG = tags.tag_number("dialog")
_MAX_BANNER_SIZE = 1000
_OPENING_BLOCKS = 8


def consent_blocks(outline: Outline, title: str) -> Flags:
    """A box counts when its name or role and its words agree, and it is not the page's own subject."""
    blocks = outline.blocks
    found = np.zeros(len(blocks), np.bool_)
    is_dialog = outline.boxes_named("dialog") | (outline.box_tag == _DIALOG)
    is_named = outline.boxes_named("consent") & (outline.box_titles == 0) & ~tags.HEADINGS[outline.box_tag]
    if not (is_named | is_dialog)[1:].any():
        return found
    # Wrappers of the whole page take classes such as `has-cookie-banner`.
    is_named &= blocks.nodes.count_within(tags.CONTENT[blocks.nodes.tag])[blocks.box_node] == 0
    is_subject = _TOPIC.search(title) is not None
    for box in ((is_named | is_dialog)[1:].nonzero()[0] + 1).tolist():
        start, stop = blocks.start[box], blocks.stop[box]
        if found[start]:
            continue
        opening = blocks.text(start, min(stop, start + _OPENING_BLOCKS))
        if is_named[box] and (is_dialog[box] or (_is_apart(outline, box) and not is_subject)):
            found[start:stop] = _TOPIC.search(opening) is not None
        # A section of the content may be named for its heading, and a cookie policy speaks like a dialog.
        elif is_dialog[box] or (
            not outline.in_content[start] and (not is_subject or outline.box_size[box] < _MAX_BANNER_SIZE)
        ):
            found[start:stop] = _REQUEST.search(opening) is not None
    return found


def _is_apart(outline: Outline, box: int) -> bool:
    """Consent tools add their dialog at the top level of the page."""
    parents = outline.blocks.box_parent
    return bool(parents[parents[box]] == 0)
