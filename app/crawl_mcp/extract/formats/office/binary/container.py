"""The compound file that holds a binary document's streams."""

import struct
from io import BytesIO

from olefile import OleFileIO

# What an offset or a length that leads nowhere raises.
MALFORMED = (struct.error, IndexError, KeyError, OSError, ValueError)


class Container:
    def __init__(self, data: bytes) -> None:
        self._file = OleFileIO(BytesIO(data))

    def stream(self, name: str) -> bytes:
        """Empty if there is no such stream."""
        return self._file.openstream(name).read() if self._file.exists(name) else b""

    def count_folders(self, name: str) -> int:
        return sum(path[:-1] == [name] for path in self._file.listdir(streams=False, storages=True))


def utf16(data: bytes) -> str:
    return data.decode("utf-16-le", "replace")
