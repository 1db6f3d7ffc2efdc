"""The grants behind the SDK's OAuth handlers: a code, then tokens, each refresh replacing the last."""

import hashlib
import secrets
import time

from mcp.server.auth.provider import (
    AccessToken,
    AuthorizationCode,
    AuthorizationParams,
    OAuthAuthorizationServerProvider,
    RefreshToken,
    RegistrationError,
    TokenError,
    construct_redirect_uri,
)
from mcp.shared.auth import OAuthClientInformationFull, OAuthToken
from pydantic import ValidationError
from starlette.requests import Request

from crawl_mcp.web.address import public_authority, public_origin
from crawl_mcp.web.oauth.clients import (
    MAX_ID_CHARS,
    Registration,
    decode_registration,
    is_document_url,
    public_client,
)
from crawl_mcp.web.oauth.events import event_log
from crawl_mcp.web.oauth.tokens import LIFETIME_S, Claims, Kind, Tokens

# A second use this soon is taken for a retry, or another window of the same client. A later one means theft.
REUSE_GRACE_S = 60


class SignedCode(AuthorizationCode):
    claims: Claims


class SignedRefreshToken(RefreshToken):
    claims: Claims


class Provider(OAuthAuthorizationServerProvider[SignedCode, SignedRefreshToken, AccessToken]):
    """Serves one request, whose address is both the issuer and the audience."""

    def __init__(self, tokens: Tokens, request: Request) -> None:
        self._tokens = tokens
        self._events = event_log(request.state.services)
        self._audience = public_authority(request)
        self.issuer = public_origin(request)

    def is_own_resource(self, resource: str) -> bool:
        return resource.lower().rstrip("/") in (self.issuer, f"{self.issuer}/mcp")

    async def get_client(self, client_id: str) -> OAuthClientInformationFull | None:
        """A metadata document is not fetched here: a code or token is bound to the id that was approved."""
        known = is_document_url(client_id) or decode_registration(client_id)
        return public_client(client_id) if known else None

    async def register_client(self, client_info: OAuthClientInformationFull) -> None:
        """Replaces the credentials that the SDK made, which it then sends to the client."""
        try:
            client_id = Registration.model_validate(client_info.model_dump(mode="json")).as_client_id()
        except ValidationError as error:
            cause = error.errors()[0]["msg"].removeprefix("Value error, ")
            raise RegistrationError("invalid_redirect_uri", f"In redirect_uris, {cause}.") from None
        if len(client_id) > MAX_ID_CHARS:
            raise RegistrationError("invalid_client_metadata", "The name and redirect_uris are too long.")
        client_info.client_id = client_id
        client_info.token_endpoint_auth_method = "none"
        client_info.client_secret = client_info.client_secret_expires_at = None

    async def authorize(self, client: OAuthClientInformationFull, params: AuthorizationParams) -> str:
        """Starts a grant, so it is called only after the owner's approval."""
        grant = {"grant": secrets.token_urlsafe(16), "client": _digest(client), "scopes": params.scopes or []}
        request = params.model_dump(
            mode="json", include={"code_challenge", "redirect_uri", "redirect_uri_provided_explicitly"}
        )
        code = self._tokens.sign("code", self._audience, grant | {"request": request})
        return construct_redirect_uri(
            str(params.redirect_uri), code=code, state=params.state, iss=self.issuer
        )

    async def load_authorization_code(
        self, client: OAuthClientInformationFull, authorization_code: str
    ) -> SignedCode | None:
        if not (claims := self._verify("code", authorization_code, client)):
            return None
        return SignedCode(
            code=authorization_code,
            client_id=client.client_id,
            scopes=claims["scopes"],
            expires_at=claims["exp"],
            claims=claims,
            **claims["request"],
        )

    async def exchange_authorization_code(
        self, client: OAuthClientInformationFull, authorization_code: SignedCode
    ) -> OAuthToken:
        return await self._exchange(authorization_code.claims)

    async def load_refresh_token(
        self, client: OAuthClientInformationFull, refresh_token: str
    ) -> SignedRefreshToken | None:
        if not (claims := self._verify("refresh", refresh_token, client)):
            return None
        return SignedRefreshToken(
            token=refresh_token, client_id=client.client_id, scopes=claims["scopes"], claims=claims
        )

    async def exchange_refresh_token(
        self, client: OAuthClientInformationFull, refresh_token: SignedRefreshToken, scopes: list[str]
    ) -> OAuthToken:
        return await self._exchange(refresh_token.claims)

    async def load_access_token(self, token: str) -> AccessToken | None:
        raise NotImplementedError("No route asks: AccessControl verifies access tokens.")

    async def revoke_token(self, token: AccessToken | SignedRefreshToken) -> None:
        raise NotImplementedError("No route asks: there is no revocation endpoint.")

    def _verify(self, kind: Kind, token: str, client: OAuthClientInformationFull) -> Claims | None:
        claims = self._tokens.verify(kind, token, self._audience)
        return claims if claims and claims["client"] == _digest(client) else None

    async def _exchange(self, claims: Claims) -> OAuthToken:
        used, ended = f"used:{claims['jti']}", f"ended:{claims['grant']}"
        if await self._events.time_of(ended):
            raise TokenError("invalid_grant", "The grant has ended. Sign in again.")
        if not await self._events.record(used, LIFETIME_S[claims["kind"]]):
            if time.time() - (await self._events.time_of(used) or 0) > REUSE_GRACE_S:
                await self._events.record(ended, LIFETIME_S["refresh"])
            raise TokenError("invalid_grant", "This code or refresh token has been used already.")
        grant = {name: claims[name] for name in ("grant", "client", "scopes")}
        return OAuthToken(
            access_token=self._tokens.sign("access", self._audience, grant),
            expires_in=LIFETIME_S["access"],
            refresh_token=self._tokens.sign("refresh", self._audience, grant),
        )


def _digest(client: OAuthClientInformationFull) -> str:
    """Stands for the client's id, which is too long to repeat in every token."""
    return hashlib.sha256(client.client_id.encode()).hexdigest()[:32]
