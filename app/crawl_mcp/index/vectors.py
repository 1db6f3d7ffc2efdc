"""A page's vectors as they are stored, and the search among them.

A record is the vectors' length in two bytes, then a row for each passage. A row names its text and model by a
hash, so a record that is out of date is never wrong: its rows are only not found.
"""

import hashlib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crawl_mcp.answer.embedder import Vector
from crawl_mcp.answer.sentence_model import VECTOR_TYPE
from crawl_mcp.index.page_text import PassageMeaning
from crawl_mcp.index.tables import Signs

_HEADER_BYTES = 2


def text_key(model: str, text: str) -> int:
    return int.from_bytes(
        hashlib.blake2b(f"{model}\n{text}".encode(errors="replace"), digest_size=8).digest()
    )


def quantize(vector: Vector) -> bytes:
    """One byte for each dimension, which changes a similarity by less than 0.002."""
    values = np.frombuffer(vector, VECTOR_TYPE).astype(np.float32)
    return bytes(np.round(values * (127 / np.abs(values).max())).astype(np.int8).tobytes())


def pack_record(model: str, passages: Sequence[PassageMeaning], quantized: Mapping[int, bytes]) -> bytes:
    """`quantized` has a vector for the key of each passage's text."""
    keys = [text_key(model, passage.text) for passage in passages]
    length = len(quantized[keys[0]]) if keys else 0
    rows = [
        (key, passage.position, passage.start, passage.end, np.frombuffer(quantized[key], np.int8))
        for key, passage in zip(keys, passages, strict=True)
    ]
    return length.to_bytes(_HEADER_BYTES) + np.array(rows, _row_type(length)).tobytes()


def rows_of(record: bytes) -> NDArray[Any]:
    """None of them, if the record is damaged."""
    row_type, body = _row_type(int.from_bytes(record[:_HEADER_BYTES])), record[_HEADER_BYTES:]
    return np.frombuffer(b"" if len(body) % row_type.itemsize else body, row_type)


def vectors_by_key(record: bytes) -> dict[int, bytes]:
    return {int(row["key"]): row["vector"].tobytes() for row in rows_of(record)}


def signs_of(record: bytes) -> list[bytes]:
    """One bit for each dimension: small enough to compare a query with every passage of a large site."""
    return [row.tobytes() for row in _signs(rows_of(record)["vector"])]


def nearest_pages(query: Vector, signs: Signs, passages: int) -> list[int]:
    """The pages of the passages whose signs differ least from the query's, nearest first."""
    wanted = _signs(np.frombuffer(query, VECTOR_TYPE)[None])[0]
    ids, differences = [], []
    for row_ids, bits in signs.rows:
        ids.append(np.frombuffer(row_ids, "<u4"))
        columns = np.frombuffer(bits, np.uint64).reshape(-1, wanted.size).T
        differences.append(np.bitwise_count(columns.copy() ^ wanted[:, None]).sum(axis=0, dtype=np.uint16))
    if not ids:
        return []
    pages, distances = np.concatenate(ids), np.concatenate(differences)
    if signs.pages is not None:
        is_searched = np.isin(pages, np.fromiter(signs.pages, np.uint32))
        pages, distances = pages[is_searched], distances[is_searched]
    return list(dict.fromkeys(pages[np.argsort(distances, kind="stable")[:passages]].tolist()))


def similarities(query: Vector, rows: NDArray[Any]) -> list[float]:
    vectors = rows["vector"].astype(np.float32)
    cosines = vectors @ np.frombuffer(query, VECTOR_TYPE).astype(np.float32) / np.linalg.norm(vectors, axis=1)
    return list(cosines.tolist())


def _signs(vectors: NDArray[Any]) -> NDArray[np.uint64]:
    padded = np.pad(vectors > 0, ((0, 0), (0, -vectors.shape[1] % 64)))
    return np.packbits(padded, axis=1).view(np.uint64)


def _row_type(length: int) -> np.dtype[Any]:
    return np.dtype(
        [("key", "<u8"), ("position", "<u4"), ("start", "<u4"), ("end", "<u4"), ("vector", "i1", (length,))]
    )
