"""Checking that a table without a matching header has its source in column 1 and its target in column 2."""

from pathlib import Path
from typing import TYPE_CHECKING

import regex

from nmt.errors import LanguageMismatchError, UserError
from nmt.formats.tsv_header import find_header_languages
from nmt.formats.tsv_rows import Row
from nmt.text.language_codes import match_language
from nmt.text.language_identification import has_language_order

if TYPE_CHECKING:
    from nmt.config.schema import LanguagePair

type _Table = list[list[str]]
"""The cells of each row. There are at least two."""

_KEY_PATTERN = regex.compile(r"\P{L}*+|(?=\S*?(?:\d|[._]\w))[!-~]++")
_MIN_KEY_ROW_COUNT = 3
_TATOEBA_ATTRIBUTION_PREFIX = "CC-BY"


def check_default_columns(path: Path, rows: list[Row], languages: LanguagePair, has_comments: bool) -> None:
    """Raise `UserError` if `rows` leave doubt. `has_comments` states that the format defines column 3 as a comment."""
    rows = [(line_number, cells) for line_number, cells in rows if sum(map(bool, map(str.strip, cells))) > 1]
    if not rows:
        return
    line_number, first_cells = rows[0]
    table = [cells for _, cells in rows]
    source, target = languages.source, languages.target
    header_codes = find_header_languages(first_cells, languages)
    error_class, cause = UserError, ""
    if header_codes and _is_other_pair(header_codes, languages):
        error_class, cause = LanguageMismatchError, "It names another language. "
    elif header_codes is None and not _has_key_column(table) and _has_only_notes(table, languages, has_comments):
        if not has_language_order(((cells[0], cells[1]) for cells in table), target, source):
            return
        cause = f"Column 1 appears to be {target}, and column 2 {source}. "
    shown_row = " | ".join(" ".join(cell.split())[:40] for cell in first_cells[:8])
    raise error_class(
        f"{path}, line {line_number}: cannot tell which columns are {source} and {target} from the first row, "
        f"`{shown_row}`. {cause}Add or correct a header line that labels one column `{source}` and one `{target}`; "
        "other columns are ignored."
    )


def _is_other_pair(header_codes: set[str], languages: LanguagePair) -> bool:
    pair_codes = languages.source, languages.target
    has_other_language = any(not match_language(code, pair_codes) for code in header_codes)
    return has_other_language and not all(match_language(code, header_codes) for code in pair_codes)


def _has_key_column(table: _Table) -> bool:
    """Return whether column 1 or 2 consists of numbers or of identifiers such as "menu.open"."""
    if not any(map(_join_extra_cells, table)):
        # In a table of two columns, keys need more evidence, and the first row may be their header.
        table = table[1:]
        if len(table) < _MIN_KEY_ROW_COUNT:
            return False
    return any(all(_KEY_PATTERN.fullmatch(cells[index]) for cells in table) for index in (0, 1))


def _has_only_notes(table: _Table, languages: LanguagePair, has_comments: bool) -> bool:
    """Return whether the cells after column 2 are notes, rather than a side of the pairs."""
    wide_rows = list(filter(_join_extra_cells, table))
    if all(_join_extra_cells(cells).startswith(_TATOEBA_ATTRIBUTION_PREFIX) for cells in wide_rows):
        return True
    if has_language_order(((cells[1], cells[2]) for cells in wide_rows), languages.source, languages.target):
        return False
    if 2 * len(wide_rows) <= len(table):
        return True
    has_category_column = 2 * len({cells[0] for cells in table}) <= len(table)
    return has_comments and len(table[0]) <= 3 and not has_category_column


def _join_extra_cells(cells: list[str]) -> str:
    return "".join(cells[2:]).strip()
