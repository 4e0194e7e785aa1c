"""Nearest neighbors of word vectors, and their correlation with human similarity judgments."""

from collections.abc import Collection
from pathlib import Path
from statistics import StatisticsError, correlation

import numpy as np

from nmt.errors import UserError
from nmt.formats.word_similarity import ScoredPair
from nmt.formats.word_vectors import WordVectors, read_vectors

_MIN_NORM = 1e-12


def open_vectors(path: Path, required_words: Collection[str] | None = None) -> WordVectors:
    """Open a vector file or a model directory. With `required_words`, other words of a file may be skipped."""
    if not path.is_dir():
        return read_vectors(path, required_words)
    from nmt.word_tasks.translator_vectors import TranslatorVectors  # Vector files do not need torch.

    return TranslatorVectors(path)


def find_nearest_neighbors(
    word_vectors: WordVectors, words: list[str], neighbor_count: int
) -> list[list[tuple[str, float]]]:
    """For each word, return the most similar other vocabulary words with their cosine similarities."""
    query_words = [word_vectors.get_lookup_key(word) for word in words]
    queries = _normalize_rows(word_vectors.get_vectors(query_words))
    for word, query in zip(words, queries, strict=True):
        if not query.any():
            raise UserError(f"`{word}` is out of vocabulary, and these vectors have no n-grams. Use a fastText .bin.")
    vocabulary = list(word_vectors.word_to_index)
    similarity_matrix = queries @ _normalize_rows(word_vectors.get_vectors(vocabulary)).T
    neighbor_lists = []
    for query_word, similarities in zip(query_words, similarity_matrix, strict=True):
        top_indices = (-similarities).argsort()[: neighbor_count + 1]  # One of them may be the query itself.
        neighbors = [
            (vocabulary[index], float(similarities[index])) for index in top_indices if vocabulary[index] != query_word
        ]
        neighbor_lists.append(neighbors[:neighbor_count])
    return neighbor_lists


def evaluate_similarity(word_vectors: WordVectors, pairs: list[ScoredPair]) -> dict[str, float]:
    """Return Spearman's correlation times 100 over all pairs. For `sisg-`, out-of-vocabulary words are zero vectors."""
    words = [word_vectors.get_lookup_key(word) for pair in pairs for word in pair[:2]]
    human_scores = np.array([score for _, _, score in pairs])
    vectors = _normalize_rows(word_vectors.get_vectors(words))
    similarities = (vectors[::2] * vectors[1::2]).sum(axis=1)
    is_known = np.array([word in word_vectors.word_to_index for word in words])
    unique_words = set(words)
    unseen_count = sum(word not in word_vectors.word_to_index for word in unique_words)
    return {
        "sisg": compute_spearman(similarities, human_scores),
        "sisg-": compute_spearman(similarities * is_known[::2] * is_known[1::2], human_scores),
        "unseen": 100 * unseen_count / len(unique_words),
        "pairs": len(pairs),
    }


def compute_spearman(similarities: np.ndarray, human_scores: np.ndarray) -> float:
    """Return Spearman's rank correlation times 100, or 0 if either array is constant."""
    try:
        return 100 * correlation(similarities.tolist(), human_scores.tolist(), method="ranked")
    except StatisticsError:
        return 0.0


def _normalize_rows(matrix: np.ndarray) -> np.ndarray:
    return matrix / np.maximum(np.linalg.norm(matrix, axis=1, keepdims=True), _MIN_NORM)
