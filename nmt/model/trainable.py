"""The interface between a model and the training step."""

import numpy as np
import torch
from torch import nn

from nmt.batch import PaddedSentences
from nmt.model.layers import Dropout


class TrainableModel(nn.Module):
    """A model whose `forward` maps a `Batch` to its summed loss."""

    label_smoothing = 0.1
    """The training schedule sets this at each step."""

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def count_parameters(self) -> int:
        return sum(parameter.numel() for parameter in self.parameters())

    def set_dropout(self, rate: float) -> None:
        for module in self.modules():
            if isinstance(module, Dropout):
                module.rate = rate

    def apply_word_dropout(self, sentences: PaddedSentences) -> PaddedSentences:
        """Mark a sample of the words as unknown, if the model has word dropout. This runs on the host."""
        return sentences

    def sample_character_loss_weights(self, target_ids: np.ndarray) -> np.ndarray | None:
        """Return the weight of each target token in the character loss, or None if the model has no such loss.

        `target_ids` is flat, and in the extended vocabulary. This runs on the host while a batch is collated.
        """
        return None
