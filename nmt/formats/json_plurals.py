"""The plural forms of JSON catalogs: i18next's keys such as `file_one`, and MediaWiki's `{{PLURAL:$1|file|files}}`."""

from collections.abc import Callable, Mapping

import regex

from nmt.formats.plurals import PluralSource, get_plural_sources
from nmt.text.plural_counts import get_counts_by_category

_COUNT_PLACEHOLDER = "{{count}}"
_PLURAL_KEY = regex.compile(r"(?P<prefix>(?:.*_)?)(?:zero|one|two|few|many|other)")
_MEDIAWIKI_PLURAL = regex.compile(r"\{\{(?i:PLURAL):(?P<variable>\$\d++)(?:\|(?P<form>[^{}|\[\]]*+))++\}\}")
_EXPLICIT_FORM = regex.compile(r"(?P<selector>\d++=)(?P<text>.*)", regex.DOTALL)
_MAX_EXPANDED_PLURAL_COUNT = 3
"""Each plural in a message multiplies the number of its variants."""


def find_plural_forms(key: str, entries: Mapping[str, object], language: str) -> dict[str, PluralSource]:
    """If `key` is one of a set of plural keys in `entries`, return the source of each key that `language` needs."""
    match = _PLURAL_KEY.fullmatch(key)
    prefix = match["prefix"] if match else ""
    plural = entries.get(f"{prefix}other")
    if not match or not isinstance(plural, str):
        return {}
    singular = entries.get(f"{prefix}one", plural if _COUNT_PLACEHOLDER in plural else None)
    if not isinstance(singular, str) or prefix.endswith("_ordinal_"):
        return {}
    forms = {}
    for category, form in _get_forms(singular, plural, language).items():
        existing_text = entries.get(prefix + category)
        is_existing_source = isinstance(existing_text, str) and category != "one"  # See `get_plural_sources`.
        forms[prefix + category] = form._replace(text=str(existing_text)) if is_existing_source else form
    return forms


def translate_mediawiki_plurals(message: str, language: str, translate: Callable[[str, int | None], str]) -> str:
    """Translate `message` with `translate(text, plural_count)`. A plural becomes one whole message for each form."""
    matches = list(_MEDIAWIKI_PLURAL.finditer(message))
    if not 0 < len(matches) <= _MAX_EXPANDED_PLURAL_COUNT:
        return translate(message, None)
    match = matches[0]

    def translate_form(text: str, count: int | None) -> str:
        # The translator replaces this placeholder with the literal count. Only the innermost plural can have it.
        variant = message[: match.start()] + text + message[match.end() :]
        if len(matches) > 1:
            return translate_mediawiki_plurals(variant, language, translate)
        variant = variant.replace(match["variable"], _COUNT_PLACEHOLDER)
        return translate(variant, count).replace(_COUNT_PLACEHOLDER, match["variable"])

    translations, texts = [], []
    for form in match.captures("form"):
        if explicit_form := _EXPLICIT_FORM.fullmatch(form):
            translations.append(explicit_form["selector"] + translate_form(explicit_form["text"], None))
        else:
            texts.append(form)
    if texts:
        forms = _get_forms(texts[0], texts[-1], language).values() or [(text, None) for text in texts]
        translations += [translate_form(text, count) for text, count in forms]
    return f"{{{{PLURAL:{match['variable']}|{'|'.join(translations)}}}}}"


def _get_forms(singular: str, plural: str, language: str) -> dict[str, PluralSource]:
    """Return the source of each CLDR plural category of `language`, or nothing if CLDR lacks that language."""
    counts_by_category = get_counts_by_category(language, is_ordinal=False)
    integer_counts = [[int(count) for count in counts if count.isdecimal()] for counts in counts_by_category.values()]
    return dict(zip(counts_by_category, get_plural_sources(singular, plural, integer_counts), strict=True))
