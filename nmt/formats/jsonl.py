"""Reader for sentence pairs in JSON Lines: one object per line, whose keys are labeled like the columns of a table."""

import json
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import regex

from nmt.errors import LanguageMismatchError, UserError
from nmt.file_io.lines import read_lines
from nmt.formats.document import Segment
from nmt.formats.table_languages import parse_header_languages
from nmt.formats.tsv_header import find_columns, parse_label_languages, parse_role
from nmt.log import format_count, logger
from nmt.text.language_codes import match_language, match_language_or_variant, uses_other_script

if TYPE_CHECKING:
    from nmt.config.schema import LanguagePair

type Record = dict[str, Any]

_NESTED_RECORD_KEY = "translation"
"""Hugging Face datasets write {"translation": {"en": ..., "cs": ...}}."""
_LANGUAGE_KEY_PATTERN = regex.compile(r"(?i)(?:(?P<source>source|src)|target|tgt|trg)[-_ ]?lang(?:uage)?")
_INVALID_CHARACTER_PATTERN = regex.compile(r"[\0\p{Surrogate}]")
_MAX_REPORTED_KEYS = 8
# A number keeps its spelling, and the NaN that pandas writes for an empty cell is null.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None, strict=False)


def read_jsonl_segments(path: Path, languages: LanguagePair, allow_other_script: bool) -> Iterator[Segment]:
    """Yield the records that have both `languages`, and skip and count the others."""
    segment_count = skipped_count = 0
    first_mismatch = ""
    for line_number, record in _read_records(path):
        try:
            segment = _parse_segment(record, languages, allow_other_script)
        except ValueError as error:
            raise UserError(f"{path}, line {line_number}: {error}") from None
        if segment:
            segment_count += 1
            yield segment
        else:
            skipped_count += 1
            first_mismatch = first_mismatch or f"line {line_number}, which has {_describe_record(record)}"
    if skipped_count and not segment_count:
        raise LanguageMismatchError(
            f"{path}: no record has both {languages.source} and {languages.target}, starting at {first_mismatch}. "
            f"Correct the languages. {_format_key_advice(languages)}"
        )
    if skipped_count:
        logger.warning(
            f"{path}: skipped {format_count(skipped_count, 'record')} without both {languages.source} and "
            f"{languages.target}, starting at {first_mismatch}."
        )


def detect_jsonl_languages(path: Path) -> list[str]:
    """Return the language codes of the first record."""
    for _, record in _read_records(path):
        if declared_codes := _get_declared_languages(record):
            return list(declared_codes)
        keys = [key for key in record if key != "id" or len(record) == 2]  # "id" is also the code of Indonesian.
        return parse_header_languages(keys)
    return []


def _read_records(path: Path) -> Iterator[tuple[int, Record]]:
    """Yield (line number, record) for each line that is not blank."""
    advice = "JSON Lines has one complete object per line; `jq -c '.[]'` converts a JSON array."
    for line_number, line in enumerate(read_lines(path), 1):
        if not line.strip():
            continue
        try:
            record = _DECODER.decode(line)
        except json.JSONDecodeError as error:
            raise UserError(
                f"{path}, line {line_number}: invalid JSON at column {error.colno} ({error.msg}). {advice}"
            ) from None
        except RecursionError:
            raise UserError(f"{path}, line {line_number}: nested too deeply. {advice}") from None
        if not isinstance(record, dict):
            raise UserError(f"{path}, line {line_number}: not a JSON object. {advice}")
        nested_record = record.get(_NESTED_RECORD_KEY)
        yield line_number, nested_record if isinstance(nested_record, dict) else record


def _parse_segment(record: Record, languages: LanguagePair, allow_other_script: bool) -> Segment | None:
    """Return None if `record` lacks one of `languages`. Raise `ValueError` if it is ambiguous or invalid."""
    keys_and_codes = _find_text_keys(tuple(record), languages)
    if keys_and_codes is None:
        return None
    keys, codes = keys_and_codes
    if not any(codes) and (declared_codes := _get_declared_languages(record)):
        codes = _match_languages(declared_codes, languages)
        if not all(codes) or codes[0] == codes[1]:
            return None
        keys = keys if codes == declared_codes else keys[::-1]
    if not allow_other_script and uses_other_script(codes, languages):
        return None
    return Segment(_get_text(record, keys[0]), _get_text(record, keys[1]))


@lru_cache
def _find_text_keys(
    record_keys: tuple[str, ...], languages: LanguagePair
) -> tuple[tuple[str, ...], tuple[str | None, ...]] | None:
    """Return the (source, target) keys and the language codes that they name, or None if a side has no key."""
    pair_codes = languages.source, languages.target
    keys = [key for key in record_keys if not _LANGUAGE_KEY_PATTERN.fullmatch(key)]
    if "id" in keys and not match_language("id", pair_codes):
        keys.remove("id")
    codes = parse_label_languages(keys, languages)
    matching_codes = _match_languages(tuple(filter(None, codes)), languages)
    indices = find_columns(keys, languages)
    if not all(matching_codes):
        roles = set(map(parse_role, keys))
        has_both_sides = all(
            code or role in roles for code, role in zip(matching_codes, ("source", "target"), strict=True)
        )
        # Beside a key in another language or the key "text", the key "source" may name the origin of the record.
        if not has_both_sides or set(codes) - {None, *matching_codes}:
            return None
        if "text" in keys:
            indices = None
    if indices is None:
        raise ValueError(
            f"cannot tell which of the keys {_format_keys(record_keys)} are the source and the target. "
            f"{_format_key_advice(languages)}"
        )
    return tuple(keys[index] for index in indices), tuple(codes[index] for index in indices)


@lru_cache
def _match_languages(codes: tuple[str, ...], languages: LanguagePair) -> tuple[str | None, ...]:
    """Return the members of `codes` that match the source and the target language."""
    return tuple(match_language_or_variant(language, codes) for language in (languages.source, languages.target))


def _get_declared_languages(record: Record) -> tuple[str, ...]:
    """Return the values of a pair of keys such as "source_lang" and "target_lang", or () if there is none."""
    codes = {
        "source" if match["source"] else "target": value
        for key, value in record.items()
        if isinstance(value, str) and (match := _LANGUAGE_KEY_PATTERN.fullmatch(key))
    }
    return (codes["source"], codes["target"]) if len(codes) == 2 else ()


def _get_text(record: Record, key: str) -> str:
    text = "" if record[key] is None else record[key]
    if not isinstance(text, str):
        raise ValueError(f"the value of {_format_keys([key])} is not a string. Write one pair of strings per line.")
    if match := _INVALID_CHARACTER_PATTERN.search(text):
        raise ValueError(f"the value of {_format_keys([key])} has the escape \\u{ord(match[0]):04x}. Remove it.")
    return text


def _describe_record(record: Record) -> str:
    if declared_codes := _get_declared_languages(record):
        return f"the languages {_format_keys(declared_codes)}"
    return f"the keys {_format_keys(list(record))}" if record else "no keys"


def _format_keys(keys: Sequence[str]) -> str:
    return ", ".join(json.dumps(key[:40]) for key in keys[:_MAX_REPORTED_KEYS])


def _format_key_advice(languages: LanguagePair) -> str:
    return f'Name the keys of the two texts "{languages.source}" and "{languages.target}"; other keys are ignored.'
