"""Turns texts into vectors, in workers of its own, so that reading pages never waits behind the model."""

import asyncio
import hashlib
import os
import sys
import time
from asyncio.subprocess import DEVNULL, PIPE
from collections.abc import Callable, Sequence
from contextlib import suppress

import structlog
from cachetools import LRUCache

from crawl_mcp.answer.model_files import DEFAULT_MODEL, NO_MODEL, ModelFiles, find_model
from crawl_mcp.answer.sentence_model import MAX_TOKENS, VECTOR_TYPE, embed_openings, embed_texts
from crawl_mcp.errors import CrawlError
from crawl_mcp.workers.pool import WorkerPool, worker_environment

log = structlog.get_logger()

# Little-endian float16, of length 1. Vectors compare only if the same `Embedder.model` made them.
Vector = bytes

# About 40 MB with the default model.
_CACHED_VECTORS = 40_000
# A worker is asked for this many at once, so that callers take turns and a cancelled one wastes little.
_BATCH_TEXTS, _BATCH_OPENINGS = 16, 96
# For a caller who is waiting. Background work uses one.
_THREADS = 2
_MAX_TEXT_CHARS = MAX_TOKENS * 8
_DOWNLOAD_LIMIT_S = 1800
_RETRY_AFTER_S = 600


class Embedder:
    def __init__(self, model: str | None = None, proxy: str | None = None) -> None:
        """`model` is a hub name, a folder or `off`. Nothing is started until the first use."""
        self.model = model or DEFAULT_MODEL
        self.enabled = self.model.lower() != NO_MODEL
        # Why there are no vectors although a model is set. None before the first use and once it works.
        self.problem: str | None = None
        self._proxy = proxy
        # A pool of size 1 has two workers, and background work gets only one of them.
        self._workers = WorkerPool(1)
        self._vectors: LRUCache[bytes, Vector] = LRUCache(_CACHED_VECTORS)
        self._files: ModelFiles | None = None
        self._preparing: asyncio.Task[None] | None = None
        self._disk_checked = asyncio.Event()
        self._retry_at = 0.0

    def understands(self, language: str) -> bool:
        """The default model knows only English. One that the operator chose is used for every language."""
        is_default = self.model.partition("@")[0] == DEFAULT_MODEL.partition("@")[0]
        return self.enabled and (language == "en" or not is_default)

    def warm_up(self) -> None:
        """Starts to load the model, or to download it, without waiting."""
        idle = not self._preparing or self._preparing.done()
        if self.enabled and not self._files and idle and time.monotonic() >= self._retry_at:
            self._preparing = asyncio.create_task(self._prepare())

    async def available(self, wait_for_download: bool = False) -> bool:
        """Waits for a model that is on disk to load. A missing one is downloaded in the background."""
        self.warm_up()
        if self._preparing and not self._files:
            await (asyncio.shield(self._preparing) if wait_for_download else self._disk_checked.wait())
        return self._files is not None

    async def embed(self, texts: Sequence[str], background: bool = False) -> list[Vector] | None:
        """A vector for each text, or None while there is no model. A text costs 2 to 9 ms, once.

        `background` is for bulk work such as indexing: it leaves a worker free for callers who are waiting.
        """
        return await self._embed(embed_texts, texts, _BATCH_TEXTS, background)

    async def similarities(
        self, query: str, texts: Sequence[str], openings: bool = False
    ) -> list[float] | None:
        """How close each text is to the query in meaning, or None while there is no model.

        With `openings`, only the first 20 words or so of each text count, at about 1 ms a text.
        """
        wanted = await self.embed([query])
        if not wanted:
            return None
        vectors = await (
            self._embed(embed_openings, texts, _BATCH_OPENINGS) if openings else self.embed(texts)
        )
        return None if vectors is None else cosines(wanted[0], vectors)

    async def _embed(
        self,
        function: Callable[[ModelFiles, Sequence[str], int], list[Vector]],
        texts: Sequence[str],
        batch_size: int,
        background: bool = False,
    ) -> list[Vector] | None:
        if not await self.available():
            return None
        assert self._files
        run, threads = (self._workers.run_heavy, 1) if background else (self._workers.run, _THREADS)
        vectors: list[Vector] = []
        for start in range(0, len(texts), batch_size):
            batch = [text[:_MAX_TEXT_CHARS] for text in texts[start : start + batch_size]]
            keys = {text: _key(f"{function.__name__} {text}") for text in batch}
            found = {text: vector for text, key in keys.items() if (vector := self._vectors.get(key))}
            if missing := [text for text in keys if text not in found]:
                try:
                    found.update(
                        zip(missing, await run(function, self._files, missing, threads), strict=True)
                    )
                except (CrawlError, RuntimeError) as error:
                    self._report(f"{self.model} failed: {_last_line(str(error))}")
                    return None
                self.problem = None
                self._vectors.update((keys[text], found[text]) for text in missing)
            vectors += [found[text] for text in batch]
            if not missing:
                await asyncio.sleep(0)
        return vectors

    async def _prepare(self) -> None:
        try:
            files = await self._workers.run(find_model, self.model)
            if not files:
                self.problem = f"{self.model} is being downloaded."
                self._disk_checked.set()
                await self._download()
                files = await self._workers.run(find_model, self.model)
            if not files:
                raise RuntimeError("Its files are missing.")
            await self._workers.run(embed_texts, files, ["test"])
            self._files, self.problem = files, None
        except (CrawlError, RuntimeError, OSError) as error:
            self._report(f"The embedding model is unusable. {_last_line(str(error) or 'It took too long.')}")
            self._retry_at = time.monotonic() + _RETRY_AFTER_S
        finally:
            self._disk_checked.set()

    async def _download(self) -> None:
        log.info("downloading the embedding model", model=self.model)
        proxies = dict.fromkeys(("https_proxy", "http_proxy"), self._proxy) if self._proxy else {}
        command = [sys.executable, "-P", "-m", "crawl_mcp.answer.model_files", self.model]
        process = await asyncio.create_subprocess_exec(
            *command, stdin=DEVNULL, stdout=DEVNULL, stderr=PIPE, env=worker_environment() | proxies
        )
        try:
            _, errors = await asyncio.wait_for(process.communicate(), _DOWNLOAD_LIMIT_S)
        finally:
            with suppress(ProcessLookupError):
                process.kill()
            await process.wait()
        if process.returncode:
            message = os.fsdecode(errors)
            raise RuntimeError(message.replace(self._proxy, "the proxy") if self._proxy else message)

    def _report(self, problem: str) -> None:
        self.problem = problem
        log.warning("ranking by words only", reason=problem)

    async def aclose(self) -> None:
        if self._preparing:
            self._preparing.cancel()
            await asyncio.gather(self._preparing, return_exceptions=True)
        await self._workers.aclose()


def cosines(query: Vector, vectors: Sequence[Vector]) -> list[float]:
    """With the default model, unrelated texts score about 0 to 0.2 and a good answer 0.4 or more."""
    import numpy as np  # Slow to load, and a server that only reads pages never needs it.

    wanted = np.frombuffer(query, VECTOR_TYPE).astype(np.float32)
    matrix = np.frombuffer(b"".join(vectors), VECTOR_TYPE).reshape(len(vectors), len(wanted))
    return [float(cosine) for cosine in matrix.astype(np.float32) @ wanted]


def _key(text: str) -> bytes:
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=16).digest()


def _last_line(text: str) -> str:
    return text.strip().rpartition("\n")[2][:500]
