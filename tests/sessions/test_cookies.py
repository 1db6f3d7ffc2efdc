import pytest
from hypothesis import given
from hypothesis import strategies as st
from yarl import URL

from crawl_mcp.sessions.cookies import CookieJar


def sent(line, source, target):
    jar = CookieJar()
    jar.receive(URL(source), [line])
    return jar.header_for(URL(target))


@pytest.mark.parametrize(
    ("line", "source", "reached", "not_reached"),
    [
        ("a=1", "http://example.com/", "http://example.com:81/x", "http://www.example.com/"),
        (
            "a=1; Domain=Example.com",
            "http://a.example.com/",
            "http://b.example.com/",
            "http://notexample.com/",
        ),
        ("a=1; Path=/app", "http://example.com/", "http://example.com/app/x", "http://example.com/apple"),
        ("a=1; Path=/app/", "http://example.com/", "http://example.com/app/", "http://example.com/app"),
        ("a=1", "http://example.com/app/login", "http://example.com/app", "http://example.com/"),
        ("a=1; Secure", "https://example.com/", "https://example.com/", "http://example.com/"),
        ("a=1; Secure", "http://localhost/", "http://localhost/", "http://a.localhost/"),
        ("a=1; Domain=127.0.0.1", "http://127.0.0.1/", "http://127.0.0.1/", "http://127.0.0.2/"),
        (
            "a=1; Max-Age=9; Expires=Thu, 01 Jan 1970 00:00:00 GMT",
            "http://[::1]/",
            "http://[::1]/",
            "http://a/",
        ),
        ("a=1; Expires=soon; Odd", "http://example.com/", "http://example.com/", "http://example.org/"),
    ],
)
def test_a_cookie_goes_where_its_rules_say(line, source, reached, not_reached):
    assert (sent(line, source, reached), sent(line, source, not_reached)) == ("a=1", "")


@pytest.mark.parametrize(
    "line",
    [
        "a=1; Domain=other.co.uk",
        "a=1; Domain=uk",
        "a=1; Domain=co.uk",
        "a=1; Domain=www.shop.co.uk",
        "a=1; Secure",
        "__Host-a=1; Path=/",
        "__Secure-a=1",
        "a=" + "1" * 5000,
        "a=1\x00",
        "",
    ],
)
def test_what_a_browser_refuses_is_ignored(line):
    jar = CookieJar()
    jar.receive(URL("http://shop.co.uk/"), [line])
    assert list(jar) == []


@pytest.mark.parametrize("ending", ["Max-Age=0", "max-age=-1", "expires=Thu, 01-Jan-1970 00:00:01 GMT"])
def test_cookies_are_replaced_and_deleted(ending):
    jar, url = CookieJar(), URL("http://example.com/a/b")
    jar.receive(url, ["a=1; Path=/", "b=1", 'a="x y,z"; Path=/', "c=1"])
    jar.receive(url, [f"c=; {ending}"])
    assert jar.header_for(url, given="b=old; d=4") == 'd=4; b=1; a="x y,z"'


@given(st.lists(st.sampled_from([*"a=; .\n", "; Domain=", "; Expires=", "; Max-Age=", "com", "9" * 40])))
def test_no_line_fails_or_reaches_another_site(pieces):
    line = "a=" + "".join(pieces)
    assert sent(line, "http://a.com/", "http://b.com/") == ""
    assert "\n" not in sent(line, "http://a.com/", "http://a.com/")
