"""The download root: files stay inside it, replace nothing, and are found again by a secret id."""

import asyncio
import hashlib
import os
import re
import secrets
import threading
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from crawl_mcp.errors import CrawlError, ErrorCode
from crawl_mcp.models import Image

EXTENSIONS = {
    "image/jpeg": "jpg",
    "image/png": "png",
    "image/gif": "gif",
    "image/webp": "webp",
    "image/avif": "avif",
    "image/bmp": "bmp",
    "image/x-icon": "ico",
    "image/tiff": "tif",
}

_RECORDS = ".records"
_ID = re.compile(r"[0-9a-f]{32}")
_FILE_NAME = re.compile(r"img_(\d{1,9})\.\w+")
# Each file counts as at least one disk block, so that the quota also limits tiny files.
_BLOCK_BYTES = 4096


@dataclass(frozen=True, slots=True)
class Folder:
    path: Path
    first_free: int


@dataclass(frozen=True, slots=True)
class Saved:
    path: Path
    size: int
    id: str


class _Record(BaseModel, defer_build=True):
    version: Literal[1] = 1
    path: str
    sha256: str
    media_type: str


class Downloads:
    def __init__(self, root: Path, quota_bytes: int) -> None:
        self._root = root.expanduser().resolve()
        self._quota_bytes = quota_bytes
        self._used_bytes = 0
        self._lock = threading.Lock()

    async def open_folder(self, output_dir: str) -> Folder:
        """Where one call's files go. Nothing is created until there is a file to write."""
        return await asyncio.to_thread(self._open_folder, output_dir)

    async def save(self, folder: Folder, position: int, image: Image) -> Saved:
        """`position`, from 0, keeps the files' numbers in the order of the hits."""
        try:
            return await asyncio.to_thread(self._save, folder.path, folder.first_free + position, image)
        except OSError as error:
            raise CrawlError(
                ErrorCode.DOWNLOAD_FAILED,
                f"The file could not be written ({error.strerror}). Check output_dir and CRAWL_MCP_DOWNLOAD_DIR.",
            ) from error

    async def read(self, download_id: str) -> Image | None:
        return await asyncio.to_thread(self._read, download_id) if _ID.fullmatch(download_id) else None

    def _open_folder(self, output_dir: str) -> Folder:
        asked = Path(output_dir.strip().replace("\\", "/"))
        # The root is what callers know as ./downloads.
        parts = asked.parts[1:] if asked.parts[:1] == ("downloads",) else asked.parts
        try:
            path = (self._root / Path(*parts).expanduser()).resolve()
            if any(part.startswith(".") for part in path.relative_to(self._root).parts):
                raise ValueError(path)
        except (ValueError, OSError, RuntimeError):
            raise CrawlError(
                ErrorCode.INVALID_ARGUMENT,
                f"`output_dir` must be a folder inside the download root, {self._root}, and not a hidden one. "
                "Give a relative path such as images/cats.",
            ) from None
        with self._lock:
            # Measured afresh, as people delete files and replicas add them.
            self._used_bytes = _size_of(self._root)
            return Folder(path, max(_numbers_in(path), default=0) + 1)

    def _save(self, folder: Path, number: int, image: Image) -> Saved:
        cost = max(len(image.data), _BLOCK_BYTES)
        download_id = secrets.token_hex(16)
        with self._lock:
            if self._used_bytes + cost > self._quota_bytes:
                raise CrawlError(
                    ErrorCode.DOWNLOAD_FAILED,
                    f"The download root has reached its quota of {self._quota_bytes / 1e6:g} MB. "
                    "Delete files from it, or raise CRAWL_MCP_DOWNLOAD_QUOTA_MB.",
                )
            folder.mkdir(parents=True, exist_ok=True)
            (self._root / _RECORDS).mkdir(exist_ok=True)
            draft = folder / f".{secrets.token_hex(8)}.part"
            try:
                draft.write_bytes(image.data)
                path = draft.replace(_claim_name(folder, number, EXTENSIONS[image.media_type]))
            finally:
                draft.unlink(missing_ok=True)
            self._used_bytes += cost
        record = _Record(
            path=str(path.relative_to(self._root)),
            sha256=hashlib.sha256(image.data).hexdigest(),
            media_type=image.media_type,
        )
        (self._root / _RECORDS / download_id).write_text(record.model_dump_json(), encoding="utf-8")
        return Saved(path, len(image.data), download_id)

    def _read(self, download_id: str) -> Image | None:
        try:
            record = _Record.model_validate_json((self._root / _RECORDS / download_id).read_bytes())
            data = (self._root / record.path).read_bytes()
        except (OSError, ValidationError):
            return None
        # After a deletion, the name may have passed to another caller's file.
        return Image(data, record.media_type) if hashlib.sha256(data).hexdigest() == record.sha256 else None


def _claim_name(folder: Path, number: int, extension: str) -> Path:
    """Reserves the next free name by exclusive creation, which is safe across processes."""
    while True:
        path = folder / f"img_{number:03}.{extension}"
        if not any(path.with_suffix(f".{other}").exists() for other in EXTENSIONS.values()):
            with suppress(FileExistsError):
                path.touch(exist_ok=False)
                return path
        number += 1


def _numbers_in(folder: Path) -> set[int]:
    try:
        names = os.listdir(folder)  # noqa: PTH208
    except OSError:
        return set()
    return {int(match[1]) for match in map(_FILE_NAME.fullmatch, names) if match}


def _size_of(root: Path) -> int:
    total = 0
    for folder, inner, names in os.walk(root):
        inner[:] = [name for name in inner if name != _RECORDS]
        for name in names:
            with suppress(OSError):
                total += max(Path(folder, name).lstat().st_size, _BLOCK_BYTES)
    return total
