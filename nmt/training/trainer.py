"""The trainer of translation models: the training loop with logging, validation and checkpoints."""

import math
import time
from dataclasses import replace
from pathlib import Path

import torch
from torch import Tensor

from nmt.errors import UserError
from nmt.log import format_count, logger, track_progress
from nmt.model_io import ModelBundle, load_model, save_weights
from nmt.training.checkpoint import load_checkpoint, save_checkpoint
from nmt.training.checkpoint_selection import (
    Validation,
    count_validations_without_improvement,
    find_best_validation,
    is_best_score,
)
from nmt.training.data_loader import DataLoader
from nmt.training.distributed import DistributedContext
from nmt.training.loop import TrainingLoop, TrainState
from nmt.training.output_directory import CHECKPOINT_FILE
from nmt.training.scheduler import TrainingSchedule
from nmt.training.tensorboard_logger import open_tensorboard_writer
from nmt.training.train_step import TrainStep
from nmt.training.validation import Validator

CHECKPOINT_INTERVAL_SECONDS = 30.0
MAX_CHECKPOINT_TIME_FRACTION = 0.02
"""The checkpoint interval is extended if saving would take more than this fraction of the time."""
_MAX_VALIDATION_COUNT = 10
_MIN_STEPS_BETWEEN_VALIDATIONS = 300
_LOG_INTERVAL_STEPS = 10
_TENSORBOARD_VALIDATION_KEYS = {"bleu", "score", "loss", "perplexity", "seconds"}


class Trainer:
    """Trains `bundle.model`, resuming from the checkpoint in `output_directory` if there is one.

    Otherwise it starts from `initial_state`, which for a warm restart has the history of the finished run.
    """

    def __init__(
        self,
        bundle: ModelBundle,
        data_loader: DataLoader,
        schedule: TrainingSchedule,
        initial_state: TrainState,
        validator: Validator,
        output_directory: Path,
        distributed: DistributedContext,
        use_bf16: bool,
    ) -> None:
        self.config = schedule.config
        self.output_directory = output_directory
        self.distributed = distributed
        self.train_step = TrainStep(bundle.model, use_bf16, distributed=distributed.world_size > 1)
        self.averaged_bundle = replace(bundle, model=self.train_step.averaged_model)
        self.validator = validator
        self._restart_index = len(initial_state.validations)
        """The index of the first validation after the latest warm restart."""
        checkpoint_state = load_checkpoint(output_directory / CHECKPOINT_FILE, self.train_step, distributed)
        if checkpoint_state:
            logger.info(f"Resuming from step {checkpoint_state.steps:,}.")
        self.state = checkpoint_state or initial_state
        self.loop = TrainingLoop(self.train_step, data_loader, schedule, distributed, self.state)
        self._next_checkpoint_time = 0.0

    def train(self) -> TrainState:
        """Train until the budget is exhausted or early stopping applies, and save the best averaged weights."""
        state, loop = self.state, self.loop
        if state.validations and "score" not in (best_validation := find_best_validation(state.validations)):
            # Formats 1 and 2 stored only BLEU with tags, which later scores cannot be compared with.
            best_validation.update(score=self.distributed.broadcast_from_main(self._score_saved_weights), is_best=True)
        use_tensorboard = self.config.tensorboard and self.distributed.is_main_process
        log_directory = self.output_directory / "tensorboard" if use_tensorboard else None
        recent_losses = []
        with (
            track_progress("Training", loop.progress) as report_progress,
            open_tensorboard_writer(log_directory, state.steps) as log_scalar,
        ):
            for loss in loop.iter_steps(should_stop=self._should_stop_early):
                recent_losses.append(loss)
                if len(recent_losses) == _LOG_INTERVAL_STEPS:
                    mean_loss = self._compute_mean_loss(recent_losses)
                    recent_losses.clear()
                    tokens_per_second = state.target_tokens / state.step_seconds
                    status = f"epoch {loop.epoch:.1f}, loss {mean_loss:.2f}, {tokens_per_second:,.0f} tokens/s"
                    report_progress(loop.progress, status)
                    log_scalar("train/loss", mean_loss, state.steps)
                    log_scalar("train/tokens_per_second", tokens_per_second, state.steps)
                is_validation_due = self._is_validation_due()
                if is_validation_due:
                    # All processes keep the history, so that they validate and stop at the same steps.
                    validation = self.distributed.broadcast_from_main(self._run_validation)
                    state.validations.append(validation)
                    for key in validation.keys() & _TENSORBOARD_VALIDATION_KEYS:
                        log_scalar(f"dev/{key}", validation[key], state.steps)
                if self.distributed.is_main_process and (is_validation_due or self._is_checkpoint_due()):
                    self._save_checkpoint()
        if self.config.early_stopping and self._should_stop_early() and state.validations[-1]["done"] < 1:
            validation_count = format_count(self.config.early_stopping, "validation")
            logger.info(f"Stopping early at epoch {loop.epoch:.1f}, after {validation_count} without a better score.")
        return state

    def _is_validation_due(self) -> bool:
        """Validate at the end, and by default at each tenth of the budget unless the last validation is too recent."""
        progress = self.loop.progress
        if progress >= 1:
            return True
        if self.config.validation_interval:
            return self.state.steps % self.config.validation_interval == 0
        validations = self.state.validations[self._restart_index :]
        previous = validations[-1] if validations else {"steps": self.loop.schedule.start_step, "done": 0}
        is_new_interval = int(progress * _MAX_VALIDATION_COUNT) > int(previous["done"] * _MAX_VALIDATION_COUNT)
        return is_new_interval and self.state.steps - previous["steps"] >= _MIN_STEPS_BETWEEN_VALIDATIONS

    def _should_stop_early(self) -> bool:
        # A warm restart first lowers the score, so the finished model's score is not the one to improve on.
        count = count_validations_without_improvement(self.state.validations[self._restart_index :])
        return self.config.early_stopping is not None and count >= self.config.early_stopping

    def _run_validation(self) -> Validation:
        """Evaluate the averaged weights, and save them if they are the best."""
        self._check_weights_are_finite()
        state, loop = self.state, self.loop
        validation = {"steps": state.steps, "epoch": loop.epoch, "done": loop.progress, "seconds": state.seconds}
        validation |= self.validator.evaluate_model(self.averaged_bundle)
        validation["is_best"] = is_best = is_best_score(validation["score"], state.validations, self._restart_index)
        if is_best:
            save_weights(self.train_step.averaged_model, self.output_directory)
        suffix = ", the best so far" if is_best else ""
        logger.info(f"Epoch {loop.epoch:.1f}: {self.validator.format_results(validation)}{suffix}")
        return validation

    def _score_saved_weights(self) -> float:
        saved_bundle = load_model(self.output_directory, self.distributed.device)
        return self.validator.evaluate_model(replace(self.averaged_bundle, model=saved_bundle.model))["score"]

    def _is_checkpoint_due(self) -> bool:
        return time.monotonic() > self._next_checkpoint_time

    def _save_checkpoint(self) -> None:
        start_time = time.monotonic()
        self._check_weights_are_finite()
        save_checkpoint(self.output_directory / CHECKPOINT_FILE, self.train_step, self.state)
        save_seconds = time.monotonic() - start_time
        interval_seconds = max(CHECKPOINT_INTERVAL_SECONDS, save_seconds / MAX_CHECKPOINT_TIME_FRACTION)
        self._next_checkpoint_time = start_time + interval_seconds

    def _check_weights_are_finite(self) -> None:
        with self.loop.measure_step_time():
            is_finite = all(parameter.sum().isfinite() for parameter in self.train_step.averaged_model.parameters())
        if not is_finite:
            raise self._build_divergence_error()

    def _compute_mean_loss(self, losses: list[Tensor]) -> float:
        """Average the losses of the updates that were not skipped. If all were skipped, training has diverged."""
        with self.loop.measure_step_time():
            mean_loss = float(torch.stack(losses).nanmean())
        if math.isnan(mean_loss):
            raise self._build_divergence_error()
        return mean_loss

    def _build_divergence_error(self) -> UserError:
        return UserError(
            f"The loss became NaN by step {self.state.steps:,}; the files in {self.output_directory} predate that. "
            f"Train into a new output directory with train.learning_rate below {self.config.learning_rate:g}, "
            "or with train.precision=fp32."
        )
