"""Runs a sentence model on onnxruntime. Its functions are called in a worker, which keeps the model loaded."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from typing import TYPE_CHECKING

from crawl_mcp.answer.model_files import ModelFiles

if TYPE_CHECKING:
    from onnxruntime import InferenceSession  # type: ignore[import-untyped, unused-ignore]
    from tokenizers import CompiledTokenizer

# Time grows with length, and the start of a passage says what it is about.
MAX_TOKENS = 128
# A text's first words rank a definition as well as all of it does, in a fifth of the time.
_OPENING_TOKENS = 24
# Short texts take half as long in batches of this size as alone.
_OPENINGS_AT_ONCE = 8
VECTOR_TYPE = "<f2"


def embed_texts(files: ModelFiles, texts: Sequence[str], threads: int = 1) -> list[bytes]:
    """For each text, the mean of its tokens' vectors, scaled to length 1."""
    tokenizer, session = _load(files)
    # One at a time: a quantized model scales a batch as a whole, so a text's vector would depend on its neighbours.
    return _embed_batches(session, [[tokenizer.encode(text).ids] for text in texts], threads)


def embed_openings(files: ModelFiles, texts: Sequence[str], threads: int = 1) -> list[bytes]:
    """Of each text's first words. These vectors vary a little with their batch, so they are not for storing."""
    tokenizer, session = _load(files)
    encoded = (tokenizer.encode(text).ids for text in texts)
    rows = [ids[:-1][: _OPENING_TOKENS - 1] + ids[-1:] for ids in encoded]
    order = sorted(range(len(rows)), key=lambda at: len(rows[at]))
    batches = [
        [rows[at] for at in order[start : start + _OPENINGS_AT_ONCE]]
        for start in range(0, len(order), _OPENINGS_AT_ONCE)
    ]
    return [
        vector for _, vector in sorted(zip(order, _embed_batches(session, batches, threads), strict=True))
    ]


def _embed_batches(session: "InferenceSession", batches: list[list[list[int]]], threads: int) -> list[bytes]:
    with ThreadPoolExecutor(threads) as pool:
        return [vector for batch in pool.map(partial(_embed_batch, session), batches) for vector in batch]


def _embed_batch(session: "InferenceSession", rows: list[list[int]]) -> list[bytes]:
    import numpy as np

    width = max(map(len, rows))
    ids = np.array([row + [0] * (width - len(row)) for row in rows], np.int64)
    mask = np.array([np.arange(width) < len(row) for row in rows], np.int64)
    inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
    output = session.run(None, {each.name: inputs[each.name] for each in session.get_inputs()})[0]
    # A model that pools by itself gives one vector for a text.
    tokens = output.reshape(len(rows), -1, output.shape[-1])
    means = [own[: len(row)].mean(axis=0) for own, row in zip(tokens, rows, strict=True)]
    return [(mean / np.linalg.norm(mean)).astype(VECTOR_TYPE).tobytes() for mean in means]


@cache
def _load(files: ModelFiles) -> tuple["CompiledTokenizer", "InferenceSession"]:
    import onnxruntime
    import tokenizers

    tokenizers.set_max_threads(1)
    tokenizer = tokenizers.Tokenizer.from_file(files.tokenizer)
    tokenizer.truncation = tokenizers.Truncation(MAX_TOKENS)
    tokenizer.padding = None
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(files.weights, options, providers=["CPUExecutionProvider"])
    return tokenizer.compile(), session
