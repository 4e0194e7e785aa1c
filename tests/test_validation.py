"""Validation, checkpoint selection and early stopping."""

import json
import math
import shutil
import subprocess

import pytest
import torch
from conftest import CPU, MAIN_TOKENIZER_TYPES, ROOT, TINY_MODELS, write_config, write_lines
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from test_training import TORCHRUN_COMMAND, interrupt_at_step, load_weights, read_summary

from nmt.inference.translation import Translation
from nmt.inference.translator import Translator
from nmt.model_io import load_model
from nmt.model_metadata import DecodingConfig
from nmt.training import decoding_tuner
from nmt.training.validation import Validator

REFERENCE = "Jawerano mia kai ikinai bakebo betan ?"
CORRECT_STEMS = "Jaweranoki miara kaiki ikinaira bakebaon betanbi ."
"""Its chrF++ is high, but it shares no word with the reference."""
CORRECT_WORD = "ja ja ja mia ja ja ?"


@pytest.fixture
def config(tmp_path, synthetic_corpus):
    return write_config(tmp_path, synthetic_corpus["train"][:60], "units: bpe")


def mock_scores(monkeypatch, scores):
    """Make consecutive validations return `scores`. Return the list that collects their source embeddings."""
    remaining_scores, embeddings = iter(scores), []

    def evaluate_model(self, bundle):
        embeddings.append(bundle.model.source_embedding.weight.clone())
        return {"bleu": float(len(embeddings)), "score": next(remaining_scores)}

    monkeypatch.setattr(Validator, "evaluate_model", evaluate_model)
    return embeddings


def train_with_hypotheses(run_cli, config, monkeypatch, reference, hypotheses, *overrides):
    """Train until each of `hypotheses` has been the translation of the dev set. Return the log and the summary."""
    remaining_hypotheses = iter(hypotheses)
    monkeypatch.setattr(Translator, "translate", lambda *_: [Translation(next(remaining_hypotheses, "x"), 0.0)])
    dev_path = write_lines(config.parent / "dev.tsv", [f"A source\t{reference}"])
    result = run_cli("train", config, f"data.dev={dev_path}", "train.validation_interval=2", *overrides)
    assert result.exit_code == 0, result.stderr
    return result.stderr, read_summary(config.parent / "run")


def test_weights_with_best_score_are_saved(run_cli, config, tmp_path, monkeypatch):
    embeddings = mock_scores(monkeypatch, [1, 9, 2] + [0] * 20)
    assert run_cli("train", config, "train.validation_interval=3").exit_code == 0
    summary = read_summary(tmp_path / "run")
    assert (summary["dev_score"], summary["dev_bleu"]) == (9, 2)
    assert [validation["steps"] for validation in summary["validations"][:3]] == [3, 6, 9]
    saved_embedding = load_weights(tmp_path / "run")["source_embedding.weight"]
    assert [torch.equal(saved_embedding, embedding) for embedding in embeddings[:3]] == [False, True, False]


@pytest.mark.parametrize(("overrides", "expected_index"), [([], 1), (["metric=bleu"], 0)])
def test_checkpoint_is_selected_by_metric(run_cli, config, monkeypatch, overrides, expected_index):
    _, summary = train_with_hypotheses(
        run_cli, config, monkeypatch, REFERENCE, [CORRECT_WORD, CORRECT_STEMS], *overrides
    )
    expected = summary["validations"][expected_index]
    assert (summary["dev_score"], summary["dev_bleu"]) == (expected["score"], expected["bleu"])


def test_checkpoint_is_selected_without_tags_and_log_names_greedy_score(run_cli, config, monkeypatch):
    reference = "Zvolte <t0>Soubor</t0> a <t1>Uložit</t1> jako"
    hypotheses = ["xx <t0>xx</t0> xx <t1>xx</t1> xx", "Zvolte Soubor a Uložit jako"]
    log, summary = train_with_hypotheses(run_cli, config, monkeypatch, reference, hypotheses, "metric=bleu")
    only_tags, only_text, *_ = summary["validations"]
    assert only_tags["bleu"] > only_text["bleu"] == summary["dev_bleu"]
    assert (only_tags["score"], summary["dev_score"]) == (0, pytest.approx(100))
    assert "greedy dev BLEU 100.0 without tags" in log
    assert log.count("dev BLEU") == log.count("greedy dev BLEU")


@pytest.mark.parametrize(("metric", "expected_length_penalty"), [("chrf++", 1.5), ("bleu", 1.0)])
def test_decoding_config_is_selected_by_metric(monkeypatch, metric, expected_length_penalty):
    def translate(self, sources):
        return [Translation(CORRECT_STEMS if self.engine.decoding_config.length_penalty > 1 else CORRECT_WORD, 0.0)]

    monkeypatch.setattr(Translator, "translate", translate)
    monkeypatch.setattr(decoding_tuner, "_MIN_DEV_SENTENCES", 1)
    bundle = load_model(TINY_MODELS["bpe"], CPU)
    actual = decoding_tuner.tune_decoding_config(bundle, [("A source", REFERENCE)], 1e6, metric, "fp32")
    assert actual == DecodingConfig(length_penalty=expected_length_penalty, spelling_weight=0, repeat_penalty=0)


def test_tuning_does_not_pad_translations_with_short_words(monkeypatch):
    """The padded translation has the higher chrF++, and no more letters than the reference."""
    reference = "Rakovina je velmi nebezpečné onemocnění"

    def translate(self, sources):
        is_padded = self.engine.decoding_config.length_penalty > 1
        return [Translation("Rakovina je velmi nebezpečná" + " o ne mo c ně ní" * is_padded, 0.0)]

    monkeypatch.setattr(Translator, "translate", translate)
    monkeypatch.setattr(decoding_tuner, "_MIN_DEV_SENTENCES", 1)
    bundle = load_model(TINY_MODELS["bpe"], CPU)
    actual = decoding_tuner.tune_decoding_config(bundle, [("A source", reference)], 1e6, "chrf++", "fp32")
    assert actual.length_penalty == 1.0


def test_validation_is_logged_and_written_to_tensorboard(run_cli, config, tmp_path):
    result = run_cli("train", config, "train.validation_interval=5", "train.tensorboard=true")
    validations = read_summary(tmp_path / "run")["validations"]
    first = validations[0]
    assert first.keys() == {"steps", "epoch", "done", "seconds", "bleu", "score", "loss", "perplexity", "is_best"}
    assert first["perplexity"] == pytest.approx(math.exp(first["loss"]))
    assert f"greedy dev chrF++ {first['score']:.1f}, dev loss {first['loss']:.2f}, perplexity" in result.stderr
    events = EventAccumulator(str(tmp_path / "run/tensorboard")).Reload()
    for key in ("score", "loss", "perplexity", "seconds"):
        expected = [validation[key] for validation in validations]
        assert [event.value for event in events.Scalars(f"dev/{key}")] == pytest.approx(expected)


@pytest.mark.parametrize("tokenizer_type", MAIN_TOKENIZER_TYPES)
def test_dev_loss_equals_forced_decoding(monkeypatch, tokenizer_type):
    monkeypatch.setattr("nmt.training.validation._LOSS_BATCH_SIZE", 3)
    lines = (ROOT / "tests/format1/pairs.tsv").read_text(encoding="utf-8").splitlines()[:8]
    pairs = [(line.split("\t")[0], other.split("\t")[1]) for line, other in zip(lines, lines[::-1], strict=True)]
    bundle = load_model(TINY_MODELS[tokenizer_type], CPU)
    engine = Translator(bundle, precision="fp32").engine
    engine.decoding_config = DecodingConfig(spelling_weight=1)
    hypotheses = engine.score_pairs(pairs)
    token_count = sum(hypothesis.length for hypothesis in hypotheses)
    expected = -sum(hypothesis.log_probability for hypothesis in hypotheses) / token_count
    actual = Validator(pairs, bundle.tokenizer, "chrf++", "fp32").compute_loss(bundle.model)
    assert actual == pytest.approx(expected, rel=1e-3)


def test_dev_set_of_overlong_sentences_has_no_loss():
    bundle = load_model(TINY_MODELS["bpe"], CPU)
    validator = Validator([("The cat", "kočka " * 200)], bundle.tokenizer, "chrf++", "fp32")
    assert validator.evaluate_model(bundle).keys() == {"bleu", "score"}


def test_validation_does_not_change_training(run_cli, config, tmp_path):
    for interval in (1, 1000):
        overrides = "units=hybrid", f"train.validation_interval={interval}", f"output={tmp_path / str(interval)}"
        assert run_cli("train", config, "train.epochs=1", *overrides).exit_code == 0
    frequent, single = (read_summary(tmp_path / name)["validations"][-1] for name in ("1", "1000"))
    assert frequent["loss"] == single["loss"]


@pytest.mark.parametrize("failing_step", [None, 7])
def test_early_stopping_counts_consecutive_validations(run_cli, config, tmp_path, monkeypatch, failing_step):
    mock_scores(monkeypatch, [1, 0, 5, 5, 4, 9])
    command = "train", config, "train={epochs: 9, validation_interval: 2, early_stopping: 2}"
    if failing_step:
        interrupt_at_step(monkeypatch, failing_step)
        assert run_cli(*command).exit_code == 130
    assert "Stopping early" in run_cli(*command).stderr
    assert [validation["steps"] for validation in read_summary(tmp_path / "run")["validations"]] == [2, 4, 6, 8, 10]
    assert "already trained" in run_cli(*command).stderr


def test_run_interrupted_after_early_stop_trains_no_further(run_cli, config, tmp_path, monkeypatch):
    def raise_interrupt(*_):
        raise KeyboardInterrupt

    mock_scores(monkeypatch, [2, 1, 9])
    command = "train", config, "train={validation_interval: 2, early_stopping: 1}"
    with monkeypatch.context() as patch:
        patch.setattr("nmt.training.train.tune_decoding_config", raise_interrupt)
        assert run_cli(*command).exit_code == 130
    assert run_cli(*command).exit_code == 0
    assert [validation["steps"] for validation in read_summary(tmp_path / "run")["validations"]] == [2, 4]


def test_all_distributed_processes_stop_early(config, tmp_path):
    dev_path = write_lines(tmp_path / "dev.tsv", ["A source\t字"])  # Every score is 0.
    overrides = f"data.dev={dev_path}", "train={epochs: 9, validation_interval: 2, early_stopping: 2}"
    process = subprocess.run([*TORCHRUN_COMMAND, "train", config, *overrides], capture_output=True, text=True)
    assert (process.returncode, process.stderr.count("Stopping early")) == (0, 1), process.stderr
    assert [validation["steps"] for validation in read_summary(tmp_path / "run")["validations"]] == [2, 4, 6]


@pytest.mark.parametrize(("name", "overrides"), [("format1", ["model.character_hidden=8"]), ("format2", [])])
def test_released_run_resumes_and_selects_by_bleu(run_cli, tmp_path, monkeypatch, name, overrides):
    """The first score is that of the weights that the earlier release saved, which no later validation reaches."""
    output_directory = shutil.copytree(ROOT / "tests" / name / "unfinished", tmp_path / "run")
    original_weights = (output_directory / "weights.safetensors").read_bytes()
    mock_scores(monkeypatch, [3, 2, 2])
    result = run_cli("train", ROOT / "tests" / name / "config.yaml", *overrides, f"output={output_directory}")
    assert "Keeping metric=bleu" in result.stderr and "greedy dev BLEU 2.0" in result.stderr
    assert json.loads((output_directory / "summary.json").read_bytes())["dev_score"] == 3
    assert (output_directory / "weights.safetensors").read_bytes() == original_weights
