"""The values that pass between layers."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

from crawl_mcp.errors import CrawlError

ContentMode = Literal["main", "article", "full"]
Method = Literal["fast_extract", "browser_fallback", "browser", "site_api"]
RecordKind = Literal["auto", "items", "table", "product", "metadata"]
Record = dict[str, Any]
# What a page may say in place of its content, whatever its HTTP status.
Notice = Literal["not_found", "denied", "crash", "consent"]

DEFAULT_MIN_CONTENT_LENGTH = 200
HTML_TYPES = frozenset({"text/html", "application/xhtml+xml"})


def media_type_of(headers: Mapping[str, str]) -> str:
    return headers.get("content-type", "").partition(";")[0].strip().lower()


@dataclass(frozen=True, slots=True)
class Response:
    """What a URL answered, over plain HTTP or in the browser."""

    url: str
    status: int
    headers: Mapping[str, str]  # names in lower case
    body: bytes
    incomplete: str | None = None  # what the browser knows to be missing, as in `Document.incomplete`
    unfinished: bool = False  # the page never finished loading, so little text means a failure
    more_loads: int = 0  # how often "load more" or scrolling added to the page; see `load_more`
    earlier_bodies: tuple[bytes, ...] = ()  # the pages before this one, where a pager has no URLs

    @property
    def media_type(self) -> str:
        return media_type_of(self.headers)


@dataclass(frozen=True, slots=True)
class RecordOptions:
    kind: RecordKind = "auto"
    selector: str | None = None  # each record's element
    fields: tuple[tuple[str, str], ...] = ()  # a name, and a CSS selector inside that element
    layout: str = ""  # `Records.layout` of the previous page, so that the same list is read on this one


@dataclass(frozen=True, slots=True)
class Records:
    kind: RecordKind
    rows: tuple[Record, ...] = ()
    layout: str = ""  # identifies the list or table among others on the page
    may_load_more: bool = False  # the markup suggests that a browser could load more rows
    more_loads: int = 0  # see `Response.more_loads`
    note: str | None = None


@dataclass(frozen=True, slots=True)
class ExtractOptions:
    content: ContentMode = "main"
    selector: str | None = None
    links: bool = True
    # Listing every link of a page costs time that only site crawls and maps need to spend.
    list_links: bool = False
    records: RecordOptions | None = None  # read the page's records in place of its text


class Link(NamedTuple):
    """A tuple, as pages have hundreds and tuples come back from a worker several times faster."""

    url: str
    text: str = ""
    feed: bool = False
    context: str = ""  # the text beside it that describes its target


@dataclass(frozen=True, slots=True)
class Signals:
    """What an HTML page's markup says about whether its text is the real thing."""

    prose_chars: int = 0  # running text, outside menus, controls and other boilerplate
    label_chars: int = 0  # the short texts and links beside it, which may be a menu that is not marked as one
    scripted: bool = False  # a browser could show more than the markup does
    placeholder: bool = False  # an empty app root, a loading message or a plea for JavaScript
    unfilled: bool = False  # a frame, component or element whose text only a browser fills in
    challenge: bool = False  # a bot check
    login: bool = False  # a sign-in form that is the point of the page
    notice: Notice | None = None  # an error message or consent wall that is the point of the page
    refresh_url: str | None = None  # where a prompt meta refresh leads
    wrapped_url: str | None = None  # the PDF or API description that the page only displays


@dataclass(frozen=True, slots=True)
class Image:
    data: bytes
    media_type: str


@dataclass(frozen=True, slots=True)
class Document:
    markdown: str
    title: str = ""
    links: tuple[Link, ...] = ()  # absolute, in page order, menus included; see `list_links`
    metadata: Mapping[str, str] = field(default_factory=dict)
    anchors: Mapping[str, int] = field(default_factory=dict)  # URL fragment -> offset in `markdown`
    image: Image | None = None  # when the URL is a picture
    signals: Signals | None = None  # None unless the source is HTML
    incomplete: str | None = None  # one sentence on what is known to be missing, and what to try
    next_page_url: str | None = None  # of a list or an article that goes on
    canonical_url: str | None = None  # as the page declares it; see `list_links`
    pages_for_ocr: tuple[int, ...] = ()  # those that OCR has yet to read, from 1; an image is page 1
    picture_pages: tuple[int, ...] = ()  # those among them that have their own text, and a picture to read
    records: Records | None = None  # see `ExtractOptions.records`

    @property
    def is_empty(self) -> bool:
        return not (self.image or self.records or self.markdown.strip())


@dataclass(frozen=True, slots=True)
class Identity:
    """Who is reading. Nothing read under one identity may be shown to another."""

    headers: tuple[tuple[str, str], ...] = field(default=(), repr=False)
    session: str | None = field(default=None, repr=False)

    @property
    def is_anonymous(self) -> bool:
        return not (self.headers or self.session)


@dataclass(frozen=True, slots=True)
class ReadRequest:
    url: str
    extract: ExtractOptions = ExtractOptions()
    prefer_fast: bool = True
    may_render: bool = True
    enhanced: bool = False
    min_content_length: int = DEFAULT_MIN_CONTENT_LENGTH
    wait_for: str | None = None
    headers: tuple[tuple[str, str], ...] = ()  # sent to the URL's own origin only
    max_age_s: float | None = None  # accept a stored copy this old, whatever the site says
    follow_up: bool = False  # another question about a page that may just have been rendered
    paging: bool = False  # a further piece of a page, whose offsets were counted in the stored copy
    # Which of `enhanced`, `headers` and `session` the caller's tool has, so that advice names no other.
    parameters: tuple[str, ...] = ()
    session: str | None = field(default=None, repr=False)  # the id of a login kept by browse_page
    # In the browser: collect every row of virtual lists, and take up to this many more loads of a list,
    # by "load more" or by scrolling. `Response.incomplete` is None only if the list's end was reached.
    load_more: int | None = None

    @property
    def identity(self) -> Identity:
        return Identity(self.headers, self.session)


@dataclass(frozen=True, slots=True)
class Fingerprint:
    """What tells whether a plain HTTP response has changed. Saved sites store it, so new fields need defaults."""

    url: str
    body_hash: str
    conditions: tuple[tuple[str, str], ...]  # the headers of a conditional request
    fresh_for_s: float


@dataclass(frozen=True, slots=True)
class Page:
    """The outcome of one read: a document or an error, never both."""

    url: str
    final_url: str | None = None
    status: int | None = None
    content_type: str | None = None
    method: Method | None = None
    fallback_reason: str | None = None
    document: Document | None = None
    error: CrawlError | None = None
    cached: bool = False
    may_keep: bool = True  # False if the site forbids keeping it for later calls, or it came only in part
    fingerprint: Fingerprint | None = None
    retry_after_s: float | None = None  # how long the site asked us to wait, with an error
    # The links of a page that `selector` did not match, so that a crawl can still go on through it.
    spare_links: tuple[Link, ...] = ()

    @property
    def links(self) -> tuple[Link, ...]:
        return self.document.links if self.document else self.spare_links

    def without_links(self) -> "Page":
        """A page's links can outweigh its text, and only a crawl needs them."""
        return replace(self, document=self.document and replace(self.document, links=()), spare_links=())
