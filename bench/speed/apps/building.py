"""Installs and builds the apps in the benchmark's cache folder."""

import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

from bench.speed.processes import WORK

BUILT = WORK / "apps"

_SOURCE = Path(__file__).with_name("source")
# package.json pins the apps, and this date pins what they depend on.
_PUBLISHED_BEFORE = "2027-01-04"
_NO_TELEMETRY = dict.fromkeys(("NEXT_TELEMETRY_DISABLED", "NUXT_TELEMETRY_DISABLED", "DO_NOT_TRACK"), "1")


def build_apps() -> None:
    """Does nothing if they were last built from the same source."""
    files = sorted(path for path in _SOURCE.rglob("*") if path.is_file())
    digest = hashlib.sha256(b"".join(map(Path.read_bytes, files))).hexdigest()
    stamp = BUILT / "built-from"
    if stamp.exists() and stamp.read_text() == digest:
        return
    if not shutil.which("npm"):
        raise SystemExit("The rows of real apps need npm, and Node.js 20.19 or later.")
    shutil.copytree(_SOURCE, BUILT, dirs_exist_ok=True)
    # Install scripts are not needed, and some of them report the install.
    options = ("--ignore-scripts", "--no-package-lock", "--no-audit", "--no-fund")
    for command in (("install", *options, f"--before={_PUBLISHED_BEFORE}"), ("run", "build")):
        subprocess.run(
            ["npm", *command], cwd=BUILT, env=os.environ | _NO_TELEMETRY, stdout=sys.stderr, check=True
        )
    stamp.write_text(digest)
