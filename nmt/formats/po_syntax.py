"""The syntax of PO files: decoding, parsing lines into entries, and formatting strings."""

import codecs
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import regex

from nmt.errors import UserError
from nmt.file_io.lines import get_bom_encoding
from nmt.formats.document import parse_flags

FLAGS_PREFIX = "#,"
FLAGS_PREFIXES = FLAGS_PREFIX, "#="
PREVIOUS_SOURCE_PREFIX = "#|"
OBSOLETE_PREFIX = "#~"
FUZZY_FLAG = "fuzzy"
NOTE_PREFIX = "#. nmt: "
"""Starts an extracted comment that describes a translation. Editors show it, and `msgmerge` removes it."""
_GENERATED_COMMENT_PREFIXES = "#:", NOTE_PREFIX, PREVIOUS_SOURCE_PREFIX, *FLAGS_PREFIXES
_KEYS_AFTER_FLAGS = PREVIOUS_SOURCE_PREFIX, "msgctxt", "msgid"
_LINE_PATTERN = regex.compile(
    r'(?P<keyword>msgctxt|msgid_plural|msgid|msgstr(?:\[\d\])?)?(?:\s*+"(?P<string>(?:[^"\\]|\\.)*+)")*+'
    r"(?:\s++(?P<comment>#.*))?"
)
_ESCAPE_PATTERN = regex.compile(r"(?P<bytes>(?:\\[0-3]?[0-7]{1,2}|\\x[0-9A-Fa-f]{2})++)|\\(?P<letter>.)")
_CHARACTERS_BY_ESCAPE = dict(zip('ntrabfv"\\', '\n\t\r\a\b\f\v"\\', strict=True))
_ESCAPE_TABLE = {ord(character): f"\\{letter}" for letter, character in _CHARACTERS_BY_ESCAPE.items()}
_CHARSET_PATTERN = regex.compile(rb'(?i)(?:"|\\n)Content-Type: ?text/plain; ?charset=([\w.:-]++)')
_UTF_8_CHARSETS = {"utf-8", "utf8", "ascii", "us-ascii", "charset"}
"""The charsets that are decoded as UTF-8. "CHARSET" is the placeholder of a template."""

type LineEdits = dict[int, list[str]]
"""Maps the index of a line to the lines that replace it."""
type EntryKey = tuple[str | None, str]
"""The `msgctxt` and the `msgid`, which identify an entry."""


@dataclass(eq=False)
class Entry:
    strings: dict[str, str] = field(default_factory=dict)
    """The unescaped string of each keyword, such as "msgid" or "msgstr[0]"."""
    line_indices: dict[str, list[int]] = field(default_factory=dict)
    """The lines of each keyword and of each comment prefix."""
    flags: list[str] = field(default_factory=list)
    comments: list[str] = field(default_factory=list)
    """The translator's and the developer's comments, including one that follows a string on its line."""

    @property
    def key(self) -> EntryKey:
        return self.strings.get("msgctxt"), self.strings["msgid"]

    @property
    def msgstr_keywords(self) -> list[str]:
        return [keyword for keyword in self.strings if keyword.startswith("msgstr")]

    @property
    def is_header(self) -> bool:
        return self.key == (None, "")

    @property
    def is_fuzzy(self) -> bool:
        return FUZZY_FLAG in self.flags

    @property
    def has_translation(self) -> bool:
        return any(self.strings[keyword] for keyword in self.msgstr_keywords)

    @property
    def all_line_indices(self) -> list[int]:
        return sorted(index for indices in self.line_indices.values() for index in indices)

    def find_first_line(self, *keys: str) -> int:
        """Return the index of the first line that has one of the keywords or comment prefixes `keys`."""
        return min(self.line_indices[key][0] for key in keys if key in self.line_indices)


def decode_lines(content: bytes, path: Path) -> list[str]:
    """Decode a PO file by its byte-order mark or the charset of its header. Byte escapes in the result are UTF-8."""
    legacy_encoding = _get_legacy_encoding(content)
    encoding = legacy_encoding or get_bom_encoding(content) or "utf-8"
    advice = "Save it as UTF-8, and set `charset=UTF-8` in its header."
    try:
        text = content.decode(encoding)
    except LookupError:
        raise UserError(f"{path}: its header declares the unknown charset {encoding}. {advice}") from None
    except UnicodeDecodeError as error:
        line_number = content.count(b"\n", 0, error.start) + 1
        raise UserError(f"{path}, line {line_number}: not {encoding.upper()} text. {advice}") from None
    if legacy_encoding:
        if not content.isascii() and content.decode(errors="ignore").encode() == content:
            raise UserError(f"{path}: is UTF-8, but its header declares {encoding.upper()}. Set `charset=UTF-8` there.")
        text = _ESCAPE_PATTERN.sub(lambda match: _transcode_escape(match, encoding), text)
    separator = "\n" if "\n" in text else "\r"
    # Concatenated files have byte-order marks on later lines too.
    return [line.removeprefix("\ufeff").removesuffix("\r") for line in text.removesuffix(separator).split(separator)]


def parse_entries(lines: list[str], path: Path) -> Iterator[Entry]:
    """Yield the entries that are not obsolete, including the header."""

    def build_error(line_index: int, description: str) -> UserError:
        return UserError(f"{path}, line {line_index + 1}: {description}. Correct it; `msgfmt -c` gives details.")

    entry, keyword = Entry(), ""
    for line_index, raw_line in enumerate(lines):
        line = raw_line.strip()
        match = _LINE_PATTERN.fullmatch(line)
        is_comment = line.startswith("#")
        starts_entry = is_comment or (match and match["keyword"] in ("msgctxt", "msgid"))
        if starts_entry and entry.msgstr_keywords:
            yield entry
            entry, keyword = Entry(), ""
        if line.startswith(OBSOLETE_PREFIX):
            entry, keyword = Entry(), ""  # The preceding comments belong to the obsolete entry.
        elif is_comment:
            prefix = NOTE_PREFIX if line.startswith(NOTE_PREFIX) else line[:2]
            entry.line_indices.setdefault(prefix, []).append(line_index)
            if prefix in FLAGS_PREFIXES:
                entry.flags += parse_flags(line[2:])
            elif prefix not in _GENERATED_COMMENT_PREFIXES:
                entry.comments.append(line)
        elif line:
            if not match or match["keyword"] in entry.strings or not (match["keyword"] or keyword):
                raise build_error(line_index, "invalid PO syntax")
            keyword = match["keyword"] or keyword  # A line without a keyword continues the previous string.
            if match["string"] is None and not _starts_with_string(lines, line_index + 1):
                raise build_error(line_index, f"{keyword} has no string")
            if keyword.startswith("msgstr") and "msgid" not in entry.strings:
                raise build_error(line_index, "msgstr has no preceding msgid")
            text = _ESCAPE_PATTERN.sub(_decode_escape, "".join(match.captures("string")))
            entry.strings[keyword] = entry.strings.get(keyword, "") + text
            entry.line_indices.setdefault(keyword, []).append(line_index)
            entry.comments += match.captures("comment")
    if entry.msgstr_keywords:
        yield entry
    elif entry.strings:
        raise build_error(len(lines) - 1, "the last entry has no msgstr")


def format_string(keyword: str, text: str) -> list[str]:
    """Return the PO lines for `keyword` and `text`, with one quoted string for each line of `text`."""
    text_lines = regex.findall(r"[^\n]*\n|[^\n]+", text) or [""]
    quoted_lines = [f'"{line.translate(_ESCAPE_TABLE)}"' for line in text_lines]
    if len(quoted_lines) == 1:
        return [f"{keyword} {quoted_lines[0]}"]
    return [f'{keyword} ""', *quoted_lines]


def replace_lines(line_indices: list[int], new_lines: list[str]) -> LineEdits:
    """Return the edits that delete the lines at `line_indices`, and insert `new_lines` at the first of them."""
    edits: LineEdits = {index: [] for index in line_indices}
    edits[min(line_indices)] = new_lines
    return edits


def add_flags(entry: Entry, lines: list[str], flags: Iterable[str]) -> LineEdits:
    """Return the edits that put those of `flags` that `entry` lacks before its other flags."""
    new_flags = ", ".join(flag for flag in flags if flag not in entry.flags)
    if not new_flags:
        return {}
    if FLAGS_PREFIX in entry.line_indices:
        line_index = entry.line_indices[FLAGS_PREFIX][-1]
        other_flags = lines[line_index].strip().removeprefix(FLAGS_PREFIX)
        return {line_index: [f"{FLAGS_PREFIX} {new_flags},{other_flags}".rstrip(",")]}
    line_index = entry.find_first_line(*_KEYS_AFTER_FLAGS)
    return {line_index: [f"{FLAGS_PREFIX} {new_flags}", lines[line_index]]}


def replace_notes(entry: Entry, lines: list[str], notes: list[str], edits: LineEdits) -> LineEdits:
    """Return the entry's `edits` with `notes`, instead of any earlier ones, where gettext puts extracted comments."""
    line_index = entry.find_first_line("#:", *FLAGS_PREFIXES, *_KEYS_AFTER_FLAGS)
    new_lines = [*(NOTE_PREFIX + note for note in notes), *edits.get(line_index, [lines[line_index]])]
    return edits | {index: [] for index in entry.line_indices.get(NOTE_PREFIX, [])} | {line_index: new_lines}


def remove_fuzzy_flag(entry: Entry) -> LineEdits:
    if not entry.is_fuzzy:
        return {}
    line_indices = [index for prefix in FLAGS_PREFIXES for index in entry.line_indices.get(prefix, [])]
    other_flags = ", ".join(flag for flag in entry.flags if flag != FUZZY_FLAG)
    return replace_lines(line_indices, [f"{FLAGS_PREFIX} {other_flags}"] if other_flags else [])


def apply_edits(lines: list[str], edits: LineEdits) -> list[str]:
    return [new_line for index, line in enumerate(lines) for new_line in edits.get(index, [line])]


def _get_legacy_encoding(content: bytes) -> str | None:
    """Return the charset that the header declares, or None if it is UTF-8 or a byte-order mark overrides it."""
    if content.startswith(codecs.BOM_UTF8) or get_bom_encoding(content):
        return None
    match = _CHARSET_PATTERN.search(content)
    charset = match[1].decode().lower() if match else "utf-8"
    return None if charset in _UTF_8_CHARSETS else charset


def _starts_with_string(lines: list[str], line_index: int) -> bool:
    return line_index < len(lines) and lines[line_index].lstrip().startswith('"')


def _decode_escape(match: regex.Match[str], encoding: str = "utf-8") -> str:
    """Decode one character escape, or a run of octal and hexadecimal escapes of bytes in `encoding`."""
    if match["letter"]:
        return _CHARACTERS_BY_ESCAPE.get(match["letter"], match["letter"])
    escapes = match["bytes"].split("\\")[1:]
    byte_values = [int(escape[1:], 16) if escape.startswith("x") else int(escape, 8) for escape in escapes]
    return bytes(byte_values).decode(encoding, errors="replace")


def _transcode_escape(match: regex.Match[str], encoding: str) -> str:
    """Replace escaped non-ASCII bytes with their characters, because the lines are written back as UTF-8."""
    text = _decode_escape(match, encoding)
    return match[0] if text.isascii() else text.translate(_ESCAPE_TABLE)
