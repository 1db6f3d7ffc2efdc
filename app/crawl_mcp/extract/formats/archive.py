"""A ZIP file that is no document becomes a list of its files. Nothing is unpacked."""

from io import BytesIO
from zipfile import BadZipFile, ZipFile, ZipInfo

from crawl_mcp.extract.formats.blocks import markdown_table
from crawl_mcp.extract.formats.failures import damaged
from crawl_mcp.models import Document

MAX_LISTED = 20_000

_UTF8_NAME = 0x800


def read_archive(data: bytes) -> Document:
    try:
        files = [entry for entry in ZipFile(BytesIO(data)).infolist() if not entry.is_dir()]
    except (BadZipFile, NotImplementedError, ValueError, IndexError):
        raise damaged("ZIP file") from None
    names = {entry.filename for entry in files}
    if "[Content_Types].xml" in names and "_rels/.rels" not in names:
        raise damaged("Office file")
    summary = (
        f"ZIP archive of {len(files):,} file{'s' * (len(files) != 1)}, "
        f"{sum(entry.file_size for entry in files):,} bytes unpacked. Their contents were not read."
    )
    rows = [
        [_name(entry), str(entry.file_size), "{}-{:02}-{:02}".format(*entry.date_time)]
        for entry in files[:MAX_LISTED]
    ]
    return Document(
        markdown=f"{summary}\n\n{markdown_table([['File', 'Bytes', 'Modified'], *rows])}"
        if rows
        else summary,
        incomplete=f"Only the first {MAX_LISTED:,} files are listed." if len(files) > MAX_LISTED else None,
    )


def _name(entry: ZipInfo) -> str:
    name = entry.filename
    if not entry.flag_bits & _UTF8_NAME:
        # Most programs write UTF-8 without setting the flag that says so.
        name = name.encode("cp437", "replace").decode(errors="replace")
    return " ".join(name.split())
