"""Stack Overflow and the other Stack Exchange sites: a question with its answers, scores and comments."""

import re
import time
from collections import defaultdict
from datetime import UTC, datetime
from html import escape, unescape
from typing import Any

from pydantic_core import from_json
from yarl import URL

from crawl_mcp.errors import CrawlError
from crawl_mcp.net.hosts import HostLimits
from crawl_mcp.net.retry import retry_after_s
from crawl_mcp.readers.api import DEFAULT_PAUSE_S, Api, Quota, require_ok
from crawl_mcp.readers.article import Article, heading, paragraph, post
from crawl_mcp.readers.reader import Reader, ReaderError, Reading

_API = URL("https://api.stackexchange.com/2.3")
_PAGE_SIZE = 100  # also the most ids in one request
# The API bans an address that makes more than 30 requests a second.
_INTERVAL_S = 0.05
_DAY_S = 86_400
_HOST = re.compile(
    r"(?:www\.)?((?:(?:meta|(?:ru|pt|es|ja)(?:\.meta)?)\.)?stackoverflow\.com"
    r"|(?:meta\.)?(?:(?:superuser|serverfault|askubuntu)\.com|mathoverflow\.net)|stackapps\.com"
    r"|(?!(?:api|chat|data|area51|www)\.)[a-z0-9]+(?:\.meta)?\.stackexchange\.com)"
)
_PATH = re.compile(
    r"/(?:questions/(?P<question>\d+)(?:/[^/]*(?:/(?P<answer>\d+))?)?|q/(?P<shared>\d+)(?:/\d+)?"
    r"|a/(?P<shared_answer>\d+)(?:/\d+)?)/?"
)
_THROTTLED = re.compile(rb"available in (\d+) seconds")

Item = dict[str, Any]


class StackExchange(Reader):
    name = "stackexchange"

    def __init__(self, api: Api, hosts: HostLimits) -> None:
        self._api = api
        self._hosts = hosts
        # A reply's `backoff` applies to its own method only.
        self._backoffs: defaultdict[str, Quota] = defaultdict(Quota)

    def matches(self, url: URL) -> bool:
        return bool(_HOST.fullmatch(url.host or "") and _PATH.fullmatch(url.raw_path))

    async def read(self, reading: Reading) -> Article:
        found = _PATH.fullmatch(reading.url.raw_path)
        ids = found.groupdict() if found else {}
        answers: list[Item] = []
        if answer_id := ids["answer"] or ids["shared_answer"]:
            answers, _ = await self._items(reading, "answers/{}", answer_id)
        question_id = answers[0]["question_id"] if answers else ids["question"] or ids["shared"]
        questions = (await self._items(reading, "questions/{}", question_id))[0] if question_id else []
        if not questions:
            raise ReaderError("The site has no such post.")
        question, missing = questions[0], []
        if question["answer_count"] > len(answers):
            ranked, has_more = await self._items(reading, "questions/{}/answers", question_id, sort="votes")
            # The answer that the URL names comes first.
            answers += [answer for answer in ranked if str(answer["answer_id"]) != answer_id]
            missing += [f"answers after the {_PAGE_SIZE} with the most votes"] * has_more

        post_ids = [question["question_id"], *(answer["answer_id"] for answer in answers)]
        try:
            joined = ";".join(map(str, post_ids[:_PAGE_SIZE]))
            comments, has_more = await self._items(reading, "posts/{}/comments", joined, sort="votes")
            missing += ["comments with few votes"] * (has_more or len(post_ids) > _PAGE_SIZE)
        except CrawlError:
            comments = []
            missing.append("the comments, which Stack Exchange did not send")
        return _article(question, answers, comments, missing)

    async def _items(
        self, reading: Reading, method: str, ids: object, **params: str
    ) -> tuple[list[Item], bool]:
        """One page of a method's items, and whether there are more."""
        site = (reading.url.host or "").removeprefix("www.")
        query = {"site": site, "filter": "withbody", "pagesize": str(_PAGE_SIZE), **params}
        url = URL(f"{_API}/{method.format(ids)}").with_query(query)
        await self._hosts.pace(url, _INTERVAL_S)
        self._backoffs[method].check()
        response = await self._api.get(url, reading.deadline)
        if throttled := response.status != 200 and _THROTTLED.search(response.body):
            self._api.quota.pause(int(throttled[1]))
        elif response.status in (403, 429, 503) or (response.status != 200 and b"throttle" in response.body):
            self._api.quota.pause(retry_after_s(response.headers) or DEFAULT_PAUSE_S)
        reply = from_json(require_ok(response).body)
        self._backoffs[method].pause(reply.get("backoff", 0))
        if reply.get("quota_remaining", 1) <= 0:
            self._api.quota.pause(_DAY_S - time.time() % _DAY_S)
        return reply["items"], reply["has_more"]


def _article(question: Item, answers: list[Item], comments: list[Item], missing: list[str]) -> Article:
    comments_on: defaultdict[int, list[Item]] = defaultdict(list)
    for comment in sorted(comments, key=lambda comment: comment["creation_date"]):
        comments_on[comment["post_id"]].append(comment)
    parts = [
        paragraph(
            f"Score {question['score']}",
            f"asked by {_byline(question)}",
            f"answers: {question['answer_count']}",
            f"tags: {unescape(', '.join(question['tags']))}",
            question.get("closed_reason") and f"closed: {unescape(question['closed_reason'])}",
            question.get("content_license"),
        ),
        post(question["body"]),
        _comment_list(comments_on[question["question_id"]]),
    ]
    for answer in answers:
        title = f"{'Accepted answer' if answer['is_accepted'] else 'Answer'}, score {answer['score']}"
        parts += [
            heading(f"{title}, by {_byline(answer)}", str(answer["answer_id"])),
            post(answer["body"]),
            _comment_list(comments_on[answer["answer_id"]]),
        ]
    return Article(
        question["link"],
        unescape(question["title"]),
        parts,
        {"author": _author(question), "published": _date(question["creation_date"])},
        f"Left out: {'; '.join(missing)}. prefer_fast=false reads the page itself." if missing else None,
    )


def _comment_list(comments: list[Item]) -> str:
    entries = "".join(
        f"<li>{comment['body']} ({escape(_byline(comment))}, score {comment['score']})</li>"
        for comment in comments
    )
    return entries and f"<p>Comments:</p><ul>{entries}</ul>"


def _byline(item: Item) -> str:
    edited = item.get("last_edit_date")
    return f"{_author(item)}, {_date(item['creation_date'])}" + (
        f", edited {_date(edited)}" if edited else ""
    )


def _author(item: Item) -> str:
    return unescape(item.get("owner", {}).get("display_name", "a deleted user"))


def _date(timestamp: int) -> str:
    return datetime.fromtimestamp(timestamp, UTC).date().isoformat()
