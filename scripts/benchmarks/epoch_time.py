"""Compare the time that an epoch takes for the hybrid and for BPE. Usage: epoch_time.py CONFIG [OVERRIDE...]

The systems train in alternating blocks of steps, so that varying machine load affects both equally.
"""

import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from itertools import islice

from common import measure_medians, measure_seconds, print_header, print_row
from torch import Tensor

from nmt.config.loader import load_config
from nmt.data.corpus import load_corpus
from nmt.device import configure_process, select_device
from nmt.training.distributed import DistributedContext
from nmt.training.loop import TrainingLoop
from nmt.training.preparation import prepare_model_and_data
from nmt.training.scheduler import TrainingSchedule
from nmt.training.train_step import TrainStep

STEPS_PER_BLOCK = 10
BLOCK_COUNT = 7


def start_training(config_path: str, overrides: list[str]) -> tuple[Iterator[Tensor], int]:
    """Return an iterator over the training steps, in fp32, and the number of steps per epoch."""
    with tempfile.TemporaryDirectory() as output_directory:
        config = load_config(config_path, [*overrides, "train.dropout=0.1", f"output={output_directory}"])
        corpus = load_corpus(config, require_test_set=False)
        distributed = DistributedContext(select_device(config.train.device))
        configure_process(distributed.device)
        bundle, data_loader = prepare_model_and_data(config, corpus, distributed)
    schedule = TrainingSchedule.from_config(config.train, len(corpus.train), len(data_loader))
    loop = TrainingLoop(TrainStep(bundle.model, bf16=False), data_loader, schedule, distributed)
    return loop.iter_steps(), len(data_loader)


def estimate_epoch_seconds(steps: Iterator[Tensor], steps_per_epoch: int) -> float:
    block_seconds = measure_seconds(lambda: [float(loss) for loss in islice(steps, STEPS_PER_BLOCK)])
    return block_seconds / STEPS_PER_BLOCK * steps_per_epoch


def main() -> None:
    config_path, *overrides = sys.argv[1:]
    measurements = {
        units: partial(estimate_epoch_seconds, *start_training(config_path, [*overrides, f"units={units}"]))
        for units in ("bpe", "hybrid")
    }
    seconds = measure_medians(measurements, BLOCK_COUNT)
    print_header("BPE, s per epoch", "Hybrid, s per epoch", "Ratio")
    print_row(seconds["bpe"], seconds["hybrid"], f"{seconds['hybrid'] / seconds['bpe']:.2f}")


if __name__ == "__main__":
    main()
