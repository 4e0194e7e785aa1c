"""JSON string catalogs: flat and nested ones, and those of i18next, Chrome extensions, FormatJS and Flutter (ARB)."""

import json
from collections.abc import Iterator

import regex

from nmt.errors import UserError
from nmt.formats.blocks import join_markup, split_protected_text
from nmt.formats.json_plurals import find_plural_forms, translate_mediawiki_plurals
from nmt.formats.monolingual import BlockTranslator
from nmt.text.language_codes import is_language_code
from nmt.text.replacements import apply_replacements

_TOKEN = regex.compile(r'(?P<string>"(?:[^"\\]++|\\.)*+")(?P<colon>\s*+:)?|[{}\[\]]')
_PRECEDING_KEY = regex.compile(r'(?r)(?P<whitespace>\s*+)"[^"]*+"\s*+:\s*+')
_METADATA_KEY = regex.compile(
    r"@.*|\$schema|\$?_{0,2}(?<=[$_])(?:comment|meta|metadata)\w*|//.*|_.+\.comment|smartling"
)
_LOCALE_KEYS = "@@locale", "locale", "language", "lang"
_MESSAGE_KEYS = {"message", "defaultMessage", "messageformat", "string"}
_DESCRIPTOR_METADATA_KEY = regex.compile("description|placeholders|id|hash|meaning|context|file|(?:developer_)?comment")
_DATE_FIELD = r"(?:YY|YYYY|yy|yyyy|M{1,4}|Do|D{1,2}|d{1,4}|E{1,4}|HH?|hh?|mm|ss|[aA])\b"
_IDENTIFIER = regex.compile(
    r"#[0-9A-Fa-f]{3,8}|[a-z]\w++(?:[._:][a-zA-Z]\w++)++|/[\w\-./]++|(?:[\w\-.]++/)++[\w\-]++\.[a-z\d]{2,5}"
    rf"|{_DATE_FIELD}(?:[ ,./:\-]++{_DATE_FIELD})++",
    regex.ASCII,
)
"""A color, a key, a path or a date format."""
_REFERENCE = regex.compile(r"\$t\((?:[^()]|\([^()]*+\))*+\)|@(?:\.[a-z]++)?:(?:\{[^{}]*+\}|\([^()]*+\)|[\w.\-]*\w)")
"""A reference to another message, in i18next or Vue I18n."""


def rewrite_json(text: str, translator: BlockTranslator) -> str:
    try:
        catalog = json.loads(text)
    except ValueError as error:
        raise UserError(f"is not valid JSON ({error}). Correct it, and remove any comments.") from None
    _check_single_language(catalog, translator)
    has_descriptors = _has_descriptors(catalog)
    target_language = translator.languages.target

    def translate_message(message: str, plural_count: int | None) -> str:
        block = split_protected_text(message, _REFERENCE)
        return join_markup(translator.translate_block(block, plural_count) or block)

    replacements = []
    for keys, siblings, token in _iter_string_values(text, catalog):
        value = json.loads(token[0])
        added_entries = {}
        if len(keys) == 1 and keys[0] in _LOCALE_KEYS and translator.is_source_language(value):
            translation = translator.target_tag.replace("-", "_") if keys[0] == "@@locale" else translator.target_tag
        elif value == translator.source_direction:
            translation = translator.target_direction
        elif not _is_message(keys, has_descriptors) or _IDENTIFIER.fullmatch(value):
            continue
        elif keys and (forms := find_plural_forms(keys[-1], siblings, target_language)):
            translation = translate_message(*forms.get(keys[-1], (value, None)))
            if keys[-1].endswith("other"):
                added_entries = {key: translate_message(*form) for key, form in forms.items() if key not in siblings}
        else:
            translation = translate_mediawiki_plurals(value, target_language, translate_message)
        if translation != value or added_entries:
            separator = _find_entry_separator(text, token.start()) if added_entries else ""
            entries = [f"{_encode(key)}: {_encode(message)}" for key, message in added_entries.items()]
            replacements.append((*token.span(), separator.join([_encode(translation), *entries])))
    return apply_replacements(text, replacements)


def _iter_string_values(text: str, catalog: object) -> Iterator[tuple[list[str], dict[str, object], regex.Match[str]]]:
    """Yield each string value of valid JSON, with the keys that lead to it and the object that contains it.

    The key of an array item is "". Inside an array, the object is empty.
    """
    keys: list[str] = []
    objects: list[dict[str, object]] = []
    for token in _TOKEN.finditer(text):
        if token["colon"]:
            keys[-1] = json.loads(token["string"])
        elif token["string"]:
            yield keys, objects[-1] if objects else {}, token
        elif token[0] in "{[":
            container = objects[-1].get(keys[-1]) if objects else catalog
            objects.append(container if isinstance(container, dict) else {})
            keys.append("")
        else:
            objects.pop()
            keys.pop()


def _find_entry_separator(text: str, value_offset: int) -> str:
    """Return a comma and the whitespace that precedes the key of the value at `value_offset`."""
    match = _PRECEDING_KEY.match(text, 0, value_offset)
    return f",{match['whitespace'] if match else ''}"


def _encode(value: str) -> str:
    return json.dumps(value, ensure_ascii=False)


def _check_single_language(catalog: object, translator: BlockTranslator) -> None:
    if not isinstance(catalog, dict) or not all(isinstance(value, dict) for value in catalog.values()):
        return
    if len(catalog) > 1 and all(map(is_language_code, catalog)) and any(map(translator.is_source_language, catalog)):
        raise UserError(
            f"has messages in several languages ({', '.join(catalog)}). "
            f"Copy those in {translator.languages.source} to a separate file, and translate that."
        )


def _has_descriptors(catalog: object) -> bool:
    """Return whether each entry is an object with a message and its metadata, as in Chrome's `messages.json`."""
    if isinstance(catalog, dict):
        catalog = [entry for key, entry in catalog.items() if not _METADATA_KEY.fullmatch(key)]
    return isinstance(catalog, list) and all(
        isinstance(entry, dict)
        and entry.keys() & _MESSAGE_KEYS
        and not any(isinstance(entry[key], str) for key in entry if not _is_descriptor_key(key))
        for entry in catalog
    )


def _is_descriptor_key(key: str) -> bool:
    return key in _MESSAGE_KEYS or bool(_DESCRIPTOR_METADATA_KEY.fullmatch(key))


def _is_message(keys: list[str], has_descriptors: bool) -> bool:
    if any(map(_METADATA_KEY.fullmatch, keys)):
        return False
    if has_descriptors:
        return len(keys) == 2 and keys[1] in _MESSAGE_KEYS
    return keys[-2:] not in (["", "id"], ["comment", ""])
