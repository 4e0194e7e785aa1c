"""Keeping torch's threads from spin-waiting while other processes need the CPU cores.

OpenMP threads spin at each barrier. On idle cores that is up to 50% faster than sleeping, but beside one busy process
it is twice as slow, because the spinning thread keeps the core from the one that it waits for. Using fewer threads
would help too, but would change the rounding, so that a run could be neither reproduced nor resumed exactly.

GNU OpenMP, which torch uses on Linux, has no function that changes its wait policy. It does stop spinning while it has
more threads than there are CPUs, as its manual states under GOMP_SPINCOUNT, so this module adds idle threads.
"""

import os
import sys
import threading
import time
from dataclasses import dataclass

import psutil
import torch

_SAMPLING_INTERVAL_SECONDS = 0.25
_MAX_CORE_SHORTAGE = 0.3
"""Spinning is faster until the free cores are this many fewer than the threads."""
_PARALLEL_TENSOR_SIZE = 1 << 17
"""torch processes a tensor of this size with its whole thread pool."""


@dataclass(frozen=True)
class _LoadSample:
    wall_seconds: float
    other_process_seconds: float
    """The cumulative time that other processes have run on the CPUs that this one may use."""


class SpinWaitController:
    """Disables spinning while the threads outnumber the free cores. Results do not depend on its decisions."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._previous_sample = _sample_load()
        self._resume_spinning: threading.Event | None = None
        """Setting this event ends the idle threads. It is None while there are none."""

    def update(self) -> None:
        """Adapt to the recent load. This is cheap enough to call before every step."""
        thread_count = torch.get_num_threads()
        with self._lock:
            previous_sample = self._previous_sample
            if thread_count == 1 or time.monotonic() < previous_sample.wall_seconds + _SAMPLING_INTERVAL_SECONDS:
                return
            self._previous_sample = sample = _sample_load()
            elapsed_seconds = sample.wall_seconds - previous_sample.wall_seconds
            busy_core_count = (sample.other_process_seconds - previous_sample.other_process_seconds) / elapsed_seconds
            cpu_count = len(os.sched_getaffinity(0))
            is_contended = thread_count > cpu_count - busy_core_count + _MAX_CORE_SHORTAGE
            if is_contended and not self._resume_spinning:
                self._resume_spinning = threading.Event()
                # Each Python thread gets its own OpenMP pool, which has thread_count - 1 workers.
                for _ in range((cpu_count - 1) // (thread_count - 1)):
                    threading.Thread(target=_hold_idle_pool, args=(self._resume_spinning,), daemon=True).start()
            elif self._resume_spinning and not is_contended:
                self._resume_spinning.set()
                self._resume_spinning = None


def _hold_idle_pool(stop_event: threading.Event) -> None:
    torch.ones(_PARALLEL_TENSOR_SIZE)
    stop_event.wait()


def _sample_load() -> _LoadSample:
    usable_cpus = os.sched_getaffinity(0)
    busy_seconds = sum(
        times.user + times.nice + times.system
        for cpu, times in enumerate(psutil.cpu_times(percpu=True))
        if cpu in usable_cpus
    )
    return _LoadSample(time.monotonic(), busy_seconds - time.process_time())


_controller = SpinWaitController() if sys.platform == "linux" else None


def adapt_spin_wait() -> None:
    """Update this process's `SpinWaitController`. Only Linux has one."""
    if _controller:
        _controller.update()
