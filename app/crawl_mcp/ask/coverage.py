"""Whether stored pages are those that a question's own crawl would read."""

import time
from contextlib import suppress
from dataclasses import dataclass

from crawl_mcp.crawl.credentials import credentials_of, with_credentials
from crawl_mcp.crawl.scope import SiteScope
from crawl_mcp.crawl.spec import CrawlSpec
from crawl_mcp.errors import CrawlError
from crawl_mcp.jobs.service import Jobs
from crawl_mcp.jobs.state import JobState
from crawl_mcp.models import Identity
from crawl_mcp.page_key import page_key
from crawl_mcp.urls import parse_url

_CUT_SHORT = {"depth_limit", "page_limit", "request_limit", "deadline", "cancelled", "stopped"}


@dataclass(frozen=True, slots=True)
class SavedSite:
    job: JobState
    include: tuple[str, ...]  # narrows it to the part that was asked about
    is_whole: bool  # a crawl would find no page that it lacks


def entry_key(url: str) -> str:
    parsed = parse_url(url).with_user(None)
    return f"{parsed.scheme} {page_key(parsed)}"


def reading_options(spec: CrawlSpec) -> tuple[object, ...]:
    """What shapes the pages' text, apart from credentials."""
    request = with_credentials(spec, Identity()).request
    return request.extract, request.prefer_fast, request.headers


async def find_saved_site(jobs: Jobs, spec: CrawlSpec) -> SavedSite | None:
    """The saved site that covers the spec's URL best, if the caller may see one and it is new enough."""
    if spec.depth is not None:
        return None
    covering = []
    # A question is answered even while the store is failing.
    with suppress(CrawlError):
        for job in await jobs.saved():
            if _covers(job, spec) and (saved := await jobs.repository.spec(job.id)):
                covering += [_narrowed(job, saved.crawl, spec)] * (
                    reading_options(saved.crawl) == reading_options(spec)
                )
    return max(
        covering,
        key=lambda each: (each.is_whole, len(each.job.url), each.job.snapshot.started_at),
        default=None,
    )


def _covers(job: JobState, spec: CrawlSpec) -> bool:
    summary, max_age_s = job.snapshot.summary, spec.request.max_age_s
    if job.kind != "site" or summary.recorded == summary.failed:
        return False
    asked, root, credentials = parse_url(spec.urls[0]), parse_url(job.url), credentials_of(spec)
    scope = SiteScope.around(root)
    return (
        scope.contains(asked)
        and scope.is_near(asked)
        and root.query_string in ("", asked.query_string)
        and (max_age_s is None or time.time() - job.snapshot.started_at < max_age_s)
        # A caller who is signed in sees other pages than a visitor did.
        and credentials.is_anonymous == (not job.credentials_hash)
        and job.is_open_to(credentials)
    )


def _narrowed(job: JobState, saved: CrawlSpec, spec: CrawlSpec) -> SavedSite:
    asked = parse_url(spec.urls[0])
    folder = SiteScope.around(asked).folder
    is_deeper = folder != SiteScope.around(parse_url(job.url)).folder
    is_whole = (
        entry_key(job.url) == entry_key(spec.urls[0])
        and (saved.include, saved.exclude) in (((), ()), (spec.include, spec.exclude))
        and job.snapshot.summary.ended
        and not _CUT_SHORT & job.snapshot.summary.skipped.keys()
    )
    return SavedSite(job, spec.include or ((folder,) if is_deeper else ()), is_whole)
