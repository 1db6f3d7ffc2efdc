"""Which URLs belong to a site crawl."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fnmatch import translate
from functools import lru_cache
from urllib.parse import unquote

from yarl import URL

from crawl_mcp.errors import CrawlError
from crawl_mcp.urls import parse_url, site_of

_NOT_A_PAGE = re.compile(
    r"\.(?:png|jpe?g|gif|webp|avif|svg|ico|bmp|tiff?|mp[34]|m4[av]|mov|avi|webm|mkv|ogg|wav|flac|css|woff2?|ttf|otf"
    r"|eot|zip|t?gz|bz2|xz|zst|7z|rar|tar|exe|msi|dmg|pkg|deb|rpm|apk|iso|whl|jar|bin|wasm)$",
    re.IGNORECASE,
)
_ORIGIN = re.compile(r"^https?://[^/]*")


@dataclass(frozen=True, slots=True)
class SiteScope:
    site: str
    folder: str  # the entry page's: pages under it come before others at the same depth
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()

    @classmethod
    def around(cls, entry: URL, include: tuple[str, ...] = (), exclude: tuple[str, ...] = ()) -> "SiteScope":
        parent, _, name = entry.raw_path.rpartition("/")
        return cls(site_of(entry), parent if "." in name or not name else entry.raw_path, include, exclude)

    def contains(self, url: URL) -> bool:
        return site_of(url) == self.site and self.is_wanted(url)

    def is_wanted(self, url: URL) -> bool:
        """Whether the caller's `include` and `exclude` allow the URL."""
        return matches_globs(url, self.include, self.exclude)

    def is_near(self, url: URL) -> bool:
        return f"{url.raw_path}/".startswith(f"{self.folder}/")


def page_url(address: str) -> URL | None:
    """The address as a URL without credentials, unless it is invalid or names a file that has no text."""
    try:
        url = parse_url(address).with_user(None)
    except CrawlError:
        return None
    return None if _NOT_A_PAGE.search(url.raw_path) else url


def matches_globs(url: URL, include: Sequence[str], exclude: Sequence[str]) -> bool:
    return not (include or exclude) or path_filter(include, exclude)(url.path, url.path_qs)


def path_filter(include: Sequence[str], exclude: Sequence[str]) -> Callable[[str, str], bool]:
    """Tells whether a URL is wanted, given its path without and with its query."""
    included, excluded = _matcher(tuple(include) or ("*",)), _matcher(tuple(exclude))

    def is_wanted(path: str, whole: str) -> bool:
        if path == whole:
            return bool(included(path) and not excluded(path))
        return bool((included(path) or included(whole)) and not (excluded(path) or excluded(whole)))

    return is_wanted


@lru_cache(maxsize=100)
def _matcher(globs: tuple[str, ...]) -> Callable[[str], object]:
    return re.compile("|".join(map(_pattern, globs)) or "(?!)").match


def _pattern(glob: str) -> str:
    """`*` crosses slashes, a folder stands for all that is under it, and no leading slash means anywhere."""
    glob = unquote(_ORIGIN.sub("", glob.strip()))
    if not glob.startswith(("/", "*")):
        glob = f"*/{glob}"
    folder = glob.rstrip("/")
    return "|".join(map(translate, (glob, folder, f"{folder}/*")))
