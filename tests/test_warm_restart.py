"""Raising the budget of a finished run."""

import json
import shutil
import time
from dataclasses import replace

import pytest
import torch
from conftest import CPU, ROOT, write_config
from test_training import build_schedule, interrupt_at_step, load_weights, read_files, read_summary
from test_validation import mock_scores

from nmt.model_io import load_model, load_tensors
from nmt.model_metadata import DecodingConfig
from nmt.training import train
from nmt.training.train_step import TrainStep

MODEL_FILES = "model.json", "sentencepiece.model", "weights.safetensors"


@pytest.fixture
def config(tmp_path, synthetic_corpus):
    return write_config(tmp_path, synthetic_corpus["train"][:40], "units: bpe")


@pytest.fixture
def run_train(run_cli, config):
    """Run `nmt train`, which must succeed, and return its log."""

    def run(*overrides):
        result = run_cli("train", config, *overrides)
        assert result.exit_code == 0, result.stderr
        return result.stderr

    return run


def read_model_files(model_directory):
    return [(model_directory / name).read_bytes() for name in MODEL_FILES]


def test_restart_has_its_own_warmup_and_decay():
    initial_schedule = replace(build_schedule(100), epochs=10)
    restart_schedule = replace(initial_schedule, epochs=30, start_step=2000)
    for step in (0, 50, 200, 999):
        expected = initial_schedule.get_learning_rate(step, initial_schedule.get_progress(step, 0))
        progress = restart_schedule.get_progress(2000 + step, 0)
        assert restart_schedule.get_learning_rate(2000 + step, progress) == expected


def test_restart_starts_from_saved_weights_and_extends_summary(run_train, tmp_path, monkeypatch):
    mock_scores(monkeypatch, [1, 2, 3])
    run_train()
    first_summary, finished_weights = read_summary(tmp_path / "run"), load_weights(tmp_path / "run")
    original_run_step, initial_embeddings = TrainStep.run_step, []

    def run_step(self, *arguments):
        initial_embeddings.append(self.model.source_embedding.weight.detach().clone())
        return original_run_step(self, *arguments)

    monkeypatch.setattr(TrainStep, "run_step", run_step)
    assert "Warm restart at epoch 2.0" in run_train("train.epochs=3")
    assert torch.equal(initial_embeddings[0], finished_weights["source_embedding.weight"])
    assert len(initial_embeddings) == first_summary["validations"][0]["steps"] / 2
    run_train("train.epochs=5")
    summary = read_summary(tmp_path / "run")
    assert (summary["epochs"], summary["warm_restart_epochs"], summary["dev_score"]) == (5, [2, 3], 3)
    assert [validation["epoch"] for validation in summary["validations"]] == [2, 3, 5]
    first, second, third = (validation["seconds"] for validation in summary["validations"])
    assert first < second < third < summary["train_seconds"]
    assert "already trained" in run_train("train.epochs=5")


def test_resumed_restart_matches_uninterrupted_restart(run_cli, run_train, config, tmp_path, monkeypatch):
    mock_scores(monkeypatch, [1, 2, 2])
    run_train()
    shutil.copytree(tmp_path / "run", tmp_path / "uninterrupted")
    run_train("train.epochs=4", f"output={tmp_path / 'uninterrupted'}")
    finished_files = read_model_files(tmp_path / "run")
    failing_step = read_summary(tmp_path / "run")["validations"][-1]["steps"] + 2
    interrupt_at_step(monkeypatch, failing_step)
    assert run_cli("train", config, "train.epochs=4").exit_code == 130
    assert read_model_files(tmp_path / "run") == finished_files
    run_cli("train", config).assert_user_error("To resume it, set train.epochs=4")
    assert f"Resuming from step {failing_step}" in run_train("train.epochs=4")
    assert read_model_files(tmp_path / "run") != finished_files
    torch.testing.assert_close(load_weights(tmp_path / "run"), load_weights(tmp_path / "uninterrupted"), atol=0, rtol=0)
    assert not (tmp_path / "run/checkpoint.safetensors").exists()


@pytest.mark.parametrize(("score", "is_replaced"), [(4, False), (5, False), (6, True)])
def test_only_higher_score_replaces_finished_model(run_train, tmp_path, monkeypatch, score, is_replaced):
    mock_scores(monkeypatch, [5, score])
    length_penalties = iter([1.5, 2.0])
    monkeypatch.setattr(train, "tune_decoding_config", lambda *_: DecodingConfig(length_penalty=next(length_penalties)))
    run_train()
    finished_files = read_model_files(tmp_path / "run")
    run_train("train.epochs=3")
    assert (read_model_files(tmp_path / "run") != finished_files) == is_replaced
    assert load_model(tmp_path / "run", CPU).decoding_config.length_penalty == (2 if is_replaced else 1.5)
    summary = read_summary(tmp_path / "run")
    assert (summary["epochs"], summary["dev_score"], summary["dev_bleu"]) == (3, max(5, score), 1 + is_replaced)


def test_budget_of_interrupted_restart_can_be_corrected(run_cli, run_train, config, tmp_path, monkeypatch):
    run_train()
    interrupt_at_step(monkeypatch, read_summary(tmp_path / "run")["validations"][-1]["steps"] + 1)
    assert run_cli("train", config, "train.epochs=300").exit_code == 130
    run_cli("train", config).assert_user_error("restart after 2.0 epochs", "train.epochs=300 or any budget above")
    assert "Resuming" in run_train("train.epochs=3")
    summary = read_summary(tmp_path / "run")
    assert (summary["epochs"], summary["warm_restart_epochs"]) == (3, [2])


def test_restart_ignores_checkpoint_that_outlived_its_run(run_cli, run_train, config, tmp_path, monkeypatch):
    interrupt_at_step(monkeypatch, 2)
    assert run_cli("train", config).exit_code == 130
    checkpoint_path = tmp_path / "run/checkpoint.safetensors"
    checkpoint = checkpoint_path.read_bytes()
    run_train()
    checkpoint_path.write_bytes(checkpoint)
    assert "Resuming" not in run_train("train.epochs=3")


def test_budget_in_minutes_counts_earlier_training(run_train, tmp_path, monkeypatch):
    original_run_step, step_count = TrainStep.run_step, 0

    def run_step(*arguments):
        nonlocal step_count
        step_count += 1
        return original_run_step(*arguments)

    monkeypatch.setattr(TrainStep, "run_step", run_step)
    monkeypatch.setattr(time, "monotonic", lambda: 10.0 * step_count)
    monkeypatch.setattr("nmt.training.scheduler._MAX_DEFAULT_EPOCHS", 1)
    for override in ("train.epochs=", "train.minutes=2", "train.minutes=3"):
        run_train(override)
    summary = read_summary(tmp_path / "run")
    assert [validation["seconds"] for validation in summary["validations"][1:]] == [120, 180]
    assert (step_count, summary["train_seconds"]) == (18, 180)


def test_early_stopping_counts_from_restart(run_train, tmp_path, monkeypatch):
    mock_scores(monkeypatch, [5, 4, 1, 2, 2, 9])
    for epochs in (8, 9):
        run_train(f"train={{epochs: {epochs}, validation_interval: 2, early_stopping: 1}}")
    assert [validation["score"] for validation in read_summary(tmp_path / "run")["validations"]] == [5, 4, 1, 2, 2]


def test_other_changes_of_budget_are_rejected(run_cli, run_train, config, tmp_path):
    run_train()
    original_files = read_files(tmp_path / "run")
    for override in ("train.epochs=1", "train.epochs=", "train.minutes=1e-9", "train={epochs: 2, minutes: 9}"):
        run_cli("train", config, override).assert_user_error("used 2.0 epochs", "train.epochs=2 to reuse", "higher")
    run_cli("train", config, "train.epochs=3", "train.seed=2").assert_user_error("(train.seed was 1, is now 2)")
    assert read_files(tmp_path / "run") == original_files


def test_budget_of_unfinished_run_cannot_be_raised(run_cli, config, monkeypatch):
    interrupt_at_step(monkeypatch, 2)
    assert run_cli("train", config).exit_code == 130
    run_cli("train", config, "train.epochs=3").assert_user_error("train.epochs=2 to resume", "once it has finished")


def test_compare_trains_finished_systems_further(run_cli, config, tmp_path):
    assert run_cli("compare", config, "systems=[word]").exit_code == 0
    assert "Warm restart" in run_cli("compare", config, "systems=[word]", "train.epochs=3").stderr
    assert json.loads((tmp_path / "run/results.json").read_bytes())["systems"]["word"]["epochs"] == 3


@pytest.mark.parametrize(("name", "overrides"), [("format1", ["model.character_hidden=8"]), ("format2", [])])
def test_released_finished_run_is_trained_further(run_cli, tmp_path, name, overrides):
    """The fixture is turned into a finished run of its format: it gets that format's summary, and no checkpoint."""
    output_directory = shutil.copytree(ROOT / "tests" / name / "unfinished", tmp_path / "run")
    checkpoint_path = output_directory / "checkpoint.safetensors"
    validations = load_tensors(checkpoint_path)[1]["validations"]
    checkpoint_path.unlink()
    summary = {"parameters": 1, "train_seconds": 9.0, "target_tokens_per_second": 900.0, "dev_bleu": 100.0}
    summary |= {"epochs": 150.0, "device": "cpu", "precision": "fp32", "validations": validations}
    (output_directory / "summary.json").write_text(json.dumps(summary))

    command = "train", ROOT / "tests" / name / "config.yaml", *overrides, f"output={output_directory}"
    result = run_cli(*command, "train.epochs=151")
    assert result.exit_code == 0 and "greedy dev BLEU" in result.stderr, result.stderr
    summary = read_summary(output_directory)
    assert (summary["epochs"], len(summary["validations"])) == (151, len(validations) + 1)
    assert summary["train_seconds"] > 9 and summary["dev_score"] > validations[-1]["bleu"] - 5
    assert "already trained" in run_cli(*command, "train.epochs=151").stderr
