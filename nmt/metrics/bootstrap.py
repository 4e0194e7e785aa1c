"""Paired bootstrap resampling (Koehn 2004)."""

from collections.abc import Callable
from dataclasses import dataclass
from statistics import fmean

import numpy as np

# Both equal sacreBLEU's defaults, so that the p-values equal those of `sacrebleu --paired-bs`.
_RESAMPLE_COUNT = 1000
_SEED = 12345


@dataclass(frozen=True)
class BootstrapResult:
    """A system's score and its distribution under bootstrap resampling of the test set."""

    run_scores: list[float]
    """The score of each training run on the whole test set."""
    resampled_scores: np.ndarray
    """(resample_count,) the mean score of the runs on each resample."""

    @property
    def mean(self) -> float:
        return fmean(self.run_scores)

    @property
    def confidence_interval(self) -> tuple[float, float]:
        """The 95% confidence interval."""
        lower_bound, upper_bound = np.percentile(self.resampled_scores, [2.5, 97.5]).tolist()
        return lower_bound, upper_bound

    def compute_p_value(self, other: BootstrapResult) -> float:
        """Return the p-value of sacreBLEU's paired bootstrap test, except that equal scores give 1."""
        if self.mean == other.mean:
            return 1.0
        observed_difference = abs(self.mean - other.mean)
        differences = np.abs(self.resampled_scores - other.resampled_scores)
        # Centering the differences gives their distribution under the null hypothesis.
        extreme_count = int((differences - differences.mean() > observed_difference).sum())
        return (1 + extreme_count) / (1 + len(differences))


def resample_scores(statistics: np.ndarray, compute_score: Callable[[np.ndarray], float]) -> BootstrapResult:
    """Resample (run_count, sentence_count, statistic_count) statistics. `compute_score` takes their sum for one run.

    Every call draws the same resamples, so the results for one test set are paired.
    """
    sentence_count = statistics.shape[1]
    float_statistics = statistics.astype(float)
    rng = np.random.default_rng(_SEED)
    resampled_scores = []
    for _ in range(_RESAMPLE_COUNT):
        sample_counts = np.bincount(rng.choice(sentence_count, sentence_count), minlength=sentence_count)
        resampled_scores.append(fmean(map(compute_score, sample_counts @ float_statistics)))
    return BootstrapResult(list(map(compute_score, statistics.sum(axis=1))), np.array(resampled_scores))
