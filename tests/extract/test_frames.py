import pytest

from crawl_mcp.extract.element_index import ElementIndex
from crawl_mcp.extract.frames import wrapped_pdf_url
from crawl_mcp.extract.parsing import parse_html
from tests.support.site import PROSE

URL = "https://example.org/notices/9"
MENU = f"<nav>{'<a href=/>A long menu item</a>' * 40}</nav>"


@pytest.mark.parametrize(
    "html",
    [
        '<embed src="/n.pdf" type="application/pdf">',
        f'{MENU}<h1>Notice</h1><iframe src="../n.pdf#toolbar=0"></iframe><script>{"x;" * 400}</script>',
        f'<object data="/n.pdf"><embed src="/n.pdf"><p>{PROSE}</p></object>',
        '<iframe src="about:blank" data-src="/n.pdf"></iframe>',
        '<iframe src="/pdfjs/web/viewer.html?file=%2Fn.pdf#page=2"></iframe>',
        '<iframe src="https://docs.google.com/gview?url=https://example.org/n.pdf&embedded=true"></iframe>',
        '<frameset><frame src="/bar.html"><frame src="/n.pdf"></frameset>',
        '<div id="v"></div><script>PDFObject.embed("/n.pdf", "#v")</script>',
    ],
    ids=range(8),
)
def test_a_wrapper_names_its_pdf(html):
    assert wrapped_pdf_url(ElementIndex(parse_html(html)), URL) == "https://example.org/n.pdf"


@pytest.mark.parametrize(
    "html",
    [
        f'<p>{PROSE * 3}</p><embed src="/n.pdf">',
        '<embed src="/a.pdf"><embed src="/b.pdf">',
        '<iframe src="/n.pdf" width="0" height="0"></iframe>',
        '<iframe src="/map.html"></iframe>',
        '<embed src="file:///n.pdf">',
        '<embed src="" type="application/pdf">',
        '<embed src="9" type="application/pdf">',
    ],
    ids=range(7),
)
def test_other_pages_are_not_wrappers(html):
    assert wrapped_pdf_url(ElementIndex(parse_html(html)), URL) is None
