"""Tests of the metrics, `nmt compare` and `nmt demo`."""

import json
import math
import shutil
import subprocess
import sys

import pytest
from conftest import MAIN_TOKENIZER_TYPES, write_config, write_lines


def run_sacrebleu(*arguments):
    command = [sys.executable, "-m", "sacrebleu", *map(str, arguments), "--width", "6", "--format", "json"]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


def read_json(path):
    return json.loads(path.read_text())


def read_system_results(directory):
    return read_json(directory / "results.json")["systems"]


# Metrics


def test_scores_match_sacrebleu_cli(run_cli, demo):
    hypotheses_path = demo.directory / "word/test.hypotheses.txt"
    references_path = demo.directory / "test.cs"
    expected_bleu, expected_chrf = run_sacrebleu(references_path, "-i", hypotheses_path, "-m", "bleu", "chrf")
    score_output = json.loads(run_cli("score", hypotheses_path, references_path, "--json").stdout)
    assert score_output["signature"] == expected_bleu["signature"]
    for scores in (score_output, read_system_results(demo.directory)["word"]):
        assert scores["bleu"] == pytest.approx(expected_bleu["score"], abs=1e-5)
        assert scores["chrf"] == pytest.approx(expected_chrf["score"], abs=1e-5)


def test_p_value_matches_sacrebleu_cli(demo):
    hypotheses_paths = [demo.directory / name / "test.hypotheses.txt" for name in ("bpe", "hybrid")]
    _, expected = run_sacrebleu(demo.directory / "test.cs", "-i", *hypotheses_paths, "--paired-bs")
    assert read_system_results(demo.directory)["hybrid"]["p_value"] == pytest.approx(expected["BLEU"]["p_value"])


# nmt demo


def test_demo_trains_all_systems_for_equal_epochs(demo):
    results = read_system_results(demo.directory)
    assert list(results) == MAIN_TOKENIZER_TYPES
    assert len({result["epochs"] for result in results.values()}) == 1


def test_demo_hybrid_outperforms_word_model_on_unseen_words(demo):
    results = read_system_results(demo.directory)
    assert results["hybrid"]["unseen_f1"] > results["word"]["unseen_f1"] + 10


def test_demo_prints_table_examples_and_next_steps(demo):
    for fragment in ("Unseen F1", "tok:13a", "reference  ", "synthetic", "nmt translate"):
        assert fragment in demo.stdout


def test_demo_test_set_has_unseen_numbers_names_and_word_forms(synthetic_corpus):
    def collect_target_words(split):
        return {word.strip(".") for _, target in synthetic_corpus[split] for word in target.split()}

    unseen_words = collect_target_words("test") - collect_target_words("train")
    for predicate in (str.isdigit, str.istitle, str.islower):
        assert sum(map(predicate, unseen_words)) > 10


def test_demo_reuses_finished_runs(run_cli, demo, tmp_path):
    demo_copy = shutil.copytree(demo.directory, tmp_path / "demo")
    assert run_cli("demo", demo_copy).stderr.count("already trained") == 3


def test_demo_does_not_overwrite_user_file(run_cli, tmp_path):
    user_file = write_lines(tmp_path / "train.cs", ["user content"])
    run_cli("demo", tmp_path).assert_user_error(user_file)
    assert list(tmp_path.iterdir()) == [user_file]


# nmt compare


def test_compare_trains_each_system_per_seed_and_selects_best_bpe_baseline(run_cli, tmp_path, synthetic_corpus):
    settings = """\
seeds: 2
systems:
  word:
  small-vocabulary: {units: bpe, vocabulary_size: 16}
  bpe: {model: {hidden: 24}}
"""
    config_path = write_config(tmp_path, synthetic_corpus["train"][:200], settings)
    cli_result = run_cli("compare", config_path, "train.learning_rate=0.03")
    comparison = read_json(tmp_path / "run/results.json")
    results = comparison["systems"]
    assert list(results) == ["word", "small-vocabulary", "bpe"]
    assert comparison["baseline"] == max(["small-vocabulary", "bpe"], key=lambda name: results[name]["dev_score"])

    first_bleu, second_bleu = results["word"]["bleu_by_seed"]
    assert first_bleu != second_bleu
    assert results["word"]["bleu"] == pytest.approx((first_bleu + second_bleu) / 2)
    assert results["word"]["bleu_spread"] == pytest.approx(abs(first_bleu - second_bleu) / math.sqrt(2))
    assert " ±" in cli_result.stdout and "Dev chrF++ (beam)" in cli_result.stdout

    for directory_name, expected_hidden_size in (("small-vocabulary", 16), ("bpe", 24), ("bpe.seed2", 24)):
        metadata = read_json(tmp_path / "run" / directory_name / "model.json")
        assert metadata["architecture"]["hidden"] == expected_hidden_size


def test_compare_holds_out_test_set_and_needs_no_baseline(run_cli, config, tmp_path):
    assert run_cli("compare", config, "systems=[word]").exit_code == 0
    assert len((tmp_path / "run/test.sources.txt").read_text().splitlines()) == 6
    assert read_system_results(tmp_path / "run")["word"]["p_value"] is None


def test_compare_checks_all_output_directories_before_training(run_cli, demo, tmp_path):
    shutil.copytree(demo.directory / "word", tmp_path / "word")
    overrides = [f"output={tmp_path}", "systems=[bpe, word]", "train.epochs=1"]
    run_cli("compare", demo.directory / "config.yaml", *overrides).assert_user_error("train.epochs was 8")
    assert not (tmp_path / "bpe").exists()


@pytest.mark.parametrize(
    "file_name", ["results.json", "results.tex", "translations.csv", "report.html", "test.sources.txt"]
)
def test_compare_does_not_overwrite_user_file(run_cli, config, tmp_path, file_name):
    user_file = write_lines(tmp_path / file_name, ["user content"])
    run_cli("compare", config, f"output={tmp_path}").assert_user_error(user_file)
    assert user_file.read_text() == "user content\n"
    assert not (tmp_path / "word").exists()


def test_compare_rejects_misleading_system_name(run_cli, config):
    run_cli("compare", config, "systems={bpe-2k: {vocabulary_size: 2000}}").assert_user_error("bpe-2k", "units: bpe")


def test_compare_rejects_external_output_with_wrong_line_count(run_cli, config, tmp_path):
    output_path = write_lines(tmp_path / "other.txt", ["a"])
    run_cli("compare", config, f"outputs.other={output_path}").assert_user_error(output_path, "1 lines")


@pytest.fixture
def overlap_comparison_directory(run_cli, tmp_path):
    """Evaluate the references themselves, with the 18 training pairs as the test set."""
    config_path = write_config(tmp_path, [(f"a b {letter}", f"x y {letter}") for letter in "cdefghijklmnopqrst"])
    train_files = f"{{source: {tmp_path / 'train.src'}, target: {tmp_path / 'train.tgt'}}}"
    overrides = [f"data.test={train_files}", f"data.dev={train_files}", f"outputs.oracle={tmp_path / 'train.tgt'}"]
    assert run_cli("compare", config_path, "systems={}", *overrides).exit_code == 0
    return tmp_path / "run"


def test_results_report_train_test_overlap(overlap_comparison_directory):
    for file_name in ("results.md", "report.html"):
        assert "training set also contains 18" in (overlap_comparison_directory / file_name).read_text()


def test_results_merge_small_frequency_buckets(overlap_comparison_directory):
    assert read_system_results(overlap_comparison_directory)["oracle"]["f1_by_frequency"] == {"1–99": 100}
