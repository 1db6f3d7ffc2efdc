"""Where jobs are kept. A store holds bytes and knows no rules, so SQLite and Redis behave alike.

A job is one state, which is replaced as a whole, and named logs of numbered entries.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

Entries = Mapping[tuple[str, int], bytes]
"""By log and number."""


@dataclass(frozen=True, slots=True)
class Commit:
    expected: bytes | None  # the state that the job must have; None for a job that must not exist
    state: bytes | None  # None deletes the job
    entries: Entries = field(default_factory=dict)
    dropped_logs: Sequence[str] = ()  # removed before `entries` are written


class JobStore(Protocol):
    """Each method raises a CrawlError with STORE_UNAVAILABLE, and changes nothing, when the store fails."""

    async def load(self, job_id: str) -> bytes | None:
        """The job's state."""

    async def load_all(self) -> dict[str, bytes]:
        """Every job's state, by its id."""

    async def commit(self, job_id: str, commit: Commit) -> bool:
        """Makes the whole commit durable, or returns False if the state is not the expected one."""

    async def read(self, job_id: str, log: str, numbers: Sequence[int], max_bytes: int) -> list[bytes]:
        """The entries with these numbers. Stops at one that is missing, or once `max_bytes` are read."""
