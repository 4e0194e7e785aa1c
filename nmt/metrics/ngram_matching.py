"""Clipped n-gram matching for a batch of sentences, vectorized with NumPy."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, count
from typing import Self

import numpy as np


@dataclass(frozen=True)
class TokenizedTexts:
    """The tokens of several parallel texts. Text 0 is the hypotheses, and the others are reference sets."""

    token_ids: np.ndarray
    """(token_count,) the concatenated sentences of text 0, then of text 1, and so on."""
    lengths: np.ndarray
    """(text_count, sentence_count)"""

    @classmethod
    def from_characters(cls, texts: Sequence[Sequence[str]]) -> Self:
        encoded_text = "".join(chain.from_iterable(texts)).encode("utf-32-le", "surrogatepass")
        return cls(np.frombuffer(encoded_text, dtype="<u4"), _measure_lengths(texts))

    @classmethod
    def from_words(cls, texts: Sequence[Sequence[Sequence[str]]]) -> Self:
        word_ids: dict[str, int] = defaultdict(count().__next__)
        words = chain.from_iterable(chain.from_iterable(texts))
        return cls(np.fromiter(map(word_ids.__getitem__, words), dtype=np.int64), _measure_lengths(texts))

    def count_ngrams(self, max_order: int) -> np.ndarray:
        """Return the (text_count, sentence_count, max_order) numbers of n-grams."""
        return np.maximum(self.lengths[..., None] - np.arange(max_order), 0)

    def count_matches(self, max_order: int, pool_references: bool = False) -> np.ndarray:
        """Return the (reference_count, sentence_count, max_order) numbers of hypothesis n-grams in each reference.

        An n-gram matches at most as often as the reference has it. With `pool_references`, the limit is its maximum
        count over the references, as in BLEU, and the first axis has size 1.
        """
        text_count, sentence_count = self.lengths.shape
        lengths = self.lengths.ravel()
        text_indices, sentence_indices = np.divmod(np.repeat(np.arange(len(lengths)), lengths), sentence_count)
        sentence_ends = np.repeat(lengths.cumsum(), lengths)
        vocabulary_size = int(self.token_ids.max(initial=0)) + 1

        match_counts = np.zeros((1 if pool_references else text_count - 1, sentence_count, max_order), dtype=np.int64)
        starts = np.arange(len(self.token_ids))
        # An n-gram is identified by its prefix and its last token. The id of the empty prefix is the sentence index,
        # so different sentences share no n-gram id.
        prefix_ids = sentence_indices
        for offset in range(max_order):
            keys = prefix_ids * vocabulary_size + self.token_ids[starts + offset]
            unique_keys, ngram_ids = np.unique(keys, return_inverse=True)
            ngram_count = len(unique_keys)
            sentence_index_by_ngram = np.empty(ngram_count, dtype=np.int64)
            sentence_index_by_ngram[ngram_ids] = sentence_indices[starts]

            flat_indices = text_indices[starts] * ngram_count + ngram_ids
            counts = np.bincount(flat_indices, minlength=text_count * ngram_count).reshape(text_count, ngram_count)
            reference_counts = counts[1:].max(axis=0, keepdims=True) if pool_references else counts[1:]
            clipped_counts = np.minimum(counts[0], reference_counts)
            for index, weights in enumerate(clipped_counts):
                match_counts[index, :, offset] = np.bincount(sentence_index_by_ngram, weights, sentence_count)

            # Only an n-gram that matches can be the prefix of a longer match.
            is_prefix = clipped_counts.any(axis=0)[ngram_ids] & (starts + offset + 1 < sentence_ends[starts])
            starts, prefix_ids = starts[is_prefix], ngram_ids[is_prefix]
        return match_counts


def _measure_lengths(texts: Sequence[Sequence[Sequence[str]]]) -> np.ndarray:
    return np.array([list(map(len, sentences)) for sentences in texts], dtype=np.int64)
