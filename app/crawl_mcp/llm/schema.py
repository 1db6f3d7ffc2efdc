"""The caller's JSON Schema: checked, wrapped for the provider, and applied. No reference is ever fetched."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

Schema = dict[str, Any]

_TYPES = ("string", "number", "integer", "boolean", "array", "object", "null")
_STRUCTURE = ("properties", "$ref", "$schema", "anyOf", "oneOf", "allOf")
_DEFINITIONS = ("$defs", "definitions")


@dataclass(frozen=True, slots=True)
class Violation:
    text: str
    too_many_items: bool = False  # a list holds too many items, or one twice

    def __str__(self) -> str:
        return self.text


def checked_schema(sent: object) -> Schema:
    from jsonschema import Draft202012Validator, SchemaError
    from jsonschema.validators import validator_for
    from referencing import Registry
    from referencing.exceptions import Unresolvable
    from referencing.jsonschema import DRAFT202012

    if not isinstance(sent, dict):
        raise ValueError("`schema` must be a JSON Schema object")
    try:
        schema = sent if _is_schema(sent) else _from_example(sent)
        if not isinstance(schema.get("$schema", ""), str):
            raise ValueError("`schema` has a `$schema` that is not text")
        validator_for(schema, Draft202012Validator).check_schema(schema)
        resolver = Registry().with_resource("", DRAFT202012.create_resource(schema)).resolver()
        for reference in _references(schema):
            try:
                resolver.lookup(reference)
            except (Unresolvable, AttributeError):
                raise ValueError(
                    f"`schema` refers to {reference[:100]!r}, which is not inside it. "
                    "References are never fetched, so put the definition under `$defs`"
                ) from None
    except SchemaError as error:
        raise ValueError(
            f"`schema` is not a valid JSON Schema at {error.json_path[:100]}: {error.message[:200]}"
        ) from None
    except RecursionError:
        raise ValueError("`schema` is nested too deeply") from None
    return schema


def _is_schema(sent: Schema) -> bool:
    keywords = {"type", "title", "description", "required", "items", "enum", "additionalProperties"}
    return (
        any(key in sent for key in _STRUCTURE)
        or sent.get("type") in ("object", "array")
        or (bool({"type", "enum"} & sent.keys()) and sent.keys() <= keywords)
    )


def _from_example(example: object) -> Schema:
    """People often write `{"name": "string", "tags": ["a topic"]}`, which as a schema would allow anything."""
    if isinstance(example, dict):
        if _is_schema(example):
            return example
        return {"type": "object", "properties": {name: _from_example(part) for name, part in example.items()}}
    if isinstance(example, list):
        return {"type": "array", "items": _from_example(example[0]) if example else {}}
    return {"type": [example, "null"]} if example in _TYPES[:-1] else {"description": str(example)}


def _references(node: object) -> Iterator[str]:
    if isinstance(node, dict):
        yield from (node[key] for key in ("$ref", "$dynamicRef") if isinstance(node.get(key), str))
        node = list(node.values())
    if isinstance(node, list):
        for inner in node:
            yield from _references(inner)


def is_list(schema: Schema) -> bool:
    return schema.get("type") == "array"


def for_a_part(schema: Schema) -> Schema:
    """One part of a page may lack what the whole must have, and the model must not be made to invent it."""
    return {key: value for key, value in schema.items() if key not in ("required", "minItems")}


def envelope(schema: Schema) -> Schema:
    """`{"records": [...]}`: providers insist on an object at the root, and a page may hold many records."""
    path = "#/properties/records" if is_list(schema) else "#/properties/records/items"
    inner = _rebased({key: value for key, value in schema.items() if key not in ("$schema", "$id")}, path)
    definitions = {key: inner.pop(key) for key in _DEFINITIONS if key in inner}
    return {
        "type": "object",
        "properties": {"records": inner if is_list(schema) else {"type": "array", "items": inner}},
        "required": ["records"],
        "additionalProperties": False,
        **definitions,
    }


def _rebased(node: Any, path: str) -> Any:
    if isinstance(node, list):
        return [_rebased(inner, path) for inner in node]
    if not isinstance(node, dict):
        return node
    moved = {key: _rebased(inner, path) for key, inner in node.items()}
    reference = node.get("$ref")
    if isinstance(reference, str):
        root, _, pointer = reference.partition("/")
        if root == "#" and pointer.partition("/")[0] not in _DEFINITIONS:
            moved["$ref"] = path + reference[1:]
    return moved


def violations(schema: Schema, values: list[Any]) -> list[Violation | None]:
    """Why each value does not fit, or None. Run it in a worker: a caller's `pattern` may never finish."""
    from jsonschema import Draft202012Validator
    from jsonschema.exceptions import best_match
    from jsonschema.validators import validator_for
    from referencing import Registry

    validator = validator_for(schema, Draft202012Validator)(schema, registry=Registry())
    try:
        errors = [best_match(validator.iter_errors(value)) for value in values]
    except RecursionError:
        return [Violation("the schema refers to itself without end")] * len(values)
    return [
        Violation(f"{error.json_path}: {error.message[:200]}", error.validator in ("maxItems", "uniqueItems"))
        if error
        else None
        for error in errors
    ]
