"""Reader for sentence pairs in tab-separated columns."""

from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from statistics import median_low
from typing import TYPE_CHECKING

from nmt.errors import UserError
from nmt.formats.document import Segment, check_same_script
from nmt.formats.table_languages import detect_table_languages
from nmt.formats.tsv_default_columns import check_default_columns
from nmt.formats.tsv_header import MAX_HEADER_ROWS, find_columns, parse_label_languages
from nmt.formats.tsv_rows import Row, read_rows
from nmt.log import format_count, logger

if TYPE_CHECKING:
    from nmt.config.schema import LanguagePair

_SAMPLE_ROW_COUNT = 1000


def read_tsv_segments(path: Path, languages: LanguagePair, allow_other_script: bool) -> Iterator[Segment]:
    rows = select_columns(path, read_rows(path), languages, allow_other_script, skip_wide_rows=True)
    for line_number, source, target in rows:
        if source is None or target is None:
            raise UserError(f"{path}, line {line_number}: lacks a source or a target. Separate columns with tabs.")
        yield Segment(source, target)


def detect_tsv_languages(path: Path) -> list[str]:
    return detect_table_languages(read_rows(path))


def select_columns(
    path: Path,
    rows: Iterator[Row],
    languages: LanguagePair,
    allow_other_script: bool,
    *,
    has_comments: bool = False,
    skip_wide_rows: bool = False,
) -> Iterator[tuple[int, str | None, str | None]]:
    """Yield (line number, source, target) for each data row. A missing cell is None.

    The columns are those that a header names, or else the first two if nothing leaves doubt about them.
    `has_comments` states that the file's format defines column 3 as a comment.
    `skip_wide_rows` skips the rows that have text beyond the columns of both the header and the median row.
    """
    sample_rows = list(islice(rows, _SAMPLE_ROW_COUNT))
    if len(sample_rows) == 1 and any("\r" in cell for cell in sample_rows[0][1]):
        raise UserError(f"{path}: has CR-only line endings. Save it with LF or CRLF.")
    source_index, target_index, header = 0, 1, None
    for row_index, (_, labels) in enumerate(sample_rows[:MAX_HEADER_ROWS]):
        if column_indices := find_columns(labels, languages):
            (source_index, target_index), header = column_indices, labels
            if not allow_other_script:
                codes = parse_label_languages(labels, languages)
                check_same_script(path, (codes[source_index], codes[target_index]), languages)
            del sample_rows[: row_index + 1]
            break
    else:
        check_default_columns(path, sample_rows, languages, has_comments)
    rows = chain(sample_rows, rows)
    if skip_wide_rows and sample_rows:
        median_column_count = median_low(_count_columns(cells) for _, cells in sample_rows)
        rows = _skip_wide_rows(path, rows, max(2, _count_columns(header or []), median_column_count))
    for line_number, cells in rows:
        if cells != header:  # Concatenated files repeat their header.
            source = cells[source_index] if source_index < len(cells) else None
            yield line_number, source, cells[target_index] if target_index < len(cells) else None


def _count_columns(cells: list[str]) -> int:
    """Return the number of cells, without the blank ones at the end."""
    return max((index + 1 for index, cell in enumerate(cells) if cell.strip()), default=0)


def _skip_wide_rows(path: Path, rows: Iterator[Row], column_count: int) -> Iterator[Row]:
    """Skip and count the rows with text beyond `column_count` cells, in which a tab may have split a sentence."""
    skipped_line_numbers = []
    for row in rows:
        line_number, cells = row
        if len(cells) > column_count and _count_columns(cells) > column_count:
            skipped_line_numbers.append(line_number)
        else:
            yield row
    if skipped_line_numbers:
        logger.warning(
            f"{path}: skipped {format_count(len(skipped_line_numbers), 'row')} with more than {column_count} columns, "
            f"starting at line {skipped_line_numbers[0]}. Remove the extra tabs or, if they separate notes, label "
            "every column in a header line."
        )
