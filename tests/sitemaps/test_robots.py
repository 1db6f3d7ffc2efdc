import pytest
from yarl import URL

from crawl_mcp.crawl.robots import RobotsRules, product_token
from crawl_mcp.errors import CrawlError
from tests.support.site import article


def allows(text, token="crawl-mcp"):
    try:
        RobotsRules(text, token).check(URL("https://example.com/page"))
    except CrawlError:
        return False
    return True


@pytest.mark.parametrize(
    "line",
    ["User-agent: crawl-mcp", "user-agent:CRAWL-MCP/1.0", " User agent crawl-mcp # us", "User-agent: *"],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_our_group_and_the_wildcard_apply(line, newline):
    assert not allows(newline.join(["User-agent: first", line, "User-agent: last", "Disallow: /"]))


@pytest.mark.parametrize("name", ["crawl", "c", "mcp", "crawl-mcp-2", "crawl*", "*bot", "ours", "(x)", ""])
def test_a_group_for_another_name_neither_forbids_nor_allows(name):
    assert allows(f"User-agent: {name}\nDisallow: /")
    assert not allows(f"User-agent: *\nDisallow: /\n\nUser-agent: {name}\nAllow: /")


def test_our_groups_are_merged_and_replace_the_wildcard():
    text = (
        "User-agent: *\nDisallow: /\nUser-agent: crawl-mcp\nDisallow:\nUser-agent: crawl-mcp\nCrawl-delay: 2"
    )
    assert allows(text) and RobotsRules(text).delay_s == 2


@pytest.mark.parametrize(
    ("user_agent", "token"),
    [
        (None, "crawl-mcp"),
        ("HarbourBot", "HarbourBot"),
        ("HarbourBot/2.1 (+https://example.com/bot)", "HarbourBot"),
        ("Mozilla/5.0 (compatible; HarbourBot/2.1; +https://example.com/bot)", "HarbourBot"),
        ("Mozilla/5.0 (X11; Linux x86_64) Gecko/20100101 Firefox/150.0", "crawl-mcp"),
    ],
)
def test_the_product_token_comes_from_the_operators_user_agent(user_agent, token):
    assert product_token(user_agent) == token
    assert allows("User-agent: harbourbot\nDisallow: /", token) == (token == "crawl-mcp")


@pytest.mark.parametrize(("status", "obeyed"), [(200, True), (203, True), (404, False)])
async def test_any_2xx_holds_rules(server, site, status, obeyed):
    site.page("/robots.txt", "User-agent: *\nDisallow: /private", "text/plain", status)
    site.page("/private", article("Private"))
    await server.call("crawl_site", url=site.page("/", article("Home", links=["/private"])))
    assert ("/private" not in site.paths) == obeyed
