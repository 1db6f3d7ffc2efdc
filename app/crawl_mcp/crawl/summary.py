"""How much of its scope a crawl has read, and why not the rest."""

from dataclasses import dataclass, field, replace

from crawl_mcp.crawl.links import SkipReason

# These links lose the caller nothing that it asked for and may have.
_HARMLESS = ("robots", "excluded", "duplicate")
_EXPLANATIONS = {
    "redirected": "redirected off the site or to a page that stands in for many",
    "same_text": "gave the same text as another page",
    "unsafe": "look like sign-out or delete links",
    "depth_limit": "lie deeper than `depth`",
    "page_limit": "did not fit in `pages`",
    "request_limit": "were left after too many requests gave nothing new; raise `pages`",
    "deadline": "were not reached in time; background=true has no such limit",
    "cancelled": "were not reached before the job was cancelled",
    "stopped": "were not reached before the job stopped",
    "robots": "are forbidden by robots.txt",
}


@dataclass(frozen=True, slots=True)
class CrawlSummary:
    """Jobs store this, so a new field needs a default."""

    recorded: int = 0  # pages with an entry, failed ones included
    failed: int = 0
    stale: int = 0
    queued: int = 0
    skipped: dict[str, int] = field(default_factory=dict)
    examples: dict[str, list[str]] = field(default_factory=dict)  # a few URLs for each reason
    ended: bool = False
    partial: int = 0  # pages that were read, but not whole

    @property
    def unread(self) -> int:
        """Pages in scope that the crawl knows of and has no entry for."""
        return self.queued + sum(count for reason, count in self.skipped.items() if reason not in _HARMLESS)

    @property
    def complete(self) -> bool:
        return self.ended and not (self.unread or self.failed or self.stale or self.partial)

    def end(self, reason: SkipReason) -> "CrawlSummary":
        """The final summary, in which the links still queued are skipped for this reason."""
        if not self.queued:
            return replace(self, ended=True)
        examples = {reason if name == "queued" else name: urls for name, urls in self.examples.items()}
        return replace(
            self, ended=True, queued=0, skipped=self.skipped | {reason: self.queued}, examples=examples
        )

    def explain(self) -> str:
        """A sentence for each reason why pages are missing, with examples."""
        sentences = [
            f"{self.skipped[reason]:,} of the links {explanation}"
            + (f" (such as {', '.join(urls[:2])})." if (urls := self.examples.get(reason)) else ".")
            for reason, explanation in _EXPLANATIONS.items()
            if reason in self.skipped
        ]
        if self.partial:
            sentences.append(
                f"{self.partial:,} of the pages could not be read whole; see their `incomplete`."
            )
        if self.stale:
            sentences.append(
                f"{self.stale:,} of the pages could not be read again, and keep their earlier text."
            )
        return " ".join(sentences)
