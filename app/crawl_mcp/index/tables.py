"""Reads and writes an index's tables. Each function runs within one transaction."""

import json
import random
from collections.abc import Callable, Mapping, Sequence
from sqlite3 import Connection
from typing import NamedTuple

from crawl_mcp.crawl.scope import paths_match
from crawl_mcp.index.page_text import PageTerms

# A passage's row id is its page's id, then its position, then a bit that says whether it is mostly links.
_PAGE_SHIFT = 21
_MOST_PASSAGES = 2 ** (_PAGE_SHIFT - 1)
# Scoring this many passages takes about a quarter of a second. Words that would bring in more are left out.
_MOST_SCORED = 120_000
_LINKS_WEIGHT = 0.3


class Progress(NamedTuple):
    commits: int  # of the snapshot's log of outcomes
    pages: int
    pages_to_embed: int
    passages_to_embed: int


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
    )


def indexed_commits(database: Connection) -> int:
    return int(database.execute("SELECT coalesce(max(commits), 0) FROM progress").fetchone()[0])


def mark_indexed(database: Connection, start: int, end: int) -> None:
    """Does nothing if the commits before `start` are missing, as in a file that was just replaced."""
    if start <= indexed_commits(database) < end:
        database.execute("REPLACE INTO progress VALUES (0, ?)", (end,))


def add_pages(
    database: Connection, pages: Mapping[int, PageTerms], written: int, can_embed: Callable[[str], bool]
) -> None:
    """`pages` are by number, as they were after this many commits. Another process may have added them."""
    for number, page in pages.items():
        if known := database.execute("SELECT id, written FROM pages WHERE number = ?", (number,)).fetchone():
            if known[1] >= written:
                continue
            # Words cannot be deleted from a table that keeps no text. Those of an unknown page are passed over.
            for table, column in (
                ("pages", "id"),
                ("to_embed", "page"),
                ("vectors", "page"),
                ("signs", "page"),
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


def add_vectors(database: Connection, records: Sequence[tuple[PageToEmbed, bytes, bytes]]) -> None:
    """Each page comes with its record and its signs. One that has been rewritten meanwhile is left out."""
    for page, record, signs in records:
        waiting = "DELETE FROM to_embed WHERE page = ?1 AND page = (SELECT id FROM pages WHERE number = ?2)"
        if database.execute(waiting, (page.id, page.number)).rowcount and signs:
            database.execute("REPLACE INTO vectors VALUES (?, ?)", (page.id, record))
            database.execute("REPLACE INTO signs VALUES (?, ?)", (page.id, signs))
            database.execute(
                "DELETE FROM earlier_vectors WHERE url = (SELECT url FROM pages WHERE id = ?)", (page.id,)
            )


def languages(database: Connection) -> list[str]:
    return [code for (code,) in database.execute("SELECT code FROM languages")]


def pages_matching(database: Connection, include: Sequence[str], exclude: Sequence[str]) -> set[int]:
    rows = database.execute("SELECT id, path, path_qs FROM pages")
    return {
        page
        for page, path, whole in rows
        if paths_match((path,) if path == whole else (path, whole), include, exclude)
    }


def word_hits(database: Connection, terms: Sequence[str], pages: set[int] | None, most: int) -> list[WordHit]:
    """The best passages by BM25, among `pages` if they are given."""
    counts = database.execute(
        "SELECT term, doc FROM json_each(?) JOIN vocabulary ON term = value ORDER BY doc",
        (json.dumps(terms),),
    )
    chosen, room = list[str](), _MOST_SCORED
    for term, passages in counts.fetchall():
        if (room := room - passages) >= 0 or not chosen:
            chosen.append('"' + term.replace('"', '""') + '"')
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


def all_signs(database: Connection, pages: set[int] | None) -> list[tuple[int, bytes]]:
    rows = database.execute("SELECT page, bits FROM signs").fetchall()
    return rows if pages is None else [row for row in rows if row[0] in pages]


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
