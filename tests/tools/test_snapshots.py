"""What clients are told about the tools changes only on purpose: `make snapshots` rewrites the files."""

import json
import os
from pathlib import Path

import pytest
from mcp import Client

SNAPSHOTS = Path(__file__).with_name("snapshots")


@pytest.fixture(scope="module")
async def listed(server):
    async with Client(server.url) as client:
        tools = (await client.list_tools()).tools
    return {tool.name: tool.model_dump(mode="json", by_alias=True, exclude_none=True) for tool in tools}


def test_tools_match_their_snapshots(listed):
    if os.environ.get("UPDATE_SNAPSHOTS"):
        for name, tool in listed.items():
            (SNAPSHOTS / f"{name}.json").write_text(
                json.dumps(tool, indent=2, ensure_ascii=False) + "\n", "utf-8"
            )
    assert listed == {path.stem: json.loads(path.read_text("utf-8")) for path in SNAPSHOTS.glob("*.json")}
