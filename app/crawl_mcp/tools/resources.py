"""Downloads as MCP resources, for clients that cannot read the server's disk."""

import re
from base64 import b64encode

import mcp_types as types
from mcp.server.context import ServerRequestContext
from mcp.shared.exceptions import MCPError

from crawl_mcp.extract.images import bounded_image
from crawl_mcp.services import Services
from crawl_mcp.tools.search_images import RESOURCE_PREFIX

Context = ServerRequestContext[Services]

_URI = re.compile(re.escape(RESOURCE_PREFIX) + r"(\w+)(/small)?")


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
                uri_template=RESOURCE_PREFIX + "{id}",
                name="download",
                description="An image that search_images downloaded. Its result gives the URI.",
            ),
            types.ResourceTemplate(
                uri_template=RESOURCE_PREFIX + "{id}/small",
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
