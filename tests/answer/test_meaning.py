"""Answers with the real model."""

from contextlib import aclosing

import pytest

from crawl_mcp.answer.budget import text_bytes
from crawl_mcp.answer.candidates import KnownPage, KnownSimilarity
from crawl_mcp.answer.embedder import Embedder
from crawl_mcp.answer.presenter import Presenter
from crawl_mcp.answer.ranker import Ranker
from crawl_mcp.answer.view import View
from crawl_mcp.errors import CrawlError, ErrorCode
from crawl_mcp.models import Document, Page
from crawl_mcp.workers.pool import WorkerPool

TOPICS = {
    "Backups": "Copy the database to another disk every night, and keep the copies for a month.",
    "Accounts": "An administrator can reset a forgotten password from the users screen.",
    "Removal": "Deleting a directory also deletes the files inside it.",
    "Settings": "Default values are read from the configuration file when the server starts.",
}


@pytest.fixture(scope="module")
async def workers():
    async with aclosing(WorkerPool(1)) as workers:
        yield workers


@pytest.fixture(scope="module")
async def presenter(workers):
    async with aclosing(Embedder()) as embedder:
        yield Presenter(workers, Ranker(workers, embedder))


def page_of(path, markdown, **document):
    url = f"https://a.example/{path}"
    return Page(url, url, 200, "text/html", document=Document(markdown, **document))


MANUAL = page_of("all", "".join(f"## {title}\n\n{text}\n\n" for title, text in TOPICS.items()))
SITE = [page_of(title, f"# {title}\n\n{text}") for title, text in TOPICS.items()]


async def test_a_passage_is_found_without_a_shared_word(presenter):
    (entry,) = await presenter.show([MANUAL], View(query="erase a folder"))
    assert entry["markdown"].startswith("## Removal") and "Accounts" not in entry["markdown"]


async def test_a_definition_far_down_a_long_page_is_found_without_a_shared_word(presenter):
    flags = "".join(f"## flag_{n}()\n\nRaises pennant {n}.\n\n" for n in range(200))
    page = page_of("api", f"{flags}## rm_tree()\n\n{TOPICS['Removal']}")
    (entry,) = await presenter.show([page], View(query="erase a folder"))
    assert entry["markdown"].startswith("## rm_tree()")


async def test_a_name_that_means_nothing_to_the_model_is_still_found(presenter):
    page = page_of("log", f"{TOPICS['Backups'] * 4} See zx81q.")
    assert (
        "zx81q"
        in (await presenter.show_site([*SITE, page], View(query="zx81q", one_site=True)))["results"][0][
            "markdown"
        ]
    )


async def test_a_site_answers_with_its_best_page_first_and_names_what_failed(presenter):
    failed = Page("https://a.example/gone", error=CrawlError(ErrorCode.DEADLINE, "Too slow."))
    answer = await presenter.show_site([*SITE, failed], View(query="I lost my login", one_site=True))
    assert answer["results"][0]["citations"] == [{"offset": 0, "url": "https://a.example/Accounts#accounts"}]
    assert all(entry["markdown"] for entry in answer["results"]) and len(answer["results"]) < len(SITE)
    assert (answer["successful_pages"], answer["total_pages"]) == (4, 5) and "/gone: Too slow." in answer[
        "note"
    ]


async def test_a_site_on_another_subject_says_so_in_a_few_hundred_bytes(presenter):
    answer = await presenter.show_site(SITE, View(query="values of the cards in poker", one_site=True))
    assert answer["results"] == [] and answer["note"].startswith("Nothing") and text_bytes(answer) < 400


async def test_a_large_site_gives_a_small_answer(presenter):
    pages = [
        page_of(f"ship{n}", f"# Ship {n}\n\n" + f"Ship {n} reefs its sails in a gale. " * 30)
        for n in range(60)
    ]
    assert (
        9_000
        < text_bytes(await presenter.show_site(pages, View(query="reef sails", one_site=True)))
        <= 12_000
    )


async def test_versions_and_translations_of_a_page_answer_once(presenter):
    text = "The vacuum command reclaims the storage that dead rows take up in a table of release {}."
    pages = [
        page_of(
            "de/15/vacuum",
            "Der Befehl vacuum gibt den Platz im storage frei, den alte Zeilen belegen.",
            metadata={"language": "de"},
        ),
        *(page_of(f"en/{version}/vacuum", text.format(version)) for version in (15, 14)),
        page_of("print", text.format(15)),
        page_of("en/9/vacuum", "In this release, vacuum locks every table while it compacts storage."),
    ]
    results = await presenter.show(pages, View(query="vacuum storage", one_site=True))
    assert len(results) == 2 and {"reclaims" in entry["markdown"] for entry in results} == {True, False}
    assert all("Befehl" not in entry["markdown"] for entry in results)


async def test_a_result_says_when_the_model_is_missing_but_not_when_it_is_off(workers, tmp_path):
    for model, noted in ((str(tmp_path), True), ("off", False)):
        async with aclosing(Embedder(model)) as embedder:
            (entry,) = await Presenter(workers, Ranker(workers, embedder)).show(
                [MANUAL], View(query="password")
            )
        assert entry["markdown"].startswith("## Accounts")
        assert ("words only" in entry.get("note", "")) == noted


async def test_an_indexs_similarities_count_for_more_than_first_words(presenter):
    known = [
        KnownPage(
            0,
            [
                KnownSimilarity(
                    page.document.markdown.index("\n\n") + 2, len(page.document.markdown), similarity
                )
            ],
        )
        for page, similarity in zip(SITE, (0.8, 0, 0, 0), strict=True)
    ]
    shown = await presenter.present(SITE, View(query="erase a folder", one_site=True), known=known)
    assert shown.results[0]["url"] == SITE[0].url


async def test_a_client_gets_the_passage_by_meaning_and_its_citation_returns_the_section(server, site):
    sections = "".join(f'<h2 id="s-{title}">{title}</h2><p>{text}</p>' for title, text in TOPICS.items())
    url = site.page("/", f"<title>Manual</title><main><h1>Manual</h1>{sections}</main>")
    citation = (await server.read(url, query="erase a folder"))["citations"][0]
    assert citation["url"] == f"{url}#s-Removal"
    assert (await server.read(citation["url"]))["markdown"].strip() == f"## Removal\n\n{TOPICS['Removal']}"
