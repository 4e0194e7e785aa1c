"""Scoring hypotheses against references, as they are and without their tags."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property, partial
from itertools import compress

import numpy as np
import regex

from nmt.metrics.bootstrap import BootstrapResult, resample_scores
from nmt.metrics.sufficient_statistics import MetricName, MetricSuite, ParallelTexts, StatisticsByMetric
from nmt.metrics.tags import SeparatedText, compute_tag_f1, separate_tags
from nmt.text.normalization import normalize_whitespace
from nmt.text.pretokenizer import UNSPACED_CHARACTERS

_SCRIPT_DETECTION_SAMPLE_SIZE = 500
_MAX_UNSPACED_FRACTION = 0.2
"""Above this fraction of characters, references count as written in a script without spaces."""
_MIN_CHINESE_HAN_FRACTION = 0.7
"""Above this fraction of the unspaced characters, references count as Chinese rather than Japanese or Thai."""


@dataclass(frozen=True)
class TextScores:
    """Corpus-level scores."""

    bleu: float
    chrf: float
    chrf_plus_plus: float
    ter: float | None
    """None unless it was requested."""
    length_ratio: float
    """The length of the hypotheses divided by that of the references, in BLEU's tokens."""


@dataclass(frozen=True)
class Scores(TextScores):
    """The output of `nmt score --json`. The inherited fields are sacreBLEU's scores for the text with its tags."""

    signature: str
    """The signature of `bleu`."""
    chrf_signature: str
    chrf_plus_plus_signature: str
    ter_signature: str | None
    tag_free: TextScores | None
    """The scores for the text without its tags. None if the references have no tags, and so is `tag_f1`."""
    tag_f1: float | None


class Scorer:
    """Scores hypotheses against references, after normalizing both to NFC.

    Each item of `references` is a sentence's reference, or a sequence of references of the same length for all items.
    `tokenizer_name` names a sacreBLEU tokenizer. By default it is chosen by the script of the references.
    """

    def __init__(self, references: Sequence[str | Sequence[str]], tokenizer_name: str | None = None) -> None:
        if not references:
            raise ValueError("`references` is empty")
        rows = ((item,) if isinstance(item, str) else item for item in references)
        self._reference_sets = [list(map(normalize_whitespace, column)) for column in zip(*rows, strict=True)]
        self.tokenizer_name = tokenizer_name or _select_bleu_tokenizer(self._reference_sets[0])
        self._suite = MetricSuite(self.tokenizer_name, len(self._reference_sets))

    @cached_property
    def has_tags(self) -> bool:
        """Whether the references have tags. If they have none, the tag-free scores are the plain scores."""
        return any(any(references.tags) for references in self._separated_reference_sets)

    def get_signature(self, metric: MetricName) -> str:
        return self._suite.get_signature(metric)

    def compute_bleu(self, hypotheses: Sequence[str]) -> float:
        """Return BLEU for the text with its tags."""
        return self._compute_score(self._prepare_texts(hypotheses, tag_free=False), "bleu")

    def compute_tag_free_score(self, hypotheses: Sequence[str], metric: MetricName) -> float:
        """Return the score by which checkpoints, decoding settings and systems are selected."""
        return self._compute_score(self._prepare_texts(hypotheses, tag_free=True), metric)

    def compute_scores(self, hypotheses: Sequence[str], include_ter: bool = False) -> Scores:
        metrics: set[MetricName] = {"bleu", "chrf", "chrf++"}
        if include_ter:
            metrics.add("ter")
        texts = self._prepare_texts(hypotheses, tag_free=False)
        tag_free_scores = tag_f1 = None
        if self.has_tags:
            separated_hypotheses = separate_tags(texts[0])
            tag_free_texts = self._get_tag_free_texts(separated_hypotheses)
            # The sentences without tags are counted once, for both sets of scores.
            tag_mask = (np.array(texts, dtype=object) != np.array(tag_free_texts, dtype=object)).any(axis=0)
            shared_totals = self._suite.sum_statistics(_select_sentences(texts, ~tag_mask), metrics)
            totals = self._suite.sum_statistics(_select_sentences(texts, tag_mask), metrics, shared_totals)
            tag_free_totals = self._suite.sum_statistics(
                _select_sentences(tag_free_texts, tag_mask), metrics, shared_totals
            )
            tag_free_scores = self._compute_text_scores(tag_free_totals)
            tag_f1 = compute_tag_f1(separated_hypotheses, self._separated_reference_sets)
        else:
            totals = self._suite.sum_statistics(texts, metrics)
        return Scores(
            **asdict(self._compute_text_scores(totals)),
            signature=self.get_signature("bleu"),
            chrf_signature=self.get_signature("chrf"),
            chrf_plus_plus_signature=self.get_signature("chrf++"),
            ter_signature=self.get_signature("ter") if include_ter else None,
            tag_free=tag_free_scores,
            tag_f1=tag_f1,
        )

    def compute_bootstrap(
        self, hypotheses_by_run: Sequence[Sequence[str]], metric: MetricName = "bleu", tag_free: bool = False
    ) -> BootstrapResult:
        """Resample the mean score of a system's runs. Every call uses the same resamples, so results are paired."""
        statistics_by_run = []
        for hypotheses in hypotheses_by_run:
            batches = self._suite.extract_statistics(self._prepare_texts(hypotheses, tag_free), {metric})
            statistics_by_run.append(np.concat([batch[metric] for batch in batches]))
        return resample_scores(np.stack(statistics_by_run), partial(self._suite.compute_score, metric))

    @cached_property
    def _separated_reference_sets(self) -> list[SeparatedText]:
        return list(map(separate_tags, self._reference_sets))

    def _prepare_texts(self, hypotheses: Sequence[str], tag_free: bool) -> ParallelTexts:
        sentence_count = len(self._reference_sets[0])
        if len(hypotheses) != sentence_count:
            raise ValueError(f"Expected {sentence_count} hypotheses, one per reference, got {len(hypotheses)}")
        normalized_hypotheses = list(map(normalize_whitespace, hypotheses))
        if tag_free and self.has_tags:
            return self._get_tag_free_texts(separate_tags(normalized_hypotheses))
        return [normalized_hypotheses, *self._reference_sets]

    def _get_tag_free_texts(self, hypotheses: SeparatedText) -> ParallelTexts:
        return [text.sentences for text in (hypotheses, *self._separated_reference_sets)]

    def _compute_score(self, texts: ParallelTexts, metric: MetricName) -> float:
        return self._suite.compute_score(metric, self._suite.sum_statistics(texts, {metric})[metric])

    def _compute_text_scores(self, totals: StatisticsByMetric) -> TextScores:
        scores = {metric: self._suite.compute_score(metric, statistics) for metric, statistics in totals.items()}
        length_ratio = self._suite.compute_length_ratio(totals["bleu"])
        return TextScores(scores["bleu"], scores["chrf"], scores["chrf++"], scores.get("ter"), length_ratio)


def _select_sentences(texts: ParallelTexts, mask: np.ndarray) -> ParallelTexts:
    return [list(compress(text, mask)) for text in texts]


def _select_bleu_tokenizer(references: Sequence[str]) -> str:
    """Return a sacreBLEU tokenizer name. The default, "13a", would treat a sentence without spaces as one word."""
    stride = len(references) // _SCRIPT_DETECTION_SAMPLE_SIZE + 1
    sample_text = " ".join(references[::stride])
    unspaced_count = len(regex.findall(f"[{UNSPACED_CHARACTERS}]", sample_text))
    if unspaced_count <= _MAX_UNSPACED_FRACTION * len(sample_text):
        return "13a"
    han_count = len(regex.findall(r"\p{Han}", sample_text))
    return "zh" if han_count > _MIN_CHINESE_HAN_FRACTION * unspaced_count else "char"
