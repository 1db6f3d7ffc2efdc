"""A site's answer to a question, as callers see it."""

import time
from dataclasses import replace

from crawl_mcp.answer.page_object import Json
from crawl_mcp.answer.view import View
from crawl_mcp.ask.service import SiteAnswer
from crawl_mcp.ask.source import MAX_REQUESTS
from crawl_mcp.index.knowledge import Found
from crawl_mcp.tools.job_objects import coverage_object, iso_time, with_notes
from crawl_mcp.tools.tool import Call

_READ_ON = "Asking again reads on; `save_as` reads the whole site."
_ENDINGS = {
    "answered": "The crawl stopped at a strong answer, with {:,} links unread.",
    "request_limit": f"{{:,}} links did not fit in {MAX_REQUESTS} requests. {_READ_ON}",
    "deadline": f"{{:,}} links were not reached in time. {_READ_ON}",
}
_AGE_UNITS = (("days", 86_400), ("h", 3600), ("min", 60))


async def site_answer_object(answer: SiteAnswer, view: View, call: Call) -> Json:
    summary = answer.summary
    read = summary.recorded - summary.failed
    shown = coverage_object(summary) | {
        "successful_pages": read,
        "total_pages": summary.recorded,
        "success_rate": f"{read / summary.recorded:.1%}" if summary.recorded else "0%",
    }
    shown |= {"crawled_at": iso_time(answer.crawled_at)} if answer.crawled_at else {}
    shown = with_notes(shown, _age(answer), *_gaps(answer))
    return await with_passages(shown, answer.found, view, call)


async def with_passages(shown: Json, found: Found, view: View, call: Call) -> Json:
    """Adds the best passages of the pages that were found, or a note that there is none."""
    view = replace(view, reserved=view.budget.cost(with_notes(shown, found.note)), chosen_from=found.searched)
    pages, extras = [each.page for each in found.pages], [each.extra for each in found.pages]
    if not pages:
        return with_notes(shown | {"results": []}, "No page so far matches the query.", found.note)
    answer = await call.services.presenter.present(pages, view, extras, found.known)
    return with_notes(shown | {"results": answer.results}, answer.note, found.note)


def _age(answer: SiteAnswer) -> str | None:
    if not answer.crawled_at:
        return None
    age_s = max(time.time() - answer.crawled_at, 1)
    unit, seconds = next((each for each in _AGE_UNITS if age_s >= 2 * each[1]), ("s", 1))
    source = f"the saved site {answer.saved_as!r}" if answer.saved_as else "earlier questions"
    return f"Text from {source} is up to {age_s / seconds:.0f} {unit} old; `max_age_s` limits that."


def _gaps(answer: SiteAnswer) -> list[str]:
    summary, failure = answer.summary, answer.failure
    others = {reason: count for reason, count in summary.skipped.items() if reason not in _ENDINGS}
    gaps = [
        ending.format(summary.skipped[reason])
        for reason, ending in _ENDINGS.items()
        if reason in summary.skipped
    ]
    gaps.append(replace(summary, skipped=others, examples={}).explain())
    if summary.failed and any(each.page.document for each in answer.found.pages):
        example = (
            f", such as {failure.url[:200]} ({failure.error.code.value})" if failure and failure.error else ""
        )
        gaps.append(f"{summary.failed:,} of the pages could not be read{example}.")
    return gaps
