"""Rule-based sentence splitting, with a maximum length for each sentence."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import regex

from nmt.text.abbreviations import SentenceLexicon, get_preceding_word
from nmt.text.placeholders import PLACEHOLDER_TOKENS, Placeholder, reveal_sentence_terminators

_CLOSING_PUNCTUATION = rf"[\p{{Pe}}\p{{Pf}}\p{{Pi}}\"'{PLACEHOLDER_TOKENS}]{{0,4}}+"
_OPENING_PUNCTUATION = r"[\p{Ps}\p{Pi}\"'¿¡]{0,3}"
_SENTENCE_START = rf"{_OPENING_PUNCTUATION}(?P<next_word>\p{{L}}[\p{{L}}\p{{M}}]{{0,20}}|[\d{PLACEHOLDER_TOKENS}])"
_BOUNDARY_CANDIDATE = regex.compile(
    rf"(?P<terminator>[.!?…؟।॥።։۔])(?P<closing>{_CLOSING_PUNCTUATION}) (?={_SENTENCE_START})"
    r"|[。！？]++[\p{Pe}\p{Pf}]{0,4}+ ?"
)
_CONSONANTS = regex.compile(r"[b-df-hj-np-tv-xzčřšžбвгджзклмнпрстфхцчшщ]{2,4}")  # Sgt., str., ggf.
_UNDOTTED_SYMBOLS = frozenset(["mm", "cm", "km", "mg", "kg", "ml", "px", "kb", "mb", "gb", "tv", "pc", "cd", "dvd"])
"""Units and acronyms that have no period of their own."""
_STREET_ABBREVIATIONS = frozenset(["st", "dr", "rd", "blvd", "ave"])
"""These follow the name of a street and may end a sentence there, though "St." and "Dr." are also titles."""
_ABBREVIATION_BEFORE_NUMBER = regex.compile(r".{0,3}|.*\d|sept|approx|chap|sect|para|odst")  # No. 5, 3. 5. 2016
_ORDINAL = regex.compile(r"\d{1,3}|(?:\d\d?\.)+\d\d?|[IVX]{1,5}")
_CAPITALIZED_NOUN_LANGUAGES = ("de", "lb")
"""Languages in which a capitalized noun often follows an ordinal's period: "am 3. Mai"."""
_FALLBACK_BOUNDARIES = [
    regex.compile(r"(?r)[.!?;:] |[；：]"),
    regex.compile(r"(?r), |[，、]"),
    regex.compile(r"(?r) "),
    regex.compile(r"(?r)\P{M}(?=\P{M})"),  # Anywhere but next to a combining mark.
]
"""Where to split an overlong sentence, in order of preference. Each pattern searches from right to left."""


def split_sentences(
    text: str, max_length: int, lexicon: SentenceLexicon, placeholders: Sequence[Placeholder] = ()
) -> list[str]:
    """Split masked text into sentences, and split those further that exceed `max_length` characters.

    Each sentence keeps its trailing space, so the sentences concatenate to `text`. Ambiguous boundaries are split: a
    model that receives two sentences may drop one, which is worse than an unnecessary split.
    """
    boundaries = [0]
    for candidate in _BOUNDARY_CANDIDATE.finditer(reveal_sentence_terminators(text, placeholders)):
        if _is_sentence_boundary(candidate, lexicon, is_masked=text[candidate.start()] in PLACEHOLDER_TOKENS):
            boundaries.append(candidate.end())
    boundaries.append(len(text))

    sentences: list[str] = []
    for start, end in pairwise(boundaries):
        sentences.extend(_split_to_max_length(text, start, end, max_length))
    return sentences


def _is_sentence_boundary(candidate: regex.Match[str], lexicon: SentenceLexicon, is_masked: bool) -> bool:
    """Return False if `candidate` is the period of an ordinal or an abbreviation, or if its sentence continues.

    `is_masked` is True if the terminator is part of a placeholder.
    """
    terminator, next_word = candidate["terminator"], candidate["next_word"]
    if not terminator:
        return True
    word = get_preceding_word(candidate.string, candidate.start())
    if terminator == "…" or word.endswith("."):  # An ellipsis.
        return not next_word[0].islower()
    if terminator != ".":
        return not (next_word[0].islower() and (candidate["closing"] or is_masked))  # "Stop!" he said; a #REF! error
    if next_word.isdigit():
        return not (_ABBREVIATION_BEFORE_NUMBER.fullmatch(word.lower()) or _is_abbreviation(word, next_word, lexicon))

    starts_sentence = next_word[0].isupper() and next_word.lower() in lexicon.sentence_starters
    if candidate.string.startswith(".", candidate.end("next_word")) and len(next_word) == 1:
        starts_sentence = False  # An initial, as in "J. A. Smith".
    if lexicon.has_ordinal_period and _ORDINAL.fullmatch(word):
        is_capitalized = next_word[0].isupper() and not next_word.isupper()
        if not is_capitalized or lexicon.language in _CAPITALIZED_NOUN_LANGUAGES:
            return starts_sentence
    word_start = candidate.start() - len(word)
    if word.lower() in _STREET_ABBREVIATIONS and _follows_name(candidate.string, word_start, lexicon):
        # After a name, "Dr. Smith" is more common than a street.
        return starts_sentence or (word.lower() != "dr" and next_word.istitle())
    if word.lower() in lexicon.nonfinal_abbreviations:
        return False
    return starts_sentence or not _is_abbreviation(word, next_word, lexicon)


def _is_abbreviation(word: str, next_word: str, lexicon: SentenceLexicon) -> bool:
    lowercase_word = word.lower()
    if word in lexicon.final_abbreviations and lexicon.language not in _CAPITALIZED_NOUN_LANGUAGES:
        return not next_word.istitle()
    if lexicon.is_abbreviation(lowercase_word) or (len(word) == 1 and word.isalpha()):
        return True
    if not _CONSONANTS.fullmatch(lowercase_word) or lowercase_word in _UNDOTTED_SYMBOLS:
        return False
    if word.isupper():  # An acronym, unless the whole text is in capitals.
        return len(next_word) > 1 and next_word.isupper()
    return word.istitle() or not next_word[0].isupper()


def _follows_name(text: str, offset: int, lexicon: SentenceLexicon) -> bool:
    """Return whether the word at `offset` follows a name or an ordinal inside its sentence, as in "on Main St."."""
    previous_word = get_preceding_word(text, max(0, offset - 1))
    if not (previous_word[:1].isupper() or previous_word[:1].isdigit()):
        return False
    previous_start = offset - 1 - len(previous_word)
    is_first_word = previous_start < 2 or text[previous_start - 2] in ".!?"
    return not (is_first_word or previous_word.endswith(".") or previous_word.lower() in lexicon.sentence_starters)


def _split_to_max_length(text: str, start: int, end: int, max_length: int) -> Iterator[str]:
    """Yield `text[start:end]` in chunks of at most `max_length` characters and a trailing space."""
    min_length = max_length // 4  # A shorter chunk would have too little context to translate well.
    while end - start > max_length + 1:
        boundary = _find_fallback_boundary(text, start + min_length, min(start + max_length, end - min_length))
        yield text[start:boundary]
        start = boundary
    if end > start:
        yield text[start:end]


def _find_fallback_boundary(text: str, min_offset: int, max_offset: int) -> int:
    for pattern in _FALLBACK_BOUNDARIES:
        if match := pattern.search(text, min_offset, max_offset):
            return match.end()
    return max_offset
