"""The summary of a finished run, which summary.json stores."""

import json
from dataclasses import dataclass, field
from pathlib import Path

from nmt.config.schema import SelectionMetric
from nmt.model_metadata import report_corrupt_file
from nmt.training.checkpoint_selection import Validation

SUMMARY_FILE = "summary.json"


@dataclass(frozen=True)
class TrainingSummary:
    """The result of a run, including its warm restarts. The field names are the keys of summary.json."""

    parameters: int
    train_seconds: float
    target_tokens_per_second: float
    epochs: float
    dev_bleu: float
    """The greedy dev BLEU of the saved weights, with tags."""
    device: str
    precision: str
    validations: list[Validation]
    metric: SelectionMetric = "bleu"
    """The metric of `dev_score` and of each validation's `score`."""
    dev_score: float | None = None
    """The greedy dev score of the saved weights, without tags. Formats 1 and 2 lack it."""
    warm_restart_epochs: list[float] = field(default_factory=list)
    """The value of `epochs` at the start of each warm restart."""

    @property
    def budget_seconds(self) -> float:
        """The part of `train_seconds` that counted toward `train.minutes`. Formats 1 and 2 did not record it."""
        return self.validations[-1].get("seconds", self.train_seconds)


def read_summary(output_directory: Path) -> TrainingSummary | None:
    """Return None if the run has never finished. During a warm restart, this is the summary from before it."""
    path = output_directory / SUMMARY_FILE
    if not path.exists():
        return None
    with report_corrupt_file(path):
        summary = TrainingSummary(**json.loads(path.read_bytes()))
        if not summary.validations:
            raise ValueError("`validations` is empty")
        return summary
