"""Evaluation metrics that equal sacreBLEU's, with and without tags, and paired bootstrap resampling."""

from nmt.metrics.bootstrap import BootstrapResult
from nmt.metrics.scorer import Scorer, Scores, TextScores
from nmt.metrics.sufficient_statistics import METRIC_LABELS, MetricName

__all__ = ["METRIC_LABELS", "BootstrapResult", "MetricName", "Scorer", "Scores", "TextScores"]
