"""What OCR found on a page."""

from dataclasses import dataclass

from crawl_mcp.extract.formats.pdf.lines import Box, Line


@dataclass(frozen=True, slots=True)
class RecognizedPage:
    lines: list[Line]
    rules: list[Box]
    models: str  # those that read it best
    is_illegible: bool = False  # some or all of its text could not be read
