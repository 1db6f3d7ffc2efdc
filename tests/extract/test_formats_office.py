import random
import re
from contextlib import suppress
from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawl_mcp.errors import CrawlError
from crawl_mcp.extract.formats.office.shape_order import Place, reading_order
from tests.support.documents import read, sample

OOXML = "http://schemas.openxmlformats.org"
RELATION = f"{OOXML}/officeDocument/2006/relationships"
DC = 'xmlns:dc="http://purl.org/dc/elements/1.1/"'


def archive(parts):
    with ZipFile(buffer := BytesIO(), "w", ZIP_DEFLATED, compresslevel=1) as file:
        for name, content in parts.items():
            file.writestr(name, content)
    return buffer.getvalue()


def relations(*pairs):
    listed = "".join(
        f'<Relationship Id="r{number}" Type="{RELATION}/{kind}" Target="{target}"'
        + (' TargetMode="External"/>' if kind == "hyperlink" else "/>")
        for number, (kind, target) in enumerate(pairs, 1)
    )
    return f'<Relationships xmlns="{OOXML}/package/2006/relationships">{listed}</Relationships>'


def package(main, content, related, others):
    folder, name = main.split("/")
    return archive(
        {
            "[Content_Types].xml": f'<Types xmlns="{OOXML}/package/2006/content-types"/>',
            "_rels/.rels": relations(("officeDocument", main)),
            main: content,
            f"{folder}/_rels/{name}.rels": relations(*related),
            **others,
        }
    )


def docx(body=None, related=(), **others):
    def run(text):
        return f"<w:r><w:t>{text}</w:t></w:r>"

    def row(*cells):
        return f"<w:tr>{''.join(f'<w:tc><w:p>{run(cell)}</w:p></w:tc>' for cell in cells)}</w:tr>"

    body = body or (
        f'<w:p><w:pPr><w:outlineLvl w:val="0"/></w:pPr>{run("Duties")}</w:p>'
        f'<w:p><w:hyperlink r:id="r1">{run("潮汐表")}</w:hyperlink></w:p>'
        f"<w:tbl>{row('Item', 'Cost')}{row('Oil', '4')}</w:tbl>"
    )
    names = f'xmlns:w="{OOXML}/wordprocessingml/2006/main" xmlns:r="{RELATION}"'
    core = f"<core {DC}><dc:title>Manual</dc:title><dc:creator>Harbour Office</dc:creator></core>"
    return package(
        "word/document.xml",
        f"<w:document {names}><w:body>{body}</w:body></w:document>",
        [("hyperlink", "https://example.com/tides"), *related],
        {"docProps/core.xml": core, **others},
    )


def pptx(*slides):
    names = f'xmlns:p="{OOXML}/presentationml/2006/main" xmlns:a="{OOXML}/drawingml/2006/main" xmlns:r="{RELATION}"'

    def shape(text, role=""):
        words = f"<p:txBody><a:p><a:r><a:t>{text}</a:t></a:r></a:p></p:txBody>"
        return f"<p:sp><p:nvSpPr><p:nvPr>{role}</p:nvPr></p:nvSpPr>{words}</p:sp>" if text else ""

    title_role = '<p:ph type="title"/>'
    parts = {
        f"ppt/slides/slide{number}.xml": f"<p:sld {names}><p:cSld><p:spTree>"
        f"{shape(title, title_role)}{shape(body)}</p:spTree></p:cSld></p:sld>"
        for number, (title, body) in enumerate(slides, 1)
    }
    ids = "".join(f'<p:sldId id="{255 + number}" r:id="r{number}"/>' for number in range(1, len(slides) + 1))
    return package(
        "ppt/presentation.xml",
        f"<p:presentation {names}><p:sldIdLst>{ids}</p:sldIdLst></p:presentation>",
        [("slide", name.removeprefix("ppt/")) for name in parts],
        parts,
    )


def xlsx(rows=None):
    names = f'xmlns="{OOXML}/spreadsheetml/2006/main" xmlns:r="{RELATION}"'
    sheet = (
        f'<worksheet {names}><sheetData><row r="1"><c r="A1" t="inlineStr"><is><t>Cost</t></is></c></row>'
        '<row r="2"><c r="A2"><f>2+2.5</f><v>4.5</v></c></row></sheetData></worksheet>'
    )
    sheet = (rows and f"<worksheet {names}><sheetData>{rows}</sheetData></worksheet>") or sheet
    sheets = '<sheet name="Spring" sheetId="1" r:id="r1"/><sheet name="Autumn" sheetId="2" r:id="r2"/>'
    return package(
        "xl/workbook.xml",
        f"<workbook {names}><sheets>{sheets}</sheets></workbook>",
        [("worksheet", "a.xml"), ("worksheet", "b.xml")],
        {"xl/a.xml": sheet, "xl/b.xml": sheet},
    )


def epub(**others):
    page = '<html xmlns="http://www.w3.org/1999/xhtml"><body>{}</body></html>'.format
    items = "".join(
        f'<item id="{name}" href="{name}.xhtml" media-type="application/xhtml+xml"/>' for name in "ab"
    )
    return archive(
        {
            "mimetype": "application/epub+zip",
            "META-INF/container.xml": '<container xmlns="urn:oasis:names:tc:opendocument:xmlns:container">'
            '<rootfiles><rootfile full-path="book.opf"/></rootfiles></container>',
            "book.opf": f'<package xmlns="http://www.idpf.org/2007/opf" {DC}><metadata><dc:title>Lights</dc:title>'
            f"<dc:language>en</dc:language></metadata><manifest>{items}</manifest>"
            '<spine><itemref idref="b"/><itemref idref="a"/></spine></package>',
            "a.xhtml": page('<h2>Dawn</h2><p id="end">The lamp goes out.</p>'),
            "b.xhtml": page('<h2>Dusk</h2><p>It burns <a href="a.xhtml#end">until dawn</a>.</p>'),
            **others,
        }
    )


def test_docx():
    document = read(docx())
    assert document.markdown.startswith("# Duties\n\n[潮汐表](https://example.com/tides)\n\n|")
    assert "| Oil | 4 |" in document.markdown
    assert (document.title, document.metadata) == ("Manual", {"author": "Harbour Office"})
    plain = read(docx(), links=False, list_links=True)
    assert "\n潮汐表\n" in plain.markdown and plain.links[0].url == "https://example.com/tides"


def test_every_slide_is_marked_even_without_a_title():
    document = read(pptx(("Dusk", "Light it"), ("", ""), ("", "Watch it"), ("Dawn", "")))
    assert document.markdown == (
        "<!-- slide 1 -->\n\n## Dusk\n\nLight it\n\n<!-- slide 2 -->\n\n"
        "<!-- slide 3 -->\n\nWatch it\n\n<!-- slide 4 -->\n\n## Dawn"
    )
    assert document.markdown[document.anchors["slide=4"] :].startswith("<!-- slide 4")


def test_every_sheet_is_a_table_of_values():
    table = "| Cost |\n| --- |\n| 4.5 |"
    assert read(xlsx()).markdown == f"## Spring\n\n{table}\n\n## Autumn\n\n{table}"


def test_a_book_keeps_ticks_and_formulas_after_an_element_that_closes_itself():
    body = '<script src="a.js"/><ul><li><input type="checkbox" checked=""/>Oil</li></ul>'
    body += '<p><span class="math">\\(x^2\\)</span></p>'
    page = f'<html xmlns="http://www.w3.org/1999/xhtml"><head><title/></head><body>{body}</body></html>'
    assert read(epub(**{"a.xhtml": page})).markdown.endswith("- [x] Oil\n\n$x^2$")


def test_a_book_reads_in_spine_order():
    document = read(epub())
    assert document.markdown == "# Lights\n\n## Dusk\n\nIt burns until dawn.\n\n## Dawn\n\nThe lamp goes out."
    assert (document.title, document.metadata) == ("Lights", {"language": "en"})


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: docx()[:300], "damaged"),
        (lambda: docx("<w:p/>"), "no text"),
        (pptx, "no text"),
        (lambda: pptx(("", "")), "no text"),
        (lambda: b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + "EncryptedPackage".encode("utf-16-le"), "encrypted"),
        (lambda: epub(**{"META-INF/encryption.xml": '<CipherReference URI="a.xhtml"/>'}), "encrypted"),
        (lambda: docx(**dict.fromkeys(map(str, range(26)), bytes(10**7))), "limit of 250 MB"),
        (lambda: docx("<w:sdt>" * 5000 + "</w:sdt>" * 5000), "limit"),
    ],
)
def test_an_unreadable_file_says_why(make, cause):
    with pytest.raises(CrawlError, match=cause):
        read(make())


async def test_a_forced_download_is_read_even_when_the_browser_is_asked_for(server, site):
    url = site.page("/a", docx(), "application/octet-stream", headers={"Content-Disposition": "attachment"})
    assert "# Duties" in (await server.read(url, prefer_fast=False))["markdown"]
    assert "only on HTML" in (await server.read(url, selector="h1"))["error"]


FARES = (
    "| Bank | Landing | Fare |\n| --- | --- | --- |\n| North | Reed Bank | 2 |\n| North | Mill Steps | 3 |"
)


@pytest.mark.parametrize("kind", ["doc", "docx", "odt", "rtf"])
def test_a_report_from_libreoffice(kind):
    document = read(sample(f"report.{kind}"))
    assert document.markdown.startswith("Ferry office\n\n# Fares\n\nDie Fähre kostet 两元[^1] today.")
    assert {FARES, "[^1]: Children go free", "Valid until May"} < set(document.markdown.split("\n\n"))
    assert ": Check this fare" in document.markdown and not document.incomplete
    assert kind != "doc" or "today.”. Comment by Clerk" in document.markdown


@pytest.mark.parametrize("kind", ["xls", "xlsx", "ods"])
def test_a_sheet_from_libreoffice_keeps_merged_and_hidden_cells(kind):
    markdown = read(sample(f"fares.{kind}")).markdown
    assert (
        f"Summer fares\n\n{FARES}\n| South | Old Quay | 4 |"
        in read(sample(f"fares.{kind}"), links=False).markdown
    )
    assert re.search(r"\(North, 2\)\. Comment( by Clerk)?: Check this fare", markdown)
    assert "Fares. Text box: Cash only" in markdown and "https://example.org/quay" in markdown
    assert "example.org" not in read(sample(f"fares.{kind}"), links=False).markdown
    assert kind != "xlsx" or "rows that the file hides: 5." in markdown


@pytest.mark.parametrize("kind", ["pptx", "odp", "ppt"])
def test_slides_from_libreoffice_are_read_column_by_column(kind):
    assert read(sample(f"talk.{kind}")).markdown.split("\n\n") == [
        *["<!-- slide 1 -->", "For", "Faster", "Against", "Dearer"],
        *[
            "> Comment by Clerk: Check this fare",
            "> Pause here",
            "<!-- slide 2 -->",
            "[Questions](https://example.org/ask)",
        ],
        *["Board", "Pay", FARES],
    ]


def test_a_ppt_file_whose_shapes_cannot_be_followed_keeps_its_text_and_says_so():
    group, unknown = b"\x0f\x00\x03\xf0", b"\x0f\x00\x05\xf0"
    document = read(sample("talk.ppt").replace(group, unknown))
    assert "Dearer" in document.markdown and "Only the main text" in document.incomplete


@pytest.mark.parametrize("name", ["talk.ppt", "fares.xls", "report.doc"])
def test_a_binary_file_with_changed_bytes_is_read_or_refused(name):
    chance, whole = random.Random(name), sample(name)
    used = [at for at in range(512, len(whole)) if 0 < whole[at] < 255]
    read_files = 0
    for _ in range(40):
        data = bytearray(whole)
        for at in chance.sample(used, 12):
            data[at] = chance.randrange(256)
        with suppress(CrawlError):
            read_files += bool(read(bytes(data)).markdown)
    assert read_files


@given(st.lists(st.builds(Place, *[st.floats(0, 100)] * 4), max_size=12))
def test_any_arrangement_of_boxes_keeps_each_once(places):
    assert sorted(reading_order(places)) == list(range(len(places)))


MHT = (
    'MIME-Version: 1.0\nContent-Type: multipart/related; boundary="b"\n\n--b\n'
    "Content-Type: text/html; charset=utf-8\nContent-Transfer-Encoding: quoted-printable\n\n"
    "<p>412 Fahrg=C3=A4ste</p>\n--b--\n"
)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.html", "<meta charset=latin1><p>412 Fahrgäste</p>".encode("latin1")),
        ("a.mht", MHT),
        ("a.txt", "412 Fahrgäste"),
        ("a.rtf", r"{\rtf1\ansi 412 Fahrg\'e4ste\par}"),
        ("a.docx", docx("<w:p><w:r><w:t>412 Fahrgäste</w:t></w:r></w:p>")),
    ],
    ids=lambda value: value if len(value) < 8 else "",
)
def test_an_embedded_body_is_read_in_its_place(name, content):
    body = (
        '<w:p><w:r><w:t>Before</w:t></w:r></w:p><w:altChunk r:id="r2"/><w:p><w:r><w:t>After</w:t></w:r></w:p>'
    )
    data = docx(body, [("aFChunk", name)], **{f"word/{name}": content})
    assert read(data).markdown == "Before\n\n412 Fahrgäste\n\nAfter"


def test_an_embedded_body_that_cannot_be_read_is_named():
    body = '<w:p><w:r><w:t>Before</w:t></w:r></w:p><w:altChunk r:id="r2"/>'
    document = read(docx(body, [("aFChunk", "a.docx")], **{"word/a.docx": docx()[:300]}))
    assert document.markdown == "Before" and "a.docx" in document.incomplete


def test_a_formula_without_a_value_is_shown():
    assert "| =2+3 |" in read(xlsx('<row r="1"><c r="A1"><f>2+3</f><v/></c></row>')).markdown


def test_a_sheet_of_100_000_rows():
    cells = "<c><v>1.5</v></c>" * 7
    markdown = read(
        xlsx("".join(f"<row><c><v>{number}</v></c>{cells}</row>" for number in range(100_000)))
    ).markdown
    assert markdown.count(f"\n| 99999 |{' 1.5 |' * 7}\n") == 2


def test_a_zip_gives_a_list_of_its_files():
    markdown = read(archive({"logs/": "", "logs/潮汐|1.txt": "Oil", "big": bytes(10**6)})).markdown
    assert markdown.startswith("ZIP archive of 2 files, 1,000,003 bytes unpacked.")
    assert "\n| logs/潮汐\\|1.txt | 3 | " in markdown
    assert read(archive({})).markdown.startswith("ZIP archive of 0 files")
