"""The report of duplicates, copies and pairs of unequal length."""

import pytest
from conftest import get_corpus_path, write_config, write_lines

from nmt.data.dataset import ParallelTextFile
from nmt.data.noise_check import report_noisy_pairs
from nmt.file_io.lines import read_parallel

CLEAN_PAIRS = [(f"The dog number {index} barks.", f"Pes číslo {index} štěká.") for index in range(40)]
LONG_TEXT = "Tato dlouhá věta patří k úplně jinému řádku souboru, a proto sem nepatří."


@pytest.mark.parametrize("command", ["init", "train", "compare"])
def test_command_reports_each_kind_once_and_stores_no_example(run_cli, tmp_path, command):
    pairs = [*CLEAN_PAIRS, *[("Good night.", "Dobrou noc.")] * 3, ("Lorem ipsum", "Lorem ipsum"), ("Yes.", LONG_TEXT)]
    config_path = write_config(tmp_path, pairs)
    dev_path = write_lines(tmp_path / "dev.tsv", ["A cat.\tKočka."])
    if command == "init":
        data_paths = tmp_path / "train.src", tmp_path / "train.tgt", dev_path
        result = run_cli("init", *data_paths, "--source=en", "--target=cs", "-o", tmp_path / "nmt.yaml")
    else:
        evaluation_sets = [f"data.{split}={dev_path}" for split in ("dev", "test")]
        result = run_cli(command, config_path, "units=word", "systems=[word, bpe]", "train.epochs=1", *evaluation_sets)
    assert result.exit_code == 0, result.stderr
    duplicates, copies, unequal_lengths = (line for line in result.stderr.splitlines() if "such as" in line)
    assert "pair: 2 of" in duplicates and duplicates.endswith('"Good night." -> "Dobrou noc."')
    assert "source: 1 of" in copies and copies.endswith('"Lorem ipsum" -> "Lorem ipsum"')
    assert "misaligned: 1 of" in unequal_lengths and '"Yes." -> "Tato dlouhá' in unequal_lengths
    assert "Lorem" not in result.stdout
    assert not any(b"Lorem ipsum" in path.read_bytes() for path in (tmp_path / "run").rglob("*") if path.is_file())


def test_length_check_follows_median_ratio(capfd):
    pairs = [(f"{index} {'word ' * 30}", f"{index}{'字' * 25}") for index in range(20)]
    pairs.append((f"See https://example.org/{'a' * 60}", f"见 https://example.org/{'a' * 60}"))
    report_noisy_pairs(ParallelTextFile(pairs))
    assert capfd.readouterr().err == ""
    report_noisy_pairs(ParallelTextFile([*pairs, ("word " * 50, "是")]))
    assert "misaligned: 1 of 22" in capfd.readouterr().err


@pytest.mark.parametrize("codes", [("en", "zh"), ("zh", "en")])
def test_clean_chinese_corpus_has_no_report(capfd, codes):
    paths = [get_corpus_path(f"tatoeba-enzh/pairs.{code}.xz") for code in codes]
    report_noisy_pairs(ParallelTextFile(read_parallel(*paths)))
    assert capfd.readouterr().err == ""
