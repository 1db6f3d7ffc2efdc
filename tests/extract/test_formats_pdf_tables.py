import random
import re
import textwrap

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.documents import read
from tests.support.pdf import PROSE, lines, pdf, text

FARES = [["Landing", "Opens", "Fare"], ["Reed Bank", "07:00", "1.50"], ["Old Quay", "07:45", "2.20"]]
XS = (72, 220, 300, 380, 460)


def rows(y, cells, xs=XS, step=14, **style):
    return "".join(
        text(x, y - step * number, cell, **style)
        for number, row in enumerate(cells)
        for x, cell in zip(xs, row, strict=False)
        if cell
    )


def rule(left, bottom, right, top):
    return f"{left} {bottom} m {right} {top} l S\n"


def tables(*pages):
    return [
        [[cell.strip() for cell in row.split("|")[1:-1]] for row in table.splitlines() if "---" not in row]
        for table in re.findall(r"(?m)(?:^\|.*\n?)+", read(pdf(*pages)).markdown)
    ]


def test_each_link_in_a_table_stays_in_its_own_cell():
    cells = [["Year", "Report", "Annex"], ["2023", "PDF", "PDF"], ["2024", "PDF", "none yet"]]
    boxes = {"report": "218 683 245 697", "annex": "298 683 325 697"}
    links = "".join(
        f"<</Subtype/Link/Rect[{box}]/A<</S/URI/URI(https://a.org/{name})>>>>" for name, box in boxes.items()
    )
    data = pdf(rows(700, cells), page_extra=f"/Annots[{links}]")
    assert (
        "| 2023 | [PDF](https://a.org/report) | [PDF](https://a.org/annex) |\n| 2024 | PDF |"
        in read(data).markdown
    )
    assert "| 2023 | PDF | PDF |" in read(data, links=False).markdown


def test_a_statistical_table_with_three_rules():
    page = lines(760) + text(72, 706, "Table 3. Crossings by landing", font="B")
    page += (
        "".join(rule(70, y, 520, y) for y in (700, 650, 574))
        + rule(218, 684, 350, 684)
        + rule(378, 684, 520, 684)
    )
    page += text(270, 688, "2023") + text(430, 688, "2024")
    page += rows(670, [["", "", "Share of", "", "Share of"], ["Landing", "Trips", "total", "Trips", "total"]])
    page += rows(636, [["North bank"]], font="B")
    body = [
        ["Reed Bank ....................", "1,204", "40.1", "998", "(NA)"],
        ["Steps of the mill and"],
        ["   the weir ......................", "310", "10.3", "402", "12.0"],
        ["Old Quay . . . . . . . . . .", "", "-", "77", "2.5"],
    ]
    page += rows(622, body) + text(72, 562, "NOTE: Shares are rounded.", size=8)
    assert tables(page) == [
        [
            ["Landing", "2023", "2023", "2024", "2024"],
            ["Landing", "Trips", "Share of total", "Trips", "Share of total"],
            ["North bank", "", "", "", ""],
            ["Reed Bank", "1,204", "40.1", "998", "(NA)"],
            ["Steps of the mill and the weir", "310", "10.3", "402", "12.0"],
            ["Old Quay", "", "-", "77", "2.5"],
        ]
    ]
    assert read(pdf(page)).markdown.endswith("|\n\nNOTE: Shares are rounded.")


def test_a_grid_joins_wrapped_lines_and_repeats_merged_cells():
    page = "".join(rule(x, 620, x, 712) for x in (68, 216, 296, 376))
    page += "".join(rule(68, y, 376, y) for y in (712, 694, 640, 620)) + rule(216, 660, 376, 660)
    page += rows(699, [["Bank", "Landing", "Fare"]]) + text(72, 664, "North")
    page += rows(680, [["", "Reed", "2"], ["", "Bank"]]) + rows(
        646, [["", "Mill", "3"], ["South", "Quay", "4"]], step=20
    )
    assert tables(page) == [
        [
            ["Bank", "Landing", "Fare"],
            ["North", "Reed Bank", "2"],
            ["North", "Mill", "3"],
            ["South", "Quay", "4"],
        ]
    ]


@pytest.mark.parametrize("matrix", ["0 1 -1 0 792 0", "0 -1 1 0 -300 700", "-1 0 0 -1 612 1000"])
def test_a_turned_table_on_an_upright_page(matrix):
    assert tables(f"{lines(760)}q {matrix} cm {rows(600, FARES)} Q") == [FARES]


def test_turned_headings():
    turned = "".join(
        f"BT /R 11 Tf 0 1 -1 0 {x} 698 Tm ({name}) Tj ET\n" for x, name in ((235, "Opens"), (315, "Fare"))
    )
    assert tables(text(72, 698, "Landing") + turned + rows(684, FARES[1:])) == [FARES]


def test_a_table_written_column_by_column():
    assert tables("".join(lines(700, column, x) for x, *column in zip(XS, *FARES, strict=False))) == [FARES]


def test_a_table_beside_a_column_of_prose():
    page = rows(700, FARES, (30, 120, 180)) + lines(728, [row.lower() for row in PROSE * 3], x=250)
    assert tables(page) == [FARES]


def test_a_typed_table():
    typed = ["Landing     2023   2024", "-" * 23, "Reed Bank   1204    998", "Old Quay     310     77"]
    assert tables(lines(700, typed, font="M")) == [
        [["Landing", "2023", "2024"], ["Reed Bank", "1204", "998"], ["Old Quay", "310", "77"]]
    ]


def test_a_table_that_goes_on_over_a_page_repeats_its_header():
    more = [["Weir", "08:00", "3.00"], ["Ford", "08:30", "3.40"]]
    first = rows(100, FARES[:1], font="B") + rows(86, FARES[1:])
    assert tables(first, rows(720, more)) == [FARES, [FARES[0], *more]]


CONTENTS = [
    [f"{title} . . . . . . . . . . . .", page]
    for title, page in (("Dusk", "1"), ("Night", "4"), ("Dawn", "9"))
]
BARS = "0.5 g " + "".join(f"150 {698 - 14 * row} {40 + 25 * row} 9 re f " for row in range(5)) + "0 g "


@pytest.mark.parametrize(
    "page",
    [
        rows(700, CONTENTS),
        rows(700, [[f"{number}.", row] for number, row in enumerate(PROSE, 1)], (72, 100)),
        rows(700, [[f"x{number} <- f(1)", "# a remark"] for number in range(4)], font="M"),
        BARS
        + rows(
            700, [[name, str(10 * len(name))] for name in ("Weir", "Ford", "Mill", "Quay", "Gate")], (72, 320)
        ),
    ],
    ids=["contents", "list", "code", "chart"],
)
def test_what_only_lines_up_is_no_table(page):
    assert tables(page) == []


@settings(max_examples=60, derandomize=True)
@given(st.integers(3, 9), st.integers(3, 5), st.booleans(), st.randoms(use_true_random=False))
def test_a_table_of_numbers_is_the_same_in_any_written_order(height, width, is_ruled, chance):
    cells = [[f"Row{row}", *(f"{row}.{column}1" for column in range(1, width))] for row in range(height)]
    cells[0] = [f"Head{column}" for column in range(width)]
    pieces = rows(700, cells).splitlines(keepends=True)
    chance.shuffle(pieces)
    rules = [rule(68, 711 - 14 * row, 540, 711 - 14 * row) for row in range(height + 1)]
    assert tables("".join(pieces + rules * is_ruled)) == [cells]


def test_the_labels_of_a_map_are_kept_and_make_no_table():
    chance = random.Random(1)
    page = "".join(
        text(chance.uniform(0, 580), chance.uniform(0, 780), f"w{number}x", 2) for number in range(3000)
    )
    markdown = read(pdf(page)).markdown
    assert len(re.findall(r"w\d+x", markdown)) == 3000 and markdown.count("\n|") < 50


STORY = textwrap.wrap(" ".join(PROSE * 3), 34)


def test_a_table_between_columns_of_text_that_are_written_straight_across():
    middle = [*FARES, ["Mill Steps", "08:10", "3.00"]]
    page = "".join(
        text(40, y, words, 9)
        + rows(y, middle[at - 3 : at - 2] if at > 2 else [], (220, 290, 340), size=9)
        + text(400, y, words, 9)
        for at, words in enumerate(STORY)
        for y in [700 - 11 * at]
    )
    assert tables(page) == [middle]
    assert " ".join(read(pdf(page)).markdown.split()).count(" ".join(PROSE * 3)) == 2


def test_the_page_header_and_footer_are_no_rows():
    page = (
        text(72, 732, "Ferry accounts")
        + text(300, 732, "17")
        + rows(700, FARES)
        + rows(640, [["- 17 -", "May", "Draft"]])
    )
    assert tables(page) == [FARES]


def test_a_long_label_and_a_wide_gap_do_not_end_a_table_before_its_closing_rule():
    label = "Landings that are served only when the river is above its summer mark"
    page = "".join(rule(70, y, 400, y) for y in (712, 696, 580)) + rows(700, FARES) + text(72, 620, label, 10)
    assert tables(page + rows(600, FARES[1:])) == [[*FARES, [label, "", ""], *FARES[1:]]]


def test_tables_with_titles_but_no_numbers_stay_apart():
    def table(y):
        return (
            text(72, y + 17, "Summer")
            + "".join(rule(70, y + dy, 400, y + dy) for dy in (12, -4, -32))
            + rows(y, FARES)
        )

    assert tables(table(700) + table(636)) == [FARES, FARES]


def test_rows_of_text_in_a_frame_with_one_rule_stay_apart():
    cells = [["Landing", "Notice"], ["Reed Bank", "Closed in floods"], ["Old Quay", "Steps are wet"]]
    frame = "70 666 300 46 re S\n" + rule(70, 696, 370, 696) + rule(215, 666, 215, 712)
    assert tables(frame + rows(700, cells)) == [cells]


def test_upright_rules_that_are_drawn_with_a_wide_pen():
    cells = [["Landing", "Notice"], ["Reed Bank", "Closed"], ["Old Quay", "Wet"]]
    frame = "".join(rule(70, y, 300, y) for y in (712, 696, 682, 668)) + "44 w "
    frame += "".join(rule(x, 690, x + 0.5, 690) for x in (70, 129, 300))
    assert tables(f"q {frame} Q\n" + rows(700, cells, (72, 131))) == [cells]


@pytest.mark.parametrize(
    "cells",
    [
        [["S(t)", "=", "B(t) M(t)", "(4)"], ["M(t)", "=", "var y", "(5)"], ["B(t)", "=", "2 M(t)", "(6)"]],
        [["anchors, 4", "keels, 12, 30"], ["buoys, 17", "locks, 9"], ["cleats, 2", "masts, 21"]],
    ],
    ids=["equations", "index"],
)
def test_what_is_only_aligned_is_no_table(cells):
    assert tables(rows(700, cells)) == []


def test_text_with_gaps_beyond_the_rules_of_a_table_is_no_part_of_it():
    page = "".join(rule(70, y, 340, y) for y in (712, 696, 668)) + rows(700, FARES)
    page += rows(720, [["5.1 Summer", "timetable and fares of the river ferries, as agreed"]])
    page += rows(654, [["Dogs go free.", "Bicycles cost half the fare of the person who brings them"]])
    assert tables(page) == [FARES]


def test_wider_steps_divide_rows_whose_cells_stand_at_the_bottom():
    cells = [
        [label, fare, "Steps are wet Mind them"] for label, _, fare in [*FARES[1:], ["Mill", "", "3.00"]]
    ]
    page = rows(720, [["Landing", "Fare", "Notice"]], font="B")
    for at, (label, fare, _) in enumerate(cells):
        page += rows(700 - 32 * at, [["", "", "Steps are wet"], [label, fare, "Mind them"]], step=12)
    assert tables(page) == [[["Landing", "Fare", "Notice"], *cells]]
