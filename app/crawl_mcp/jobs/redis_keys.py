"""The names under which Redis holds jobs."""

# How long a job waits for Redis before reporting it unavailable.
OUTAGE_WAIT_S = 2
STATES = "crawl-mcp:jobs:states"


def log_key(job_id: str, log: str) -> str:
    return f"crawl-mcp:job:{job_id}:log:{log}"
