"""Notebooks and API descriptions."""

import json

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.documents import read


def notebook(*cells):
    return json.dumps({"cells": cells, "metadata": {"language_info": {"name": "python"}}, "nbformat": 4})


def test_a_notebook_is_cells_and_outputs_without_base64():
    table = "<table><tr><th>Day</th><th>Peak</th></tr><tr><td>Mon</td><td>4.7</td></tr></table>"
    outputs = [
        {"output_type": "stream", "text": ["10%\r", "100%\n", "done\n"]},
        {"output_type": "display_data", "data": {"image/png": "iVBORw0KGgo", "text/plain": "<Figure>"}},
        {"output_type": "execute_result", "data": {"text/html": table, "text/plain": "Day Peak"}},
        {"output_type": "error", "ename": "E", "traceback": ["\x1b[31mKeyError\x1b[0m: 'x'"]},
    ]
    document = read(
        notebook(
            {"cell_type": "markdown", "source": ["# Tides\n", "![chart](data:image/png;base64,iVBORw0KGgo)"]},
            {"cell_type": "code", "source": "print('```')", "outputs": outputs},
        )
    )
    assert document.title == "Tides"
    assert document.markdown.split("\n\n") == [
        "# Tides\n[Image: chart]",
        "````python\nprint('```')\n````",
        "Output:",
        "```text\n100%\ndone\n```",
        "[Image]",
        "| Day | Peak |\n|---|---|\n| Mon | 4.7 |",
        "```text\nKeyError: 'x'\n```",
    ]


@pytest.mark.parametrize(
    "text", ['{"nbformat": 4}', '{"openapi": "3.0.0", "paths": ', "swagger: 2 hats\n: ["]
)
def test_text_that_only_resembles_one_stays_as_it_is(text):
    assert read(text).markdown == text


BOAT = {
    "required": ["name"],
    "properties": {
        "id": {"type": "integer", "readOnly": True},
        "name": {"type": "string", "description": "As painted\non the hull"},
        "kind": {"type": "string", "enum": ["sail", "no"], "default": "sail"},
    },
}
OWNER = {"name": "owner", "in": "path", "required": True}
OPERATION = {"summary": "Add a boat", "operationId": "addBoat", "tags": ["boats"]}


def openapi_3():
    boat = {"$ref": "#/components/schemas/Boat"}
    content = {"content": {"application/json": {"schema": boat}}}
    operation = {
        **OPERATION,
        "requestBody": content,
        "responses": {"201": {"description": "Made", **content}},
    }
    return {
        "components": {
            "schemas": {"Boat": {"allOf": [BOAT, {"properties": {"tender": boat}}]}},
            "parameters": {"Owner": {**OWNER, "schema": {"type": "string"}}},
        },
        "info": {"title": "Moorings"},
        "openapi": "3.1.0",
        "paths": {
            "/{owner}/boats": {"parameters": [{"$ref": "#/components/parameters/Owner"}], "post": operation}
        },
    }


def swagger_2():
    boat = {"$ref": "#/definitions/Boat"}
    parameters = [{**OWNER, "type": "string"}, {"in": "body", "name": "body", "schema": boat}]
    operation = {
        **OPERATION,
        "parameters": parameters,
        "responses": {"201": {"description": "Made", "schema": boat}},
    }
    return {
        "swagger": "2.0",
        "info": {"title": "Moorings"},
        "paths": {"/{owner}/boats": {"post": operation}},
        "definitions": {"Boat": {**BOAT, "properties": {**BOAT["properties"], "tender": boat}}},
    }


def as_yaml(description):
    return yaml.safe_dump(description, sort_keys=False).replace("'no'", "no")


@pytest.mark.parametrize("write", [json.dumps, as_yaml])
@pytest.mark.parametrize("make", [openapi_3, swagger_2])
def test_an_operation_is_a_section_with_its_fields_resolved(make, write):
    document = read(write(make()))
    section = document.markdown[document.anchors["/boats/addBoat"] :].partition("\n\n## Schemas")[0]
    heading, facts, _, parameters, body, fields, _, responses = section.split("\n\n")
    assert (document.title, heading) == ("Moorings", "## POST /{owner}/boats: Add a boat")
    assert facts == "Operation: addBoat. Tags: boats."
    assert parameters == "- `owner` (string, in path, required)"
    assert body == "Request body to send (Boat, application/json):"
    assert fields.splitlines() == [
        "- `name` (string, required): As painted on the hull",
        "- `kind` (string, default `sail`, one of `sail`, `no`)",
        "- `tender` (Boat)",
    ]
    assert responses == "- `201` (Boat): Made. Fields: id, name, kind, tender"


def test_a_reference_to_another_file_is_reported():
    description = json.dumps(swagger_2()).replace("#/definitions/Boat", "boat.json")
    assert "boat.json" in read(description).incomplete


KEYS = st.sampled_from(
    [
        "$ref",
        "properties",
        "items",
        "allOf",
        "oneOf",
        "enum",
        "type",
        "schema",
        "content",
        "in",
        "name",
        "parameters",
        "requestBody",
        "responses",
        "required",
    ]
)
LEAVES = st.sampled_from(
    [None, True, 3, "body", "#/definitions/A", "#/paths/~1a/get", "#/definitions/A/allOf/0"]
)
VALUES = st.recursive(
    LEAVES, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4)
)


@settings(max_examples=120, derandomize=True)
@given(st.dictionaries(KEYS, VALUES, max_size=4), VALUES)
def test_a_malformed_description_still_lists_its_operations(operation, schema):
    description = {"swagger": "2.0", "paths": {"/a": {"get": operation}}, "definitions": {"A": schema}}
    assert "\n## GET /a" in read(json.dumps(description)).markdown


VIEWER = '<!doctype html><title>API</title><div id="swagger-ui"{}></div>{}'.format
START = "SwaggerUIBundle({{ url: 'https://petstore.example/v2.json', {} }})".format


@pytest.mark.parametrize(
    ("page", "script"),
    [
        (VIEWER(' data-source="api.json"', ""), ""),
        (VIEWER("", "<script>// url: 'old.json'\nSwaggerUIBundle({url: '/api.json'})</script>"), ""),
        (VIEWER("", '<script src="swagger-initializer.js"></script>'), START('configUrl: "/config"')),
        (
            VIEWER("", '<script src="swagger-initializer.js"></script>'),
            f'o = {{"swaggerDoc": {json.dumps(openapi_3())}}}',
        ),
        ('<!doctype html><redoc spec-url="/api.json"></redoc>', ""),
        ("<!doctype html><div id=reference></div><script>Redoc.init('api.json', {})</script>", ""),
    ],
    ids=["attribute", "inline", "configuration", "within the script", "redoc", "redoc.init"],
)
async def test_a_viewer_is_read_as_its_description(server, site, page, script):
    site.page("/api.json", json.dumps(openapi_3()), "application/json")
    site.page("/config", '{"configUrl": "/config", "urls": [{"url": "/api.json"}]}', "application/json")
    site.page("/swagger-initializer.js", script, "text/javascript")
    result = await server.read(site.page("/docs", page))
    assert "## POST /{owner}/boats" in result["markdown"] and result["method"] == "fast_extract"


async def test_the_whole_of_a_description_is_its_source_and_of_a_viewer_what_it_displays(server, site):
    url = site.page("/api.json", json.dumps(openapi_3()), "application/json")
    assert json.loads((await server.read(url, content="full"))["markdown"]) == openapi_3()
    viewer = site.page("/docs", "<redoc spec-url='/api.json'></redoc><script src='/redoc.js'></script>")
    assert "## POST /{owner}/boats" in (await server.read(viewer, content="full"))["markdown"]
