"""Reads and writes an index's tables. Each function runs within one transaction."""

import json
import random
import struct
from collections.abc import Callable, Iterable, Sequence
from sqlite3 import Connection
from typing import NamedTuple

from crawl_mcp.crawl.scope import path_filter
from crawl_mcp.index.page_text import PageTerms

# A passage's row id is its page's id, then its position, then a bit that says whether it is mostly links.
_PAGE_SHIFT = 21
_MOST_PASSAGES = 2 ** (_PAGE_SHIFT - 1)
# Scoring this many passages takes about a quarter of a second. Words that would bring in more are left out.
_MOST_SCORED = 120_000
_LINKS_WEIGHT = 0.3
# A query reads all signs, which is much faster from a few long rows than from one for each page.
_SIGNS_ROW_BYTES = 200_000


class Progress(NamedTuple):
    commits: int  # of the snapshot's log of outcomes
    pages: int
    pages_to_embed: int
    passages_to_embed: int
    skipped: int  # pages that could not be split
    skipped_url: str | None  # one of them


class NewPage(NamedTuple):
    number: int
    written: int  # the commit that last stored it
    terms: PageTerms


class Signs(NamedTuple):
    rows: Iterable[tuple[bytes, bytes]]  # for many passages each: their pages' ids, and their signs
    pages: set[int] | None  # those to search, if not all


class PageToEmbed(NamedTuple):
    id: int
    number: int
    earlier: bytes  # the record of the same URL before a refresh, or empty


class PageRow(NamedTuple):
    id: int
    number: int
    chars: int
    record: bytes | None
    summary: str | None  # while it has no record


class WordHit(NamedTuple):
    page: int  # its id
    position: int
    score: float


def progress(database: Connection) -> Progress:
    return Progress(
        indexed_commits(database),
        *database.execute("SELECT count(*) FROM pages").fetchone(),
        *database.execute("SELECT count(*), coalesce(sum(passages), 0) FROM to_embed").fetchone(),
        *database.execute("SELECT count(*), min(url) FROM skipped CROSS JOIN pages ON id = page").fetchone(),
    )


def indexed_commits(database: Connection) -> int:
    return int(database.execute("SELECT coalesce(max(commits), 0) FROM progress").fetchone()[0])


def mark_indexed(database: Connection, start: int, end: int) -> None:
    """Does nothing if the commits before `start` are missing, as in a file that was just replaced."""
    if start <= indexed_commits(database) < end:
        database.execute("REPLACE INTO progress VALUES (0, ?)", (end,))


def add_pages(database: Connection, pages: Sequence[NewPage], can_embed: Callable[[str], bool]) -> None:
    """Another process may have added them."""
    for number, written, page in pages:
        if known := database.execute("SELECT id, written FROM pages WHERE number = ?", (number,)).fetchone():
            if known[1] >= written:
                continue
            # Its words and signs cannot be deleted. Those of an unknown page are passed over.
            for table, column in (
                ("pages", "id"),
                ("to_embed", "page"),
                ("vectors", "page"),
                ("skipped", "page"),
            ):
                database.execute(f"DELETE FROM {table} WHERE {column} = ?", known[:1])
        row = (number, written, page.url, *page.paths, page.chars)
        page_id = database.execute("INSERT INTO pages VALUES (NULL, ?, ?, ?, ?, ?, ?)", row).lastrowid or 0
        database.executemany(
            "INSERT INTO words (rowid, terms) VALUES (?, ?)",
            [
                (page_id << _PAGE_SHIFT | position << 1 | passage.is_links, passage.terms)
                for position, passage in enumerate(page.passages[:_MOST_PASSAGES])
            ],
        )
        if page.is_skipped:
            database.execute("INSERT INTO skipped VALUES (?)", (page_id,))
        if page.passages:
            database.execute("INSERT OR IGNORE INTO languages VALUES (?)", (page.language,))
        if (prose := sum(not each.is_links for each in page.passages)) and can_embed(page.language):
            database.execute("INSERT INTO to_embed VALUES (?, ?, ?)", (page_id, prose, page.summary))


def next_to_embed(database: Connection, passages: int) -> list[PageToEmbed]:
    """Pages with about this many passages. They start at random, so that replicas share the work."""
    (first,), (last,) = (
        database.execute(f"SELECT {end}(page) FROM to_embed").fetchone() for end in ("min", "max")
    )
    rows = database.execute(
        "SELECT id, number, coalesce(record, x''), passages FROM to_embed JOIN pages ON id = page "
        "LEFT JOIN earlier_vectors USING (url) WHERE page >= ? ORDER BY page",
        (random.randint(first or 0, last or 0),),
    )
    pages = []
    while passages > 0 and (row := rows.fetchone()):
        pages.append(PageToEmbed(*row[:3]))
        passages -= row[3]
    rows.close()
    return pages


def add_vectors(database: Connection, records: Sequence[tuple[PageToEmbed, bytes, Sequence[bytes]]]) -> None:
    """Each page comes with its record and its passages' signs. One that has been rewritten meanwhile is left out."""
    last = database.execute("SELECT * FROM signs ORDER BY id DESC LIMIT 1").fetchone()
    row_id, *row = last if last and len(last[2]) < _SIGNS_ROW_BYTES else (None, b"", b"")
    ids, bits = map(bytearray, row)
    for page, record, signs in records:
        waiting = "DELETE FROM to_embed WHERE page = ?1 AND page = (SELECT id FROM pages WHERE number = ?2)"
        if database.execute(waiting, (page.id, page.number)).rowcount and signs:
            database.execute("REPLACE INTO vectors VALUES (?, ?)", (page.id, record))
            ids += struct.pack("<I", page.id) * len(signs)
            bits += b"".join(signs)
            database.execute(
                "DELETE FROM earlier_vectors WHERE url = (SELECT url FROM pages WHERE id = ?)", (page.id,)
            )
    if ids:
        database.execute("REPLACE INTO signs VALUES (?, ?, ?)", (row_id, ids, bits))


def languages(database: Connection) -> list[str]:
    return [code for (code,) in database.execute("SELECT code FROM languages")]


def pages_matching(database: Connection, include: Sequence[str], exclude: Sequence[str]) -> set[int]:
    is_wanted = path_filter(include, exclude)
    rows = database.execute("SELECT id, path, path_qs FROM pages")
    return {page for page, path, whole in rows if is_wanted(path, whole)}


def word_hits(database: Connection, terms: Sequence[str], pages: set[int] | None, most: int) -> list[WordHit]:
    """The best passages by BM25, among `pages` if they are given."""
    phrases = ['"' + term.replace('"', '""') + '"' for term in terms]
    chosen, room = list[str](), _MOST_SCORED
    for passages, _, phrase in sorted((*_commonness(database, phrase), phrase) for phrase in phrases):
        if passages and ((room := room - passages) >= 0 or not chosen):
            chosen.append(phrase)
    if not chosen:
        return []
    rows = database.execute(
        "SELECT * FROM (SELECT rowid, -bm25(words) * iif(rowid & 1, :links, 1) AS score FROM words "
        "WHERE words MATCH :terms AND (:pages IS NULL OR rowid >> :shift IN (SELECT value FROM json_each(:pages))) "
        "LIMIT :scored) ORDER BY score DESC LIMIT :most",
        {
            "terms": " OR ".join(chosen),
            "pages": None if pages is None else json.dumps(list(pages)),
            "links": _LINKS_WEIGHT,
            "shift": _PAGE_SHIFT,
            "scored": _MOST_SCORED,
            "most": most,
        },
    )
    return [WordHit(row >> _PAGE_SHIFT, (row >> 1) % _MOST_PASSAGES, score) for row, score in rows]


def _commonness(database: Connection, phrase: str) -> tuple[int, int]:
    """How many passages have it, counted only up to the limit. Past that, the commoner word gets there sooner."""
    count, last = database.execute(
        "SELECT count(*), max(rowid) FROM (SELECT rowid FROM words WHERE words MATCH ? LIMIT ?)",
        (phrase, _MOST_SCORED + 1),
    ).fetchone()
    return count, -(last or 0)


def all_signs(database: Connection, pages: set[int] | None) -> Signs:
    return Signs(database.execute("SELECT pages, bits FROM signs"), pages)


def few_pages_to_embed(database: Connection, most: int) -> list[int]:
    """All of them, or none if there are more."""
    rows = database.execute("SELECT page FROM to_embed LIMIT ?", (most + 1,)).fetchall()
    return [page for (page,) in rows] if len(rows) <= most else []


def page_rows(database: Connection, pages: Sequence[int]) -> list[PageRow]:
    rows = database.execute(
        "SELECT pages.id, number, chars, record, summary FROM json_each(?) JOIN pages ON pages.id = value "
        "LEFT JOIN vectors ON vectors.page = pages.id LEFT JOIN to_embed ON to_embed.page = pages.id",
        (json.dumps(pages),),
    )
    return [PageRow(*row) for row in rows]
