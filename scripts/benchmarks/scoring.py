"""Compare the time and the memory of `nmt score` with those of sacreBLEU's command, and check that the scores agree.

The hypotheses are the references with some words replaced.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path
from typing import Any, NamedTuple

from common import NMT_COMMAND, print_header, print_row

from nmt.file_io.lines import read_lines

SACREBLEU_COMMAND = [sys.executable, "-m", "sacrebleu"]
WORD_ERROR_PROBABILITY = 0.3


class Measurement(NamedTuple):
    wall_seconds: float
    cpu_seconds: float
    peak_megabytes: float
    output: Any


def measure_command(*arguments: object) -> Measurement:
    """Run a command that prints JSON."""
    start_time = time.perf_counter()
    with subprocess.Popen(list(map(str, arguments)), stdout=subprocess.PIPE) as process:
        output = process.stdout.read()
        _, _, usage = os.wait4(process.pid, 0)
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    wall_seconds = time.perf_counter() - start_time
    return Measurement(wall_seconds, usage.ru_utime + usage.ru_stime, peak_bytes / 1e6, json.loads(output))


def corrupt_sentence(sentence: str, rng: random.Random) -> str:
    words = sentence.split()
    return " ".join(word if rng.random() > WORD_ERROR_PROBABILITY else rng.choice(words) for word in words)


def write_inputs(text_path: Path, line_count: int, hypotheses_path: Path, references_path: Path) -> None:
    rng = random.Random(0)
    with (
        hypotheses_path.open("w", encoding="utf-8") as hypotheses,
        references_path.open("w", encoding="utf-8") as references,
    ):
        for line in islice(cycle(read_lines(text_path)), line_count):
            print(line, file=references)
            print(corrupt_sentence(line, rng), file=hypotheses)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text", type=Path, help="sentences in NFC, one per line; repeated if there are too few")
    parser.add_argument("--lines", type=int, default=100_000)
    parser.add_argument("--ter", action="store_true", help="include TER")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as directory:
        hypotheses_path, references_path = Path(directory, "hypotheses.txt"), Path(directory, "references.txt")
        write_inputs(options.text, options.lines, hypotheses_path, references_path)
        nmt_flags = ["--json", "--tokenize", "13a", *["--ter"] * options.ter]
        nmt = measure_command(*NMT_COMMAND, "score", hypotheses_path, references_path, *nmt_flags)
        # One run of sacreBLEU gives either chrF or chrF++, and no tag-free scores, so it does less than `nmt score`.
        metrics = ["bleu", "chrf", *["ter"] * options.ter]
        sacrebleu_flags = ["--chrf-word-order", 2, "--width", 6, "--force", "--format", "json", "--metrics", *metrics]
        sacrebleu = measure_command(*SACREBLEU_COMMAND, references_path, "-i", hypotheses_path, *sacrebleu_flags)

    print_header("Command", "Wall time, s", "CPU time, s", "Peak memory, MB")
    print_row("`nmt score`", *nmt[:-1])
    print_row("`sacrebleu`", *sacrebleu[:-1])
    for key, expected in zip(["bleu", "chrf_plus_plus", "ter"], sacrebleu.output, strict=False):
        if abs(nmt.output[key] - expected["score"]) > 1e-6:
            raise SystemExit(f"`{key}` is {nmt.output[key]}, but sacreBLEU gives {expected['score']}.")


if __name__ == "__main__":
    main()
