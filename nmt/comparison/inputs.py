"""Loading and checking everything that a comparison reads, before any time is spent on training."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

from nmt.comparison.accumulation import add_stored_entries
from nmt.comparison.layout import TestSetFiles
from nmt.config.base import BuiltInTokenizerType
from nmt.config.schema import Config
from nmt.data.corpus import Corpus, load_corpus, replace_monolingual_text, replace_training_set
from nmt.data.language_check import check_file_languages
from nmt.data.noise_check import report_noisy_pairs
from nmt.errors import UserError
from nmt.file_io.lines import read_lines
from nmt.file_io.output import resolve_path
from nmt.text.normalization import normalize_whitespace


@dataclass(frozen=True)
class ExternalOutput:
    """Another toolkit's translation of one test set."""

    system_name: str
    test_set_name: str
    path: Path
    hypotheses: list[str]

    @property
    def copy_name(self) -> str:
        """The path of its copy, relative to the output directory."""
        return f"{self.system_name}/{TestSetFiles(self.test_set_name).hypotheses}"

    def is_copy(self, output_directory: Path) -> bool:
        return resolve_path(self.path) == resolve_path(output_directory / self.copy_name)


@dataclass(frozen=True)
class ComparisonInputs:
    requested_config: Config
    config: Config
    """`requested_config` with the entries of the stored comparison."""
    corpus: Corpus
    corpus_by_system: dict[str, Corpus]
    """They differ from `corpus` only in their training sets and monolingual text."""
    external_outputs: list[ExternalOutput]


def load_inputs(requested_config: Config) -> ComparisonInputs:
    check_file_languages(requested_config)
    config = add_stored_entries(requested_config)
    if not (config.systems or config.outputs):
        raise UserError("systems: is empty. Add a system to train, or a file of translations under `outputs`.")
    _check_names_are_unique(config)
    _check_names_match_units(config)
    corpus = load_corpus(config, require_test_set=True)
    report_noisy_pairs(corpus.train)
    corpus_by_system = {name: _load_system_corpus(name, config, corpus) for name in config.systems}
    external_outputs = [
        _load_external_output(system_name, test_set_name, path, corpus, config.output)
        for system_name, paths in config.get_output_paths().items()
        for test_set_name, path in paths.items()
    ]
    return ComparisonInputs(requested_config, config, corpus, corpus_by_system, external_outputs)


def _load_system_corpus(system_name: str, config: Config, corpus: Corpus) -> Corpus:
    data = config.systems[system_name].data
    if not data.train:
        return replace_monolingual_text(corpus, data.monolingual)
    corpus = replace_training_set(corpus, data.train, config.languages, f"systems.{system_name}.data.train")
    # Inherited text is sampled again, because the sample size depends on the training set.
    return replace_monolingual_text(corpus, data.monolingual or config.data.monolingual)


def _check_names_are_unique(config: Config) -> None:
    """Each system and output has a directory, and each test set has files, on a file system that may ignore case."""
    for key, names in (
        ("`systems` and `outputs`", [*config.systems, *config.outputs]),
        ("data.test", config.data.test_sets),
    ):
        folded_names = [name.casefold() for name in names]
        for name in names:
            if folded_names.count(name.casefold()) > 1:
                raise UserError(
                    f"{key}: the name `{name}` is used twice, in the config or by the comparison in {config.output}. "
                    "Rename one of them."
                )


def _check_names_match_units(config: Config) -> None:
    """Reject a name such as `bpe-2k` for a hybrid system, because the report identifies systems only by name."""
    for name, system in config.systems.items():
        types_in_name = set(re.findall("[a-z]+", name.lower())) & set(get_args(BuiltInTokenizerType))
        # A pretrained SentencePiece model or a parent model may have any tokenizer type.
        if not types_in_name or system.tokenizer_type == "sentencepiece" or system.start_from:
            continue
        if system.tokenizer_type not in types_in_name:
            raise UserError(
                f"systems: `{name}` has `units: {system.tokenizer_type}`, which contradicts its name. "
                f"Set `units: {min(types_in_name)}`, or rename it, for example to `{system.tokenizer_type}-{name}`."
            )


def _load_external_output(
    system_name: str, test_set_name: str, path: Path, corpus: Corpus, output_directory: Path
) -> ExternalOutput:
    key = f"outputs.{system_name}" + (f".{test_set_name}" if len(corpus.test_sets) > 1 else "")
    if test_set_name not in corpus.test_sets:
        choices = ", ".join(corpus.test_sets)
        raise UserError(f"outputs.{system_name}: `{test_set_name}` is not a test set. The choices are {choices}.")
    sources = corpus.test_sets[test_set_name].sources
    output = ExternalOutput(system_name, test_set_name, path, _read_sentences(path))
    copy_path = output_directory / output.copy_name
    sources_path = output_directory / TestSetFiles(test_set_name).sources
    is_stored = copy_path.is_file() and sources_path.is_file() and _read_sentences(copy_path) == output.hypotheses
    if is_stored and _read_sentences(sources_path) != sources:
        raise UserError(
            f"{path}: translates {sources_path}, but the test set has changed. "
            f"Set {key} to a translation of the new test set, or remove the output by deleting {copy_path}."
        )
    if len(output.hypotheses) != len(sources):
        raise UserError(
            f"{path} has {len(output.hypotheses)} lines, but the test set has {len(sources)}. "
            f"Set {key} to a file with one translation per test sentence."
        )
    return output


def _read_sentences(path: Path) -> list[str]:
    return list(map(normalize_whitespace, read_lines(path)))
