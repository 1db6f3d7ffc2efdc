"""Undoing Content-Encoding within a size limit.

aiohttp's own decoding handles only one encoding per body, and accepts a gzip stream that was cut short.
"""

import sys
import zlib
from contextlib import suppress

import brotli

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

MAX_LAYERS = 4
MAX_MEMBERS = 1000

_KNOWN_ENCODINGS = ("gzip", "x-gzip", "deflate", "br", "zstd")
_GZIP_MAGIC = b"\x1f\x8b"
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"


class UndecodableError(Exception):
    """The stream is damaged, or ends early."""


def layers_of(content_encoding: str) -> list[str]:
    """Outermost first. Like browsers, this ignores labels such as `utf-8` and `none`."""
    labels = [label.strip() for label in content_encoding.lower().split(",")]
    return [label for label in reversed(labels) if label in _KNOWN_ENCODINGS]


def decode(data: bytes, layers: list[str], max_bytes: int) -> bytes | None:
    """None if the result is larger than `max_bytes`."""
    if len(layers) > MAX_LAYERS:
        raise UndecodableError
    for layer in layers:
        try:
            data = _decode_one(data, layer, max_bytes + 1) if data else data
        except (zlib.error, brotli.error, zstd.ZstdError) as error:
            raise UndecodableError from error
        if len(data) > max_bytes:
            return None
    return data


def _decode_one(data: bytes, layer: str, max_bytes: int) -> bytes:
    if data.startswith((_GZIP_MAGIC, _ZSTD_MAGIC)):
        return _decode_members(data, max_bytes)
    if layer == "br":
        reader = brotli.Decompressor()
        return _check_finished(
            reader.process(data, output_buffer_limit=max_bytes), reader.is_finished(), max_bytes
        )
    if layer == "deflate":
        with suppress(zlib.error):
            return _inflate(data, zlib.MAX_WBITS, max_bytes)
        return _inflate(data, -zlib.MAX_WBITS, max_bytes)
    # A gateway has decoded the body and left the label on.
    return data


def _inflate(data: bytes, window: int, max_bytes: int) -> bytes:
    reader = zlib.decompressobj(window)
    return _check_finished(reader.decompress(data, max_bytes), reader.eof, max_bytes)


def _decode_members(data: bytes, max_bytes: int) -> bytes:
    """A body may be several streams end to end. Whatever else trails them is ignored."""
    members: list[bytes] = []
    while max_bytes > 0 and data.startswith((_GZIP_MAGIC, _ZSTD_MAGIC)):
        if len(members) == MAX_MEMBERS:
            raise UndecodableError
        reader = zlib.decompressobj(31) if data.startswith(_GZIP_MAGIC) else zstd.ZstdDecompressor()
        members.append(_check_finished(reader.decompress(data, max_bytes), reader.eof, max_bytes))
        max_bytes -= len(members[-1])
        data = reader.unused_data
    return b"".join(members)


def _check_finished(decoded: bytes, finished: bool, max_bytes: int) -> bytes:
    if not finished and len(decoded) < max_bytes:
        raise UndecodableError
    return decoded
