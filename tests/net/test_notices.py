"""Error pages that come with status 200, and real pages that look like them."""

import pytest

from crawl_mcp.extract.element_index import ElementIndex
from crawl_mcp.extract.parsing import parse_html
from crawl_mcp.extract.signals import read_signals
from tests.support.site import PROSE, article, html

MENU = "<header><a href='/'>Harbour</a><nav><a href='/news'>News</a> <a href='/shop'>Shop</a></nav></header>"
FOOTER = "<footer><p>Harbour Trust, 1 Quay Street. All rights reserved.</p></footer>"
ASKS = "<p>We and our partners use cookies and personal data to show you content and adverts.</p>"
BUTTONS = "<form method='post'><button>Accept all</button> <button>Manage options</button></form>"
BANNER = f"<div class='cookie-banner'>{ASKS}{BUTTONS}</div>"
TEASERS = "".join(f"<h3><a href='/{n}'>Story {n}</a></h3><p>{PROSE}</p>" for n in range(8))


def page(title, main, head="", after=""):
    return html(f"{MENU}<main>{main}</main>{FOOTER}{after}", title, head)


def notice(markup, url="https://example.com/page"):
    return read_signals(ElementIndex(parse_html(markup)), url, "").notice


@pytest.mark.parametrize(
    ("expected", "markup"),
    [
        ("not_found", page("Page not found | Harbour", "<h1>Oops! That page can’t be found.</h1>", after=BANNER)),
        ("not_found", page("Harbour", "<h1>404</h1><a href='/'>Home</a>")),
        ("not_found", page("Harbour", "<p>Sorry, the page you are <b>looking for</b> no longer exists.</p>")),
        ("not_found", page("Harbour", f"<h1>Error 404 – Not Found</h1><p>{PROSE}</p>")),
        ("not_found", page("Harbour", f"<h1>Page not found</h1><p>We couldn't find that page.</p>{TEASERS}")),
        ("not_found", page("Hafen", "<h1>Seite nicht gefunden</h1><p>Zurück zur Startseite.</p>")),
        ("not_found", page("Port", "<h2>Page introuvable</h2>")),
        ("not_found", page("港口", "<div>很抱歉，您访问的页面不存在或已被删除</div>")),
        ("not_found", page("港", "<h1>お探しのページは見つかりませんでした</h1>")),
        ("not_found", page("Порт", "<h1>Ошибка 404. Страница не найдена</h1>")),
        ("not_found", page("Cuan", "<h1>Níor aimsíodh</h1>").replace("<body>", "<body class='error404'>")),
        ("denied", html('<h1>Access Denied</h1>You don\'t have permission to access "/a" on this server.')),
        ("denied", html("The requested URL was rejected. Please consult with your administrator.", "")),
        ("denied", page("403 Forbidden", "<p>Reference 18.2f</p>")),
        ("denied", page("Puerto", "<h1>Acceso denegado</h1>")),
        ("crash", html("<h2>Application error: a client-side exception has occurred (see the console).</h2>")),
        ("crash", html(f"<h2>Unexpected Application Error!</h2><pre>{'at draw (app.js:1:2) ' * 200}</pre>")),
        ("crash", html("<b>Fatal error</b>: Uncaught PDOException: could not find driver in /srv/a.php:3")),
        ("crash", html("<h1>Whitelabel Error Page</h1><p>This application has no explicit mapping.</p>")),
        ("crash", html("<p>There has been a critical error on this website.</p>", "WordPress › Error")),
        ("crash", page("Tide tables", "<h1>Tide tables</h1><div role='alert'>Something went wrong.</div>")),
        ("crash", page("Harbour", "<h1>We’re down for maintenance</h1><p>Back at noon.</p>")),
        ("crash", page("Harbour", "<h1>Too many requests</h1><p>Please try again later.</p>")),
        ("crash", page("Haven", "<h1>Er is iets misgegaan</h1>")),
        ("consent", html(f"<h1>Before you continue to Harbour</h1>{ASKS}<p>{PROSE}</p>{BUTTONS}")),
        ("consent", html(BANNER)),
        ("consent", html("<div><p>Wir verwenden Cookies für Inhalte und Werbung.</p><a href='/'>Zustimmen</a></div>")),
    ],
    ids=lambda value: value if len(value) < 12 else "",
)  # fmt: skip
def test_error_pages(expected, markup):
    assert notice(markup) == expected


@pytest.mark.parametrize(
    "markup",
    [
        article("How to fix a 404 Not Found error"),
        article("Page not found", f"<p>{PROSE}</p>" * 6),
        page("404 Not Found", f"<h1>404 Not Found</h1><p>This status indicates a missing resource. {PROSE}</p>"),
        page("Access denied", f"<article><h1>Access denied</h1><p>{PROSE}</p><pre>chmod 600 key</pre></article>"),
        page("Access Denied", f"<h1>Access Denied</h1><p>{PROSE}</p>", "<meta property='og:type' content='book'>"),
        page("Whitelabel Error Page", f"<h1>Whitelabel Error Page</h1><p>{PROSE}</p>"),
        article("Access denied", "<time datetime='2026-01-01'>Monday</time>"),
        page("Too Many Requests", f"<h1>Too Many Requests</h1><p>This status asks a client to slow down. {PROSE}</p>"),
        article("Something went wrong", f"<p>{PROSE}</p>"),
        page("Forum", "<h1>Forum</h1><a href='/1'>Access denied</a><h1><a href='/2'>Page not found</a></h1>"),
        page("Codes", "<h1>Codes</h1><ul><li>403 Forbidden<li>404 Not Found</ul>"),
        article("Forbidden"),
        article("Maintenance"),
        page("Room 404", "<h1>Room 404</h1><p>Sea view.</p>"),
        page("Issue 500", "<h1>500 ferries</h1><p>A count.</p>"),
        page("Boats", "<h1>Boats <small>(404)</small></h1><b>$500</b> <b>500+</b>"),
        page("Maintenance", "<h1>Maintenance</h1>" + "<a href='/a'>Tarring a hull</a> " * 20),
        page("Search", "<h1>Search</h1><p>No results for your query.</p>"),
        page("Contact", "<h1>Contact</h1><p>Ring the bell.</p><div hidden><h1>Something went wrong</h1></div>"),
        page("Contact", "<h1>Contact</h1><p>Ring the bell.</p>", after=BANNER),
        page("Cookie policy", f"<h1>Cookie policy</h1>{ASKS}{BUTTONS}"),
        page("Cookies", f"<h1>Oat cookies</h1><p>{PROSE}</p><button>Accept</button>"),
        article("Tides", BANNER),
    ],
    ids=lambda _: "",
)  # fmt: skip
def test_pages_that_only_look_like_errors(markup):
    assert notice(markup) is None


def test_a_wall_at_an_address_of_its_own_may_say_more():
    markup = html(f"<h1>Welcome</h1><p>{PROSE}</p><div>{ASKS}{BUTTONS}</div>")
    assert notice(markup, "https://example.com/consent?return=%2Fa") == "consent"
    assert notice(markup, "https://example.com/consent") is None
