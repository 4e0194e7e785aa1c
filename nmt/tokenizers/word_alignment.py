"""Word alignment with IBM Model 1 and a diagonal prior, symmetrized by intersection."""

import math
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from itertools import pairwise

import numpy as np

type TokenizedSentence = Sequence[Hashable]
"""Words or token ids."""
type Alignment = list[tuple[int, int]]
"""The (source position, target position) links of one sentence pair."""

MAX_LINKS_PER_SHARD = 5_000_000
"""Each candidate link takes about 100 bytes."""
_EM_ITERATIONS = 5
_DIAGONAL_TENSION = 2.0
_MIN_LINK_POSTERIOR = 0.5


def align_words(sources: Sequence[TokenizedSentence], targets: Sequence[TokenizedSentence]) -> Iterator[Alignment]:
    """Yield, for each sentence pair, the links on which both alignment directions agree.

    To bound memory, a large corpus is split into shards of equal size, which are aligned independently.
    """
    link_counts = [len(source) * len(target) for source, target in zip(sources, targets, strict=True)]
    cumulative_link_counts = np.cumsum(link_counts)
    total_link_count = cumulative_link_counts[-1]
    shard_count = math.ceil(total_link_count / MAX_LINKS_PER_SHARD)
    shard_indices = cumulative_link_counts * shard_count // (total_link_count + 1)
    shard_boundaries = np.flatnonzero(np.diff(shard_indices)) + 1
    for start, end in pairwise([0, *shard_boundaries, len(sources)]):
        yield from _align_shard(sources[start:end], targets[start:end])


def extract_dictionary(sources: Sequence[list[str]], targets: Sequence[list[str]]) -> dict[str, str]:
    """Map each source word to the target word that it is most frequently aligned with."""
    word_pair_counts = Counter(
        (source[source_position], target[target_position])
        for source, target, alignment in zip(sources, targets, align_words(sources, targets), strict=True)
        for source_position, target_position in alignment
    )
    dictionary = {}
    # In ascending order of frequency, so that the most frequent translation is assigned last.
    for (source_word, target_word), _ in reversed(word_pair_counts.most_common()):
        dictionary[source_word] = target_word
    return dictionary


def _align_shard(sources: Sequence[TokenizedSentence], targets: Sequence[TokenizedSentence]) -> list[Alignment]:
    source_word_ids, source_lengths = _encode_sentences(sources)
    target_word_ids, target_lengths = _encode_sentences(targets)

    # Each combination of a source and a target position in one sentence pair is a candidate link. The arrays from
    # `sentence_indices` to `priors` have the shape (link_count,).
    link_counts = source_lengths * target_lengths
    sentence_indices = np.repeat(np.arange(len(link_counts)), link_counts)
    source_positions, target_positions = np.divmod(
        np.arange(len(sentence_indices)) - _compute_offsets(link_counts)[sentence_indices],
        target_lengths[sentence_indices],
    )
    source_token_indices = _compute_offsets(source_lengths)[sentence_indices] + source_positions
    target_token_indices = _compute_offsets(target_lengths)[sentence_indices] + target_positions
    diagonal_distances = abs(
        (source_positions + 0.5) / source_lengths[sentence_indices]
        - (target_positions + 0.5) / target_lengths[sentence_indices]
    )
    priors = np.exp(-_DIAGONAL_TENSION * diagonal_distances)
    del diagonal_distances  # `np.unique` is the peak of memory use.

    # The translation table has one entry per distinct (source word, target word), encoded as one integer.
    target_vocabulary_size = target_word_ids.max() + 1
    entry_keys, entry_indices = np.unique(
        source_word_ids[source_token_indices] * target_vocabulary_size + target_word_ids[target_token_indices],
        return_inverse=True,
    )
    entry_source_ids, entry_target_ids = np.divmod(entry_keys, target_vocabulary_size)

    forward_posteriors = _estimate_link_posteriors(entry_indices, entry_source_ids, target_token_indices, priors)
    backward_posteriors = _estimate_link_posteriors(entry_indices, entry_target_ids, source_token_indices, priors)
    is_aligned = (forward_posteriors > _MIN_LINK_POSTERIOR) & (backward_posteriors > _MIN_LINK_POSTERIOR)

    alignments: list[Alignment] = [[] for _ in sources]
    for sentence_index, source_position, target_position in zip(
        sentence_indices[is_aligned].tolist(),
        source_positions[is_aligned].tolist(),
        target_positions[is_aligned].tolist(),
        strict=True,
    ):
        alignments[sentence_index].append((source_position, target_position))
    return alignments


def _encode_sentences(sentences: Sequence[TokenizedSentence]) -> tuple[np.ndarray, np.ndarray]:
    """Return the (token_count,) concatenated word ids and the (sentence_count,) lengths."""
    word_to_id: dict[Hashable, int] = {}
    word_ids = [word_to_id.setdefault(word, len(word_to_id)) for sentence in sentences for word in sentence]
    return np.array(word_ids), np.array([len(sentence) for sentence in sentences])


def _compute_offsets(lengths: np.ndarray) -> np.ndarray:
    return lengths.cumsum() - lengths


def _estimate_link_posteriors(
    entry_indices: np.ndarray,
    conditioning_word_ids: np.ndarray,
    generated_token_indices: np.ndarray,
    priors: np.ndarray,
) -> np.ndarray:
    """Run expectation maximization in one direction, and return the (link_count,) posterior of each link.

    Args:
        entry_indices: (link_count,) each link's entry in the translation table.
        conditioning_word_ids: (entry_count,) the word that each entry's probability is conditioned on.
        generated_token_indices: (link_count,) the token that each link generates. Its links' posteriors sum to 1.
        priors: (link_count,) unnormalized prior probabilities.
    """
    translation_table = np.ones(len(conditioning_word_ids))
    for _ in range(_EM_ITERATIONS):
        link_weights = translation_table[entry_indices] * priors
        posteriors = link_weights / np.bincount(generated_token_indices, link_weights)[generated_token_indices]
        expected_counts = np.bincount(entry_indices, posteriors)
        # Adding 1 to the denominator keeps a rare word from aligning with every word of its sentence.
        smoothed_totals = np.bincount(conditioning_word_ids, expected_counts) + 1
        translation_table = expected_counts / smoothed_totals[conditioning_word_ids]
    return posteriors
