"""Giving a rewritten text the line endings of its original, which may be mixed."""

import regex
from rapidfuzz.distance import Levenshtein

_LF_OR_CRLF = regex.compile(r"\r?\n")


def copy_line_endings(text: str, original_text: str, line_ending_pattern: regex.Pattern[str] = _LF_OR_CRLF) -> str:
    """Replace each LF of `text` with the ending of the corresponding original line, or for a new line the previous."""
    if "\r" not in original_text:
        return text
    original_endings = line_ending_pattern.findall(original_text) or ["\n"]
    if len(set(original_endings)) == 1:
        return text.replace("\n", original_endings[0])

    *lines, last_line = text.split("\n")
    original_lines = line_ending_pattern.split(original_text)[:-1]
    endings: list[str] = []
    for opcode in Levenshtein.opcodes(original_lines, lines):
        if opcode.tag == "insert":
            endings += [original_endings[max(0, opcode.src_start - 1)]] * (opcode.dest_end - opcode.dest_start)
        elif opcode.tag != "delete":
            endings += original_endings[opcode.src_start : opcode.src_end]
    return "".join(line + ending for line, ending in zip(lines, endings, strict=True)) + last_line
