"""An OpenAPI 3 or Swagger 2 description becomes a section for each operation."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import yaml

from crawl_mcp.errors import CrawlError, ErrorCode
from crawl_mcp.extract.formats.openapi.schemas import Node, Schemas, mapping, one_line, sequence
from crawl_mcp.extract.formats.text import read_markdown
from crawl_mcp.models import Document, ExtractOptions

MAX_MARKDOWN_CHARS = 50_000_000

_METHODS = ("get", "post", "put", "patch", "delete", "head", "options", "trace", "query")
_REQUEST_LEVELS = 3
_SENTENCE_END = re.compile(r"(?<=\w{3})\. (?=[A-Z])")
_HEADING = re.compile(r"^(```.*?^```)|^#{1,6} +([^\n]+)", re.MULTILINE | re.DOTALL)

_Section = tuple[str, list[str]]  # Markdown, and the URL fragments that viewers give it


class _Loader(yaml.CSafeLoader):
    """YAML 1.2, which OpenAPI uses, leaves `no`, `on` and dates as text."""

    def resolve(self, kind: Any, value: Any, implicit: Any) -> str:
        tag: str = super().resolve(kind, value, implicit)
        is_text = tag.endswith(("timestamp", "value")) or (
            tag.endswith("bool") and value.lower() not in ("true", "false")
        )
        return self.DEFAULT_SCALAR_TAG if is_text else tag


def read_openapi(text: str, url: str, options: ExtractOptions) -> Document | None:
    """None if the text is no API description after all."""
    try:
        root = mapping(json.loads(text) if text.lstrip().startswith("{") else yaml.load(text, _Loader))
    except (ValueError, yaml.YAMLError, RecursionError):
        return None
    if not (root.get("openapi") or root.get("swagger")) or not (root.get("paths") or root.get("webhooks")):
        return None
    schemas = Schemas(root)
    anchors: dict[str, int] = {}
    sections, offset = [], 0
    for section, fragments in _sections(root, schemas):
        sections.append(section)
        anchors |= dict.fromkeys(fragments, offset)
        offset += len(section) + 2
        if offset > MAX_MARKDOWN_CHARS:
            raise CrawlError(
                ErrorCode.TOO_LARGE,
                f"The API description expands to more than the limit of {MAX_MARKDOWN_CHARS:,} characters.",
            )
    markdown = "\n\n".join(sections)
    document = read_markdown(markdown, url, options)
    missing = list(schemas.missing)
    return replace(
        document,
        anchors=anchors if len(document.markdown) == len(markdown) else {},
        incomplete=f"{len(missing)} references to other files or missing parts are given by name only, "
        f"such as {missing[0][:200]}."
        if missing
        else None,
    )


def _sections(root: Node, schemas: Schemas) -> Iterator[_Section]:
    yield _joined(*_overview(root, schemas)), []
    for group in ("paths", "webhooks"):
        for path, value in mapping(root.get(group)).items():
            item = schemas.resolved(value)
            for method in (key for key in item if key in _METHODS):
                operation = mapping(item[method])
                title = f"{method.upper()} {one_line(path)}{' (webhook)' if group == 'webhooks' else ''}"
                yield _joined(*_operation(title, operation, item, root, schemas)), _fragments(operation)
    named = mapping(root.get("definitions") or mapping(root.get("components")).get("schemas"))
    if named:
        yield "## Schemas", []
    for name, schema in named.items():
        fields = "\n".join(schemas.fields(schema, levels=2 if _is_inline(schema) else 1))
        description = _prose(mapping(schema).get("description"))
        body = _joined(description, fields) if fields else schemas.item(name, schema, [])
        yield _joined(f"### {one_line(name)}", body), []


def _is_inline(schema: object) -> bool:
    """Whether a field is an object without a name, which has no section of its own."""
    fields = map(mapping, mapping(mapping(schema).get("properties")).values())
    return any("properties" in field or "properties" in mapping(field.get("items")) for field in fields)


def _overview(root: Node, schemas: Schemas) -> Iterator[str]:
    info = mapping(root.get("info"))
    yield f"# {one_line(info.get('title')) or 'API'}"
    yield one_line(info.get("version")) and f"Version {one_line(info['version'])}"
    yield _prose(info.get("description"))
    servers = [one_line(mapping(server).get("url")) for server in sequence(root.get("servers"))]
    scheme = one_line(next(iter(sequence(root.get("schemes"))), "https"))
    host = one_line(root.get("host")) and f"{scheme}://{one_line(root['host'])}"
    if listed := ", ".join(f"`{url}`" for url in servers or [host + one_line(root.get("basePath"))] if url):
        yield f"Base URL: {listed}"
    methods = root.get("securityDefinitions") or mapping(root.get("components")).get("securitySchemes")
    lines = []
    for name, value in mapping(methods).items():
        method = schemas.resolved(value)
        facts = [one_line(method.get(key)) for key in ("type", "scheme", "tokenUrl", "openIdConnectUrl")]
        facts.append(
            one_line(method.get("name")) and f"`{one_line(method['name'])}` in {one_line(method.get('in'))}"
        )
        facts += [one_line(mapping(flow).get("tokenUrl")) for flow in mapping(method.get("flows")).values()]
        lines.append(schemas.item(name, {}, facts, one_line(method.get("description"))))
    if lines:
        yield _joined("## Authentication", "\n".join(lines))
    tags = [tag for tag in map(mapping, sequence(root.get("tags"))) if tag.get("description")]
    if tags:
        yield "## Tags"
        yield from (_joined(f"### {one_line(tag.get('name'))}", _prose(tag["description"])) for tag in tags)


def _operation(title: str, operation: Node, item: Node, root: Node, schemas: Schemas) -> Iterator[str]:
    summary, *rest = _SENTENCE_END.split(
        one_line(operation.get("summary") or item.get("summary")), maxsplit=1
    )
    yield f"## {title}: {summary}" if summary else f"## {title}"
    yield from rest
    facts = {
        "Operation": one_line(operation.get("operationId")),
        "Tags": ", ".join(map(one_line, sequence(operation.get("tags")))),
        "Authentication": ", ".join(
            " ".join([one_line(name), *map(one_line, sequence(scopes))])
            for option in sequence(operation.get("security"))
            for name, scopes in mapping(option).items()
        ),
        "Deprecated": "yes" if operation.get("deprecated") else "",
    }
    yield " ".join(f"{name}: {value}." for name, value in facts.items() if value)
    yield _prose(operation.get("description") or item.get("description"))

    # An operation's parameter replaces the one of that name that its path gives.
    listed = map(
        schemas.resolved, [*sequence(item.get("parameters")), *sequence(operation.get("parameters"))]
    )
    parameters = {(one_line(each.get("in")), one_line(each.get("name"))): each for each in listed}
    lines, body = [], schemas.resolved(operation.get("requestBody"))
    for (place, name), parameter in parameters.items():
        if place == "body":
            types = sequence(operation.get("consumes") or root.get("consumes")) or ["application/json"]
            body = parameter | {"content": {one_line(kind): parameter for kind in types}}
        elif name:
            schema = parameter.get("schema") or next(iter(_by_schema(parameter)), (parameter, ""))[0]
            notes = [f"in {place}", "required" if parameter.get("required") else ""]
            lines.append(schemas.item(name, schema, notes, one_line(parameter.get("description"))))
    if lines:
        yield _joined("Parameters:", "\n".join(lines))
    for schema, types_text in _by_schema(body):
        notes = [schemas.type_name(schema), types_text, "required" if body.get("required") else ""]
        opening = (
            f"Request body to send ({', '.join(filter(None, notes))}): {one_line(body.get('description'))}"
        )
        yield _joined(opening.strip(), "\n".join(schemas.fields(schema, _REQUEST_LEVELS, for_request=True)))
    if responses := mapping(operation.get("responses")):
        yield _joined("Responses:", "\n".join(_response(*entry, schemas) for entry in responses.items()))


def _response(status: object, value: object, schemas: Schemas) -> str:
    """A schema with a name has its own section, so its fields are only named here."""
    response = schemas.resolved(value)
    schema = response.get("schema") or next(iter(_by_schema(response)), ({}, ""))[0]
    line = schemas.item(status, schema, [], one_line(response.get("description")))
    if "$ref" not in mapping(mapping(schema).get("items") or schema):
        return "\n  ".join([line, *schemas.fields(schema, levels=2)])
    names = schemas.field_names(schema) if one_line(status).startswith("2") else []
    return f"{line.rstrip('.')}. Fields: {', '.join(names)}" if names else line


def _by_schema(holder: Node) -> list[tuple[Node, str]]:
    """Each distinct schema of a body, with its media types."""
    groups: dict[object, tuple[Node, list[str]]] = {}
    for media_type, content in mapping(holder.get("content")).items():
        schema = mapping(mapping(content).get("schema"))
        groups.setdefault(one_line(schema.get("$ref")) or id(schema), (schema, []))[1].append(
            one_line(media_type)
        )
    return [(schema, " or ".join(types)) for schema, types in groups.values()]


def _fragments(operation: Node) -> list[str]:
    name = one_line(operation.get("operationId"))
    tags = [one_line(tag) for tag in sequence(operation.get("tags"))] or ["default"]
    tagged = (fragment for tag in tags for fragment in (f"/{tag}/{name}", f"tag/{tag}/operation/{name}"))
    return [name, f"operation/{name}", *tagged] if name else []


def _prose(value: object) -> str:
    """A description is Markdown. Its headings go below that of its section."""
    text = value.strip() if isinstance(value, str) else ""
    return _HEADING.sub(lambda found: found[1] or f"#### {found[2]}", text)


def _joined(*blocks: str) -> str:
    return "\n\n".join(filter(None, blocks))
