"""Scores by word frequency and by sentence length, which show where the systems differ."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from itertools import pairwise
from statistics import fmean
from typing import NamedTuple

import numpy as np

from nmt.metrics import Scorer
from nmt.metrics.tags import remove_tags
from nmt.text import SentencePair
from nmt.text.letter_marks import find_letter_marks
from nmt.text.normalization import normalize_text
from nmt.text.pretokenizer import extract_words

RARE_WORD_THRESHOLD = 5
"""A word is rare if it occurs fewer times than this in the training targets, and unseen if it never occurs there."""
_FREQUENCY_BOUNDS = [0, 1, 2, 5, 10, 100, math.inf]
"""The bounds of the half-open ranges of word counts in the training targets."""
_MIN_BUCKET_WORD_COUNT = 20
"""A frequency bucket with fewer reference words is merged with a neighbor, because its F1 would be noise."""
_LENGTH_PERCENTILES = [20, 40, 60, 80, 100]
"""The upper bounds of the source length buckets."""

type HypothesesBySeed = Sequence[Sequence[str]]


class _FrequencyBucket(NamedTuple):
    """The words whose count in the training targets is in [min_count, count_limit)."""

    min_count: float
    count_limit: float
    word_count: int
    """Their number of occurrences in the references."""


class BucketAnalyzer:
    """Scores a system's hypotheses on parts of a test set. Each score is the mean over the seeds.

    If the references have tags, all texts are analyzed without them, as for the verdict.
    """

    def __init__(self, train_pairs: Iterable[SentencePair], test_pairs: Sequence[SentencePair]) -> None:
        scorer = Scorer([reference for _, reference in test_pairs])
        self._tokenizer_name = scorer.tokenizer_name
        extract_text: Callable[[str], str] = remove_tags if scorer.has_tags else lambda sentence: sentence
        letter_marks = find_letter_marks(target for _, target in train_pairs)
        self._training_counts = Counter(
            word for _, target in train_pairs for word in extract_words(extract_text(target), letter_marks)
        )
        self._extract_text = cache(extract_text)
        self._count_words = cache(lambda text: Counter(extract_words(normalize_text(text), letter_marks)))
        self._references = [extract_text(reference) for _, reference in test_pairs]
        self._length_buckets = _bucket_by_length([extract_text(source) for source, _ in test_pairs])
        frequencies = [
            self._training_counts[word] for text in self._references for word in self._count_words(text).elements()
        ]
        self._frequency_buckets = {
            _format_range(bucket.min_count, bucket.count_limit - 1): bucket
            for bucket in _bucket_by_frequency(frequencies)
        }
        self.word_counts_by_frequency = {label: bucket.word_count for label, bucket in self._frequency_buckets.items()}
        """The number of reference words in each bucket of `compute_f1_by_frequency`."""

    def compute_rare_f1(self, hypotheses_by_seed: HypothesesBySeed) -> float:
        return self._compute_mean_f1(hypotheses_by_seed, min_count=0, count_limit=RARE_WORD_THRESHOLD)

    def compute_unseen_f1(self, hypotheses_by_seed: HypothesesBySeed) -> float:
        return self._compute_mean_f1(hypotheses_by_seed, min_count=0, count_limit=1)

    def compute_f1_by_frequency(self, hypotheses_by_seed: HypothesesBySeed) -> dict[str, float]:
        return {
            label: self._compute_mean_f1(hypotheses_by_seed, bucket.min_count, bucket.count_limit)
            for label, bucket in self._frequency_buckets.items()
        }

    def compute_bleu_by_length(self, hypotheses_by_seed: HypothesesBySeed) -> dict[str, float]:
        scores = {}
        for label, indices in self._length_buckets.items():
            scorer = Scorer([self._references[index] for index in indices], self._tokenizer_name)
            subsets = [
                [self._extract_text(hypotheses[index]) for index in indices] for hypotheses in hypotheses_by_seed
            ]
            scores[label] = fmean(map(scorer.compute_bleu, subsets))
        return scores

    def _compute_mean_f1(self, hypotheses_by_seed: HypothesesBySeed, min_count: float, count_limit: float) -> float:
        return fmean(self._compute_f1(hypotheses, min_count, count_limit) for hypotheses in hypotheses_by_seed)

    def _compute_f1(self, hypotheses: Sequence[str], min_count: float, count_limit: float) -> float:
        """Return the F1, from 0 to 100, of the words whose training count is in [min_count, count_limit)."""
        match_count = 0
        total_count = 0
        for hypothesis, reference in zip(hypotheses, self._references, strict=True):
            hypothesis_counts = self._count_words(self._extract_text(hypothesis))
            reference_counts = self._count_words(reference)
            for word in hypothesis_counts.keys() | reference_counts.keys():
                if min_count <= self._training_counts[word] < count_limit:
                    match_count += min(hypothesis_counts[word], reference_counts[word])
                    total_count += hypothesis_counts[word] + reference_counts[word]
        return 100 * 2 * match_count / total_count if total_count else 0.0


def _bucket_by_frequency(frequencies: Sequence[int]) -> list[_FrequencyBucket]:
    """Group the training counts of the reference words. Empty ranges are omitted, and small ones are merged."""
    buckets = []
    for min_count, count_limit in pairwise(_FREQUENCY_BOUNDS):
        if word_count := sum(min_count <= frequency < count_limit for frequency in frequencies):
            buckets.append(_FrequencyBucket(min_count, count_limit, word_count))
    while len(buckets) > 1 and min(bucket.word_count for bucket in buckets) < _MIN_BUCKET_WORD_COUNT:
        # Of the adjacent pairs that include a small bucket, merge the one with the fewest words.
        _, index = min(
            (left.word_count + right.word_count, index)
            for index, (left, right) in enumerate(pairwise(buckets))
            if min(left.word_count, right.word_count) < _MIN_BUCKET_WORD_COUNT
        )
        left, right = buckets[index], buckets.pop(index + 1)
        buckets[index] = _FrequencyBucket(left.min_count, right.count_limit, left.word_count + right.word_count)
    return buckets or [_FrequencyBucket(0, math.inf, 0)]


def _bucket_by_length(sources: Sequence[str]) -> dict[str, np.ndarray]:
    """Group the indices of `sources` into buckets of about equal size, labeled with their range of word counts."""
    lengths = np.array([len(extract_words(source)) for source in sources])
    upper_bounds = np.unique(np.percentile(lengths, _LENGTH_PERCENTILES, method="lower")).tolist()
    buckets = {}
    for previous_bound, max_length in pairwise([int(lengths.min()) - 1, *upper_bounds]):
        min_length = previous_bound + 1
        label = _format_range(min_length, max_length)
        buckets[label] = np.flatnonzero((min_length <= lengths) & (lengths <= max_length))
    return buckets


def _format_range(first: float, last: float) -> str:
    """Format an inclusive range of integers as "1", "2–4" or "100+"."""
    if last == math.inf:
        return f"{first}+"
    return f"{first}–{last}" if last > first else str(first)
