import pytest
from yarl import URL

from crawl_mcp.readers.stackexchange import StackExchange

API = "api.stackexchange.com/2.3"
PAGE = "https://stackoverflow.com/questions/1/trim-a-wick"
POST = {"owner": {"display_name": "Ren&#233;e"}, "creation_date": 1_767_225_600, "question_id": 1}
QUESTION = POST | {
    "title": "Trim a &lt;wick&gt; &amp; light it",
    "link": PAGE,
    "score": -1,
    "answer_count": 2,
    "tags": ["c++"],
    "body": '<pre class="lang-cpp"><code>vector&lt;Wick&gt; w;\n</code></pre>',
}
ANSWERS = [
    POST | {"answer_id": 3, "score": 40, "is_accepted": False, "body": "<h1>Use scissors</h1>"},
    POST | {"answer_id": 2, "score": 0, "is_accepted": True, "body": "<p>Pinch it.</p>", "owner": {}},
]


def wrapper(items, **fields):
    return {"items": items, "has_more": False, "quota_max": 300, "quota_remaining": 200} | fields


@pytest.fixture
def question(services):
    services.reply(f"{API}/questions/1", wrapper([QUESTION]))
    services.reply(f"{API}/questions/1/answers", wrapper(ANSWERS))
    services.reply(f"{API}/answers/2", wrapper(ANSWERS[1:]))
    for ids in ("1;3;2", "1;2;3"):
        remark = POST | {"post_id": 2, "score": 5, "body": "That <b>burns</b>."}
        services.reply(f"{API}/posts/{ids}/comments", wrapper([remark]))


async def test_a_question_has_its_answers_scores_and_comments(server, services, question):
    page = await server.read("stackoverflow.com/q/1/99")
    assert (page["title"], page["final_url"], page["method"]) == (
        "Trim a <wick> & light it",
        PAGE,
        "site_api",
    )
    assert page["markdown"].partition("\n\n")[2].strip().split("\n\n") == [
        "Score -1 · asked by Renée, 2026-01-01 · answers: 2 · tags: c++",
        "```cpp\nvector<Wick> w;\n```",
        "## Answer, score 40, by Renée, 2026-01-01",
        "### Use scissors",
        "## Accepted answer, score 0, by a deleted user, 2026-01-01",
        "Pinch it.",
        "Comments:",
        "- That **burns**. (Renée, 2026-01-01, score 5)",
    ]
    assert {(sent.query["site"], sent.query["filter"]) for sent in services.requests} == {
        ("stackoverflow.com", "withbody")
    }


@pytest.mark.parametrize("url", ["https://stackoverflow.com/a/2/99", f"{PAGE}/2"])
async def test_a_linked_answer_comes_first(server, question, url):
    markdown = (await server.read(url))["markdown"]
    assert markdown.index("Pinch it.") < markdown.index("Use scissors") and markdown.count("Pinch it.") == 1


async def test_what_is_left_out_is_named(server, services, question):
    services.reply(f"{API}/questions/1/answers", wrapper(ANSWERS, has_more=True))
    services.reply(f"{API}/posts/1;3;2/comments", {"error_id": 500}, 400)
    page = await server.read(PAGE)
    assert "answers after the 100" in page["incomplete"] and "the comments" in page["incomplete"]


async def test_a_deleted_question_is_read_as_a_page(server, services):
    services.reply(f"{API}/questions/1", wrapper([]))
    assert (await server.read(PAGE))["title"] == "The ordinary page"


THROTTLED = {
    "error_id": 502,
    "error_name": "throttle_violation",
    "error_message": "too many requests from this IP, more requests available in 900 seconds",
}


@pytest.mark.parametrize(
    ("body", "status"),
    [(wrapper([], backoff=600), 200), (wrapper([], quota_remaining=0), 200), (THROTTLED, 400)],
)
async def test_a_backoff_or_a_spent_quota_is_respected(own_server, services, body, status):
    services.reply(f"{API}/questions/1", body, status)
    for number in (1, 2):
        assert (await own_server.read(f"https://stackoverflow.com/q/{number}"))["success"]
    assert len(services.asked("api.stackexchange.com")) == 1


@pytest.mark.parametrize(
    ("address", "matches"),
    [
        *[(f"{host}/questions/1", True) for host in ("ru.stackoverflow.com", "unix.stackexchange.com")],
        *[(f"{host}/questions/1", False) for host in ("notsuperuser.com", "askubuntu.com.example.com")],
        *[(f"stackoverflow.com/{path}", False) for path in ("questions/tagged/c", "questions/1/a/timeline")],
    ],
)
def test_which_addresses_are_questions(address, matches):
    assert StackExchange(None, None).matches(URL(f"https://{address}")) == matches
