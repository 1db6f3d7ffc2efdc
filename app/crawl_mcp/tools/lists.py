"""Reads lists that were typed as one string, with commas or line breaks between the items."""

import re

_ADDRESS = (
    r"""[<"'`\[]*(?:https?://|(?:[\w-]+\.)+[a-z]{2,}(?::\d+)?(?:[/?,;\s]|$)|localhost\b|\d+\.\d+\.\d+\.\d+)"""
)
_BULLET = r"(?:[-*•]|\d+[.)])[ \t]+"
# A URL may hold commas, and one copied from an email may be broken over lines, so a new address has to follow.
_NEW_LINE = re.compile(rf"(?<![,;\s])[,;\s]*[\r\n][ \t]*(?:{_BULLET})?(?={_ADDRESS})", re.IGNORECASE)
_SAME_LINE = re.compile(
    rf"""(?<![,;，\s])(?:[,;，]?[ \t]+(?=[<"'`\[]*https?://)|[,;，](?=["']?https?://)|[,;，][ \t]+(?={_ADDRESS}))""",
    re.IGNORECASE,
)
_BETWEEN_BARE_HOSTS = re.compile(rf"[,;，](?={_ADDRESS})", re.IGNORECASE)
_FIRST_BULLET = re.compile(f"^{_BULLET}")
_BRACES = re.compile(r"\{([^{}]*,[^{}]*)\}")
_BETWEEN_GLOBS = re.compile(r"[\r\n]|[,;，](?=[\s/*]|$)|\s+(?=[/*])")
_MAX_EXPANSIONS = 1000


def split_urls(items: list[str]) -> list[str]:
    """Among several items, a comma is part of its URL: whoever made that list has separated them already."""
    urls = []
    for item in items:
        has_lines = "\n" in item or "\r" in item
        parts = _NEW_LINE.split(_FIRST_BULLET.sub("", item.strip())) if has_lines else [item]
        if len(items) == 1:
            parts = [part for line in parts for part in _SAME_LINE.split(line)]
            if "://" not in item:
                parts = [part for each in parts for part in _BETWEEN_BARE_HOSTS.split(each)]
        if len(parts) > 1:
            urls += [part.rstrip(",;， \t") for part in parts]
        else:
            urls.append(item)
    return urls


def split_globs(items: list[str] | None) -> list[str] | None:
    """Also expands `{a,b}`. As with URLs, only a lone item is split at every comma."""
    globs = []
    for item in items or ():
        lone = len(items or ()) == 1
        marked = _BRACES.sub(lambda group: group[0].replace(",", "\0"), item)
        for part in _BETWEEN_GLOBS.split(re.sub("[,，]", "\n", marked) if lone else marked):
            globs += _expanded(part.replace("\0", ",").strip().strip("\"'"))
    return [glob for glob in globs if glob] or None


def _expanded(glob: str) -> list[str]:
    globs = [glob]
    while group := _BRACES.search(globs[0]):
        globs = [each.replace(group[0], choice, 1) for each in globs for choice in group[1].split(",")]
        if len(globs) > _MAX_EXPANSIONS:
            raise ValueError(f"its braces give more than {_MAX_EXPANSIONS:,} globs")
    return globs
