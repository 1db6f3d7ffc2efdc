"""From a choice of blocks to the nodes that the writer leaves out."""

from collections.abc import Sequence

import numpy as np

from crawl_mcp.extract.main_content import tags
from crawl_mcp.extract.main_content.arrays import Flags, nearest, running
from crawl_mcp.extract.main_content.blocks import Blocks
from crawl_mcp.extract.markdown.nodes import create
from crawl_mcp.extract.markdown.structure import POST_RULE_CLASS

_PICTURES = tags.tag_set("img hr embed")
_CAPTION_BLOCKS = 3


def nodes_to_skip(blocks: Blocks, keep: Flags) -> set[int]:
    """The `mem_id` of each largest subtree that holds something dropped and nothing kept."""
    nodes = blocks.nodes
    kept, dropped = np.zeros((2, len(nodes.tag)), np.bool_)
    kept[blocks.text_node] = keep[blocks.text_block]
    dropped[blocks.text_node] = ~keep[blocks.text_block]

    pictures = _PICTURES[nodes.tag].nonzero()[0]
    holder = nearest(nodes.parent, nodes.count_within(kept | dropped) > 0)[pictures]
    # Block numbers count from 1 here, with a dropped one imagined at either end.
    fenced = np.concatenate([[False], keep, [False]])
    block = np.concatenate([[0], blocks.text_block + 1, [len(keep) + 1]])
    following = blocks.text_node.searchsorted(pictures) + 1
    before, after = block[following - 1], block[following]
    first = block[blocks.text_node.searchsorted(holder) + 1]
    last = block[blocks.text_node.searchsorted(nodes.end[holder])]
    totals = running(fenced)
    held = last + 1 - first
    share = (totals[last + 1] - totals[first]) / held
    beside_content = (fenced[before] & (before >= first)) | (fenced[after] & (after <= last))
    # A figure in the midst of the content stays even when its caption does not.
    is_figure = (
        (held <= _CAPTION_BLOCKS)
        & fenced[first - 1]
        & fenced[last + 1]
        & ~nodes.inside(nodes.tag == tags.A)[pictures]
    )
    stays = (fenced[before] & fenced[after]) | (beside_content & (share > 0.6)) | is_figure
    kept[pictures], dropped[pictures] = stays, ~stays

    goes = (nodes.count_within(dropped) > 0) & (nodes.count_within(kept) == 0)
    return set(nodes.mem_id[goes & ~goes[nodes.parent]].tolist())


def separate_posts(blocks: Blocks, posts: Sequence[int]) -> None:
    """Puts a rule above each post. Items of a list are set apart already."""
    for box in posts:
        node = blocks.nodes.all[blocks.box_node[box]]
        rule = create(node, "hr", class_name=POST_RULE_CLASS)
        if node.tag in ("tbody", "tr", "td"):
            if (cell := node.css_first("td")) is not None and cell.first_child is not None:
                cell.first_child.insert_before(rule, move=True)
        elif node.tag != "li":
            node.insert_before(rule, move=True)
