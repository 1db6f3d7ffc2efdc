"""The parameters that several tools share."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field

from crawl_mcp.models import ContentMode, Identity
from crawl_mcp.tools.lists import split_globs

_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_CONNECTION_HEADERS = frozenset(
    {"Host", "Connection", "Content-Length", "Transfer-Encoding", "Upgrade", "Te"}
)


def _blank_is_unset(text: str | None) -> str | None:
    return (text and text.strip()) or None


def _check_headers(headers: dict[str, str] | None) -> dict[str, str] | None:
    checked = {}
    for name, value in (headers or {}).items():
        if not _HEADER_NAME.fullmatch(name.strip()):
            raise ValueError("a header's name may hold only letters, digits and hyphens")
        name = name.strip().title()
        if not value.strip().isprintable():
            raise ValueError(f"the value of {name} holds a line break or a control character")
        if name in _CONNECTION_HEADERS:
            raise ValueError(f"{name} belongs to the connection and cannot be set")
        # Copied from a browser, it can offer encodings that we cannot read.
        if name != "Accept-Encoding":
            checked[name] = value.strip()
    return checked or None


def reject_query_with_offset(query: str | None, offset: int | None) -> None:
    if offset and query:
        raise ValueError("Give `query` to find passages or `offset` to read on from one, not both")


Url = Annotated[str, Field(description="An http(s) URL.")]
MaxChars = Annotated[
    int | None,
    Field(
        ge=0,
        description="Most characters a page. Unset: 38 KB in all. 0: 1 MB.",
    ),
]
Query = Annotated[
    str | None,
    Field(max_length=2000, description="Return only the passages that answer this."),
    AfterValidator(_blank_is_unset),
]
Content = Annotated[
    ContentMode,
    Field(description="main drops menus and footers; article keeps one article."),
]
Selector = Annotated[
    str | None,
    Field(max_length=2000, description="CSS selector of the parts to keep."),
    AfterValidator(_blank_is_unset),
]
WaitFor = Annotated[
    str | None,
    Field(max_length=2000, description="CSS selector to wait for, in the browser."),
    AfterValidator(_blank_is_unset),
]
Links = Annotated[bool, Field(description="false drops link targets and images.")]
Headers = Annotated[
    dict[str, str] | None,
    Field(description="Request headers, sent to the URL's origin only."),
    AfterValidator(_check_headers),
]
Session = Annotated[
    str | None,
    Field(max_length=200, description="A login kept by browse_page."),
    AfterValidator(_blank_is_unset),
]
Text = Annotated[str | None, AfterValidator(_blank_is_unset)]
Globs = Annotated[
    list[Annotated[str, Field(max_length=5000)]] | None, Field(max_length=100), AfterValidator(split_globs)
]


def identity_of(headers: dict[str, str] | None, session: str | None) -> Identity:
    return Identity(tuple(sorted((headers or {}).items())), session)
