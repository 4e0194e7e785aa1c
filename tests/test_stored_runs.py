"""Stored runs and models after a release that changes defaults or adds config keys."""

import json
import shutil

import pytest
import torch
from conftest import CPU, ROOT, TINY_MODELS, write_config
from pydantic.fields import FieldInfo
from test_training import interrupt_at_step, load_weights, read_files, read_summary

from nmt import migrations
from nmt.config import schema
from nmt.config.loader import load_config
from nmt.data.corpus import load_corpus
from nmt.errors import UserError
from nmt.model_io import load_model
from nmt.model_metadata import CorpusStatistics, DecodingConfig, ModelMetadata
from nmt.training.fingerprint import compute_fingerprint, find_stored_defaults
from nmt.training.output_directory import check_output_directory

STORED_RUNS = {
    "format1": ("unfinished", ["model.character_hidden=8"]),
    "format2": ("unfinished", []),
    "format3": ("hybrid", []),
}


@pytest.fixture
def config(tmp_path, synthetic_corpus):
    return write_config(tmp_path, synthetic_corpus["train"][:30])


@pytest.fixture
def set_default():
    """A function that changes the default of a pydantic field, or adds the field, until the end of the test."""

    def rebuild_validators():
        sections = schema.ModelConfig, schema.TrainingConfig, schema.SystemConfig, schema.Config
        for section in (*sections, DecodingConfig, ModelMetadata):
            section.model_rebuild(force=True)

    with pytest.MonkeyPatch.context() as patch:

        def set_field_default(section, name, default):
            if name in section.model_fields:
                patch.setattr(section.model_fields[name], "default", default)
            else:
                patch.setitem(section.model_fields, name, FieldInfo.from_annotated_attribute(type(default), default))
            rebuild_validators()

        yield set_field_default
    rebuild_validators()


@pytest.fixture
def change_defaults(set_default, monkeypatch):
    """A function that simulates a release with other defaults, presets and epoch formula, and a new config key."""

    def apply_changes():
        set_default(schema.ModelConfig, "composer", "cnn")
        set_default(schema.TrainingConfig, "dropout", 0.5)
        set_default(schema.TrainingConfig, "seed", 7)
        set_default(schema.TrainingConfig, "warmup_steps", 500)
        monkeypatch.setitem(migrations.IMPLICIT_SETTINGS, "train.warmup_steps", 200)
        monkeypatch.setitem(schema.PRESETS["small"], "train", {"batch_tokens": 64, "learning_rate": 0.1})
        monkeypatch.setattr("nmt.training.scheduler._MAX_DEFAULT_EPOCHS", 1)

    return apply_changes


def reopen_fixture_run(format_name, *overrides, world_size=1):
    """Return the stored values that replace changed defaults, without writing to the fixture."""
    run_name, original_overrides = STORED_RUNS[format_name]
    config = load_config(ROOT / "tests" / format_name / "config.yaml", [*original_overrides, *overrides])
    fingerprint = compute_fingerprint(config, load_corpus(config, require_test_set=False), world_size)
    stored_fingerprint = check_output_directory(ROOT / "tests" / format_name / run_name, fingerprint)
    return find_stored_defaults(fingerprint, stored_fingerprint)


def test_resumed_run_keeps_original_defaults(run_cli, config, tmp_path, monkeypatch, change_defaults):
    monkeypatch.setattr("nmt.training.scheduler._MAX_DEFAULT_EPOCHS", 3)
    command = "train", config, "train.epochs="
    assert run_cli(*command, f"output={tmp_path / 'uninterrupted'}").exit_code == 0
    interrupt_at_step(monkeypatch, 2)
    assert run_cli(*command).exit_code == 130
    change_defaults()
    result = run_cli(*command)
    assert "Resuming from step 2" in result.stderr and "Keeping train.learning_rate=0.003" in result.stderr
    assert read_summary(tmp_path / "run")["epochs"] == 3
    torch.testing.assert_close(load_weights(tmp_path / "run"), load_weights(tmp_path / "uninterrupted"), atol=0, rtol=0)

    assert run_cli(*command, f"output={tmp_path / 'new'}").exit_code == 0
    assert read_summary(tmp_path / "new")["epochs"] == 1
    assert load_model(tmp_path / "new", CPU).model_config.composer == "cnn"


def test_resumed_comparison_keeps_original_defaults(run_cli, config, tmp_path, monkeypatch, change_defaults):
    command = "compare", config, "systems=[word]"
    assert run_cli(*command, f"output={tmp_path / 'uninterrupted'}").exit_code == 0
    interrupt_at_step(monkeypatch, 2)
    assert run_cli(*command).exit_code == 130
    change_defaults()
    assert "Resuming from step 2" in run_cli(*command).stderr
    actual, expected = load_weights(tmp_path / "run/word"), load_weights(tmp_path / "uninterrupted/word")
    torch.testing.assert_close(actual, expected, atol=0, rtol=0)
    assert "already trained" in run_cli(*command).stderr
    run_cli(*command, "train.dropout=0.5").assert_user_error("train.dropout was None, is now 0.5")


def test_resumed_and_restarted_run_keeps_default_vocabulary_size(run_cli, config, tmp_path, monkeypatch):
    interrupt_at_step(monkeypatch, 2)
    assert run_cli("train", config, "units=bpe").exit_code == 130
    expected = (tmp_path / "run/sentencepiece.model").read_bytes()
    monkeypatch.setattr("nmt.tokenizers.subword._SMALL_CORPUS_SUBWORD_COUNT", 1)
    for epochs in (2, 3):
        assert run_cli("train", config, "units=bpe", f"train.epochs={epochs}").exit_code == 0
        assert (tmp_path / "run/sentencepiece.model").read_bytes() == expected


def test_key_that_was_explicit_must_be_repeated(run_cli, config, tmp_path):
    assert run_cli("train", config, "units=bpe").exit_code == 0
    original_files = read_files(tmp_path / "run")
    run_cli("train", config).assert_user_error("another run", "units was bpe, is now hybrid")
    assert "already trained" in run_cli("train", config, "units=bpe", "train.seed=1").stderr
    assert read_files(tmp_path / "run") == original_files


def test_compare_rejects_run_with_other_languages(run_cli, config):
    command = "compare", config, "systems=[word]"
    assert run_cli(*command).exit_code == 0
    run_cli(*command, "languages.target=de").assert_user_error("another run", "languages.target was cs, is now de")


@pytest.mark.parametrize("format_name", STORED_RUNS)
def test_released_run_keeps_original_defaults(format_name, change_defaults):
    assert reopen_fixture_run(format_name) == {"metric": "bleu"}
    change_defaults()
    expected = {"model.composer": "lstm", "train.seed": 1, "train.batch_tokens": 1024, "train.warmup_steps": 200}
    expected["metric"] = "bleu"
    if format_name == "format2":  # The other configs set the dropout.
        expected["train.dropout"] = None
    assert reopen_fixture_run(format_name) == expected


@pytest.mark.parametrize("format_name", STORED_RUNS)
@pytest.mark.parametrize(
    ("override", "expected_message"),
    [
        ("model.composer=cnn", "model.composer was lstm, is now cnn"),
        ("train.warmup_steps=500", "train.warmup_steps was 200, is now 500"),
        ("train.learning_rate=", "train.learning_rate was 0.02, is now 0.1"),
        ("train.accumulate=2", "was 1024, is now 2048"),
    ],
)
def test_released_run_rejects_explicit_difference(format_name, override, expected_message, change_defaults):
    change_defaults()
    with pytest.raises(UserError, match=expected_message):
        reopen_fixture_run(format_name, override)


@pytest.mark.parametrize("format_name", STORED_RUNS)
def test_world_size_counts_toward_tokens_per_update(format_name):
    assert reopen_fixture_run(format_name, "train.batch_tokens=512", world_size=2) == {"metric": "bleu"}
    with pytest.raises(UserError, match="was 1024, is now 2048"):
        reopen_fixture_run(format_name, world_size=2)


def test_format_2_run_gets_epoch_budget_and_fine_tuning_rate_of_its_release():
    run = json.loads((ROOT / "tests/format2/unfinished/run.json").read_bytes())
    run["fingerprint"] |= {
        "train.epochs": None,
        "data.train": "3000 pairs with SHA-256 0",
        "start_from": "a file with SHA-256 0",
        "train.learning_rate": 3e-3 / 3,
    }
    migrated_run = migrations.migrate_run(run)
    assert migrated_run["fingerprint"]["train.epochs"] == 40
    assert {"train.epochs", "train.learning_rate"}.isdisjoint(migrated_run["explicit_keys"])


def test_invalid_stored_default_is_reported_as_corrupt(run_cli, tmp_path):
    run_path = shutil.copytree(ROOT / "tests/format3/hybrid", tmp_path / "run") / "run.json"
    run_path.write_text(run_path.read_text().replace('"train.seed": 1', '"train.seed": -1'))
    result = run_cli("train", ROOT / "tests/format3/config.yaml", f"output={run_path.parent}")
    result.assert_user_error(run_path, "missing or corrupt")


def test_every_config_key_added_since_format_1_has_implicit_value(config):
    loaded_config = load_config(config)
    fingerprint = compute_fingerprint(loaded_config, load_corpus(loaded_config, require_test_set=False))
    oldest_run = migrations.migrate_run(json.loads((ROOT / "tests/format1/unfinished/run.json").read_bytes()))
    missing_keys = fingerprint.settings.keys() - oldest_run["fingerprint"].keys()
    assert not missing_keys, f"Add {missing_keys} to nmt.migrations.IMPLICIT_SETTINGS."


@pytest.mark.parametrize(
    ("name", "section"),
    [("architecture", schema.ModelConfig), ("profile", CorpusStatistics), ("tuning", DecodingConfig)],
)
def test_every_metadata_key_added_since_format_1_has_implicit_value(name, section):
    oldest_metadata = migrations.migrate_metadata(json.loads((TINY_MODELS["hybrid"] / "model.json").read_bytes()))
    assert oldest_metadata[name].keys() == section.model_fields.keys()


def test_format_1_model_ignores_changed_defaults(change_defaults, set_default):
    change_defaults()
    set_default(DecodingConfig, "length_penalty", 2.0)
    bundle = load_model(TINY_MODELS["hybrid"], CPU)
    assert DecodingConfig().length_penalty == 2
    assert (bundle.model_config.composer, bundle.decoding_config.length_penalty) == ("lstm", 1)
