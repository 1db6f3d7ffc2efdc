"""Signs of damage. PDFium reads what it can of a broken file, and reports the rest as blank."""

import re
import zlib

_END_WITHIN_BYTES = 4096
_STREAM = re.compile(rb">>\s*stream\r?\n")
_DICTIONARY_WITHIN_BYTES = 200
# A page's content is the only stream whose dictionary gives nothing but its length and filter.
_CONTENT_DICTIONARY = re.compile(
    rb"obj\s*<<\s*(?=.*FlateDecode)(?:/Length\s+\d+(?:\s+\d+\s+R)?\s*|/Filter\s*\[?\s*/FlateDecode\s*\]?\s*)+\Z",
    re.DOTALL,
)
_MAX_CHECKED_BYTES = 200_000_000


def is_cut_short(data: bytes) -> bool:
    return b"%%EOF" not in data.rstrip(b"\0 \r\n")[-_END_WITHIN_BYTES:]


def has_corrupt_content(data: bytes) -> bool:
    """Only for a file that is not encrypted."""
    room = _MAX_CHECKED_BYTES
    end = 0
    while room > 0 and (stream := _STREAM.search(data, end)):
        end = data.find(b"endstream", stream.end())
        end = len(data) if end < 0 else end
        dictionary = data[max(stream.start() - _DICTIONARY_WITHIN_BYTES, 0) : stream.start()]
        if _CONTENT_DICTIONARY.search(dictionary) and (content := data[stream.end() : end]).strip():
            inflater = zlib.decompressobj()
            try:
                room -= len(inflater.decompress(content, room))
            except zlib.error:
                return True
    return False
