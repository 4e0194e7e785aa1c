"""Checkpoints: the weights, their moving average, the optimizer state and the training state in one file.

There is no random generator state, because the batch order and dropout masks depend only on the seed and the step.
"""

from dataclasses import asdict
from pathlib import Path

from torch import Tensor

from nmt.model_io import get_state_dict, load_state_dict, load_tensors, save_tensors
from nmt.model_metadata import report_corrupt_file
from nmt.training.distributed import DistributedContext
from nmt.training.loop import TrainState
from nmt.training.train_step import TrainStep


def save_checkpoint(path: Path, train_step: TrainStep, state: TrainState) -> None:
    """Write a checkpoint, whose tensors are named "group/name"."""
    groups = {"model": get_state_dict(train_step.model), "averaged_model": get_state_dict(train_step.averaged_model)}
    for name, parameter in train_step.model.named_parameters():
        groups[f"optimizer.{name}"] = train_step.optimizer.state[parameter]
    tensors = {}
    for group_name, group in groups.items():
        for name, tensor in group.items():
            tensors[f"{group_name}/{name}"] = tensor
    save_tensors(path, tensors, asdict(state))


def load_checkpoint(path: Path, train_step: TrainStep, distributed: DistributedContext) -> TrainState | None:
    """Restore `train_step` in place and return the training state, or None if `path` does not exist."""
    checkpoint = distributed.broadcast_from_main(lambda: load_tensors(path) if path.exists() else None)
    if checkpoint is None:
        return None
    tensors, state_fields = checkpoint
    groups: dict[str, dict[str, Tensor]] = {}
    for key, tensor in tensors.items():
        group_name, _, name = key.partition("/")
        groups.setdefault(group_name, {})[name] = tensor.to(distributed.device, copy=True)
    with report_corrupt_file(path):
        load_state_dict(train_step.model, groups["model"])
        load_state_dict(train_step.averaged_model, groups["averaged_model"])
        for name, parameter in train_step.model.named_parameters():
            train_step.optimizer.state[parameter] = groups[f"optimizer.{name}"]
        return TrainState(**state_fields)
