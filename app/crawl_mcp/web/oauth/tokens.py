"""The server's own token, and the codes and tokens that are signed with it.

A signed token holds all that is known about its grant. So any replica accepts it, also after a restart, and
a change of the server's token ends every grant.
"""

import hashlib
import hmac
import secrets
import time
from functools import cached_property
from typing import Any, Literal

import jwt
from pydantic import SecretStr

Kind = Literal["code", "access", "refresh"]
Claims = dict[str, Any]

LIFETIME_S: dict[Kind, int] = {"code": 300, "access": 3600, "refresh": 90 * 86_400}


class Tokens:
    def __init__(self, server_token: SecretStr) -> None:
        self._server_token = server_token.get_secret_value().encode()

    def is_server_token(self, sent: bytes) -> bool:
        return hmac.compare_digest(sent, self._server_token)

    def sign(self, kind: Kind, audience: str, claims: Claims) -> str:
        expires_at = int(time.time()) + LIFETIME_S[kind]
        own = {"kind": kind, "aud": audience, "exp": expires_at, "jti": secrets.token_urlsafe(16)}
        return jwt.encode(claims | own, self._key, "HS256")

    def verify(self, kind: Kind, token: str, audience: str) -> Claims | None:
        """None unless this server signed it, as this kind and for this audience, and it has not expired."""
        try:
            claims = jwt.decode(token, self._key, ["HS256"], audience=audience)
        except jwt.InvalidTokenError:
            return None
        return claims if claims["kind"] == kind else None

    @cached_property
    def _key(self) -> bytes:
        # A slow derivation, because whoever holds a signed token can test guesses of the server's token offline.
        return hashlib.scrypt(self._server_token, salt=b"crawl-mcp oauth 1", n=2**14, r=8, p=1, dklen=32)
