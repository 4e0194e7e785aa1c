"""Gettext PO catalogs. Rendering rewrites only the lines that change."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Self

from nmt.errors import UserError
from nmt.file_io.lines import get_format_suffix
from nmt.formats.document import Document, Segment, SegmentTranslation, select_format_flags
from nmt.formats.plurals import (
    PLURAL_RULE_PATTERN,
    get_counts_by_form,
    get_default_plural_rule,
    get_plural_sources,
    is_english_plural_rule,
)
from nmt.formats.po_merge import merge_catalogs
from nmt.formats.po_syntax import (
    FUZZY_FLAG,
    Entry,
    EntryKey,
    LineEdits,
    add_flags,
    apply_edits,
    decode_lines,
    format_string,
    parse_entries,
    remove_fuzzy_flag,
    replace_lines,
    replace_notes,
)
from nmt.formats.quality import combine_qualities
from nmt.text.language_codes import match_language, normalize_language_code

_QT_UNSPECIFIED_LANGUAGE = "C"
_TEMPLATE_SUFFIX = ".pot"
_INITIAL_HEADER_FIELDS = {
    "Last-Translator": ("FULL NAME <EMAIL@ADDRESS>", "Automatically generated"),
    "Language-Team": ("LANGUAGE <LL@li.org>", "none"),
}
"""For each field, its placeholder in a template and the value that `msginit --no-translator` gives it."""


class PoDocument(Document):
    """A PO or POT file, with one segment for each entry or plural form."""

    def __init__(self, path: Path, target_language: str | None = None) -> None:
        super().__init__(path, target_language)
        self._load_lines(decode_lines(self._content, path))

    def merge_input(self, input_document: Self) -> bool:
        merged_lines, kept_keys = merge_catalogs(self._lines, input_document._lines, self.path)
        is_changed = merged_lines != self._lines
        self._load_lines(merged_lines, kept_keys)
        return is_changed

    def render(self, translations: Mapping[int, SegmentTranslation]) -> bytes:
        translations_by_entry: dict[Entry, dict[str, SegmentTranslation]] = {}
        for segment_index, translation in translations.items():
            entry, keyword = self._segment_locations[segment_index]
            translations_by_entry.setdefault(entry, {})[keyword] = translation

        edits: LineEdits = {}
        for entry, entry_translations in translations_by_entry.items():
            texts = {keyword: translation.text for keyword, translation in entry_translations.items()}
            quality = combine_qualities([translation.quality for translation in entry_translations.values()])
            entry_edits = self._replace_translations(entry, texts) | add_flags(entry, self._lines, [FUZZY_FLAG])
            edits |= replace_notes(entry, self._lines, quality.format_notes(), entry_edits)

        header_fields = self._complete_header_fields()
        header_text = "".join(f"{name}: {value}\n" for name, value in header_fields.items())
        header_lines = []
        if self._header is None:
            header_lines = ['msgid ""', *format_string("msgstr", header_text), ""] if translations else []
        elif header_fields != self._header_fields:
            edits |= self._replace_translations(self._header, {"msgstr": header_text})
        if self._header and self._is_template:
            edits |= remove_fuzzy_flag(self._header)
        return self._encode_output("".join(f"{line}\n" for line in header_lines + apply_edits(self._lines, edits)))

    def _load_lines(self, lines: list[str], kept_keys: Collection[EntryKey] = ()) -> None:
        """Parse `lines`. The entries with one of `kept_keys` do not need translation."""
        self._lines = lines
        all_entries = list(parse_entries(lines, self.path))
        entries = [entry for entry in all_entries if entry.strings["msgid"]]
        self._header = next((entry for entry in all_entries if entry.is_header), None)
        self._header_fields = _parse_header_fields(self._header)

        declared_source = self._header_fields.get("X-Source-Language") or None
        if declared_source == _QT_UNSPECIFIED_LANGUAGE:
            declared_source = None
        declared_target = self._header_fields.get("Language") or self._header_fields.get("X-Poedit-Language") or None
        has_translations = any(entry.has_translation for entry in entries)
        is_pot_file = get_format_suffix(self.path) == _TEMPLATE_SUFFIX and not has_translations
        if is_pot_file and declared_target and not match_language(self._target_language or "", [declared_target]):
            declared_target = None  # Many extractors write the source language into a template.
        self._is_language_neutral = is_pot_file
        self._declares_target = declared_target is not None
        self._is_template = not has_translations and (is_pot_file or not self._declares_target)
        self.declared_languages = {(declared_source, declared_target)}
        self._plural_rule = self._select_plural_rule(self._target_language or declared_target or "en", is_pot_file)

        self._has_plurals = any("msgid_plural" in entry.strings for entry in entries)
        self._counts_by_form = self._evaluate_plural_rule() if self._has_plurals else []
        self.segments = []
        self._segment_locations: list[tuple[Entry, str]] = []
        for entry in entries:
            for keyword, segment in self._build_segments(entry, is_kept=entry.key in kept_keys).items():
                self.segments.append(segment)
                self._segment_locations.append((entry, keyword))

    def _select_plural_rule(self, language: str, is_pot_file: bool) -> str:
        """Return the header's rule, or the default of `language` if the header has no rule for that language."""
        declared_rule = self._header_fields.get("Plural-Forms", "")
        is_valid = PLURAL_RULE_PATTERN.fullmatch(declared_rule) is not None
        # A .po file without a language can be a copy of a template, or have its language's rule, as in Django.
        is_source_rule = self._is_template and (
            is_english_plural_rule(declared_rule) or (is_pot_file and not self._declares_target)
        )
        if is_valid and not is_source_rule:
            return declared_rule
        return get_default_plural_rule(language) or declared_rule

    def _evaluate_plural_rule(self) -> list[list[int]]:
        try:
            return get_counts_by_form(self._plural_rule)
        except ValueError, ZeroDivisionError:
            raise UserError(f"{self.path}: the Plural-Forms header is missing or invalid. Correct it.") from None

    def _build_segments(self, entry: Entry, is_kept: bool) -> dict[str, Segment]:
        """Return the segments of `entry` by msgstr keyword."""
        sources: dict[str, tuple[str, int | None]]
        if "msgid_plural" in entry.strings:
            forms = get_plural_sources(entry.strings["msgid"], entry.strings["msgid_plural"], self._counts_by_form)
            sources = {f"msgstr[{form_index}]": form for form_index, form in enumerate(forms)}
        else:
            sources = {"msgstr": (entry.strings["msgid"], None)}
        segments = {}
        for keyword, (source, plural_count) in sources.items():
            target = entry.strings.get(keyword, "")
            segments[keyword] = Segment(
                source,
                target,
                is_approved=bool(target.strip()) and not entry.is_fuzzy,
                needs_translation=not target and not is_kept,
                context=entry.strings.get("msgctxt", ""),
                plural_count=plural_count,
                format_flags=select_format_flags(entry.flags),
            )
        return segments

    def _replace_translations(self, entry: Entry, translations: dict[str, str]) -> LineEdits:
        """Return the edits that write `translations`, by msgstr keyword, into `entry`.

        Forms that remain empty are dropped: a template can have more plural forms than the target language.
        """
        old_line_indices = []
        lines_by_keyword = {}
        for keyword in entry.msgstr_keywords:
            old_line_indices += entry.line_indices[keyword]
            if entry.strings[keyword]:
                lines_by_keyword[keyword] = [self._lines[index] for index in entry.line_indices[keyword]]
        for keyword, translation in translations.items():
            lines_by_keyword[keyword] = format_string(keyword, translation)
        new_lines = [line for keyword in sorted(lines_by_keyword) for line in lines_by_keyword[keyword]]
        return replace_lines(old_line_indices, new_lines)

    def _complete_header_fields(self) -> dict[str, str]:
        """Return the header fields with the charset, language and plural rule on which the translations depend."""
        fields = dict(self._header_fields)
        if "utf-8" not in fields.get("Content-Type", "").lower():
            fields["Content-Type"] = "text/plain; charset=UTF-8"
        if self._target_language and not (self._declares_target and fields.get("Language")):
            code, separator, variant = self._target_language.partition("@")
            fields["Language"] = normalize_language_code(code).replace("-", "_") + separator + variant
        needs_plural_rule = self._has_plurals or (self._is_template and "Plural-Forms" in fields)
        if needs_plural_rule:
            fields["Plural-Forms"] = self._plural_rule
        if self._is_template:
            for name, (placeholder, value) in _INITIAL_HEADER_FIELDS.items():
                if fields.get(name, placeholder) == placeholder:
                    fields[name] = value
        return fields


def _parse_header_fields(header: Entry | None) -> dict[str, str]:
    header_text = header.strings.get("msgstr", "") if header else ""
    fields = {}
    for line in header_text.split("\n"):
        name, _, value = line.partition(":")
        if name:
            fields[name.strip()] = value.strip()
    return fields
