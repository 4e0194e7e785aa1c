"""Training setup and batching for models that predict one label per token: the tagger and the language model."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
import torch

from nmt.batch import PaddedSentences, TokenBatch, batch_by_length, collate_tokens
from nmt.config.schema import TrainingConfig
from nmt.device import configure_process, select_dtype
from nmt.log import track_progress
from nmt.model.trainable import TrainableModel
from nmt.text.placeholder_patterns import MAX_WORD_LENGTH
from nmt.tokenizers.indexed_dataset import IndexedDataset
from nmt.tokenizers.vocabulary import Vocabulary
from nmt.training.data_loader import DataLoader
from nmt.training.distributed import DistributedContext
from nmt.training.loop import TrainingLoop
from nmt.training.scheduler import TrainingSchedule
from nmt.training.train_step import TrainStep

_INFERENCE_BATCH_SIZE = 64


def split_long_sentences(sentences: Iterable[list[str]], max_length: int) -> list[list[str]]:
    """Split sentences into chunks of at most `max_length` words, dropping empty ones and truncating overlong words."""
    chunks = []
    for words in sentences:
        for start in range(0, len(words), max_length):
            chunks.append([word[:MAX_WORD_LENGTH] for word in words[start : start + max_length]])
    return chunks


def train_model[Model: TrainableModel](
    model: Model,
    inputs: IndexedDataset,
    labels: IndexedDataset,
    character_vocabulary: Vocabulary,
    config: TrainingConfig,
    augment_inputs: Callable[[], list[list[str]]] | None = None,
) -> Model:
    """Train for `config.epochs`, and return a model with the moving average of the weights.

    `augment_inputs` returns the sentences that replace `inputs` for one epoch.
    """
    configure_process(model.device)
    distributed = DistributedContext(model.device)
    data_loader = DataLoader(inputs, labels, character_vocabulary, config, distributed)
    schedule = TrainingSchedule.from_config(config, len(inputs), len(data_loader))
    train_step = TrainStep(model, select_dtype(model.device) == torch.bfloat16)
    loop = TrainingLoop(train_step, data_loader, schedule, distributed)

    def resample_inputs() -> None:
        if augment_inputs:
            data_loader.sources = IndexedDataset.from_tokens(augment_inputs(), inputs.vocabulary.base_vocabulary)

    with track_progress("Training") as report_progress:
        for _ in loop.iter_steps(on_epoch_start=resample_inputs):
            report_progress(loop.progress, f"epoch {loop.epoch:.1f}")
    return train_step.averaged_model


def iter_inference_batches(
    dataset: IndexedDataset, character_vocabulary: Vocabulary, device: torch.device
) -> Iterator[tuple[np.ndarray, TokenBatch]]:
    """Yield the sentence indices and tokens of each batch of sentences with similar lengths."""
    for indices in batch_by_length(dataset.lengths, _INFERENCE_BATCH_SIZE):
        yield indices, collate_tokens(PaddedSentences.from_dataset(dataset, indices), character_vocabulary, device)
