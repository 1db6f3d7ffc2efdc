import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawl_mcp.errors import CrawlError
from crawl_mcp.page_key import page_key
from crawl_mcp.urls import loggable, parse_url, without_credentials


@pytest.mark.parametrize(
    ("typed", "sent"),
    [
        ("  https://example.com/a \n", "https://example.com/a"),
        ("example.com/a", "https://example.com/a"),
        ("[Docs](https://example.com/a_(b))", "https://example.com/a_(b)"),
        ("//example.com/a", "https://example.com/a"),
        ("localhost:3000", "http://localhost:3000/"),
        ("192.168.1.4/a", "http://192.168.1.4/a"),
        ("<HTTPS://Example.COM:443/a>", "https://example.com/a"),
        ("https://example.com/a%2Fb?q=%2F%26", "https://example.com/a%2Fb?q=%2F%26"),
        ("https://bücher.example/a b/é", "https://xn--bcher-kva.example/a%20b/%C3%A9"),
        ("https://example.com/a/../b/./c", "https://example.com/b/c"),
    ],
)
def test_urls_as_people_type_them(typed, sent):
    assert str(parse_url(typed)) == sent


@pytest.mark.parametrize(
    "typed",
    [
        "",
        "file:///etc/hostname",
        "javascript:void(0)",
        "data:,x",
        "two words",
        "http://",
        "http://a:b",
        "http://[x]",
    ],
)
def test_what_is_not_a_web_address_is_refused(typed):
    with pytest.raises(CrawlError) as refusal:
        parse_url(typed)
    assert refusal.value.code == "invalid_url"


def test_spellings_of_one_page_share_a_key():
    spellings = ["https://a.example/d/?x=1&y=2", "http://www.a.example/d/index.html?y=2&utm_source=m&x=1#top"]
    assert len({page_key(parse_url(url)) for url in spellings}) == 1


def test_different_pages_have_different_keys():
    urls = ["a.example/d", "a.example/D", "a.example/d?page=2", "a.example/d#/route", "a.example:81/d"]
    assert len({page_key(parse_url(url)) for url in urls}) == len(urls)


@pytest.mark.parametrize("url", ["https://me:p@ss@a.example/x@y", "me:pw@a.example/x@y"])
def test_credentials_are_removed_and_nothing_else(url):
    assert without_credentials(url).removeprefix("https://") == "a.example/x@y"


PIECES = st.sampled_from([*"/?#@:.%[]\\ &=é中\t\0", "http://", "a.example", "%2F", "..", "::1", "80", "xn--"])


@given(st.lists(PIECES, max_size=12).map("".join), st.sampled_from(["", "http://", "https://a.example/"]))
def test_any_text_is_refused_or_becomes_a_stable_ascii_url(text, start):
    try:
        url = parse_url(start + text)
    except CrawlError:
        return
    assert url.scheme in ("http", "https") and str(url).isascii() and str(url).isprintable()
    assert str(parse_url(str(url))) == str(url)
    assert page_key(parse_url(str(url))) == page_key(url)


@pytest.mark.parametrize("tail", ["?token=secret", "#access_token=secret", ";jsessionid=secret"])
def test_a_logged_url_holds_no_secret(tail):
    assert loggable(f"https://me:secret@example.com/a/b{tail}") == "https://example.com/a/b"
