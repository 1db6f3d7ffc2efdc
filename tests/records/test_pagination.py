import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawl_mcp.extract.element_index import ElementIndex
from crawl_mcp.extract.pagination import next_page_url
from crawl_mcp.extract.parsing import parse_html

ORIGIN = "https://example.com"


def next_of(path, markup):
    found = next_page_url(ElementIndex(parse_html(markup)), ORIGIN + path, ORIGIN + path)
    return found and found.removeprefix(ORIGIN)


@pytest.mark.parametrize(
    ("path", "markup", "expected"),
    [
        ("/list", "<link rel=next href='/list/b'>", "/list/b"),
        ("/list", "<a href='?after=x9'>Next ›</a>", "/list?after=x9"),
        ("/list?after=a", "<a href='?before=b'>Previous</a><a href='?after=b'>Next</a>", "/list?after=b"),
        ("/news/", "<a href='index_2.html'>下一页</a>", "/news/index_2.html"),
        ("/blog/", "<a href='/blog/page/2/'>Vanhemmat kirjoitukset</a>", "/blog/page/2/"),
        ("/t?start=0", "<b>1</b>, <a href='?start=25'>2</a>, <a href='?start=50'>3</a>", "/t?start=25"),
        ("/t", "<p class=pager><b>1</b><a href='?page=1'>2</a><a href='?page=2'>3</a>", "/t?page=1"),
        ("/t", "<p class=pager><b>۱</b><a href='/t/b'>۲</a><a href='/t/c'>۳</a>", "/t/b"),
        ("/t", "<a href='?c=9' aria-label='Next page'><svg></svg></a>", "/t?c=9"),
        ("/t", "<p class=pager><a href='?s=90'>»</a><a href='?s=10'>›</a>", "/t?s=10"),
        ("/l/list_1.html", "<b>第1页</b><a href='list_2.html'>第2页</a>", "/l/list_2.html"),
        ("/t", "<b>1. oldal</b><a href='?oldal=2'>2. oldal</a>", "/t?oldal=2"),
        ("/t?pn=1", "<a href='?pn=2'>次の20件 ></a>", "/t?pn=2"),
        ("/t?o=20", "<p class=pager dir=rtl><a href='?o=0'>›</a><a href='?o=40'>‹</a>", "/t?o=40"),
        ("/t", "<p class=pager><a href='?uk=9'>Mwisho</a><a href='?uk=2'>Inayofuata</a>", "/t?uk=2"),
        ("/t?puslapis=2", "<a href='?puslapis=3'>Kitas »</a>", "/t?puslapis=3"),
        ("/t", "<p class=pager><b>1-20</b><a href='?s=20'>21-40</a><a href='?s=40'>41-60</a>", "/t?s=20"),
        ("/#/list?page=2", "<a href='#/list?page=3'>Next</a>", "/#/list?page=3"),
    ],
)
def test_finds_the_next_page(path, markup, expected):
    assert next_of(path, markup) == expected


@pytest.mark.parametrize(
    ("path", "markup"),
    [
        ("/post-a", "<a rel=next href='/post-b'>Next: How to trim a wick</a>"),
        ("/a.html", "<link rel=next title='Installing' href='b.html'><a href='b.html'>next</a>"),
        ("/?p=17", "<a rel=next href='/?p=18'>The supply boat</a>"),
        ("/t?page=3", "<ul class=pagination><li class=disabled><a href='?page=4'>Next</a></ul>"),
        ("/t?page=3", "<a href='?page=3'>Next</a><a href='?page=2'>2</a>"),
        ("/t", "<a href='https://other.example/t?page=2'>Next</a>"),
        ("/t", "<a class=carousel-next href='#slides'>›</a><a href='javascript:go(2)'>Next</a>"),
        ("/shoe", "<b>7</b><a href='?size=8'>8</a><a href='?size=9'>9</a>"),
        ("/2024/05/", "<table id=calendar><tr><td>1<td><a href='/2024/05/02/'>2</a></table>"),
        ("/t", "<a href='/other?page=2'>Other news</a><a href='?per_page=2'>Two at a time</a>"),
        ("/t?uk=9", "<p class=pager><a href='?uk=8'>Iliyotangulia</a><a href='?uk=9&limit=50'>Zote</a>"),
        ("/t?o=40", "<p class=pager dir=rtl><a href='?o=20'>›</a>"),
        ("/t", "<a href='?price=50'>50-99</a><a href='?topic=7'>More »</a>"),
        ("/t", "<a href='http://[bad'>Next</a>"),
    ],
)
def test_other_links_are_not_a_next_page(path, markup):
    assert next_of(path, markup) is None


@given(
    st.integers(1, 12),
    st.integers(0, 5),
    st.sampled_from(["/t?p={}", "/t/{}", "/t-{}.html", "/t?page={}&sort=new"]),
    st.sampled_from(["<span>{n}</span>", "<a class=active href='{url}'>{n}</a>", "<a href='{url}'>{n}</a>"]),
    st.sampled_from(["{} ", "<li>{}</li>", "{} | "]),
)
def test_a_pager_of_bare_numbers_leads_on_until_its_last_page(current, more, address, marked, wrapper):
    entries = (
        (marked if n == current else "<a href='{url}'>{n}</a>").format(n=n, url=address.format(n))
        for n in range(1, current + more + 1)
    )
    markup = f"<div>{''.join(map(wrapper.format, entries))}</div>"
    assert next_of(address.format(current), markup) == (address.format(current + 1) if more else None)
