"""The command line. Options carry the names of the tools' parameters, which check them."""

import argparse

from crawl_mcp import __version__

_EXITS = "exit codes: 0 done, 1 failed, 2 bad arguments or settings, 3 partly done"


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="crawl-mcp",
        description="Reads and searches the web. With no command it is an MCP server, on stdio unless given --http.",
        epilog=_EXITS,
    )
    parser.add_argument("--version", action="version", version=f"crawl-mcp {__version__}")
    parser.add_argument(
        "--http", action="store_true", help="serve streamable HTTP at /mcp, and the playground at /"
    )
    parser.add_argument("--host", help="address to bind (default: 127.0.0.1)")
    parser.add_argument("--port", type=int, help="port to bind (default: $PORT, or 8001)")
    commands = parser.add_subparsers(dest="command", title="commands", metavar="COMMAND")

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=summary, description=summary, epilog=_EXITS)
        added.add_argument(
            "--json", action="store_true", help="print JSON, with the keys of the tools' results"
        )
        return added

    read = command("read", "print pages as Markdown")
    read.add_argument("urls", nargs="+", metavar="URL")
    read.add_argument("--query", help="print only the passages that answer this")
    read.add_argument("--enhanced", action="store_true", help="when rendering, wait longer and scroll")
    read.add_argument("--wait-for", metavar="CSS", help="render, and wait for this element")
    _add_reading_options(read)

    site = command("site", "ask a site a question, crawl it into Markdown files, or save it")
    site.add_argument("url", metavar="URL")
    site.add_argument("--out", metavar="DIR", help="folder for the files")
    site.add_argument("--pages", type=int, metavar="N", help="most pages (default: 10; 1000 with --save-as)")
    site.add_argument(
        "--depth", type=int, metavar="N", help="links to follow from the entry page (default: no limit)"
    )
    site.add_argument(
        "--include", action="append", metavar="GLOB", help="follow only such paths; may be repeated"
    )
    site.add_argument(
        "--exclude", action="append", metavar="GLOB", help="never follow such paths; may be repeated"
    )
    site.add_argument(
        "--query", help="print the passages that answer this; with --out or --save-as, seek it first"
    )
    site.add_argument("--max-age-s", type=int, metavar="N", help="with --query: accept kept text this old")
    _add_reading_options(site)

    job = command("job", "list saved sites, or show, ask, refresh or delete one")
    job.add_argument(
        "job_id", nargs="?", metavar="NAME", help="a saved name or a job's id; default: all saved sites"
    )
    job.add_argument("--query", help="print the passages that best answer this")
    job.add_argument("--include", action="append", metavar="GLOB", help="with --query: only such paths")
    job.add_argument("--exclude", action="append", metavar="GLOB", help="with --query: not such paths")
    job.add_argument("--out", metavar="DIR", help="write its pages to this folder")
    for flag, summary in (
        ("--refresh", "crawl it again, and print what changed"),
        ("--changes", "print what the last refresh found"),
        ("--retry-failed", "read its failed pages again"),
        ("--wait", "wait for it to end, here if no server runs it; with --query, for its whole index too"),
        ("--cancel", "stop it and keep its pages"),
        ("--delete", "stop it and discard its pages"),
    ):
        job.add_argument(flag, action="store_true", help=summary)
    _add_credential_options(job)

    extract = command("extract", "print a page's records as JSON Lines or CSV")
    extract.add_argument("url", metavar="URL")
    extract.add_argument("--kind", metavar="auto|items|table|product|metadata", help="(default: auto)")
    extract.add_argument("--format", choices=["jsonl", "csv"], default="jsonl")
    extract.add_argument("--pages", type=int, metavar="N", help="most pages to follow (default: 1)")
    extract.add_argument("--selector", metavar="CSS", help="each record's element")
    extract.add_argument(
        "--field", action="append", default=[], metavar="NAME=CSS", help="a field inside it; may be repeated"
    )
    _add_request_options(extract)

    search = command("search", "search the web")
    search.add_argument("words", nargs="+", metavar="QUERY")
    search.add_argument("--kind", choices=["text", "news", "images", "videos", "books"], default="text")
    search.add_argument("--max-results", type=int, metavar="N", help="most hits (default: 10)")
    search.add_argument("--region", help="country-language, such as us-en")
    search.add_argument("--safesearch", metavar="on|moderate|off")
    search.add_argument("--timelimit", metavar="d|w|m|y", help="past day, week, month or year")

    call = command("call", "run any of the server's tools, and print its result as JSON")
    call.add_argument("tool", metavar="TOOL")
    call.add_argument(
        "arguments", nargs="?", default="{}", metavar="JSON", help="its arguments; - reads them from stdin"
    )
    call.add_argument("--out", metavar="DIR", help="folder for the result's images, such as a screenshot")

    command("doctor", "check the browser, search, the embedding model, OCR, the LLM and Redis")
    return parser


def _add_reading_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--save-as", metavar="NAME", help="keep the pages under this name, for `job` and crawl_job"
    )
    parser.add_argument("--concurrent", type=int, metavar="N", help="pages read at once (default: 8)")
    parser.add_argument(
        "--content", metavar="main|article|full", help="how much of a page to keep (default: main)"
    )
    parser.add_argument("--selector", metavar="CSS", help="keep only these elements")
    parser.add_argument("--no-links", dest="links", action="store_false", help="drop link targets and images")
    _add_request_options(parser)


def _add_request_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--browser", dest="prefer_fast", action="store_false", help="render every page")
    _add_credential_options(parser)


def _add_credential_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-H",
        "--header",
        action="append",
        default=[],
        metavar="'NAME: VALUE'",
        help="request header; may be repeated",
    )
    parser.add_argument("--session", metavar="ID", help="a login that browse_page has kept")
