"""Spin-waiting is disabled exactly while other processes leave too few cores."""

import sys
import threading
from types import SimpleNamespace

import pytest

from nmt.ops import spin_wait

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs GNU OpenMP")


@pytest.mark.parametrize(
    ("cpu_count", "thread_count", "busy_core_count", "expected_pool_count"),
    [(2, 2, 0.1, 0), (2, 2, 1, 1), (2, 1, 2, 0), (8, 4, 4, 0), (8, 4, 5, 2), (16, 16, 1, 1)],
)
def test_idle_pools_exist_only_under_contention(
    monkeypatch, cpu_count, thread_count, busy_core_count, expected_pool_count
):
    clock = SimpleNamespace(wall=0.0, own=0.0, others=0.0)

    def get_cpu_times(percpu):
        usable_cpu = SimpleNamespace(user=(clock.own + clock.others) / cpu_count, nice=0, system=0)
        return [*[usable_cpu] * cpu_count, SimpleNamespace(user=clock.wall, nice=0, system=0)]

    monkeypatch.setattr("psutil.cpu_times", get_cpu_times)
    monkeypatch.setattr("os.sched_getaffinity", lambda pid: set(range(cpu_count)))
    monkeypatch.setattr("torch.get_num_threads", lambda: thread_count)
    fake_time = SimpleNamespace(monotonic=lambda: clock.wall, process_time=lambda: clock.own)
    monkeypatch.setattr(spin_wait, "time", fake_time)
    controller, initial_threads = spin_wait.SpinWaitController(), set(threading.enumerate())

    def run_one_second(other_core_count):
        clock.wall += 1
        clock.own += min(thread_count, cpu_count - other_core_count)
        clock.others += other_core_count
        controller.update()
        return set(threading.enumerate()) - initial_threads

    idle_threads = run_one_second(busy_core_count)
    assert len(idle_threads) == expected_pool_count
    if idle_threads:
        assert 1 + (1 + len(idle_threads)) * (thread_count - 1) > cpu_count  # The total of OpenMP threads.
    assert run_one_second(busy_core_count) == idle_threads
    run_one_second(0)
    for thread in idle_threads:
        thread.join(timeout=60)
    assert run_one_second(0) == set()
