"""An OAuth client taken one request at a time."""

import hashlib
from base64 import urlsafe_b64encode
from dataclasses import dataclass, field
from typing import Any

import aiohttp
from yarl import URL

TOKEN = "s3cret-tökén"
HOST = "crawl.example.com"
CALLBACK = "https://chat.example/callback"
VERIFIER = "v" * 43


@dataclass
class Answer:
    status: int
    headers: Any
    text: str
    json: Any

    @property
    def returned(self):
        """What the client is told through its redirect address."""
        return URL(self.headers.get("Location", "")).query


@dataclass
class OAuthClient:
    """Reaches `server` as a TLS proxy for `host` would."""

    server: Any
    host: str = HOST
    client_id: str = ""
    headers: dict = field(default_factory=dict)

    async def request(self, method, path, headers=None, **options):
        sent = {"Host": self.host, **self.headers, **(headers or {})}
        url = self.server.origin + path
        async with aiohttp.request(method, url, headers=sent, allow_redirects=False, **options) as reply:
            data = await reply.json() if reply.content_type == "application/json" else None
            return Answer(reply.status, reply.headers, await reply.text(), data)

    async def register(self, **metadata):
        metadata = {"client_name": "Harbour chat", "redirect_uris": [CALLBACK]} | metadata
        answer = await self.request("POST", "/register", json=metadata)
        self.client_id = answer.json.get("client_id")
        return answer

    async def authorize(self, form=None, **changed):
        """Opens the approval page, or with `form` submits it."""
        challenge = urlsafe_b64encode(hashlib.sha256(VERIFIER.encode()).digest()).decode().rstrip("=")
        query = {
            "response_type": "code",
            "client_id": self.client_id,
            "redirect_uri": CALLBACK,
            "code_challenge": challenge,
            "code_challenge_method": "S256",
            "state": "a b&c",
            "resource": f"https://{self.host}/mcp",
        }
        params = {name: value for name, value in (query | changed).items() if value is not None}
        return await self.request("POST" if form else "GET", "/authorize", params=params, data=form)

    async def code(self, **changed):
        if not self.client_id:
            await self.register()
        return (await self.authorize({"token": TOKEN}, **changed)).returned["code"]

    async def exchange(self, code, **changed):
        form = {"grant_type": "authorization_code", "code": code, "code_verifier": VERIFIER}
        return await self._token(form | {"redirect_uri": CALLBACK} | changed)

    async def refresh(self, token, **changed):
        return await self._token({"grant_type": "refresh_token", "refresh_token": token} | changed)

    async def sign_in(self):
        return (await self.exchange(await self.code())).json

    async def ping(self, token):
        ping = {"jsonrpc": "2.0", "id": 1, "method": "ping"}
        return await self.request("POST", "/mcp", {"Authorization": f"Bearer {token}"}, json=ping)

    async def _token(self, form):
        return await self.request("POST", "/token", data={"client_id": self.client_id} | form)
