"""Translation of a file in any format, and of a directory of files."""

from collections import Counter
from collections.abc import Collection, Iterable
from pathlib import Path

from nmt.documents.translate_bilingual import load_output_document, translate_bilingual_document
from nmt.documents.translate_lines import translate_lines
from nmt.documents.translate_monolingual import translate_monolingual_document
from nmt.errors import UserError
from nmt.file_io.lines import decode_leniently, get_format_suffix, read_bytes
from nmt.file_io.output import check_output_path, resolve_path
from nmt.formats.markdown_anchors import find_linked_anchors
from nmt.formats.quality import MatchCounts
from nmt.formats.registry import (
    check_plain_text,
    get_document_class,
    get_monolingual_format,
    get_structured_format_name,
    list_translatable_files,
    list_visible_files,
    parse_document,
    replace_template_suffix,
)
from nmt.formats.unsupported import CONVERSION_ADVICE
from nmt.inference.translator import Translator
from nmt.log import format_count, logger


def translate_file(
    translator: Translator,
    input_path: Path,
    output_path: Path | None,
    *,
    overwrite: bool = False,
    linked_anchors: Collection[str] = (),
) -> MatchCounts:
    """Translate a document in the format that its suffix denotes, or else plain text lines."""
    if get_document_class(input_path):
        return translate_bilingual_document(translator, input_path, output_path, overwrite=overwrite)
    if get_monolingual_format(input_path):
        return translate_monolingual_document(
            translator, input_path, output_path, overwrite=overwrite, linked_anchors=linked_anchors
        )
    check_plain_text(input_path, CONVERSION_ADVICE)
    return translate_lines(translator, input_path, output_path)


def translate_directory(
    translator: Translator,
    input_directory: Path,
    output_directory: Path | None,
    *,
    overwrite: bool = False,
    resource_paths: Iterable[Path] = (),
) -> MatchCounts:
    """Translate the documents and plain text files to the same relative paths under `output_directory`.

    Unless `overwrite`, existing PO and XLIFF files are updated, and other existing files are skipped. No file in
    `resource_paths` is replaced.
    """
    if output_directory is None or output_directory.is_file():
        raise UserError(f"{input_directory}: is a directory, so -o must also be a directory.")
    if resolve_path(output_directory).is_relative_to(resolve_path(input_directory)):
        raise UserError(
            f"{output_directory}: is inside the input directory, whose files could be overwritten. "
            "Pass another directory to -o."
        )
    input_paths = list_translatable_files(input_directory)
    protected_paths = {resolve_path(path) for path in (*input_paths, *(resource_paths if overwrite else ()))}

    # Validate every file before writing the first, so that an error leaves no partial result.
    inputs_by_output: dict[Path, Path] = {}
    for input_path in input_paths:
        output_path = replace_template_suffix(output_directory / input_path.relative_to(input_directory))
        advice = f"Move {input_path} out of the input directory."
        if output_path in inputs_by_output:
            raise UserError(
                f"{output_path}: is the output of both {inputs_by_output[output_path]} and {input_path}. {advice}"
            )
        # The set lookup avoids comparing every output with every input on disk.
        resolved_output_path = resolve_path(output_path)
        check_output_path(resolved_output_path, protected_paths & {resolved_output_path}, advice=advice)
        if get_document_class(input_path):
            load_output_document(input_path, output_path, translator.languages, overwrite)
        elif get_monolingual_format(input_path) and (overwrite or not output_path.exists()):
            parse_document(str(input_path), read_bytes(input_path), translator.languages)
        inputs_by_output[output_path] = input_path

    linked_anchors = _read_linked_anchors(input_paths)
    existing_count = 0
    match_counts: MatchCounts = Counter()
    for output_path, input_path in inputs_by_output.items():
        output_path.parent.mkdir(parents=True, exist_ok=True)
        if overwrite or get_document_class(input_path) or not output_path.exists():
            match_counts += translate_file(
                translator, input_path, output_path, overwrite=overwrite, linked_anchors=linked_anchors
            )
        else:
            existing_count += 1
    if existing_count:
        logger.warning(
            f"{output_directory}: skipped {format_count(existing_count, 'existing file')}. "
            "Pass --overwrite to replace existing files."
        )
    _report_unsupported_files(input_directory, input_paths)
    return match_counts


def _read_linked_anchors(paths: list[Path]) -> set[str]:
    """Return the URL fragments that the Markdown files among `paths` link to."""
    markdown_paths = [path for path in paths if get_structured_format_name(path) == "Markdown"]
    return {anchor for path in markdown_paths for anchor in find_linked_anchors(decode_leniently(read_bytes(path)))}


def _report_unsupported_files(input_directory: Path, input_paths: list[Path]) -> None:
    skipped_paths = set(list_visible_files(input_directory)).difference(input_paths)
    if skipped_paths:
        suffix_counts = Counter(get_format_suffix(path) or "without a suffix" for path in skipped_paths)
        details = ", ".join(f"{count:,} {suffix}" for suffix, count in sorted(suffix_counts.items()))
        skipped_files = format_count(len(skipped_paths), "file")
        logger.warning(f"{input_directory}: skipped {skipped_files} that nmt cannot translate: {details}.")
