"""Tests of scripts/reproduce.py, with shell commands instead of the experiments."""

import importlib
import re
import shlex

import pytest
from conftest import ROOT

from nmt.cli import build_parser
from nmt.config.loader import load_config

PAGE = "# Results\n\n<!-- experiment: first -->\nold\n<!-- end -->\n\n<!-- experiment: second -->\nold\n<!-- end -->\n"


@pytest.fixture
def reproduce(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "scripts")
    return importlib.import_module("reproduce")


@pytest.fixture
def page_path(tmp_path):
    path = tmp_path / "docs/results.md"
    path.parent.mkdir()
    path.write_text(PAGE)
    return path


def test_page_gets_the_command_and_its_output(reproduce, page_path, tmp_path):
    command = r"echo '| \1 |' $OMP_NUM_THREADS"
    assert reproduce.run_experiments([reproduce.Experiment("first", [command])], tmp_path)
    text = page_path.read_text()
    assert f"```sh\n{command}\n```\n\n| \\1 | 1\n\n<!-- end -->" in text
    assert text.count("old") == 1


def test_second_run_repeats_only_the_failed_experiment(reproduce, page_path, tmp_path):
    experiments = [
        reproduce.Experiment("first", ["cat input.txt"]),
        reproduce.Experiment("second", ["echo run >> runs.txt"], timed=True),
    ]
    assert not reproduce.run_experiments(experiments, tmp_path)
    assert page_path.read_text().count("old") == 1
    (tmp_path / "input.txt").write_text("new table")
    assert reproduce.run_experiments(experiments, tmp_path)
    assert "new table" in page_path.read_text()
    assert (tmp_path / "runs.txt").read_text() == "run\n"


def test_resumed_experiment_names_the_hardware_of_each_command(reproduce, page_path, tmp_path, monkeypatch):
    for setup, commands in [("Old CPU.", ["echo a"]), ("New CPU.", ["echo a", "echo b", "echo c"])]:
        monkeypatch.setattr(reproduce, "describe_setup", lambda _, setup=setup: setup)
        reproduce.run_experiments([reproduce.Experiment("first", commands)], tmp_path)
    assert "\nOld CPU. New CPU.\n" in page_path.read_text()


def test_changed_command_runs_again(reproduce, page_path, tmp_path):
    for word in ("before", "after"):
        reproduce.run_experiments([reproduce.Experiment("first", [f"echo {word}"])], tmp_path)
    assert page_path.read_text().count("after") == 2


def test_missing_paths_and_modules_are_found(reproduce, page_path, tmp_path):
    experiment = reproduce.Experiment(
        "first", [], requires=["docs/results.md", "data/corpus", "yaml", "no_such_module"]
    )
    assert reproduce.find_missing_requirements([experiment], tmp_path) == {"data/corpus", "no_such_module"}


def test_each_experiment_has_one_block_in_the_documentation(reproduce):
    text = "".join(path.read_text(encoding="utf-8") for path in ROOT.glob("docs/*.md"))
    assert sorted(re.findall(r"<!-- experiment: (\S+) -->", text)) == sorted(reproduce.load_experiments())


def test_experiments_have_valid_commands(reproduce, monkeypatch):
    monkeypatch.chdir(ROOT)
    for experiment in reproduce.load_experiments().values():
        for program, *arguments in map(shlex.split, experiment.commands):
            if program == "nmt":
                options = build_parser().parse_args(arguments)
                assert load_config(options.config, options.overrides).output.resolve().parent == ROOT / "runs/reproduce"
            else:
                assert (ROOT / (arguments[0] if program == "python" else program)).is_file()
