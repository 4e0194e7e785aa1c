"""Translation of a monolingual document, such as an HTML or DOCX file."""

import sys
from collections.abc import Collection, Sequence
from itertools import batched
from pathlib import Path

from nmt.documents.translate_segments import translate_segments
from nmt.errors import UserError
from nmt.file_io.lines import open_output, read_bytes
from nmt.file_io.output import check_output_path, has_content
from nmt.formats.document import Segment, SegmentTranslation
from nmt.formats.quality import MatchCounts, count_matches
from nmt.formats.registry import check_output_format, get_monolingual_format, parse_document
from nmt.inference.translation import Translation
from nmt.inference.translator import Translator
from nmt.log import format_count, logger, track_progress

_SOURCE_BATCH_SIZE = 1000


def translate_monolingual_document(
    translator: Translator,
    input_path: Path,
    output_path: Path | None,
    *,
    overwrite: bool = False,
    linked_anchors: Collection[str] = (),
) -> MatchCounts:
    """Write the translated document to `output_path` (None denotes stdout), which must not exist unless `overwrite`.

    `linked_anchors` are the URL fragments that other files link to.
    """
    check_output_path(output_path, [input_path])
    file_format = get_monolingual_format(input_path)
    if output_path:
        check_output_format(input_path, output_path)
    elif file_format and file_format.is_binary and sys.stdout.isatty():
        raise UserError(f"{input_path}: its translation cannot be written to a terminal. Pass a path to -o.")
    _check_existing_output(output_path, overwrite)

    document = parse_document(str(input_path), read_bytes(input_path), translator.languages, linked_anchors)
    segments = (
        Segment(source, plural_count=count)
        for source, count in zip(document.sources, document.plural_counts, strict=True)
    )
    translations: list[str] = []
    qualities = []
    batch_translations: Sequence[SegmentTranslation | Translation]
    with open_output(output_path) as stream, track_progress("Translating") as report_progress:
        for batch in batched(segments, _SOURCE_BATCH_SIZE, strict=False):
            if file_format and file_format.is_catalog:
                batch_translations = translate_segments(translator, batch)
            else:
                batch_translations = translator.translate([segment.source for segment in batch])
            for translation in batch_translations:
                translations.append(translation.text)
                qualities.append(translation.quality)
            report_progress(len(translations) / len(document.sources), f"{len(translations):,} segments")
        stream.write(document.render(translations))
        _check_existing_output(output_path, overwrite)  # It may have been created during translation.
    logger.info(f"{input_path}: translated {format_count(len(translations), 'segment')}.")
    return count_matches(qualities)


def _check_existing_output(output_path: Path | None, overwrite: bool) -> None:
    """An existing output may have a person's edits, which cannot be merged as in a bilingual file."""
    if output_path and has_content(output_path):
        check_output_path(output_path, overwrite=overwrite, advice="Pass another path to -o, or pass --overwrite.")
