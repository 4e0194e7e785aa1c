"""Tuning the decoding hyperparameters on the dev set after training."""

from collections.abc import Callable, Sequence
from functools import cache

from nmt.config.schema import SelectionMetric
from nmt.inference.translator import Translator
from nmt.metrics import Scorer
from nmt.model_io import ModelBundle
from nmt.model_metadata import DecodingConfig
from nmt.retrieval.fuzzy_index import FuzzyIndex
from nmt.text import SentencePair
from nmt.text.letter_counts import compute_length_ratio

_SEARCH_SPACE = {
    "spelling_weight": [0.1, 0.2, 0.4, 0.6, 0.8],
    "repeat_penalty": [0.0, 3.0],
    "length_penalty": [0.5, 1.0, 1.5, 2.0],
}
_INITIAL_LENGTH_FRACTION = 0.7
"""Of the corpus's length ratio. Few correct translations are shorter."""
_LENGTH_FRACTIONS = [_INITIAL_LENGTH_FRACTION, 0.9, 1.05, 1.2, 1.4]
_MIN_RELATIVE_GAIN = 0.01
"""A smaller gain is noise, or is bought with another metric."""
_MIN_DEV_SENTENCES = 100
"""With fewer sentences, the differences between scores are mostly noise."""
_TRAINED_SENTENCES_PER_DEV_SENTENCE = 200
"""Limits tuning to a few percent of the training time."""


def build_initial_decoding_config(masked_pairs: Sequence[SentencePair]) -> DecodingConfig:
    """Return the hyperparameters that validation uses, and that tuning starts from."""
    return DecodingConfig(min_length_ratio=_INITIAL_LENGTH_FRACTION * compute_length_ratio(masked_pairs))


def tune_decoding_config(
    bundle: ModelBundle,
    dev_pairs: Sequence[SentencePair],
    trained_sentence_count: float,
    metric: SelectionMetric,
    precision: str,
    fuzzy_index: FuzzyIndex | None = None,
) -> DecodingConfig:
    """Maximize `metric` on `dev_pairs`, without tags, by hill climbing, one hyperparameter at a time.

    `trained_sentence_count` is the corpus size times the number of epochs. A short run keeps `bundle`'s values.
    """
    dev_pairs = dev_pairs[: int(trained_sentence_count / _TRAINED_SENTENCES_PER_DEV_SENTENCE)]
    best_config = bundle.decoding_config
    if not bundle.uses_character_scores:
        best_config = best_config.model_copy(update={"spelling_weight": 0})
    if len(dev_pairs) < _MIN_DEV_SENTENCES:
        return best_config
    translator = Translator(bundle, precision=precision, fuzzy_index=fuzzy_index)
    sources = [source for source, _ in dev_pairs]
    references = [target for _, target in dev_pairs]
    scorer = Scorer(references)

    @cache
    def evaluate_config(decoding_config: DecodingConfig) -> float:
        translator.engine.decoding_config = decoding_config
        hypotheses = [translation.text for translation in translator.translate(sources)]
        # chrF favors recall, so a translation would otherwise gain from being longer than its reference.
        excess_length = max(1.0, _compute_relative_length(hypotheses, references))
        return scorer.compute_tag_free_score(hypotheses, metric) / excess_length

    length_ratios = [
        best_config.min_length_ratio * (fraction / _INITIAL_LENGTH_FRACTION) for fraction in _LENGTH_FRACTIONS
    ]
    for name, values in ({"min_length_ratio": length_ratios} | _SEARCH_SPACE).items():
        if name == "spelling_weight" and not bundle.uses_character_scores:
            continue
        candidates = [best_config.model_copy(update={name: value}) for value in values]
        candidate = _hill_climb(candidates, candidates.index(best_config), evaluate_config)
        if evaluate_config(candidate) > (1 + _MIN_RELATIVE_GAIN) * evaluate_config(best_config):
            best_config = candidate
    return best_config


def _compute_relative_length(hypotheses: Sequence[str], references: Sequence[str]) -> float:
    """Return the mean of the length ratios in letters and in words.

    An undertrained model prefers short words, so it has too many of them before it has enough letters.
    """
    letter_ratio = compute_length_ratio(zip(references, hypotheses, strict=True))
    hypothesis_word_count, reference_word_count = (len(" ".join(lines).split()) for lines in (hypotheses, references))
    return (letter_ratio + hypothesis_word_count / max(1, reference_word_count)) / 2


def _hill_climb(
    candidates: list[DecodingConfig], index: int, objective: Callable[[DecodingConfig], float]
) -> DecodingConfig:
    """Return the local maximum of `objective` that is reached from `candidates[index]` through adjacent candidates."""
    for direction in (1, -1):
        while 0 <= index + direction < len(candidates):
            if objective(candidates[index + direction]) <= objective(candidates[index]):
                break
            index += direction
    return candidates[index]
