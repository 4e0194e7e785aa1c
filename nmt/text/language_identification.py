"""Identifying which side of some text pairs is in which of two languages.

Each language has a character trigram model of its names for languages, countries, currencies and units in CLDR. Unlike
a general language identifier, that covers several hundred languages and loads in milliseconds.
"""

import math
from collections import Counter
from collections.abc import Iterable
from functools import cache
from itertools import chain, islice

import regex

from nmt.text import SentencePair
from nmt.text.language_codes import find_locale

_WORD = regex.compile(r"[\p{L}\p{M}]+")
_MAX_PAIR_COUNT = 50
_MAX_TEXT_LENGTH = 200
_NGRAM_ORDER = 3
_BACKOFF_WEIGHT = 5
_UNSEEN_CHARACTER_PROBABILITY = 0.001
_MIN_SCORE = -1.2
"""A model that fits neither side, as for a transliterated language, gives both this score and so has no effect."""
_MIN_TOTAL_MARGIN = 3.0
_MIN_AGREEMENT = 0.8


class _CharacterModel:
    """An interpolated character n-gram language model."""

    def __init__(self, text: str, order: int) -> None:
        self._order = order
        # Discounting keeps a small sample from fitting the rare characters of its own Chinese text too well.
        self._counts = Counter({"": len(text)}) + Counter(text) - Counter(set(text))
        for length in range(2, order + 1):
            self._counts.update(text[start : start + length] for start in range(len(text) - length + 1))

    def score_text(self, text: str) -> float:
        """Return the mean log-probability of the characters after the first."""
        log_probability = 0.0
        for offset in range(1, len(text)):
            probability = _UNSEEN_CHARACTER_PROBABILITY
            for context_length in range(min(offset + 1, self._order)):
                context = text[offset - context_length : offset]
                smoothed_count = self._counts[context + text[offset]] + _BACKOFF_WEIGHT * probability
                probability = smoothed_count / (self._counts[context] + _BACKOFF_WEIGHT)
            log_probability += math.log(probability)
        return log_probability / (len(text) - 1)


def has_language_order(pairs: Iterable[SentencePair], source_language: str, target_language: str) -> bool:
    """Return whether the first texts of `pairs` are evidently in the source language, and the second in the target.

    False means only that the evidence is insufficient, as it is for a few short pairs or for closely related languages.
    """
    distinct_pairs = dict.fromkeys(_remove_shared_words(*pair) for pair in islice(pairs, _MAX_PAIR_COUNT))
    sample = [pair for pair in distinct_pairs if all(map(str.strip, pair))]
    if len(sample) < 2:
        return False
    background_model = _CharacterModel("".join(chain.from_iterable(sample)), order=1)

    def score_text(text: str, language: str) -> float:
        model = _build_language_model(language)
        return max(_MIN_SCORE, model.score_text(text) - background_model.score_text(text)) if model else _MIN_SCORE

    def score_pair(source: str, target: str) -> float:
        return score_text(source, source_language) + score_text(target, target_language)

    margins = [score_pair(first, second) - score_pair(second, first) for first, second in sample]
    return sum(margins) > _MIN_TOTAL_MARGIN and sum(margin > 0 for margin in margins) >= _MIN_AGREEMENT * len(margins)


def _remove_shared_words(first_text: str, second_text: str) -> SentencePair:
    """Keep the lowercase words that only one side has. The others are names and placeholders."""
    first_words, second_words = _find_words(first_text[:_MAX_TEXT_LENGTH]), _find_words(second_text[:_MAX_TEXT_LENGTH])
    return _join_words(first_words - second_words), _join_words(second_words - first_words)


def _find_words(text: str) -> set[str]:
    return set(_WORD.findall(text.lower()))


def _join_words(words: set[str]) -> str:
    return f" {' '.join(sorted(words))} "


@cache
def _build_language_model(language: str) -> _CharacterModel | None:
    """Return None if CLDR has no locale for `language`."""
    locale = find_locale(language)
    if locale is None:
        return None
    tables = locale.languages, locale.territories, locale.currencies, *locale.unit_display_names.values()
    names = " ".join(name for table in tables for name in table.values())
    return _CharacterModel(_join_words(_find_words(names)), _NGRAM_ORDER)
