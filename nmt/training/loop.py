"""The training loop, which the translation `Trainer` and the word tasks share."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from torch import Tensor

from nmt.training.checkpoint_selection import Validation
from nmt.training.data_loader import DataLoader
from nmt.training.distributed import DistributedContext
from nmt.training.scheduler import TrainingSchedule
from nmt.training.train_step import TrainStep


@dataclass
class TrainState:
    """The counters and validation history of a run. The field names are stored in checkpoints."""

    steps: int = 0
    target_tokens: int = 0
    seconds: float = 0.0
    step_seconds: float = 0.0
    """The part of `seconds` spent in training steps, as opposed to validation and checkpointing."""
    validations: list[Validation] = field(default_factory=list)


@dataclass
class TrainingLoop:
    """Runs training steps, starting from `state`, until the schedule's budget is exhausted."""

    train_step: TrainStep
    data_loader: DataLoader
    schedule: TrainingSchedule
    distributed: DistributedContext
    state: TrainState = field(default_factory=TrainState)

    @property
    def progress(self) -> float:
        """The fraction of the budget used so far."""
        return self.schedule.get_progress(self.state.steps, self.state.seconds)

    @property
    def epoch(self) -> float:
        return self.state.steps / len(self.data_loader)

    def iter_steps(
        self, on_epoch_start: Callable[[], None] | None = None, should_stop: Callable[[], bool] | None = None
    ) -> Iterator[Tensor]:
        """Run one step per iteration, update `state` and yield the loss per token, which is NaN for a skipped update.

        A step is one optimizer update, including all micro-batches of gradient accumulation. The time that the caller
        spends between steps counts toward a budget in minutes. `should_stop` is called before each step, and must
        return the same value in all processes.
        """
        state = self.state
        start_time = time.monotonic() - state.seconds
        for batch_indices in self.data_loader.iter_batches(state.steps):
            if self.progress >= 1 or (should_stop and should_stop()):
                break
            if on_epoch_start and state.steps % len(self.data_loader) == 0:
                on_epoch_start()
            with self.measure_step_time():
                loss, token_count = self.train_step.run_step(
                    self.data_loader, batch_indices, self.schedule, state.steps, self.progress
                )
            state.steps += 1
            state.target_tokens += token_count
            # In distributed training all processes use the main process's clock, so that they stop at the same step.
            state.seconds = self.distributed.broadcast_from_main(lambda: time.monotonic() - start_time)
            yield loss
        state.seconds = time.monotonic() - start_time

    @contextmanager
    def measure_step_time(self) -> Iterator[None]:
        """Add the block's duration to `step_seconds`. GPU steps are asynchronous, so also wrap reads of results."""
        start_time = time.monotonic()
        yield
        self.state.step_seconds += time.monotonic() - start_time
