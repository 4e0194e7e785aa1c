"""The languages that the header of a table declares, for choosing a language pair before the table is read."""

from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from nmt.formats.tsv_header import MAX_HEADER_ROWS, find_columns, parse_label_languages
from nmt.formats.tsv_rows import Row, read_rows
from nmt.text.language_codes import is_known_language, is_three_letter_code

if TYPE_CHECKING:
    from nmt.config.schema import LanguagePair


def detect_table_languages(rows: Iterable[Row], candidate_pairs: Sequence[LanguagePair] = ()) -> list[str]:
    """Return the language codes that the header names, or [] if there is no such header.

    The languages of `candidate_pairs` are also recognized by their non-English names.
    """
    first_rows = [cells for _, cells in islice(rows, MAX_HEADER_ROWS) if sum(map(bool, cells)) > 1]
    for labels in first_rows:
        codes: list[str] = []
        for languages in candidate_pairs:
            if column_indices := find_columns(labels, languages):
                label_codes = parse_label_languages(labels, languages)
                codes += filter(None, (label_codes[index] for index in column_indices))
        if codes:
            return codes
    return parse_header_languages(first_rows[0]) if first_rows else []


def has_matching_header(path: Path, languages: LanguagePair) -> bool:
    """Return whether the file has a header that identifies the columns of `languages`."""
    return any(find_columns(labels, languages) for _, labels in islice(read_rows(path), MAX_HEADER_ROWS))


def parse_header_languages(labels: list[str]) -> list[str]:
    """Return the language codes that `labels` name, or [] unless they name at least two languages."""
    codes = parse_label_languages(labels)
    # Most three-letter strings are ISO 639-3 codes, so one counts only beside one other language. "no" is a word.
    if len(set(codes) - {None}) == 1 and "no" not in codes:
        codes = [
            code or (label if is_three_letter_code(label) and is_known_language(label) else None)
            for code, label in zip(codes, labels, strict=True)
        ]
    declared_codes = list(filter(None, codes))
    return declared_codes if len(set(declared_codes)) > 1 and set(declared_codes) != {"no", "ne"} else []
