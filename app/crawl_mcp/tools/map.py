"""map_site."""

from pydantic import Field

from crawl_mcp.answer.budget import CONTEXT_BUDGET, TRANSPORT_BUDGET
from crawl_mcp.answer.page_object import Json
from crawl_mcp.models import ReadRequest
from crawl_mcp.tools.arguments import Arguments
from crawl_mcp.tools.job_objects import with_notes
from crawl_mcp.tools.parameters import Query, Session, Url
from crawl_mcp.tools.tool import Call, Reply, Tool

DEFAULT_LIMIT = 100
_MORE = "The site has more pages. Raise `limit`, or narrow the list with `query`."
_NO_ROOM = "No more pages fit in one result. Narrow the list with `query`."
_NO_MATCH = "No URL or title matches the query. crawl_site with `query` searches the pages' text."


class MapArguments(Arguments):
    url: Url
    query: Query = Field(None, description="List only pages whose title or URL matches this, best first.")
    limit: int = Field(DEFAULT_LIMIT, ge=1, le=50_000, description="Most URLs to return.")
    session: Session = None


async def run(args: MapArguments, call: Call) -> Reply:
    budget = CONTEXT_BUDGET if args.limit <= DEFAULT_LIMIT else TRANSPORT_BUDGET
    # Listing more than could fit would be work for nothing.
    limit = min(args.limit, budget.limit // budget.cost([{"url": "http://a.example/a"}]))
    request = ReadRequest(args.url, session=args.session, parameters=("session",))
    found = await call.services.mapper.map(request, args.query, limit, call.deadline)
    shown: Json = {"success": True, "url": found.entry.url}
    if (error := found.entry.error) and not found.found_any:
        return Reply(
            shown | {"success": False, "error": error.message, "error_code": error.code.value, "results": []}
        )

    results = [{key: value for key, value in each._asdict().items() if value} for each in found.listings]
    fitting = budget.less(budget.cost([shown, found.gaps, _MORE]) + 100).count_fitting(results)
    if fitting < len(results) or (found.has_more and limit < args.limit):
        more = _NO_ROOM
    else:
        more = _MORE if found.has_more else "" if results or not args.query else _NO_MATCH
    return Reply(with_notes(shown | {"count": fitting, "results": results[:fitting]}, *found.gaps, more))


MAP_TOOL = Tool(
    "map_site",
    "List a site's pages",
    "List a site's URLs and titles, from its sitemaps, feeds, llms.txt and links. To get an answer in one call, "
    "use crawl_site with `query`.",
    MapArguments,
    run,
)
