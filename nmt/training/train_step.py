"""One optimization step: gradient accumulation, gradient clipping, AdamW and the exponential moving average."""

import copy
from collections.abc import Sequence
from contextlib import nullcontext

import numpy as np
import torch
from torch import Tensor
from torch.nn.parallel import DistributedDataParallel
from torch.optim.swa_utils import get_ema_multi_avg_fn

from nmt.batch import Batch
from nmt.device import seed_device
from nmt.model.trainable import TrainableModel
from nmt.ops.optimizer import step_with_gradient_clipping
from nmt.ops.spin_wait import adapt_spin_wait
from nmt.training.data_loader import DataLoader
from nmt.training.scheduler import TrainingSchedule

MAX_GRADIENT_NORM = 1.0
MAX_AVERAGE_DECAY = 0.998
_ADAM_BETAS = 0.9, 0.98


class TrainStep[Model: TrainableModel]:
    """Holds a model, its optimizer, and the moving average of its weights, which is validated and saved."""

    def __init__(self, model: Model, bf16: bool, distributed: bool = False) -> None:
        self.model = model.train()
        # `to` makes the copy's LSTM weights contiguous again, as cuDNN needs.
        self.averaged_model = copy.deepcopy(model).eval().requires_grad_(False).to(model.device)
        self.bf16 = bf16
        self._parallel_model = DistributedDataParallel(model, broadcast_buffers=False) if distributed else None
        self._parameters: list[Tensor] = list(model.parameters())
        self._averaged_parameters: list[Tensor] = list(self.averaged_model.parameters())
        self.optimizer = torch.optim.AdamW(self._parameters, betas=_ADAM_BETAS, fused=True)

    def run_step(
        self, data_loader: DataLoader, indices: np.ndarray, schedule: TrainingSchedule, step: int, progress: float
    ) -> tuple[Tensor, int]:
        """Train on the pairs at `indices`, with the fraction `progress` of the budget spent.

        Returns the loss per token and the number of target tokens.
        """
        seed_device(self.model.device, [data_loader.config.seed, step, data_loader.distributed.rank])
        self.model.set_dropout(schedule.get_dropout(step))
        self.model.label_smoothing = schedule.get_label_smoothing(step)
        self.optimizer.param_groups[0]["weight_decay"] = schedule.get_weight_decay(step)
        micro_batches, token_count = data_loader.build_micro_batches(indices, step, self.model)
        return self.update(micro_batches, step, schedule.get_learning_rate(step, progress)), token_count

    def update(self, micro_batches: Sequence[Batch], step: int, learning_rate: float) -> Tensor:
        """Update the weights once. Returns the loss, or NaN if a non-finite gradient made it skip the update."""
        adapt_spin_wait()
        losses = [self._accumulate_gradients(batch, synchronize=batch is micro_batches[-1]) for batch in micro_batches]
        self.optimizer.param_groups[0]["lr"] = learning_rate
        is_skipped = step_with_gradient_clipping(self.optimizer, MAX_GRADIENT_NORM)
        self.optimizer.zero_grad()
        self._update_moving_average(step)
        return torch.stack(losses).sum().masked_fill(is_skipped, torch.nan)

    def _accumulate_gradients(self, batch: Batch, synchronize: bool) -> Tensor:
        """Add the gradients of one micro-batch. With `synchronize`, average the sums over the processes."""
        parallel_model = self._parallel_model
        with parallel_model.no_sync() if parallel_model and not synchronize else nullcontext():
            with torch.autocast(self.model.device.type, torch.bfloat16) if self.bf16 else nullcontext():
                loss = (parallel_model or self.model)(batch) * batch.loss_weight
            loss.backward()
        return loss.detach()

    def _update_moving_average(self, step: int) -> None:
        # The decay starts low, so that the average soon forgets the random initialization.
        decay = min(MAX_AVERAGE_DECAY, (step + 1) / (step + 10))
        get_ema_multi_avg_fn(decay)(self._averaged_parameters, self._parameters, step)
