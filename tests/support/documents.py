"""Reads files as the server's workers do, and gives those that LibreOffice and TeX wrote."""

from pathlib import Path
from zipfile import ZipFile

from crawl_mcp.extract.document import extract
from crawl_mcp.models import ExtractOptions, Response

FOLDER = Path(__file__).parents[1] / "extract/documents"


def read(data, **options):
    body = data.encode() if isinstance(data, str) else data
    return extract(Response("https://example.com/a", 200, {}, body), ExtractOptions(**options))


def sample(name):
    with ZipFile(FOLDER / "samples.zip") as samples:
        return samples.read(name)
