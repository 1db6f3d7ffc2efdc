"""What to try after a failed search. Only steps that could help this search on this server are named."""

from dataclasses import dataclass

from crawl_mcp.errors import ErrorCode
from crawl_mcp.search.query import SearchRequest


@dataclass(frozen=True, slots=True)
class SearchSetup:
    has_searxng: bool
    proxy_variable: str | None  # the setting that the public engines' proxy comes from


def advice_for(code: ErrorCode, query: SearchRequest, asked: list[str], setup: SearchSetup) -> str:
    """`asked` names the engines that the search could use."""
    went_public = any(name != "searxng" for name in asked)
    searxng = [] if setup.has_searxng or query.image_filters else ["set CRAWL_MCP_SEARXNG_URL"]
    proxy = ["set CRAWL_MCP_PROXY"] if went_public and not setup.proxy_variable else []
    match code:
        case ErrorCode.SEARCH_BLOCKED:
            steps = ["Wait a minute and try again", *searxng, *proxy]
        case ErrorCode.TIMEOUT:
            steps = ["Try again", *(f"{step} if this network filters search engines" for step in proxy)]
        case ErrorCode.CONNECT_FAILED:
            settings = [went_public and setup.proxy_variable, "searxng" in asked and "CRAWL_MCP_SEARXNG_URL"]
            steps = [" and ".join(["Check the server's network", *(name for name in settings if name)])]
        case ErrorCode.INVALID_ARGUMENT:
            steps = ["Shorten the query"]
        case ErrorCode.NO_ENGINE:
            backend = "openlibrary" if query.kind == "books" else "ddgs"
            steps = [f"Add {backend} to CRAWL_MCP_SEARCH_BACKENDS"]
            if query.filters and query.kind != "books":
                steps.append(f"leave out {', '.join(sorted(query.filters))}")
        case _:
            steps = ["Try again later", *searxng]
    return ", or ".join(steps) + "."
