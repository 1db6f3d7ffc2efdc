"""The apps, and the text that each one fetches and shows."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

from bench.speed.text import BLANK, mark, paragraph, sentence, table_row

PARAGRAPHS = 60
OPERATIONS = 120
ROWS = 500


@dataclass(frozen=True)
class App:
    title: str
    path: str  # of its page, in the folder where the apps are built
    marks: int  # it shows those numbered from 0 up to this, with no click
    # What crawl4ai is told: the selector of the text, and how to scroll a virtual list.
    wait_for: str
    virtual_scroll: Mapping[str, object] = field(default_factory=dict)
    prefer_fast: bool = True


def _scroll(container: str, by: str) -> dict[str, object]:
    """The pause is a tenth of crawl4ai's default. Scrolling stops at the list's end."""
    return {"container_selector": container, "scroll_by": by, "scroll_count": 1000, "wait_after_scroll": 0.05}


APPS = {
    "docsify": App(f"docsify, {PARAGRAPHS} paragraphs", "docsify/index.html", PARAGRAPHS, "#main h2"),
    "swagger": App(
        f"Swagger UI, {OPERATIONS} operations",
        "swagger/index.html",
        OPERATIONS,
        ".opblock",
        _scroll("html", "page_height"),
    ),
    "redoc": App(f"Redoc, {OPERATIONS} operations", "redoc/index.html", 2 * OPERATIONS, ".api-content h2"),
    "grid": App(
        f"ag-grid, {ROWS} rows",
        "grid/index.html",
        ROWS,
        ".ag-row",
        _scroll(".ag-grid-viewport", "page_height"),
    ),
    "next": App(f"Next.js, {PARAGRAPHS} paragraphs", "next/out/index.html", PARAGRAPHS, "main h2"),
    "nuxt": App(f"Nuxt, {PARAGRAPHS} paragraphs", "nuxt/.output/public/index.html", PARAGRAPHS, "main h2"),
}

# By default we read the OpenAPI file that these two name, and need no browser.
APPS |= {
    f"{name}-rendered": replace(APPS[name], title=f"{APPS[name].title}, in our browser", prefer_fast=False)
    for name in ("swagger", "redoc")
}


def _entries() -> list[dict[str, str]]:
    return [{"title": f"Survey {number}", "text": paragraph(number)} for number in range(PARAGRAPHS)]


def _guide() -> str:
    return "# Harbour log\n\n" + "".join("## {title}\n\n{text}\n\n".format(**entry) for entry in _entries())


def _operation(number: int) -> dict[str, object]:
    """Swagger UI shows the summary. Redoc shows the description too."""
    schema = {"application/json": {"schema": {"$ref": f"#/components/schemas/Berth{number // 10}"}}}
    return {
        "tags": [f"Quay {number // 10}"],
        "operationId": f"readBerth{number}",
        "summary": f"Read entry {mark(BLANK, number)}",
        "description": paragraph(OPERATIONS + number),
        "parameters": [
            {"name": "id", "in": "path", "required": True, "schema": {"type": "integer"}},
            {"name": "since", "in": "query", "description": sentence(number), "schema": {"type": "string"}},
        ],
        "responses": {"200": {"description": "The berth", "content": schema}, "404": {"description": "None"}},
    }


def _api() -> str:
    fields = {f"field{number}": {"type": "string", "description": sentence(number)} for number in range(8)}
    schemas = {
        f"Berth{number}": {"type": "object", "properties": fields} for number in range(OPERATIONS // 10)
    }
    return json.dumps(
        {
            "openapi": "3.0.3",
            "info": {"title": "Harbour API", "version": "1", "description": sentence(0)},
            "paths": {f"/berths{number}/{{id}}": {"get": _operation(number)} for number in range(OPERATIONS)},
            "components": {"schemas": schemas},
        }
    )


DATA: dict[str, Callable[[], str]] = {
    "guide.md": _guide,
    "api.json": _api,
    "entries.json": lambda: json.dumps(_entries()),
    "rows.json": lambda: json.dumps([table_row(number) for number in range(ROWS)]),
}
