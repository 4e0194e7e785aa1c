"""Repeatedly kill training with SIGKILL, resume it, and check that the result equals that of an uninterrupted run.

Every third kill happens in the middle of a file write, and the others after a random delay.
"""

import argparse
import multiprocessing
import os
import random
import signal
import sys
import tempfile
import time
from itertools import count, cycle
from multiprocessing.pool import Pool
from pathlib import Path

from nmt.data.synthetic import generate_corpus
from nmt.file_io.lines import encode_lines

CONFIG = """\
languages: {source: en, target: cs}
data: {train: pairs.tsv}
model: {embedding: 16, hidden: 16, character_hidden: 16}
train: {epochs: 3, dropout: 0.2, device: cpu}
output: .
"""
CASES = {
    "train, hybrid": ["train", "units=hybrid"],
    "train, BPE-dropout": ["train", "units=bpe", "sampling=true"],
    "compare, word and sampled unigram": ["compare", "systems=[word, unigram]", "sampling=true"],
}
MIN_TENSOR_FILE_BYTES = 50_000
KILLED_WRITE_INDICES = 1, 0, 4, 2, 3
"""Which write of a tensor file is interrupted, in rotation. The first, 1, leaves a checkpoint to resume from."""

# Only the fork server imports torch, which takes seconds. The functions that need it run in its children.
PROCESS_CONTEXT = multiprocessing.get_context("forkserver")
PROCESS_CONTEXT.set_forkserver_preload(["nmt.comparison.compare", "torch._dynamo"])


def run_child(command: list[str], log_path: Path, killed_write_index: int | None) -> None:
    """Run `command` with frequent checkpoints. In write `killed_write_index`, only half the file reaches the disk."""
    from nmt import cli
    from nmt.training import trainer

    for descriptor in (1, 2):
        os.dup2(os.open(log_path, os.O_WRONLY | os.O_CREAT | os.O_APPEND), descriptor)
    trainer.CHECKPOINT_INTERVAL_SECONDS = 0.0
    trainer.MAX_CHECKPOINT_TIME_FRACTION = 0.2
    write_indices = count()
    original_fsync = os.fsync

    def fsync_or_kill(descriptor: int) -> None:
        size = os.fstat(descriptor).st_size
        if size > MIN_TENSOR_FILE_BYTES and next(write_indices) == killed_write_index:
            os.ftruncate(descriptor, size // 2)
            os.kill(os.getpid(), signal.SIGKILL)
        original_fsync(descriptor)

    os.fsync = fsync_or_kill
    sys.exit(cli.main(command))


def run_until_killed(
    command: list[str], output_directory: Path, timeout: float | None = None, killed_write_index: int | None = None
) -> bool:
    """Run `command` in a child process. Return True if it was killed, and False if it finished."""
    log_path = output_directory.with_suffix(".log")
    process = PROCESS_CONTEXT.Process(
        target=run_child, args=([*command, f"output={output_directory}"], log_path, killed_write_index)
    )
    process.start()
    process.join(timeout)
    process.kill()
    process.join()
    check_condition(process.exitcode in (0, -signal.SIGKILL), f"The command failed:\n{log_path.read_text()}")
    return process.exitcode != 0


def read_saved_steps(output_directory: Path) -> dict[Path, float]:
    """Return each model directory's checkpoint step, or infinity if it is finished. Verifies all checksums."""
    from nmt.model_io import load_tensors
    from nmt.training.output_directory import CHECKPOINT_FILE
    from nmt.training.summary import SUMMARY_FILE

    saved_steps = {}
    for path in output_directory.rglob("*.safetensors"):
        _, metadata = load_tensors(path)
        if path.name == CHECKPOINT_FILE:
            saved_steps[path.parent] = metadata["steps"]
    for path in output_directory.rglob(SUMMARY_FILE):
        saved_steps[path.parent] = float("inf")
    return saved_steps


def check_outputs_equal(actual_directory: Path, expected_directory: Path) -> None:
    import torch

    from nmt.model_io import load_tensors
    from nmt.model_metadata import METADATA_FILE, WEIGHTS_FILE

    actual_paths = {path.relative_to(actual_directory) for path in actual_directory.rglob("*")}
    expected_paths = {path.relative_to(expected_directory) for path in expected_directory.rglob("*")}
    check_condition(actual_paths == expected_paths, f"Missing or unexpected files: {actual_paths ^ expected_paths}")
    for path in actual_paths:
        actual_path, expected_path = actual_directory / path, expected_directory / path
        if path.name == WEIGHTS_FILE:
            torch.testing.assert_close(load_tensors(actual_path)[0], load_tensors(expected_path)[0], atol=0, rtol=0)
        elif path.name in (METADATA_FILE, "translations.csv"):
            check_condition(actual_path.read_bytes() == expected_path.read_bytes(), f"{path} differs.")


def check_condition(condition: bool, message: str) -> None:
    if not condition:
        raise RuntimeError(message)


def run_case(command: list[str], directory: Path, total_kills: int, rng: random.Random, verifier: Pool) -> str:
    """Kill `command` `total_kills` times, over as many runs as necessary. Return a one-line report."""
    start_time = time.monotonic()
    run_until_killed(command, directory / "uninterrupted")
    max_timeout = (time.monotonic() - start_time) / 3
    killed_write_indices = cycle(KILLED_WRITE_INDICES)
    kill_count = write_kill_count = run_count = resume_count = 0
    while kill_count < total_kills:  # A run may finish before all kills have happened.
        run_count += 1
        output_directory = directory / f"run{run_count}"
        previous_steps: dict[Path, float] = {}
        was_killed = True
        while was_killed:
            if kill_count == total_kills:
                was_killed = run_until_killed(command, output_directory)
            elif kill_count % 3 == 1:
                was_killed = run_until_killed(command, output_directory, killed_write_index=next(killed_write_indices))
                write_kill_count += was_killed
            else:
                was_killed = run_until_killed(command, output_directory, timeout=rng.uniform(0, max_timeout))
            kill_count += was_killed
            saved_steps = verifier.apply(read_saved_steps, [output_directory])
            for model_directory, step in previous_steps.items():
                check_condition(saved_steps.get(model_directory, 0) >= step, f"{model_directory} lost a checkpoint.")
            previous_steps = saved_steps
        verifier.apply(check_outputs_equal, [output_directory, directory / "uninterrupted"])
        resume_count += output_directory.with_suffix(".log").read_text().count("Resuming from step")
    return (
        f"{kill_count} kills, {write_kill_count} of them during a write, {resume_count} resumes, {run_count} runs; "
        "each run equals the uninterrupted one"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kills", type=int, nargs="?", default=50, help="kills per case (default: %(default)s)")
    parser.add_argument("--pairs", type=int, default=300, help="size of the corpus (default: %(default)s)")
    arguments = parser.parse_args()
    # Creating the pool starts the fork server, so its imports do not count toward the first case's duration.
    with tempfile.TemporaryDirectory() as temporary_directory, PROCESS_CONTEXT.Pool(1) as verifier:
        config_path = Path(temporary_directory, "config.yaml")
        config_path.write_text(CONFIG)
        pairs = generate_corpus()["train"][: arguments.pairs]
        config_path.with_name("pairs.tsv").write_bytes(encode_lines(map("\t".join, pairs)))
        for index, (name, (subcommand, *overrides)) in enumerate(CASES.items()):
            directory = Path(temporary_directory, str(index))
            directory.mkdir()
            command = [subcommand, str(config_path), *overrides]
            report = run_case(command, directory, arguments.kills, random.Random(index), verifier)
            print(f"{name}: {report}", flush=True)


if __name__ == "__main__":
    main()
