"""A cache of the models' translations, so that a later `compare` does not repeat them."""

import hashlib
import json
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

import torch

from nmt.config.schema import Config
from nmt.file_io.lines import encode_lines
from nmt.file_io.output import write_json
from nmt.inference.translator import Translator
from nmt.model_metadata import METADATA_FILE, WEIGHTS_FILE


class TranslationCache:
    """The key covers the sentences, the model, the precision and the code.

    The file is outside the model directories, which people share.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self._stored_entries: dict[str, list[str]] = {}
        with suppress(FileNotFoundError, ValueError):
            self._stored_entries = json.loads(path.read_bytes())
        self._used_entries: dict[str, list[str]] = {}

    def translate(self, sources: list[str], run_config: Config, get_translator: Callable[[], Translator]) -> list[str]:
        """Translate with the model in `run_config.output`. `get_translator` is called only on a cache miss."""
        model_digest = _hash_files([run_config.output / METADATA_FILE, run_config.output / WEIGHTS_FILE])
        key_lines = [model_digest, _hash_source_code(), torch.__version__, run_config.train.precision, *sources]
        key = hashlib.sha256(encode_lines(key_lines)).hexdigest()
        hypotheses = self._stored_entries.get(key)
        if hypotheses is None:
            hypotheses = [translation.text for translation in get_translator().translate(sources)]
        self._used_entries[key] = hypotheses
        return hypotheses

    def save(self) -> None:
        """Write the entries that were used, and so evict the others."""
        write_json(self._path, self._used_entries)


@cache
def _hash_source_code() -> str:
    """Unlike the version number, this changes with each edit of a clone."""
    return _hash_files(sorted(Path(__file__).parent.parent.rglob("*.py")))


def _hash_files(paths: list[Path]) -> str:
    hasher = hashlib.sha256()
    for path in paths:
        hasher.update(path.read_bytes())
    return hasher.hexdigest()
