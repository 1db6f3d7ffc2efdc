"""Finds the API description that a Swagger UI, Redoc or similar page displays."""

import json
import re
from dataclasses import replace

from selectolax.lexbor import LexborHTMLParser

from crawl_mcp.models import Response
from crawl_mcp.urls import resolve_link

# Elements that name the description, and the attribute that does.
_ELEMENTS = {
    "redoc[spec-url], rapi-doc[spec-url]": "spec-url",
    "elements-api[apidescriptionurl]": "apidescriptionurl",
    "script#api-reference[data-url], #swagger-ui[data-url]": "data-url",
    "#swagger-ui[data-source]": "data-source",
    "#swagger-ui[data-spec-link]": "data-spec-link",
}
_ROOT = "#swagger-ui, #swagger-ui-container, #redoc, #redoc-container, .swagger-ui, #app"
_STARTS_VIEWER = re.compile(r"SwaggerUI\w*\s*\(|new SwaggerUi\(|Redoc\.init\(|createApiReference\(")
_SETTING = r"""(?<![\w$])["']?{}["']?\s*[:=]\s*["'`]([^"'`\s]+)["'`]"""
# In Swagger UI a configuration file outranks the address beside it, which is often its sample's.
_SETTINGS = (
    re.compile(_SETTING.format("configUrl")),
    re.compile(r"""Redoc\.init\(\s*["'`]([^"'`\s]+)"""),
    re.compile(_SETTING.format("(?:url|specUrl)")),
)
_START_SCRIPT = re.compile(r"(?:swagger-initializer|swagger-ui-init|^(?:\./)?index)\.js(?:\?|$)")
_INLINE_DESCRIPTION = re.compile(r"""["']?(?:swaggerDoc|spec)["']?\s*:\s*(?=\{\s*")""")
_COMMENT_LINE = re.compile(r"^\s*//.*", re.MULTILINE)
_DESCRIPTION_KEY = re.compile(r"""["']?(?:openapi|swagger)["']?\s*:\s*["']?[23]""")


def description_url(tree: LexborHTMLParser, base: str) -> str | None:
    """The description's address, or that of a script or configuration file which `follow_reference` reads."""
    for selector, attribute in _ELEMENTS.items():
        if (element := tree.css_first(selector)) and (reference := element.attributes.get(attribute)):
            return resolve_link(base, reference)
    # The element that a viewer fills may have any name.
    if (root := tree.css_first(_ROOT)) and root.text(strip=True):
        return None
    for script in tree.css("script"):
        source = script.attributes.get("src") or ""
        if _START_SCRIPT.search(source) and root and "swagger" in (root.id or ""):
            return resolve_link(base, source)
        if _STARTS_VIEWER.search(code := script.text()) and (reference := _named_address(code)):
            return resolve_link(base, reference)
    return None


def follow_reference(response: Response, page_url: str) -> str | Response | None:
    """The next address to fetch, the response to extract, or None for a script that names nothing.

    Addresses count from the page, as they do in a browser.
    """
    text = response.body.decode(errors="replace")
    is_script = "javascript" in response.media_type or response.url.partition("?")[0].endswith(".js")
    if is_script and (inline := _INLINE_DESCRIPTION.search(text)):
        try:
            description = json.JSONDecoder().raw_decode(text, inline.end())[0]
        except (ValueError, RecursionError):
            description = {}
        if "paths" in description:
            headers = {**response.headers, "content-type": "application/json"}
            return replace(response, headers=headers, body=json.dumps(description).encode())
    is_settings = is_script or (text.lstrip().startswith("{") and not _DESCRIPTION_KEY.search(text))
    if not is_settings:
        return response
    # A configuration file may name itself.
    addresses = (resolve_link(page_url, found[1]) for found in _settings(text))
    return next((address for address in addresses if address and address != response.url), None)


def _named_address(code: str) -> str | None:
    return next((found[1] for found in _settings(code)), None)


def _settings(code: str) -> list[re.Match[str]]:
    code = _COMMENT_LINE.sub("", code).replace("\\/", "/")
    return [found for pattern in _SETTINGS if (found := pattern.search(code))]
