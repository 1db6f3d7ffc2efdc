"""Runs a sentence model on onnxruntime. Its functions are called in a worker, which keeps the model loaded."""

from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING

from crawl_mcp.answer.model_files import ModelFiles

if TYPE_CHECKING:
    from onnxruntime import InferenceSession  # type: ignore[import-untyped, unused-ignore]
    from tokenizers import CompiledTokenizer

# Time grows with length, and the start of a passage says what it is about.
MAX_TOKENS = 128
VECTOR_TYPE = "<f2"


def embed_texts(files: ModelFiles, texts: Sequence[str]) -> list[bytes]:
    """For each text, the mean of its tokens' vectors, scaled to length 1."""
    import numpy as np

    tokenizer, session = _load(files)
    wanted = [each.name for each in session.get_inputs()]
    vectors = []
    # One at a time: a quantized model scales a batch as a whole, so a text's vector would depend on its neighbours.
    for text in texts:
        ids = np.array([tokenizer.encode(text).ids], dtype=np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        output = session.run(None, {name: inputs[name] for name in wanted})[0]
        mean = output.reshape(-1, output.shape[-1]).mean(axis=0)
        vectors.append((mean / np.linalg.norm(mean)).astype(VECTOR_TYPE).tobytes())
    return vectors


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
