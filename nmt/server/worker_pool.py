"""The pool of worker processes that translate the server's requests.

Beam search over a few dozen sentences consists of many small tensor operations, which scale poorly with the thread
count. The pool therefore runs two searches in parallel, in processes, because threads would contend for the GIL.
"""

import asyncio
import atexit
import io
import itertools
import multiprocessing
import signal
import sys
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import redirect_stderr, suppress
from multiprocessing.connection import Connection
from typing import TYPE_CHECKING

from nmt.errors import UserError
from nmt.server.limits import (
    MAX_PENDING_CHARACTERS,
    MAX_PENDING_REQUESTS,
    MAX_REQUEST_CHARACTERS,
    MAX_SHORT_REQUEST_CHARACTERS,
    OverloadError,
    count_request_characters,
)
from nmt.server.messages import (
    Job,
    TextJob,
    TextResult,
    TranslationError,
    WorkerCancellation,
    WorkerInfo,
    WorkerRequest,
    WorkerResponse,
)

if TYPE_CHECKING:
    from nmt.inference.translator import Translator

WORKER_EXITED_MESSAGE = "A worker process exited unexpectedly, possibly out of memory. Restart the server."
_MAX_WORKER_COUNT = 2
"""Limited by memory: every worker loads every model."""

type TranslatorLoader = Callable[[], Sequence[Translator]]
"""Returns one translator per language pair. It is called in each worker process, so it must be picklable."""


class WorkerPool:
    """Starts the worker processes and dispatches each request to the one with the smallest backlog."""

    def __init__(self, load_translators: TranslatorLoader) -> None:
        self.worker_exited = threading.Event()
        """Set once any worker process has exited. All pending and later requests then fail."""
        self._backlogs = multiprocessing.RawArray("i", _MAX_WORKER_COUNT)
        """The number of pending characters per worker, in shared memory."""
        self._senders: list[_RequestSender] = []
        self._pending_futures: dict[int, Future[WorkerResponse]] = {}
        self._request_ids = itertools.count()

        worker_info = self._start_worker(load_translators)
        self.language_pairs = worker_info.language_pairs
        worker_count = min(worker_info.cpu_thread_count, _MAX_WORKER_COUNT)
        for _ in range(worker_count - 1):
            self._start_worker(load_translators)

    async def run_job(self, job: Job) -> TextResult:
        """Run `job` in a worker process. Cancelling the calling task cancels the job.

        Raises `OverloadError` if too much work is pending, `UserError` for invalid input, and else `TranslationError`.
        """
        character_count = count_request_characters(job.texts) if isinstance(job, TextJob) else MAX_REQUEST_CHARACTERS
        if len(self._pending_futures) >= MAX_PENDING_REQUESTS or (
            character_count > MAX_SHORT_REQUEST_CHARACTERS
            and character_count + sum(self._backlogs) > MAX_PENDING_CHARACTERS
        ):
            raise OverloadError
        request = WorkerRequest(next(self._request_ids), job)
        worker_index = min(range(len(self._senders)), key=lambda index: self._backlogs[index])
        future: Future[WorkerResponse] = Future()
        # A running future cannot be canceled, so the receiver thread can always set its result.
        future.set_running_or_notify_cancel()
        self._pending_futures[request.request_id] = future
        self._backlogs[worker_index] += character_count
        try:
            # Checked after the future is registered: if a worker exits later, its receiver thread resolves the future.
            if self.worker_exited.is_set():
                raise TranslationError
            self._senders[worker_index].send(request)
            response = await asyncio.wrap_future(future)
        except asyncio.CancelledError:
            self._senders[worker_index].send(WorkerCancellation(request.request_id))
            raise
        finally:
            self._backlogs[worker_index] -= character_count
            self._pending_futures.pop(request.request_id, None)
        if response.error:
            raise response.error
        return response.result

    def _start_worker(self, load_translators: TranslatorLoader) -> WorkerInfo:
        """Start a worker process and wait until it has loaded the models. Re-raise its exception if loading fails."""
        server_connection, worker_connection = multiprocessing.Pipe()
        is_first_worker = not self._senders
        process = multiprocessing.get_context("spawn").Process(
            target=_run_worker_process, args=(load_translators, worker_connection, self._backlogs, is_first_worker)
        )
        process.start()
        atexit.register(process.kill)
        worker_connection.close()
        try:
            startup_message: WorkerInfo | Exception = server_connection.recv()
        except EOFError:
            raise UserError(WORKER_EXITED_MESSAGE) from None
        if isinstance(startup_message, Exception):
            raise startup_message
        self._senders.append(_RequestSender(server_connection))
        threading.Thread(target=self._receive_responses, args=(server_connection,), daemon=True).start()
        return startup_message

    def _receive_responses(self, connection: Connection) -> None:
        """Resolve futures with one worker's responses. When that worker exits, fail all pending requests."""
        with suppress(EOFError, OSError):
            while True:
                self._resolve_future(connection.recv())
        self.worker_exited.set()
        for request_id in list(self._pending_futures):
            self._resolve_future(WorkerResponse(request_id, error=TranslationError()))

    def _resolve_future(self, response: WorkerResponse) -> None:
        if future := self._pending_futures.pop(response.request_id, None):
            future.set_result(response)


class _RequestSender:
    """Writes requests to a worker from a background thread, so that a full pipe does not block the event loop."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._executor = ThreadPoolExecutor(max_workers=1)

    def send(self, message: WorkerRequest | WorkerCancellation) -> None:
        self._executor.submit(self._connection.send, message)


def _run_worker_process(
    load_translators: TranslatorLoader, connection: Connection, backlogs: Sequence[int], is_first_worker: bool
) -> None:
    """The entry point of a worker process."""
    # The server process handles these signals, and needs its workers to finish the pending requests first.
    for signal_number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(signal_number, signal.SIG_IGN)
    # Imported here so that the server process does not import torch.
    from nmt.server.worker import initialize_worker, run_worker

    with suppress(EOFError, ConnectionError):
        # Every worker logs the same messages while loading, so only the first worker's are shown.
        with redirect_stderr(sys.stderr if is_first_worker else io.StringIO()):
            translators = initialize_worker(load_translators, connection)
        run_worker(translators, connection, backlogs)
