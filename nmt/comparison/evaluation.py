"""Evaluating the systems on a test set: scores, paired significance tests and training statistics."""

from collections.abc import Mapping, Sequence
from statistics import fmean, stdev

from nmt.comparison.analysis import BucketAnalyzer
from nmt.comparison.results import COPIED_SOURCE, Evaluation, SystemResult, TextResult, TrainingResult
from nmt.comparison.runs import DecodedSystem, SystemOutput
from nmt.comparison.verdict import VERDICT_METRICS, build_verdict
from nmt.config.schema import Config, SelectionMetric
from nmt.data.corpus import Corpus
from nmt.metrics import BootstrapResult, MetricName, Scorer, TextScores

_RESAMPLED_METRICS: tuple[MetricName, ...] = "bleu", "chrf", "chrf++"

type _Bootstraps = dict[MetricName, dict[str, BootstrapResult]]
"""Resampled scores by metric and system name."""


def evaluate_test_set(
    test_set_name: str,
    outputs: Mapping[str, SystemOutput],
    decoded_systems: Mapping[str, DecodedSystem],
    corpus: Corpus,
    config: Config,
) -> Evaluation:
    """Evaluate `outputs`, which include those of `decoded_systems`, and the copied source."""
    test_set = corpus.test_sets[test_set_name]
    scorer = Scorer(test_set.references)
    analyzer = BucketAnalyzer(corpus.train, test_set.pairs)
    training_results = {
        name: _summarize_training(system, test_set_name, config.metric) for name, system in decoded_systems.items()
    }
    bpe_names = [name for name, system in decoded_systems.items() if system.tokenizer_type == "bpe"]
    baseline = max(bpe_names, key=lambda name: training_results[name].dev_score or 0, default=None)

    hypotheses_by_system = {name: output.hypotheses_by_seed for name, output in outputs.items()}
    hypotheses_by_system[COPIED_SOURCE] = [test_set.sources]
    bootstraps = _resample(scorer, hypotheses_by_system, tag_free=False)
    tag_free_bootstraps = _resample(scorer, hypotheses_by_system, tag_free=True) if scorer.has_tags else bootstraps

    results = {}
    for name, hypotheses_by_seed in hypotheses_by_system.items():
        scores = [scorer.compute_scores(hypotheses, config.ter) for hypotheses in hypotheses_by_seed]
        tag_free_result = None
        if tag_free_scores := [seed_scores.tag_free for seed_scores in scores if seed_scores.tag_free]:
            tag_free_result = _summarize_scores(name, tag_free_scores, tag_free_bootstraps, baseline)
        results[name] = SystemResult(
            **vars(_summarize_scores(name, scores, bootstraps, baseline)),
            **vars(training_results.get(name, TrainingResult())),
            tag_free=tag_free_result,
            tag_f1=_compute_optional_mean([seed_scores.tag_f1 for seed_scores in scores]),
            rare_f1=analyzer.compute_rare_f1(hypotheses_by_seed),
            unseen_f1=analyzer.compute_unseen_f1(hypotheses_by_seed),
            f1_by_frequency=analyzer.compute_f1_by_frequency(hypotheses_by_seed),
            word_counts_by_frequency=analyzer.word_counts_by_frequency,
            bleu_by_length=analyzer.compute_bleu_by_length(hypotheses_by_seed),
        )

    copied_source = results.pop(COPIED_SOURCE)
    verdict = build_verdict({metric: tag_free_bootstraps[metric] for metric in VERDICT_METRICS}, results)
    bleu_ranking = sorted((bootstraps["bleu"][name] for name in results), key=lambda bleu: bleu.mean, reverse=True)
    return Evaluation(
        verdict=verdict.sentences,
        winner=verdict.winner,
        systems=results,
        copied_source=copied_source,
        metric=config.metric,
        baseline=baseline,
        winner_p_value=bleu_ranking[0].compute_p_value(bleu_ranking[1]) if len(bleu_ranking) > 1 else None,
        signature=scorer.get_signature("bleu"),
        chrf_signature=scorer.get_signature("chrf"),
        chrf_plus_plus_signature=scorer.get_signature("chrf++"),
        ter_signature=scorer.get_signature("ter") if config.ter else None,
        test_sentences=len(test_set.sources),
        test_sentences_in_train=corpus.count_overlap(test_set.sources),
    )


def _resample(scorer: Scorer, hypotheses_by_system: Mapping[str, list[list[str]]], tag_free: bool) -> _Bootstraps:
    return {
        metric: {
            name: scorer.compute_bootstrap(hypotheses_by_seed, metric, tag_free)
            for name, hypotheses_by_seed in hypotheses_by_system.items()
        }
        for metric in _RESAMPLED_METRICS
    }


def _summarize_scores(
    name: str, scores_by_seed: Sequence[TextScores], bootstraps: _Bootstraps, baseline: str | None
) -> TextResult:
    def compute_p_value(metric: MetricName) -> float | None:
        if baseline is None or baseline == name:
            return None
        return bootstraps[metric][name].compute_p_value(bootstraps[metric][baseline])

    bleu, chrf, chrf_plus_plus = (bootstraps[metric][name] for metric in _RESAMPLED_METRICS)
    has_several_seeds = len(scores_by_seed) > 1
    return TextResult(
        bleu=bleu.mean,
        chrf=chrf.mean,
        chrf_plus_plus=chrf_plus_plus.mean,
        ter=_compute_optional_mean([scores.ter for scores in scores_by_seed]),
        length_ratio=fmean(scores.length_ratio for scores in scores_by_seed),
        p_value=compute_p_value("bleu"),
        chrf_plus_plus_p_value=compute_p_value("chrf++"),
        bleu_interval=bleu.confidence_interval,
        chrf_interval=chrf.confidence_interval,
        chrf_plus_plus_interval=chrf_plus_plus.confidence_interval,
        bleu_by_seed=bleu.run_scores,
        chrf_plus_plus_by_seed=chrf_plus_plus.run_scores,
        bleu_spread=stdev(bleu.run_scores) if has_several_seeds else None,
        chrf_plus_plus_spread=stdev(chrf_plus_plus.run_scores) if has_several_seeds else None,
    )


def _summarize_training(decoded: DecodedSystem, test_set_name: str, metric: SelectionMetric) -> TrainingResult:
    corpus, summaries = decoded.system.corpus, decoded.system.summaries
    dev_scorer = Scorer([reference for _, reference in corpus.dev])
    dev_hypotheses = decoded.dev_hypotheses_by_seed
    return TrainingResult(
        dev_bleu=fmean(map(dev_scorer.compute_bleu, dev_hypotheses)),
        dev_score=fmean(dev_scorer.compute_tag_free_score(hypotheses, metric) for hypotheses in dev_hypotheses),
        parameters=summaries[0].parameters,
        epochs=fmean(summary.epochs for summary in summaries),
        warm_restart_epochs_by_seed=[summary.warm_restart_epochs for summary in summaries],
        train_seconds=fmean(summary.train_seconds for summary in summaries),
        sentences_per_second=decoded.output_by_test_set[test_set_name].sentences_per_second,
        train_pairs=len(corpus.train),
        train_sha256=corpus.train.digest,
        dev_sentences_in_train=corpus.count_overlap([source for source, _ in corpus.dev]),
        test_sentences_in_train=corpus.count_overlap(corpus.test_sets[test_set_name].sources),
    )


def _compute_optional_mean(values: Sequence[float | None]) -> float | None:
    present_values = [value for value in values if value is not None]
    return fmean(present_values) if present_values else None
