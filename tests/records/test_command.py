import asyncio
import csv
import io
import json

from hypothesis import given
from hypothesis import strategies as st

from crawl_mcp.cli.extract import as_csv
from tests.support.server import COMMAND, environment

TABLE = "<table><tr><th>Name<th>=Sum<tr><td>=cmd|' /C calc'!A0<td>-1.5<tr><td>灯, \"lit\"<td></table>"


async def extract(*arguments):
    process = await asyncio.create_subprocess_exec(
        *COMMAND,
        "extract",
        *arguments,
        env=environment(),
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.PIPE,
    )
    out, error = await process.communicate()
    return process.returncode, out.decode(), error.decode()


async def test_csv_holds_no_formula(site):
    status, out, _ = await extract(site.page("/", TABLE), "--format", "csv")
    assert status == 0
    assert list(csv.reader(io.StringIO(out))) == [
        ["Name", "'=Sum"],
        ["'=cmd|' /C calc'!A0", "-1.5"],
        ['灯, "lit"', ""],
    ]


async def test_json_lines_are_printed_even_if_a_later_page_fails(site):
    url = site.page("/", TABLE + "<a href='?page=2' hidden></a><link rel=next href=/gone>")
    status, out, error = await extract(url, "--pages", "3", "--selector", "tr:has(td)", "--field", "name=td")
    assert status == 3
    assert [json.loads(line) for line in out.splitlines()] == [
        {"name": "=cmd|' /C calc'!A0"},
        {"name": '灯, "lit"'},
    ]
    assert "404" in error


@given(st.text('=+-@ \t\r\n;,"a1(', max_size=10), st.sampled_from(",;\t"))
def test_no_cell_starts_a_formula_whichever_separator_a_spreadsheet_assumes(text, separator):
    for row in csv.reader(io.StringIO(as_csv([{"a": "x", "b": text}]), newline=""), delimiter=separator):
        for cell in map(str.lstrip, row):
            assert not cell.startswith(("=", "@"))
            assert not (cell.startswith(("+", "-")) and "(" in cell)
