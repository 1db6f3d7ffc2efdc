"""Downloads as MCP resources, for clients that cannot read the server's disk."""

import re
from base64 import b64encode
from typing import Any

import mcp_types as types
from mcp.server.context import ServerRequestContext
from mcp.shared.exceptions import MCPError

from crawl_mcp.extract.images import bounded_image
from crawl_mcp.search.downloads import Saved
from crawl_mcp.services import Services

Context = ServerRequestContext[Services]

_PREFIX = "crawl-mcp://downloads/"
_URI = re.compile(re.escape(_PREFIX) + r"(\w+)(/small)?")
# In base64, more than this is past the 1 MiB that some clients accept in one event.
_LARGE_BYTES = 750_000


def resource_links(saved: Saved) -> dict[str, Any]:
    uri = _PREFIX + saved.id
    return {"resource_uri": uri} | (
        {"small_resource_uri": f"{uri}/small"} if saved.size > _LARGE_BYTES else {}
    )


async def list_resources(
    ctx: Context, params: types.PaginatedRequestParams | None
) -> types.ListResourcesResult:
    # A list would show every caller's downloads to all callers, so only one who has a URI can read it.
    return types.ListResourcesResult(resources=[])


async def list_resource_templates(
    ctx: Context, params: types.PaginatedRequestParams | None
) -> types.ListResourceTemplatesResult:
    return types.ListResourceTemplatesResult(
        resource_templates=[
            types.ResourceTemplate(
                uri_template=_PREFIX + "{id}",
                name="download",
                description="An image that search_images downloaded. Its result gives the URI.",
            ),
            types.ResourceTemplate(
                uri_template=_PREFIX + "{id}/small",
                name="small_download",
                description="The same image, scaled down to a size that models and clients accept.",
            ),
        ]
    )


async def read_resource(ctx: Context, params: types.ReadResourceRequestParams) -> types.ReadResourceResult:
    services = ctx.lifespan_context
    uri = _URI.fullmatch(params.uri)
    if not uri or not (image := await services.downloads.read(uri[1])):
        message = "No such resource. Use a resource_uri from search_images; its file may have been deleted."
        raise MCPError(types.INVALID_PARAMS, message, {"uri": params.uri})
    if uri[2]:
        image = await services.workers.run(bounded_image, image.data)
    blob = b64encode(image.data).decode()
    return types.ReadResourceResult(
        contents=[types.BlobResourceContents(uri=params.uri, mime_type=image.media_type, blob=blob)]
    )
