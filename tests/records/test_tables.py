import csv
import io
from html import escape

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawl_mcp.errors import CrawlError
from tests.records.pages import read, rows

CELLS = st.text("ab,;|\"'<&*_ é灯=1", max_size=8).map(lambda text: " ".join(text.split()))
GRIDS = st.lists(st.tuples(CELLS, CELLS, CELLS).filter(any), min_size=1, max_size=8)


def test_spans_are_repeated_and_stacked_headings_joined():
    table = """<table><caption>Tides</caption>
    <thead><tr><th rowspan=2>Port<th colspan=2>Height<tr><th>Low<th>High</thead>
    <tbody><tr><td rowspan=2>Oban<td>0.4<td>3.9<tr><td colspan=2>n/a<tr><td>Wick<td><td>3.1</tbody></table>"""
    assert rows(table) == [
        {"Port": "Oban", "Height Low": "0.4", "Height High": "3.9"},
        {"Port": "Oban", "Height Low": "n/a", "Height High": "n/a"},
        {"Port": "Wick", "Height Low": "", "Height High": "3.1"},
    ]


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("<tr><th>A<th>A<th><tr><td>1<td>2<td>3", [{"A": "1", "A_2": "2", "column_3": "3"}]),
        ("<tr><th><input type=checkbox><th>A<tr><td><input type=checkbox><td>1", [{"A": "1"}]),
        (
            "<tr><th>Mass<td>2 kg<tr><th>Fuel<td>Oil",
            [{"column_1": "Mass", "column_2": "2 kg"}, {"column_1": "Fuel", "column_2": "Oil"}],
        ),
        ("<tr><td><b>A</b><td><b>B</b><tr><td>1<td>2", [{"A": "1", "B": "2"}]),
        (
            "<tr><th colspan=2>Title<tr><th>A<th>B<tr><td>1<td>2<tr><th>A<th>B<tr><td>1<td>2",
            [{"A": "1", "B": "2"}] * 2,
        ),
        ("<tr><th>A ▲<th><i class=sortpriority>2</i>B<tr><th>x<td>a<br>b", [{"A": "x", "B": "a\nb"}]),
        ("<tr><th>A<th>B</table><table><tr><td>1<td>2", [{"A": "1", "B": "2"}]),
        ("<tr><th>A<th>B<tr><td rowspan=0>1<td>2<tr><td>3", [{"A": "1", "B": "2"}, {"A": "1", "B": "3"}]),
        ("<tr><th>A<th>B<tr><td>1<td>2<tr><th>x<th>y", [{"A": "1", "B": "2"}, {"A": "x", "B": "y"}]),
    ],
)
def test_shapes_of_table(markup, expected):
    assert rows(f"<table>{markup}</table>", "table") == expected


def test_an_aria_grid_is_a_table():
    grid = """<div role=grid><div role=row><div role=columnheader>A</div><div role=columnheader>B</div></div>
    <div role=row><div role=gridcell></div><div role=gridcell>2</div></div></div>"""
    assert rows(grid) == [{"A": "", "B": "2"}]


def test_the_largest_table_is_read_and_the_others_are_named():
    page = "<table id=s><tr><th>Key<th>Sign<tr><td>k<td>s</table><table><tr><th>A<th>B" + "<tr><td>1<td>2" * 5
    found = read(page, "table")
    assert len(found.rows) == 5
    assert "Key, Sign" in found.note
    assert rows(page, selector="#s") == [{"Key": "k", "Sign": "s"}]
    assert len(rows(page, selector="table")) == 6
    assert rows(page, selector="table:not(#s) tr:last-child") == [{"A": "1", "B": "2"}]


def test_huge_spans_cost_no_more_than_their_markup():
    found = rows("<table><tr><th>A<th>B" + "<tr><td colspan=1000 rowspan=999>1<td>2" * 2000, "table")
    assert found == [{"A": "1", "B": "2"}] * 2000


@given(GRIDS, st.sampled_from(",;\t"), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
def test_html_and_csv_give_back_the_cells_that_they_were_made_of(grid, delimiter, encoding):
    expected = [dict(zip("XYZ", row, strict=True)) for row in grid]
    body = "".join("<tr>" + "".join(f"<td>{escape(cell)}" for cell in row) for row in grid)
    assert rows(f"<table><tr><th>X<th>Y<th>Z{body}</table>", "table") == expected
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows(["XYZ", *grid])
    assert rows(text.getvalue().encode(encoding), content_type="text/csv") == expected


def test_csv_is_known_by_its_shape_and_other_text_is_not():
    assert rows('a;b\n1,5;"x\ny"\n', content_type="text/plain") == [{"a": "1,5", "b": "x\ny"}]
    assert rows("Dear keeper, hello.\nThe boat is late.\n", content_type="text/plain") == []
    assert rows("a,b\n1\n1,2,3", content_type="text/csv")[1] == {"a": "1", "b": "2", "column_3": "3"}


def test_no_row_of_a_csv_file_is_lost_to_its_header():
    assert rows("2024-01-05,3.5\n2024-01-06,4\n", content_type="text/csv") == [
        {"column_1": "2024-01-05", "column_2": "3.5"},
        {"column_1": "2024-01-06", "column_2": "4"},
    ]
    assert len(rows("1001,Oban\n1002,Wick", content_type="text/csv")) == 2
    assert rows("size,5,10\nS,1,2", content_type="text/csv") == [{"size": "S", "5": "1", "10": "2"}]
    assert len(rows("# of lamps,Port\nfew,Oban\nmany,Wick", content_type="text/csv")) == 2


def test_a_quote_that_would_swallow_the_rest_of_a_csv_file_is_an_error():
    with pytest.raises(CrawlError, match="quote in row 2 is never closed"):
        read('a,b\n1,"open\n2,x\n3,y\n', content_type="text/csv")
    assert rows('a,b\n1,a 5" wick\n', content_type="text/csv") == [{"a": "1", "b": 'a 5" wick'}]


@pytest.mark.parametrize(
    ("cell", "text"),
    [
        ("10<sup>3</sup>", "10³"),
        ("H<sub>2</sub>O", "H₂O"),
        ("1<sup>st</sup>", "1st"),
        ("12<sup><a href=#note>1</a></sup>", "12¹"),
        ("<del>240</del>200", "~~240~~ 200"),
    ],
)
def test_raised_and_struck_out_text_does_not_run_into_a_number(cell, text):
    assert rows(f"<table><tr><th>A<th>B<tr><td>{cell}<td>x</table>") == [{"A": text, "B": "x"}]


def test_lines_above_a_header_go_to_the_note():
    found = read("Tide report\n# Source: harbour office\n\nport;height\nOban;3,9\n", content_type="text/csv")
    assert found.rows == ({"port": "Oban", "height": "3,9"},)
    assert "Tide report" in found.note
    assert rows("name\nOban\nWick", content_type="text/csv") == [{"name": "Oban"}, {"name": "Wick"}]


def test_tables_of_a_document_are_joined_over_its_pages():
    part = "| Port | 2007 | 2007 |\n|---|---|---|\n| Port | N | % |\n| {} | a\\|b | |\n"
    document = f"{part.format('Oban')}\n<!-- page 2 -->\n\n{part.format('Wick')}"
    assert rows(document, content_type="text/markdown") == [
        {"Port": port, "2007 N": "a|b", "2007 %": ""} for port in ("Oban", "Wick")
    ]


def test_a_sheet_with_a_title_and_merged_headings():
    lines = [
        "| | | |",
        "|---|---|---|",
        "| Report | | |",
        "| Port | Height | |",
        "| | Low | High |",
        "| Oban | 1 | 4 |",
    ]
    sheet = "## January\n\n" + "\n".join(lines)
    assert rows(sheet, content_type="text/markdown") == [
        {"Port": "Oban", "Height Low": "1", "Height High": "4"}
    ]


def test_a_manuals_boxed_notes_do_not_outweigh_its_table():
    notes = "".join(
        f"<div class=note><h3>Note</h3><p>{f'Remark {n} goes on. ' * 20}</p></div>" for n in range(8)
    )
    assert rows(f"<table><tr><th>Type<th>Size<tr><td>int<td>4</table>{notes}") == [
        {"Type": "int", "Size": "4"}
    ]


def test_a_file_has_only_tables():
    with pytest.raises(CrawlError, match="only its tables"):
        read("a,b\n1,2", "product", "text/csv")
