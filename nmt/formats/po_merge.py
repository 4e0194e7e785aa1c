"""Merging an input catalog into the output of an earlier run, which a person may have edited."""

from itertools import filterfalse
from pathlib import Path

import regex

from nmt.formats.po_syntax import (
    FUZZY_FLAG,
    Entry,
    EntryKey,
    LineEdits,
    add_flags,
    apply_edits,
    format_string,
    parse_entries,
    replace_lines,
)

_OBSOLETE_PREFIX_PATTERN = regex.compile(r'^\s*+#~(?:(?=\|)|\s*+(?=msg|"))')
_GETTEXT_FLAG_PATTERN = regex.compile(r"fuzzy|.+-format|range:.*|(?:no-)?wrap")
"""The flags that `msgmerge` takes from the input. Any other flag of the output is a person's, and is kept."""


def merge_catalogs(output_lines: list[str], input_lines: list[str], path: Path) -> tuple[list[str], set[EntryKey]]:
    """Return `output_lines` with every entry of `input_lines`, and the keys of the entries that must not be filled.

    An output entry is kept if it has a translation, or a comment that the input's entry lacks.
    """
    input_entries = {entry.key: entry for entry in parse_entries(input_lines, path) if not entry.is_header}
    output_lines = _restore_obsolete_entries(output_lines, set(input_entries), path)
    output_entries = [entry for entry in parse_entries(output_lines, path) if not entry.is_header]

    edits: LineEdits = {}
    kept_keys = set()
    for entry in output_entries:
        input_entry = input_entries.get(entry.key)
        input_comments = input_entry.comments if input_entry else []
        is_kept = entry.has_translation or not set(entry.comments) <= set(input_comments)
        has_same_source = entry.strings.get("msgid_plural") == (input_entry or entry).strings.get("msgid_plural")
        if is_kept and has_same_source:
            kept_keys.add(entry.key)
        elif input_entry and is_kept and "msgid_plural" in entry.strings.keys() & input_entry.strings.keys():
            # Only msgid_plural changed. As in msgmerge, the translation stays and becomes fuzzy.
            new_lines = format_string("msgid_plural", input_entry.strings["msgid_plural"])
            edits |= replace_lines(entry.line_indices["msgid_plural"], new_lines)
            edits |= add_flags(entry, output_lines, [FUZZY_FLAG])
            kept_keys.add(entry.key)
        elif input_entry:
            # The forms of an entry that gained or lost its plural no longer apply, so they become a comment.
            comment_lines = [f"# {line}" for line in _get_lines(entry, output_lines)] if is_kept else []
            custom_flags = filterfalse(_GETTEXT_FLAG_PATTERN.fullmatch, entry.flags)
            new_lines = _get_lines(input_entry, input_lines, add_flags(input_entry, input_lines, custom_flags))
            edits |= replace_lines(entry.all_line_indices, comment_lines + new_lines)

    merged_lines = apply_edits(output_lines, edits)
    output_keys = {entry.key for entry in output_entries}
    for key, entry in input_entries.items():
        if key not in output_keys:
            merged_lines += ["", *_get_lines(entry, input_lines)]
    return merged_lines, kept_keys


def _restore_obsolete_entries(lines: list[str], input_keys: set[EntryKey], path: Path) -> list[str]:
    """Uncomment the obsolete entries with one of `input_keys`. gettext rejects an entry that is also obsolete."""
    missing_keys = input_keys - {entry.key for entry in parse_entries(lines, path)}
    if not missing_keys:
        return lines
    uncommented_lines = [_OBSOLETE_PREFIX_PATTERN.sub("", line) for line in lines]
    uncommented_lines = [f"#{line}" if line.startswith("|") else line for line in uncommented_lines]
    edits: LineEdits = {}
    for entry in parse_entries(uncommented_lines, path):
        if entry.key in missing_keys:
            missing_keys.remove(entry.key)
            edits |= {index: [uncommented_lines[index]] for index in entry.all_line_indices}
    return apply_edits(lines, edits)


def _get_lines(entry: Entry, lines: list[str], edits: LineEdits | None = None) -> list[str]:
    return [line for index in entry.all_line_indices for line in (edits or {}).get(index, [lines[index]])]
