"""CLI startup, `nmt data`, process configuration and progress reporting."""

import hashlib
import os
import pty
import subprocess
import sys
from types import SimpleNamespace

import pytest
from conftest import CPU, ROOT, TINY_MODELS, get_corpus_path, write_lines

from nmt import log
from nmt.data import multi30k

FILE_CONTENT = b"content"


def run_with_import_trace(*arguments):
    """Run the CLI in a subprocess that lists every imported module on stderr."""
    command = [sys.executable, "-X", "importtime", "-m", "nmt", *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=True)


def test_help_does_not_import_torch():
    assert "torch" not in run_with_import_trace("--help").stderr


def test_score_imports_neither_torch_nor_pydantic(tmp_path):
    path = write_lines(tmp_path / "text", ["one two three four"])
    process = run_with_import_trace("score", path, path)
    assert "torch" not in process.stderr and "pydantic" not in process.stderr
    assert process.stdout.startswith("BLEU 100.00")


@pytest.mark.parametrize(
    "arguments",
    [
        ["translate", TINY_MODELS["bpe"], "-i", "text"],
        ["rate", TINY_MODELS["bpe"], "text", "text"],
        ["words", "similar", TINY_MODELS["hybrid"], "fox"],
        ["words", "tagger", "tag", ROOT / "tests/format2/tagger", "-i", "text"],
    ],
    ids=["translate", "rate", "similar", "tag"],
)
def test_model_commands_configure_process(run_cli, tmp_path, monkeypatch, arguments):
    configured_devices = []
    monkeypatch.setattr("nmt.device.configure_process", configured_devices.append)
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    monkeypatch.chdir(tmp_path)
    write_lines(tmp_path / "text", ["The fox."])
    assert run_cli(*arguments).exit_code == 0
    assert configured_devices == [CPU]


@pytest.fixture
def mirror_directory(tmp_path, monkeypatch):
    """A local directory that replaces the download server, with a corpus of one file."""
    directory = tmp_path / "mirror"
    directory.mkdir()
    (directory / "a.gz").write_bytes(FILE_CONTENT)
    monkeypatch.setattr(multi30k, "BASE_URL", directory.as_uri())
    monkeypatch.setattr(multi30k, "SHA256_CHECKSUMS", {"a.gz": hashlib.sha256(FILE_CONTENT).hexdigest()})
    return directory


def test_data_downloads_each_file_once(run_cli, mirror_directory, tmp_path):
    command = "data", "multi30k", "--to", tmp_path / "output"
    assert run_cli(*command).exit_code == 0
    assert (tmp_path / "output/a.gz").read_bytes() == FILE_CONTENT
    (mirror_directory / "a.gz").unlink()
    assert run_cli(*command).exit_code == 0


def test_data_rejects_checksum_mismatch(run_cli, mirror_directory, tmp_path):
    (mirror_directory / "a.gz").write_bytes(FILE_CONTENT[:4])
    command = "data", "multi30k", "--to", tmp_path / "output"
    run_cli(*command).assert_user_error("a.gz", "checksum")
    run_cli(*command, "--from", mirror_directory).assert_user_error("a.gz", "checksum")
    assert not (tmp_path / "output").exists()


def test_data_reports_failed_download(run_cli, mirror_directory, tmp_path):
    (mirror_directory / "a.gz").unlink()
    run_cli("data", "multi30k", "--to", tmp_path / "output").assert_user_error("--from")
    assert not (tmp_path / "output").exists()


def test_multi30k_checksums_match_real_corpus(run_cli, tmp_path):
    assert run_cli("data", "multi30k", "--from", get_corpus_path("multi30k"), "--to", tmp_path / "data").exit_code == 0
    assert len(list((tmp_path / "data").iterdir())) == 9


def test_log_level_set_before_import_is_preserved():
    script = "import logging; logging.getLogger('nmt').setLevel('ERROR'); import nmt.log; nmt.log.logger.info('a')"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stderr == b""


def test_progress_is_logged_periodically_without_terminal(monkeypatch, capsys):
    timestamps = iter([0, 1, 30])
    monkeypatch.setattr(log, "time", SimpleNamespace(monotonic=lambda: next(timestamps)))
    with log.track_progress("Task") as report_progress:
        report_progress(0.1, "first")
        report_progress(0.25, "second")
    assert capsys.readouterr().err == "Task: 25%, second, 1:30 left\n"


def test_progress_bar_is_drawn_on_terminal(monkeypatch):
    controller_fd, terminal_fd = pty.openpty()
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(log, "_PROGRESS_BAR_DELAY_SECONDS", -1)
    with os.fdopen(terminal_fd, "w", encoding="utf-8") as terminal, monkeypatch.context() as patch:
        patch.setattr(sys, "stderr", terminal)
        with log.track_progress("Task") as report_progress:
            report_progress(0.5, "status")
        output = b""
        while b"left" not in output:
            output += os.read(controller_fd, 10_000)
    os.close(controller_fd)
    assert "━" in output.decode(errors="ignore")
    assert b"50%" in output
