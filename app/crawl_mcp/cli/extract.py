"""`crawl-mcp extract`."""

import csv
import io
import re
from argparse import Namespace
from collections.abc import Sequence

from pydantic_core import to_json

from crawl_mcp.cli.exits import Exit
from crawl_mcp.cli.output import say, say_json, warn
from crawl_mcp.cli.setup import own_services, tool_arguments
from crawl_mcp.crawl.records import extract_records
from crawl_mcp.deadline import Deadline
from crawl_mcp.errors import CrawlError, ErrorCode
from crawl_mcp.models import Record
from crawl_mcp.settings import Settings
from crawl_mcp.tools.extract import ExtractArguments, describe
from crawl_mcp.workers.pool import WorkerPool

# A spreadsheet runs a cell that starts like this, unless it is a plain number.
_FORMULA = re.compile(r"[\s\x00-\x1f\ufeff\"]*[=+\-@＝＋－＠]")
_NUMBER = re.compile(r"[+-]?\d[\d.,]*%?|-")
# Where the list separator is a semicolon or a tab, a spreadsheet starts a new cell after one, even inside quotes.
_FORMULA_AFTER_SEPARATOR = re.compile(r"(?<=[;\t\r\n])(?=[ \"]*(?:[=@]|[+-][^\n]*[(|!]))")


async def run(args: Namespace, settings: Settings, workers: WorkerPool) -> Exit:
    arguments = tool_arguments(ExtractArguments, args, fields=_fields(args.field))
    async with own_services(settings, workers, args.session) as services:
        # No client is waiting to give up, so each page gets the time of a whole call.
        deadline = Deadline(settings.deadline_s * arguments.pages)
        found = await extract_records(services.reader, arguments.request(), arguments.pages, deadline)

    if args.json:
        say_json(describe(found) | {"count": len(found.records), "records": found.records})
    elif found.records:
        say(as_csv(found.records) if args.format == "csv" else as_json_lines(found.records))
    if found.error:
        raise found.error
    next_page = found.next_page_url and f"next_page_url: {found.next_page_url}"
    for remark in filter(None, (*found.notes, found.incomplete, next_page)):
        warn(f"crawl-mcp: {remark}")
    stopped_early = found.incomplete and found.pages_read < arguments.pages
    return Exit.PARTIAL if stopped_early else Exit.OK if found.records else Exit.FAILED


def as_json_lines(records: Sequence[Record]) -> str:
    return "".join(to_json(record).decode() + "\n" for record in records)


def as_csv(records: Sequence[Record]) -> str:
    """A column for every key that any record has. Lists and objects are written as JSON."""
    columns = list(dict.fromkeys(key for record in records for key in record))
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(_cell, columns))
    writer.writerows([_cell(record.get(key)) for key in columns] for record in records)
    return text.getvalue()


def _cell(value: object) -> str:
    text = value if isinstance(value, str) else "" if value is None else to_json(value).decode()
    text = _FORMULA_AFTER_SEPARATOR.sub("'", text)
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def _fields(written: list[str]) -> dict[str, str]:
    pairs = [each.partition("=") for each in written]
    if not all(name.strip() and sign for name, sign, _ in pairs):
        raise CrawlError(ErrorCode.INVALID_ARGUMENT, "Give each --field as NAME=CSS, such as title=h2.")
    return {name.strip(): selector for name, _, selector in pairs}
