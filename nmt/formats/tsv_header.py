"""Parsing the optional header row that names the columns of a table."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import regex

from nmt.text.language_codes import match_language, match_language_or_variant
from nmt.text.language_labels import (
    find_language_codes,
    find_resembled_languages,
    parse_language,
    parse_native_language_name,
)

if TYPE_CHECKING:
    from nmt.config.schema import LanguagePair

MAX_HEADER_ROWS = 5
"""The number of rows that are searched for a header, which title rows may precede."""
_ROLES_BY_WORD = dict.fromkeys(["source", "src", "original", "term", "msgid"], "source")
_ROLES_BY_WORD |= dict.fromkeys(["target", "tgt", "trg", "translation", "msgstr"], "target")
_WORD_BOUNDARY = r"(?:(?<!\p{L})|(?!\p{L})|(?=\p{Lu}\p{Ll}))"  # Also inside "source_text" and "sourceText".
_GENERIC_WORDS = "|".join([*_ROLES_BY_WORD, "text", "sentence", "segment", "string", "language"])
_GENERIC_WORD_PATTERN = regex.compile(rf"{_WORD_BOUNDARY}(?i:({_GENERIC_WORDS})s?){_WORD_BOUNDARY}")
_LABEL_PUNCTUATION = ' \t"#:_-.()[]'
_ROW_NUMBER_LABELS = {"id", "no"}
_CODES_THAT_ARE_WORDS = {"ne", "no"}
_MAX_LABEL_LENGTH = 50


def find_columns(labels: Sequence[str], languages: LanguagePair) -> tuple[int, int] | None:
    """Return the (source, target) column indices, or None unless `labels` identify exactly one column for each."""
    codes = parse_label_languages(labels, languages)
    indices = []
    for role, language in (("source", languages.source), ("target", languages.target)):
        if matching_code := match_language_or_variant(language, list(filter(None, codes))):
            candidates = [index for index, code in enumerate(codes) if code == matching_code]
        else:
            candidates = [index for index, label in enumerate(labels) if parse_role(label) == role]
        if len(candidates) != 1:
            return None
        indices += candidates
    return (indices[0], indices[1]) if indices[0] != indices[1] else None


def parse_label_languages(labels: Sequence[str], languages: LanguagePair | None = None) -> list[str | None]:
    """Return the language of each label that consists of a code or name and generic words: "Source (en)" -> "en"."""
    codes = [parse_language(_remove_generic_words(label), languages) for label in labels]
    # "id" and "no" are also the codes of Indonesian and Norwegian.
    if len(labels) > 2 and _remove_generic_words(labels[0]).lower() in _ROW_NUMBER_LABELS:
        codes[0] = None
    return codes


def find_header_languages(labels: Sequence[str], languages: LanguagePair) -> set[str] | None:
    """Return the languages that a possible header mentions, or None if `labels` are data.

    The cells of a data row are translations of each other, so they do not name different languages or roles.
    """
    labels = [label.strip() for label in labels if len(label) <= _MAX_LABEL_LENGTH]
    exact_codes = set(filter(None, parse_label_languages(labels, languages)))
    codes_by_cell = [find_language_codes(label, languages) for label in labels]
    codes = exact_codes.union(*codes_by_cell)
    roles = set(filter(None, map(parse_role, labels)))
    if len(roles) > 1 or (roles and codes):
        return codes
    if len(codes) > 1 and not codes <= _CODES_THAT_ARE_WORDS and codes not in codes_by_cell:
        return codes
    resembled_codes = [find_resembled_languages(label, languages) for label in labels[:2]]
    if len(resembled_codes) == 2 and all(resembled_codes):
        first_codes, second_codes = resembled_codes
        return codes | first_codes | second_codes if first_codes.isdisjoint(second_codes) else None
    # One label names an expected language, and no other cell names the same language.
    is_expected = any(match_language(code, [languages.source, languages.target]) for code in exact_codes)
    if is_expected and sum(map(bool, codes_by_cell)) < 2:
        return codes | set(filter(None, map(parse_native_language_name, labels)))
    return None


def parse_role(label: str) -> str | None:
    """Return "source" or "target" for a label that has only generic words, such as "source_text"."""
    if _remove_generic_words(label):
        return None
    roles = {_ROLES_BY_WORD.get(word.lower()) for word in _GENERIC_WORD_PATTERN.findall(label)}
    return next((role for role in ("target", "source") if role in roles), None)  # "Target term" has both roles.


def _remove_generic_words(label: str) -> str:
    return _GENERIC_WORD_PATTERN.sub("", label).strip().strip(_LABEL_PUNCTUATION)
