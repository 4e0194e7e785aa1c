"""Measure the training and translation speed of nmt and Eole on Multi30k English to Czech, and print the ratios."""

import argparse
import json
import statistics
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import torch
from common import measure_medians, measure_seconds, print_header, print_row, run_nmt
from eole_peer import EoleRunner
from timing import measure_translation_speed

from nmt.config.loader import load_config
from nmt.data.corpus import load_corpus
from nmt.device import configure_process, select_device, select_dtype
from nmt.inference import DEFAULT_BEAM_SIZE
from nmt.inference.translator import Translator
from nmt.model_io import ModelBundle, load_model

CONFIG_PATH = Path("configs/multi30k-en-cs.yaml")
DEVICE = select_device("auto")
configure_process(DEVICE)
USE_GPU = DEVICE.type == "cuda"
EPOCH_COUNT = 12 if USE_GPU else 2
"""Enough for translations of realistic length, and for a training time that can be measured."""
EOLE_BATCH_SIZES = (256, 1024) if USE_GPU else (64, 128)
UNBATCHED_LINE_COUNT = 200
"""The number of test sentences that are also translated with one call each."""
PEAK_FLOPS_MATRIX_SIZE = 8192 if USE_GPU else 2048
PEAK_FLOPS_TRIAL_COUNT = 20
FLOPS_PER_WEIGHT = 2
"""One multiplication and one addition."""
TRAINING_FLOPS_RATIO = 3
"""The FLOPs of a training step relative to its forward pass."""


def run_benchmark(eole_python: Path, trial_count: int, work_directory: Path) -> None:
    corpus = load_corpus(load_config(CONFIG_PATH), require_test_set=True)
    lines = [source for source, _ in corpus.test]
    bpe_directory = work_directory / "bpe"
    bpe_summary = train_bpe_model(bpe_directory)
    bundle = load_model(bpe_directory, DEVICE)
    eole_precision = "fp16" if USE_GPU else bpe_summary["precision"]
    eole = EoleRunner(eole_python, work_directory, bundle.tokenizer, eole_precision, USE_GPU)
    eole_training = eole.train_model(list(corpus.train))

    output_lengths = [count_tokens(bundle, translation.text) for translation in Translator(bundle).translate(lines)]
    mean_output_length = statistics.mean(output_lengths)
    eole_output_length = round(mean_output_length)
    unbatched_lines = lines[:UNBATCHED_LINE_COUNT]
    unbatched_output_length = round(statistics.mean(output_lengths[:UNBATCHED_LINE_COUNT]))
    measurements: dict[str, Callable[[], float]] = {"bpe": partial(measure_translation_speed, bpe_directory, [lines])}
    for batch_size in EOLE_BATCH_SIZES:
        measurements[f"eole_{batch_size}"] = partial(
            eole.measure_translation_speed, lines, batch_size, eole_output_length
        )
    measurements |= {
        "bpe_unbatched": partial(measure_translation_speed, bpe_directory, [[line] for line in unbatched_lines]),
        "eole_unbatched": partial(eole.measure_translation_speed, unbatched_lines, 1, unbatched_output_length),
    }
    speeds = measure_medians(measurements, trial_count)
    best_eole_speed = max(speeds[f"eole_{batch_size}"] for batch_size in EOLE_BATCH_SIZES)

    source_token_flops, target_token_flops = count_forward_flops(bundle)
    mean_source_length = statistics.mean(count_tokens(bundle, line) for line in lines)
    sentence_flops = (
        source_token_flops * mean_source_length + DEFAULT_BEAM_SIZE * target_token_flops * mean_output_length
    )
    length_ratio = bundle.corpus_statistics.length_ratio
    training_token_flops = TRAINING_FLOPS_RATIO * (source_token_flops / length_ratio + target_token_flops)
    peak_flops = measure_peak_flops()

    print(f"torch {torch.__version__}, {DEVICE}, {bpe_summary['precision']}, peak {peak_flops / 1e9:,.0f} GFLOP/s.")
    print(f"Parameters: nmt {bpe_summary['parameters']:,}, Eole {eole_training.parameter_count:,}.")
    print(f"Output tokens per line: nmt {mean_output_length:.1f}, Eole {eole_output_length}.")
    print_header("Task", "nmt", "Eole", "Speedup", "Fraction of peak FLOP/s")
    print_speed_row(
        "Training, target tokens/s",
        bpe_summary["target_tokens_per_second"],
        eole_training.target_tokens_per_second,
        max_speed=peak_flops / training_token_flops,
    )
    max_sentence_speed = peak_flops / sentence_flops
    print_speed_row("Translating a file, sentences/s", speeds["bpe"], best_eole_speed, max_sentence_speed)
    print_speed_row(
        "One sentence at a time, sentences/s", speeds["bpe_unbatched"], speeds["eole_unbatched"], max_sentence_speed
    )
    benchmark_process(
        "One line, whole process, s",
        partial(run_nmt, "translate", bpe_directory, input_text=lines[0]),
        partial(eole.run_command, *eole.prepare_prediction(lines[:1], 1, eole_output_length)),
        trial_count,
    )
    benchmark_process("`--help`, s", partial(run_nmt, "--help"), partial(eole.run_command, "--help"), trial_count)


def train_bpe_model(output_directory: Path) -> dict[str, Any]:
    """Return the model's summary.json."""
    overrides = ["units=bpe", "vocabulary_size=8000", "size=base", f"train.epochs={EPOCH_COUNT}", "train.dropout=0.3"]
    run_nmt("train", CONFIG_PATH, *overrides, f"output={output_directory}")
    return json.loads((output_directory / "summary.json").read_text())


def count_tokens(bundle: ModelBundle, text: str) -> int:
    """Return the length of `text` in tokens, including the end-of-sentence token."""
    return len(bundle.tokenizer.tokenize(text)) + 1


def count_forward_flops(bundle: ModelBundle) -> tuple[int, int]:
    """Return the FLOPs in the matrix multiplications of a forward pass, per source token and per target token."""
    source_flops = target_flops = 0
    for name, parameter in bundle.model.named_parameters():
        if parameter.dim() != 2:
            continue
        # Attention keys are projected once per source token.
        if name.startswith("encoder") or ".key." in name:
            source_flops += FLOPS_PER_WEIGHT * parameter.numel()
        else:
            target_flops += FLOPS_PER_WEIGHT * parameter.numel()
    return source_flops, target_flops


def measure_peak_flops() -> float:
    """Return the FLOP/s of one large matrix multiplication."""
    matrix = torch.randn(PEAK_FLOPS_MATRIX_SIZE, PEAK_FLOPS_MATRIX_SIZE, device=DEVICE, dtype=select_dtype(DEVICE))

    def multiply_matrices() -> None:
        (matrix @ matrix)[0, 0].item()  # Reading an element synchronizes with a GPU.

    min_seconds = min(measure_seconds(multiply_matrices) for _ in range(PEAK_FLOPS_TRIAL_COUNT))
    return FLOPS_PER_WEIGHT * PEAK_FLOPS_MATRIX_SIZE**3 / min_seconds


def print_speed_row(label: str, nmt_speed: float, eole_speed: float, max_speed: float) -> None:
    """Print a row of throughputs. `max_speed` is the throughput that nmt would have at peak FLOP/s."""
    speedup = nmt_speed / eole_speed
    print_row(label, f"{nmt_speed:,.0f}", f"{eole_speed:,.0f}", f"{speedup:.2f}x", f"{nmt_speed / max_speed:.0%}")


def benchmark_process(
    label: str, run_nmt_process: Callable[[], object], run_eole_process: Callable[[], object], trial_count: int
) -> None:
    """Print a row with the duration of a whole process of each toolkit."""
    measurements = {"nmt": lambda: measure_seconds(run_nmt_process), "eole": lambda: measure_seconds(run_eole_process)}
    seconds = measure_medians(measurements, trial_count)
    speedup = seconds["eole"] / seconds["nmt"]
    print_row(label, f"{seconds['nmt']:.2f}", f"{seconds['eole']:.2f}", f"{speedup:.1f}x", "")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("eole_python", type=Path, help="the Python interpreter of an environment with Eole")
    parser.add_argument("trials", type=int, nargs="?", default=5, help="trials per measurement (default: %(default)s)")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as work_directory:
        run_benchmark(options.eole_python.absolute(), options.trials, Path(work_directory))


if __name__ == "__main__":
    main()
