"""Translation of a bilingual document, such as a PO or XLIFF file."""

from itertools import batched
from pathlib import Path

from nmt.config.schema import LanguagePair
from nmt.documents.translate_segments import translate_segments
from nmt.errors import UserError
from nmt.file_io.lines import open_output
from nmt.file_io.output import check_output_path, has_content
from nmt.formats.document import Document, SegmentTranslation
from nmt.formats.quality import MatchCounts, count_matches
from nmt.formats.registry import (
    check_output_format,
    get_document_class,
)
from nmt.inference.translator import Translator
from nmt.log import logger, track_progress
from nmt.text.language_codes import requires_other_script

_SEGMENT_BATCH_SIZE = 2000


def translate_bilingual_document(
    translator: Translator, input_path: Path, output_path: Path | None, *, overwrite: bool = False
) -> MatchCounts:
    """Translate the untranslated segments of a document, and write it to `output_path` (None denotes stdout).

    Unless `overwrite`, an existing output is updated: its entries that have text or comments are kept.
    """
    modification_time = _get_modification_time(output_path)
    document, is_changed = load_output_document(input_path, output_path, translator.languages, overwrite)
    untranslated_indices = [index for index, segment in enumerate(document.segments) if segment.needs_translation]
    translations: dict[int, SegmentTranslation] = {}
    if is_changed or untranslated_indices:
        with open_output(output_path) as stream, track_progress("Translating") as report_progress:
            for indices in batched(untranslated_indices, _SEGMENT_BATCH_SIZE, strict=False):
                segments = [document.segments[index] for index in indices]
                translations.update(zip(indices, translate_segments(translator, segments), strict=True))
                report_progress(len(translations) / len(untranslated_indices), f"{len(translations):,} segments")
            stream.write(document.render(translations))
            if not overwrite and _get_modification_time(output_path) != modification_time:
                raise UserError(f"{output_path}: was modified during translation, and is kept. Run the command again.")
    message = (
        f"{input_path}: translated {len(translations):,} of {len(document.segments):,} segments, marked for review."
    )
    if document.path != input_path:
        message += f" Kept the existing entries of {output_path}; --overwrite replaces them."
    logger.info(message)
    return count_matches([translation.quality for translation in translations.values()])


def load_output_document(
    input_path: Path, output_path: Path | None, languages: LanguagePair, overwrite: bool
) -> tuple[Document, bool]:
    """Return the document to fill, and whether it differs from the file at `output_path`.

    It is the existing output, merged with the input, or else the input.
    """
    document_class = get_document_class(input_path)
    if document_class is None:
        raise ValueError(f"input_path={input_path} does not have the suffix of a document format.")
    check_output_path(output_path, [input_path])
    input_document = _load_document(document_class, input_path, languages)
    if output_path is None:
        return input_document, True
    check_output_format(input_path, output_path)
    if overwrite or not has_content(output_path):
        return input_document, True
    try:
        output_document = _load_document(document_class, output_path, languages)
        return output_document, output_document.merge_input(input_document)
    except UserError as error:
        raise UserError(f"{error} To replace this existing output instead, pass --overwrite.") from None


def _load_document(document_class: type[Document], path: Path, languages: LanguagePair) -> Document:
    """Parse a document, and check that it matches `languages` and their scripts."""
    document = document_class(path, languages.target)
    document.check_languages(languages, "Use a model for its languages.")
    for declared_codes in document.declared_languages:
        for (side, model_code), declared_code in zip(languages, declared_codes, strict=True):
            if declared_code and requires_other_script(model_code, declared_code):
                raise UserError(
                    f"{path}: its language {declared_code} has a different script from the model's "
                    f"{model_code}. Use a model for {declared_code} or, if this model was trained on that script, "
                    f"set the {side} language in its model.json to {declared_code}."
                )
    return document


def _get_modification_time(path: Path | None) -> int | None:
    return path.stat().st_mtime_ns if path and has_content(path) else None
