"""What the index needs of stored pages. Its functions are called in a worker."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from crawl_mcp.answer.candidates import meaning_of
from crawl_mcp.answer.passages import PassageText, SplitPage, split_page
from crawl_mcp.crawl.scope import page_url
from crawl_mcp.index.terms import indexed_terms
from crawl_mcp.jobs.records import unpack_page

# A passage with this share of its text in links is a menu or a table of contents, and gets no vector.
_MOSTLY_LINKS = 0.7
_SUMMARY_CHARS = 160


class PassageTerms(NamedTuple):
    terms: str
    is_links: bool


@dataclass(frozen=True, slots=True)
class PageTerms:
    url: str
    paths: tuple[str, str]  # without and with the query, for `include` and `exclude`
    language: str = ""  # empty for a page that could not be read
    chars: int = 0
    summary: str = ""
    passages: list[PassageTerms] = field(default_factory=list)
    is_skipped: bool = False  # splitting it failed


class PassageMeaning(NamedTuple):
    position: int  # among the page's passages
    start: int
    end: int
    text: str  # to embed


def terms_of_pages(stored: Sequence[bytes]) -> list[PageTerms]:
    pages = []
    for page in (unpack_page(each).page for each in stored):
        paths = _paths(page.final_url or page.url)
        if page.document:
            split = split_page(page)
            pages.append(
                PageTerms(
                    page.url,
                    paths,
                    split.language,
                    len(page.document.markdown),
                    _summary(split),
                    [*_terms(split)],
                )
            )
        else:
            pages.append(PageTerms(page.url, paths))
    return pages


def skipped_page(url: str) -> PageTerms:
    return PageTerms(url, _paths(url), is_skipped=True)


def meanings_of_pages(stored: Sequence[bytes]) -> list[list[PassageMeaning]]:
    pages = (unpack_page(each).page for each in stored)
    return [[*_meanings(split_page(page))] if page.document else [] for page in pages]


def _paths(address: str) -> tuple[str, str]:
    url = page_url(address)
    return (url.path, url.path_qs) if url else ("", "")


def _terms(page: SplitPage) -> Iterator[PassageTerms]:
    for found in page.passages:
        above = " ".join(dict.fromkeys((page.title[:200], *found.section.path, found.section.name)))
        yield PassageTerms(indexed_terms(f"{above} {found.text}", page.language), _is_links(found))


def _meanings(page: SplitPage) -> Iterator[PassageMeaning]:
    """The page's summary comes first, in the form of a passage with no place."""
    yield PassageMeaning(0, 0, 0, _summary(page))
    for position, found in enumerate(page.passages):
        if not _is_links(found):
            yield PassageMeaning(
                position, found.passage.start, found.passage.end, meaning_of(found, page.title)
            )


def _summary(page: SplitPage) -> str:
    opening = next((found.text for found in page.passages if not _is_links(found)), "")
    return " ".join(f"{page.title[: _SUMMARY_CHARS // 2]}: {opening[:_SUMMARY_CHARS]}".split())[
        :_SUMMARY_CHARS
    ]


def _is_links(found: PassageText) -> bool:
    return found.link_share > _MOSTLY_LINKS
