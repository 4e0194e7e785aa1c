"""Numbered tags (`<nmt0>`, `</nmt0>`, `<nmt1/>`), which represent the inline codes of every format in translation."""

from collections.abc import Iterable
from itertools import accumulate

import regex

from nmt.text.offset_projection import project_offsets
from nmt.text.replacements import apply_replacements

TAG_PATTERN = regex.compile(r"(</?nmt\d+/?>)")
_INVALID_CHARACTER = regex.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def remove_invalid_characters(text: str) -> str:
    """Remove the characters that XML forbids."""
    return _INVALID_CHARACTER.sub("", text)


def get_tag_number(tag: str) -> int:
    return int(tag.strip("<nmt/>"))


def has_source_tags(translation: str, source: str) -> bool:
    """Return whether `translation` has the tags of `source`. A plural message repeats them in each of its variants."""
    tags, source_tags = TAG_PATTERN.findall(translation), TAG_PATTERN.findall(source)
    if sorted(tags) == sorted(source_tags):
        return True
    # ICU starts each variant with "{", and Symfony separates them with "|".
    has_other_variant_count = any(source.count(delimiter) != translation.count(delimiter) for delimiter in "{|")
    return has_other_variant_count and bool(tags) and set(tags) <= set(source_tags)


def is_properly_nested(text: str) -> bool:
    open_tags: list[str] = []
    for tag in TAG_PATTERN.findall(text):
        if open_tags and tag == open_tags[-1].replace("<", "</"):
            open_tags.pop()
        elif not tag.endswith("/>"):
            open_tags.append(tag)
    return not open_tags


def copy_tags(translation: str, source: str) -> str:
    """Return `translation` with exactly the tags of `source`, in source order.

    If it has as many tags, they are replaced one by one. Otherwise its tags that are in source order stay, and the
    others are projected from the source.
    """
    parts, source_parts = TAG_PATTERN.split(translation), TAG_PATTERN.split(source)
    if len(parts) == len(source_parts):
        parts[1::2] = source_parts[1::2]
        return "".join(parts)
    indices_by_tag = {source_parts[index]: index for index in range(1, len(source_parts), 2)}
    result, text, start = [], parts[0], 0
    for tag, following_text in zip(parts[1::2], parts[2::2], strict=True):
        if (index := indices_by_tag.get(tag, -1)) > start:
            result += [_project_tags(source_parts[start:index], text), tag]
            text, start = "", index + 1
        text += following_text
    return "".join(result) + _project_tags(source_parts[start:], text)


def _project_tags(source_parts: list[str], target: str) -> str:
    """Insert the tags of `source_parts`, which alternates text and tags, at the corresponding offsets of `target`."""
    source_texts, tags = source_parts[::2], source_parts[1::2]
    source_offsets = list(accumulate(map(len, source_texts[:-1])))
    return insert_tags(target, zip(project_offsets("".join(source_texts), target, source_offsets), tags, strict=True))


def insert_tags(text: str, tags: Iterable[tuple[int, str]]) -> str:
    """Insert each (offset, tag) into `text`. The offsets must not decrease."""
    return apply_replacements(text, ((offset, offset, tag) for offset, tag in tags))
