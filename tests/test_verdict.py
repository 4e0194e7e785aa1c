"""The verdict and the tables of `nmt compare`, on external outputs and on given scores. No model is trained."""

import random
import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from conftest import get_corpus_path, write_config, write_lines
from test_comparison import run_sacrebleu

import nmt
from nmt.comparison.latex import escape_latex, format_latex_tables
from nmt.comparison.results import COPIED_SOURCE
from nmt.comparison.table import build_table_rows
from nmt.comparison.verdict import build_verdict
from nmt.file_io.lines import read_lines
from nmt.metrics import BootstrapResult


def compare_outputs(directory, pairs, hypotheses_by_system, *overrides):
    config_path = write_config(directory, [(f"a {index}", f"b {index}") for index in range(5)])
    source_path = write_lines(directory / "test.src", [source for source, _ in pairs])
    target_path = write_lines(directory / "test.tgt", [target for _, target in pairs])
    outputs = [
        f"outputs.{name}={write_lines(directory / f'{name}.txt', lines)}"
        for name, lines in hypotheses_by_system.items()
    ]
    test_set = f"data.test={{source: {source_path}, target: {target_path}}}"
    return nmt.compare(config_path, "systems={}", test_set, *outputs, *overrides)


def corrupt_words(lines, probability, seed=0):
    """Append a letter to random words, which costs much BLEU and little chrF++."""
    rng = random.Random(seed)
    return [" ".join(word + "x" * (rng.random() < probability) for word in line.split()) for line in lines]


@pytest.fixture(scope="module")
def pairs(synthetic_corpus):
    return synthetic_corpus["test"][:60]


@pytest.fixture(scope="module")
def references(pairs):
    return [target for _, target in pairs]


@pytest.fixture(scope="module")
def close_comparison(tmp_path_factory, pairs, references):
    directory = tmp_path_factory.mktemp("verdict")
    outputs = {"second_best": corrupt_words(references, 0.3, seed=1), "best": corrupt_words(references, 0.2)}
    return directory, compare_outputs(directory, pairs, outputs, "ter=true")


def test_verdict_agrees_with_table_and_sacrebleu_paired_test(close_comparison):
    directory, comparison = close_comparison
    paths = [directory / "second_best.txt", directory / "best.txt"]
    # With chrF, sacreBLEU's paired test cannot write JSON.
    options = "-m", "bleu", "chrf", "--chrf-word-order", "2", "--paired-bs", "--format", "text"
    command = [sys.executable, "-m", "sacrebleu", directory / "test.tgt", "-i", *paths, *options]
    stdout = subprocess.run(command, capture_output=True, encoding="utf-8", check=True).stdout
    expected_scores = re.findall(r"(\d+\.\d) \(\d", stdout)
    header, second_row, best_row, _ = build_table_rows(comparison)
    assert header[:4] == ["System", "BLEU", "chrF++", "TER"]
    assert second_row[1:3] + best_row[1:3] == expected_scores
    for column, p_value in zip((1, 2), re.findall(r"\(p = ([\d.]+)\)", stdout), strict=True):
        evidence = f"({best_row[column]} against {second_row[column]} for second_best, p = {float(p_value):.3f})"
        assert f"{header[column]} {evidence}" in comparison.verdict[0]
    assert (directory / "run/results.md").read_text().startswith(f"{comparison.verdict[0]}\n")


def test_copied_source_is_table_row_but_not_system(close_comparison):
    directory, comparison = close_comparison
    assert list(comparison.systems) == ["second_best", "best"]
    assert 0 < comparison.copied_source.chrf_plus_plus < 30
    for file_name in ("results.md", "results.csv", "results.tex", "report.html"):
        assert COPIED_SOURCE in (directory / "run" / file_name).read_text()


def test_latex_table_has_displayed_scores_and_escaped_names(close_comparison):
    _, comparison = close_comparison
    latex = format_latex_tables(comparison, "R&D to 100%")
    name, bleu, chrf_plus_plus, *_ = build_table_rows(comparison)[1]
    assert (name, latex.count(r"\toprule")) == ("second_best", 1)
    assert rf"second\_best & {bleu} & {chrf_plus_plus} & " in latex
    assert r"\caption{R\&D to 100\%: 60 test sentences." in latex and "|" not in latex
    assert escape_latex(r"\x{a--b}") == r"\textbackslash{}x\{a-{}-{}b\}"


def test_several_references_equal_sacrebleu(tmp_path, pairs, references):
    second_path = write_lines(tmp_path / "second.tgt", corrupt_words(references, 0.5, seed=2))
    override = f"data.test.target=[{tmp_path / 'test.tgt'}, {second_path}]"
    comparison = compare_outputs(tmp_path, pairs, {"other": corrupt_words(references, 0.3)}, override)
    expected = run_sacrebleu(tmp_path / "test.tgt", second_path, "-i", tmp_path / "other.txt")
    assert comparison.systems["other"].bleu == pytest.approx(expected["score"], abs=1e-5)
    assert comparison.signature == expected["signature"]
    # A later command reads both references from the output directory.
    assert nmt.compare(tmp_path / "config.yaml", "systems={}").systems == comparison.systems


def test_verdict_ignores_tags(tmp_path, pairs, references):
    tags = '<ahelp hid="a"><item type="b"><link href="c">%s</link></item></ahelp>'
    tagged_pairs = [(f"{source} {tags}", f"{target} {tags}") for source, target in pairs]
    outputs = {"tags-only": [f"nic {tags}"] * len(pairs), "text-only": corrupt_words(references, 0.1)}
    comparison = compare_outputs(tmp_path, tagged_pairs, outputs)
    tags_only, text_only = comparison.systems.values()
    assert tags_only.bleu > text_only.bleu and (tags_only.tag_f1, text_only.tag_f1) == (100, 0)
    assert comparison.winner == "text-only"
    assert comparison.verdict[0].startswith("On the text without tags: text-only wins")
    header, _, row, _ = build_table_rows(comparison)
    assert f"BLEU ({row[header.index('BLEU no tags')]} against" in comparison.verdict[0]


def test_constant_line_does_not_win_on_wixarika(tmp_path):
    directory = get_corpus_path("americasnlp/es-hch")
    sources, references = (list(read_lines(directory / f"dev.{code}.xz"))[:200] for code in ("es", "hch"))
    # The tokenizer of BLEU splits at the letter `+`, so frequent syllables match 4-grams.
    outputs = {"constant": ["m+k+ p+ta m+k+ 'ik+ p+ka m+ta"] * 200}
    outputs["misspelled"] = corrupt_words([line.replace("+", "i") for line in references], 1)
    comparison = compare_outputs(tmp_path, list(zip(sources, references, strict=True)), outputs)
    assert comparison.winner is None
    pattern = "constant leads significantly in BLEU.*misspelled leads significantly in chrF"
    assert re.search(pattern, " ".join(comparison.verdict))


def build_scores(**scores_by_system):
    """Each argument is (BLEU, chrF++, noise), where a score is a number or a list by seed."""
    rng = np.random.default_rng(0)
    scores = {"bleu": {}, "chrf++": {}}
    for name, (*values, noise) in ({COPIED_SOURCE: (3.3, 20.9, 0)} | scores_by_system).items():
        for metric, value in zip(scores, values, strict=True):
            run_scores = np.atleast_1d(value).tolist()
            scores[metric][name] = BootstrapResult(run_scores, rng.normal(np.mean(run_scores), noise, 1000))
    return scores


@pytest.mark.parametrize(
    ("scores_by_system", "expected_winner", "expected_patterns"),
    [
        ({"a": (90.14, 95, 0), "b": (89.56, 94, 0)}, "a", [r"^a wins, .* BLEU \(90.1 against 89.6 for b, p = 0.001\)"]),
        ({"a": (6.8, 25, 0), "b": (5, 34, 0)}, None, ["^No winner: a leads significantly in BLEU.*; b leads sig"]),
        ({"a": (30, 50, 0), "b": (20, 49.9, 1)}, None, [r"^No winner.* a leads in chrF.*, but not significantly\.$"]),
        ({"a": (30.04, 50, 0), "b": (29.96, 40, 0)}, None, ["^No winner: a and b tie at 30.0 BLEU; a leads"]),
        ({"a": ([30, 40], 50, 0), "b": ([20, 31], 40, 0)}, None, ["^No winner.*within the spread of the seeds"]),
        ({"a": (30, 50, 0), "b": (29, 49, 0), "c": (28, 48, 9)}, None, ["^No winner.* 28.0 for c"]),
        ({"a": (3.4, 21, 1), "b": (0, 1, 0)}, None, ["^No winner.*3.3 for the copied source", "^b does not beat"]),
        (
            {"a": (0.6, 15.4, 0), "b": (0.4, 12.4, 0)},
            None,
            [r"^No system beats the copied source \(3.3 BLEU and 20.9 chrF\+\+\), so", "^Among the systems, a leads"],
        ),
        ({"a": (5, 15.4, 0), "b": (0.4, 12.4, 0)}, None, ["^No system beats .* in both metrics", "^Among"]),
        (
            {"a": (9, 30, 0), "b": (4, 12, 0), "c": (4, 20.9, 0)},
            "a",
            ["^a wins", r"^b and c do not beat the copied source \(20.9 chrF\+\+\)\.$"],
        ),
        ({"a": (9, 10, 0)}, None, [r"^a scores 9.0 BLEU and 10.0 chrF\+\+ and does not beat the copied source"]),
        ({}, None, ["^No system has translated"]),
    ],
)
def test_winner_requires_decisive_lead_in_both_metrics(
    close_comparison, scores_by_system, expected_winner, expected_patterns
):
    results = dict.fromkeys(scores_by_system, close_comparison[1].copied_source)
    verdict = build_verdict(build_scores(**scores_by_system), results)
    assert verdict.winner == expected_winner
    for sentence, pattern in zip(verdict.sentences, expected_patterns, strict=True):
        assert re.search(pattern, sentence)


def test_verdict_states_only_unequal_costs_and_spread_over_seeds(close_comparison):
    scores = build_scores(bpe=(10, 30, 0), hybrid=(20, 40, 0))
    bpe = replace(close_comparison[1].copied_source, epochs=12, train_seconds=510, parameters=2_000_000)
    hybrid = replace(bpe, train_seconds=520, parameters=2_100_000)
    assert build_verdict(scores, {"bpe": bpe, "hybrid": hybrid}).sentences[1:] == [
        "Training ran for 12 epochs.",
        "With one seed per system, the variance of training is unknown.",
    ]
    seed_fields = {"bleu_by_seed": [1, 2, 3], "bleu_spread": 1.0, "chrf_plus_plus_spread": 0.24}
    hybrid = replace(bpe, epochs=6.54, train_seconds=1020, parameters=4_000_000, **seed_fields)
    assert build_verdict(scores, {"bpe": bpe, "hybrid": hybrid}).sentences[1:] == [
        "Epochs are unequal: bpe 12, hybrid 6.5.",
        "Training time is unequal: bpe 8:30, hybrid 17:00.",
        "Parameter counts are unequal: bpe 2.00M, hybrid 4.00M.",
        "The spread over seeds (standard deviation of BLEU and chrF++) is: "
        "bpe unknown (1 seed), hybrid 1.0 and 0.2 (3 seeds).",
    ]
