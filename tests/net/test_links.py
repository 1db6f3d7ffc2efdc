import pytest

from tests.support.site import article


@pytest.mark.parametrize(
    ("encoding", "written", "sent"),
    [
        ("gbk", "中文", "%D6%D0%CE%C4"),
        ("gbk", "&#20013;&amp;a=1", "%D6%D0&a=1"),
        ("cp1251", "я中", "%FF%26%2320013%3B"),
    ],
)
async def test_a_links_query_is_sent_in_the_encoding_of_its_page(server, site, encoding, written, sent):
    markup = article("List", f"<p>See <a class='a' href='/я?q={written}#я'>more</a>.</p>")
    url = site.page("/", markup.encode(encoding, "xmlcharrefreplace"), f"text/html; charset={encoding}")
    assert f"/я?q={sent}#я)" in (await server.read(url))["markdown"]
