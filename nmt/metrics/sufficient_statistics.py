"""The sentence-level counts whose sums determine BLEU, chrF, chrF++ and TER.

The counts have sacreBLEU's layout, and sacreBLEU turns them into scores. Its own extraction keeps a `Counter` of every
reference's n-grams, so they are extracted here in batches, with NumPy.
"""

from collections.abc import Iterator, Sequence, Set
from typing import Literal

import numpy as np
from sacrebleu.metrics import BLEU, CHRF, TER

from nmt.metrics.ngram_matching import TokenizedTexts

type MetricName = Literal["bleu", "chrf", "chrf++", "ter"]
type StatisticsByMetric = dict[MetricName, np.ndarray]
type ParallelTexts = Sequence[Sequence[str]]
"""The hypotheses, followed by each reference set, all with normalized whitespace."""

METRIC_LABELS: dict[MetricName, str] = {"bleu": "BLEU", "chrf": "chrF", "chrf++": "chrF++", "ter": "TER"}

_BATCH_CHARACTER_COUNT = 50_000
"""Small enough for a batch's arrays to stay in the CPU cache."""
_CHRF_WORD_ORDER = 2


class MetricSuite:
    """sacreBLEU's metrics with their default settings. `tokenizer_name` applies to BLEU."""

    def __init__(self, tokenizer_name: str, reference_count: int) -> None:
        # sacreBLEU takes the `nrefs` of a signature from the references that it was given.
        empty_references = [[""]] * reference_count
        self._metrics = {
            "bleu": BLEU(tokenize=tokenizer_name, references=empty_references),
            "chrf": CHRF(references=empty_references),
            "chrf++": CHRF(word_order=_CHRF_WORD_ORDER, references=empty_references),
            "ter": TER(references=empty_references),
        }

    def get_signature(self, metric: MetricName) -> str:
        return str(self._metrics[metric].get_signature())

    def compute_score(self, metric: MetricName, statistics: np.ndarray) -> float:
        """Return the score for (statistic_count,) statistics: one sentence's, or the sum over a corpus."""
        return self._metrics[metric]._compute_score_from_stats(statistics.tolist()).score

    def compute_length_ratio(self, bleu_statistics: np.ndarray) -> float:
        return self._metrics["bleu"]._compute_score_from_stats(bleu_statistics.tolist()).ratio

    def sum_statistics(
        self, texts: ParallelTexts, metrics: Set[MetricName], initial_totals: StatisticsByMetric | None = None
    ) -> StatisticsByMetric:
        """Return each metric's (statistic_count,) statistics, summed over the sentences and `initial_totals`."""
        totals = dict(initial_totals or {})
        for batch in self.extract_statistics(texts, metrics):
            for metric in metrics:
                totals[metric] = totals.get(metric, 0) + batch[metric].sum(axis=0)
        return totals

    def extract_statistics(self, texts: ParallelTexts, metrics: Set[MetricName]) -> Iterator[StatisticsByMetric]:
        """Yield each metric's (batch_size, statistic_count) statistics for consecutive batches of sentences."""
        for batch in _split_into_batches(texts):
            statistics: StatisticsByMetric = {}
            if "bleu" in metrics:
                statistics["bleu"] = self._extract_bleu_statistics(batch)
            if "chrf" in metrics or "chrf++" in metrics:
                statistics |= self._extract_chrf_statistics(batch)
            if "ter" in metrics:
                statistics["ter"] = np.array(self._metrics["ter"]._extract_corpus_statistics(batch[0], batch[1:]))
            yield statistics

    def _extract_bleu_statistics(self, texts: ParallelTexts) -> np.ndarray:
        """Return the hypothesis length, the reference length, the matches by order and the n-grams by order."""
        bleu = self._metrics["bleu"]
        tokens = TokenizedTexts.from_words([list(map(self._tokenize_for_bleu, text)) for text in texts])
        hypothesis_lengths = tokens.lengths[0]
        # The reference of the closest length counts. Sorting breaks ties in favor of the shorter one.
        reference_lengths = np.sort(tokens.lengths[1:], axis=0)
        closest_indices = np.abs(reference_lengths - hypothesis_lengths).argmin(axis=0, keepdims=True)
        closest_lengths = np.take_along_axis(reference_lengths, closest_indices, axis=0)[0]
        match_counts = tokens.count_matches(bleu.max_ngram_order, pool_references=True)[0]
        ngram_counts = tokens.count_ngrams(bleu.max_ngram_order)[0]
        return np.column_stack([hypothesis_lengths, closest_lengths, match_counts, ngram_counts])

    def _tokenize_for_bleu(self, sentence: str) -> list[str]:
        tokenizer = self._metrics["bleu"].tokenizer
        if tokenizer.signature() == "13a":
            # Its rules never span a space, and it caches its results, so word by word is equivalent and faster.
            return " ".join(map(tokenizer, sentence.split())).split()
        return tokenizer(sentence).split()

    def _extract_chrf_statistics(self, texts: ParallelTexts) -> StatisticsByMetric:
        """Return the statistics of chrF and of chrF++, which share the character n-grams."""
        split_words = self._metrics["chrf++"]._remove_punctuation
        characters = TokenizedTexts.from_characters(
            [[sentence.replace(" ", "") for sentence in text] for text in texts]
        )
        words = TokenizedTexts.from_words([list(map(split_words, text)) for text in texts])
        character_statistics = _count_chrf_ngrams(characters, CHRF.CHAR_ORDER)
        combined_statistics = np.concat([character_statistics, _count_chrf_ngrams(words, _CHRF_WORD_ORDER)], axis=-1)
        return {
            "chrf": self._select_best_reference("chrf", character_statistics),
            "chrf++": self._select_best_reference("chrf++", combined_statistics),
        }

    def _select_best_reference(self, metric: MetricName, statistics: np.ndarray) -> np.ndarray:
        """Reduce (reference_count, sentence_count, statistic_count) statistics to each sentence's best reference."""
        reference_count, sentence_count, _ = statistics.shape
        if reference_count == 1:
            return statistics[0]
        scores = [[self.compute_score(metric, row) for row in rows] for rows in statistics]
        return statistics[np.argmax(scores, axis=0), np.arange(sentence_count)]


def _count_chrf_ngrams(tokens: TokenizedTexts, max_order: int) -> np.ndarray:
    """Return (reference_count, sentence_count, 3 * max_order) counts: hypothesis, reference and matching n-grams."""
    ngram_counts = tokens.count_ngrams(max_order)
    reference_counts = ngram_counts[1:]
    # sacreBLEU ignores the hypothesis n-grams of an order for which the reference is too short.
    hypothesis_counts = np.where(reference_counts > 0, ngram_counts[0], 0)
    statistics = np.stack([hypothesis_counts, reference_counts, tokens.count_matches(max_order)], axis=-1)
    return statistics.reshape(*statistics.shape[:2], -1)


def _split_into_batches(texts: ParallelTexts) -> Iterator[ParallelTexts]:
    start = 0
    character_count = 0
    for end, sentences in enumerate(zip(*texts, strict=True), start=1):
        character_count += 1 + sum(map(len, sentences))
        if character_count >= _BATCH_CHARACTER_COUNT or end == len(texts[0]):
            yield [text[start:end] for text in texts]
            start = end
            character_count = 0
