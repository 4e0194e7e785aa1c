"""Schedules: the learning rate by budget progress; dropout, label smoothing and weight decay by epoch."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from nmt.config.schema import TrainingConfig
from nmt.log import format_count

_WARMUP_STEPS = 200
_MAX_WARMUP_DIVISOR = 10
"""Warmup takes at most 1/10 of the budget."""
_DECAY_FRACTION = 0.7
_DROPOUT_PER_EPOCH = 0.04
_MAX_DROPOUT = 0.3
_RAMP_EPOCHS = 2.5, 7.5
"""Label smoothing and weight decay increase linearly between these epochs."""
_MIN_LABEL_SMOOTHING, _MAX_LABEL_SMOOTHING = 0.1, 0.3
_MIN_WEIGHT_DECAY, _MAX_WEIGHT_DECAY = 0.01, 0.4
_WEIGHT_DECAY_TIMESCALE_EPOCHS = 8
_MAX_DEFAULT_EPOCHS = 100


def get_epoch_budget(config: TrainingConfig, pair_count: int) -> int | None:
    """Return the number of epochs to train for, or None if the only budget is in minutes.

    With no budget, 30,000 pairs get 20 epochs, 3,000 pairs get 40 and 300,000 pairs get 10.
    """
    if config.epochs or config.minutes:
        return config.epochs
    return min(_MAX_DEFAULT_EPOCHS, round(20 * (30_000 / pair_count) ** 0.3))


@dataclass(frozen=True)
class TrainingSchedule:
    config: TrainingConfig
    epochs: int | None
    steps_per_epoch: int
    ramp_weight_decay: bool
    """Whether weight decay increases. That would erase pretrained weights, and does not benefit a tagger."""
    start_step: int = 0
    """The step at which a warm restart began. The learning rate schedule spans the budget that was left then."""
    start_seconds: float = 0.0

    @classmethod
    def from_config(
        cls, config: TrainingConfig, pair_count: int, steps_per_epoch: int, ramp_weight_decay: bool = False
    ) -> Self:
        return cls(config, get_epoch_budget(config, pair_count), steps_per_epoch, ramp_weight_decay)

    def format_budget(self) -> str:
        """Return, for example, "20 epochs or 5 minutes"."""
        budgets = {"epoch": self.epochs, "minute": self.config.minutes}
        return " or ".join(format_count(value, unit) for unit, value in budgets.items() if value)

    def get_progress(self, step: int, elapsed_seconds: float) -> float:
        """Return the fraction of the budget used since `start_step`, from 0 to 1."""
        step_progress = time_progress = 0.0
        if self.epochs:
            step_progress = (step - self.start_step) / (self.epochs * self.steps_per_epoch - self.start_step)
        if self.config.minutes:
            time_progress = (elapsed_seconds - self.start_seconds) / (60 * self.config.minutes - self.start_seconds)
        return min(1.0, max(step_progress, time_progress))

    def get_learning_rate(self, step: int, progress: float) -> float:
        """Warmup-stable-decay: linear warmup, a constant peak rate, then linear decay to zero."""
        warmup_factor = max((step - self.start_step + 1) / _WARMUP_STEPS, _MAX_WARMUP_DIVISOR * progress)
        decay_factor = (1 - progress) / _DECAY_FRACTION
        return self.config.learning_rate * min(1.0, warmup_factor, decay_factor)

    def get_dropout(self, step: int) -> float:
        """A model overfits only once it sees examples again, so the default dropout increases with the epoch."""
        if self.config.dropout is not None:
            return self.config.dropout
        return min(_MAX_DROPOUT, _DROPOUT_PER_EPOCH * step / self.steps_per_epoch)

    def get_label_smoothing(self, step: int) -> float:
        return self._interpolate_ramp(step, _MIN_LABEL_SMOOTHING, _MAX_LABEL_SMOOTHING)

    def get_weight_decay(self, step: int) -> float:
        """The final value gives weights a fixed decay timescale in epochs at the peak learning rate."""
        if not self.ramp_weight_decay:
            return _MIN_WEIGHT_DECAY
        final_decay = 1 / (self.config.learning_rate * self.steps_per_epoch * _WEIGHT_DECAY_TIMESCALE_EPOCHS)
        final_decay = min(max(final_decay, _MIN_WEIGHT_DECAY), _MAX_WEIGHT_DECAY)
        return self._interpolate_ramp(step, _MIN_WEIGHT_DECAY, final_decay)

    def _interpolate_ramp(self, step: int, initial_value: float, final_value: float) -> float:
        return float(np.interp(step / self.steps_per_epoch, _RAMP_EPOCHS, (initial_value, final_value)))
