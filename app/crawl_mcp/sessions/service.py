"""Creates, opens and saves sessions."""

import asyncio
import hashlib
import os
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import structlog
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from crawl_mcp.errors import CrawlError, ErrorCode
from crawl_mcp.sessions.session import Session, SessionState
from crawl_mcp.sessions.store import SessionStore

_NONCE_BYTES = 12

log = structlog.get_logger()


class Sessions:
    """A session is encrypted with a key made from its id, and only its caller holds the id."""

    def __init__(self, store: SessionStore) -> None:
        self._store = store

    async def create(self) -> str:
        session_id = secrets.token_hex(16)
        await self._store.compare_and_set(_store_key(session_id), None, _encrypt(session_id, SessionState()))
        return session_id

    async def check(self, session_id: str | None) -> None:
        """Raise if the session is unknown or has expired. It counts as a use."""
        if session_id:
            await self._get(session_id)

    @asynccontextmanager
    async def open(self, session_id: str | None) -> AsyncIterator[Session]:
        """A working copy, whose changes are saved at the end. None gives an anonymous one."""
        if not session_id:
            yield Session()
            return
        session = Session(session_id, _decrypt(session_id, await self._get(session_id)))
        try:
            yield session
        finally:
            # Saved after a failed or cancelled read too: the site may have replaced a cookie by then.
            if session.state != session.opened_with:
                await asyncio.shield(self._save(session_id, session))

    async def _save(self, session_id: str, session: Session) -> None:
        try:
            while True:
                old = await self._get(session_id)
                state = _decrypt(session_id, old).with_changes(session.opened_with, session.state)
                if await self._store.compare_and_set(
                    _store_key(session_id), old, _encrypt(session_id, state)
                ):
                    return
        except CrawlError as error:
            # The page has been read, or the steps taken, and that result must not be lost.
            session.save_error = error
            log.warning("session_not_saved", cause=error.message)

    async def _get(self, session_id: str) -> bytes:
        if stored := await self._store.get(_store_key(session_id)):
            return stored
        raise CrawlError(
            ErrorCode.SESSION_EXPIRED,
            "The session has expired, or is unknown. Sign in again with browse_page and keep_session=true.",
        )


def _digest(purpose: str, session_id: str) -> bytes:
    return hashlib.sha256(f"{purpose}:{session_id}".encode(errors="replace")).digest()


def _store_key(session_id: str) -> str:
    return _digest("name", session_id).hex()


def _encrypt(session_id: str, state: SessionState) -> bytes:
    nonce = os.urandom(_NONCE_BYTES)
    return nonce + AESGCM(_digest("key", session_id)).encrypt(nonce, state.dump(), None)


def _decrypt(session_id: str, stored: bytes) -> SessionState:
    nonce, encrypted = stored[:_NONCE_BYTES], stored[_NONCE_BYTES:]
    return SessionState.load(AESGCM(_digest("key", session_id)).decrypt(nonce, encrypted, None))
