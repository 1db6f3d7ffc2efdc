"""What `read` adds to the result of a text or news search."""

from crawl_mcp.answer.budget import CONTEXT_BUDGET
from crawl_mcp.answer.page_object import Json
from crawl_mcp.answer.presenter import Presenter
from crawl_mcp.answer.view import View
from crawl_mcp.search.query import SearchRequest
from crawl_mcp.search.reading import ReadResults
from crawl_mcp.tools.search_results import search_object, within_budget

# The hits leave this much of the budget to each page that is read.
_BYTES_PER_PAGE = 2500


async def passages_object(presenter: Presenter, query: SearchRequest, results: ReadResults) -> Json:
    hits_budget = CONTEXT_BUDGET.less(len(results.pages) * _BYTES_PER_PAGE)
    shown = within_budget(search_object(query, results.found), hits_budget)
    if pages := results.pages[: shown["count"]]:
        view = View(query=query.text, reserved=CONTEXT_BUDGET.cost(shown))
        for hit, page in zip(shown["results"], await presenter.show(pages, view), strict=False):
            hit |= _read_keys(page)
    return within_budget(shown)


def _read_keys(page: Json) -> Json:
    if not page["success"]:
        return {"read_error": page["error"], "read_error_code": page["error_code"]}
    where_they_apply = {
        "citations": page.get("citations"),
        "read_note": page.get("note")
        or (not page["markdown"] and "No passage of this page matches the query."),
        "read_incomplete": page.get("incomplete"),
        "read_method": page.get("method") == "site_api" and "site_api",
    }
    keys = {"passages": page["markdown"], "total_chars": page["total_chars"]}
    return keys | {name: value for name, value in where_they_apply.items() if value}
