"""extract_data."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import Field

from crawl_mcp.answer.budget import CONTEXT_BUDGET, TRANSPORT_BUDGET, Budget
from crawl_mcp.answer.page_object import Json
from crawl_mcp.crawl.records import Extraction, extract_records
from crawl_mcp.models import ExtractOptions, ReadRequest, Record, RecordKind, RecordOptions
from crawl_mcp.tools.arguments import Arguments
from crawl_mcp.tools.parameters import Headers, Selector, Session, Url
from crawl_mcp.tools.tool import Call, Reply, Tool

MAX_PAGES = 1000
# A call with `offset` reuses the pages of the call before it, so that the records keep their positions.
_REUSE_PAGES_S = 300
# Room for the keys and the sentence that are added once the records are counted.
_CLOSING_BYTES = 300

_Css = Annotated[str, Field(max_length=2000)]


class ExtractArguments(Arguments):
    url: Url
    kind: RecordKind = Field("auto", description="auto picks items, table or product.")
    selector: Selector = Field(None, description="CSS of each record's element.")
    fields: dict[str, _Css] | None = Field(
        None,
        max_length=100,
        description='Name to CSS inside it: {"title":"h2","link":"a@href","tags[]":".tag"}',
    )
    pages: int = Field(
        1, ge=1, le=MAX_PAGES, description="Most pages, load-more clicks or scrolls to follow."
    )
    offset: int = Field(0, ge=0, description="A result's next_offset.")
    max_chars: int | None = Field(
        None, ge=0, description=f"Result size. Unset: {CONTEXT_BUDGET.limit // 1000} KB. 0: up to 500 KB."
    )
    prefer_fast: bool = Field(True, description="false uses the browser.")
    headers: Headers = Field(None, description="Request headers.")
    session: Session = None

    def request(self) -> ReadRequest:
        fields = tuple((self.fields or {}).items())
        return ReadRequest(
            self.url,
            ExtractOptions(records=RecordOptions(self.kind, self.selector, fields)),
            prefer_fast=self.prefer_fast,
            headers=tuple(sorted((self.headers or {}).items())),
            session=self.session,
            max_age_s=_REUSE_PAGES_S if self.offset else None,
        )

    def count_fitting(self, records: Sequence[Record], beside: Json) -> int:
        """How many records from `offset` on fit in a result that also holds `beside`."""
        budgets = [CONTEXT_BUDGET if self.max_chars is None else TRANSPORT_BUDGET]
        rooms = [budget.less(budget.cost(beside) + _CLOSING_BYTES * budget.per_char) for budget in budgets]
        rooms += [Budget(self.max_chars)] if self.max_chars else []
        return min(room.count_fitting(records[self.offset :]) for room in rooms)


def describe(found: Extraction) -> Json:
    """The result, without its records."""
    page = found.first
    always = {"success": not found.error, "url": page.url, "kind": found.kind}
    if found.error:
        return always | {"error": found.error.message, "error_code": found.error.code.value}
    where_they_apply = {
        "final_url": page.final_url != page.url and page.final_url,
        "incomplete": found.incomplete,
        "next_page_url": found.next_page_url,
        "note": " ".join(found.notes),
    }
    progress = {"pages_read": found.pages_read, "complete": not found.incomplete}
    return always | progress | {key: value for key, value in where_they_apply.items() if value}


async def run(args: ExtractArguments, call: Call) -> Reply:
    def is_enough(records: Sequence[Record]) -> bool:
        return args.offset + max(args.count_fitting(records, {}), 1) < len(records)

    found = await extract_records(call.services.reader, args.request(), args.pages, call.deadline, is_enough)
    result = describe(found)
    rest = found.records[args.offset :]
    count = args.count_fitting(found.records, result)
    # A record is never cut, so one that is over the budget goes alone if the transport can carry it.
    count = count or TRANSPORT_BUDGET.less(TRANSPORT_BUDGET.cost(result) + 1000).count_fitting(rest[:1])
    if count < len(rest):
        result |= _continuation(args.offset, count)
    elif found.records and not rest:
        result["note"] = f"`offset` is past the last of the {len(found.records):,} records."
    return Reply(result | {"count": count, "records": rest[:count]})


def _continuation(offset: int, count: int) -> Json:
    next_offset = offset + max(count, 1)
    cause = (
        "More records did not fit."
        if count
        else "This record is too large to send; the command line has no limit."
    )
    return {
        "complete": False,
        "incomplete": f"{cause} Repeat the call with offset={next_offset} for the rest; max_chars=0 fits more.",
        "next_offset": next_offset,
    }


EXTRACT_TOOL = Tool(
    "extract_data",
    "Extract records",
    "Get JSON records from a page, with no LLM: items (a listing, search results, a thread), table (also PDF, "
    "spreadsheet, CSV), product (price, sku, stock) or metadata (JSON-LD, OpenGraph). `complete` says whether the "
    "end was reached.",
    ExtractArguments,
    run,
)
