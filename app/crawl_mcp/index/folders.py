"""The folder of index files. Each job store has its own, so that processes may share a data folder."""

import hashlib
import os
import re
import time
from collections import Counter
from collections.abc import Container
from contextlib import suppress
from pathlib import Path

from crawl_mcp.settings import Settings

# Another store's files are deleted when no process has used their folder for this long.
_ABANDONED_S = 7 * 86_400
_FILE_NAME = re.compile(r"([0-9a-f]{32})-\w+-[0-9a-f]{8}\.sqlite(?:-wal|-shm)?")


def index_folder(settings: Settings) -> Path:
    name = "sqlite"
    if settings.redis_url:
        # Without the password, which may change and is secret.
        address = re.sub(r".*@|password=[^&]*", "", settings.redis_url.get_secret_value())
        name = f"redis-{hashlib.sha256(address.encode()).hexdigest()[:12]}"
    return settings.data_dir.expanduser().absolute() / "index" / name


def sweep(folder: Path, job_ids: Container[str]) -> Counter[str]:
    """Deletes the files of jobs that are gone, and abandoned ones. Returns the bytes that each job has."""
    sizes: Counter[str] = Counter()
    for path, job_id in _index_files(folder):
        with suppress(OSError):
            if job_id in job_ids:
                sizes[job_id] += path.stat().st_size
            else:
                path.unlink()
    with suppress(OSError):
        os.utime(folder)
    # Earlier releases kept their files in the parent itself.
    with suppress(OSError):
        for other in (folder.parent, *folder.parent.glob("*/")):
            if other == folder.parent or time.time() - other.stat().st_mtime > _ABANDONED_S:
                for path, _ in _index_files(other):
                    path.unlink(missing_ok=True)
    return sizes


def _index_files(folder: Path) -> list[tuple[Path, str]]:
    """Each with its job's id. Nothing else in a folder is ever deleted."""
    try:
        return [(path, name[1]) for path in folder.iterdir() if (name := _FILE_NAME.fullmatch(path.name))]
    except OSError:
        return []
