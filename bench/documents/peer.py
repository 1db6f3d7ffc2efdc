"""Runs one peer inside its own environment. It takes PDF paths, and prints their Markdown and CPU seconds as JSON."""

import importlib
import json
import os
import sys
import time
from collections.abc import Callable


def _pymupdf4llm() -> Callable[[str], str]:
    library = importlib.import_module("pymupdf4llm")
    return lambda path: library.to_markdown(path, use_ocr=False)


def _markitdown() -> Callable[[str], str]:
    converter = importlib.import_module("markitdown").MarkItDown()
    return lambda path: converter.convert(path).text_content


PEERS = {"pymupdf4llm": _pymupdf4llm, "markitdown": _markitdown}


def main() -> None:
    # A library that prints must not corrupt the results.
    results = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    convert = PEERS[sys.argv[1]]()
    for path in sys.argv[2:]:
        started = time.process_time()
        print(json.dumps([convert(path), time.process_time() - started]), file=results, flush=True)


if __name__ == "__main__":
    main()
