"""Recognizing the inflected forms of a word, by a common prefix and with Snowball's stemmers."""

import unicodedata
from functools import cache, lru_cache

import regex
import snowballstemmer
from rapidfuzz.distance import Prefix

from nmt.text.language_codes import find_locale

_MIN_STEM_LENGTH = 3
_MAX_ENDING_LENGTH = 3
_MIN_COMPOUND_PART_LENGTH = 5
_LETTERS = regex.compile(r"[\p{L}\p{M}]+")


def have_same_stem(word: str, other_word: str) -> bool:
    """Return whether two lowercase words differ at most in a short ending: "obrázek" and "obrázku"."""
    stem_length = Prefix.similarity(word, other_word)
    ending_length = max(len(word), len(other_word)) - stem_length
    return word == other_word or (stem_length >= _MIN_STEM_LENGTH and ending_length <= _MAX_ENDING_LENGTH)


def is_inflected_form(word: str, dictionary_form: str, language: str) -> bool:
    """Return whether the lowercase `word` may be a form of `dictionary_form`, or a compound that contains it."""
    is_alphabetic = bool(_LETTERS.fullmatch(dictionary_form))
    # Scripts without case, such as Hangul and Hebrew, write words with few characters and attach particles to them.
    is_caseless = is_alphabetic and not dictionary_form.islower()
    if (is_caseless or len(dictionary_form) >= _MIN_COMPOUND_PART_LENGTH) and dictionary_form in word:
        return True
    if len(dictionary_form) < _MIN_STEM_LENGTH or not is_alphabetic:
        return word == dictionary_form
    stem_length = Prefix.similarity(_remove_diacritics(word), _remove_diacritics(dictionary_form))
    has_short_endings = len(dictionary_form) - stem_length <= _MAX_ENDING_LENGTH and len(word) <= 2 * stem_length + 1
    return (stem_length >= _MIN_STEM_LENGTH and has_short_endings) or (
        stem_word(word, language) == stem_word(dictionary_form, language)
    )


@lru_cache(maxsize=1 << 16)
def stem_word(word: str, language: str) -> str:
    """Return the Snowball stem of a lowercase word, or the word itself if `language` has no stemmer."""
    algorithm = _find_algorithm(language)
    # A stemmer has state, so threads must not share one.
    return snowballstemmer.stemmer(algorithm).stemWord(word) if algorithm else word


def _remove_diacritics(word: str) -> str:
    """Inflection may change a stem's diacritic, as in "Baum" and "Bäume". The length of `word` is unchanged."""
    return "".join(unicodedata.normalize("NFD", character)[0] for character in word)


@cache
def _find_algorithm(language: str) -> str | None:
    locale = find_locale(language)
    name = (locale.get_language_name("en") or "").lower() if locale else ""
    return next((word for word in name.split() if word in snowballstemmer.algorithms()), None)
