"""The Python equivalents of `nmt train` and `nmt compare`.

Both functions load the config and the corpus before they import torch, so that errors in either are reported at once.
"""

from collections.abc import Mapping
from os import PathLike
from typing import TYPE_CHECKING, Any

from nmt.comparison.inputs import load_inputs
from nmt.config.loader import load_config
from nmt.data.corpus import load_corpus
from nmt.data.language_check import check_file_languages
from nmt.data.noise_check import report_noisy_pairs

# Annotations with these names are quoted, because `inspect.signature` would otherwise evaluate them and fail.
if TYPE_CHECKING:
    from nmt.comparison.results import Comparison
    from nmt.training.summary import TrainingSummary

type ConfigSource = str | PathLike[str] | Mapping[str, Any]


def train(config: ConfigSource, *overrides: str) -> "TrainingSummary":  # noqa: UP037
    """Train a model, or resume its training.

    `config` is the path of a YAML file or a mapping with the same keys. An override has the form "train.epochs=3".
    """
    resolved_config = load_config(config, overrides)
    check_file_languages(resolved_config)
    corpus = load_corpus(resolved_config, require_test_set=False)
    report_noisy_pairs(corpus.train)

    from nmt.training.train import train as train_model

    return train_model(resolved_config, corpus)


def compare(config: ConfigSource, *overrides: str) -> "Comparison":  # noqa: UP037
    """Train each system of `config`, evaluate it, and write the report. Arguments are as in `train`."""
    inputs = load_inputs(load_config(config, overrides))

    from nmt.comparison.compare import compare_systems

    return compare_systems(inputs)
