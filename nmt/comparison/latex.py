"""The results as LaTeX tables in the style of the booktabs package."""

from collections.abc import Iterator
from operator import attrgetter

from nmt.comparison.formatting import SIGNIFICANCE_LEVEL
from nmt.comparison.results import COPIED_SOURCE, Comparison, Evaluation, SystemResult
from nmt.comparison.table import MISSING_VALUE, Column, describe_test_set, get_signatures, select_columns

_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "#$%&_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar\allowbreak{}",
        "±": r"$\pm$",
        "→": r"$\rightarrow$",
    }
)
_SIGNIFICANCE_MARK = r"$^\dagger$"


def format_latex_tables(comparison: Comparison, language_pair: str) -> str:
    """Return one `table*` environment per test set."""
    lines = [r"% Requires \usepackage{booktabs}."]
    for name, evaluation in comparison.test_sets.items():
        title = f"{language_pair}, {name}" if len(comparison.test_sets) > 1 else language_pair
        lines += _format_table(evaluation, title)
    return "\n".join(lines)


def escape_latex(text: str) -> str:
    return text.translate(_ESCAPES).replace("--", "-{}-{}")  # Consecutive hyphens would become a dash.


def _format_table(evaluation: Evaluation, title: str) -> list[str]:
    columns = [column for column in select_columns(evaluation) if column.is_in_latex]

    def format_row(name: str, result: SystemResult) -> str:
        return " & ".join([escape_latex(name), *(_format_cell(column, result) for column in columns)]) + r" \\"

    return [
        r"\begin{table*}",
        r"\centering\small",
        rf"\begin{{tabular}}{{l{'r' * len(columns)}}}",
        r"\toprule",
        " & ".join(["System", *(_format_heading(column.heading) for column in columns)]) + r" \\",
        r"\midrule",
        *(format_row(name, result) for name, result in evaluation.systems.items()),
        r"\midrule",
        format_row(COPIED_SOURCE, evaluation.copied_source),
        r"\bottomrule",
        r"\end{tabular}",
        rf"\caption{{{' '.join(_build_caption(evaluation, title))}}}",
        r"\end{table*}",
        "",
    ]


def _format_heading(heading: str) -> str:
    """Break a heading after its first word, which keeps the table narrow."""
    lines = [escape_latex(line) for line in heading.split(" ", 1)]
    return lines[0] if len(lines) == 1 else rf"\shortstack[r]{{{lines[0]}\\{lines[1]}}}"


def _format_cell(column: Column, result: SystemResult) -> str:
    text = column.format_cell(result)
    if text == MISSING_VALUE:
        return "--"
    p_value = attrgetter(column.p_value_field)(result) if column.p_value_field else None
    is_significant = p_value is not None and p_value < SIGNIFICANCE_LEVEL
    return escape_latex(text) + (rf"\rlap{{{_SIGNIFICANCE_MARK}}}" if is_significant else "")


def _build_caption(evaluation: Evaluation, title: str) -> Iterator[str]:
    yield escape_latex(" ".join([f"{title}:", *describe_test_set(evaluation)]))
    seed_counts = {len(result.bleu_by_seed) for result in evaluation.systems.values() if result.parameters}
    if counts := " or ".join(map(str, sorted(seed_counts - {1}))):
        yield escape_latex(f"Scores with ± are the mean and standard deviation over {counts} seeds.")
    if evaluation.baseline:
        yield (
            f"{_SIGNIFICANCE_MARK}Differs significantly from {escape_latex(evaluation.baseline)} "
            f"(paired bootstrap, $p < {SIGNIFICANCE_LEVEL}$)."
        )
    if seed_counts:
        yield "Training time is in [hours:]minutes:seconds."
    for label, signature in get_signatures(evaluation).items():
        yield escape_latex(f"{label}: {signature}.")
