"""Records as a table and as files."""

import csv
import io
import json

from playwright.async_api import expect

from tests.support.site import article


async def test_records_are_a_table_of_text_and_download_whole(playground, site):
    rows = [
        ["North Head", 'Says "hello", twice', "-3"],
        ["灯塔", "=1+1", "12"],
        ["Skerry;=2+2", "<i>unlit</i>", "7"],
    ]
    cells = "".join("<tr>" + "".join(f"<td>{text.replace('<', '&lt;')}" for text in row) for row in rows)
    table = f"<table><thead><tr><th>Light<th>Remark<th>Tide</thead>{cells}</table>"
    await playground.run("extract_data", url=site.page("/", article("Lights", table)))

    await expect(playground.rendered.get_by_role("columnheader")).to_have_text(["Light", "Remark", "Tide"])
    await expect(playground.rendered.get_by_role("cell")).to_have_text([text for row in rows for text in row])
    assert json.loads(await playground.download("Download JSON")) == (await playground.result())["records"]
    rows[1][1], rows[2][0] = "'=1+1", "Skerry;'=2+2"  # A spreadsheet must not run these.
    assert list(csv.reader(io.StringIO(await playground.download("Download CSV"))))[1:] == rows


async def test_records_that_do_not_fit_are_marked_and_lead_on(playground, site):
    cells = "".join(f"<tr><td>Light {n}<td>{n}" for n in range(60))
    url = site.page("/", article("Lights", f"<table><thead><tr><th>Light<th>Range</thead>{cells}</table>"))
    await playground.run("extract_data", url=url, max_chars=1000)
    await expect(playground.verdict).to_have_text("Partial")
    shown = (await playground.result())["count"]
    await playground.button("Next records").click()
    await expect(playground.rendered.get_by_role("cell").first).to_have_text(f"Light {shown}")
