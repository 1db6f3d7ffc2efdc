"""Every tool, in the order that clients list them."""

from crawl_mcp.tools.browse import BROWSE_TOOL
from crawl_mcp.tools.crawl import CRAWL_TOOLS
from crawl_mcp.tools.extract import EXTRACT_TOOL
from crawl_mcp.tools.jobs import JOB_TOOL
from crawl_mcp.tools.map import MAP_TOOL
from crawl_mcp.tools.search import SEARCH_TOOLS
from crawl_mcp.tools.tool import AnyTool

_ALL: tuple[AnyTool, ...] = (
    *CRAWL_TOOLS,
    *SEARCH_TOOLS,
    MAP_TOOL,
    EXTRACT_TOOL,
    BROWSE_TOOL,
    JOB_TOOL,
)

TOOLS = {tool.name: tool for tool in _ALL}
