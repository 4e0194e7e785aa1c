import json
import math
from dataclasses import replace

import pytest
import torch
from conftest import write_lines
from safetensors.torch import load_file

from nmt.config.loader import load_config
from nmt.data.corpus import load_corpus
from nmt.data.dataset import ParallelTextFile
from nmt.data.monolingual import MAX_LINES_PER_PAIR, read_monolingual_text
from nmt.model_metadata import load_metadata
from nmt.training import backtranslation, trainer
from nmt.training.defaults import resolve_training_defaults

MONOLINGUAL_WORD = "zqzqzq"


@pytest.fixture
def monolingual_lines(synthetic_corpus):
    return [f"{target} {MONOLINGUAL_WORD}" for _, target in synthetic_corpus["train"][200:260]]


@pytest.fixture
def override(tmp_path, monolingual_lines):
    return f"data.monolingual={write_lines(tmp_path / 'news.txt', monolingual_lines)}"


@pytest.mark.parametrize("units", ["hybrid", "bpe"])
def test_train_backtranslates_with_a_reverse_model(run_cli, config, override, monolingual_lines, tmp_path, units):
    result = run_cli("train", config, override, f"units={units}")
    assert result.exit_code == 0 and "Adding 60 back-translated pairs" in result.stderr
    directory = tmp_path / "run"
    reverse_metadata, _ = load_metadata(directory / "reverse")
    assert (reverse_metadata.languages.source, reverse_metadata.languages.target) == ("cs", "en")
    assert any("zq" in token for token in load_metadata(directory)[1].target_vocabulary.tokens)
    summary, reverse_summary = (json.loads(path.read_bytes()) for path in sorted(directory.rglob("summary.json"))[::-1])
    assert (summary["epochs"], reverse_summary["epochs"]) == (2, 1)
    assert summary["train_seconds"] > reverse_summary["train_seconds"]
    contents = b"".join(path.read_bytes() for path in directory.rglob("*") if path.is_file())
    assert not any(line.encode() in contents for line in monolingual_lines)
    assert load_config(directory / "reverse/config.resolved.yaml").data.train[0].source.name == "train.tgt"


def test_interrupted_run_resumes_to_the_same_weights(run_cli, config, override, tmp_path, monkeypatch):
    assert run_cli("train", config, override, f"output={tmp_path / 'unbroken'}").exit_code == 0
    save_checkpoint = trainer.save_checkpoint
    interrupted_directories = set()

    def interrupt_each_stage_once(path, *arguments):
        save_checkpoint(path, *arguments)
        if path.parent not in interrupted_directories:
            interrupted_directories.add(path.parent)
            raise KeyboardInterrupt

    monkeypatch.setattr(trainer, "save_checkpoint", interrupt_each_stage_once)
    assert [run_cli("train", config, override).exit_code for _ in range(3)] == [130, 130, 0]
    actual, expected = (load_file(tmp_path / name / "weights.safetensors") for name in ("run", "unbroken"))
    torch.testing.assert_close(actual, expected, rtol=0, atol=0)


def test_resumed_run_without_the_cache_has_the_same_pairs(run_cli, config, override, tmp_path, monkeypatch):
    monkeypatch.setattr(backtranslation, "_LINES_PER_BLOCK", 25)
    monkeypatch.setattr(backtranslation, "_TRANSLATION_MINUTES_FRACTION", 1e-9)
    arguments = "train", config, override, "train.minutes=100"
    assert "Adding 25 back-translated pairs" in run_cli(*arguments, "train.epochs=2").stderr
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "new_cache"))
    monkeypatch.setattr(backtranslation, "_TRANSLATION_MINUTES_FRACTION", 0.1)
    assert "Adding 25 back-translated pairs" in run_cli(*arguments, "train.epochs=3").stderr


def test_warm_restart_keeps_the_reverse_model_and_other_text_is_another_run(run_cli, config, override, tmp_path):
    run_cli("train", config, override)
    result = run_cli("train", config, override, "train.epochs=4")
    assert result.exit_code == 0 and "Warm restart at epoch 2.0" in result.stderr and "cs to en" not in result.stderr
    run_cli("train", config, "train.epochs=4").assert_user_error("another run", "data.monolingual was 60 lines")


def test_stages_share_a_budget_in_minutes(config, override):
    resolved_config = load_config(config, [override, "train.minutes=20"])
    reverse_config, reverse_corpus = backtranslation.build_reverse_run(
        resolved_config, load_corpus(resolved_config, require_test_set=False)
    )
    assert (reverse_config.train.minutes, reverse_config.train.epochs, reverse_corpus.monolingual) == (5, None, [])


def test_default_epochs_fall_with_the_size_of_the_text(config):
    resolved_config = load_config(config, ["train.epochs="])
    corpus = load_corpus(resolved_config, require_test_set=False)
    extended_corpus = replace(corpus, monolingual=[3 * target for _, target in corpus.train])
    epochs, extended_epochs = (
        resolve_training_defaults(resolved_config, each)["train.epochs"] for each in (corpus, extended_corpus)
    )
    assert extended_epochs == math.ceil(epochs / 2)


def test_held_out_sentences_are_removed_from_monolingual_text(config, override, monolingual_lines, tmp_path):
    corpus = load_corpus(load_config(config), require_test_set=True)
    held_out_lines = [target.upper().rstrip(".") for _, target in corpus.dev + corpus.test]
    write_lines(tmp_path / "news.txt", [*held_out_lines, "", *monolingual_lines, *monolingual_lines])
    actual = load_corpus(load_config(config, [override]), require_test_set=True)
    assert (actual.monolingual, actual.dev, actual.test) == (monolingual_lines, corpus.dev, corpus.test)


def test_lines_that_differ_in_vowel_signs_are_not_held_out(tmp_path):
    path = write_lines(tmp_path / "news.txt", ["काम है", "कम हो"])
    assert read_monolingual_text([path], ParallelTextFile([("work", "काम")]), ["काम है।"], 100) == ["कम हो"]


def test_monolingual_text_is_limited_by_corpus_size(config, override, synthetic_corpus, tmp_path):
    write_lines(tmp_path / "news.txt", {target: None for _, target in synthetic_corpus["train"]})
    corpus = load_corpus(load_config(config, [override]), require_test_set=False)
    assert len(corpus.monolingual) == MAX_LINES_PER_PAIR * len(corpus.train)


def test_unusable_monolingual_text_is_refused(run_cli, config, override, synthetic_corpus, tmp_path):
    path = write_lines(tmp_path / "news.txt", [source for source, _ in synthetic_corpus["train"][200:260]])
    run_cli("train", config, override).assert_user_error(path, "source language")
    write_lines(path, ["", " "])
    run_cli("train", config, override).assert_user_error(path, "every line is empty")
    run_cli("train", config, f"data.monolingual={write_lines(tmp_path / 'a.html', ['a'])}").assert_user_error("HTML")
    assert not (tmp_path / "run").exists()


def test_system_may_have_its_own_monolingual_text(run_cli, config, tmp_path, override):
    systems = "systems={plain: {units: bpe}, extended: {units: bpe}}"
    assert run_cli("compare", config, systems, f"systems.extended.{override}").exit_code == 0
    assert [path.parent.name for path in (tmp_path / "run").glob("*/reverse")] == ["extended"]
    result = run_cli("compare", tmp_path / "run/comparison.resolved.yaml")
    assert result.exit_code == 0 and result.stderr.count("already trained") == 2
