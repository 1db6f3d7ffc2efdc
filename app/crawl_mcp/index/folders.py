"""The folder of index files. Each job store has its own, so that processes may share a data folder."""

import hashlib
import os
import shutil
import time
from collections import Counter
from collections.abc import Container
from contextlib import suppress
from pathlib import Path

from crawl_mcp.settings import Settings

# Another store's folder is deleted when no process has used it for this long.
_ABANDONED_S = 7 * 86_400


def index_folder(settings: Settings) -> Path:
    name = "sqlite"
    if settings.redis_url:
        # Without the password, which may change and is secret.
        address = settings.redis_url.get_secret_value().rpartition("@")[2].partition("?")[0]
        name = f"redis-{hashlib.sha256(address.encode()).hexdigest()[:12]}"
    return settings.data_dir.expanduser().absolute() / "index" / name


def sweep(folder: Path, job_ids: Container[str]) -> Counter[str]:
    """Deletes the files of jobs that are gone, and abandoned folders. Returns the bytes that each job has."""
    sizes: Counter[str] = Counter()
    with suppress(OSError):
        for name in os.listdir(folder):  # noqa: PTH208
            with suppress(OSError):
                if (job_id := name.partition("-")[0]) in job_ids:
                    sizes[job_id] += (folder / name).stat().st_size
                else:
                    (folder / name).unlink()
        os.utime(folder)
    with suppress(OSError):
        for other in folder.parent.iterdir():
            if time.time() - other.stat().st_mtime > _ABANDONED_S:
                shutil.rmtree(other) if other.is_dir() else other.unlink()
    return sizes
