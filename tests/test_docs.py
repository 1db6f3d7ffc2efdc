"""The manual stays true: generated pages match the code, links lead somewhere, and examples run."""

import asyncio
import json
import re
from asyncio.subprocess import PIPE
from pathlib import Path

import pytest
from mcp import Client

from crawl_mcp.errors import ErrorCode
from crawl_mcp.settings import ENV_PREFIX, Settings
from scripts.reference import pages
from tests.support.site import article

ROOT = Path(__file__).parent.parent
READMES = sorted(ROOT.glob("README*.md"))
MANUAL = [*READMES, ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def code_blocks(path, language):
    return re.findall(rf"^```{language}\n(.*?)^```", path.read_text("utf-8"), re.MULTILINE | re.DOTALL)


def anchors(path):
    headings = re.findall(r"^#+ (.+)", path.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_generated_pages_match_the_code():
    assert {path: path.read_text("utf-8") for path in pages()} == pages(), "run `make docs`"


def test_every_error_code_is_explained():
    explained = (ROOT / "docs/results.md").read_text("utf-8")
    assert [code for code in ErrorCode if f"`{code}`" not in explained] == []


@pytest.mark.parametrize("path", MANUAL, ids=lambda path: path.name)
def test_links_settings_and_make_targets_exist(path):
    text = path.read_text("utf-8")
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", text, flags=re.DOTALL)
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = path.parent / name if name else path
        assert target.exists()
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"
    assert {name.lower() for name in re.findall(rf"{ENV_PREFIX}(\w+)", text)} <= Settings.model_fields.keys()
    known = re.findall(r"^([a-z-]+):", (ROOT / "Makefile").read_text(), re.MULTILINE)
    assert set(re.findall(r"(?:^|`)make ([a-z-]+)", text, re.MULTILINE)) <= set(known)


@pytest.mark.parametrize("readme", READMES, ids=lambda path: path.name)
async def test_the_curl_example_runs(server, site, readme):
    (command,) = [block for block in code_blocks(readme, "sh") if block.startswith("curl")]
    url = site.page("/", article("Machine", "<h2>cpu_count()</h2><p>Tells how many CPUs there are.</p>"))
    command = re.sub(r"https://[^\"]+", url, command).replace("localhost:8001", f"localhost:{server.port}")
    curl = await asyncio.create_subprocess_shell(command, stdout=PIPE)
    event = json.loads((await curl.communicate())[0].decode().partition("data: ")[2])
    result = event["result"]["structuredContent"]
    assert "how many CPUs" in result["markdown"]
    for shown in map(json.loads, code_blocks(readme, "json")):
        assert "markdown" not in shown or shown.keys() <= result.keys()


@pytest.mark.parametrize("readme", READMES, ids=lambda path: path.name)
async def test_the_client_snippet_connects_and_lists_the_tools_named(server, readme):
    url = json.loads(code_blocks(readme, "json")[0])["mcpServers"]["crawl"]["url"]
    async with Client(url.replace(":8001", f":{server.port}")) as client:
        names = {tool.name for tool in (await client.list_tools()).tools}
    assert names == set(
        re.findall(r"`((?:crawl|search|map|browse|extract)_[a-z]+)`", readme.read_text("utf-8"))
    )
