"""What a client is offered, and that results reach its model whole."""

import asyncio
import io
import json
import re
from asyncio.subprocess import PIPE

import pytest
from mcp import Client
from PIL import Image

from tests.support.server import COMMAND, environment, serve, stdio_client


async def test_the_whole_tool_list_and_the_instructions_cost_little_context(server):
    async with Client(server.url) as client:
        listed = await client.list_tools()
        assert len(client.instructions) < 1000
        named = set(re.findall(r"[a-z]+_[a-z]+", client.instructions))
    assert named and named <= {tool.name for tool in listed.tools}
    assert len(listed.model_dump_json(by_alias=True, exclude_none=True).encode()) <= 20_000


async def test_only_the_chosen_tools_are_listed_advised_and_run():
    chosen = " Map_Site, crawl_single,"
    async with serve(tools=chosen, extract_workers=1) as server:
        for connection in (Client(server.url), stdio_client(tools=chosen)):
            async with connection as client:
                assert [tool.name for tool in (await client.list_tools()).tools] == [
                    "crawl_single",
                    "map_site",
                ]
                assert "map_site" in client.instructions and "browse_page" not in client.instructions
        assert "The tools are crawl_single, map_site." in await server.refusal("crawl_job")


@pytest.mark.parametrize("settings", [{"tools": "crawl_batch,crawl_site"}, {"browser": "off"}])
async def test_advice_names_no_tool_that_cannot_be_used(site, settings):
    url = site.page("/", "", status=401)
    async with serve(extract_workers=1, **settings) as server:
        pages = [
            *await server.call("crawl_batch", urls=[url]),
            *(await server.call("crawl_site", url=url))["results"],
        ]
    advice = "The site asks for a login in place of the page (HTTP 401). `headers` can carry credentials."
    assert [page["error"] for page in pages] == [advice] * 2


@pytest.mark.parametrize("flags", [(), ("--http", "--port", "0")])
async def test_an_unknown_tool_stops_the_start_by_name(flags):
    process = await asyncio.create_subprocess_exec(
        *COMMAND, *flags, stdin=PIPE, stderr=PIPE, env=environment(tools="crawl_single,serch_text")
    )
    log = (await process.communicate())[1].decode()
    assert (process.returncode, "CRAWL_MCP_TOOLS: there is no tool `serch_text`" in log) == (2, True)


async def test_a_result_with_an_image_has_no_structured_part_to_hide_it(server, site):
    png = io.BytesIO()
    Image.new("RGB", (80, 60), "teal").save(png, "PNG")
    result = await server.raw("crawl_single", url=site.page("/lamp.png", png.getvalue(), "image/png"))
    assert ([block.type for block in result.content], result.structured_content) == (["text", "image"], None)
    assert json.loads(result.content[0].text)["success"]
