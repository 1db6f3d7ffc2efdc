"""What a visitor's browser holds: cookies and storage."""

import json
import re
import zlib
from dataclasses import asdict, dataclass, field
from typing import Literal, NamedTuple, Self, TypeVar

from crawl_mcp.errors import CrawlError
from crawl_mcp.models import Response
from crawl_mcp.sessions.cookies import Cookie, CookieJar, CookieKey
from crawl_mcp.sessions.redaction import Redactor

# The stored format. A change of shape or meaning raises it, and `SessionState.load` must read the old ones.
VERSION = 1

_SECRET_NAME = re.compile(r"sess|sid|token|auth|jwt|csrf|xsrf|key|secret|login|remember", re.IGNORECASE)
# A preference, a URL or an email address is ordinary text on a page, and must stay there.
_SECRET_VALUE = re.compile(r"(?!/|%2F|https?[:%]|.*(?:@|%40))(?:(?=.*\d).{12,}|[A-Za-z_-]{24,})")

K = TypeVar("K")
V = TypeVar("V")


class StorageKey(NamedTuple):
    origin: str
    area: Literal["local", "session", "indexeddb"]
    name: str  # of an item, or of a whole IndexedDB database


@dataclass(frozen=True, slots=True)
class SessionState:
    cookies: dict[CookieKey, Cookie] = field(default_factory=dict)
    storage: dict[StorageKey, str] = field(default_factory=dict, repr=False)

    def with_changes(self, before: "SessionState", after: "SessionState") -> "SessionState":
        """Apply only what one read changed, so that it cannot undo what a concurrent read has saved."""
        return SessionState(
            _apply(self.cookies, before.cookies, after.cookies),
            _apply(self.storage, before.storage, after.storage),
        )

    def dump(self) -> bytes:
        stored = {
            "version": VERSION,
            "cookies": [asdict(cookie) for cookie in self.cookies.values() if not cookie.is_expired],
            "storage": [[*key, value] for key, value in self.storage.items()],
        }
        return zlib.compress(json.dumps(stored).encode(), 1)

    @classmethod
    def load(cls, packed: bytes) -> Self:
        stored = json.loads(zlib.decompress(packed))
        cookies = [Cookie(**fields) for fields in stored["cookies"]]
        return cls(
            {cookie.key: cookie for cookie in cookies if not cookie.is_expired},
            {StorageKey(*key): value for *key, value in stored["storage"]},
        )


class Session:
    """One read's working copy. With no id it is anonymous, and is thrown away after the read."""

    def __init__(self, session_id: str | None = None, state: SessionState | None = None) -> None:
        self.id = session_id
        self.opened_with = state or SessionState()
        self.cookies = CookieJar(self.opened_with.cookies.values())
        self.storage = dict(self.opened_with.storage)
        self.save_error: CrawlError | None = None

    @property
    def state(self) -> SessionState:
        return SessionState({cookie.key: cookie for cookie in self.cookies}, dict(self.storage))

    def secrets(self) -> set[str]:
        """The values of the cookies that may be a login, before and after this read."""
        cookies = (*self.opened_with.cookies.values(), *self.cookies) if self.id else ()
        return {
            cookie.value.strip('"')
            for cookie in cookies
            if (cookie.http_only or _SECRET_NAME.search(cookie.name))
            and _SECRET_VALUE.fullmatch(cookie.value)
        }

    def redact(self, response: Response) -> Response:
        return Redactor(self.secrets()).response(response)


def _apply(current: dict[K, V], before: dict[K, V], after: dict[K, V]) -> dict[K, V]:
    kept = {key: value for key, value in current.items() if key in after or before.get(key) != value}
    return kept | {key: value for key, value in after.items() if before.get(key) != value}
