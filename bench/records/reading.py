"""Runs the worker's function on a saved page, with no server."""

from crawl_mcp.models import ExtractOptions, RecordKind, RecordOptions, Records, Response
from crawl_mcp.records.page import page_records


def response_of(html: str, url: str) -> Response:
    return Response(url, 200, {"content-type": "text/html; charset=utf-8"}, html.encode())


def records_of(html: str, url: str, kind: RecordKind) -> Records:
    records = page_records(response_of(html, url), ExtractOptions(records=RecordOptions(kind))).records
    assert records
    return records
