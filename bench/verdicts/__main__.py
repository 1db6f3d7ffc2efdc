"""Lists the labelled pages that would be reported as an error page, a wall or cut off.

python -m bench.verdicts FOLDER, where FOLDER holds the corpora of docs/accuracy.md.
"""

import sys
import time
from collections import Counter
from pathlib import Path

from bench.quality.corpus import read_corpus
from crawl_mcp.extract.element_index import ElementIndex
from crawl_mcp.extract.parsing import parse_html
from crawl_mcp.extract.signals import read_signals
from crawl_mcp.models import Response
from crawl_mcp.net.truncation import is_cut_off

_HEADERS = {"content-type": "text/html", "transfer-encoding": "chunked"}


def main(folder: Path) -> None:
    pages = read_corpus(folder)
    counts: Counter[str] = Counter()
    cpu_s = 0.0
    for page in pages:
        html = page.html()
        tree = parse_html(html)
        title = " ".join(node.text().split()) if (node := tree.css_first("title")) else ""
        started = time.process_time()
        signals = read_signals(ElementIndex(tree), page.url or "https://example.com/", title)
        cpu_s += time.process_time() - started
        verdicts = {
            signals.notice or "": signals.notice,
            "bot_check": signals.challenge,
            "login": signals.login,
            "cut_off": is_cut_off(Response(page.url, 200, _HEADERS, html.encode())),
        }
        for verdict in (name for name, applies in verdicts.items() if applies):
            counts[verdict] += 1
            label = " ".join((page.text or " ".join(page.wanted)).split())
            print(f"{verdict:9} {page.path.name[:40]} | {title[:60]} | {len(label)} labelled: {label[:80]}")
    print(f"{len(pages)} pages, {cpu_s / len(pages) * 1000:.2f} ms of CPU each: {dict(counts)}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
