"""What a model directory records about its training, and `nmt info`."""

import json
import shutil
import subprocess
import sys

import pytest
import torch
import yaml
from conftest import ROOT, write_config
from test_training import interrupt_at_step, load_weights, read_files, read_summary

from nmt import __version__


@pytest.fixture
def config(tmp_path, synthetic_corpus):
    return write_config(tmp_path, synthetic_corpus["train"][:40], "units: bpe")


def test_resolved_config_reproduces_model_after_move(run_cli, tmp_path, synthetic_corpus, monkeypatch):
    monkeypatch.setattr("nmt.training.scheduler._MAX_DEFAULT_EPOCHS", 2)
    (tmp_path / "original").mkdir()
    config_path = write_config(tmp_path / "original", synthetic_corpus["train"][:40])
    assert run_cli("train", config_path, "units=word", "train.epochs=").exit_code == 0
    model_directory = (tmp_path / "original").rename(tmp_path / "moved") / "run"
    assert not any(str(tmp_path).encode() in content for content in read_files(model_directory).values())
    resolved_path = model_directory / "config.resolved.yaml"
    assert yaml.safe_load(resolved_path.read_bytes())["train"]["epochs"] == 2
    assert "already trained" in run_cli("train", resolved_path).stderr
    assert run_cli("train", resolved_path, f"output={tmp_path / 'copy'}").exit_code == 0
    torch.testing.assert_close(load_weights(tmp_path / "copy"), load_weights(model_directory), atol=0, rtol=0)


def test_info_prints_settings_data_versions_and_scores(run_cli, config, tmp_path):
    assert run_cli("train", config).exit_code == 0
    info, summary = json.loads(run_cli("info", tmp_path / "run", "--json").stdout), read_summary(tmp_path / "run")
    assert (info["is_finished"], info["settings"]["units"], info["settings"]["train.epochs"]) == (True, "bpe", 2)
    assert info["data"]["train"]["files"] == [{"source": "../train.src", "target": "../train.tgt"}]
    assert info["data"]["dev"]["contents"].startswith("2 pairs")
    assert (info["versions"]["nmt"], info["versions"]["torch"][:3]) == (__version__, torch.__version__[:3])
    assert info["training"] | {"validations": info["validations"]} == summary
    text_info = yaml.safe_load(run_cli("info", tmp_path / "run").stdout)
    assert text_info["settings"] == info["settings"]
    assert text_info["best_validation"]["score"] == round(summary["dev_score"], 2)


def test_info_prints_scores_of_unfinished_run(run_cli, config, tmp_path, monkeypatch):
    interrupt_at_step(monkeypatch, 3)
    assert run_cli("train", config, "train.validation_interval=2").exit_code == 130
    info = json.loads(run_cli("info", tmp_path / "run", "--json").stdout)
    assert (info["is_finished"], info["training"], info["best_validation"]["steps"]) == (False, None, 2)


@pytest.mark.parametrize("path", sorted(ROOT.glob("tests/format*/*/model.json")), ids=lambda path: path.parent.name)
def test_info_reads_released_model(run_cli, path):
    info = yaml.safe_load(run_cli("info", path.parent).stdout)
    metadata = json.loads(path.read_bytes())
    assert (info["format"], info["settings"]["units"]) == (metadata["format"], metadata["units"])
    assert info["versions"] == "not recorded"


@pytest.mark.parametrize("name", ["model.json", "run.json", "summary.json", "config.resolved.yaml", "versions.json"])
def test_info_names_corrupt_file(run_cli, tmp_path, name):
    model_directory = shutil.copytree(ROOT / "tests/format3/hybrid", tmp_path / "run")
    (model_directory / name).write_text("{")
    run_cli("info", model_directory).assert_user_error(model_directory / name, "corrupt")


def test_info_does_not_import_torch():
    code = "import sys; from nmt.cli import main; sys.exit(main(sys.argv[1:]) or 'torch' in sys.modules)"
    command = [sys.executable, "-c", code, "info", ROOT / "tests/format2/unfinished"]
    assert subprocess.run(command, capture_output=True).returncode == 0
