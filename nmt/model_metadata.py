"""The parts of a model directory that can be read without torch: model.json and the tokenizer."""

import json
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import safetensors
from pydantic import BaseModel, Field

from nmt.config.schema import LanguagePair, ModelConfig, TokenizerType
from nmt.errors import UserError
from nmt.migrations import migrate_metadata
from nmt.tokenizers.base import Tokenizer
from nmt.tokenizers.registry import TOKENIZERS

FORMAT_VERSION = 3
METADATA_FILE = "model.json"
WEIGHTS_FILE = "weights.safetensors"


class CorpusStatistics(BaseModel):
    """The statistics of the training corpus that inference uses. The field names are keys of model.json."""

    source_characters: str = Field(min_length=1)
    longest_source: int = Field(ge=40)
    """Maximum source length in characters. Longer sentences are split."""
    length_ratio: float = Field(ge=0, le=10_000)
    """Target tokens per source token."""
    number_words: dict[str, list[str]] = {}
    """For each number that the targets spell out, the lowercase words that they use."""
    cased_phrases: list[str] = []
    """The source words and word pairs whose usual casing the truecaser needs."""
    source_abbreviations: list[str] = []
    target_abbreviations: list[str] = []
    sentence_starters: list[str] = []
    """The source words that are capitalized mainly at the start of a sentence, in lowercase."""
    reduplicated_words: list[str] = []
    """The words that the targets write twice in a row."""
    capitalizes_sentences: bool = False
    """Whether a target usually starts with a capital if its source does."""
    space_contexts: dict[str, str] = {}
    """The space character that the targets have in each context (see `nmt.text.no_break_spaces`)."""


class DecodingConfig(BaseModel, frozen=True):
    """Decoding hyperparameters, tuned on the dev set after training. The field names are keys of model.json."""

    length_penalty: float = Field(default=1.0, ge=0, le=10)
    """Hypotheses are ranked by log_probability / length ** length_penalty."""
    spelling_weight: float = Field(default=0.4, ge=0, le=10)
    """Weight of the character decoder's log-probability in the score of a hybrid model's hypothesis."""
    repeat_penalty: float = Field(default=3.0, ge=0, le=1000)
    """Penalty for generating a token again without a reason in the source (see `nmt.search.repetition_penalty`)."""
    min_length_ratio: float = Field(default=0.0, ge=0, le=10_000)
    """Ending before this many letters per source letter is penalized (see `nmt.search.length_control`)."""


class ModelMetadata(BaseModel):
    """The schema of model.json."""

    format: int
    languages: LanguagePair
    units: TokenizerType
    architecture: ModelConfig
    fuzzy_matches: bool
    profile: CorpusStatistics
    tuning: DecodingConfig
    checksums: dict[str, int]
    """The CRC-32 of each tokenizer file, by file name."""


def load_metadata(model_directory: Path) -> tuple[ModelMetadata, Tokenizer]:
    """Read model.json and the tokenizer, without the weights."""
    metadata_path = model_directory / METADATA_FILE
    if not metadata_path.is_file():
        subdirectories = sorted(str(path.parent) for path in model_directory.glob(f"*/{METADATA_FILE}"))
        if subdirectories:
            advice = f"Pass one of {', '.join(subdirectories)}."
        else:
            advice = "Pass an output directory of `nmt train`."
        raise UserError(f"{model_directory}: contains no {METADATA_FILE}. {advice}")
    with report_corrupt_file(metadata_path):
        content = json.loads(metadata_path.read_bytes())
        check_format_version(content["format"], metadata_path)
        metadata = ModelMetadata.model_validate(migrate_metadata(content))
        tokenizer_files = {
            name: _read_verified_file(model_directory / Path(name).name, checksum)
            for name, checksum in metadata.checksums.items()
        }
        return metadata, TOKENIZERS[metadata.units].deserialize(tokenizer_files)


def check_format_version(format_version: int, path: Path) -> None:
    if format_version > FORMAT_VERSION:
        raise UserError(
            f"{path}: has format {format_version}, but this version of nmt supports formats up to {FORMAT_VERSION}. "
            "Upgrade nmt."
        )


@contextmanager
def report_corrupt_file(path: Path) -> Iterator[None]:
    """Convert a failure to parse or validate `path`, a file that nmt wrote, into a `UserError` that names it."""
    try:
        yield
    except FileNotFoundError, ValueError, KeyError, TypeError, RecursionError, safetensors.SafetensorError:
        raise UserError(
            f"{path}: missing or corrupt. Restore it from a backup, or train again into a new output directory."
        ) from None


def _read_verified_file(path: Path, expected_checksum: int) -> bytes:
    with report_corrupt_file(path):
        content = path.read_bytes()
        if path.suffix == ".json":  # Git on Windows converts the line endings of text files.
            content = content.replace(b"\r\n", b"\n")
        if zlib.crc32(content) != expected_checksum:
            raise ValueError("checksum mismatch")
        return content
