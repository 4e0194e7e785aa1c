"""The verdict on a test set: a winner or the reason that there is none, followed by what qualifies the comparison.

Scores are compared as the table displays them, so that the verdict never contradicts it.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from nmt.comparison.formatting import SIGNIFICANCE_LEVEL, format_p_value, format_parameter_count, format_score
from nmt.comparison.results import COPIED_SOURCE, SystemResult
from nmt.log import format_count, format_duration
from nmt.metrics import METRIC_LABELS, BootstrapResult, MetricName

VERDICT_METRICS: tuple[MetricName, ...] = "bleu", "chrf++"
_MAX_EQUAL_COST_RATIO = 1.1
"""Training times and parameter counts within this ratio count as equal."""

type ScoresByMetric = Mapping[MetricName, Mapping[str, BootstrapResult]]
"""For each of `VERDICT_METRICS`, the tag-free scores of the systems and of `COPIED_SOURCE`."""


class Verdict(NamedTuple):
    winner: str | None
    sentences: list[str]


@dataclass(frozen=True)
class _Lead:
    """The lead of the system with the highest score in `metric` over one other row."""

    metric: MetricName
    leader: str
    runner_up: str
    scores: Mapping[str, BootstrapResult]

    @property
    def is_tie(self) -> bool:
        return not _is_higher(self.scores[self.leader], self.scores[self.runner_up])

    @property
    def p_value(self) -> float:
        return self.scores[self.leader].compute_p_value(self.scores[self.runner_up])

    @property
    def is_decisive(self) -> bool:
        # The bootstrap measures only the sampling variance of the test set. The seeds show the variance of training.
        seed_ranges_overlap = min(self.scores[self.leader].run_scores) <= max(self.scores[self.runner_up].run_scores)
        return not self.is_tie and self.p_value < SIGNIFICANCE_LEVEL and not seed_ranges_overlap

    def format_evidence(self) -> str:
        score, other_score = (format_score(self.scores[name].mean) for name in (self.leader, self.runner_up))
        runner_up = f"the {COPIED_SOURCE}" if self.runner_up == COPIED_SOURCE else self.runner_up
        p_value = format_p_value(self.p_value)
        return f"{METRIC_LABELS[self.metric]} ({score} against {other_score} for {runner_up}, p = {p_value})"

    def format_clause(self) -> str:
        if self.is_tie:
            score = format_score(self.scores[self.leader].mean)
            return f"{self.leader} and {self.runner_up} tie at {score} {METRIC_LABELS[self.metric]}"
        if self.is_decisive:
            return f"{self.leader} leads significantly in {self.format_evidence()}"
        qualification = "within the spread of the seeds" if self.p_value < SIGNIFICANCE_LEVEL else "not significantly"
        return f"{self.leader} leads in {self.format_evidence()}, but {qualification}"


def build_verdict(scores: ScoresByMetric, results: Mapping[str, SystemResult]) -> Verdict:
    """A system wins if it has a decisive lead over every other row in both metrics."""
    winner, sentences = _rank_systems(scores, list(results))
    if any(result.tag_free for result in results.values()):
        sentences[0] = f"On the text without tags: {sentences[0]}"
    trained_results = {name: result for name, result in results.items() if result.parameters is not None}
    if trained_results:
        sentences += [*_describe_training(trained_results), _describe_seeds(trained_results)]
    return Verdict(winner, [f"{sentence}." for sentence in sentences])


def _rank_systems(scores: ScoresByMetric, names: list[str]) -> tuple[str | None, list[str]]:
    """Return the winner, and sentences on the leads and on the copied source."""
    failed_metrics = {
        name: tuple(metric for metric, rows in scores.items() if not _is_higher(rows[name], rows[COPIED_SOURCE]))
        for name in names
    }
    copied_scores = _format_scores(scores, COPIED_SOURCE, scores)
    if not names:
        return None, [f"No system has translated this test set; the {COPIED_SOURCE} scores {copied_scores}"]
    if len(names) == 1:
        relation = "does not beat" if failed_metrics[names[0]] else "beats"
        system_scores = _format_scores(scores, names[0], scores)
        return None, [f"{names[0]} scores {system_scores} and {relation} the {COPIED_SOURCE} ({copied_scores})"]

    if all(failed_metrics.values()):
        leads = [_find_weakest_lead(metric, rows, names, names) for metric, rows in scores.items()]
        is_above_in_one_metric = any(len(metrics) < len(scores) for metrics in failed_metrics.values())
        scope = " in both metrics" if is_above_in_one_metric else ""
        return None, [
            f"No system beats the {COPIED_SOURCE} ({copied_scores}){scope}, so there is no winner",
            f"Among the systems, {'; '.join(lead.format_clause() for lead in leads)}",
        ]

    leads = [_find_weakest_lead(metric, rows, names, [*names, COPIED_SOURCE]) for metric, rows in scores.items()]
    winner = None
    if len({lead.leader for lead in leads}) == 1 and all(lead.is_decisive for lead in leads):
        winner = leads[0].leader
        headline = f"{winner} wins, with a significant lead in {' and in '.join(map(_Lead.format_evidence, leads))}"
    else:
        headline = f"No winner: {'; '.join(lead.format_clause() for lead in leads)}"
    return winner, [headline, *_describe_failures(scores, failed_metrics)]


def _find_weakest_lead(
    metric: MetricName, scores: Mapping[str, BootstrapResult], system_names: list[str], row_names: list[str]
) -> _Lead:
    """Return the lead over the second-best system, unless that one is decisive and the lead over another row is not."""
    leader = max(system_names, key=lambda name: scores[name].mean)
    leads = [_Lead(metric, leader, name, scores) for name in row_names if name != leader]
    return min(
        leads, key=lambda lead: (lead.is_decisive, lead.runner_up == COPIED_SOURCE, -scores[lead.runner_up].mean)
    )


def _describe_failures(scores: ScoresByMetric, failed_metrics: Mapping[str, tuple[MetricName, ...]]) -> Iterator[str]:
    """Yield a sentence for each group of systems that do not beat the copied source in the same metrics."""
    names_by_metrics = defaultdict(list)
    for name, metrics in failed_metrics.items():
        if metrics:
            names_by_metrics[metrics].append(name)
    for metrics, names in names_by_metrics.items():
        verb = "does" if len(names) == 1 else "do"
        copied_scores = _format_scores(scores, COPIED_SOURCE, metrics)
        yield f"{_join_with_and(names)} {verb} not beat the {COPIED_SOURCE} ({copied_scores})"


def _describe_training(results: Mapping[str, SystemResult]) -> Iterator[str]:
    """Yield sentences on the epochs and warm restarts, and on the time, parameters and data if they are unequal."""

    def format_values(field_name: str, format_value: Callable[[float], str]) -> str:
        return ", ".join(f"{name} {format_value(getattr(result, field_name))}" for name, result in results.items())

    epoch_counts = {round(result.epochs or 0, 1) for result in results.values()}
    if len(epoch_counts) == 1:
        yield f"Training ran for {format_count(epoch_counts.pop(), 'epoch')}"
    else:
        yield f"Epochs are unequal: {format_values('epochs', lambda epochs: f'{round(epochs, 1):g}')}"
    restarted_runs = []
    for name, result in results.items():
        restarts_by_seed = result.warm_restart_epochs_by_seed or []
        if run_count := sum(map(bool, restarts_by_seed)):
            has_other_runs = run_count < len(restarts_by_seed)
            restarted_runs.append(f"{name} ({run_count} of {len(restarts_by_seed)} seeds)" if has_other_runs else name)
    if restarted_runs:
        yield f"A warm restart extended the training of {_join_with_and(restarted_runs)}"
    for field_name, subject, format_value in (
        ("train_seconds", "Training time is", format_duration),
        ("parameters", "Parameter counts are", format_parameter_count),
    ):
        values = [getattr(result, field_name) for result in results.values()]
        if max(values) > _MAX_EQUAL_COST_RATIO * min(values) and len(set(map(format_value, values))) > 1:
            yield f"{subject} unequal: {format_values(field_name, format_value)}"
    if len({result.train_sha256 for result in results.values()}) > 1:
        yield f"The training data differ: {format_values('train_pairs', lambda count: format_count(count, 'pair'))}"
    if len({result.test_sentences_in_train for result in results.values()}) > 1:
        counts = format_values("test_sentences_in_train", "{:,}".format)
        yield f"The comparison is unfair, since the systems trained on unequal numbers of test sentences: {counts}"


def _describe_seeds(results: Mapping[str, SystemResult]) -> str:
    if all(result.bleu_spread is None for result in results.values()):
        return "With one seed per system, the variance of training is unknown"
    spreads = []
    for name, result in results.items():
        scores = result.without_tags
        if scores.bleu_spread is None or scores.chrf_plus_plus_spread is None:
            spreads.append(f"{name} unknown (1 seed)")
        else:
            values = f"{format_score(scores.bleu_spread)} and {format_score(scores.chrf_plus_plus_spread)}"
            spreads.append(f"{name} {values} ({len(scores.bleu_by_seed)} seeds)")
    return f"The spread over seeds (standard deviation of BLEU and chrF++) is: {', '.join(spreads)}"


def _is_higher(result: BootstrapResult, other_result: BootstrapResult) -> bool:
    return float(format_score(result.mean)) > float(format_score(other_result.mean))


def _format_scores(scores: ScoresByMetric, name: str, metrics: Iterable[MetricName]) -> str:
    return _join_with_and([f"{format_score(scores[metric][name].mean)} {METRIC_LABELS[metric]}" for metric in metrics])


def _join_with_and(items: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))
