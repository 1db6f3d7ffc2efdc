"""The extractors that are compared. Each gives a page's text and the CPU seconds that it took."""

import json
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from bench.quality.corpus import FOLD_WEIGHTS, FOLDS, WORK, LabelledPage
from crawl_mcp.extract.html import extract_html
from crawl_mcp.extract.main_content.model import Model, shipped_model
from crawl_mcp.models import ExtractOptions

Contender = Callable[[LabelledPage, str], tuple[str, float]]

PACKAGES = {
    "trafilatura": ["trafilatura"],
    "rs-trafilatura": ["rs-trafilatura"],
    "readability": ["readability-lxml", "markdownify"],
}


def ours() -> Contender:
    """A page from a training set meets the model that was trained without its site."""
    paths = [FOLD_WEIGHTS / f"{fold}.npz" for fold in range(FOLDS)]
    if not all(map(Path.exists, paths)):
        raise SystemExit("The cross-validation models are missing. Run: make train CORPUS=...")
    folds, shipped = [Model.load(path) for path in paths], shipped_model()

    def extract(page: LabelledPage, html: str) -> tuple[str, float]:
        started = time.process_time()
        document = extract_html(html, page.url, ExtractOptions(), folds[page.fold] if page.text else shipped)
        return document.markdown, time.process_time() - started

    return extract


@contextmanager
def peer(name: str, python: str) -> Iterator[Contender]:
    command = [install(name, PACKAGES[name], python), str(Path(__file__).with_name("peer.py")), name]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:

        def extract(page: LabelledPage, html: str) -> tuple[str, float]:
            assert process.stdin and process.stdout
            print(json.dumps([page.url, html]), file=process.stdin, flush=True)
            if not (reply := process.stdout.readline()):
                raise SystemExit(f"{name} stopped at {page.url}.")
            text, cpu_s = json.loads(reply)
            return text, cpu_s

        yield extract


def install(name: str, packages: list[str], python: str) -> str:
    """Returns the interpreter of the peer's own environment."""
    uv = shutil.which("uv") or str(Path(sys.executable).with_name("uv"))
    environment = WORK / "peers" / name
    interpreter = environment / "bin/python"
    if not interpreter.exists():
        subprocess.run([uv, "venv", "--quiet", "--python", python, environment], check=True)
    subprocess.run([uv, "pip", "install", "--quiet", "--python", interpreter, *packages], check=True)
    return str(interpreter)
