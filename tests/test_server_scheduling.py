"""Tests of the server's scheduler and worker pool."""

import asyncio
import itertools
import multiprocessing
from concurrent.futures import CancelledError, ThreadPoolExecutor
from functools import partial
from unittest.mock import Mock

import pytest
from server_fixtures import SOURCE, TIMEOUT_SECONDS, TRANSLATION

from nmt import Translator
from nmt.cli.translate import load_translators
from nmt.server.limits import OverloadError
from nmt.server.messages import FileJob, TextJob, TranslationError
from nmt.server.scheduled_engine import CancellationToken, ScheduledEngine, cancellation_token
from nmt.server.scheduler import INTERACTIVE_TIME_RATIO, RequestScheduler
from nmt.server.worker_pool import WorkerPool

LONG_TEXT = " ".join(f"The fox sees {number} girls." for number in range(5, 405))


@pytest.fixture
def translator(demo):
    return Translator.load(demo.directory / "word")


@pytest.fixture
def scheduler():
    return RequestScheduler()


@pytest.fixture
def submit_search(translator, scheduler):
    return lambda text, **options: scheduler.submit_search(
        translator.engine, translator.preprocess([text]).sentences, **options
    )


@pytest.fixture
def start_request(translator, scheduler):
    """Return a function that translates a text in a thread, as a worker does, and returns the future and the token."""
    translator.set_engine(ScheduledEngine(translator.engine, scheduler))
    tokens = []

    def translate(text, token):
        cancellation_token.set(token)
        return translator.translate([text])[0].text

    def start(text):
        tokens.append(token := CancellationToken())
        future = executor.submit(translate, text, token)
        scheduler.wait_for_work()
        return future, token

    with ThreadPoolExecutor() as executor:
        yield start
        for token in tokens:
            token.cancel()


def run_until_done(scheduler, *futures):
    """Return the number of steps."""
    step_count = 0
    while not all(future.done() for future in futures):
        scheduler.step()
        step_count += 1
    return step_count


def get_best_text(future):
    return future.result()[0][0].text


def test_concurrent_searches_share_one_batch(scheduler, submit_search):
    texts = [SOURCE, "12", "The girl sees the fox."]
    separate_step_counts = [run_until_done(scheduler, submit_search(text)) for text in texts]
    futures = list(map(submit_search, texts))
    assert run_until_done(scheduler, *futures) == max(separate_step_counts)
    assert [get_best_text(futures[0]), get_best_text(futures[2])] == [TRANSLATION, "Dívka vidí lišku."]


def test_interactive_search_does_not_wait_for_bulk_search_nor_starve_it(scheduler, submit_search, monkeypatch):
    monkeypatch.setattr("nmt.server.scheduler.time", Mock(monotonic=partial(next, itertools.count())))
    usual_step_count = run_until_done(scheduler, submit_search(SOURCE))
    bulk_future = submit_search(LONG_TEXT, is_bulk=True)
    scheduler.step()
    step_count = run_until_done(scheduler, submit_search(SOURCE))
    assert not bulk_future.done()
    assert usual_step_count < step_count <= usual_step_count * (1 + 2 / INTERACTIVE_TIME_RATIO)


@pytest.mark.parametrize("step_count", [0, 1])
def test_cancelled_search_does_not_affect_concurrent_search(scheduler, submit_search, step_count):
    cancelled_future, future = submit_search("The fox sleeps."), submit_search(SOURCE)
    for _ in range(step_count):
        scheduler.step()
    assert cancelled_future.cancel()
    run_until_done(scheduler, future)
    assert get_best_text(future) == TRANSLATION


def test_failed_search_does_not_affect_later_search(translator, scheduler, submit_search):
    engine = Mock()
    engine.create_batcher().submit().is_finished = False
    engine.create_batcher().step.side_effect = MemoryError
    failed_future, future = scheduler.submit_search(engine, []), submit_search(SOURCE)
    run_until_done(scheduler, failed_future, future)
    assert isinstance(failed_future.exception(), MemoryError)
    assert get_best_text(future) == TRANSLATION


def test_short_request_overtakes_long_request(demo, scheduler, start_request):
    long_future, _ = start_request(LONG_TEXT)
    short_future, _ = start_request(SOURCE)
    run_until_done(scheduler, short_future)
    assert short_future.result() == TRANSLATION
    assert not long_future.done()
    run_until_done(scheduler, long_future)
    assert long_future.result() == Translator.load(demo.directory / "word").translate([LONG_TEXT])[0].text


def test_cancelled_request_runs_no_further_step(scheduler, start_request, monkeypatch):
    future, token = start_request(LONG_TEXT)
    scheduler.step()
    monkeypatch.setattr("nmt.search.continuous_batching.ContinuousBatcher.step", step := Mock())
    token.cancel()
    assert isinstance(future.exception(TIMEOUT_SECONDS), CancelledError)
    scheduler.step()
    step.assert_not_called()


def test_worker_pool_handles_overload_failure_cancellation_and_worker_exit(demo, tmp_path, monkeypatch, capfd):
    """These cases share a test so that they share a worker process."""
    monkeypatch.setattr("nmt.server.worker_pool.MAX_PENDING_REQUESTS", 3)
    existing_processes = set(multiprocessing.active_children())
    worker_pool = WorkerPool(partial(load_translators, [demo.directory / "word"]))
    worker_processes = set(multiprocessing.active_children()) - existing_processes
    (language_pair,) = worker_pool.language_pairs
    expected_result = {"translatedText": [TRANSLATION]}

    async def translate_concurrently(*texts):
        coroutines = [worker_pool.run_job(TextJob(language_pair, [text])) for text in texts]
        return await asyncio.gather(*coroutines, return_exceptions=True)

    first, failed, second, rejected = asyncio.run(translate_concurrently(SOURCE, b"secret", SOURCE, SOURCE))
    assert first == second == expected_result
    assert isinstance(failed, TranslationError)
    assert isinstance(rejected, OverloadError)
    log = capfd.readouterr().err
    assert "TypeError" in log
    assert "secret" not in log

    # Bulk searches alternate, so an uncancelled file would be finished before the longer text.
    (input_path := tmp_path / "input.txt").write_text(LONG_TEXT)
    with pytest.raises(TimeoutError):
        file_job = FileJob(language_pair, input_path, tmp_path / "output.txt")
        asyncio.run(asyncio.wait_for(worker_pool.run_job(file_job), timeout=0.001))
    monkeypatch.setattr("nmt.server.worker_pool.MAX_PENDING_CHARACTERS", 2 * len(LONG_TEXT) + 10)
    _, rejected, short = asyncio.run(translate_concurrently(f"{LONG_TEXT} {LONG_TEXT}", LONG_TEXT, SOURCE))
    assert not file_job.output_path.exists()
    assert isinstance(rejected, OverloadError)
    assert short == expected_result

    for process in worker_processes:
        process.kill()
    assert worker_pool.worker_exited.wait(TIMEOUT_SECONDS)
    assert isinstance(asyncio.run(translate_concurrently(SOURCE))[0], TranslationError)
