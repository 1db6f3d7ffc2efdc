"""Reading records out of a model's reply, and joining those from the parts of one page."""

import json
import re
from typing import Any

from crawl_mcp.llm.schema import Schema

_OPENING = re.compile(r"^[ \t]*[{\[]|\{(?=\s*\")", re.MULTILINE)
_BLANKS: tuple[Any, ...] = (None, "", [], {})


def _not_json(constant: str) -> None:
    raise ValueError(f"{constant} is not a JSON value")


def json_values(reply: str) -> list[Any]:
    """The JSON in a reply, among any fences and prose. Broken JSON is a ValueError, never a fragment."""
    decoder = json.JSONDecoder(strict=False, parse_constant=_not_json)
    values = []
    end = 0
    while opening := _OPENING.search(reply, end):
        value, end = decoder.raw_decode(reply, opening.end() - 1)
        values.append(value)
    if not values:
        raise ValueError("no JSON found")
    return values


def read_records(reply: str, schema: Schema) -> list[Any]:
    """A provider that ignores the response format may leave the envelope out."""
    own_field = "records" in schema.get("properties", {})
    records = []
    for value in json_values(reply):
        if isinstance(value, dict) and isinstance(inner := value.get("records"), list):
            wrapped = all(isinstance(record, dict) and "records" in record for record in inner)
            if not own_field or (len(value) == 1 and wrapped):
                value = inner
        records += value if isinstance(value, list) else [value]
    return [_without_nulls(record, schema) for record in records]


def _without_nulls(record: Any, schema: Schema) -> Any:
    """Models write null for an optional field that the page does not give."""
    if isinstance(record, dict) and schema.get("type") == "array":
        schema = schema["items"] if isinstance(schema.get("items"), dict) else {}
    if not isinstance(record, dict):
        return record
    refuse_null = {
        name
        for name, field in schema.get("properties", {}).items()
        if isinstance(field, dict) and "null" not in field.get("type", "null")
    }
    return {name: value for name, value in record.items() if value is not None or name not in refuse_null}


def join_parts(parts: list[list[Any]]) -> list[Any]:
    """Concatenates the parts' records, merging only a record that was split between two parts."""
    records: list[Any] = []
    for part in parts:
        if records and part and isinstance(part[0], dict) and _agree(records[-1], part[0]):
            records[-1] = merge_records(records[-1], part[0])
            part = part[1:]
        records += part
    return records


def _agree(first: Any, second: Any) -> bool:
    if isinstance(first, dict) and isinstance(second, dict):
        return all(_agree(first[name], second[name]) for name in first.keys() & second.keys())
    lists = isinstance(first, list) and isinstance(second, list)
    return lists or first in _BLANKS or second in _BLANKS or first == second


def merge_records(first: Any, second: Any) -> Any:
    """Joins lists and fills blank fields. Where the two differ, the first wins."""
    if isinstance(first, dict) and isinstance(second, dict):
        return {name: merge_records(first.get(name), second.get(name)) for name in first | second}
    if isinstance(first, list) and isinstance(second, list):
        return first + [item for item in second if item not in first]
    return second if first in _BLANKS and second is not None else first
