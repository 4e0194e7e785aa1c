"""The results of a comparison. The field names are the keys of results.json."""

from dataclasses import dataclass

from nmt.config.schema import SelectionMetric

COPIED_SOURCE = "copied source"
"""The name of the row that scores the untranslated source. No system can have it, since it contains a space."""


@dataclass(frozen=True)
class TextResult:
    """A system's scores, averaged over its seeds.

    A spread is the standard deviation over the seeds, and None with one seed. A p-value is that of the difference from
    the baseline, and None for the baseline itself or if there is none.
    """

    bleu: float
    chrf: float
    chrf_plus_plus: float
    ter: float | None
    length_ratio: float
    p_value: float | None
    """For BLEU."""
    chrf_plus_plus_p_value: float | None
    bleu_interval: tuple[float, float]
    chrf_interval: tuple[float, float]
    chrf_plus_plus_interval: tuple[float, float]
    bleu_by_seed: list[float]
    chrf_plus_plus_by_seed: list[float]
    bleu_spread: float | None
    chrf_plus_plus_spread: float | None


@dataclass(frozen=True, kw_only=True)
class TrainingResult:
    """A system's statistics, averaged over its seeds. All are None for a system that the comparison did not train."""

    dev_bleu: float | None = None
    dev_score: float | None = None
    """The comparison's `metric` on the dev set without tags. Like `dev_bleu`, it is computed with beam search."""
    parameters: int | None = None
    epochs: float | None = None
    warm_restart_epochs_by_seed: list[list[float]] | None = None
    train_seconds: float | None = None
    sentences_per_second: float | None = None
    train_pairs: int | None = None
    train_sha256: str | None = None
    dev_sentences_in_train: int | None = None
    test_sentences_in_train: int | None = None


@dataclass(frozen=True)
class SystemResult(TrainingResult, TextResult):
    """One system on one test set. The inherited scores are sacreBLEU's, for the text with its tags."""

    tag_free: TextResult | None
    """None if the references have no tags, and so is `tag_f1`."""
    tag_f1: float | None
    rare_f1: float
    unseen_f1: float
    f1_by_frequency: dict[str, float]
    word_counts_by_frequency: dict[str, int]
    """The number of reference words in each bucket of `f1_by_frequency`."""
    bleu_by_length: dict[str, float]

    @property
    def without_tags(self) -> TextResult:
        """The scores on which the verdict is based."""
        return self.tag_free or self


@dataclass(frozen=True)
class Evaluation:
    """All systems on one test set."""

    verdict: list[str]
    """Sentences, of which the first names the winner or says why there is none."""
    winner: str | None
    systems: dict[str, SystemResult]
    copied_source: SystemResult
    metric: SelectionMetric
    baseline: str | None
    """The name of the BPE system with the highest `dev_score`."""
    winner_p_value: float | None
    """The p-value of the difference between the two highest BLEU scores. None with fewer than two systems."""
    signature: str
    """For BLEU."""
    chrf_signature: str
    chrf_plus_plus_signature: str
    ter_signature: str | None
    test_sentences: int
    test_sentences_in_train: int
    """For the top-level `data.train`."""

    @property
    def rows(self) -> dict[str, SystemResult]:
        return self.systems | {COPIED_SOURCE: self.copied_source}

    @property
    def has_tags(self) -> bool:
        return self.copied_source.tag_free is not None


@dataclass(frozen=True)
class Comparison(Evaluation):
    """The content of results.json. The inherited fields are those of the first test set."""

    test_sets: dict[str, Evaluation]
    versions: dict[str, str]
    files: list[str]
    """The files that `compare` has written outside the model directories, and may therefore overwrite."""
