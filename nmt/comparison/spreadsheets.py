"""The results and the translations of a test set as CSV files."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence

from nmt.comparison.results import Evaluation
from nmt.data.corpus import EvaluationSet

_RESULT_FIELDS = (
    "bleu",
    "bleu_spread",
    "chrf",
    "p_value",
    "rare_f1",
    "unseen_f1",
    "dev_bleu",
    "parameters",
    "train_seconds",
    "sentences_per_second",
    "chrf_plus_plus",
    "chrf_plus_plus_spread",
    "chrf_plus_plus_p_value",
    "ter",
    "length_ratio",
    "dev_score",
    "tag_f1",
)
_TAG_FREE_FIELDS = "bleu", "chrf_plus_plus", "p_value", "chrf_plus_plus_p_value"
_FORMULA_PREFIXES = ("=", "+", "-", "@")


def encode_results_csv(evaluation: Evaluation) -> bytes:
    rows: list[list[object]] = [["system", *_RESULT_FIELDS, *(f"tag_free.{field}" for field in _TAG_FREE_FIELDS)]]
    for name, result in evaluation.rows.items():
        values = [getattr(result, field) for field in _RESULT_FIELDS]
        tag_free_values = [getattr(result.tag_free, field, None) for field in _TAG_FREE_FIELDS]
        rows.append([name, *values, *tag_free_values])
    return _encode_csv(rows)


def encode_translations_csv(test_set: EvaluationSet, hypotheses_by_system: Mapping[str, Sequence[str]]) -> bytes:
    """The references after the first are the last columns."""
    extra_headings = [f"reference {number}" for number in range(2, len(test_set.references[0]) + 1)]
    rows = [["source", "reference", *hypotheses_by_system, *extra_headings]]
    columns = test_set.sources, test_set.references, *hypotheses_by_system.values()
    for source, (reference, *extra_references), *hypotheses in zip(*columns, strict=True):
        rows.append([source, reference, *hypotheses, *extra_references])
    return _encode_csv(rows)


def _encode_csv(rows: Iterable[Sequence[object]]) -> bytes:
    stream = io.StringIO()
    writer = csv.writer(stream, quoting=csv.QUOTE_NONNUMERIC)
    for row in rows:
        writer.writerow([_escape_formula(cell) for cell in row])
    # Excel detects UTF-8 only by the byte order mark.
    return stream.getvalue().encode("utf-8-sig")


def _escape_formula(cell: object) -> object:
    """Prefix an apostrophe to text that a spreadsheet would evaluate as a formula (CSV injection)."""
    if isinstance(cell, str) and cell.startswith(_FORMULA_PREFIXES):
        return f"'{cell}"
    return cell
