"""Repairing the translation of a very short source, which a model that was trained on sentences pads: "OK OK."."""

from collections import Counter
from collections.abc import Iterable, Set
from itertools import pairwise

import regex

from nmt.text import SentencePair
from nmt.text.abbreviations import SentenceLexicon, get_preceding_word
from nmt.text.placeholders import PLACEHOLDER_TOKENS
from nmt.text.pretokenizer import LETTER, extract_words

_MAX_SHORT_WORD_COUNT = 3
_MAX_SHORT_LENGTH = 80
_MAX_REDUPLICATED_WORD_COUNT = 1000
_REDUPLICATING_LANGUAGES = frozenset(
    "af bn gu ha haw hi id ig jv kn mi ml mr ms ne pa qu si sm su sw ta te tl to tpi tr ur vi yo".split()  # noqa: SIM905
)
"""Languages that productively write a word twice with a space between, as in Hindi "dhīre dhīre"."""
_GRAMMATICAL_REPETITIONS = {"fr": ("nous", "vous")}

_WORD = rf"(?:[{LETTER}\p{{M}}]++)"
_REPETITION = regex.compile(
    rf"(?iV1)(?<![\w'’\-])(?P<phrase>{_WORD}(?:[^\w ]?{_WORD}){{0,3}}(?: {_WORD}){{0,2}}?[+']?)"
    r"(?:[,.!?]? (?P=phrase)(?![\w'’\-]))+"
)
_TERMINATOR = regex.compile(r"[\p{Sentence_Terminal}…;](?![\p{Latin}\d])")
_FINAL_TERMINATORS = regex.compile(
    rf"(?r)(?P<terminators> ?[\p{{Sentence_Terminal}}…]++)[ {PLACEHOLDER_TOKENS}\"”“»)]{{0,6}}+\Z"
)
_SUFFIXED_ORDINAL = regex.compile(r"\d+\p{L}{1,3}")


def learn_reduplicated_words(pairs: Iterable[SentencePair]) -> list[str]:
    """Return the lowercase words that the targets write twice in a row although their sources repeat nothing."""
    word_counts: Counter[str] = Counter()
    for source, target in pairs:
        repeated_words = _find_repeated_words(target)
        if repeated_words and not _find_repeated_words(source.replace(",", "")):
            word_counts.update(repeated_words)
    return sorted(word for word, _ in word_counts.most_common(_MAX_REDUPLICATED_WORD_COUNT))


def repair_short_translation(
    translation: str, source: str, lexicon: SentenceLexicon, reduplicated_words: Set[str]
) -> str:
    """If `source` has only a few words, remove the repetitions and the final terminator that it lacks.

    Both texts are masked. `lexicon` and `reduplicated_words` are those of the target language.
    """
    if len(source) > _MAX_SHORT_LENGTH or source.count(" ") > 2 * _MAX_SHORT_WORD_COUNT:
        return translation
    source_words = extract_words(source.lower())
    if not 0 < len(source_words) <= _MAX_SHORT_WORD_COUNT or translation == source:
        return translation
    if len(set(source_words)) == len(source_words):
        translation = _remove_repetitions(translation, source_words, lexicon.language, reduplicated_words)
    if not _TERMINATOR.search(source):
        translation = _remove_terminator(translation, source_words, lexicon)
    return translation


def _find_repeated_words(text: str) -> list[str]:
    words = text.lower().split(" ")
    return [word for word, next_word in pairwise(words) if word == next_word.rstrip(",.!?") and word.isalpha()]


def _remove_repetitions(translation: str, source_words: list[str], language: str, reduplicated_words: Set[str]) -> str:
    def replace_repetition(match: regex.Match[str]) -> str:
        phrase = match["phrase"]
        if not any(map(str.isalpha, phrase)):  # The digit groups of "1 000 000".
            return match[0]
        word = phrase.lower()
        may_reduplicate = language in _REDUPLICATING_LANGUAGES and " " not in word and word not in source_words
        if may_reduplicate or word in reduplicated_words or word in _GRAMMATICAL_REPETITIONS.get(language, ()):
            return " ".join(match[0].split(" ")[:2])
        return phrase

    translation = _REPETITION.sub(replace_repetition, translation)
    may_repeat_source = source_words[0] in reduplicated_words or language in _REDUPLICATING_LANGUAGES
    if len(source_words) == 1 and not may_repeat_source:
        # A copy of the only word is the whole translation, whatever follows up to its last repetition: "OK a OK".
        translation = regex.sub(rf"(?i)\b({regex.escape(source_words[0])})\b[\w ,.\-]*\b\1\b", r"\1", translation)
    return translation


def _remove_terminator(translation: str, source_words: list[str], lexicon: SentenceLexicon) -> str:
    """Remove the final terminator, unless it belongs to an abbreviation ("atd.") or an ordinal ("5." for "5th")."""
    match = _FINAL_TERMINATORS.search(translation)
    if not match:
        return translation
    start, end = match.span("terminators")
    word = get_preceding_word(translation, start).lower()
    if translation[start:end] == "." and word not in source_words:
        is_ordinal = (
            lexicon.has_ordinal_period and word.isdigit() and any(map(_SUFFIXED_ORDINAL.fullmatch, source_words))
        )
        if is_ordinal or lexicon.is_abbreviation(word):
            return translation
    return (translation[:start].lstrip("¿¡") + translation[end:]) or translation
