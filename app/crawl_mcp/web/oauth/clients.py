"""Who a client says it is. Nothing is stored: its id holds its registration, or is the URL of one.

Anyone may register, so an id proves nothing and needs no signature. One made with the server's token would
let a stranger test guesses of that token offline. Every client is public, and PKCE protects its code.
"""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from contextlib import suppress

from mcp.shared.auth import OAuthClientInformationFull
from pydantic import AnyUrl, BaseModel, Field, ValidationError, field_validator

from crawl_mcp.deadline import Deadline
from crawl_mcp.errors import CrawlError
from crawl_mcp.net.client import HttpClient
from crawl_mcp.urls import parse_url
from crawl_mcp.web.address import is_loopback

MAX_ID_CHARS = 2000
_DOCUMENT_BYTES = 64_000
_DOCUMENT_TIMEOUT_S = 5
# A browser would run or display these itself, where any other scheme opens the app that owns it.
_BROWSER_SCHEMES = frozenset({"about", "blob", "data", "file", "filesystem", "javascript", "vbscript"})


class Registration(BaseModel):
    client_name: str | None = None
    redirect_uris: list[AnyUrl] = Field(min_length=1)

    @field_validator("redirect_uris")
    @classmethod
    def _check_redirect_uris(cls, uris: list[AnyUrl]) -> list[AnyUrl]:
        for uri in uris:
            if uri.scheme in _BROWSER_SCHEMES or (uri.scheme == "http" and not is_loopback(uri.host or "")):
                raise ValueError("use https, http on loopback, or an app's own scheme")
            if uri.fragment is not None or uri.username or uri.password:
                raise ValueError("leave out any fragment, user and password")
        return uris

    def as_client_id(self) -> str:
        return urlsafe_b64encode(self.model_dump_json(exclude_none=True).encode()).decode().rstrip("=")

    def redirect_for(self, asked: AnyUrl | None) -> AnyUrl | None:
        """Where the client returns to, or None if it did not register that address."""
        if asked is None:
            return self.redirect_uris[0] if len(self.redirect_uris) == 1 else None
        accepted = [asked]
        if asked.scheme == "http" and asked.port:
            # A desktop app that registers loopback with no port listens on any free one (RFC 8252, 7.3).
            accepted.append(AnyUrl(str(asked).replace(f"//{asked.host}:{asked.port}", f"//{asked.host}", 1)))
        return asked if any(uri in self.redirect_uris for uri in accepted) else None


class _MetadataDocument(Registration):
    client_id: str


def is_document_url(client_id: str) -> bool:
    return client_id.startswith("https://")


def decode_registration(client_id: str) -> Registration | None:
    with suppress(ValueError):
        return Registration.model_validate_json(urlsafe_b64decode(client_id + "=="))
    return None


async def fetch_registration(client_id: str, http: HttpClient) -> Registration | None:
    """Reads a client metadata document, through the address guard. A stranger learns nothing of a failure."""
    with suppress(CrawlError, ValidationError):
        url = parse_url(client_id)
        if url.path == "/" or url.fragment or url.user or url.password:
            return None
        response = await http.get(url, Deadline(_DOCUMENT_TIMEOUT_S), max_bytes=_DOCUMENT_BYTES)
        # After a redirect, the document would not be from the host that the approval page names.
        if response.status == 200 and response.url == str(url):
            document = _MetadataDocument.model_validate_json(response.body)
            return document if document.client_id == client_id else None
    return None


def public_client(client_id: str) -> OAuthClientInformationFull:
    return OAuthClientInformationFull(client_id=client_id, token_endpoint_auth_method="none")
