"""A part-of-speech tagger: a bidirectional LSTM over word representations."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from nmt.batch import Batch, TokenBatch
from nmt.config.schema import TrainingConfig
from nmt.errors import UserError
from nmt.file_io.output import check_output_path
from nmt.formats.conllu import TaggedSentence
from nmt.model.encoder import LSTMEncoder
from nmt.model.layers import Dropout
from nmt.model.trainable import TrainableModel
from nmt.model_io import get_state_dict, load_state_dict, load_tensors, save_tensors
from nmt.model_metadata import report_corrupt_file
from nmt.text.pretokenizer import tokenize_raw_text
from nmt.tokenizers.indexed_dataset import IndexedDataset
from nmt.tokenizers.vocabulary import EOS_ID, PAD_ID, SPECIAL_TOKEN_COUNT, Vocabulary
from nmt.word_tasks.augmentation import WordAugmenter
from nmt.word_tasks.training import iter_inference_batches, split_long_sentences, train_model
from nmt.word_tasks.word_embedders import WORD_EMBEDDERS, Representation, build_character_vocabulary, count_words

TAGGER_FILE = "tagger.safetensors"
_EMBEDDING_SIZE = 96
_HIDDEN_SIZE = 192
_LABEL_SMOOTHING = 0.05
_MAX_SENTENCE_LENGTH = 1000
_DEFAULT_TOKEN_BUDGET = 800_000
_MIN_DEFAULT_EPOCHS, _MAX_DEFAULT_EPOCHS = 5, 40


class Tagger(TrainableModel):
    embedding_ids: Tensor
    """For each id of `vocabulary`, its row in the word embedding. Case variants of a word can share a row."""
    loss_weights: Tensor
    """For each id of `vocabulary`, the weight of its tokens in the loss."""

    def __init__(
        self,
        representation: Representation,
        word_counts: dict[str, int],
        tags: list[str],
        embedding_size: int,
        hidden_size: int,
    ) -> None:
        super().__init__()
        self.metadata = {
            "representation": representation,
            "counts": word_counts,
            "tags": tags,
            "embedding": embedding_size,
            "hidden": hidden_size,
        }
        self.word_counts = word_counts
        self.tag_vocabulary = Vocabulary(tags)
        self.character_vocabulary = build_character_vocabulary(word_counts)
        # The CNN encodes case, so its word embedding is uncased, as in dos Santos & Zadrozny (2014).
        word_to_embedding_id, embedding_counts = _assign_embedding_ids(word_counts, cased=representation != "cnn")
        self.vocabulary = Vocabulary(word_to_embedding_id)
        embedding_ids = [*range(SPECIAL_TOKEN_COUNT), *word_to_embedding_id.values()]
        self.register_buffer("embedding_ids", torch.tensor(embedding_ids))

        self.word_embedder = WORD_EMBEDDERS[representation](
            embedding_counts, len(self.character_vocabulary), embedding_size, hidden_size
        )
        self.word_embedder.init_character_weights(self.character_vocabulary)
        extra_weights = [
            self.word_embedder.rare_word_loss_weight / word_counts.get(word, 1) for word in self.vocabulary.tokens
        ]
        extra_weights[EOS_ID] = 0
        self.register_buffer("loss_weights", 1 + torch.tensor(extra_weights))
        self.lstm = LSTMEncoder(
            self.word_embedder.output_size, hidden_size, layer_count=2, bidirectional=True, dropout=True
        )
        self.output_projection = nn.Sequential(
            nn.LayerNorm(hidden_size), Dropout(), nn.Linear(hidden_size, len(self.tag_vocabulary))
        )

    def forward(self, batch: Batch) -> Tensor:
        """Return the weighted sum of cross-entropies. `batch.source` has the words and `batch.target` the tags."""
        logits = self.compute_logits(batch.source).flatten(0, 1).float()
        losses = F.cross_entropy(
            logits, batch.target.ids.flatten(), ignore_index=PAD_ID, reduction="none", label_smoothing=_LABEL_SMOOTHING
        )
        return (losses * self.loss_weights[batch.source.ids.flatten()]).sum()

    def compute_logits(self, tokens: TokenBatch) -> Tensor:
        """Return (batch_size, length, tag_count) logits."""
        embeddings = self.word_embedder(tokens, self.embedding_ids[tokens.ids])
        return self.output_projection(self.lstm(embeddings, tokens.ids == PAD_ID))

    @torch.inference_mode()
    def predict_tags(self, sentences: Sequence[list[str]]) -> list[list[str]]:
        chunks = split_long_sentences(sentences, _MAX_SENTENCE_LENGTH)
        dataset = IndexedDataset.from_tokens(chunks, self.vocabulary)
        tag_names = self.tag_vocabulary.regular_tokens
        chunk_tags: list[list[str]] = [[] for _ in chunks]
        for indices, tokens in iter_inference_batches(dataset, self.character_vocabulary, self.device):
            predictions = self.compute_logits(tokens)[..., SPECIAL_TOKEN_COUNT:].argmax(dim=2)
            for index, tag_indices in zip(indices.tolist(), predictions.tolist(), strict=True):
                chunk_tags[index] = [tag_names[tag_index] for tag_index in tag_indices[: len(chunks[index])]]
        all_tags = chain.from_iterable(chunk_tags)
        return [list(islice(all_tags, len(words))) for words in sentences]

    def tag_lines(self, lines: Sequence[str]) -> list[str]:
        """Tokenize and tag each line of raw text, and format it as "word/TAG word/TAG"."""
        sentences = [tokenize_raw_text(line) for line in lines]
        tagged_lines = []
        for words, tags in zip(sentences, self.predict_tags(sentences), strict=True):
            tagged_lines.append(" ".join(f"{word}/{tag}" for word, tag in zip(words, tags, strict=True)))
        return tagged_lines

    def evaluate(self, treebank: Sequence[TaggedSentence]) -> dict[str, float | None]:
        """Return accuracies in percent. A word is unseen if its exact form does not occur in the training data."""
        sentences = [words for words, _ in treebank]
        reference_tags = np.concatenate([tags for _, tags in treebank])
        is_correct = np.concatenate(self.predict_tags(sentences)) == reference_tags
        truncated_words = chain.from_iterable(split_long_sentences(sentences, _MAX_SENTENCE_LENGTH))
        is_unseen = np.array([word not in self.word_counts for word in truncated_words])
        return {
            "accuracy": 100 * float(is_correct.mean()),
            "unseen_accuracy": 100 * float(is_correct[is_unseen].mean()) if is_unseen.any() else None,
            "words": len(is_correct),
            "unseen_words": int(is_unseen.sum()),
        }

    def save(self, model_directory: Path) -> None:
        save_tensors(model_directory / TAGGER_FILE, get_state_dict(self), self.metadata)

    @classmethod
    def load(cls, model_directory: Path, device: torch.device) -> Self:
        path = model_directory / TAGGER_FILE
        if not path.is_file():
            raise UserError(
                f"{model_directory}: contains no {TAGGER_FILE}. Pass an output directory of `nmt words tagger train`."
            )
        state_dict, metadata = load_tensors(path)
        # Random initialization must not advance the caller's generator.
        with report_corrupt_file(path), torch.random.fork_rng(devices=[]):
            tagger = cls(
                representation=metadata["representation"],
                word_counts=metadata["counts"],
                tags=metadata["tags"],
                embedding_size=metadata["embedding"],
                hidden_size=metadata["hidden"],
            )
            load_state_dict(tagger, state_dict)
        return tagger.eval().to(device)


def train_tagger(
    treebank: Sequence[TaggedSentence],
    output_directory: Path,
    representation: Representation,
    epochs: int | None,
    device: torch.device,
) -> Tagger:
    """Train a tagger and save it in `output_directory`. By default, `epochs` depends on the size of the treebank."""
    check_output_path(
        output_directory / TAGGER_FILE, overwrite=False, advice="Delete it, or pass another directory to -o."
    )
    output_directory.mkdir(parents=True, exist_ok=True)
    sentences = split_long_sentences((words for words, _ in treebank), _MAX_SENTENCE_LENGTH)
    tags = split_long_sentences((sentence_tags for _, sentence_tags in treebank), _MAX_SENTENCE_LENGTH)
    word_counts = count_words(sentences)
    if not epochs:
        epochs = round(_DEFAULT_TOKEN_BUDGET / sum(word_counts.values()))
        epochs = min(_MAX_DEFAULT_EPOCHS, max(_MIN_DEFAULT_EPOCHS, epochs))

    config = TrainingConfig(epochs=epochs, batch_tokens=512, learning_rate=4e-3, dropout=0.35)
    torch.manual_seed(config.seed)
    tagger = Tagger(representation, word_counts, list(count_words(tags)), _EMBEDDING_SIZE, _HIDDEN_SIZE).to(device)
    augmenter = None
    if tagger.word_embedder.uses_augmentation:
        augmenter = WordAugmenter(sentences, tags, word_counts, config.seed)
        tagger.word_embedder.character_dropout /= 2  # Augmentation provides part of the regularization.
    inputs = IndexedDataset.from_tokens(sentences, tagger.vocabulary)
    labels = IndexedDataset.from_tokens(tags, tagger.tag_vocabulary)
    tagger = train_model(tagger, inputs, labels, tagger.character_vocabulary, config, augmenter)
    tagger.save(output_directory)
    return tagger


def _assign_embedding_ids(word_counts: dict[str, int], cased: bool) -> tuple[dict[str, int], list[int]]:
    """Return the embedding row of each word form, and the training frequency of each row.

    A case variant that does not occur in the training data shares the row of one that does.
    """
    word_to_entry = {word: word if cased else word.lower() for word in word_counts}
    entry_counts: Counter[str] = Counter()
    for word, entry in word_to_entry.items():
        entry_counts[entry] += word_counts[word]
    variant_to_entry = {}
    for entry in entry_counts:
        for variant in (entry.lower(), entry.capitalize(), entry.upper()):
            variant_to_entry[variant] = entry
    form_to_entry = variant_to_entry | word_to_entry
    embedding_ids = Vocabulary(entry_counts).encode(form_to_entry.values())
    return dict(zip(form_to_entry, embedding_ids, strict=True)), list(entry_counts.values())
