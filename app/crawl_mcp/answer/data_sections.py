"""JSON and CSV as sections, in which a value keeps its path and a row its header."""

import csv
import io
import json
import re
from collections.abc import Iterator
from itertools import pairwise
from statistics import median_low

from crawl_mcp.answer.sections import Passage, Section, Sizes
from crawl_mcp.extract.text_breaks import break_before

_DECODER = json.JSONDecoder(parse_int=str, parse_float=str)
_OPENS_AS_JSON = re.compile(r"\s*(?=[\[{])")
_BETWEEN_VALUES = re.compile(r"[\s,:]*")
# Each level of nesting reads its text once more.
_MAX_DEPTH = 12
_SAMPLE_ROWS = 50


def json_sections(text: str, sizes: Sizes) -> list[Section] | None:
    """Each is named by its JSONPath. None unless the text is a JSON object or array."""
    opening = _OPENS_AS_JSON.match(text)
    try:
        end = _DECODER.raw_decode(text, opening.end())[1] if opening else 0
        if opening and not text[end:].strip():
            return list(_split_value(text, opening.end(), end, "$", sizes, 0))
    except (ValueError, RecursionError):
        pass
    return None


def _split_value(text: str, start: int, end: int, path: str, sizes: Sizes, depth: int) -> Iterator[Section]:
    size = min(sizes.usual, sizes.longest)
    if end - start <= size or text[start] not in "[{" or depth == _MAX_DEPTH:
        yield Section((path,), start, passages=list(_cut(text, start, end, size)))
        return
    is_array = text[start] == "["
    run: list[tuple[int | str, int, int]] = []

    def flush() -> Iterator[Section]:
        """The short members that have been gathered, under the path of their container."""
        if run:
            (first, run_start, _), (last, _, run_end) = run[0], run[-1]
            indexes = f"[{first}]" if first == last else f"[{first}:{int(last) + 1}]" if is_array else ""
            name = path + indexes if is_array else path
            yield Section((name,), run_start, passages=list(_cut(text, run_start, run_end, size)))
            run.clear()

    for key, member_start, value_start, value_end in _members(text, start, end):
        is_long = value_end - member_start > size
        if is_long or (run and value_end - run[0][1] > size):
            yield from flush()
        if is_long:
            yield from _split_value(text, value_start, value_end, path + _step(key), sizes, depth + 1)
        else:
            run.append((key, member_start, value_end))
    yield from flush()


def _members(text: str, start: int, end: int) -> Iterator[tuple[int | str, int, int, int]]:
    """Each member's key or index, where it starts, and where its value starts and ends."""
    at, index = _next_token(text, start + 1), 0
    while at < end - 1:
        key, value_start = index, at
        if text[start] == "{":
            key, key_end = _DECODER.raw_decode(text, at)
            value_start = _next_token(text, key_end)
        value_end = _DECODER.raw_decode(text, value_start)[1]
        yield key, at, value_start, value_end
        at, index = _next_token(text, value_end), index + 1


def _next_token(text: str, at: int) -> int:
    gap = _BETWEEN_VALUES.match(text, at)
    return gap.end() if gap else at


def _step(key: int | str) -> str:
    if isinstance(key, str) and key.isidentifier():
        return f".{key[:100]}"
    written = json.dumps(key[:100] if isinstance(key, str) else key, ensure_ascii=False)
    # An escape in the file can stand for half a surrogate pair, which no result can carry.
    return f"[{written.encode(errors='backslashreplace').decode()}]"


def csv_sections(text: str, sizes: Sizes) -> list[Section]:
    """Runs of whole rows, each after the header."""
    starts, widths = _rows(text)
    # An export may put a title or notes above its header, which is the first row that is as full as most.
    usual = median_low(widths[:_SAMPLE_ROWS] or [0])
    first = next((row for row, width in enumerate(widths) if width >= usual), 0) + 1
    first = first if first < len(starts) - 1 and starts[first] < sizes.longest / 2 else 0
    header = text[: starts[first]]
    room = sizes.longest - len(header)
    passages: list[Passage] = []
    for start, end in pairwise(starts[first:]):
        if passages and end - passages[-1].start <= min(sizes.usual, room):
            passages[-1] = Passage(passages[-1].start, end, header)
        else:
            passages += _cut(text, start, end, room, header)
    return [Section((), 0, passages=passages)]


def _rows(text: str) -> tuple[list[int], list[int]]:
    """Where the rows start and the last ends, and how many cells each fills. A quoted cell may hold line breaks."""
    lines = io.StringIO(text, newline="")
    delimiter = max(",;\t|", key=text[:5000].count)
    starts, widths = [0], []
    try:
        for cells in csv.reader(iter(lines.readline, ""), delimiter=delimiter):
            starts.append(lines.tell())
            widths.append(len(cells) - cells.count(""))
    except csv.Error:
        starts.append(len(text))
    return starts, widths


def _cut(text: str, start: int, end: int, size: int, opening: str = "") -> Iterator[Passage]:
    while start < end:
        stop = end if end - start <= size else break_before(text, start, start + max(size, 1))
        yield Passage(start, stop, opening)
        start = stop
