"""Typed, versioned entries of one kind in a store."""

import hashlib
from functools import cached_property
from typing import Generic, TypeVar

from pydantic import ConfigDict, TypeAdapter, ValidationError
from pydantic_core import to_json

from crawl_mcp.cache.store import Store

T = TypeVar("T")


class TypedCache(Generic[T]):
    """Raise `version` when the entries' shape or meaning changes. One that cannot be read is a miss."""

    def __init__(self, store: Store, name: str, version: int, kind: type[T], ttl_s: float) -> None:
        self._store = store
        self._prefix = f"{name}:v{version}:"
        self._kind = kind
        self._ttl_s = ttl_s
        self._last: tuple[bytes, T] | None = None

    async def get(self, key: object) -> T | None:
        stored = await self._store.get(self._name(key))
        if not stored:
            return None
        # Paging asks for one large entry again and again.
        if not self._last or self._last[0] != stored:
            try:
                self._last = stored, self._adapter.validate_json(stored)[0]
            except ValidationError:
                return None
        return self._last[1]

    async def put(self, key: object, entry: T, ttl_s: float | None = None) -> None:
        await self._store.set(self._name(key), self._adapter.dump_json((entry,)), ttl_s or self._ttl_s)

    def _name(self, key: object) -> str:
        # Hashed, because keys hold URLs and callers' headers.
        return self._prefix + hashlib.sha256(to_json(key)).hexdigest()

    @cached_property
    def _adapter(self) -> TypeAdapter[tuple[T]]:
        # Pydantic takes a configuration for a container, but not for a bare dataclass.
        config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")
        return TypeAdapter(tuple[self._kind], config=config)  # type: ignore[name-defined]
