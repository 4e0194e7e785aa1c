"""Replacing several ranges of a text at once."""

from collections.abc import Iterable

type Replacement = tuple[int, int, str]
"""The start offset, the end offset and the new text."""


def apply_replacements(text: str, replacements: Iterable[Replacement]) -> str:
    """`replacements` must be in ascending order, and must not overlap."""
    parts, previous_end = [], 0
    for start, end, new_text in replacements:
        parts += [text[previous_end:start], new_text]
        previous_end = end
    return "".join(parts) + text[previous_end:]
