"""Finds the posts of a thread, and keeps each whole with its author, date and votes."""

import re
from dataclasses import dataclass

import numpy as np

from crawl_mcp.extract.main_content.arrays import Flags, Floats, Ints, cover, indices, range_sums
from crawl_mcp.extract.main_content.page import Page

DATE = re.compile(
    r"\d{4}[-/.年]\s?\d{1,2}[-/.月]|\d{1,2}[-/.]\d{1,2}[-/.]\d{2,4}|\d{1,2}:\d\d"
    r"|\b(?:jan|feb|m[aä]r|apr|ma[iy]|jun|jul|aug|sep|o[ck]t|nov|de[cz])[a-z]*\.? '?\d"
    r"|\b(?:ago|yesterday)\b|\bvor \d|\bil y a\b|\bhace \d|[天时钟月年周]前",
    re.IGNORECASE,
)
_JOINED = re.compile(r"join|regist|since|seit|inscri|注册", re.IGNORECASE)
_EDITED = re.compile(r"(?:last )?(?:edited|modified|updated)", re.IGNORECASE)
_COUNT = re.compile(r"\W?\d[\d.,]*k?(?: (?P<unit>\w+?)s?)?")
_VOTE_UNITS = ("vote", "upvote", "point", "like")
_MAX_BYLINE_SIZE = 110
_MAX_MARKER_SHAPES = 6
_MIN_REPLY_SIZE = 25
_MIN_KEPT_COMMENTS = 4
_MAX_NAME_SIZE = 30
_REPLY_WEIGHT = 0.3
_MIN_THREAD_SHARE = 0.3
_NO_POSTS = np.zeros(0, np.intp)


@dataclass(frozen=True, slots=True)
class _Bylines:
    """Short blocks that may be each of these."""

    author: Flags
    user: Flags  # anything in the poster's profile
    date: Flags
    votes: Flags


def keep_posts(keep: Flags, page: Page) -> Ints:
    """Returns the box of each post, or none if the page is not a thread."""
    outline, hints = page.outline, page.hints
    if hints.is_article and not hints.is_forum:
        return _NO_POSTS
    is_quoted = outline.tagged("blockquote")
    is_short = (page.size < _MAX_BYLINE_SIZE) & ~(outline.tagged("nav") | is_quoted)
    # Where the title is no <h1>, the best guess at it may be the subject line of any post.
    first = page.headline + 1 if outline.tagged("h1")[page.headline] else 0
    is_short[:first] = False
    # Where the model keeps several comments, they are what the page is about.
    is_forum = hints.is_forum or np.count_nonzero(keep & outline.named("comment")) >= _MIN_KEPT_COMMENTS
    user = is_short & (outline.named("user") | outline.named("author"))
    has_posters = is_forum or np.count_nonzero(user) >= 2
    if not (has_posters or _has_dated_series(page, is_short)):
        return _NO_POSTS
    bylines = _bylines(page, is_short, user)
    is_text = ~(bylines.user | bylines.date | bylines.votes | outline.named("signature"))
    is_text[:first] = is_text[page.headline] = False
    weight = keep.astype(float)
    if is_forum:
        # On a forum, replies count even where the model takes them for comments under an article.
        is_reply = ~outline.is_boilerplate & (page.link_share < 0.5) & (page.text.copies == 0)
        weight[is_reply & (page.size > _MIN_REPLY_SIZE) & ~keep] = _REPLY_WEIGHT
    body_size = page.size * is_text * weight
    posts = _find_posts(page, bylines, body_size)
    start, stop = page.groups.start[posts], page.groups.stop[posts]
    # With no other sign of a thread, dated items under headings are a listing or a changelog.
    if not len(posts) or not (
        has_posters or (len(posts) >= 3 and not range_sums(outline.tagged("heading"), start, stop).any())
    ):
        return _NO_POSTS
    boxes = page.groups.box[posts]
    # A quotation of an earlier post, with its "said" and "click to expand", adds nothing.
    is_echo = is_quoted & ((page.text.same_openings > 0) | (page.link_share > 0.5))
    keep |= _bodies(page, boxes, body_size) & ~is_echo & ~outline.named("signature")
    _keep_bylines(keep, page, boxes, bylines)
    return boxes


def _has_dated_series(page: Page, is_short: Flags) -> bool:
    """Whether three like blocks may be dates, by two of them. Reading every short block takes much longer."""
    has_time = page.text.has_time
    blocks = (is_short & (page.text.has_digits | has_time)).nonzero()[0]
    shapes = page.shape[blocks]
    for shape in indices(np.bincount(shapes) >= 3):
        for block in blocks[shapes == shape][:2].tolist():
            if has_time[block] or DATE.search(page.blocks.text(block, block + 1)):
                return True
    return False


def _bylines(page: Page, is_short: Flags, user: Flags) -> _Bylines:
    has_digits = is_short & page.text.has_digits
    date, named_votes = is_short & page.text.has_time, page.outline.named("votes")
    votes, edit = np.zeros((2, len(date)), np.bool_)
    for block in indices(has_digits):
        text = page.blocks.text(block, block + 1)
        if count := _COUNT.fullmatch(text):
            votes[block] = named_votes[block] or count["unit"] in _VOTE_UNITS
        if date[block] or DATE.search(text):
            date[block] = not _JOINED.search(text)
            edit[block] = _EDITED.match(text) is not None
    author = user & ~date & (page.outline.named("author") | (page.link_share > 0)) & (page.size > 1)
    # The name after "edited" is the editor's.
    author[1:] &= ~edit[:-1]
    return _Bylines(author, user, date & ~edit, votes)


def _find_posts(page: Page, bylines: _Bylines, body_size: Floats) -> Ints:
    """A post is the largest group with just one of some repeated kind of byline. The kind that covers most wins."""
    groups, markers = page.groups, bylines.author | bylines.date
    counts = np.bincount(page.shape[markers], minlength=1)
    shapes = (-counts).argsort(kind="stable")[: min(np.count_nonzero(counts > 1), _MAX_MARKER_SHAPES)]
    if not len(shapes):
        return _NO_POSTS
    size = range_sums(body_size, groups.start, groups.stop)
    held = range_sums(markers & (page.shape == shapes[:, None]), groups.start, groups.stop)
    is_post = (held == 1) & (held.take(groups.parent, axis=1) > 1) & (size > 0)
    posts = is_post.sum(axis=1)
    scores = is_post @ size * (1 - 0.5 / np.maximum(posts, 1)) * (posts > 1)
    best = scores.argmax()
    return is_post[best].nonzero()[0] if scores[best] > _MIN_THREAD_SHARE * size[0] else _NO_POSTS


def _bodies(page: Page, posts: Ints, body_size: Floats) -> Flags:
    """The blocks in the kind of box that best fits the posts' text, however short or full of links they are."""
    blocks = page.blocks
    in_posts = cover(blocks.start[posts], blocks.stop[posts], len(body_size)) > 0
    ends = blocks.box_node.searchsorted(blocks.nodes.end[blocks.box_node[posts]])
    style = page.names.style * (cover(posts, ends, len(blocks.start)) > 0)
    body = np.bincount(style, range_sums(body_size, blocks.start, blocks.stop))
    # What is not body text counts by its blocks, as buttons and counters are short.
    other = np.bincount(style, range_sums(body_size == 0, blocks.start, blocks.stop)) * _MIN_REPLY_SIZE
    fit = np.minimum(body, total := body_size @ in_posts) / (np.maximum(body, total) + other + 1)
    fit[0] = 0
    return blocks.within((style == fit.argmax()) & (fit.max() > 0.5))


def _keep_bylines(keep: Flags, page: Page, posts: Ints, bylines: _Bylines) -> None:
    ranges = list(zip(page.blocks.start[posts].tolist(), page.blocks.stop[posts].tolist(), strict=True))
    # The opening post often has markup of its own.
    ranges.append((page.headline + 1, ranges[0][0]))
    # Without a telling class, the author is a short link above the text that not every post has.
    is_common = page.text.copies + 1 > max(0.6 * len(posts), 2)
    is_name = (
        (page.link_share > 0.5) & (page.size > 2) & (page.size < _MAX_NAME_SIZE) & ~is_common & ~bylines.date
    )
    # A date in the poster's profile is more often the day on which they joined.
    posted = bylines.date & ~bylines.user
    for start, stop in ranges:
        if start < stop and keep[start:stop].any():
            above = start + int(keep[start:stop].argmax())
            for choices in (
                (bylines.author[start:stop], is_name[start:above]),
                (posted[start:stop], bylines.date[start:stop]),
                (bylines.votes[start:stop],),
            ):
                if (found := next((kind for kind in choices if kind.any()), None)) is not None:
                    keep[start + found.argmax()] = True
