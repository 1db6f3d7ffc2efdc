"""What `download` and `analyze` add to the result of an image search."""

from crawl_mcp.answer.page_object import Json
from crawl_mcp.errors import CrawlError
from crawl_mcp.search.downloads import Saved
from crawl_mcp.search.images import ImageOutcome, ImageRequest, ImageResults
from crawl_mcp.tools.search_results import search_object

RESOURCE_PREFIX = "crawl-mcp://downloads/"
# In base64, more than this is past the 1 MiB that some clients accept in one event.
_LARGE_BYTES = 750_000


def images_object(request: ImageRequest, results: ImageResults) -> Json:
    shown, outcomes = search_object(request.search, results.found), results.outcomes
    if results.folder:
        downloaded = sum(isinstance(outcome.saved, Saved) for outcome in outcomes)
        shown["download_results"] = {
            "total": len(outcomes),
            "downloaded": downloaded,
            "failed": len(outcomes) - downloaded,
            "output_dir": str(results.folder.path),
            "results": [_download_entry(outcome) for outcome in outcomes],
        }
    if results.analysis_skipped:
        shown["analysis_results"] = {"count": 0, "error": results.analysis_skipped, "results": []}
    elif request.prompt:
        entries = [_analysis_entry(outcome) for outcome in outcomes]
        shown["analysis_results"] = {"count": len(entries), "results": entries}
    return shown


def _download_entry(outcome: ImageOutcome) -> Json:
    saved = outcome.saved
    if not isinstance(saved, Saved):
        return {"success": False, "url": outcome.url, "error": str(saved)}
    return {
        "success": True,
        "url": outcome.url,
        "filepath": str(saved.path),
        "size": saved.size,
    } | _resource_links(saved)


def _resource_links(saved: Saved) -> Json:
    uri = RESOURCE_PREFIX + saved.id
    return {"resource_uri": uri} | (
        {"small_resource_uri": f"{uri}/small"} if saved.size > _LARGE_BYTES else {}
    )


def _analysis_entry(outcome: ImageOutcome) -> Json:
    saved, analysis = outcome.saved, outcome.analysis
    source = (
        {"image": str(saved.path), "type": "local"}
        if isinstance(saved, Saved)
        else {"image": outcome.url, "type": "url"}
    )
    return source | {"error" if isinstance(analysis, CrawlError) else "analysis": str(analysis)}
