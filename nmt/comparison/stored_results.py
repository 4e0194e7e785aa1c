"""Reading the results.json of an earlier command: which files it wrote and which systems it scored."""

import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from nmt.comparison.layout import MARKDOWN_FILE, RESULTS_FILE

_RELEASE_0_7_FILES = [
    RESULTS_FILE,
    MARKDOWN_FILE,
    "results.csv",
    "translations.csv",
    "report.html",
    "test.sources.txt",
    "test.references.txt",
]
"""The files of a comparison whose results.json does not list them."""


@dataclass(frozen=True)
class StoredResults:
    file_names: list[str]
    seed_count_by_system: dict[str, int]
    """The trained systems."""
    external_output_names: list[str]


def read_stored_results(output_directory: Path) -> StoredResults:
    """Return empty results if results.json is missing or was not written by `nmt compare`."""
    with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
        results = json.loads((output_directory / RESULTS_FILE).read_bytes())
        if "test_sentences_in_train" in results:
            systems = results["systems"]
            seed_counts = {
                name: len(result["bleu_by_seed"]) for name, result in systems.items() if result["parameters"]
            }
            output_names = [name for name in systems if name not in seed_counts]
            return StoredResults(list(results.get("files", _RELEASE_0_7_FILES)), seed_counts, output_names)
    return StoredResults([], {}, [])
