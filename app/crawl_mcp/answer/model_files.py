"""Where a sentence model's files are, and how they get there.

`python -m crawl_mcp.answer.model_files [MODEL]` downloads them into the Hugging Face cache.
"""

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2@751bff37182d3f1213fa05d7196b954e230abad9"
NO_MODEL = "off"

_TOKENIZER = "tokenizer.json"
# The first that the model has. Quantized weights are a quarter of the size, and faster.
_WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")


class ModelFiles(NamedTuple):
    tokenizer: str
    weights: str


def find_model(model: str) -> ModelFiles | None:
    """The files of a folder or of a hub model (`owner/name@revision`), if they are on this disk."""
    if (folder := Path(model).expanduser()).is_dir():
        return _collect(lambda name: str(folder / name) if (folder / name).is_file() else None)
    from huggingface_hub import try_to_load_from_cache

    repository, _, revision = model.partition("@")

    def cached(name: str) -> str | None:
        path = try_to_load_from_cache(repository, name, revision=revision or None)
        return path if isinstance(path, str) else None

    return _collect(cached)


def download_model(model: str) -> ModelFiles | None:
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import RemoteEntryNotFoundError

    repository, _, revision = model.partition("@")

    def download(name: str) -> str | None:
        try:
            return hf_hub_download(repository, name, revision=revision or None)
        except RemoteEntryNotFoundError:
            return None

    return _collect(download)


def _collect(path_of: Callable[[str], str | None]) -> ModelFiles | None:
    tokenizer = path_of(_TOKENIZER)
    weights = tokenizer and next(filter(None, map(path_of, _WEIGHTS)), None)
    return ModelFiles(tokenizer, weights) if tokenizer and weights else None


def main(model: str) -> str | None:
    """Returns what went wrong, which `sys.exit` prints."""
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    try:
        if model.lower() == NO_MODEL or find_model(model):
            return None
        if not Path(model).expanduser().is_dir() and download_model(model):
            return None
    except Exception as error:  # The hub's client raises its own, its HTTP library's and the system's.
        return f"{model} could not be downloaded: {' '.join(str(error).split())[:300]}"
    return f"{model} must have {_TOKENIZER} and one of {', '.join(_WEIGHTS)}."


if __name__ == "__main__":
    sys.exit(main("".join(sys.argv[1:2]).strip() or DEFAULT_MODEL))
