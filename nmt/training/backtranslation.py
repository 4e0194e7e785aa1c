"""Back-translation (Sennrich et al. 2016): synthetic sources for target-language text, from a reverse model."""

import hashlib
import json
import math
import time
from dataclasses import asdict, dataclass
from itertools import batched
from pathlib import Path

import torch

from nmt.config.data import DataSource, ParallelFiles
from nmt.config.schema import Config
from nmt.data.corpus import MAX_SENTENCE_LENGTH, Corpus
from nmt.data.dataset import ParallelTextFile
from nmt.file_io.cache import create_private_directory, evict_oldest_entries, get_cache_directory
from nmt.file_io.lines import encode_lines
from nmt.file_io.output import write_json
from nmt.inference.translator import Translator
from nmt.log import format_count, logger, track_progress
from nmt.model_io import load_model
from nmt.model_metadata import WEIGHTS_FILE, report_corrupt_file
from nmt.text import SentencePair
from nmt.text.normalization import normalize_text
from nmt.training.summary import read_summary

REVERSE_DIRECTORY = "reverse"
_REVERSE_MINUTES_FRACTION = 0.25
_TRANSLATION_MINUTES_FRACTION = 0.1
_REVERSE_EPOCHS_FRACTION = 0.5
_LINES_PER_BLOCK = 2000


@dataclass(frozen=True)
class BackTranslation:
    pairs: list[SentencePair]
    seconds: float
    """The time that training the reverse model and translating took."""


@dataclass(frozen=True)
class _Record:
    """What the reverse model's directory stores about a `BackTranslation`."""

    line_count: int
    seconds: float


def build_reverse_run(config: Config, corpus: Corpus) -> tuple[Config, Corpus]:
    """Return the config and the corpus of the reverse model. `config` must have a budget."""
    epochs, minutes = config.train.epochs, config.train.minutes
    budget = {
        "epochs": epochs and math.ceil(_REVERSE_EPOCHS_FRACTION * epochs),
        "minutes": minutes and _REVERSE_MINUTES_FRACTION * minutes,
    }
    data = {
        "train": [_reverse_data_source(data_source) for data_source in config.data.train],
        "dev": [_reverse_data_source(data_source) for data_source in config.data.dev],
        "test": [],
        "monolingual": [],
    }
    settings = {
        "languages": config.languages.model_copy(
            update={"source": config.languages.target, "target": config.languages.source}
        ),
        "vectors": config.vectors.model_copy(update={"source": config.vectors.target, "target": config.vectors.source}),
        "data": config.data.model_copy(update=data),
        "train": config.train.model_copy(update=budget),
        "fuzzy_matches": False,
        "output": config.output / REVERSE_DIRECTORY,
    }
    train_pairs = ParallelTextFile((target, source) for source, target in corpus.train)
    dev_pairs = [(target, source) for source, target in corpus.dev]
    return config.model_copy(update=settings), Corpus(train_pairs, dev_pairs, test_sets={}, held_out_pairs=[])


def backtranslate(config: Config, corpus: Corpus, device: torch.device) -> BackTranslation:
    """Translate `corpus.monolingual` with the finished reverse model.

    The text is only in the private cache, since model directories are shared. The model directory records how many
    lines fit into the time, so that a resumed run has the same pairs even without the cache.
    """
    model_directory = config.output / REVERSE_DIRECTORY
    lines = corpus.monolingual
    key = hashlib.sha256((model_directory / WEIGHTS_FILE).read_bytes() + encode_lines(lines)).hexdigest()[:24]
    record_path = model_directory / f"backtranslation.{key}.json"
    if record_path.exists():
        with report_corrupt_file(record_path):
            record = _Record(**json.loads(record_path.read_bytes()))
        sources = _read_cached_sources(key, record.line_count)
        if sources is None:
            sources = _translate_lines(config, lines[: record.line_count], device, max_seconds=math.inf)
    else:
        start_time = time.monotonic()
        max_seconds = 60 * _TRANSLATION_MINUTES_FRACTION * (config.train.minutes or math.inf)
        sources = _translate_lines(config, lines, device, max_seconds)
        summary = read_summary(model_directory)
        record = _Record(len(sources), time.monotonic() - start_time + (summary.train_seconds if summary else 0))
        write_json(record_path, asdict(record))
    _write_cached_sources(key, sources)
    pairs = [pair for pair in zip(sources, lines, strict=False) if 0 < len(pair[0]) <= MAX_SENTENCE_LENGTH]
    logger.info(f"Adding {format_count(len(pairs), 'back-translated pair')} to the training set.")
    return BackTranslation(pairs, record.seconds)


def _translate_lines(config: Config, lines: list[str], device: torch.device, max_seconds: float) -> list[str]:
    """Translate up to the end of the first block that exceeds `max_seconds`."""
    deadline = time.monotonic() + max_seconds
    bundle = load_model(config.output / REVERSE_DIRECTORY, device)
    translator = Translator(bundle, beam=1, precision=config.train.precision)
    sources: list[str] = []
    with track_progress("Back-translating") as report_progress:
        for block in batched(lines, _LINES_PER_BLOCK, strict=False):
            sources += (normalize_text(translation.text) for translation in translator.translate(block))
            report_progress(len(sources) / len(lines), f"{len(sources):,} lines")
            if time.monotonic() > deadline:
                break
    return sources


def _get_cache_path(key: str, line_count: int) -> Path:
    return create_private_directory(get_cache_directory("backtranslations")) / f"{key}.{line_count}.json"


def _read_cached_sources(key: str, line_count: int) -> list[str] | None:
    path = _get_cache_path(key, line_count)
    with report_corrupt_file(path):
        return json.loads(path.read_bytes()) if path.exists() else None


def _write_cached_sources(key: str, sources: list[str]) -> None:
    path = _get_cache_path(key, len(sources))
    evict_oldest_entries([entry for entry in path.parent.glob("*.json") if entry != path])
    write_json(path, sources)


def _reverse_data_source(data_source: DataSource) -> DataSource:
    if isinstance(data_source, ParallelFiles):
        return ParallelFiles(source=data_source.target, target=data_source.source)
    return data_source
