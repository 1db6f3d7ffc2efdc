"""Leaves out the records that an earlier page of a list already had."""

from collections.abc import Hashable

from pydantic_core import to_json

from crawl_mcp.models import Record, Records


class RepeatFilter:
    def __init__(self) -> None:
        self.repeats = 0
        self._seen: set[Hashable] = set()

    def new_rows(self, page: Records) -> list[Record]:
        """Equal rows within one page are all kept, as a table may really have them."""
        keys = [_identity(page, row) for row in page.rows]
        new = [row for key, row in zip(keys, page.rows, strict=True) if key not in self._seen]
        self._seen.update(keys)
        self.repeats += len(keys) - len(new)
        return new


def _identity(page: Records, row: Record) -> Hashable:
    """An item's text can change between two requests, as "2 minutes ago" does."""
    if page.kind == "items" and "url" in row and "title" in row:
        return to_json([row["url"], row["title"]])
    return to_json(row)
