"""Migrations of the files that earlier releases saved: tensor names, model.json and run.json.

The tables record what those releases did, so they never follow a change of the current defaults.
"""

import re
from collections.abc import Mapping
from typing import Any

IMPLICIT_SETTINGS: dict[str, Any] = {
    "sampling": False,
    "model.composer": "lstm",
    "vectors.source": None,
    "vectors.target": None,
    "start_from": None,
    "metric": "bleu",
    "fuzzy_matches": False,
    "data.monolingual": None,
    "train.validation_interval": None,
    "train.early_stopping": None,
}
"""For each config key added since format 1, the value that reproduces the behavior from before it existed."""

IMPLICIT_DECODING_CONFIG: dict[str, Any] = {
    "length_penalty": 1.0,
    "spelling_weight": 0.4,
    "repeat_penalty": 0.0,
    "min_length_ratio": 0.0,
}
"""The same for the keys of `tuning` in model.json."""

IMPLICIT_CORPUS_STATISTICS: dict[str, Any] = {
    "number_words": {},
    "cased_phrases": [],
    "source_abbreviations": [],
    "target_abbreviations": [],
    "sentence_starters": [],
    "reduplicated_words": [],
    "capitalizes_sentences": False,
    "space_contexts": {},
}
"""The same for the keys of `profile` in model.json."""

_FORMAT_2_DEFAULTS = {
    "units": "hybrid",
    "vocabulary_size": None,
    "sampling": False,
    "size": "small",
    "vectors.source": None,
    "vectors.target": None,
    "start_from": None,
    "model.encoder_layers": 2,
    "model.two_way": True,
    "model.composer": "lstm",
    "model.character_layers": 2,
    "model.separate_path": True,
    "model.as_published": False,
    "train.epochs": None,
    "train.minutes": None,
    "train.accumulate": 1,
    "train.dropout": None,
    "train.seed": 1,
}
"""Format 1 had the same defaults and presets for the keys that it had."""

_FORMAT_2_PRESETS: dict[str, dict[str, float]] = {
    "model.embedding": {"small": 192, "base": 256, "large": 512},
    "model.hidden": {"small": 256, "base": 512, "large": 1024},
    "model.character_hidden": {"small": 128, "base": 256, "large": 512},
    "train.batch_tokens": {"small": 1024, "base": 2048, "large": 4096},
    "train.learning_rate": {"small": 3e-3, "base": 2e-3, "large": 1e-3},
}

_RENAMED_IN_FORMAT_3 = {
    # Checkpoint groups.
    "network": "model",
    "average": "averaged_model",
    "optimiser": "optimizer",
    # Seq2SeqModel.
    "source_table": "source_embedding",
    "target_table": "target_embedding",
    "ngrams": "ngram_embedding",
    "output": "output_projection",
    "forwards": "forward_layers",
    "backwards": "backward_layers",
    "lower": "lstm1",
    "lower_norm": "norm1",
    "lower_attention": "attention1",
    "upper": "lstm2",
    "upper_norm": "norm2",
    "upper_attention": "attention2",
    # CharacterEncoder.
    "composer": "character_encoder",
    "characters": "embedding",
    "reader": "lstm",
    "filters": "convolution",
    # CharacterDecoder.
    "speller": "character_decoder",
    "seed": "init_projection",
    "mix": "context_projection",
    "gate": "copy_gate",
    "follows": "previous_character_embedding",
    # Tagger.
    "input": "word_embedder",
    "table": "embedding",
}
"""Each component of a tensor's name in formats 1 and 2, and its current name."""


def migrate_tensor_names[Value](tensors: Mapping[str, Value], format_version: int) -> dict[str, Value]:
    """Return `tensors` under their current names: "speller.gate.bias" -> "character_decoder.copy_gate.bias"."""
    if format_version >= 3:
        return dict(tensors)
    return {re.sub(r"\w+", _rename_component, name): tensor for name, tensor in tensors.items()}


def _rename_component(component: re.Match[str]) -> str:
    return _RENAMED_IN_FORMAT_3.get(component[0], component[0])


def migrate_metadata(metadata: dict[str, Any]) -> dict[str, Any]:
    """Return the contents of a model.json with the keys that were added after it was saved."""
    implicit_architecture = {
        key.removeprefix("model."): value for key, value in IMPLICIT_SETTINGS.items() if key.startswith("model.")
    }
    return metadata | {
        "fuzzy_matches": metadata.get("fuzzy_matches", IMPLICIT_SETTINGS["fuzzy_matches"]),
        "architecture": implicit_architecture | metadata["architecture"],
        "profile": IMPLICIT_CORPUS_STATISTICS | metadata["profile"],
        "tuning": IMPLICIT_DECODING_CONFIG | metadata.get("tuning", {}),
    }


def migrate_run(run: dict[str, Any]) -> dict[str, Any]:
    """Return the contents of a run.json in the current format, with the keys that were added after it was saved."""
    if "explicit_keys" not in run:
        run = _migrate_format_2_run(run)
    return {"previous_budgets": []} | run | {"fingerprint": IMPLICIT_SETTINGS | run["fingerprint"]}


def _migrate_format_2_run(run: dict[str, Any]) -> dict[str, Any]:
    """Formats 1 and 2 did not list the explicit keys: they are those that differ from that release's defaults."""
    settings = dict(run["fingerprint"])
    defaults: dict[str, Any] = dict(_FORMAT_2_DEFAULTS)
    for key, value_by_size in _FORMAT_2_PRESETS.items():
        defaults[key] = value_by_size[settings["size"]]
    if settings.get("start_from"):
        defaults["train.learning_rate"] /= 3

    # Only the product was stored. Its factors get their defaults, which apply only if the config omits them too.
    settings["tokens_per_update"] = settings["train.batch_tokens"]
    settings["train.batch_tokens"] = defaults["train.batch_tokens"]
    settings["train.accumulate"] = defaults["train.accumulate"]
    explicit_keys = [key for key, value in settings.items() if key not in defaults or value != defaults[key]]

    if settings["train.epochs"] is None and settings["train.minutes"] is None:
        pair_count = int(re.sub(" pairs .*", "", settings["data.train"]))
        settings["train.epochs"] = min(100, round(20 * (30_000 / pair_count) ** 0.3))
    return run | {"fingerprint": settings, "explicit_keys": explicit_keys}
