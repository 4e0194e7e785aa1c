"""Matching of language codes and language names, based on Babel's CLDR data."""

from collections.abc import Collection, Iterable
from functools import lru_cache
from typing import TYPE_CHECKING

import regex
from babel import Locale, UnknownLocaleError
from babel.core import get_global
from babel.languages import get_official_languages

if TYPE_CHECKING:
    from nmt.config.schema import LanguagePair

_TWO_LETTER_CODE = regex.compile(r"([a-z]{2}|[A-Z]{2})([-_]\w{2,4})?")
_THREE_LETTER_CODE = regex.compile(r"([a-z]{3}|[A-Z]{3})([-_]\w{2,4})?")
_NON_LANGUAGE_WORD = regex.compile(
    r"(?i)all|bak|bpe|csv|dat|dev|doc|hyp|ids|inp|key|log|low|mix|new|num|old|org|out|pre|raw|ref|seg|sgm|spm|src|sub"
    r"|tag|tgt|tmp|tok|trg|trn|tst|tsv|txt|url|utf|val|xml|zip"
)
"""Three-letter file suffixes and column labels. Most of them are also ISO 639-3 codes."""
_SCRIPT_SUBTAG_LENGTH = 4
_PRIVATE_USE_SEPARATOR = "-x-"
_EXTRA_LANGUAGE_ALIASES = {"no": "nb"}


def match_language(requested_code: str, available_codes: Iterable[str]) -> str | None:
    """Return the available code that equals `requested_code`, or else a more or less specific one.

    For example, "en" matches "EN_us". Among inexact matches, one in the same script is preferred.
    """
    original_codes = {_normalize_code(code): code for code in available_codes}
    requested_code = _normalize_code(requested_code)
    if exact_match := original_codes.get(requested_code):
        return exact_match
    canonical_code = _canonicalize_code(requested_code)
    compatible_codes = [
        code
        for normalized_code, code in original_codes.items()
        if _are_compatible(_canonicalize_code(normalized_code), canonical_code)
    ]
    return min(compatible_codes, key=lambda code: not has_same_script(requested_code, code), default=None)


def match_language_or_variant(requested_code: str, available_codes: Collection[str]) -> str | None:
    """Like `match_language`, but fall back to another region in the same script: "en-GB" matches "en-US"."""
    language = _normalize_code(requested_code).partition("-")[0]
    same_script_codes = (code for code in available_codes if has_same_script(requested_code, code))
    return match_language(requested_code, available_codes) or match_language(language, same_script_codes)


def requires_other_script(model_code: str, requested_code: str) -> bool:
    """Return whether `requested_code` is the model's language in another script, as "zh_TW" is for "zh".

    A code without subtags requires no particular script, and a model of an unknown language may have any script.
    """
    has_subtags = "-" in _normalize_code(requested_code)
    if not has_subtags or not match_language(model_code, [requested_code]):
        return False
    model_script = get_script(model_code)
    return model_script is not None and model_script != get_script(requested_code)


@lru_cache
def has_same_script(first_code: str, second_code: str) -> bool:
    """Return whether both codes imply the same script: true for "zh" and "zh_CN", false for "sr" and "sr@latin"."""
    return get_script(first_code) == get_script(second_code)


@lru_cache
def uses_other_script(codes: tuple[str | None, ...], languages: LanguagePair) -> bool:
    """Return whether any of `codes` matches one of `languages` but implies a different script."""
    for code in codes:
        for language in (languages.source, languages.target):
            if code and match_language(language, [code]) and not has_same_script(language, code):
                return True
    return False


def is_language_code(text: str) -> bool:
    """Return whether `text` is a known two-letter language code, with an optional subtag.

    Three-letter codes are rejected, because too many of them are also words or file suffixes.
    """
    return bool(_TWO_LETTER_CODE.fullmatch(text) and get_language_names(text))


def is_three_letter_code(text: str) -> bool:
    """Return whether `text` has the form of an ISO 639-3 code, known or not, and is not a common suffix or label."""
    return bool(_THREE_LETTER_CODE.fullmatch(text)) and not _NON_LANGUAGE_WORD.match(text)


def is_known_language(code: str) -> bool:
    """Return whether CLDR lists the language of `code`. It lists most ISO 639-3 codes, many of them without a name."""
    return _canonicalize_code(code).partition("-")[0] in get_global("likely_subtags")


def is_region_of_language(text: str, code: str) -> bool:
    """Return whether `text` is a country in which the language `code` is official, as "br" is for "pt"."""
    official_languages = get_official_languages(text.upper(), de_facto=True)
    return bool(match_language(_canonicalize_code(code).partition("-")[0], official_languages))


def normalize_language_code(code: str) -> str:
    """Return the BCP 47 spelling of `code`: "EN_us" -> "en-US", "sr@latin" -> "sr-Latn", "ces" -> "cs".

    A string that is not a language code is returned unchanged.
    """
    language, *subtags = _normalize_code(code).split("-")
    if not (is_language_code(language) or is_three_letter_code(language)):
        return code
    if len(language) == 3 and len(alias := _canonicalize_code(language)) == 2:
        language = alias
    case_by_length = {2: str.upper, _SCRIPT_SUBTAG_LENGTH: str.title}
    return "-".join([language, *(case_by_length.get(len(subtag), str.lower)(subtag) for subtag in subtags)])


def get_language_names(code: str, *display_codes: str) -> set[str]:
    """Return a language's lowercase names in English, in itself and in `display_codes`: "cs" -> "czech", "čeština"."""
    locale = _parse_base_locale(code)
    if locale is None:
        return set()
    names = set()
    for display_code in ("en", code, *display_codes):
        display_locale = _parse_base_locale(display_code)
        name = locale.get_display_name(display_locale) if display_locale else None
        if name:
            names.add(name.lower())
    return names


def get_base_language(code_or_name: str, *display_codes: str) -> str | None:
    """Return the canonical language subtag: "pt_BR" and "Brazilian Portuguese" -> "pt".

    A name may be in English or in any language of `display_codes`.
    """
    code = get_codes_by_name(display_codes).get(code_or_name.casefold(), code_or_name)
    locale = _parse_locale(code)
    return _canonicalize_code(locale.language) if locale else None


def get_english_name(code: str) -> str:
    """Return the English name of a language, or `code` itself if it is unknown."""
    language, _, subtags = normalize_language_code(code).partition("-")
    cldr_names = Locale("en").languages
    if len(language) == 2 and language not in cldr_names:  # A deprecated code, such as "iw".
        language = _canonicalize_code(language)
    name = cldr_names.get(language) or _find_iso_639_name(language)
    if name and subtags:
        locale = _parse_locale(f"{language}-{subtags}")
        return (locale and locale.english_name) or f"{name} ({subtags})"
    return name or code


def _find_iso_639_name(language: str) -> str | None:
    """Return the name of an ISO 639-3 code. CLDR names only a tenth of them."""
    if not is_three_letter_code(language):
        return None
    import iso639  # Importing it loads all of its tables.

    try:
        return iso639.Language.from_part3(language).name
    except iso639.LanguageNotFoundError:
        return None


def format_language_pair(languages: LanguagePair) -> str:
    """Return a description such as "English to Czech"."""
    return f"{get_english_name(languages.source)} to {get_english_name(languages.target)}"


@lru_cache
def get_codes_by_name(display_codes: tuple[str, ...]) -> dict[str, str]:
    """Map the casefolded language names, in English and in the languages of `display_codes`, to their codes."""
    codes_by_name: dict[str, str] = {}
    for display_locale in filter(None, map(_parse_base_locale, ("en", *display_codes))):
        for code, name in display_locale.languages.items():
            codes_by_name.setdefault(name.casefold(), code)
    return codes_by_name


@lru_cache
def _are_compatible(first_code: str, second_code: str) -> bool:
    """Return whether one canonical code extends the other, or names the script that the other's region implies.

    Examples: "en" and "en-us"; "zh-hans" and "zh-cn".
    """
    shorter_subtags, longer_subtags = sorted((first_code.split("-"), second_code.split("-")), key=len)
    if shorter_subtags[0] != longer_subtags[0]:
        return False
    if shorter_subtags == longer_subtags[: len(shorter_subtags)]:
        return True
    names_only_script = [get_script(first_code)] in (shorter_subtags[1:], longer_subtags[1:])
    return names_only_script and has_same_script(first_code, second_code)


def get_script(code: str) -> str | None:
    """Return the lowercase script subtag of `code`, or else the likely script of its language and region."""
    public_code = _canonicalize_code(code).partition(_PRIVATE_USE_SEPARATOR)[0]
    language, *subtags = public_code.split("-")
    likely_locales = get_global("likely_subtags")
    regional_key = f"{language}_{subtags[0].upper()}" if subtags else language
    likely_locale = likely_locales.get(regional_key) or likely_locales.get(language, "")
    for subtag in subtags + likely_locale.lower().split("_"):
        if len(subtag) == _SCRIPT_SUBTAG_LENGTH and subtag.isalpha():
            return subtag
    return None


def find_locale(code: str) -> Locale | None:
    """Return the CLDR locale of `code`, or else that of its base language, or None if Babel knows neither."""
    return _parse_locale(code) or _parse_locale(_normalize_code(code).partition("@")[0].partition("-")[0])


def _parse_locale(code: str) -> Locale | None:
    try:
        return Locale.parse(_normalize_code(code), sep="-")
    except UnknownLocaleError, ValueError:
        return None


def _parse_base_locale(code: str) -> Locale | None:
    return _parse_locale(_normalize_code(code).partition("-")[0])


@lru_cache
def _canonicalize_code(code: str) -> str:
    """Normalize `code` and replace a deprecated or three-letter language: "iw_IL" -> "he-il", "ces" -> "cs"."""
    language, separator, subtags = _normalize_code(code).partition("-")
    language = get_global("language_aliases").get(language, language)
    language = _EXTRA_LANGUAGE_ALIASES.get(language, language)
    return _normalize_code(language) + separator + subtags


def _normalize_code(code: str) -> str:
    """Convert `code` to lowercase BCP 47 syntax: "sr_Latn" and gettext's "sr@latin" -> "sr-latn"."""
    return code.lower().replace("@latin", "-latn").replace("@cyrillic", "-cyrl").replace("_", "-")
