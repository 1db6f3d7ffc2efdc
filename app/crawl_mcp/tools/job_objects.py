"""Crawls and jobs as callers see them."""

import time
from dataclasses import asdict
from datetime import UTC, datetime

from crawl_mcp.answer.page_object import Json
from crawl_mcp.crawl.summary import CrawlSummary
from crawl_mcp.jobs.state import JobState


def coverage_object(summary: CrawlSummary) -> Json:
    return {"complete": summary.complete, "skipped": summary.skipped}


def with_notes(shown: Json, *notes: str | None) -> Json:
    """Adds to the object's `note`, and moves any `results` behind it."""
    note = " ".join(filter(None, (shown.get("note"), *notes)))
    last = {"results": shown["results"]} if "results" in shown else {}
    return (
        {key: value for key, value in shown.items() if key not in last}
        | ({"note": note} if note else {})
        | last
    )


def job_object(job: JobState, explained: bool = True) -> Json:
    """During a refresh, the counts are of the pages that can be read meanwhile."""
    summary = job.snapshot.summary
    shown: Json = {
        "success": True,
        "job_id": job.id,
        "name": job.name,
        "status": job.status,
        "total_pages": summary.recorded,
        "successful_pages": summary.recorded - summary.failed,
        "unread_pages": summary.unread,
        "max_pages": job.max_pages,
        **coverage_object(summary),
        "complete": summary.complete and job.status != "running",
        "refreshed_pages": job.refresh and job.refresh.summary.recorded,
        "changes": asdict(job.snapshot.changes) if job.snapshot.changes and not job.refresh else None,
        "elapsed_s": max(0, (job.ended_at or int(time.time())) - job.started_at),
        "crawled_at": iso_time(job.snapshot.started_at),
        "expires_at": job.expires_at and iso_time(job.expires_at),
        "export_path": f"/jobs/{job.id}/pages.jsonl",
    }
    can_retry = summary.failed or summary.partial or {"redirected", "same_text"} & summary.skipped.keys()
    advice = (
        "retry_failed=true reads the failed pages again." if can_retry and job.status != "running" else None
    )
    shown = {key: value for key, value in shown.items() if value is not None}
    return with_notes(shown, job.note, *((summary.explain(), advice) if explained else ()))


def saved_site_object(job: JobState, is_open: bool) -> Json:
    """The id of a site that was read with credentials opens its pages, so only their holder is shown it."""
    if not is_open:
        return {"name": job.name, "private": True}
    shown = job_object(job)
    listed = ("name", "job_id", "status", "total_pages", "complete", "crawled_at", "changes")
    return {"url": job.url} | {key: shown[key] for key in listed if key in shown}


def iso_time(seconds: float) -> str:
    return datetime.fromtimestamp(int(seconds), UTC).isoformat()
