"""Run the experiments of scripts/experiments.yaml, and write their tables into the documentation.

All of them take about eight hours on two cores. After an interruption, the same command resumes: a finished command
is skipped, and so are the finished epochs of a training run. To measure again, delete the directory runs/reproduce.
"""

import argparse
import hashlib
import os
import platform
import re
import signal
import subprocess
import sys
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from importlib.util import find_spec
from itertools import groupby
from pathlib import Path

import psutil
import torch
import yaml
from generated_blocks import replace_block

from nmt import __version__
from nmt.file_io.output import write_bytes

ROOT = Path(__file__).resolve().parent.parent
OUTPUT_DIRECTORY = Path("runs/reproduce")
CORE_COUNT = os.process_cpu_count() or 1
CPU_INFO_PATH = Path("/proc/cpuinfo")


@dataclass(frozen=True)
class Experiment:
    name: str
    commands: list[str]
    requires: Sequence[str] = ()
    timed: bool = False


def load_experiments() -> dict[str, Experiment]:
    definitions = yaml.safe_load((ROOT / "scripts/experiments.yaml").read_bytes())
    return {name: Experiment(name, **definition) for name, definition in definitions.items()}


def run_experiments(experiments: Iterable[Experiment], root: Path) -> bool:
    """Run the experiments in the directory `root`, update its pages, and return whether all succeeded."""
    (root / OUTPUT_DIRECTORY).mkdir(parents=True, exist_ok=True)
    has_succeeded = True
    for is_timed, group in groupby(experiments, key=lambda experiment: experiment.timed):
        with ThreadPoolExecutor(1 if is_timed else CORE_COUNT) as executor:
            for name, result in executor.map(lambda experiment: (experiment.name, get_result(experiment, root)), group):
                if result is None:
                    has_succeeded = False
                else:
                    update_pages(name, result, root)
    return has_succeeded


def get_result(experiment: Experiment, root: Path) -> str | None:
    """Return the Markdown of `experiment`, after running its unfinished commands, or None if one of them fails."""
    thread_count = CORE_COUNT if experiment.timed else 1
    setups, sections = [], []
    for command in experiment.commands:
        digest = hashlib.sha256(f"{__version__} {command}".encode()).hexdigest()[:8]
        output_path = root / OUTPUT_DIRECTORY / f"{experiment.name}.{digest}.md"
        if not (output_path.exists() or run_command(command, thread_count, root, output_path)):
            return None
        setup, _, output = output_path.read_text(encoding="utf-8").partition("\n")
        setups.append(setup)
        sections += [f"```sh\n{command}\n```", output.strip()]
    return "\n\n".join(filter(None, [" ".join(dict.fromkeys(setups)), *sections]))


def run_command(command: str, thread_count: int, root: Path, output_path: Path) -> bool:
    """Return whether `command` succeeds. Only then is its standard output written to `output_path`.

    The first line of that file describes the setup, because a run may be resumed on another machine.
    """
    log_path = output_path.with_suffix(".log")
    print(f"Running `{command}`. Log: {log_path}", file=sys.stderr)
    environment = os.environ | {
        "OMP_NUM_THREADS": str(thread_count),
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
    }
    with log_path.open("ab") as log:
        process = subprocess.run(["bash", "-c", command], cwd=root, env=environment, stdout=subprocess.PIPE, stderr=log)
        log.write(process.stdout)
    if process.returncode:
        print(f"`{command}` exited with code {process.returncode}. See {log_path}.", file=sys.stderr)
        return False
    write_bytes(output_path, f"{describe_setup(thread_count)}\n".encode() + process.stdout)
    return True


def find_missing_requirements(experiments: Iterable[Experiment], root: Path) -> set[str]:
    """A requirement with a slash is a path, and any other is a Python module."""
    return {
        requirement
        for experiment in experiments
        for requirement in experiment.requires
        if not ((root / requirement).exists() if "/" in requirement else find_spec(requirement))
    }


def stop_commands(signal_number: int, _frame: object) -> None:
    """Exit at once, without starting the queued experiments. Training resumes from its last checkpoint."""
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            child.terminate()
    os._exit(128 + signal_number)


def describe_setup(thread_count: int) -> str:
    """The instruction set distinguishes processors that a virtual machine gives the same name."""
    cpu_info = CPU_INFO_PATH.read_text() if CPU_INFO_PATH.exists() else ""
    model_name = re.search(r"model name\s*: (.*)", cpu_info)
    processor = model_name[1] if model_name else platform.machine()
    cores = "one core" if thread_count == 1 else f"{thread_count} cores"
    return f"Version {__version__}, {cores} of {processor} ({torch.backends.cpu.get_cpu_capability()})."


def update_pages(experiment_name: str, result: str, root: Path) -> None:
    for page_path in root.glob("docs/*.md"):
        text = page_path.read_text(encoding="utf-8")
        if (new_text := replace_block(text, f"experiment: {experiment_name}", result)) != text:
            write_bytes(page_path, new_text.encode())


def main() -> None:
    experiments_by_name = load_experiments()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", choices=list(experiments_by_name), help="default: all")
    names = parser.parse_args().names or experiments_by_name
    experiments = [experiment for name, experiment in experiments_by_name.items() if name in names]
    if missing_requirements := find_missing_requirements(experiments, ROOT):
        sys.exit(f"Missing: {', '.join(sorted(missing_requirements))}. See docs/results.md and data/README.md.")
    for signal_number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(signal_number, stop_commands)
    sys.exit(0 if run_experiments(experiments, ROOT) else 1)


if __name__ == "__main__":
    main()
