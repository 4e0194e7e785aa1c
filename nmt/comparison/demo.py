"""`nmt demo`: a complete comparison of tiny models on a synthetic corpus."""

import shlex
from pathlib import Path

from nmt.comparison.compare import compare_systems
from nmt.comparison.inputs import load_inputs
from nmt.comparison.layout import TestSetFiles
from nmt.comparison.table import format_results
from nmt.config.loader import load_config
from nmt.config.schema import Config
from nmt.data.synthetic import generate_corpus
from nmt.file_io.lines import encode_lines, read_lines
from nmt.file_io.output import check_output_path, write_bytes
from nmt.log import logger
from nmt.text import SentencePair

_CONFIG_FILE = "config.yaml"
# An existing demo directory is reused only if its config is byte-identical to this text, comment included.
_CONFIG_TEXT = """\
# A tiny model for the synthetic corpus. For real data, leave out `model`, and all of `train` but the budget.
languages: {source: en, target: cs}
data:
  train: {source: train.en, target: train.cs}
  dev: {source: dev.en, target: dev.cs}
  test: {source: test.en, target: test.cs}
model: {embedding: 64, hidden: 96, character_hidden: 64, encoder_layers: 1}
train: {epochs: 8, batch_tokens: 384, learning_rate: 0.008, dropout: 0.05}
output: .
"""
_EXAMPLE_COUNT = 3


def run_demo(output_directory: Path) -> str:
    """Run the comparison in `output_directory` and return the text for standard output."""
    logger.info(f"Comparing word, BPE and hybrid systems on a synthetic English-Czech corpus, in {output_directory}.")
    _write_input_files(output_directory)
    config = load_config(output_directory / _CONFIG_FILE)
    inputs = load_inputs(config)
    comparison = compare_systems(inputs)
    hybrid_directory = shlex.quote(str(output_directory / "hybrid"))
    paragraphs = [
        format_results(comparison),
        "The first test sentences on which the systems disagree:",
        *_format_disagreements(config, inputs.corpus.test)[:_EXAMPLE_COUNT],
        "The corpus is synthetic, and its test set has many names, numbers and word forms unseen in training.\n"
        "The scores measure how each system handles unseen words, not its quality on real text.",
        f"Next:       echo 'Zorina photographs the old fox.' | nmt translate {hybrid_directory}\n"
        "Real data:  nmt data multi30k && nmt compare configs/multi30k-en-cs.yaml    (in a clone)",
    ]
    return "\n\n".join(paragraphs)


def _write_input_files(output_directory: Path) -> None:
    """Write the config and the corpus. Write nothing if any of the files exists with different content."""
    contents_by_path = {output_directory / _CONFIG_FILE: _CONFIG_TEXT.encode()}
    for split, pairs in generate_corpus().items():
        contents_by_path[output_directory / f"{split}.en"] = encode_lines(source for source, _ in pairs)
        contents_by_path[output_directory / f"{split}.cs"] = encode_lines(target for _, target in pairs)
    advice = "It was not written by the demo. Pass another directory to `nmt demo`."
    for path, content in contents_by_path.items():
        is_identical = path.exists() and path.read_bytes() == content
        check_output_path(path, overwrite=is_identical, advice=advice)
    output_directory.mkdir(parents=True, exist_ok=True)
    for path, content in contents_by_path.items():
        write_bytes(path, content)


def _format_disagreements(config: Config, test_pairs: list[SentencePair]) -> list[str]:
    """Return one paragraph for each test sentence whose hypotheses differ between the systems."""
    file_name = TestSetFiles().hypotheses
    hypotheses_by_system = {name: list(read_lines(config.output / name / file_name)) for name in config.systems}
    paragraphs = []
    for index, (source, reference) in enumerate(test_pairs):
        hypotheses = {name: lines[index] for name, lines in hypotheses_by_system.items()}
        if len(set(hypotheses.values())) > 1:
            texts_by_label = {"source": source, "reference": reference} | hypotheses
            paragraphs.append("\n".join(f"{label:>9}  {text}" for label, text in texts_by_label.items()))
    return paragraphs
