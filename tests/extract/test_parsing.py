"""Markup that makes an HTML parser take quadratic time or memory."""

import pytest

from crawl_mcp.extract.html import extract_html
from crawl_mcp.extract.parsing import parse_html
from crawl_mcp.models import ExtractOptions


@pytest.mark.parametrize(
    "line",
    ["<p><font color=#{0}>w{0}</p>", "<div><B id=b{0}><i class=c{0}>w{0}</div>", "<li><font size={0}>w{0}"],
)
def test_unclosed_formatting_tags_do_not_multiply(line):
    html = "</font></b>" * 1500 + "".join(map(line.format, range(1500)))
    assert sum(1 for _ in parse_html(html).root.traverse()) < 60 * 1500
    assert extract_html(html, "https://example.org/", ExtractOptions()).markdown.count("w") == 1500


def test_closed_formatting_tags_keep_their_attributes():
    html = "".join(f"<p><i class=c{n}></i></p>" for n in range(1000))
    assert len(parse_html(html).css("i[class]")) == 1000


def test_the_parser_does_no_work_for_each_option():
    """Mirroring the chosen option is the step that rescans the whole list."""
    tree = parse_html("<select><selectedcontent></selectedcontent><option>one</select>")
    assert tree.css_first("selectedcontent").text() == ""
