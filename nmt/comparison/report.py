"""The report on one test set: a self-contained HTML page."""

from collections.abc import Callable, Mapping

from nmt.comparison.charts import Bar, Interval, assign_colors, render_bar_chart, render_interval_chart
from nmt.comparison.figures import Figure, build_bucket_figures, build_learning_curve_figures
from nmt.comparison.formatting import format_parameter_count
from nmt.comparison.layout import get_report_files
from nmt.comparison.results import COPIED_SOURCE, Comparison, Evaluation, SystemResult
from nmt.comparison.runs import DecodedSystem, SystemOutput
from nmt.comparison.sentence_browser import build_example_data
from nmt.comparison.table import build_footnotes, build_table_rows
from nmt.config.schema import SelectionMetric
from nmt.data.corpus import EvaluationSet
from nmt.inference import DEFAULT_BEAM_SIZE
from nmt.log import format_duration
from nmt.web import render_template

_COPIED_SOURCE_COLOR = "currentColor"


def render_report(
    comparison: Comparison,
    test_set_name: str,
    language_pair: str,
    test_set: EvaluationSet,
    outputs: Mapping[str, SystemOutput],
    systems: Mapping[str, DecodedSystem],
) -> str:
    """Return the page. Its translations and learning curves are those of each system's first seed."""
    evaluation = comparison.test_sets[test_set_name]
    report_files = get_report_files(list(comparison.test_sets))
    # A system has the same color on every page.
    all_names = dict.fromkeys(name for item in comparison.test_sets.values() for name in item.systems)
    colors = assign_colors(list(all_names)) | {COPIED_SOURCE: _COPIED_SOURCE_COLOR}
    header_row, *system_rows = build_table_rows(evaluation)
    translations = {name: output.translations for name, output in outputs.items()}
    return render_template(
        "report.html",
        language_pair=language_pair,
        test_set_name=test_set_name,
        report_files=report_files,
        verdict=evaluation.verdict,
        system_names=list(evaluation.systems),
        header_row=header_row,
        system_rows=system_rows,
        footnotes=build_footnotes(evaluation),
        colors=colors,
        sections=_build_sections(evaluation, systems, colors),
        example_data=build_example_data(translations, test_set.pairs),
        seed_count=max((len(output.hypotheses_by_seed) for output in outputs.values()), default=1),
        translations_file=report_files[test_set_name].translations_csv,
    )


def _build_sections(
    evaluation: Evaluation, systems: Mapping[str, DecodedSystem], colors: Mapping[str, str]
) -> dict[str, list[Figure]]:
    """Return the report's figures by section heading."""
    caption = "With 95% bootstrap confidence intervals, which can overlap even if a paired test is significant."
    suffix = " without tags" if evaluation.has_tags else ""
    sections = {
        "Scores": [
            Figure(f"BLEU{suffix}", caption, _plot_intervals(evaluation.rows, "bleu", colors)),
            Figure(f"chrF++{suffix}", caption, _plot_intervals(evaluation.rows, "chrf_plus_plus", colors)),
        ],
        "Analysis": build_bucket_figures(evaluation.rows, colors),
    }
    if not systems:
        return sections

    def plot_bars(field_name: str, format_value: Callable[[float], str]) -> str:
        values = {name: getattr(evaluation.systems[name], field_name) for name in systems}
        return render_bar_chart({name: Bar(value, format_value(value)) for name, value in values.items()}, colors)

    validations = {name: _get_validations(decoded, evaluation.metric) for name, decoded in systems.items()}
    sections["Learning curves"] = build_learning_curve_figures(validations, colors, evaluation.metric)
    speed_caption = f"Test sentences per second, with beam size {DEFAULT_BEAM_SIZE}."
    sections["Speed and size"] = [
        Figure("Training time", "Including validation.", plot_bars("train_seconds", format_duration)),
        Figure("Translation speed", speed_caption, plot_bars("sentences_per_second", "{:.0f}".format)),
        Figure("Model size", "Number of parameters.", plot_bars("parameters", format_parameter_count)),
    ]
    return sections


def _get_validations(decoded: DecodedSystem, metric: SelectionMetric) -> list[dict[str, object]]:
    """Return the first seed's validations. Their `score` is omitted if it is in another metric than `metric`."""
    summary = decoded.system.summaries[0]
    omitted_key = None if summary.metric == metric else "score"
    return [{key: value for key, value in entry.items() if key != omitted_key} for entry in summary.validations]


def _plot_intervals(results: Mapping[str, SystemResult], field_name: str, colors: Mapping[str, str]) -> str:
    intervals = {}
    for name, result in results.items():
        low, high = getattr(result.without_tags, f"{field_name}_interval")
        intervals[name] = Interval(low, getattr(result.without_tags, field_name), high)
    return render_interval_chart(intervals, colors)
