"""A small process pool that replaces a stuck or crashed worker, which `ProcessPoolExecutor` cannot."""

import asyncio
import os
import pickle
import sys
from asyncio.subprocess import PIPE, Process
from collections import deque
from collections.abc import Callable, Coroutine, Sequence
from contextlib import ExitStack, suppress
from typing import Any, ParamSpec, TypeVar, cast

from crawl_mcp.errors import CrawlError, ErrorCode
from crawl_mcp.fair_semaphore import FairSemaphore, QueueLimit
from crawl_mcp.workers.frames import LENGTH, frame

P = ParamSpec("P")
T = TypeVar("T")

# A call this large may run for long. Such calls always leave one worker to the others.
HEAVY_CALL_BYTES = 600_000
MAX_QUEUED_BYTES = 300_000_000
# A worker keeps the memory that its largest call needed, so one that is not needed does not stay.
IDLE_S = 60
# Starting a worker takes the time of dozens of calls, so a brief wait is no reason to.
_START_AFTER_S = 0.02
# A worker whose caller has left may finish for this long, which is cheaper than starting another.
_ABANDONED_GRACE_S = 1.0
_PING = frame((int, (), {}))


class WorkerPool:
    def __init__(self, size: int, preload: Sequence[str] = ()) -> None:
        queue = QueueLimit(
            MAX_QUEUED_BYTES,
            f"The server is busy, with its limit of {MAX_QUEUED_BYTES // 10**6} MB waiting to be read. "
            "Retry in a few seconds, or read fewer pages at once.",
        )
        self._most = size + 1
        self._slots = FairSemaphore(self._most, queue=queue)
        self._heavy_slots = FairSemaphore(size, queue=queue)
        self._preload = preload
        self._workers: set[Process] = set()
        self._starting: asyncio.Task[bool] | None = None
        self._idle: dict[Process, asyncio.TimerHandle] = {}
        self._waiting: deque[asyncio.Future[Process]] = deque()
        self._tasks: set[asyncio.Task[Any]] = set()

    @property
    def running(self) -> int:
        return len(self._workers)

    @property
    def queued_bytes(self) -> int:
        return self._slots.queued + self._heavy_slots.queued

    def warm_up(self) -> None:
        """Start a worker in the background, ahead of the first call."""
        self._grow()

    async def run(self, function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Call a module-level function in a worker."""
        call = frame((function, args, kwargs))
        return cast(T, await self._run(call, heavy=len(call) > HEAVY_CALL_BYTES))

    async def run_heavy(self, function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """For work that is slow however small its input is."""
        return cast(T, await self._run(frame((function, args, kwargs)), heavy=True))

    async def _run(self, call: bytes, heavy: bool) -> object:
        with ExitStack() as held:
            for slots in (self._heavy_slots, self._slots) if heavy else (self._slots,):
                await slots.acquire(len(call))
                held.callback(slots.release)
            exchange = self._spawn(self._exchange(call, heavy))
            release = held.pop_all().close
        exchange.add_done_callback(lambda _: release())
        try:
            reply = await asyncio.shield(exchange)
        except asyncio.CancelledError:
            asyncio.get_running_loop().call_later(_ABANDONED_GRACE_S, exchange.cancel)
            raise
        if reply is None:
            raise CrawlError(
                ErrorCode.EXTRACTION_FAILED, "The worker that was reading this content crashed. Try again."
            )
        result, error = pickle.loads(reply)
        if error:
            raise error
        return result

    async def _exchange(self, call: bytes, heavy: bool) -> bytes | None:
        # A worker may have been killed from outside, which is no fault of this call.
        for _ in range(2):
            worker = await self._take()
            if heavy and not self._idle:
                self._grow()  # for the small calls that come meanwhile
            if worker and (reply := await self._ask(worker, call)) is not None:
                return reply
            # The idle workers may be dead too, so they are pinged before the second try.
            await asyncio.gather(*(self._ask(self._claim_idle(idle), _PING) for idle in list(self._idle)))
        return None

    async def _take(self) -> Process | None:
        """Whichever worker is free first, old or new. None if a new one fails to start."""
        if self._idle:
            return self._claim_idle(next(reversed(self._idle)))
        freed: asyncio.Future[Process] = asyncio.get_running_loop().create_future()
        self._waiting.append(freed)
        try:
            while not (await asyncio.wait([freed], timeout=_START_AFTER_S))[0]:
                if starting := self._grow():
                    either: list[asyncio.Future[Any]] = [freed, starting]
                    await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
                    if not freed.done() and not starting.result():
                        return None
            return freed.result()
        except BaseException:
            if freed.done():
                self._release(freed.result())
            raise
        finally:
            if not freed.done():
                self._waiting.remove(freed)

    async def _ask(self, worker: Process, call: bytes) -> bytes | None:
        """The worker's reply, or None if it died. It is then free again, or gone."""
        reply = None
        try:
            reply = await _send_and_receive(worker, call)
        finally:
            if reply is None:
                await self._stop(worker)
            else:
                self._release(worker)
        return reply

    def _release(self, worker: Process) -> None:
        if self._waiting:
            self._waiting.popleft().set_result(worker)
        else:
            self._idle[worker] = asyncio.get_running_loop().call_later(IDLE_S, self._retire, worker)

    def _claim_idle(self, worker: Process) -> Process:
        self._idle.pop(worker).cancel()
        return worker

    def _retire(self, worker: Process) -> None:
        if len(self._idle) > 1:
            self._spawn(self._stop(self._claim_idle(worker)))

    def _grow(self) -> asyncio.Task[bool] | None:
        """The start that is under way, or a new one if there is room for another worker."""
        if not self._starting and self.running < self._most:
            self._starting = self._spawn(self._add_worker())
        return self._starting

    async def _add_worker(self) -> bool:
        try:
            return await self._ask(await self._start(), _PING) is not None
        finally:
            self._starting = None

    async def _start(self) -> Process:
        env = worker_environment()
        command = [sys.executable, "-P", "-m", "crawl_mcp.workers", *self._preload]
        worker = await asyncio.create_subprocess_exec(*command, stdin=PIPE, stdout=PIPE, env=env, limit=2**20)
        self._workers.add(worker)
        return worker

    async def _stop(self, worker: Process) -> None:
        with suppress(ProcessLookupError):
            worker.kill()
        await worker.communicate()
        self._workers.discard(worker)

    def _spawn(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    async def aclose(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        for worker in list(self._idle):
            self._claim_idle(worker)
        await asyncio.gather(*map(self._stop, list(self._workers)))


def worker_environment() -> dict[str, str]:
    """Workers parse untrusted bytes, so they get none of the server's secrets."""
    env = {name: value for name, value in os.environ.items() if not name.startswith("CRAWL_MCP_")}
    # onnxruntime reports its use to its maker unless it is told not to.
    return env | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1", "ORT_DISABLE_TELEMETRY": "1"}


async def _send_and_receive(worker: Process, call: bytes) -> bytes | None:
    assert worker.stdin and worker.stdout
    if worker.stdin.is_closing():
        return None
    try:
        worker.stdin.write(call)
        await worker.stdin.drain()
        return await worker.stdout.readexactly(LENGTH.unpack(await worker.stdout.readexactly(LENGTH.size))[0])
    except (asyncio.IncompleteReadError, ConnectionError):
        return None
