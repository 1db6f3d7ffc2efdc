import json
import zlib
from contextlib import aclosing
from io import BytesIO

import pypdfium2
import pytest
from PIL import Image, ImageOps

from crawl_mcp.cache.store import MemoryStore
from crawl_mcp.deadline import Deadline
from crawl_mcp.models import ReadRequest, Response
from crawl_mcp.ocr.reader import OcrReader
from crawl_mcp.workers.pool import WorkerPool
from tests.support.documents import FOLDER, read
from tests.support.pdf import PROSE, SCAN, lines, pdf, text
from tests.support.server import serve

ACCENTED = "Die Fähre fährt täglich. L'été est déjà passé, señor."


def scan(content, degrees=0.0):
    """The top of a page at 200 dpi."""
    picture = pypdfium2.PdfDocument(pdf(content))[0].render(200 / 72, crop=(40, 620, 130, 50)).to_pil()
    return picture.convert("L").rotate(degrees, Image.Resampling.BICUBIC, expand=True, fillcolor=255)


def saved(kind, first, *more):
    first.save(
        buffer := BytesIO(),
        kind,
        resolution=200,
        **({"save_all": True, "append_images": more} if more else {}),
    )
    return buffer.getvalue()


@pytest.mark.parametrize("degrees", [1.5, 181])
async def test_a_skewed_scan_is_read_and_marked(server, site, degrees):
    data = saved("PDF", scan(lines(720, [*PROSE, ACCENTED]), degrees))
    page = await server.read(site.page("/scan", data, "application/pdf"))
    assert " ".join(page["markdown"].split()) == " ".join(["<!-- page 1: OCR -->", *PROSE, ACCENTED])
    assert page["metadata"]["ocr"] == "page 1" and "incomplete" not in page


def picture(content, x=72, y=300):
    """Draws a scan of `content` as one picture among a page's other content."""
    pixels = scan(content).crop((0, 60, 1200, 300))
    image = f"BI /W 1200 /H 240 /BPC 8 /CS /G /F [/AHx /Fl] ID {zlib.compress(pixels.tobytes()).hex()}> EI"
    return f"q 432 0 0 86 {x} {y} cm {image} Q\n"


async def test_a_picture_on_a_page_of_text_is_read_once(server, site):
    page = lines(700) + picture(text(72, 690, ACCENTED))
    result = await server.read(site.page("/pictured", pdf(page, page), "application/pdf") + "#page=1")
    assert f"{PROSE[2]}\n\n<!-- OCR of a picture -->\n\n{ACCENTED}" in result["markdown"]
    assert read(pdf(page, page)).pages_for_ocr == (1,) and "incomplete" not in result


def test_a_picture_behind_the_text_needs_no_ocr():
    assert read(pdf(picture(lines(700), y=660) + lines(720) + lines(400))).pages_for_ocr == ()


async def test_a_scanned_table(server, site):
    cells = [["Landing", "Opens", "Fare"], ["Reed Bank", "07:00", "1.50"], ["Old Quay", "07:45", "2.20"]]
    page = "".join(
        text(76 + 100 * x, 716 - 20 * y, cell) for y, row in enumerate(cells) for x, cell in enumerate(row)
    )
    page += "".join(f"{70 + 100 * x} {710 - 20 * y} 100 20 re S\n" for x in range(3) for y in range(3))
    result = await server.read(site.page("/table", saved("PDF", scan(page, -1)), "application/pdf"))
    assert "| Reed Bank | 07:00 | 1.50 |\n| Old Quay | 07:45 | 2.20 |" in result["markdown"]


async def test_chinese_in_an_image(server, site):
    url = site.page("/notice.png", (FOLDER / "chinese.png").read_bytes(), "image/png")
    result = await server.raw("crawl_single", url=url)
    markdown = json.loads(result.content[0].text)["markdown"]
    assert "<!-- OCR -->" in markdown and "船长会等到水流平稳以后再开船" in markdown
    assert result.content[-1].type == "image"


async def test_light_text_on_a_dark_ground_in_each_page_of_a_tiff(server, site):
    pages = [ImageOps.invert(scan(text(72, 700, row))) for row in PROSE[:2]]
    page = await server.read(site.page("/fax", saved("TIFF", *pages), "image/tiff"))
    assert page["markdown"].endswith(f"{PROSE[0]}\n\n<!-- page 2: OCR -->\n\n{PROSE[1]}")


async def test_pictures_without_text_are_an_error(server, site):
    page = await server.read(site.page("/blank", pdf(SCAN), "application/pdf"))
    assert page["error_code"] == "unsupported_content" and "OCR found no text" in page["error"]


async def test_without_ocr_the_scanned_pages_are_named(site):
    async with serve(ocr=False) as server:
        partly = await server.read(site.page("/partly", pdf(lines(700), SCAN, SCAN), "application/pdf"))
        pictured = await server.read(
            site.page("/p", pdf(lines(700) + picture(lines(700))), "application/pdf")
        )
        wholly = await server.read(site.page("/wholly", pdf(SCAN), "application/pdf"))
    assert PROSE[0] in partly["markdown"] and "pages 2-3 can be read only by OCR" in partly["incomplete"]
    assert "the pictures on page 1" in pictured["incomplete"]
    assert wholly["error_code"] == "unsupported_content" and "CRAWL_MCP_OCR" in wholly["error"]


class OnePageDeadline(Deadline):
    """Runs out once a page has been stored, however fast the machine is."""

    def __init__(self, store):
        super().__init__(100)
        self.pages = 0
        self._store, self._set = store, store.set
        store.set = self._count

    async def _count(self, *arguments):
        self.pages += 1
        self._store.set = self._set
        await self._set(*arguments)

    def sooner_by(self, seconds):
        return self

    @property
    def remaining_s(self):
        return 0 if self.pages else 100


async def test_a_long_scan_gives_what_fits_and_goes_on_from_there():
    data = saved("PDF", *(scan(text(72, 700, row)) for row in PROSE))
    store = MemoryStore(10**6)
    async with aclosing(WorkerPool(1)) as workers:
        reader = OcrReader(workers, store, enabled=True, concurrency=1)

        async def call(fragment):
            response, request = Response("http://a/", 200, {}, data), ReadRequest(f"http://a/{fragment}")
            return await reader.complete(response, request, read(data), OnePageDeadline(store))

        first, skipping, last = [await call(fragment) for fragment in ("", "#page=3", "#page=2")]
    assert PROSE[0] in first.markdown and "<!-- page 2: not read -->" in first.markdown
    assert "pages 2-3" in first.incomplete and "#page=2" in first.incomplete
    assert skipping.pages_for_ocr == (2,) and PROSE[2] in skipping.markdown
    assert all(row in last.markdown for row in PROSE) and last.incomplete is None
