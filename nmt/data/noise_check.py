"""Reporting duplicated, untranslated and probably misaligned training pairs. No pair is removed."""

import json

import numpy as np

from nmt.data.dataset import ParallelTextFile
from nmt.log import logger

_MAX_LENGTH_RATIO = 3
_LENGTH_SMOOTHING = 10
"""Added to both lengths, in characters, because the ratio of two short texts is unreliable."""
_MAX_EXAMPLE_LENGTH = 60
_STATISTICS_DTYPE = np.dtype(
    [("hash", np.int64), ("source_length", np.int32), ("target_length", np.int32), ("is_copy", np.bool_)]
)


def report_noisy_pairs(pairs: ParallelTextFile) -> None:
    """Log the count and an example of each kind of noise in `pairs`. Stores 17 bytes per pair, and no text."""
    statistics = np.fromiter(
        ((hash((source, target)), len(source), len(target), source == target) for source, target in pairs),
        _STATISTICS_DTYPE,
        len(pairs),
    )
    source_lengths, target_lengths = statistics["source_length"], statistics["target_length"]
    severities_by_kind = {
        "Duplicates of an earlier pair": _count_earlier_occurrences(statistics["hash"]),
        "Copies, whose target equals the source": statistics["is_copy"] * source_lengths,
        "Very unequal lengths, possibly misaligned": _compute_excess_length_ratios(source_lengths, target_lengths),
    }
    for kind, severities in severities_by_kind.items():
        if count := np.count_nonzero(severities):
            [(source, target)] = pairs.select_pairs([int(severities.argmax())])
            logger.warning(
                f"{kind}: {count:,} of {len(pairs):,} training pairs ({count / len(pairs):.1%}), "
                f"such as {_format_example(source)} -> {_format_example(target)}"
            )


def _count_earlier_occurrences(values: np.ndarray) -> np.ndarray:
    """[7, 5, 7, 7] -> [0, 0, 1, 2]."""
    order = values.argsort(kind="stable")
    sorted_values = values[order]
    counts = np.empty_like(order)
    counts[order] = np.arange(len(values)) - np.searchsorted(sorted_values, sorted_values)
    return counts


def _compute_excess_length_ratios(source_lengths: np.ndarray, target_lengths: np.ndarray) -> np.ndarray:
    """Return the log of the factor by which each pair's length ratio is outside the accepted range, or 0 inside it.

    The range surrounds both the corpus's median ratio, which is about 1/3 for English to Chinese, and the ratio 1 of
    text that a translation keeps, such as a URL.
    """
    median_log_ratio = float(np.median(np.log(np.maximum(target_lengths, 1) / np.maximum(source_lengths, 1))))
    log_ratios = np.log((target_lengths + _LENGTH_SMOOTHING) / (source_lengths + _LENGTH_SMOOTHING))
    margin = np.log(_MAX_LENGTH_RATIO)
    accepted_log_ratios = log_ratios.clip(min(0, median_log_ratio) - margin, max(0, median_log_ratio) + margin)
    return np.abs(log_ratios - accepted_log_ratios)


def _format_example(text: str) -> str:
    """Truncate and quote `text`, with its control characters escaped."""
    if len(text) > _MAX_EXAMPLE_LENGTH:
        text = f"{text[:_MAX_EXAMPLE_LENGTH]}..."
    return json.dumps(text, ensure_ascii=False)
