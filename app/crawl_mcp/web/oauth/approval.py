"""The page on which the owner approves a client, by entering the server's token."""

import re
import time
from collections import deque
from html import escape
from pathlib import Path
from string import Template

import structlog
from mcp.server.auth.handlers.authorize import AuthorizationRequest
from mcp.server.auth.provider import AuthorizationParams, construct_redirect_uri
from pydantic import AnyUrl, ValidationError
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from crawl_mcp.urls import parse_url
from crawl_mcp.web.address import is_loopback
from crawl_mcp.web.oauth.clients import (
    Registration,
    decode_registration,
    fetch_registration,
    is_document_url,
    public_client,
)
from crawl_mcp.web.oauth.provider import Provider
from crawl_mcp.web.oauth.tokens import Tokens

log = structlog.get_logger()

GUESSES_A_MINUTE = 5
FETCHES_A_MINUTE = 60
_MAX_NAME_CHARS = 80
_S256_CHALLENGE = re.compile(r"[\w-]{43}", re.ASCII)
_PAGE, _FORM = (
    Template(Path(__file__).with_name(name).read_text("utf-8")) for name in ("page.html", "form.html")
)
# No form-action: browsers apply it to the redirect back to the client as well.
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; img-src 'self'; base-uri 'none'; "
    "frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}


class _RateLimit:
    """Counts for all callers together, because behind a proxy their addresses cannot be trusted."""

    def __init__(self, per_minute: int) -> None:
        self._times: deque[float] = deque(maxlen=per_minute)

    def count(self) -> None:
        self._times.append(time.monotonic())

    @property
    def is_reached(self) -> bool:
        return len(self._times) == self._times.maxlen and time.monotonic() - self._times[0] < 60


class _BadRequestError(Exception):
    """Shown on the page. Redirecting it to a client that anyone may register would be an open redirect."""


class ApprovalPage:
    def __init__(self, tokens: Tokens) -> None:
        self._tokens = tokens
        self._guesses = _RateLimit(GUESSES_A_MINUTE)
        self._fetches = _RateLimit(FETCHES_A_MINUTE)

    async def handle(self, request: Request) -> Response:
        """The form posts to its own URL, so what is approved is checked exactly as what was shown."""
        provider = Provider(self._tokens, request)
        try:
            client_id, client, params = await self._check(request, provider)
        except _BadRequestError as error:
            return _page("This client cannot sign in", _alert(str(error)), 400)

        def form(problem: str = "", status: int = 200) -> Response:
            return _page("Let this client in?", _form(client_id, client, params, provider, problem), status)

        if request.method != "POST":
            return form()
        answer = await request.form()
        if "deny" in answer:
            denied = {"error": "access_denied", "state": params.state, "iss": provider.issuer}
            return _redirect(construct_redirect_uri(str(params.redirect_uri), **denied))
        if self._guesses.is_reached:
            return form("Too many wrong tokens were entered. Try again in a minute.", 429)
        if not self._tokens.is_server_token(str(answer.get("token", "")).strip().encode()):
            self._guesses.count()
            log.warning("oauth_wrong_token")
            return form("That is not this server's token.", 403)
        log.info("oauth_approved", client=_name(client), returns_to=params.redirect_uri.host)
        return _redirect(await provider.authorize(public_client(client_id), params))

    async def _check(
        self, request: Request, provider: Provider
    ) -> tuple[str, Registration, AuthorizationParams]:
        try:
            asked = AuthorizationRequest.model_validate(request.query_params)
        except ValidationError as error:
            problem = error.errors()[0]
            raise _BadRequestError(f"Its {problem['loc'][0]} is not valid: {problem['msg']}.") from None
        if not _S256_CHALLENGE.fullmatch(asked.code_challenge):
            raise _BadRequestError("Its code_challenge is not a SHA-256 digest, as PKCE requires.")
        if asked.resource and not provider.is_own_resource(asked.resource):
            raise _BadRequestError(f"It asks for another resource than {provider.issuer}/mcp.")
        client = await self._registration(asked.client_id, request)
        if not (redirect_uri := client.redirect_for(asked.redirect_uri)):
            raise _BadRequestError("Its redirect_uri is not one that it registered.")
        params = AuthorizationParams(
            state=asked.state,
            scopes=(asked.scope or "").split(),
            code_challenge=asked.code_challenge,
            redirect_uri=redirect_uri,
            redirect_uri_provided_explicitly=asked.redirect_uri is not None,
        )
        return asked.client_id, client, params

    async def _registration(self, client_id: str, request: Request) -> Registration:
        if not is_document_url(client_id):
            if client := decode_registration(client_id):
                return client
            raise _BadRequestError(
                "Its client_id is unknown. Remove the server from the client and add it again."
            )
        if self._fetches.is_reached:
            raise _BadRequestError("Too many clients are signing in. Try again in a minute.")
        self._fetches.count()
        if client := await fetch_registration(client_id, request.state.services.http):
            return client
        raise _BadRequestError("Its client_id is not the public address of a valid client metadata document.")


def _form(
    client_id: str, client: Registration, params: AuthorizationParams, provider: Provider, problem: str
) -> str:
    publisher = parse_url(client_id).raw_host if is_document_url(client_id) else None
    texts = {
        "name": _name(client),
        "source": f"As published by {publisher}." if publisher else "The client chose this name itself.",
        "destination": _destination(params.redirect_uri),
        "redirect_uri": str(params.redirect_uri),
        "server": provider.issuer,
    }
    return _FORM.substitute({name: escape(text) for name, text in texts.items()}, problem=_alert(problem))


def _name(client: Registration) -> str:
    printable = "".join(filter(str.isprintable, client.client_name or ""))
    return printable.strip()[:_MAX_NAME_CHARS] or "A client with no name"


def _destination(uri: AnyUrl) -> str:
    if uri.scheme not in ("http", "https"):
        return f"The app that opens {uri.scheme}: links"
    return "A program on this computer" if is_loopback(uri.host or "") else uri.host or ""


def _alert(text: str) -> str:
    return text and f'<p class="notice bad" role="alert">{escape(text)}</p>'


def _page(title: str, content: str, status: int) -> Response:
    headers = _HEADERS | ({"Retry-After": "60"} if status == 429 else {})
    return HTMLResponse(_PAGE.substitute(title=title, content=content), status, headers)


def _redirect(url: str) -> Response:
    return RedirectResponse(url, 303, _HEADERS)
