"""Parsing the language codes and names that people write in column labels."""

import unicodedata
from functools import cache
from typing import TYPE_CHECKING

import regex
from babel import Locale, localedata

from nmt.text.language_codes import (
    get_base_language,
    get_codes_by_name,
    get_language_names,
    is_language_code,
    is_three_letter_code,
    match_language,
    normalize_language_code,
)

if TYPE_CHECKING:
    from nmt.config.schema import LanguagePair

_MAX_NAME_LENGTH = 60
_MAX_LABEL_WORD_COUNT = 2
_NAME_PREFIX_LENGTH = 3
_COMMON_DISPLAY_CODES = "de", "es", "fr", "it", "nl", "pl", "pt", "ru"


def parse_language(text: str, languages: LanguagePair | None = None) -> str | None:
    """Return the code for a text that is a language code or name, or None: "Czech (Czech Republic)" -> "cs".

    A name may be in English or in either of `languages`. A three-letter code must be one of `languages` or have a
    two-letter equivalent.
    """
    if not text or len(text) > _MAX_NAME_LENGTH:
        return None
    pair_codes = (languages.source, languages.target) if languages else ()
    if text.lower() in map(str.lower, pair_codes):
        return text
    name, _, qualifier = (part.strip(" )]") for part in text.replace("[", "(").partition("("))
    language, *subtags = regex.split("[-_]", normalize_language_code(name))
    # A title-case word such as "No" is not a code, but subtags may be in any case.
    if is_language_code(name) or (subtags and is_language_code(f"{language}-{subtags[0]}")):
        return name
    has_two_letter_code = is_three_letter_code(name) and is_language_code(normalize_language_code(name))
    if has_two_letter_code and (name.islower() or match_language(name, pair_codes)):
        return name
    if qualifier and match_language(qualifier, pair_codes) and name.casefold() not in get_codes_by_name(pair_codes):
        return qualifier  # "Wixarika (hch)"
    codes_by_name = get_codes_by_name(pair_codes)
    # CLDR has "Traditional Chinese" for "Chinese (Traditional)".
    code = codes_by_name.get(f"{qualifier} {name}".casefold()) or codes_by_name.get(name.casefold())
    if code and qualifier and match_language(code, [qualifier]):
        return qualifier  # "Portuguese (pt-BR)"
    # A name is less precise than a code: "American English" is the column for "en-GB", unless a script differs.
    return code if code is None or code.partition("_")[2].istitle() else code.partition("_")[0]


def find_language_codes(text: str, languages: LanguagePair) -> set[str]:
    """Return the languages with two-letter codes whose one-word names occur in `text`."""
    codes_by_name = get_codes_by_name((languages.source, languages.target))
    codes = (codes_by_name.get(word, "") for word in regex.findall(r"[\p{L}\p{M}]+", text.casefold()))
    return {code for code in codes if len(code) == 2}


def find_resembled_languages(label: str, languages: LanguagePair) -> set[str]:
    """Return the languages that a short label may name in a common language or in either of `languages`.

    One of `languages` needs only the first letters of its name, which also covers inflected forms such as "česky".
    """
    words = regex.findall(r"[\p{L}\p{M}]+", label.casefold())
    if len(words) > _MAX_LABEL_WORD_COUNT:
        return set()
    pair_codes = languages.source, languages.target
    display_codes = *pair_codes, *_COMMON_DISPLAY_CODES
    prefixes = set(map(_get_name_prefix, words))
    codes = {
        code for code in pair_codes if prefixes & set(map(_get_name_prefix, get_language_names(code, *display_codes)))
    }
    named_code = get_codes_by_name(display_codes).get(label.casefold(), "")
    return codes or ({named_code} if len(named_code) == 2 else set())


def parse_native_language_name(name: str) -> str | None:
    """Return the code of a language from its name in itself: "Deutsch" -> "de". The first call takes nearly 1 s."""
    code = _load_codes_by_native_name().get(name.casefold())
    return get_base_language(code) if code else None


def _get_name_prefix(name: str) -> str:
    """Return the first letters of `name`, without diacritics."""
    return regex.sub(r"\p{M}", "", unicodedata.normalize("NFD", name))[:_NAME_PREFIX_LENGTH]


@cache
def _load_codes_by_native_name() -> dict[str, str]:
    codes_by_name = {}
    for code in filter(localedata.exists, Locale("en").languages):
        if native_name := Locale.parse(code).display_name:
            codes_by_name[native_name.casefold()] = code
    return codes_by_name
