import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawl_mcp.errors import CrawlError
from crawl_mcp.page_key import page_key
from crawl_mcp.urls import (
    is_public_suffix,
    loggable,
    parse_url,
    registrable_domain,
    resolve_link,
    without_credentials,
)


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


@pytest.mark.parametrize(
    ("reference", "resolved"),
    [
        ("a//b", "https://example.com/docs/a//b"),
        ("..\\img\\a.png?x=\\", "https://example.com/img/a.png?x=\\"),
        ("\\\\other.example/a", "https://other.example/a"),
        ("///other.example/a", "https://other.example/a"),
        ("%2e%2E/a", "https://example.com/a"),
        ("?", "https://example.com/docs/page?"),
        (" HTTP://Example.COM:80/a\n b ", "http://example.com/a%20b"),
        ("../维基/百科?q=é#节", "https://example.com/维基/百科?q=é#节"),
        ("维\u202e基?q=%D6%D0", "https://example.com/docs/%E7%BB%B4%E2%80%AE%E5%9F%BA?q=%D6%D0"),
        ("http://[broken/", None),
    ],
)
def test_links_resolve_as_in_a_browser(reference, resolved):
    assert resolve_link("https://example.com/docs/page?old#top", reference) == resolved


def test_a_typed_url_keeps_doubled_slashes_and_reads_backslashes_as_slashes():
    assert str(parse_url("https:\\\\example.com\\a//b/./c/../d?e\\f")) == "https://example.com/a//b/d?e%5Cf"


@given(st.text(st.sampled_from("ab/.\\?#%2e 中é"), max_size=12))
def test_a_resolved_link_resolves_to_itself(reference):
    if url := resolve_link("https://example.com/a/b", reference):
        assert parse_url(resolve_link("https://other.example/", url)) == parse_url(url)


@pytest.mark.parametrize(
    ("host", "domain"),
    [
        ("www.shop.co.uk", "shop.co.uk"),
        ("A.B.Example.com.", "example.com"),
        ("docs.team.github.io", "team.github.io"),
        ("a.b.xn--55qx5d.cn", "b.xn--55qx5d.cn"),
        ("co.uk", "co.uk"),
        ("localhost", "localhost"),
        ("127.0.0.1", "127.0.0.1"),
        ("::1", "::1"),
    ],
)
def test_registrable_domains(host, domain):
    assert registrable_domain(host) == domain


def test_public_suffixes():
    assert [is_public_suffix(name) for name in ("co.uk", "github.io", "shop.co.uk")] == [True, True, False]
