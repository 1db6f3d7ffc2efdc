"""A page as callers see it."""

import hashlib
from functools import lru_cache
from typing import Any

from crawl_mcp.models import Page

Json = dict[str, Any]

_MAX_TITLE_CHARS = 300


def page_object(page: Page) -> Json:
    """With the whole of its Markdown."""
    return page_facts(page) | {"markdown": page.document.markdown if page.document else ""}


def page_facts(page: Page) -> Json:
    document = page.document
    markdown = document.markdown if document else ""
    always: Json = {
        "success": page.error is None,
        "url": page.url,
        "final_url": page.final_url,
        "status": page.status,
        "content_type": page.content_type,
        "title": document.title[:_MAX_TITLE_CHARS] if document else "",
        "error": page.error and page.error.message,
        "total_chars": len(markdown),
        "content_hash": _content_hash(markdown) if document else None,
    }
    where_they_apply = {
        "error_code": page.error and page.error.code.value,
        # Callers tell a browser-only read by the absence of a method.
        "method": page.method != "browser" and page.method,
        "fallback_reason": page.fallback_reason,
        "cached": page.cached,
        "incomplete": document and document.incomplete,
        "next_page_url": document and document.next_page_url,
        "metadata": document and dict(document.metadata),
    }
    return always | {key: value for key, value in where_they_apply.items() if value}


# Every piece of a long page carries it.
@lru_cache(maxsize=1)
def _content_hash(markdown: str) -> str:
    return hashlib.sha256(markdown.encode()).hexdigest()[:16]


def site_object(results: list[Json]) -> Json:
    successes = sum(result["success"] for result in results)
    return {
        "successful_pages": successes,
        "total_pages": len(results),
        "success_rate": f"{successes / len(results):.1%}" if results else "0%",
        "results": results,
    }
