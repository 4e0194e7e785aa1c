"""The defaults that depend on the corpus or on the `start_from` model, and so are not in the config schema."""

import math

from nmt.config.schema import Config
from nmt.data.corpus import Corpus
from nmt.model_metadata import load_metadata
from nmt.text.language_codes import match_language
from nmt.training.scheduler import get_epoch_budget

_FINE_TUNING_LEARNING_RATE_DIVISOR = 3
"""The full learning rate would cause catastrophic forgetting."""


def is_fine_tuning(config: Config) -> bool:
    """Return whether `start_from` is a model of the same language pair and direction."""
    if config.start_from is None:
        return False
    parent_languages = load_metadata(config.start_from)[0].languages
    has_same_source = match_language(config.languages.source, [parent_languages.source])
    return bool(has_same_source and match_language(config.languages.target, [parent_languages.target]))


def resolve_training_defaults(config: Config, corpus: Corpus) -> dict[str, float | None]:
    """Return the epoch budget and the learning rate of a run, by their dotted keys."""
    epochs = get_epoch_budget(config.train, len(corpus.train))
    if epochs and corpus.monolingual and not config.train.epochs:
        # Back-translated pairs lengthen an epoch, and are less informative than real ones.
        size_ratio = sum(map(len, corpus.monolingual)) / sum(len(target) for _, target in corpus.train)
        epochs = math.ceil(epochs / math.sqrt(1 + size_ratio))
    learning_rate = config.train.learning_rate
    if "learning_rate" not in config.train.model_fields_set and is_fine_tuning(config):
        learning_rate /= _FINE_TUNING_LEARNING_RATE_DIVISOR
    return {"train.epochs": epochs, "train.learning_rate": learning_rate}
