"""`Segment`, and the base class of the formats into which translations can be written."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self

import regex

from nmt.errors import LanguageMismatchError
from nmt.file_io.line_endings import copy_line_endings
from nmt.file_io.lines import decode_leniently, read_bytes
from nmt.formats.path_language import find_path_languages
from nmt.formats.quality import Quality
from nmt.text.language_codes import get_language_names, match_language, uses_other_script

if TYPE_CHECKING:
    from nmt.config.schema import LanguagePair

_DEFAULT_SOURCE_LANGUAGE = "en"
"""The source language that gettext assumes."""
_FLAG_PATTERN = regex.compile(r'(?:"(?:[^"\\]|\\.)*+"|(?<=:) ++(?=\d)|[^\s,])++')


class Revision(NamedTuple):
    """The file of a translation, and the time of its last change in a format that sorts chronologically."""

    path: Path
    date: str


@dataclass(frozen=True)
class Segment:
    """A source string with its translation and review state."""

    source: str
    target: str = ""
    is_approved: bool = False
    """Whether it has a translation that is not flagged for review."""
    needs_translation: bool = False
    context: str = ""
    """The `msgctxt` of a PO entry."""
    plural_count: int | None = None
    """For a plural form, a count that selects it, or `FRACTIONAL_COUNT` if only fractions select it."""
    tagged_segment: Segment | None = None
    """For a TMX unit, the same segment with each inline code as a tag, as XLIFF would represent it."""
    format_flags: frozenset[str] = frozenset()
    """The flags that declare the entry's placeholder syntax, such as "c-format" or "no-python-format"."""
    revision: Revision | None = None
    """Set for a TMX unit."""


class SegmentTranslation(NamedTuple):
    text: str
    quality: Quality


class Document(ABC):
    """A parsed bilingual file that can be serialized again with new translations."""

    segments: list[Segment]
    declared_languages: set[tuple[str | None, str | None]]
    """The (source, target) language codes in the file. An undeclared code is None."""
    _is_language_neutral = False
    """Whether the file is a template for every language, so that its path names no language."""

    def __init__(self, path: Path, target_language: str | None = None) -> None:
        """`target_language` is declared in the output if the file declares no target language."""
        self.path = path
        self._target_language = target_language
        self._content = read_bytes(path)

    @abstractmethod
    def merge_input(self, input_document: Self) -> bool:
        """Add the entries of `input_document` to this earlier output of it, and return whether anything changed.

        Entries that have text, or a comment that the input lacks, are kept and do not need translation.
        """

    @abstractmethod
    def render(self, translations: Mapping[int, SegmentTranslation]) -> bytes:
        """Serialize the file with `translations` (by segment index) marked for review, and all else unchanged."""

    @classmethod
    def read_approved_segments(cls, path: Path, languages: LanguagePair, allow_other_script: bool) -> Iterator[Segment]:
        """Read the approved segments, swapping source and target if the file is in the reverse direction."""
        document = cls(path, languages.target)
        if not allow_other_script:
            check_same_script(path, tuple(chain.from_iterable(document.declared_languages)), languages)
        segments = (segment for segment in document.segments if segment.is_approved)
        is_forward = document.matches_languages(languages.source, languages.target)
        if not is_forward and document.matches_languages(languages.target, languages.source):
            return (
                replace(segment, source=segment.target, target=segment.source, plural_count=None)
                for segment in segments
            )
        document.check_languages(languages, "Omit the file, or change `languages`.")
        return segments

    @classmethod
    def detect_languages(cls, path: Path) -> list[str]:
        """Return the declared language codes, source first."""
        codes = []
        for source, target in sorted(cls(path).declared_languages, key=str):
            codes.append(source or _DEFAULT_SOURCE_LANGUAGE)
            if target:
                codes.append(target)
        return codes

    def matches_languages(self, source: str, target: str) -> bool:
        """Return whether every declared language is compatible with translating from `source` into `target`."""
        return all(
            _is_compatible(declared_source, source) and _is_compatible(declared_target, target)
            for declared_source, declared_target in self.declared_languages
        )

    def check_languages(self, languages: LanguagePair, advice: str) -> None:
        """Raise `LanguageMismatchError`, ending with `advice`, unless the document matches `languages`."""
        if self.matches_languages(languages.source, languages.target):
            self._check_path_language(languages, advice)
            return
        directions = sorted(_format_direction(source, target) for source, target in self.declared_languages)
        raise LanguageMismatchError(
            f"{self.path}: is translated {' and '.join(directions)}, "
            f"not {_format_direction(languages.source, languages.target)}. {advice}"
        )

    def _check_path_language(self, languages: LanguagePair, advice: str) -> None:
        """Reject a file that declares no target language if its path names a language other than `languages`."""
        if self._is_language_neutral or any(target for _, target in self.declared_languages):
            return
        path_codes = find_path_languages(self.path)
        is_source_file = match_language(languages.source, path_codes[:1])
        if path_codes and not is_source_file and not match_language(languages.target, path_codes):
            raise LanguageMismatchError(
                f"{self.path}: declares no target language, and its path names {path_codes[0]}. "
                f"If its target language is {languages.target}, declare that in its header. {advice}"
            )

    def _encode_output(self, text: str) -> bytes:
        """Encode `text`, whose lines end with LF, as UTF-8 with the line endings of the file."""
        return copy_line_endings(text, decode_leniently(self._content)).encode()


def parse_flags(text: str) -> list[str]:
    """Split a list of gettext or Weblate flags, such as `fuzzy, range: 1..5, placeholders:"a, b"`."""
    return _FLAG_PATTERN.findall(text)


def select_format_flags(flags: Iterable[str]) -> frozenset[str]:
    return frozenset(flag for flag in flags if flag.endswith("-format"))


def check_same_script(path: Path, declared_codes: tuple[str | None, ...], languages: LanguagePair) -> None:
    """Raise `LanguageMismatchError` if the file at `path` declares one of `languages` in a different script."""
    if uses_other_script(declared_codes, languages):
        raise LanguageMismatchError(f"{path}: its script differs from that of {languages.source}-{languages.target}.")


def _is_compatible(declared_language: str | None, code: str) -> bool:
    """Return whether `declared_language` is None, a code that matches `code`, or a name of that language."""
    if declared_language is None or match_language(code, [declared_language]):
        return True
    return declared_language.lower() in get_language_names(code)


def _format_direction(source: str | None, target: str | None) -> str:
    prefix = f"from {source} " if source else ""
    return f"{prefix}into {target or '?'}"
