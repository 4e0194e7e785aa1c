"""The registry of file formats, which maps suffixes to their readers.

To add a bilingual format, write a module with its reader (or a `Document` subclass) and add an entry to `FORMATS`. To
add a monolingual one, write a `Rewriter` and add an entry to `MONOLINGUAL_FORMATS`.
"""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from nmt.errors import LanguageMismatchError, UserError
from nmt.file_io.lines import get_compression_suffix, get_format_suffix
from nmt.formats.document import Document, Segment
from nmt.formats.docx import rewrite_docx
from nmt.formats.html import rewrite_html_file
from nmt.formats.json_catalog import rewrite_json
from nmt.formats.jsonl import detect_jsonl_languages, read_jsonl_segments
from nmt.formats.markdown import rewrite_markdown
from nmt.formats.monolingual import MonolingualDocument, Rewriter
from nmt.formats.odt import rewrite_odt
from nmt.formats.po import PoDocument
from nmt.formats.subtitles import rewrite_subrip, rewrite_webvtt
from nmt.formats.text_encoding import rewrite_encoded_text
from nmt.formats.tmx import detect_tmx_languages, read_tmx_segments
from nmt.formats.tsv import detect_tsv_languages, read_tsv_segments
from nmt.formats.unsupported import get_unsupported_format_name, is_plain_text_with_language_suffix
from nmt.formats.xliff import XliffDocument
from nmt.log import format_count, logger

if TYPE_CHECKING:
    from nmt.config.schema import LanguagePair


@dataclass(frozen=True)
class FileFormat:
    name: str
    suffixes: tuple[str, ...]
    read_approved_segments: Callable[[Path, LanguagePair, bool], Iterator[Segment]]
    """Takes (path, languages, allow_other_script). Raises `LanguageMismatchError` for a file in other languages."""
    detect_languages: Callable[[Path], list[str]]
    """Returns the language codes that a file declares, source first."""
    document_class: type[Document] | None = None
    """None if translations cannot be written into this format."""
    output_suffixes: Mapping[str, str] = field(default_factory=dict)
    """Maps the suffix of a template to the suffix of its translation."""
    is_tabular: bool = False
    """Whether a file consists of plain text rows, with an optional header as its only language declaration."""
    may_omit_languages: bool = False
    """Whether a file may leave it to its name to state its languages."""


FORMATS = (
    FileFormat("TSV", (".tsv",), read_tsv_segments, detect_tsv_languages, is_tabular=True, may_omit_languages=True),
    FileFormat(
        "JSON Lines", (".jsonl", ".ndjson"), read_jsonl_segments, detect_jsonl_languages, may_omit_languages=True
    ),
    FileFormat("TMX", (".tmx",), read_tmx_segments, detect_tmx_languages),
    FileFormat(
        "PO",
        (".po", ".pot"),
        PoDocument.read_approved_segments,
        PoDocument.detect_languages,
        document_class=PoDocument,
        output_suffixes={".pot": ".po"},
    ),
    FileFormat(
        "XLIFF",
        (".xlf", ".xliff", ".sdlxliff", ".mqxliff", ".mxliff"),
        XliffDocument.read_approved_segments,
        XliffDocument.detect_languages,
        document_class=XliffDocument,
    ),
)
_FORMATS_BY_SUFFIX = {suffix: file_format for file_format in FORMATS for suffix in file_format.suffixes}


@dataclass(frozen=True)
class MonolingualFormat:
    name: str
    suffixes: tuple[str, ...]
    rewrite: Rewriter[bytes]
    is_binary: bool = False
    is_catalog: bool = False
    """Whether its texts are software messages rather than prose."""


MONOLINGUAL_FORMATS = (
    MonolingualFormat("HTML", (".html", ".htm", ".xhtml"), rewrite_html_file),
    MonolingualFormat("Markdown", (".md", ".markdown"), partial(rewrite_encoded_text, rewrite_markdown)),
    MonolingualFormat("DOCX", (".docx",), rewrite_docx, is_binary=True),
    MonolingualFormat("ODT", (".odt",), rewrite_odt, is_binary=True),
    MonolingualFormat("SubRip", (".srt",), partial(rewrite_encoded_text, rewrite_subrip)),
    MonolingualFormat("WebVTT", (".vtt",), partial(rewrite_encoded_text, rewrite_webvtt)),
    MonolingualFormat("JSON", (".json", ".arb"), partial(rewrite_encoded_text, rewrite_json), is_catalog=True),
)
_MONOLINGUAL_FORMATS_BY_SUFFIX = {
    suffix: file_format for file_format in MONOLINGUAL_FORMATS for suffix in file_format.suffixes
}
_PLAIN_TEXT_SUFFIX = ".txt"
TRANSLATABLE_SUFFIXES = (
    _PLAIN_TEXT_SUFFIX,
    *_MONOLINGUAL_FORMATS_BY_SUFFIX,
    *(suffix for suffix, file_format in _FORMATS_BY_SUFFIX.items() if file_format.document_class),
)
_HIDDEN_PREFIXES = ".", "~$"  # Word's lock files are hidden by an attribute.


def get_format(path: Path) -> FileFormat | None:
    """Return the format that the suffix of `path` denotes, or None if it is not a bilingual format."""
    return _FORMATS_BY_SUFFIX.get(get_format_suffix(path))


def get_monolingual_format(path: Path) -> MonolingualFormat | None:
    """Return the monolingual format that the suffix of `path` denotes, or None."""
    if get_unsupported_format_name(path) or is_plain_text_with_language_suffix(path):
        return None
    return _MONOLINGUAL_FORMATS_BY_SUFFIX.get(get_format_suffix(path))


def parse_document(
    name: str, content: bytes, languages: LanguagePair, linked_anchors: Collection[str] = ()
) -> MonolingualDocument[bytes]:
    """Parse `content` in the monolingual format that the suffix of the file name `name` denotes."""
    file_format = _MONOLINGUAL_FORMATS_BY_SUFFIX.get(get_format_suffix(Path(name)))
    if file_format is None:
        raise UserError(f"{name}: expected one of the suffixes {', '.join(_MONOLINGUAL_FORMATS_BY_SUFFIX)}.")
    return MonolingualDocument(name, content, file_format.rewrite, languages, linked_anchors)


def get_document_class(path: Path) -> type[Document] | None:
    file_format = get_format(path)
    return file_format.document_class if file_format else None


def get_structured_format_name(path: Path) -> str | None:
    """Return the name of the format that the suffix of `path` denotes, supported or not, or None for plain text."""
    file_format = get_format(path) or get_monolingual_format(path)
    return file_format.name if file_format else get_unsupported_format_name(path)


def check_output_format(input_path: Path, output_path: Path) -> None:
    """Raise `UserError` if the suffix of `output_path` denotes another structured format than that of `input_path`."""
    format_name = get_structured_format_name(output_path)
    if format_name and format_name != get_structured_format_name(input_path):
        raise UserError(
            f"{output_path}: has a {format_name} suffix, but the output has the format of {input_path}. "
            "Pass a path with the same suffix to -o."
        )


def check_plain_text(path: Path, advice: str) -> None:
    """Raise `UserError`, which includes `advice`, if the suffix of `path` denotes a structured format."""
    if format_name := get_structured_format_name(path):
        raise UserError(
            f"{path}: this command does not support {format_name} files. {advice} "
            "If the file is plain text, rename it to .txt."
        )


def replace_template_suffix(path: Path) -> Path:
    """Return the path for the translation of a template ("a.pot.gz" -> "a.po.gz"), and any other path unchanged."""
    file_format, suffix = get_format(path), get_format_suffix(path)
    if file_format is None or suffix not in file_format.output_suffixes:
        return path
    compression_suffix = get_compression_suffix(path)
    stem = path.name[: -len(suffix + compression_suffix)]
    return path.with_name(stem + file_format.output_suffixes[suffix] + compression_suffix)


def list_bilingual_files(path: Path) -> list[Path]:
    """Return the files of all registered formats in the directory `path`, or `[path]` if it is not a directory."""
    return _list_files(path, _FORMATS_BY_SUFFIX) if path.is_dir() else [path]


def list_translatable_files(directory: Path) -> list[Path]:
    """Return the documents and the plain text files in `directory`."""
    return [path for path in _list_files(directory, TRANSLATABLE_SUFFIXES) if not get_unsupported_format_name(path)]


def list_visible_files(directory: Path) -> list[Path]:
    """Recursively list the files in sorted order, except hidden files and the contents of hidden directories."""
    return [
        path
        for path in sorted(directory.rglob("*"))
        if not any(part.startswith(_HIDDEN_PREFIXES) for part in path.relative_to(directory).parts) and path.is_file()
    ]


def read_approved_segments(path: Path, languages: LanguagePair) -> Iterator[Segment]:
    """Yield the approved segments of a file, or of the files in a directory that match `languages`."""
    file_paths = list_bilingual_files(path)
    # Scripts must not mix, so `sr` accepts `sr@latin` only in a second pass, if the first finds no matching file.
    # A pipe can be read only once, so it skips the first pass.
    passes = [True] if path.is_fifo() else [False, True]
    for allow_other_script in passes:
        mismatch_errors = []
        for file_path in file_paths:
            try:
                yield from _require_format(file_path).read_approved_segments(file_path, languages, allow_other_script)
            except LanguageMismatchError as error:
                mismatch_errors.append(error)
        if len(mismatch_errors) < len(file_paths):
            if mismatch_errors:
                skipped_files = format_count(len(mismatch_errors), "file")
                logger.warning(f"{path}: skipped {skipped_files} in other languages or scripts.")
            return
    raise mismatch_errors[0]


def _require_format(path: Path) -> FileFormat:
    if file_format := get_format(path):
        return file_format
    raise UserError(
        f"{path}: not a bilingual file. Expected one of the suffixes {', '.join(_FORMATS_BY_SUFFIX)}. "
        "In a config, specify plain text as a pair of files: {source: FILE, target: FILE}."
    )


def _list_files(directory: Path, suffixes: Collection[str]) -> list[Path]:
    paths = [path for path in list_visible_files(directory) if get_format_suffix(path) in suffixes]
    if not paths:
        raise UserError(f"{directory}: contains no {', '.join(sorted(suffixes))} file. Check the directory.")
    return paths
