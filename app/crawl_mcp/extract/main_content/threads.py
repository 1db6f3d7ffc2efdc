"""Finds the posts of a thread, and keeps each whole with its author, date and votes."""

import re
from dataclasses import dataclass

import numpy as np

from crawl_mcp.extract.main_content import tags
from crawl_mcp.extract.main_content.arrays import Flags, Floats, Ints, cover, indices, range_sums
from crawl_mcp.extract.main_content.features import Features
from crawl_mcp.extract.main_content.hints import Hints
from crawl_mcp.extract.main_content.outline import Outline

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
_QUOTES = tags.tag_set("blockquote")
_MAX_BYLINE_SIZE = 110
_MAX_MARKER_SHAPES = 6
_MIN_REPLY_SIZE = 25
_MIN_KEPT_COMMENTS = 4
_MAX_NAME_SIZE = 30
_REPLY_WEIGHT = 0.3
_MIN_THREAD_SHARE = 0.3


@dataclass(frozen=True, slots=True)
class _Bylines:
    """Short blocks that may be each of these."""

    author: Flags
    user: Flags  # anything in the poster's profile
    date: Flags
    votes: Flags


def keep_posts(keep: Flags, page: Features, outline: Outline, hints: Hints) -> Ints:
    """Returns the box of each post, or none if the page is not a thread."""
    if hints.is_article and not hints.is_forum:
        return np.zeros(0, np.intp)
    is_short = (page.size < _MAX_BYLINE_SIZE) & ~outline.is_menu
    # Where the title is no <h1>, the best guess at it may be the subject line of any post.
    first = page.headline + 1 if outline.level[page.headline] == 1 else 0
    is_short[:first] = False
    # Where the model keeps several comments, they are what the page is about.
    is_forum = hints.is_forum or int((keep & outline.named("comment")).sum()) >= _MIN_KEPT_COMMENTS
    user = is_short & (outline.named("user") | outline.named("author"))
    is_quoted = outline.tagged(_QUOTES)
    bylines = _bylines(page, outline, is_short & ~is_quoted, user & ~is_quoted)
    is_text = ~(bylines.user | bylines.date | bylines.votes | outline.named("signature"))
    is_text[:first] = is_text[page.headline] = False
    # On a forum, replies count even where the model takes them for comments under an article.
    is_reply = is_forum & ~outline.is_boilerplate & (page.link_share < 0.5) & (page.row("copies") == 0)
    body_size = (
        page.size * is_text * np.where(keep, 1, _REPLY_WEIGHT * (is_reply & (page.size > _MIN_REPLY_SIZE)))
    )
    posts = _find_posts(page, bylines, body_size)
    if len(posts) and not is_forum and np.count_nonzero(user) < 2:
        # With no other sign of a thread, dated items under headings are a listing or a changelog.
        headings = range_sums(outline.level > 0, page.start[posts], page.stop[posts])
        posts = posts[:0] if len(posts) < 3 or headings.any() else posts
    if len(posts):
        # A quotation of an earlier post, with its "said" and "click to expand", adds nothing.
        is_echo = is_quoted & ((page.row("same_openings") > 0) | (page.link_share > 0.5))
        keep |= _bodies(page, outline, posts, body_size) & ~is_echo & ~outline.named("signature")
        _keep_bylines(keep, page, posts, bylines)
    return posts


def _bylines(page: Features, outline: Outline, is_short: Flags, user: Flags) -> _Bylines:
    has_digits = is_short & (page.row("digit_share") > 0)
    date, votes = is_short & (page.row("time_share") > 0), has_digits & outline.named("votes")
    edit = np.zeros_like(date)
    for block in indices(has_digits):
        text = outline.blocks.text(block, block + 1)
        date[block] = (date[block] or DATE.search(text) is not None) and not _JOINED.search(text)
        edit[block] = _EDITED.match(text) is not None
        count = _COUNT.fullmatch(text)
        votes[block] = count is not None and (votes[block] or count["unit"] in _VOTE_UNITS)
    author = user & ~date & (outline.named("author") | (page.link_share > 0)) & (page.size > 1)
    # The name after "edited" is the editor's.
    author[1:] &= ~edit[:-1]
    return _Bylines(author, user, date & ~edit, votes)


def _find_posts(page: Features, bylines: _Bylines, body_size: Floats) -> Ints:
    """A post is the largest box with just one of some repeated kind of byline. The kind that covers most wins."""
    box_size = range_sums(body_size, page.start, page.stop)
    markers = bylines.author | bylines.date
    counts = np.bincount(page.shape[markers], minlength=1)
    best, best_score = np.zeros(0, np.intp), 0.0
    for shape in (-counts).argsort(kind="stable")[:_MAX_MARKER_SHAPES]:
        if counts[shape] < 2:
            break
        held = range_sums(markers & (page.shape == shape), page.start, page.stop)
        posts = ((held == 1) & (held[page.parent] > 1) & (box_size > 0)).nonzero()[0]
        score = box_size[posts].sum() * (1 - 0.5 / max(len(posts), 1))
        if len(posts) > 1 and score > best_score:
            best, best_score = posts, score
    return best if best_score > _MIN_THREAD_SHARE * box_size[0] else best[:0]


def _bodies(page: Features, outline: Outline, posts: Ints, body_size: Floats) -> Flags:
    """The blocks in the kind of box that best fits the posts' text, however short or full of links they are."""
    in_posts = cover(page.start[posts], page.stop[posts], len(body_size)) > 0
    is_inside = cover(posts, _box_ends(outline)[posts], len(page.start)) > 0
    style = page.names.style * is_inside
    body = np.bincount(style, range_sums(body_size, page.start, page.stop))
    # What is not body text counts by its blocks, as buttons and counters are short.
    other = np.bincount(style, range_sums(body_size == 0, page.start, page.stop)) * _MIN_REPLY_SIZE
    fit = np.minimum(body, total := body_size @ in_posts) / (np.maximum(body, total) + other + 1)
    fit[0] = 0
    return outline.blocks.within((style == fit.argmax()) & (fit.max() > 0.5))


def _box_ends(outline: Outline) -> Ints:
    blocks = outline.blocks
    return blocks.box_node.searchsorted(blocks.nodes.end[blocks.box_node])


def _keep_bylines(keep: Flags, page: Features, posts: Ints, bylines: _Bylines) -> None:
    ranges = list(zip(page.start[posts].tolist(), page.stop[posts].tolist(), strict=True))
    # The opening post often has markup of its own.
    ranges.append((page.headline + 1, ranges[0][0]))
    # Without a telling class, the author is a short link above the text that not every post has.
    is_common = page.row("copies") * 4 > np.log(max(0.6 * len(posts), 2))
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
