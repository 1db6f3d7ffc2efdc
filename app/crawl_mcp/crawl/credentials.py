"""Finds and removes what lets a crawl read pages that other visitors cannot."""

from contextlib import suppress
from dataclasses import replace

from crawl_mcp.crawl.spec import CrawlSpec
from crawl_mcp.errors import CrawlError
from crawl_mcp.models import Identity
from crawl_mcp.net.client import split_credentials
from crawl_mcp.urls import parse_url, without_credentials

# Any other header may be a key.
_PUBLIC_HEADERS = frozenset({"Accept", "Accept-Language", "Cache-Control", "Dnt", "Pragma", "User-Agent"})


def secret_part(identity: Identity) -> Identity:
    secret = {header for header in identity.headers if header[0] not in _PUBLIC_HEADERS}
    return Identity(tuple(sorted(secret)), identity.session)


def credentials_of(spec: CrawlSpec) -> Identity:
    """A password in a URL counts as the header that it is sent in."""
    headers = list(spec.request.headers)
    for url in spec.urls:
        if "@" in url:
            with suppress(CrawlError):
                headers += split_credentials(parse_url(url))[1]
    return secret_part(Identity(tuple(headers), spec.request.session))


def with_credentials(spec: CrawlSpec, identity: Identity) -> CrawlSpec:
    """The spec with these credentials in place of its own."""
    public = {name: value for name, value in spec.request.headers if name in _PUBLIC_HEADERS}
    headers = tuple(sorted((public | dict(identity.headers)).items()))
    urls = tuple(without_credentials(url.strip()) if "@" in url else url for url in spec.urls)
    return replace(spec, urls=urls, request=replace(spec.request, headers=headers, session=identity.session))
