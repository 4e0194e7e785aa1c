"""The results table of a test set with its footnotes, and its form as aligned plain text that is valid Markdown."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from operator import attrgetter

from nmt.comparison.analysis import RARE_WORD_THRESHOLD
from nmt.comparison.formatting import SIGNIFICANCE_LEVEL, format_p_value, format_parameter_count, format_score
from nmt.comparison.results import Comparison, Evaluation, SystemResult
from nmt.inference import DEFAULT_BEAM_SIZE
from nmt.log import format_count, format_duration
from nmt.metrics import METRIC_LABELS

MISSING_VALUE = "-"


@dataclass(frozen=True)
class Column:
    heading: str
    value_field: str
    """The dotted name of an attribute of `SystemResult`, as are the other fields."""
    format_value: Callable[[float], str] = format_score
    spread_field: str | None = None
    p_value_field: str | None = None
    is_in_latex: bool = True

    def format_cell(self, result: SystemResult) -> str:
        value = attrgetter(self.value_field)(result)
        if value is None:
            return MISSING_VALUE
        spread = attrgetter(self.spread_field)(result) if self.spread_field else None
        return self.format_value(value) + ("" if spread is None else f" ±{self.format_value(spread)}")


def select_columns(evaluation: Evaluation) -> list[Column]:
    """Return the columns for which some row has a value."""
    columns = _build_score_columns("", "")
    if evaluation.has_tags:
        columns += _build_score_columns(" no tags", "tag_free.")
    columns += [
        Column("TER", "ter"),
        Column("Tag F1", "tag_f1"),
        Column("Length ratio", "length_ratio", "{:.2f}".format),
        Column("p BLEU", "without_tags.p_value", format_p_value, is_in_latex=False),
        Column("p chrF++", "without_tags.chrf_plus_plus_p_value", format_p_value, is_in_latex=False),
        Column("Rare F1", "rare_f1", is_in_latex=False),
        Column("Unseen F1", "unseen_f1", is_in_latex=False),
        Column(f"Dev {METRIC_LABELS[evaluation.metric]} (beam)", "dev_score", is_in_latex=False),
        Column("Parameters", "parameters", format_parameter_count),
        Column("Training", "train_seconds", format_duration),
        Column("Sent/s", "sentences_per_second", "{:.0f}".format, is_in_latex=False),
    ]
    results = evaluation.rows.values()
    return [column for column in columns if any(column.format_cell(result) != MISSING_VALUE for result in results)]


def build_table_rows(evaluation: Evaluation) -> list[list[str]]:
    """Return a header row, one row per system, and the row of the copied source."""
    columns = select_columns(evaluation)
    rows = [[name, *(column.format_cell(result) for column in columns)] for name, result in evaluation.rows.items()]
    return [["System", *(column.heading for column in columns)], *rows]


def build_footnotes(evaluation: Evaluation) -> list[str]:
    """Return footnotes on the test set, the columns and the signatures."""
    return [
        " ".join(describe_test_set(evaluation)),
        " ".join(_describe_columns(evaluation)),
        *(f"{label} signature: {signature}" for label, signature in get_signatures(evaluation).items()),
    ]


def describe_test_set(evaluation: Evaluation) -> Iterator[str]:
    """Yield sentences on the size of the test set and on its overlap with each training set."""
    yield f"{format_count(evaluation.test_sentences, 'test sentence')}."
    overlap_counts = {
        name: result.test_sentences_in_train
        for name, result in evaluation.systems.items()
        if result.test_sentences_in_train is not None
    }
    distinct_counts = set(overlap_counts.values()) or {evaluation.test_sentences_in_train}
    if len(distinct_counts) > 1:
        counts = ", ".join(f"{name} {count:,}" for name, count in overlap_counts.items())
        yield f"The training sets also contain some of them, which inflates the scores: {counts}."
    elif overlap_count := distinct_counts.pop():
        yield f"The training set also contains {overlap_count:,} of them, which inflates the scores."


def get_signatures(evaluation: Evaluation) -> dict[str, str]:
    """Return the sacreBLEU signatures of the table's metrics, by label."""
    signatures = {"BLEU": evaluation.signature, "chrF++": evaluation.chrf_plus_plus_signature}
    return signatures | ({"TER": evaluation.ter_signature} if evaluation.ter_signature else {})


def format_results(comparison: Comparison) -> str:
    """Return the verdict, the table and the footnotes of each test set, under its name if there are several."""
    blocks = []
    for name, evaluation in comparison.test_sets.items():
        if len(comparison.test_sets) > 1:
            blocks.append(f"## {name}")
        blocks.append("\n".join(evaluation.verdict))
        blocks.append(_format_markdown_table(build_table_rows(evaluation)))
        blocks.append("\n".join(build_footnotes(evaluation)))
    return "\n\n".join(blocks)


def _build_score_columns(heading_suffix: str, field_prefix: str) -> list[Column]:
    return [
        Column(
            heading + heading_suffix,
            field_prefix + field_name,
            spread_field=f"{field_prefix}{field_name}_spread",
            p_value_field=field_prefix + p_value_field,
        )
        for heading, field_name, p_value_field in (
            ("BLEU", "bleu", "p_value"),
            ("chrF++", "chrf_plus_plus", "chrf_plus_plus_p_value"),
        )
    ]


def _describe_columns(evaluation: Evaluation) -> Iterator[str]:
    results = evaluation.systems.values()
    if evaluation.has_tags:
        yield "The verdict, the p-values, the word F1 and the dev score are for the text without tags."
    if any(result.bleu_spread is not None for result in results):
        yield "Scores are means over seeds, ± their standard deviation."
    if evaluation.baseline:
        yield f"p: paired bootstrap against {evaluation.baseline}, at significance level {SIGNIFICANCE_LEVEL}."
    if any(result.dev_score is not None for result in results):
        yield f"Dev: beam size {DEFAULT_BEAM_SIZE}; the training log has greedy scores."
    yield f"Rare words occur fewer than {RARE_WORD_THRESHOLD} times in data.train, unseen words never."


def _format_markdown_table(rows: list[list[str]]) -> str:
    """System names are left-aligned and values right-aligned."""
    name_width, *value_widths = [max(map(len, cells)) for cells in zip(*rows, strict=True)]
    delimiter_row = ["-" * name_width] + [":".rjust(width, "-") for width in value_widths]
    lines = []
    for name, *values in [rows[0], delimiter_row, *rows[1:]]:
        cells = [name.ljust(name_width)]
        cells += [value.rjust(width) for value, width in zip(values, value_widths, strict=True)]
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)
