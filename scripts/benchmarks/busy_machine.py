"""Measure training and translation alone and beside one busy process. Usage: busy_machine.py CONFIG MODEL TEXT_FILE"""

import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from common import measure_medians, print_header, print_row
from epoch_time import estimate_epoch_seconds, start_training
from timing import measure_translation_speed

from nmt.file_io.lines import read_lines

TRIAL_COUNT = 3


def measure_beside_busy_process(measure_speed: Callable[[], float]) -> float:
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as process:
        try:
            return measure_speed()
        finally:
            process.kill()


def main() -> None:
    config_path, model_directory, text_path = sys.argv[1:]
    steps, steps_per_epoch = start_training(config_path, [])
    lines = list(read_lines(Path(text_path)))
    tasks: dict[str, Callable[[], float]] = {
        "Training, epochs/hour": lambda: 3600 / estimate_epoch_seconds(steps, steps_per_epoch),
        "Translating, sentences/s": partial(measure_translation_speed, Path(model_directory), [lines]),
    }
    print_header("Task", "Alone", "Beside a busy process", "Ratio")
    for task, measure_speed in tasks.items():
        measurements = {"alone": measure_speed, "busy": partial(measure_beside_busy_process, measure_speed)}
        speeds = measure_medians(measurements, TRIAL_COUNT)
        print_row(task, *speeds.values(), f"{speeds['busy'] / speeds['alone']:.0%}")


if __name__ == "__main__":
    main()
