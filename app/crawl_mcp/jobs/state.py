"""A job's stored state. Every later release must open it, so a new field needs a default."""

import hashlib
import secrets
import time
from dataclasses import dataclass, field, replace
from typing import Literal

from pydantic_core import to_json

from crawl_mcp.crawl.spec import CrawlKind
from crawl_mcp.crawl.summary import CrawlSummary
from crawl_mcp.models import Identity

VERSION = 2
MAX_RUN_S = 3 * 24 * 3600
# The job's spec without credentials, and the whole spec of a running job that has some.
SPEC_LOG, SECRETS_LOG = "spec", "secrets"
_HASH_ROUNDS = 20_000

Status = Literal["running", "done", "cancelled", "stopped"]


@dataclass(frozen=True, slots=True)
class Changes:
    added: int = 0
    changed: int = 0
    removed: int = 0

    @property
    def total(self) -> int:
        return self.added + self.changed + self.removed


@dataclass(frozen=True, slots=True)
class Snapshot:
    """The pages of one crawl. A refresh builds a second snapshot, which then replaces the first."""

    id: str = field(default_factory=lambda: secrets.token_hex(8))
    started_at: int = field(default_factory=lambda: int(time.time()))
    summary: CrawlSummary = field(default_factory=CrawlSummary)
    commits: int = 0  # entries in the log of outcomes
    size: int = 0  # stored bytes
    retry_from: int | None = None  # the value of `commits` when failed pages were last queued again
    changes: Changes | None = None  # since the snapshot before

    @property
    def pages_log(self) -> str:
        return f"pages:{self.id}"

    @property
    def outcomes_log(self) -> str:
        return f"outcomes:{self.id}"

    @property
    def changes_log(self) -> str:
        return f"changes:{self.id}"

    @property
    def vectors_log(self) -> str:
        return f"vectors:{self.id}"

    @property
    def logs(self) -> tuple[str, ...]:
        return self.pages_log, self.outcomes_log, self.changes_log, self.vectors_log


@dataclass(frozen=True, slots=True)
class JobState:
    id: str
    kind: CrawlKind
    url: str  # the first, without credentials
    max_pages: int
    started_at: int  # of the latest run
    snapshot: Snapshot
    version: int = VERSION
    status: Status = "running"
    name: str | None = None  # of a saved site, which never expires
    hidden: bool = False  # holds the pages that questions about a site have read; no caller sees it as a job
    note: str = ""  # why the latest run stopped
    ended_at: int | None = None
    expires_at: int | None = None
    refresh: Snapshot | None = None  # while one is under way
    status_before_refresh: Status = "done"
    vector_bytes: int = 0  # stored beside the pages of `snapshot`
    credentials_hash: str = ""  # empty if the pages were read with none
    # How the call that started the job asked to see its pages.
    query: str | None = None
    max_chars: int | None = None
    # The run that may write to the job, until its lease ends.
    owner: str = ""
    lease_until: float = 0
    crashes: int = 0  # runs in a row that died before they stored a page

    @property
    def working(self) -> Snapshot:
        """The snapshot that a run adds to."""
        return self.refresh or self.snapshot

    @property
    def size(self) -> int:
        return self.snapshot.size + self.vector_bytes + (self.refresh.size if self.refresh else 0)

    @property
    def logs(self) -> set[str]:
        secret = [SECRETS_LOG] if self.status == "running" else []
        return {SPEC_LOG, *secret, *self.snapshot.logs, *self.working.logs}

    @property
    def has_expired(self) -> bool:
        return self.expires_at is not None and self.expires_at <= time.time()

    @property
    def needs_owner(self) -> bool:
        return self.status == "running" and self.lease_until <= time.time()

    def is_open_to(self, credentials: Identity) -> bool:
        """Whether a caller who lacks the job's id may see its pages."""
        return not self.credentials_hash or self.credentials_hash == hash_credentials(self.id, credentials)

    def with_working(self, snapshot: Snapshot) -> "JobState":
        return replace(self, refresh=snapshot) if self.refresh else replace(self, snapshot=snapshot)

    def restarted(self) -> "JobState":
        return replace(
            self, status="running", note="", started_at=int(time.time()), ended_at=None, expires_at=None
        )

    def ended(self, status: Status, keep_s: int, note: str = "") -> "JobState":
        """A refresh that is done replaces the snapshot. One that ends in any other way is discarded."""
        now, snapshot = int(time.time()), self.snapshot
        if self.refresh and status == "done":
            snapshot = self.refresh
        elif self.refresh:
            note = f"The refresh was not finished, and the earlier pages are kept. {note}".strip()
            status = self.status_before_refresh
        elif status != "done":
            snapshot = replace(
                snapshot, summary=snapshot.summary.end("cancelled" if status == "cancelled" else "stopped")
            )
        return replace(
            self,
            status=status,
            note=note,
            snapshot=snapshot,
            refresh=None,
            vector_bytes=self.vector_bytes if snapshot.id == self.snapshot.id else 0,
            ended_at=now,
            expires_at=None if self.name else now + keep_s,
            owner="",
            lease_until=0,
            crashes=0,
        )


def hash_credentials(job_id: str, credentials: Identity) -> str:
    if credentials.is_anonymous:
        return ""
    return hashlib.pbkdf2_hmac("sha256", to_json(credentials), job_id.encode(), _HASH_ROUNDS).hex()
