"""Validation: the dev scores and the dev loss of a model."""

import math
import sys
from collections.abc import Sequence

import numpy as np
import torch

from nmt.batch import PaddedSentences, batch_by_length, collate_for_scoring
from nmt.config.schema import SelectionMetric
from nmt.data.corpus import MAX_SENTENCE_LENGTH
from nmt.data.transforms import Transform
from nmt.inference.translator import Translator
from nmt.metrics import METRIC_LABELS, Scorer
from nmt.model.seq2seq import Seq2SeqModel
from nmt.model_io import ModelBundle
from nmt.retrieval.fuzzy_index import FuzzyIndex
from nmt.text import SentencePair
from nmt.text.normalization import normalize_text
from nmt.tokenizers.base import Tokenizer

_LOSS_BATCH_SIZE = 64
_MAX_LOSS = math.log(sys.float_info.max)
"""The perplexity of a greater loss would overflow."""


def mask_dev_pairs(dev_pairs: Sequence[SentencePair]) -> list[SentencePair]:
    """Return `dev_pairs` as they would be in the training set."""
    return Transform().apply_for_training(
        (normalize_text(source), normalize_text(target))
        for source, target in dev_pairs
        if max(len(source), len(target)) <= MAX_SENTENCE_LENGTH
    )


class Validator:
    """Evaluates models with `tokenizer` on `dev_pairs`. The scores, unlike the loss, use `fuzzy_index`."""

    def __init__(
        self,
        dev_pairs: Sequence[SentencePair],
        tokenizer: Tokenizer,
        metric: SelectionMetric,
        precision: str,
        fuzzy_index: FuzzyIndex | None = None,
    ) -> None:
        self.metric = metric
        self._precision = precision
        self._fuzzy_index = fuzzy_index
        self._source_texts = [source for source, _ in dev_pairs]
        self._scorer = Scorer([target for _, target in dev_pairs])
        self._character_vocabulary = tokenizer.character_vocabulary
        masked_pairs = mask_dev_pairs(dev_pairs)
        self._sources = tokenizer.encode_sources(source for source, _ in masked_pairs)
        self._targets = tokenizer.encode_targets(target for _, target in masked_pairs)

    def evaluate_model(self, bundle: ModelBundle) -> dict[str, float]:
        """Return `score` and `bleu` with greedy search, and `loss` and `perplexity` unless they are undefined."""
        translator = Translator(bundle, beam=1, precision=self._precision, fuzzy_index=self._fuzzy_index)
        hypotheses = [translation.text for translation in translator.translate(self._source_texts)]
        results = {
            "bleu": self._scorer.compute_bleu(hypotheses),
            "score": self._scorer.compute_tag_free_score(hypotheses, self.metric),
        }
        loss = self.compute_loss(bundle.model)
        return results | ({"loss": loss, "perplexity": math.exp(loss)} if loss < _MAX_LOSS else {})

    @torch.no_grad()
    def compute_loss(self, model: Seq2SeqModel) -> float:
        """Return the teacher-forced cross-entropy per target token, in nats, or NaN if no dev pair is usable.

        `model` must be in evaluation mode; its label smoothing is set to 0. A hybrid's loss includes the characters of
        unknown words.
        """
        sources, targets = self._sources, self._targets
        if len(targets) == 0:
            return math.nan
        model.label_smoothing = 0.0
        total_loss = 0.0
        for indices in batch_by_length(np.maximum(sources.lengths, targets.lengths), _LOSS_BATCH_SIZE):
            source, target = (PaddedSentences.from_dataset(dataset, indices) for dataset in (sources, targets))
            batch = collate_for_scoring(source, target, self._character_vocabulary, model.device)
            total_loss += float(model(batch))
        return total_loss / int(targets.lengths.sum())

    def format_results(self, results: dict[str, float]) -> str:
        """Return, for example, "greedy dev chrF++ 41.2, dev loss 2.31, perplexity 10.1"."""
        text = f"greedy dev {METRIC_LABELS[self.metric]} {results['score']:.1f}"
        if self._scorer.has_tags:
            text += " without tags"
        if "loss" in results:
            text += f", dev loss {results['loss']:.2f}, perplexity {results['perplexity']:,.1f}"
        return text
