"""Checking and locking a run's output directory: one process at a time, and no run overwrites another."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from nmt.config.writer import RESOLVED_CONFIG_FILE
from nmt.errors import UserError
from nmt.file_io.output import TEMPORARY_SUFFIX, check_output_path
from nmt.model_metadata import METADATA_FILE, WEIGHTS_FILE, report_corrupt_file
from nmt.training.fingerprint import Fingerprint, find_conflicts
from nmt.training.stored_run import RUN_FILE, StoredRun, read_stored_run, write_run_file
from nmt.training.summary import SUMMARY_FILE

CHECKPOINT_FILE = "checkpoint.safetensors"
VERSIONS_FILE = "versions.json"
_LOCK_FILE = ".lock"
_ARTIFACT_FILES = (
    *(METADATA_FILE, WEIGHTS_FILE, "vocabulary.json", "sentencepiece.model"),
    *(CHECKPOINT_FILE, SUMMARY_FILE, RESOLVED_CONFIG_FILE, VERSIONS_FILE),
)
_MAX_REPORTED_CONFLICTS = 3
_OTHER_DIRECTORY_ADVICE = "Set output=DIRECTORY to another directory, or delete this one."


def check_output_directory(output_directory: Path, fingerprint: Fingerprint) -> Fingerprint | None:
    """Raise `UserError` if the run with `fingerprint` would overwrite files of another origin.

    Return the stored fingerprint if the directory contains this run, possibly with a lower budget, and None if the run
    is new.
    """
    stored_run = _find_matching_run(output_directory, fingerprint)
    return stored_run.fingerprint if stored_run else None


@contextmanager
def lock_output_directory(output_directory: Path, fingerprint: Fingerprint) -> Iterator[StoredRun]:
    """Lock the directory and yield its run. Write run.json for a new run or a raised budget."""
    _find_matching_run(output_directory, fingerprint)
    output_directory.mkdir(parents=True, exist_ok=True)
    lock = FileLock(output_directory / _LOCK_FILE)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise UserError(
            f"{output_directory}: locked by another process. Wait until it finishes, or set output=DIRECTORY."
        ) from None
    try:
        # Another run may have finished between the first check and the lock.
        run = _find_matching_run(output_directory, fingerprint)
        _remove_temporary_files(output_directory)
        if run and run.is_finished:
            # The checkpoint remains if the process was killed just after it wrote the summary.
            (output_directory / CHECKPOINT_FILE).unlink(missing_ok=True)
        if run is None or find_conflicts(fingerprint, run.fingerprint):
            run = run.raise_budget(fingerprint) if run else StoredRun(fingerprint)
            write_run_file(output_directory, run)
        yield run
    finally:
        lock.release()


def _find_matching_run(output_directory: Path, fingerprint: Fingerprint) -> StoredRun | None:
    if output_directory.exists() and not output_directory.is_dir():
        raise UserError(f"{output_directory}: is a file. Set output=DIRECTORY.")
    run = read_stored_run(output_directory)
    if run is None:
        for name in _ARTIFACT_FILES:
            check_output_path(output_directory / name, overwrite=False, advice=_OTHER_DIRECTORY_ADVICE)
        return None
    with report_corrupt_file(output_directory / RUN_FILE):
        conflicts = find_conflicts(fingerprint, run.fingerprint)
        other_conflicts = find_conflicts(fingerprint, run.fingerprint.replace_budget(fingerprint))
        is_raised = fingerprint.has_explicit_budget and run.is_raised_budget(fingerprint.budget)
    if not any((output_directory / name).exists() for name in _ARTIFACT_FILES):
        return None  # The stored run failed before it produced anything.
    if other_conflicts:
        conflicts, advice = other_conflicts, _OTHER_DIRECTORY_ADVICE
    elif conflicts and not is_raised:
        advice = _format_budget_advice(run)
    else:
        return run
    details = "; ".join(conflicts[:_MAX_REPORTED_CONFLICTS])
    raise UserError(f"{output_directory}: contains another run ({details}). {advice}")


def _format_budget_advice(run: StoredRun) -> str:
    settings = " ".join(f"{key}={limit}" for key, limit in run.fingerprint.budget.items() if limit)
    if run.summary is None:
        advice = f"Set {settings} to resume it; its budget can be raised once it has finished"
    else:
        used_budget = f"{run.summary.epochs:.1f} epochs and {run.summary.budget_seconds / 60:.1f} minutes"
        if run.is_finished:
            advice = f"It has used {used_budget}. Set {settings} to reuse it, or set a higher one to train further"
        else:
            advice = (
                f"Its warm restart after {used_budget} is unfinished. "
                f"To resume it, set {settings} or any budget above the one that it finished with"
            )
    return f"{advice}. For a new run, set output=DIRECTORY."


def _remove_temporary_files(output_directory: Path) -> None:
    """Delete the partial files of a process that was killed during an atomic write."""
    for name in (RUN_FILE, *_ARTIFACT_FILES):
        for temporary_path in output_directory.glob(f".{name}.*{TEMPORARY_SUFFIX}"):
            temporary_path.unlink()
