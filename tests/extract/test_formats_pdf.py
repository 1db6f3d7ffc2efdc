import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crawl_mcp.errors import CrawlError
from tests.support.documents import FOLDER, read, sample
from tests.support.pdf import PROSE, SCAN, lines, pdf, text


def test_structure_markers_and_metadata():
    first = text(72, 720, "The Light", 24, "B") + text(72, 680, "Duties", 16, "B") + lines(650)
    first += lines(590, ["• Trim the wick", "• Wind the clock"])
    second = (
        text(72, 720, "Stores", font="B") + lines(700) + lines(640, ["if dark:", "    light(2)"], font="M")
    )
    info = ("Info", "<</Title(A Keeper's Manual)/Author(Harbour Office)/CreationDate(D:20240115103000Z)>>")
    document = read(pdf(first, second, trailer=info))
    prose = " ".join(PROSE)
    assert document.markdown == (
        f"<!-- page 1 -->\n\n# The Light\n\n## Duties\n\n{prose}\n\n- Trim the wick\n- Wind the clock\n\n"
        f"<!-- page 2 -->\n\n### Stores\n\n{prose}\n\n```\nif dark:\n    light(2)\n```"
    )
    assert document.markdown[document.anchors["page=2"] :].startswith("<!-- page 2 -->")
    assert document.title == "A Keeper's Manual"
    assert document.metadata == {"author": "Harbour Office", "published": "2024-01-15"}


def test_bookmarks_name_headings_that_type_does_not_show():
    outline = "/Outlines<</First<</Title(Part)/First<</Title(Night watch)/Dest[3 0 R/Fit]>>>>>>"
    assert (
        "\n## Night watch\n" in read(pdf(text(72, 720, "Night watch") + lines(690), catalog=outline)).markdown
    )


LEFT = [f"the western column runs on in line {number} of" for number in range(6)]
RIGHT = [f"the eastern column follows with line {number} and" for number in range(6)]


@pytest.mark.parametrize(
    "page",
    [
        lines(700, LEFT) + lines(700, RIGHT, x=320),
        lines(700, RIGHT, x=320) + lines(700, LEFT),
        "".join(
            text(72, 700 - 14 * row, LEFT[row]) + text(320, 700 - 14 * row, RIGHT[row]) for row in range(6)
        ),
        lines(400, RIGHT) + lines(700, LEFT),
        f"0 1 -1 0 792 0 cm {lines(700, LEFT)}{lines(560, RIGHT)}",
    ],
    ids=["by column", "right first", "row by row", "bottom first", "turned"],
)
def test_reading_order_whatever_the_written_order(page):
    assert " ".join(read(pdf(page)).markdown.split()) == " ".join(["<!-- page 1 -->", *LEFT, *RIGHT])


def test_a_table_with_a_wrapped_an_empty_and_a_piped_cell():
    cells = [
        *[(72, 700, "Item"), (200, 700, "Use"), (400, 700, "Cost")],
        *[(72, 680, "Oil"), (200, 680, "Feeds the lamp"), (200, 667, "all night"), (400, 680, "-4.50")],
        *[(72, 648, "Wick"), (400, 648, "2")],
        *[(72, 628, "Rag"), (200, 628, "lens|brass"), (400, 628, "1")],
    ]
    markdown = read(pdf("".join(text(*cell) for cell in cells) + lines(600))).markdown
    assert markdown.endswith(
        "| Item | Use | Cost |\n| --- | --- | --- |\n| Oil | Feeds the lamp all night | -4.50 |\n"
        f"| Wick |  | 2 |\n| Rag | lens\\|brass | 1 |\n\n{' '.join(PROSE)}"
    )


def test_running_lines_go_but_changing_figures_stay():
    totals = (310, 95, 742, 18)
    pages = [
        text(72, 760, f"Harbour report, page {number}") + lines(700) + text(72, 60, f"Total {total}")
        for number, total in enumerate(totals, 1)
    ]
    markdown = read(pdf(*pages)).markdown
    assert markdown.count("Harbour report") == 1
    assert all(f"Total {total}" in markdown for total in totals)


def test_words_survive_hyphens_superscripts_and_markup():
    rows = [
        "A well-known tower stands on the rocky head-",
        "land, and its keeper is likewise quite well-",
        "known.",
    ]
    power = "BT /R 11 Tf 72 600 Td (It gives 10) Tj /R 7 Tf 4 Ts (6) Tj /R 11 Tf 0 Ts ( candela.) Tj ET\n"
    markdown = read(pdf(lines(700, rows) + power + text(72, 560, "# of ships"))).markdown
    assert "rocky headland, and its keeper is likewise quite well-known." in markdown
    assert "It gives 10⁶ candela." in markdown and "\n\\# of ships" in markdown


def test_links_are_kept_dropped_or_listed():
    link = "/Annots[<</Subtype/Link/Rect[72 595 130 612]/A<</S/URI/URI(https://example.com/tides)>>>>]"
    data = pdf(lines(700) + text(72, 600, "Tide tables"), page_extra=link)
    assert "[Tide tables](https://example.com/tides)" in read(data).markdown
    plain = read(data, links=False, list_links=True)
    assert plain.markdown.endswith("\nTide tables") and plain.links[0].url == "https://example.com/tides"


def test_scanned_pages_are_left_to_ocr_and_a_text_layer_is_read():
    document = read(
        pdf(lines(700), SCAN, SCAN, "", SCAN + text(72, 20, "Copy 7"), f"{SCAN}3 Tr {lines(700)}")
    )
    assert document.pages_for_ocr == (2, 3, 5) and "<!-- page 3: not read -->" in document.markdown
    assert document.markdown[document.anchors["page=6"] :] == f"<!-- page 6 -->\n\n{' '.join(PROSE)}"


LOCK = ("Encrypt", f"<</Filter/Standard/V 1/R 2/P -4/O<{'ab' * 32}>/U<{'cd' * 32}>>>")


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (pdf(lines(700), trailer=LOCK), "encrypted"),
        (pdf(lines(700))[:60], "damaged"),
        (pdf(*[""] * 5001), "limit of 5,000"),
    ],
    ids=["encrypted", "damaged", "too long"],
)
def test_an_unreadable_file_says_why(data, cause):
    with pytest.raises(CrawlError, match=cause):
        read(data)


@pytest.mark.parametrize("label", ["application/pdf", "application/octet-stream", "text/html", "text/plain"])
async def test_a_pdf_is_read_under_any_label(server, site, label):
    headers = {"Content-Disposition": "attachment; filename=a.bin"}
    page = await server.read(site.page("/a", b"\nNotice: x\n" + pdf(lines(700)), label, headers=headers))
    assert PROSE[0] in page["markdown"] and page["method"] == "fast_extract"


@settings(max_examples=150)
@given(
    st.lists(
        st.tuples(
            st.integers(0, 5), st.sampled_from([8, 11, 11, 18]), st.sampled_from("RRBM"), st.integers(0, 12)
        ),
        min_size=1,
        max_size=40,
        unique_by=lambda place: (place[0], place[3]),
    )
)
def test_no_layout_loses_or_repeats_a_word(places):
    page = "".join(
        text(40 + 90 * column, 700 - 16 * row, f"w{number}x", size, font)
        for number, (column, size, font, row) in enumerate(places)
    )
    assert sorted(map(int, re.findall(r"w(\d+)x", read(pdf(page)).markdown))) == list(range(len(places)))


def test_accents_that_tex_draws_apart_rejoin_their_letters():
    markdown = read(sample("accents.pdf")).markdown
    assert "Erdős met Gödel at the café of the École, with Dvořák, François, naïve Åsa and Peña." in markdown
    assert "a^b ~c" in markdown


def test_right_to_left_text_is_in_reading_order():
    markdown = read(sample("right-to-left.pdf")).markdown
    source = (FOLDER / "sources/right-to-left.html").read_text()
    sentences = re.findall('<p dir="rtl">(.*)</p>', source)
    assert len(sentences) == 3 and all(sentence in markdown for sentence in sentences)
    assert "| المرسى | السعر |\n| --- | --- |\n| الميناء القديم | 12 |" in markdown


@pytest.mark.parametrize("has_index", [True, False])
def test_a_filled_form_and_its_comments(has_index):
    fields = [
        "/FT/Tx/T(name)/V(Grey Heron)/Rect[160 695 300 712]",
        "/FT/Btn/T(a)/V/Yes/AS/Yes/AP<</N<</Yes 4 0 R>>>>/Rect[56 666 68 680]",
        "/FT/Btn/T(b)/V/Off/AS/Off/Rect[56 636 68 650]",
        "/FT/Tx/T(why)/V(For the winter)/Rect[72 560 400 600]",
        "/FT/Tx/T(unseen)/V(internal)/F 2/Rect[72 500 400 520]",
    ]
    note = "<</Subtype/Text/T(Clerk)/Contents(Fee paid)/Rect[400 700 420 720]>>"
    annotations = "".join(f"<</Subtype/Widget{field}>>" for field in fields)
    page = (
        text(72, 700, "Boat name:")
        + text(72, 670, "Sail")
        + text(72, 640, "Motor")
        + text(72, 610, "Reason:")
    )
    data = pdf(page, page_extra=f"/Annots[{annotations}{note}]", catalog="/AcroForm<</Fields[]>>" * has_index)
    assert " ".join(read(data).markdown.split()) == (
        "<!-- page 1 --> Boat name: Grey Heron [x] Sail [ ] Motor Reason: For the winter > Comment by Clerk: Fee paid"
    )


def test_damage_is_reported_and_a_blank_page_is_not():
    whole = pdf(lines(700), "", lines(600))
    assert read(whole).incomplete is None

    cut = read(whole[: whole.rindex(b"8 0 obj")] + b"trailer<</Root 1 0 R>>")
    assert PROSE[0] in cut.markdown and "<!-- page 3: not read -->" in cut.markdown
    assert "damaged" in cut.incomplete

    spoiled = "xœ" + "ÿ" * 40  # a zlib header, and no valid block
    first = pdf(lines(700), spoiled, filtered=[2])
    assert "damaged, and page 2 could not be read" in read(first).incomplete
    with pytest.raises(CrawlError, match="damaged"):
        read(pdf(spoiled, filtered=[1]))


def test_a_font_that_does_not_map_to_text_is_left_to_ocr():
    inner = "<</Subtype/CIDFontType2/BaseFont/X>>"
    font = f"<</Type/Font/Subtype/Type0/BaseFont/X/Encoding/Identity-H/DescendantFonts[{inner}]>>"
    glyphs = "".join(f"{ord(char) - 29:04x}" for char in PROSE[0])
    assert read(pdf(f"BT /X 11 Tf 72 700 Td <{glyphs}> Tj ET", fonts=f"/X{font}")).pages_for_ocr == (1,)


@pytest.mark.parametrize("has_bookmarks", [True, False])
def test_each_entry_of_a_reference_manual_has_its_own_heading(has_bookmarks):
    def entry(y, name, title):
        rules = "".join(f"72 {height} 450 0.4 re f\n" for height in (y + 16, y - 10))
        return (
            rules
            + text(80, y, name, font="M")
            + text(200, y, title)
            + text(72, y - 35, "Description", font="B")
            + lines(y - 55)
        )

    names = [f"sort{letter}" for letter in "ABCDEFG"]
    pages = [
        text(72, 760, str(number)) + text(480, 760, name) + lines(720) + entry(600, name, "Put in Order")
        for number, name in enumerate(names, 1)
    ]
    outline = ""
    for number, name in reversed(list(enumerate(names))):
        outline = f"<</Title({name})/Dest[{3 + 2 * number} 0 R/Fit]{outline and f'/Next{outline}'}>>"
    markdown = read(pdf(*pages, catalog=f"/Outlines<</First{outline}>>" * has_bookmarks)).markdown
    assert re.findall(r".*sort[A-G].*", markdown) == [f"# {name} Put in Order" for name in names]
