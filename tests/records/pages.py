from crawl_mcp.models import ExtractOptions, RecordOptions, Response
from crawl_mcp.records.page import page_records

URL = "https://shop.example/lamps"


def read(body, kind="auto", content_type="text/html; charset=utf-8", url=URL, selector=None, **fields):
    data = body.encode() if isinstance(body, str) else body
    options = ExtractOptions(records=RecordOptions(kind, selector, tuple(fields.items())))
    return page_records(Response(url, 200, {"content-type": content_type}, data), options).records


def rows(*arguments, **named):
    return list(read(*arguments, **named).rows)
