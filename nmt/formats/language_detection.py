"""Assigning a translation memory or a glossary to the language pairs of several models."""

from pathlib import Path
from typing import TYPE_CHECKING

from nmt.errors import UserError
from nmt.formats.glossary_rows import read_glossary_rows
from nmt.formats.registry import get_format, list_bilingual_files
from nmt.formats.table_languages import detect_table_languages
from nmt.formats.tsv_rows import read_rows
from nmt.text.language_codes import match_language, uses_other_script

if TYPE_CHECKING:
    from nmt.config.schema import LanguagePair


def find_matching_language_pairs(path: Path, language_pairs: list[LanguagePair]) -> list[LanguagePair]:
    """Return the members of `language_pairs` that a file, or any file in a directory, declares."""
    matching_pairs = []
    for file_path in list_bilingual_files(path):
        declared_codes = _detect_languages(file_path, language_pairs)
        if len(set(declared_codes)) < 2:
            raise UserError(
                f"{file_path}: does not declare its languages, which is required with several models. "
                "Declare them in its header. In a TSV file, add a first line with the language code of each column."
            )
        matching_pairs += _select_language_pairs(language_pairs, declared_codes)
    if not matching_pairs:
        raise UserError(f"{path}: matches the languages of none of the models. Omit it.")
    return matching_pairs


def _detect_languages(path: Path, language_pairs: list[LanguagePair]) -> list[str]:
    file_format = get_format(path)
    if file_format is None:  # A glossary may have any suffix.
        return detect_table_languages(read_glossary_rows(path), language_pairs)
    if file_format.is_tabular:
        return detect_table_languages(read_rows(path), language_pairs)
    return file_format.detect_languages(path)


def _select_language_pairs(language_pairs: list[LanguagePair], declared_codes: list[str]) -> list[LanguagePair]:
    """Select the pairs whose languages are both declared.

    As in `read_approved_segments`, a pair in another script is selected only if no pair has the declared script.
    """
    codes_by_pair = {}
    for languages in language_pairs:
        codes = match_language(languages.source, declared_codes), match_language(languages.target, declared_codes)
        if all(codes):
            codes_by_pair[languages] = codes
    same_script_codes = {codes for languages, codes in codes_by_pair.items() if not uses_other_script(codes, languages)}
    return [
        languages
        for languages, codes in codes_by_pair.items()
        if not uses_other_script(codes, languages) or codes not in same_script_codes
    ]
