"""Helpers shared by the benchmark scripts: running `nmt`, timing, and printing Markdown tables."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping

NMT_COMMAND = [sys.executable, "-m", "nmt"]


def run_nmt(*arguments: object, input_text: str = "", show_log: bool = True) -> str:
    """Run `nmt` in a subprocess and return its standard output. Exit if it fails."""
    command = [*NMT_COMMAND, *map(str, arguments)]
    stderr = None if show_log else subprocess.PIPE
    result = subprocess.run(command, input=input_text, stdout=subprocess.PIPE, stderr=stderr, encoding="utf-8")
    if result.returncode != 0:
        raise SystemExit(f"{result.stderr or ''}`{' '.join(command)}` exited with code {result.returncode}.")
    return result.stdout


def measure_seconds[**P](function: Callable[P, object], /, *args: P.args, **kwargs: P.kwargs) -> float:
    """Return the wall-clock duration of `function(*args, **kwargs)`."""
    start_time = time.perf_counter()
    function(*args, **kwargs)
    return time.perf_counter() - start_time


def measure_medians(measurements: Mapping[str, Callable[[], float]], trial_count: int) -> dict[str, float]:
    """Return each measurement's median. Trials are interleaved, so that varying machine load affects all equally."""
    samples: dict[str, list[float]] = {name: [] for name in measurements}
    for _ in range(trial_count):
        for name, measure in measurements.items():
            samples[name].append(measure())
    return {name: statistics.median(values) for name, values in samples.items()}


def print_row(*cells: object) -> None:
    """Print a row of a Markdown table, with floats rounded to one decimal."""
    formatted_cells = [f"{cell:,.1f}" if isinstance(cell, float) else str(cell) for cell in cells]
    print(f"| {' | '.join(formatted_cells)} |", flush=True)


def print_header(*headings: str) -> None:
    """Start a Markdown table with right-aligned columns after the first."""
    print()
    print_row(*headings)
    print_row("---", *["---:"] * (len(headings) - 1))
