"""Later commands on a comparison: adding systems, seeds, outputs, data and test sets, and rerunning it."""

import json
import shutil
from functools import partial
from pathlib import Path

import pytest
from conftest import write_config, write_lines
from test_training import interrupt_at_step, read_summary

import nmt
from nmt.comparison import compare
from nmt.comparison.inputs import load_inputs
from nmt.config.loader import load_config
from nmt.config.writer import COMPARISON_CONFIG_FILE
from nmt.data.monolingual import MAX_LINES_PER_PAIR
from nmt.inference.translator import Translator

TEST_SENTENCE_COUNT = 3


def write_pairs(path, pairs):
    return write_lines(path, map("\t".join, pairs))


def read_results(directory):
    return json.loads((directory / "run/results.json").read_text())


def get_seed_counts(results):
    return {name: len(result["bleu_by_seed"]) for name, result in results["systems"].items()}


@pytest.fixture(scope="module")
def original_directory(tmp_path_factory, synthetic_corpus):
    """A comparison of two seeds of `word` and the output `other`, none of which the config file lists."""
    directory = tmp_path_factory.mktemp("accumulation")
    config_path = write_config(directory, synthetic_corpus["train"][:30], "systems: {}")
    test_path = write_pairs(directory / "test.tsv", synthetic_corpus["test"][:TEST_SENTENCE_COUNT])
    output_path = write_lines(directory / "other.txt", ["Liška."] * TEST_SENTENCE_COUNT)
    overrides = "systems=[word]", "seeds=2", "train.dropout=0.1", f"outputs.other={output_path}"
    nmt.compare(config_path, f"data.test={test_path}", *overrides)
    output_path.unlink()
    return directory


@pytest.fixture
def run_compare(run_cli, original_directory, tmp_path, monkeypatch):
    """A function that runs `nmt compare` on a copy of the comparison."""
    shutil.copytree(original_directory, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return partial(run_cli, "compare", "config.yaml")


def test_later_command_keeps_unlisted_systems_seeds_and_outputs(run_compare, tmp_path):
    original_results = read_results(tmp_path)
    write_lines(tmp_path / "new.txt", ["Vlk."] * TEST_SENTENCE_COUNT)
    assert run_compare("systems.bpe-2k={units: bpe, vocabulary_size: 2000}").exit_code == 0
    assert run_compare("outputs.new=new.txt").stderr.count("already trained") == 3
    results = read_results(tmp_path)
    assert get_seed_counts(results) == {"word": 2, "bpe-2k": 1, "other": 1, "new": 1}
    assert results["baseline"] == "bpe-2k"
    assert results["systems"]["word"]["chrf"] == original_results["systems"]["word"]["chrf"]


def test_listed_system_keeps_its_seeds_and_only_first_seed_is_translated_again(run_compare, tmp_path, monkeypatch):
    batch_sizes = []
    translate = Translator.translate
    monkeypatch.setattr(
        Translator, "translate", lambda self, lines: batch_sizes.append(len(lines)) or translate(self, lines)
    )
    assert run_compare("systems=[word]", "train.dropout=0.1").exit_code == 0
    assert get_seed_counts(read_results(tmp_path))["word"] == 2
    assert batch_sizes == [1, TEST_SENTENCE_COUNT]  # The first call is the warmup.


def test_raised_budget_applies_to_all_seeds_and_refreshes_hypotheses(run_compare, tmp_path):
    stdout = run_compare("systems=[word]", "train.dropout=0.1", "train.epochs=4", "seeds=3").stdout
    assert "Training ran for 4 epochs.\nA warm restart extended the training of word (2 of 3 seeds)." in stdout
    sources = (tmp_path / "run/test.sources.txt").read_text().splitlines()
    expected = [translation.text for translation in Translator.load("run/word.seed2").translate(sources)]
    assert (tmp_path / "run/word.seed2/test.hypotheses.txt").read_text().splitlines() == expected


def test_later_command_finishes_interrupted_warm_restart(run_compare, monkeypatch):
    interrupt_at_step(monkeypatch, read_summary(Path("run/word"))["validations"][-1]["steps"] + 1)
    assert run_compare("systems=[word]", "train.dropout=0.1", "train.epochs=4").exit_code == 130
    assert "Training ran for 4 epochs.\nA warm restart extended the training of word." in run_compare().stdout


def test_deleting_directory_removes_entry(run_compare, tmp_path):
    shutil.rmtree(tmp_path / "run/other")
    shutil.rmtree(tmp_path / "run/word.seed2")
    assert run_compare().exit_code == 0
    assert get_seed_counts(read_results(tmp_path)) == {"word": 1}


def test_changed_test_set_rejects_stored_output_and_is_translated_again(run_compare, tmp_path, synthetic_corpus):
    original_results = read_results(tmp_path)
    write_pairs(tmp_path / "test.tsv", synthetic_corpus["test"][-TEST_SENTENCE_COUNT:])
    run_compare("data.test=test.tsv").assert_user_error("other/test.hypotheses.txt", "test set has changed")
    assert read_results(tmp_path) == original_results

    write_lines(tmp_path / "other.txt", ["Vlk."] * TEST_SENTENCE_COUNT)
    assert run_compare("data.test=test.tsv", "outputs.other=other.txt").exit_code == 0
    sources = (tmp_path / "run/test.sources.txt").read_text().splitlines()
    assert sources == [source for source, _ in synthetic_corpus["test"][-TEST_SENTENCE_COUNT:]]
    expected = [translation.text for translation in Translator.load("run/word.seed2").translate(sources)]
    assert (tmp_path / "run/word.seed2/test.hypotheses.txt").read_text().splitlines() == expected


def test_deleting_test_sources_removes_outputs_for_them(run_compare, tmp_path, synthetic_corpus):
    (tmp_path / "run/test.sources.txt").unlink()
    write_pairs(tmp_path / "test.tsv", synthetic_corpus["test"][-TEST_SENTENCE_COUNT:])
    assert run_compare("data.test=test.tsv").exit_code == 0
    assert list(read_results(tmp_path)["systems"]) == ["word"]


def test_comparison_of_release_0_7_loses_no_entry(run_compare, tmp_path):
    results = read_results(tmp_path)
    del results["files"]
    (tmp_path / "run/results.json").write_text(json.dumps(results))
    (tmp_path / "run/other/test.hypotheses.txt").move(tmp_path / "other.txt")
    for file_name in (COMPARISON_CONFIG_FILE, "results.tex", "hypotheses.cache.json"):
        (tmp_path / "run" / file_name).unlink()
    run_compare("data.test=test.tsv", "systems=[bpe]").assert_user_error("results.json", "settings of word, other.")
    assert read_results(tmp_path) == results

    overrides = "data.test=test.tsv", "systems=[word]", "train.dropout=0.1", "outputs.other=other.txt"
    assert run_compare(*overrides).exit_code == 0
    assert get_seed_counts(read_results(tmp_path)) == {"word": 2, "other": 1}


def test_changed_training_data_rejects_stored_system(run_compare, tmp_path):
    write_lines(tmp_path / "train.tgt", [f"x {index}" for index in range(30)])
    run_compare().assert_user_error("run/word", "data.train was")


def test_stored_name_is_not_reused_by_other_kind_of_entry(run_compare):
    run_compare("systems.Other.units=bpe").assert_user_error("`Other` is used twice")
    run_compare("outputs.word=train.tgt").assert_user_error("`word` is used twice")


def test_added_test_set_has_own_table_and_is_kept(run_compare, tmp_path, synthetic_corpus):
    write_pairs(tmp_path / "news.tsv", synthetic_corpus["train"][:30])
    run_compare("outputs.other.news=train.tgt").assert_user_error("`news` is not a test set")
    assert run_compare("data.test.news=news.tsv", "outputs.oracle=train.tgt").exit_code == 0
    (tmp_path / "news.tsv").unlink()
    stdout = run_compare().stdout
    results = read_results(tmp_path)
    default_set, news_set = results["test_sets"]["test"], results["test_sets"]["news"]
    assert results["systems"] == default_set["systems"] and list(results["systems"]) == ["word", "other"]
    assert (list(news_set["systems"]), news_set["winner"]) == (["word", "oracle"], "oracle")
    assert "## test\n" in stdout and "## news\n" in stdout and stdout.count("| copied source") == 2
    assert (tmp_path / "run/results.tex").read_text().count(r"\toprule") == 2
    assert 'href="report.news.html"' in (tmp_path / "run/report.html").read_text()
    assert "oracle wins" in (tmp_path / "run/report.news.html").read_text()


def test_system_with_own_data_reports_own_overlap_and_is_kept(run_compare, tmp_path, synthetic_corpus):
    write_pairs(tmp_path / "more.tsv", synthetic_corpus["train"][30:70] + synthetic_corpus["test"][:2])
    assert run_compare("systems.more={units: word, data: {train: more.tsv}}").exit_code == 0
    stdout = run_compare().stdout
    assert "The training data differ: word 29 pairs, more 42 pairs." in stdout
    assert "inflates the scores: word 0, more 2." in stdout
    assert "unequal numbers of test sentences: word 0, more 2." in stdout


@pytest.mark.parametrize("key", ["data.monolingual", "systems.bpe.data.monolingual"])
def test_monolingual_text_stays_with_the_system_that_had_it(run_compare, tmp_path, synthetic_corpus, key):
    write_lines(tmp_path / "news.txt", [target for _, target in synthetic_corpus["train"][30:50]])
    assert run_compare("systems=[bpe]", f"{key}=news.txt").exit_code == 0
    assert run_compare().stderr.count("already trained") == 3
    assert [path.parent.name for path in (tmp_path / "run").glob("*/reverse")] == ["bpe"]


def test_monolingual_sample_size_follows_own_training_set(tmp_path, synthetic_corpus):
    pairs = synthetic_corpus["train"]
    text_path = write_lines(tmp_path / "news.txt", [target for _, target in pairs[100:200]])
    overrides = [
        f"data.monolingual={text_path}",
        f"systems.few.data.train={write_pairs(tmp_path / 'a.tsv', pairs[:4])}",
    ]
    corpus = load_inputs(load_config(write_config(tmp_path, pairs[:100]), overrides)).corpus_by_system["few"]
    assert len(corpus.monolingual) == MAX_LINES_PER_PAIR * len(corpus.train)


def test_model_directory_holds_no_cached_translations(original_directory):
    cache_paths = list((original_directory / "run").rglob("*.cache.json"))
    assert cache_paths == [original_directory / "run/hypotheses.cache.json"]


def test_held_out_sentences_reach_no_training_set(tmp_path, synthetic_corpus):
    pairs = synthetic_corpus["train"][:100]
    variants = [(f"{source[0]}\N{SOFT HYPHEN}{source[1:]}", "x") for source, _ in pairs]
    more_path = write_pairs(tmp_path / "more.tsv", pairs + variants + [("y", target) for _, target in pairs])
    inputs = load_inputs(load_config(write_config(tmp_path, pairs), [f"systems.more.data.train={more_path}"]))
    held_out_sentences = {sentence for pair in inputs.corpus.dev + inputs.corpus.test for sentence in pair}
    assert len(held_out_sentences) == 20
    assert len(inputs.corpus_by_system["more"].train) == 3 * len(inputs.corpus.train)
    for corpus in inputs.corpus_by_system.values():
        assert all(held_out_sentences.isdisjoint(pair) for pair in corpus.train)


def test_resolved_config_reproduces_comparison(run_compare, run_cli, tmp_path, original_directory):
    config_path = tmp_path / "run" / COMPARISON_CONFIG_FILE
    assert str(original_directory) not in config_path.read_text()
    assert run_cli("compare", config_path).stderr.count("already trained") == 2
    assert run_cli("compare", config_path, "output=rerun").exit_code == 0
    for file_name in ("translations.csv", "word.seed2/test.hypotheses.txt"):
        assert (tmp_path / "rerun" / file_name).read_bytes() == (tmp_path / "run" / file_name).read_bytes()
    assert read_results(tmp_path)["versions"]["nmt"] == nmt.__version__


def test_command_that_finishes_during_training_is_included(run_compare, tmp_path, monkeypatch):
    write_lines(tmp_path / "new.txt", ["Vlk."] * TEST_SENTENCE_COUNT)
    train_systems = compare.train_systems

    def train_during_other_command(inputs):
        monkeypatch.setattr(compare, "train_systems", train_systems)
        nmt.compare("config.yaml", "outputs.concurrent=new.txt")
        return train_systems(inputs)

    monkeypatch.setattr(compare, "train_systems", train_during_other_command)
    assert run_compare("outputs.new=new.txt").exit_code == 0
    assert list(read_results(tmp_path)["systems"]) == ["word", "other", "concurrent", "new"]


def test_user_file_in_existing_comparison_is_not_overwritten(run_compare, tmp_path):
    user_file = write_lines(tmp_path / "run/report.news.html", ["user content"])
    run_compare("data.test.news=test.tsv").assert_user_error("report.news.html", "not written by")
    assert user_file.read_text() == "user content\n"
