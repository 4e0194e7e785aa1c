"""Runs the commands of the documentation as written, with small data, tiny models and a budget of one epoch."""

import re
import shlex
from xml.sax.saxutils import escape

import pytest
from conftest import ROOT, write_lines

from nmt.formats.po import PoDocument

COMMAND_PATTERN = re.compile(r"^nmt (?!data|demo|compare configs/|translate runs/demo/)(.*?)(?: +#.*)?$", re.MULTILINE)
"""Captures a command's arguments without the trailing comment. Skips the commands that need another corpus."""
BUDGET_PATTERN = re.compile(r"train\.(minutes|epochs)=\d+")
TINY_MODEL_OVERRIDES = ["model.embedding=16", "model.hidden=16", "model.character_hidden=16"]


@pytest.fixture
def run_documented_commands(run_cli, tmp_path, monkeypatch):
    """Return a function that runs each `nmt` command of a page in `tmp_path`."""
    monkeypatch.chdir(tmp_path)

    def run_commands(page_path):
        for command in COMMAND_PATTERN.findall((ROOT / page_path).read_text(encoding="utf-8")):
            arguments = shlex.split(BUDGET_PATTERN.sub("train.epochs=1", command))
            if "nmt.yaml" in arguments:
                arguments += TINY_MODEL_OVERRIDES
            result = run_cli(*arguments)
            assert result.exit_code == 0, result.stderr
            approve_translations(tmp_path / "filled")

    return run_commands


def approve_translations(directory):
    """Simulate the review step of the translator's guide by removing every fuzzy flag."""
    for path in directory.glob("*.po"):
        path.write_text(path.read_text().replace("#, fuzzy\n", ""))


def write_parallel_files(source_path, target_path, pairs):
    write_lines(source_path, [source for source, _ in pairs])
    write_lines(target_path, [target for _, target in pairs])


def write_tmx(path, pairs):
    translation_units = [
        f'<tu><tuv xml:lang="en"><seg>{escape(source)}</seg></tuv>'
        f'<tuv xml:lang="cs"><seg>{escape(target)}</seg></tuv></tu>'
        for source, target in pairs
    ]
    write_lines(path, ["<tmx><body>", *translation_units, "</body></tmx>"])


def count_lines(path):
    return path.read_text().count("\n")


def test_translator_guide_fills_po_file_and_fine_tunes(run_documented_commands, tmp_path, synthetic_corpus):
    pairs = synthetic_corpus["train"][:100]
    memory_source, memory_target = pairs[0]
    write_tmx(tmp_path / "memory.tmx", pairs)
    write_lines(tmp_path / "terms.tsv", ["file\tsoubor|souboru"])
    (tmp_path / "untranslated").mkdir()
    write_lines(tmp_path / "untranslated/a.po", [f'msgid "{text}"\nmsgstr ""\n' for text in (memory_source, "a file")])

    run_documented_commands("docs/for-translators.md")

    memory_segment, model_segment = PoDocument(tmp_path / "filled/a.po").segments
    assert memory_segment.target == memory_target
    assert "soubor" in model_segment.target
    assert (tmp_path / "runs/en-cs-2/summary.json").exists()


def test_researcher_guide_accumulates_results_in_latex_table(run_documented_commands, tmp_path, synthetic_corpus):
    for split, pair_count in (("train", 30), ("dev", 3), ("test", 3)):
        write_parallel_files(tmp_path / f"{split}.es", tmp_path / f"{split}.shp", synthetic_corpus[split][:pair_count])
    write_lines(tmp_path / "other.shp", ["Liška."] * 3)

    run_documented_commands("docs/for-researchers.md")

    rows = re.findall(r"^(\S+) & (\S+ \$\\pm)?", (tmp_path / "runs/es-shp/results.tex").read_text(), re.MULTILINE)
    assert [name for name, _ in rows] == ["System", "word", "bpe", "hybrid", "bpe-2k", "other"]
    assert [name for name, spread in rows if spread] == ["bpe", "hybrid"]


def test_readme_commands_translate_file_and_write_report(run_documented_commands, tmp_path, synthetic_corpus):
    pairs = synthetic_corpus["train"][:60]
    write_parallel_files(tmp_path / "train.en", tmp_path / "train.cs", pairs)
    write_parallel_files(tmp_path / "new.en", tmp_path / "reference.cs", pairs)

    run_documented_commands("README.md")

    assert count_lines(tmp_path / "new.cs") == len(pairs)
    assert (tmp_path / "runs/en-cs/report.html").exists()


def test_command_reference_segments_text(run_documented_commands, tmp_path, synthetic_corpus):
    pairs = synthetic_corpus["train"][:60]
    write_parallel_files(tmp_path / "train.en", tmp_path / "train.cs", pairs)
    (tmp_path / "train.en").copy(tmp_path / "text")

    run_documented_commands("docs/commands.md")

    assert count_lines(tmp_path / "cut") == len(pairs)


def test_word_task_commands_write_vectors_and_tagger(run_documented_commands, tmp_path):
    for file_name in ("text.txt", "train.txt", "test.txt"):
        write_lines(tmp_path / file_name, ["the fox sees the girl"] * 10)
    for file_name in ("train.conllu", "test.conllu"):
        write_lines(tmp_path / file_name, ["1\tfox\t_\tNOUN\t_\t_\t_\t_\t_\t_"])
    write_lines(tmp_path / "pairs.tsv", ["fox\tgirl\t1", "fox\tthe\t2"])

    run_documented_commands("docs/words.md")

    assert (tmp_path / "vectors.bin").exists()
    assert (tmp_path / "tagger/tagger.safetensors").exists()
