"""GitHub: a file, a repository or folder with its README, and an issue or pull request with its comments."""

import asyncio
import re
import time
from collections import Counter
from dataclasses import replace
from itertools import accumulate
from typing import Any
from urllib.parse import quote, unquote

from pydantic_core import from_json
from yarl import URL

from crawl_mcp.deadline import Deadline
from crawl_mcp.models import Document, Page, Response
from crawl_mcp.net.retry import retry_after_s
from crawl_mcp.readers.api import DEFAULT_PAUSE_S, Api, require_ok
from crawl_mcp.readers.article import Article, heading, paragraph, post, preformatted
from crawl_mcp.readers.reader import Reader, ReaderError, Reading

MAX_COMMENT_PAGES = 5
MAX_TREE_ENTRIES = 300
_PAGE_SIZE = 100
_MAX_FOLDER_ENTRIES = 1000  # GitHub's own limit
_DIFF_CONTEXT_LINES = 4
_API = "https://api.github.com/repos"
_JSON = "application/vnd.github+json"
_WITH_HTML = "application/vnd.github.html+json"
_REVIEW_COMMENTS_WITH_HTML = "application/vnd.github-commitcomment.html+json"
_LFS_POINTER = b"version https://git-lfs.github.com/spec/"

# GitHub's own pages have paths of the same shape as repositories. Asking for one would waste the quota.
_NOT_OWNERS = (
    "about|advisories|apps|collections|customer-stories|enterprise|events|features|login|marketplace|orgs"
    "|readme|resources|security|settings|site|solutions|sponsors|topics|trending|user-attachments|users"
)
_REPOSITORY = rf"/(?P<repository>(?!(?:{_NOT_OWNERS})/)[\w-]+/[\w.-]+?)"
_FILE_PATH = re.compile(rf"{_REPOSITORY}/blob/(?P<file>[^/]+/.+)")
_FOLDER_PATH = re.compile(rf"{_REPOSITORY}(?:\.git|/tree/(?P<ref>[^/]+)(?:/(?P<folder>.+?))?)?/?")
_ISSUE_PATH = re.compile(rf"{_REPOSITORY}/(?:issues|pull)/(?P<number>\d+)/?")


class _GitHub(Reader):
    name = "github"
    _path: re.Pattern[str]

    def __init__(self, api: Api) -> None:
        self._api = api

    def matches(self, url: URL) -> bool:
        return url.host in ("github.com", "www.github.com") and bool(self._path.fullmatch(url.raw_path))

    def _parts(self, url: URL) -> dict[str, str]:
        """The named parts of the path, still percent-encoded."""
        found = self._path.fullmatch(url.raw_path)
        return found.groupdict("") if found else {}

    async def _get(self, address: str, deadline: Deadline, accept: str) -> Response:
        response = await self._api.get(URL(address, encoded=True), deadline, accept)
        headers = response.headers
        if headers.get("x-ratelimit-remaining") == "0":
            self._api.quota.pause(float(headers.get("x-ratelimit-reset", 0)) - time.time())
        if response.status == 429 or (response.status == 403 and b"rate limit" in response.body):
            self._api.quota.pause(retry_after_s(headers) or DEFAULT_PAUSE_S)
        return response

    async def _json(self, path: str, deadline: Deadline, accept: str = _JSON) -> Any:
        return from_json(require_ok(await self._get(f"{_API}/{path}", deadline, accept)).body)


class GitHubFiles(_GitHub):
    """Reads from the host of raw files, which costs none of the API's quota."""

    _path = _FILE_PATH

    async def read(self, reading: Reading) -> Page:
        file = "{repository}/{file}".format_map(self._parts(reading.url))
        response = await self._get(f"https://raw.githubusercontent.com/{file}", reading.deadline, "*/*")
        if response.body.startswith(_LFS_POINTER):
            response = await self._get(
                f"https://media.githubusercontent.com/media/{file}", reading.deadline, "*/*"
            )
        page = await reading.extract_page(require_ok(response))
        if page.error or not page.document:
            raise page.error or ReaderError("The file has no text.")
        document = _with_line_anchor(page.document, response, reading.url.fragment)
        return replace(page, document=replace(document, title=document.title or reading.url.name))


def _with_line_anchor(document: Document, source: Response, fragment: str) -> Document:
    """Lets `#L10` or `#L10-L20` start the result at that line, if the text kept the file's lines."""
    asked = re.match(r"L([1-9]\d{0,8})", fragment)
    if not asked or document.markdown.count("\n") != source.body.count(b"\n"):
        return document
    *before, _ = document.markdown.split("\n", int(asked[1]) - 1)
    return replace(document, anchors={fragment: sum(len(line) + 1 for line in before)})


class GitHubRepositories(_GitHub):
    _path = _FOLDER_PATH

    async def read(self, reading: Reading) -> Article:
        parts, deadline = self._parts(reading.url), reading.deadline
        name, ref, folder = parts["repository"], parts["ref"], parts["folder"]
        about = {} if ref else await self._json(name, deadline)
        name = about.get("full_name", name)
        url = f"https://github.com/{name}" + (f"/tree/{ref}/{folder}".rstrip("/") if ref else "")
        ref = quote(unquote(ref) or about["default_branch"])
        files, incomplete = await self._files(name, ref, folder, deadline)
        readme = await self._get(
            f"{_API}/{name}/readme{folder and '/'}{folder}?ref={ref}", deadline, _WITH_HTML
        )
        files_url = f"https://github.com/{name}/blob/{ref}/"
        return Article(
            url,
            unquote(f"{name}/{folder}".rstrip("/")),
            [
                paragraph(about.get("description"), about.get("homepage")),
                _repository_facts(about),
                "" if readme.status == 404 else require_ok(readme).body.decode(errors="replace"),
                heading("Files", "files"),
                paragraph(f"To read one, add its path to {files_url}"),
                preformatted("\n".join(files)),
            ],
            {"description": about.get("description")},
            incomplete,
            base_url=files_url + (folder and f"{folder}/"),
        )

    async def _files(
        self, name: str, ref: str, folder: str, deadline: Deadline
    ) -> tuple[list[str], str | None]:
        if not folder:
            tree = await self._json(f"{name}/git/trees/{ref}?recursive=1", deadline)
            if not tree["truncated"]:
                return await asyncio.to_thread(_upper_levels, tree["tree"]), None
        entries = await self._json(f"{name}/contents/{folder}?ref={ref}", deadline)
        is_cut = len(entries) >= _MAX_FOLDER_ENTRIES
        return (
            [entry["path"] + "/" * (entry["type"] == "dir") for entry in entries],
            f"GitHub lists only the first {_MAX_FOLDER_ENTRIES:,} entries of a folder." if is_cut else None,
        )


def _repository_facts(about: dict[str, Any]) -> str:
    licence = (about.get("license") or {}).get("spdx_id")
    return paragraph(
        about.get("archived") and "Archived",
        about.get("language"),
        about and f"{about['stargazers_count']} stars",
        licence not in (None, "NOASSERTION") and f"{licence} license",
        about.get("pushed_at") and f"last push {about['pushed_at'][:10]}",
    )


def _upper_levels(tree: list[dict[str, Any]]) -> list[str]:
    """As many whole levels as fit. A folder on the last level gives the number of files in it."""
    per_level = Counter(entry["path"].count("/") for entry in tree)
    totals = accumulate(per_level[level] for level in range(len(per_level)))
    levels = max(1, sum(total <= MAX_TREE_ENTRIES for total in totals))
    files_in = Counter(
        "/".join(entry["path"].split("/")[:levels]) for entry in tree if entry["type"] == "blob"
    )
    return [
        f"{path}/ ({files_in[path]} files)" if entry["type"] == "tree" else path
        for entry in tree
        if (level := (path := entry["path"]).count("/") + 1) == levels
        or (level < levels and entry["type"] != "tree")
    ]


class GitHubIssues(_GitHub):
    _path = _ISSUE_PATH

    async def read(self, reading: Reading) -> Article:
        deadline = reading.deadline
        path = "{repository}/issues/{number}".format_map(self._parts(reading.url))
        issue = await self._json(path, deadline, _WITH_HTML)
        # A transferred issue has a new repository and number.
        path = "{repository}/issues/{number}".format_map(self._parts(URL(issue["html_url"])))
        lists = {f"{path}/comments": _WITH_HTML} if issue["comments"] else {}
        pull = None
        if "pull_request" in issue:
            pull_path = "/pulls/".join(path.rsplit("/issues/", 1))
            pull = await self._json(pull_path, deadline)
            lists[f"{pull_path}/reviews"] = _REVIEW_COMMENTS_WITH_HTML
            if pull["review_comments"]:
                lists[f"{pull_path}/comments"] = _REVIEW_COMMENTS_WITH_HTML
        # GitHub asks clients to make their requests one at a time.
        fetched = [await self._list(list_path, accept, deadline) for list_path, accept in lists.items()]
        is_cut = any(has_more for _, has_more in fetched)
        return Article(
            issue["html_url"],
            f"{issue['title']} #{issue['number']}",
            [*_opening_post(issue, pull), *_comments([item for items, _ in fetched for item in items])],
            {"author": _author(issue), "published": issue["created_at"]},
            f"Only the first {MAX_COMMENT_PAGES * _PAGE_SIZE} comments were read." if is_cut else None,
        )

    async def _list(self, path: str, accept: str, deadline: Deadline) -> tuple[list[Any], bool]:
        """The items, and whether there are more."""
        items: list[Any] = []
        for page in range(1, MAX_COMMENT_PAGES + 1):
            response = await self._get(f"{_API}/{path}?per_page={_PAGE_SIZE}&page={page}", deadline, accept)
            items += from_json(require_ok(response).body)
            if 'rel="next"' not in response.headers.get("link", ""):
                return items, False
        return items, True


def _opening_post(issue: dict[str, Any], pull: dict[str, Any] | None) -> list[str]:
    state = "merged" if pull and pull["merged"] else issue["state"]
    labels = ", ".join(label if isinstance(label, str) else label["name"] for label in issue["labels"])
    facts = paragraph(
        f"{'Pull request' if pull else 'Issue'} by {_author(issue)}, {issue['created_at'][:10]}",
        f"{state} {(issue.get('closed_at') or '')[:10]}".strip(),
        (issue.get("state_reason") or "").replace("_", " "),
        issue.get("draft") and "draft",
        labels and f"labels: {labels}",
    )
    changes = pull and paragraph(
        f"{pull['head']['label']} into {pull['base']['label']}",
        f"{pull['changed_files']} files, +{pull['additions']} -{pull['deletions']}",
        f"diff: {pull['diff_url']}",
    )
    return [facts, changes or "", _body(issue)]


def _comments(items: list[dict[str, Any]]) -> list[str]:
    """Comments, reviews and review comments in order of time, with replies under the comment that they answer."""
    thread_starts = {item["id"]: _time(item) for item in items if "diff_hunk" in item}

    def position(item: dict[str, Any]) -> tuple[str, int, str]:
        answered = item.get("in_reply_to_id")
        return thread_starts.get(answered, _time(item)), answered or item["id"], _time(item)

    parts = []
    for item in sorted(items, key=position):
        # GitHub wraps comments on the diff in a review that has no text of its own.
        if item.get("state") == "COMMENTED" and not (item.get("body_html") or item.get("body")):
            continue
        parts.append(heading(_comment_title(item), URL(item["html_url"]).fragment))
        if "diff_hunk" in item and not item.get("in_reply_to_id"):
            context = item["diff_hunk"].split("\n")[-_DIFF_CONTEXT_LINES:]
            parts.append(preformatted("\n".join(context), "diff"))
        upvotes = (item.get("reactions") or {}).get("+1")
        parts += [_body(item), paragraph(upvotes and f"👍 {upvotes}")]
    return parts


def _comment_title(item: dict[str, Any]) -> str:
    action = item.get("state", "commented").lower().replace("changes_requested", "requested changes")
    if "diff_hunk" in item:
        action = f"{'replied' if item.get('in_reply_to_id') else 'commented'} on {item['path']}"
    role = item.get("author_association")
    author = _author(item) + (f" ({role.lower()})" if role in ("OWNER", "MEMBER", "COLLABORATOR") else "")
    return f"{author} {action}, {_time(item)[:10]}"


def _time(item: dict[str, Any]) -> str:
    return str(item.get("created_at") or item.get("submitted_at") or "")


def _author(item: dict[str, Any]) -> str:
    return str((item.get("user") or {}).get("login", "ghost"))


def _body(item: dict[str, Any]) -> str:
    if item.get("body_html") or not item.get("body"):
        return post(item.get("body_html") or "")
    return preformatted(item["body"], "markdown")
