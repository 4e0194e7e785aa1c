"""The report's figures of bucketed scores and learning curves."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from nmt.comparison.charts import Points, render_line_chart
from nmt.comparison.results import SystemResult
from nmt.metrics import METRIC_LABELS, MetricName

type ValidationsBySystem = Mapping[str, Sequence[Mapping[str, Any]]]
"""The `validations` of each system's summary.json."""

_SECONDS_PER_MINUTE = 60
_MAX_LOSS_WITH_PERPLEXITY = 12
"""The perplexity of a greater loss is too long for an axis label."""


@dataclass(frozen=True)
class Figure:
    title: str
    caption: str
    svg: str


def build_bucket_figures(results: Mapping[str, SystemResult], colors: Mapping[str, str]) -> list[Figure]:
    # All systems have the same buckets.
    first_result = next(iter(results.values()))
    frequency_labels = [f"{label}\n({count})" for label, count in first_result.word_counts_by_frequency.items()]
    f1_series = {name: list(enumerate(result.f1_by_frequency.values())) for name, result in results.items()}
    bleu_series = {name: list(enumerate(result.bleu_by_length.values())) for name, result in results.items()}
    return [
        Figure(
            "F1 by word frequency",
            "Words are matched within each sentence. In parentheses, the number of words in the references.",
            render_line_chart(f1_series, colors, "occurrences in the training targets", frequency_labels),
        ),
        Figure(
            "BLEU by sentence length" + (", without tags" if first_result.tag_free else ""),
            "The buckets have about equal sizes.",
            render_line_chart(bleu_series, colors, "source length in words", list(first_result.bleu_by_length)),
        ),
    ]


def build_learning_curve_figures(
    validations_by_system: ValidationsBySystem, colors: Mapping[str, str], metric: MetricName
) -> list[Figure]:
    """Plot the dev score by epoch and by time, and the dev loss. `metric` is that of each validation's `score`.

    The validations of earlier releases have only `epoch` and `bleu`. If there is one, the score is BLEU throughout.
    """
    has_scores = all("score" in entry for entries in validations_by_system.values() for entry in entries)
    score_key, label = ("score", METRIC_LABELS[metric]) if has_scores else ("bleu", "BLEU")
    figures = []
    if series := _extract_series(validations_by_system, "epoch", score_key):
        figures.append(
            Figure(f"Dev {label} by epoch", "With greedy search.", render_line_chart(series, colors, "epochs"))
        )
    if series := _extract_series(validations_by_system, "seconds", score_key, x_unit=_SECONDS_PER_MINUTE):
        chart = render_line_chart(series, colors, "minutes")
        figures.append(Figure(f"Dev {label} by training time", "With greedy search.", chart))
    if series := _extract_series(validations_by_system, "epoch", "loss"):
        chart = render_line_chart(series, colors, "epochs", format_y=_format_loss)
        figures.append(Figure("Dev loss (perplexity)", "Per token, so it depends on the units.", chart))
    return figures


def _extract_series(
    validations_by_system: ValidationsBySystem, x_key: str, y_key: str, x_unit: float = 1
) -> dict[str, Points]:
    """Return the points of the validations that have both keys, for each system that has any."""
    series: dict[str, Points] = {}
    for name, entries in validations_by_system.items():
        if points := [(entry[x_key] / x_unit, entry[y_key]) for entry in entries if x_key in entry and y_key in entry]:
            series[name] = points
    return series


def _format_loss(loss: float) -> str:
    """Format a cross-entropy in nats with its perplexity: "2 (7.39)"."""
    if loss > _MAX_LOSS_WITH_PERPLEXITY:
        return f"{loss:.3g}"
    rounded_perplexity = float(f"{math.exp(loss):.3g}")
    return f"{loss:.3g} ({rounded_perplexity:,g})"
