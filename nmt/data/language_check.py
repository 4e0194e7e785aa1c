"""Checking a config's `languages` against the data files that declare no languages themselves."""

from pathlib import Path

import regex

from nmt.config.data import ParallelFiles
from nmt.config.schema import Config, LanguagePair
from nmt.data.file_names import detect_language_pairs, detect_suffix_language
from nmt.errors import UserError
from nmt.file_io.lines import read_parallel
from nmt.formats.registry import get_format
from nmt.formats.table_languages import has_matching_header
from nmt.text.language_codes import is_known_language, is_region_of_language, match_language
from nmt.text.language_identification import has_language_order


def check_file_languages(config: Config) -> None:
    """Raise `UserError` if the name or the text of a file that declares no languages contradicts `languages`."""
    for key, data_source in config.iter_data_sources():
        if isinstance(data_source, ParallelFiles):
            _check_parallel_files(data_source, config.languages, key)
        else:
            _check_bilingual_file(data_source, config.languages)


def _check_parallel_files(files: ParallelFiles, languages: LanguagePair, key: str) -> None:
    codes = _detect_side_languages(files, languages)
    if not any(codes):
        _check_text_order(files, languages, key)
    sides = (
        ("source", files.source, languages.source, languages.target),
        ("target", files.target, languages.target, languages.source),
    )
    for code, (side, path, expected_code, opposite_code) in zip(codes, sides, strict=True):
        # The last suffix may be a processing step, as in "train.cs.mt".
        if code is None or match_language(expected_code, [code, *path.name.split(".")[-2:]]):
            continue
        if match_language(code, [opposite_code]) or (all(codes) and _is_other_language(code, expected_code)):
            raise UserError(
                f"{path}: its name indicates the language {code}, but it is the {side} of {key} and "
                f"languages.{side} is {expected_code}. Correct `languages` or {key}, or rename the file."
            )


def _check_text_order(files: ParallelFiles, languages: LanguagePair, key: str) -> None:
    if not (files.source.is_file() and files.target.is_file()):  # A pipe can be read only once.
        return
    if has_language_order(read_parallel(files.source, files.target), languages.target, languages.source):
        raise UserError(
            f"{key}: its source, {files.source}, appears to be {languages.target}, and its target, {files.target}, "
            f"{languages.source}. Swap them. If they are correct, end their names with .{languages.source} and "
            f".{languages.target}."
        )


def _detect_side_languages(files: ParallelFiles, languages: LanguagePair) -> tuple[str | None, str | None]:
    """Return the languages that the two paths state. A code that both paths have states neither language."""
    suffix_codes = detect_suffix_language(files.source), detect_suffix_language(files.target)
    if suffix_codes[0] != suffix_codes[1]:
        return suffix_codes
    # Elsewhere, as in "train_cs.txt" or "cs/train.txt", a code may be a word, so both must be among `languages`.
    source_words, target_words = (regex.findall(r"\p{L}+", str(path))[::-1] for path in (files.source, files.target))
    for words in zip(source_words, target_words, strict=False):
        if words[0] != words[1]:
            are_codes = all(match_language(word, [languages.source, languages.target]) for word in words)
            return words if are_codes else (None, None)
    return None, None


def _check_bilingual_file(path: Path, languages: LanguagePair) -> None:
    file_format = get_format(path)
    if file_format is None or not file_format.may_omit_languages or not path.is_file():
        return
    named_pairs = detect_language_pairs(path)
    if any(_is_pair(named_pair, languages.source, languages.target) for named_pair in named_pairs):
        return
    for first, second in sorted(named_pairs):
        is_reversed = _is_pair((first, second), languages.target, languages.source)
        has_other_target = (
            len(named_pairs) == 1
            and match_language(first, [languages.source])
            and not is_region_of_language(second, first)  # "pt-br" is one language.
            and _is_other_language(second, languages.target)
        )
        if not (is_reversed or has_other_target):
            continue
        if file_format.is_tabular:
            is_labeled = has_matching_header(path, languages)
            advice = "add a header line with the language code of each column"
        else:
            is_labeled = bool(file_format.detect_languages(path))
            advice = "use the language codes as the keys of the texts"
        if not is_labeled:
            raise UserError(
                f"{path}: its name indicates {'the reverse direction, ' if is_reversed else ''}{first}-{second}, but "
                f"`languages` is {languages.source}-{languages.target}. Correct `languages`, or {advice}."
            )


def _is_pair(codes: tuple[str, str], source: str, target: str) -> bool:
    return bool(match_language(codes[0], [source]) and match_language(codes[1], [target]))


def _is_other_language(code: str, expected_code: str) -> bool:
    """Return whether `code` is evidently not another spelling of `expected_code`, as "se" is of "sv"."""
    # The code of a variety often starts with that of its macrolanguage: "quy" and "qu".
    shorter_code, longer_code = sorted(
        (regex.split("[-_@]", text.lower())[0] for text in (code, expected_code)), key=len
    )
    return (
        is_known_language(code)
        and is_known_language(expected_code)
        and not longer_code.startswith(shorter_code)
        and not is_region_of_language(code, expected_code)
    )
