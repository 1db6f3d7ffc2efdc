"""The JSON schemas of an API description, written as lists of fields with their references resolved."""

import json
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

Node = dict[Any, Any]

_MAX_HOPS = 16
# Schemas that refer to each other multiply, so a list that has grown this long expands no further.
_MAX_NESTED_FIELDS = 80
_MAX_PARTS = 200
_CONSTRAINTS = ("default", "const", "minimum", "maximum", "minLength", "maxLength", "pattern")
_FLAGS = {"deprecated": "deprecated", "nullable": "nullable", "readOnly": "read-only"}
_MAX_VALUE_CHARS = 200


def mapping(value: object) -> Node:
    """Descriptions in use break the specification in every way, so a value of the wrong kind counts as empty."""
    return value if isinstance(value, dict) else {}


def sequence(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def one_line(value: object) -> str:
    return "" if value is None or isinstance(value, dict | list) else " ".join(str(value).split())


class Schemas:
    def __init__(self, root: Node) -> None:
        self._root = root
        self._merged: dict[int, tuple[Node, Node]] = {}
        self.missing: dict[str, None] = {}  # references that lead to another file, or nowhere

    def resolved(self, value: object) -> Node:
        node = mapping(value)
        for _ in range(_MAX_HOPS):
            if not isinstance(reference := node.get("$ref"), str):
                break
            target: object = self._root if reference.startswith("#/") else None
            for step in reference.split("/")[1:]:
                name = unquote(step).replace("~1", "/").replace("~0", "~")
                items = dict(enumerate(target)) if isinstance(target, list) else mapping(target)
                target = items.get(name, items.get(int(name)) if name.isdecimal() else None)
            if target is None:
                self.missing[reference] = None
            node = mapping(target) | {key: item for key, item in node.items() if key != "$ref"}
        return node

    def type_name(self, value: object, depth: int = 0) -> str:
        """Such as "array of Label" or "string, date-time"."""
        schema, name = self._flattened(value), _reference_name(value)
        if name and (schema.get("properties") or _alternatives(schema) or not schema.get("type")):
            return name
        if depth < 3 and "items" in schema:
            return f"array of {self.type_name(schema['items'], depth + 1) or 'values'}"
        if depth < 2 and (options := _alternatives(schema)):
            return " or ".join(
                dict.fromkeys(self.type_name(option, depth + 1) or "any" for option in options)
            )
        if depth < 3 and mapping(schema.get("additionalProperties")) and not schema.get("properties"):
            return f"map of {self.type_name(schema['additionalProperties'], depth + 1) or 'values'}"
        kinds = " or ".join(map(one_line, sequence(schema.get("type")) or [schema.get("type")]))
        kinds = kinds or ("object" if schema.get("properties") else "")
        return f"{kinds} as {one_line(schema['format'])}" if kinds and schema.get("format") else kinds

    def item(self, name: object, value: object, facts: list[str], description: str = "") -> str:
        """One field or parameter, as an item of a list."""
        schema = self._flattened(value)
        facts = [self.type_name(value), *facts, *(word for key, word in _FLAGS.items() if schema.get(key))]
        facts += [f"{key} {_literal(schema[key])}" for key in _CONSTRAINTS if key in schema]
        if choices := sequence(schema.get("enum") or self._flattened(schema.get("items")).get("enum")):
            facts.append(f"one of {', '.join(map(_literal, choices))}")
        listed = ", ".join(dict.fromkeys(filter(None, facts)))
        description = ("" if description == facts[0] else description) or one_line(schema.get("description"))
        return f"- `{one_line(name)}`{f' ({listed})' if listed else ''}{f': {description}' if description else ''}"

    def fields(self, value: object, levels: int, for_request: bool = False) -> list[str]:
        lines: list[str] = []

        def add(value: object, indent: int, within: frozenset[str]) -> None:
            schema = self._element(value)
            required = sequence(schema.get("required"))
            members = [
                (self.item(name, field, ["required"] if name in required else []), field)
                for name, field in mapping(schema.get("properties")).items()
                if not (for_request and self._flattened(field).get("readOnly"))
            ]
            options = [option for option in _alternatives(schema) if self._element(option).get("properties")]
            # One object among the alternatives, usually beside null, needs no level of its own.
            if len(options) == 1 and not members and not _alternatives(self._element(options[0])):
                add(options[0], indent, within)
            else:
                members += [(f"- As {self.type_name(option)}:", option) for option in options]
            for line, member in members:
                lines.append("  " * indent + line)
                name = _reference_name(member) or _reference_name(mapping(member).get("items"))
                if indent + 1 < levels and name not in within and len(lines) < _MAX_NESTED_FIELDS:
                    add(member, indent + 1, within | {name} - {""})

        add(value, 0, frozenset({_reference_name(value)} - {""}))
        return lines

    def field_names(self, value: object) -> list[str]:
        return [one_line(name) for name in mapping(self._element(value).get("properties"))]

    def _element(self, value: object) -> Node:
        """The schema itself, or that of an array's items."""
        schema = self._flattened(value)
        return self._flattened(schema["items"]) if "items" in schema else schema

    def _flattened(self, value: object) -> Node:
        """With the parts of an `allOf` merged into one."""
        node = mapping(value)
        if id(node) not in self._merged:
            merged: Node = {}
            properties: Node = {}
            required: list[Any] = []
            for part in self._parts(node):
                merged = part | merged
                properties = mapping(part.get("properties")) | properties
                required += sequence(part.get("required"))
            # The node is kept so that its id stays its own.
            self._merged[id(node)] = node, merged | {"properties": properties, "required": required}
        return self._merged[id(node)][1]

    def _parts(self, node: Node) -> Iterator[Node]:
        waiting = [node]
        for _ in range(_MAX_PARTS):
            if waiting:
                yield (part := self.resolved(waiting.pop()))
                waiting += sequence(part.get("allOf"))


def _alternatives(schema: Node) -> list[Any]:
    return sequence(schema.get("oneOf") or schema.get("anyOf"))


def _reference_name(value: object) -> str:
    node = mapping(value)
    if len(parts := sequence(node.get("allOf"))) == 1:
        node = mapping(parts[0])
    return one_line(node.get("$ref")).rpartition("/")[2]


def _literal(value: object) -> str:
    text = value if isinstance(value, str) and value else ""
    # Written piece by piece, as YAML's aliases can make a small value endless.
    pieces = json.JSONEncoder(ensure_ascii=False, default=str, skipkeys=True, check_circular=False)
    for piece in () if text else pieces.iterencode(value):
        if len(text := text + piece) > _MAX_VALUE_CHARS:
            text += "…"
            break
    return f"`{' '.join(text.split())}`"
