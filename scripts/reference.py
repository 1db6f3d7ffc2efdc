"""Writes docs/tools.md and docs/settings.md from the code. A test fails when they differ from it."""

import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from crawl_mcp.settings import ENV_PREFIX, Settings
from crawl_mcp.tools.catalog import TOOLS

DOCS = Path(__file__).resolve().parent.parent / "docs"
GENERATED = "<!-- Written from the code by `make docs`. -->"
_HEAD = "| Parameter | Type | Default | Meaning |\n|---|---|---|---|"


def tools_page() -> Iterator[str]:
    yield f"# Tools\n\n{GENERATED}\n"
    yield (
        "These are the descriptions that a model sees. [Results and errors](results.md) describes what comes back.\n"
        "Arguments are read generously: null for an optional value, an array or object as a JSON string, any letter\n"
        "case in a choice, and a URL with spaces around it or no scheme. An unknown argument is refused by name."
    )
    rows = {name: list(_parameter_rows(tool.arguments.input_schema())) for name, tool in TOOLS.items()}
    uses = Counter(row for own in rows.values() for row in own)
    shared = [row for row, count in uses.items() if count > 1 and "| required |" not in row]
    for name, tool in TOOLS.items():
        yield f"\n## {name}\n\n{tool.description}\n\n{_HEAD}"
        yield from (row for row in rows[name] if row not in shared)
        if names := [row.split()[1] for row in rows[name] if row in shared]:
            yield f"\n[Also](#shared-parameters): {', '.join(names)}."
    yield f"\n## Shared parameters\n\n{_HEAD}"
    yield from shared


def _parameter_rows(schema: dict[str, Any], prefix: str = "") -> Iterator[str]:
    for name, parameter in schema["properties"].items():
        default = f"`{json.dumps(parameter['default'])}`" if "default" in parameter else ""
        default = "required" if name in schema.get("required", ()) else default
        yield _row(f"`{prefix}{name}`", _kind(parameter), default, parameter["description"])
        if "properties" in (items := parameter.get("items", {})):
            yield from _parameter_rows(items, f"{name}[].")


def _kind(parameter: dict[str, Any]) -> str:
    if "enum" in parameter:
        return ", ".join(f"`{choice}`" for choice in parameter["enum"])
    if "maximum" in parameter:
        return f"{parameter['minimum']} to {parameter['maximum']:,}"
    return f"list of {parameter['items']['type']}s" if "items" in parameter else str(parameter["type"])


def settings_page() -> Iterator[str]:
    yield f"# Settings\n\n{GENERATED}\n"
    yield (
        "Settings are environment variables, checked at start. An empty value counts as unset, and lists are\n"
        "separated by commas. Addresses that you set here are trusted and need no `CRAWL_MCP_ALLOW_HOSTS`.\n"
    )
    yield "| Variable | Default | Meaning |\n|---|---|---|"
    for name, field in Settings.model_fields.items():
        # Where the description gives the default, it depends on the machine.
        stated = field.default not in (None, []) and "Default:" not in (field.description or "")
        default = f"`{str(field.default).lower() if isinstance(field.default, bool) else field.default}`"
        yield _row(f"`{ENV_PREFIX}{name.upper()}`", default if stated else "", field.description or "")


def _row(*cells: str) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def pages() -> dict[Path, str]:
    return {
        DOCS / name: "\n".join(lines) + "\n"
        for name, lines in [("tools.md", tools_page()), ("settings.md", settings_page())]
    }


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, "utf-8")
