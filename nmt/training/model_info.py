"""Describing a model directory of any format, without importing torch or reading the weights."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import safetensors
import yaml

from nmt.config.writer import RESOLVED_CONFIG_FILE
from nmt.model_metadata import load_metadata, report_corrupt_file
from nmt.training.checkpoint_selection import Validation, find_best_validation
from nmt.training.output_directory import CHECKPOINT_FILE, VERSIONS_FILE
from nmt.training.stored_run import RUN_FILE, StoredRun, read_stored_run
from nmt.training.summary import read_summary

_SPLITS = "train", "dev"
_MAX_LINE_WIDTH = 1000


def read_model_info(model_directory: Path) -> dict[str, Any]:
    """Return the output of `nmt info --json`. A value is None if the directory lacks the file that records it."""
    metadata, tokenizer = load_metadata(model_directory)
    run, summary = read_stored_run(model_directory), read_summary(model_directory)
    is_finished = run.is_finished if run else (True if summary else None)
    training = asdict(summary) if summary else {}
    validations = training.pop("validations", [])
    if not is_finished:
        validations = _read_checkpoint_validations(model_directory / CHECKPOINT_FILE) or validations
    # A fine-tuned model has the tokenizer and the architecture of its parent, whatever its config says.
    settings = (run.fingerprint.settings if run else {}) | {
        "units": metadata.units,
        **{f"languages.{key}": value for key, value in metadata.languages},
        **{f"model.{key}": value for key, value in metadata.architecture},
    }
    with report_corrupt_file(model_directory / RUN_FILE):
        data = _describe_data(run, model_directory / RESOLVED_CONFIG_FILE) if run else None
    return {
        "format": metadata.format,
        "is_finished": is_finished,
        "settings": {key: settings[key] for key in sorted(settings) if not key.startswith("data.")},
        "vocabulary": {"source": len(tokenizer.source_vocabulary), "target": len(tokenizer.target_vocabulary)},
        "tuning": metadata.tuning.model_dump(),
        "data": data,
        "versions": _read_versions(model_directory / VERSIONS_FILE),
        "training": training or None,
        "best_validation": find_best_validation(validations) if validations else None,
        "validations": validations,
    }


def format_model_info(info: dict[str, Any]) -> str:
    """Return YAML with rounded scores, without the list of validations."""
    sections = {key: "not recorded" if value is None else value for key, value in info.items() if key != "validations"}
    for name in ("training", "best_validation"):
        if info[name]:
            sections[name] = {key: _round_value(value) for key, value in info[name].items() if key != "is_best"}
    return yaml.safe_dump(sections, sort_keys=False, allow_unicode=True, width=_MAX_LINE_WIDTH).rstrip()


def _round_value(value: Any) -> Any:
    return round(value, 2) if isinstance(value, float) else value


def _describe_data(run: StoredRun, config_path: Path) -> dict[str, Any]:
    """Return the size, the digest and the files of each split. A held-out dev set has no files."""
    files_by_split = dict.fromkeys(_SPLITS)
    if config_path.exists():
        with report_corrupt_file(config_path):
            try:
                data_section = yaml.load(config_path.read_bytes(), yaml.BaseLoader)["data"]
            except yaml.YAMLError as error:
                raise ValueError("invalid YAML") from error
            files_by_split = {split: data_section[split] for split in _SPLITS}
    return {
        split: {"contents": run.fingerprint.settings[f"data.{split}"], "files": files}
        for split, files in files_by_split.items()
    }


def _read_versions(path: Path) -> dict[str, str] | None:
    with report_corrupt_file(path):
        return json.loads(path.read_bytes()) if path.exists() else None


def _read_checkpoint_validations(path: Path) -> list[Validation]:
    if not path.exists():
        return []
    with report_corrupt_file(path), safetensors.safe_open(path, framework="numpy") as file:
        return json.loads(file.metadata()["notes"])["validations"]
