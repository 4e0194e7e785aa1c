"""Loading configs, applying overrides and reporting invalid settings."""

import os
from pathlib import Path

import pytest
from conftest import ROOT

from nmt.config.loader import load_config
from nmt.config.writer import (
    COMPARISON_CONFIG_FILE,
    RESOLVED_CONFIG_FILE,
    write_comparison_config,
    write_training_config,
)
from nmt.errors import UserError

MINIMAL_CONFIG = "languages: {source: en, target: no}\ndata: {train: pairs.tsv}\noutput: run\n"


@pytest.fixture
def config_path(tmp_path):
    path = tmp_path / "config.yaml"
    path.write_text(MINIMAL_CONFIG + "train: {epochs: 5, learning_rate: 1e-3}\n")
    return path


@pytest.fixture
def systems_config_path(config_path):
    """A config with three systems. The second one's name is also a key whose value is a path."""
    systems = "systems: {big: {size: base, train: {minutes: 2}}, output: {units: a.model}, bpe: }"
    config_path.write_text(config_path.read_text() + systems)
    return config_path


def test_scalars_are_converted_by_schema_type(config_path):
    config = load_config(config_path)
    assert config.languages.target == "no"  # YAML 1.1 would give False.
    assert config.train.learning_rate == 0.001  # YAML 1.1 would give the string "1e-3".


def test_paths_in_file_are_relative_to_file(config_path):
    assert load_config(config_path).data.train == [config_path.parent / "pairs.tsv"]


def test_paths_in_overrides_are_relative_to_working_directory(config_path):
    config = load_config(config_path, ["output=here", "data.dev={source: a, target: b}"])
    assert config.output == Path("here")
    assert config.data.dev[0].source == Path("a")
    assert config.data.train == [config_path.parent / "pairs.tsv"]


def test_explicit_setting_overrides_preset(config_path):
    model_config = load_config(config_path, ["size=base", "model.hidden=64"]).model
    assert (model_config.embedding, model_config.hidden) == (256, 64)


def test_list_override_replaces_default_systems(config_path):
    assert list(load_config(config_path, ["systems=[bpe, hybrid]"]).systems) == ["bpe", "hybrid"]


def test_system_inherits_and_overrides_top_level_settings(systems_config_path):
    systems = load_config(systems_config_path).systems
    big_system = systems["big"]
    assert (big_system.units, big_system.model.hidden) == ("hybrid", 512)
    assert (big_system.train.epochs, big_system.train.minutes, big_system.train.learning_rate) == (None, 2, 0.001)
    assert systems["output"].units == systems_config_path.parent / "a.model"
    assert (systems["bpe"].units, systems["bpe"].train.epochs) == ("bpe", 5)


def test_dotted_override_modifies_one_system(systems_config_path):
    systems = load_config(systems_config_path, ["systems.bpe.train.epochs=", "systems.bpe.size=base"]).systems
    assert list(systems) == ["big", "output", "bpe"]
    assert (systems["bpe"].size, systems["bpe"].train.epochs) == ("base", None)


def test_list_override_selects_systems_by_name(systems_config_path):
    selected_systems = load_config(systems_config_path, ["systems=[big, word]"]).systems
    assert list(selected_systems) == ["big", "word"]
    assert selected_systems["big"] == load_config(systems_config_path).systems["big"]


def test_system_name_implies_units_case_insensitively(config_path):
    systems = load_config(config_path, ["systems={BPE: , Word: }"]).systems
    assert [system.units for system in systems.values()] == ["bpe", "word"]


@pytest.mark.parametrize("override", ["train.minutes=3", "train={minutes: 3}"])
def test_budget_override_replaces_file_budget(config_path, override):
    training_config = load_config(config_path, [override]).train
    assert (training_config.epochs, training_config.minutes, training_config.learning_rate) == (None, 3, 0.001)


@pytest.mark.parametrize("minutes_override", ["train.minutes=60", "train={minutes: 60}"])
def test_two_budget_overrides_both_apply(config_path, minutes_override):
    training_config = load_config(config_path, ["train.epochs=3", "size=base", minutes_override]).train
    assert (training_config.epochs, training_config.minutes) == (3, 60)


def test_system_budget_replaces_top_level_budget(config_path):
    training_config = load_config(config_path, ["train.minutes=9", "systems.bpe.train.epochs=2"]).systems["bpe"].train
    assert (training_config.epochs, training_config.minutes) == (2, None)


def test_blank_budget_override_keeps_other_budget(config_path):
    assert load_config(config_path, ["train.minutes="]).train.epochs == 5


@pytest.mark.parametrize(
    ("invalid_line", "expected_fragments"),
    [
        ("train: {epocs: 3}", ["`train.epocs`", "`train.epochs`"]),
        ("epochs: 3", ["`epochs`", "`train.epochs`"]),
        ("units: hybird", ["`units`", "mean `hybrid`"]),
        ("size: [a]", ["`size`"]),
        ("train: {dropout: 2}", ["`train.dropout`", "0.9"]),
        ("train: {minutes: nan}", ["`train.minutes`"]),
        ("train: 3", ["`train`"]),
        ("systems: [bpe, bpe]", ["`systems`", "unique"]),
        ("systems: [bep]", ["mean `bpe`"]),
        ("systems: {../up: {}}", ["`systems`", "directory name"]),
        ("systems: {a: {unit: bpe}}", ["`systems.a.unit`", "mean `units`"]),
        ("systems: {a: {model: {hidden: 3}}}", ["`systems.a.model.hidden`"]),
        ("output: again", ["line 4", "duplicate key `output`"]),
        ('size: "C:\\new"', ["line 4", "backslash"]),
        ("train: {<<: {epochs: 3}}", ["line 4", "`<<`"]),
        ("train: {epochs: 3", ["invalid YAML"]),
        ('size: "\\U99999999"', ["invalid YAML"]),
        pytest.param("train: " + "[" * 600 + "]" * 600, ["nested too deeply"], id="deep_nesting"),
    ],
)
def test_invalid_config_error_names_file_and_key(run_cli, config_path, invalid_line, expected_fragments):
    config_path.write_text(MINIMAL_CONFIG + invalid_line)
    run_cli("train", config_path).assert_user_error(config_path, *expected_fragments)


@pytest.mark.parametrize(
    ("override", "expected_fragment"),
    [("unit=bpe", "`units`"), ("bpe", "key=value"), ("data.dev={sorce: a, target: b}", "`source`")],
)
def test_invalid_override_error_names_override(run_cli, config_path, override, expected_fragment):
    run_cli("train", config_path, override).assert_user_error(override, expected_fragment)


def test_missing_data_file_is_reported(run_cli, config_path):
    run_cli("train", config_path).assert_user_error("pairs.tsv", "No such file")


def test_missing_required_key_is_reported(run_cli, config_path):
    config_path.write_text("output: run\ndata: {train: pairs.tsv}")
    run_cli("train", config_path).assert_user_error("`languages` is missing")


@pytest.mark.parametrize("example_path", sorted((ROOT / "configs").glob("*.yaml")), ids=lambda path: path.name)
def test_example_config_refers_to_data_directory(example_path):
    files_by_name = {"encs-mix": "encs-mix/train.en.xz", "libreoffice": "libreoffice-encs/train.en.xz"}
    expected_file = files_by_name.get(example_path.stem, "multi30k/train.en.gz")
    source_path = load_config(example_path).data.train[0].source
    assert Path(os.path.normpath(source_path)) == ROOT / "data" / expected_file


@pytest.mark.parametrize(
    ("overrides", "expected_names"),
    [
        ([], ["test"]),
        (["data.test={source: a, target: [b, c]}"], ["test"]),
        (["data.test={news: a.tsv, bible: {source: a, target: b}}"], ["news", "bible"]),
        (["data.test={source: a, target: b}", "data.test.bible=b.tsv"], ["test", "bible"]),
        (["data.test.news=a.tsv", "data.test.bible=b.tsv"], ["news", "bible"]),
        (["data.test.news=a.tsv", "data.test={bible: b.tsv}"], ["bible"]),
        (["data.test.news=a.tsv", "data.test={source: a, target: b}"], ["test"]),
    ],
)
def test_override_adds_or_replaces_test_sets(config_path, overrides, expected_names):
    assert list(load_config(config_path, overrides).data.test_sets) == expected_names


@pytest.mark.parametrize(
    ("override", "expected_message"),
    [
        ("data.test={../news: a.tsv}", "`../news` is not a valid"),
        ("data.dev={source: a, target: [b, c]}", "`data.dev.target`"),
        ("systems.bpe.data.dev=dev.tsv", "`systems.bpe.data.dev` is not a setting"),
        ("metric=chrff", r"The choices are chrf\+\+, chrf, bleu"),
    ],
)
def test_invalid_comparison_setting_is_rejected(config_path, override, expected_message):
    with pytest.raises(UserError, match=expected_message):
        load_config(config_path, [override])


def test_resolved_comparison_config_loads_as_same_settings(systems_config_path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    overrides = [
        "output=.",
        "train.dropout=0.1",
        "data.test={news: {source: ~a, target: [b, c]}, test: []}",
        "outputs.other.news=other.txt",
        "systems.bpe={seeds: 2, data: {train: more.tsv}, train: {dropout: null, epochs: 5, minutes: 1}}",
        "systems.tuned.start_from=parent",
    ]
    config = load_config(systems_config_path.name, overrides)
    write_comparison_config(config)
    resolved_config = load_config(COMPARISON_CONFIG_FILE)
    assert resolved_config.model_dump() == config.model_dump()
    assert "units" not in resolved_config.systems["tuned"].model_fields_set


def test_resolved_training_config_has_no_absolute_path(config_path, tmp_path):
    config = load_config(config_path, ["data.dev=/nonexistent/client/dev.tsv"])
    config.output.mkdir()
    write_training_config(config)
    text = (config.output / RESOLVED_CONFIG_FILE).read_text()
    assert "- ../pairs.tsv\n" in text and "- dev.tsv\n" in text
    assert str(tmp_path) not in text and "client" not in text
    assert load_config(config.output / RESOLVED_CONFIG_FILE).train.model_dump() == config.train.model_dump()


@pytest.mark.parametrize(("output", "expected_path"), [("run", "~/corpus/a.tsv"), ("user/run", "../corpus/a.tsv")])
def test_resolved_configs_do_not_name_home_directory(config_path, tmp_path, monkeypatch, output, expected_path):
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    data_path = tmp_path / "user/corpus/a.tsv"
    config = load_config(config_path, [f"data.train={data_path}", f"output={tmp_path / output}"])
    config.output.mkdir(parents=True)
    write_training_config(config)
    write_comparison_config(config)
    for file_name in (RESOLVED_CONFIG_FILE, COMPARISON_CONFIG_FILE):
        assert f"- {expected_path}\n" in (config.output / file_name).read_text()
        assert load_config(config.output / file_name).data.train[0].resolve() == data_path


def test_blank_system_setting_cancels_inherited_value(config_path):
    systems = load_config(config_path, ["vocabulary_size=100", "systems.bpe.vocabulary_size="]).systems
    assert (systems["bpe"].vocabulary_size, systems["word"].vocabulary_size) == (None, 100)
