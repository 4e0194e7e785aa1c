"""Conversion between XLIFF inline elements and numbered tags (`<nmt0>`, `<nmt1/>`), which translation preserves."""

import copy
from collections.abc import Callable

import regex
from lxml import etree
from lxml.etree import _Element as Element

from nmt.formats.numbered_tags import (
    TAG_PATTERN,
    copy_tags,
    get_tag_number,
    has_source_tags,
    is_properly_nested,
    remove_invalid_characters,
)
from nmt.formats.xml_elements import append_text, get_attributes, get_local_name

type InlineCode = Element | str
"""What a numbered tag represents: an inline element, or literal text that has the syntax of a tag."""

_PHRASE_TAG_NAME = r"(?:\d{1,9}|[biu^_]{1,5})"
_PHRASE_TAG_PATTERN = regex.compile(
    rf"\{{{_PHRASE_TAG_NAME}>|<{_PHRASE_TAG_NAME}\}}|\{{(?:\d{{1,9}}|j)\}}|{TAG_PATTERN.pattern}"
)
"""Phrase's opening, closing and standalone tags ("{1>", "<1}", "{2}"), or a literal numbered tag."""
_ANNOTATION_TYPES = {"x-sdl-comment", "x-sdl-added", "x-sdl-location"}
"""The `mtype` of each marker whose content is ordinary text of the segment."""
_DELETED_TEXT_TYPE = "x-sdl-deleted"
_TEXT_CONTAINER_NAMES = {"g", "pc", "mrk"}
"""The inline elements whose content is translatable text. All others contain native code."""


def encode_inline_elements(element: Element, inline_codes: list[InlineCode], has_text_tags: bool = False) -> str:
    """Return the content of `element` as text with tags that are numbered by their index in `inline_codes`.

    Each code that is already in `inline_codes` is reused at most once, so that a target gets the tag numbers of its
    source. New codes are appended. `has_text_tags` also converts Phrase's tags, which are text.
    """
    reusable_indices = list(range(len(inline_codes)))

    def assign_index(code: InlineCode) -> int:
        for index in reusable_indices:
            if _get_code_key(inline_codes[index]) == _get_code_key(code):
                reusable_indices.remove(index)
                return index
        inline_codes.append(code)
        return len(inline_codes) - 1

    def escape_literal_tags(text: str | None) -> str:
        if has_text_tags:
            return _encode_phrase_tags(text or "", assign_index)
        return TAG_PATTERN.sub(lambda match: f"<nmt{assign_index(match[0])}/>", text or "")

    def encode_content(parent: Element) -> str:
        parts = [escape_literal_tags(parent.text)]
        for child in parent:
            if child.get("mtype") in _ANNOTATION_TYPES:
                parts.append(encode_content(child))
            elif isinstance(child.tag, str) and child.get("mtype") != _DELETED_TEXT_TYPE:  # Skips XML comments too.
                index = assign_index(child)
                if _has_translatable_content(child):
                    parts.append(f"<nmt{index}>{encode_content(child)}</nmt{index}>")
                else:
                    parts.append(f"<nmt{index}/>")
            parts.append(escape_literal_tags(child.tail))
        return "".join(parts)

    return encode_content(element)


def write_translation(target_element: Element, translation: str, source: str, inline_codes: list[InlineCode]) -> None:
    """Write `translation` into the empty `target_element`, restoring the inline elements of the encoded `source`."""
    translation = remove_invalid_characters(translation)
    if not (has_source_tags(translation, source) and is_properly_nested(translation)):
        translation = copy_tags(translation, source)
    open_elements = [target_element]
    for part_index, part in enumerate(TAG_PATTERN.split(translation)):
        is_tag = part_index % 2 == 1
        content = inline_codes[get_tag_number(part)] if is_tag else part
        parent = open_elements[-1]
        if isinstance(content, str):
            append_text(parent, _get_closing_phrase_tag(content) if is_tag and part.startswith("</") else content)
        elif part.startswith("</"):
            open_elements.pop()
        elif part.endswith("/>"):
            child = copy.deepcopy(content)
            child.tail = None
            parent.append(child)
        else:
            open_elements.append(etree.SubElement(parent, content.tag, get_attributes(content)))


def has_annotations(element: Element) -> bool:
    """Return whether `element` contains a person's comment or tracked change."""
    return any(
        not isinstance(child.tag, str) or child.get("mtype") in ("x-sdl-comment", "x-sdl-added", _DELETED_TEXT_TYPE)
        for child in element.iterdescendants()
    )


def _encode_phrase_tags(text: str, assign_index: Callable[[InlineCode], int]) -> str:
    """Replace Phrase's tags with numbered tags. A tag without a matching one becomes a self-closing tag."""
    parts = []
    open_tags: list[tuple[str, int, int]] = []  # The expected closing tag, the tag number and the index in `parts`.
    text_start = 0
    for match in _PHRASE_TAG_PATTERN.finditer(text):
        parts.append(text[text_start : match.start()])
        tag, text_start = match[0], match.end()
        if open_tags and tag == open_tags[-1][0]:
            _, number, part_index = open_tags.pop()
            parts[part_index] = f"<nmt{number}>"
            parts.append(f"</nmt{number}>")
            continue
        number = assign_index(tag)
        if tag.startswith("{") and tag.endswith(">"):
            open_tags.append((_get_closing_phrase_tag(tag), number, len(parts)))
        parts.append(f"<nmt{number}/>")
    return "".join(parts) + text[text_start:]


def _get_closing_phrase_tag(opening_tag: str) -> str:
    return f"<{opening_tag[1:-1]}}}"


def _has_translatable_content(element: Element) -> bool:
    is_protected = element.get("translate") == "no" or element.get("mtype") == "protected"
    return get_local_name(element) in _TEXT_CONTAINER_NAMES and not is_protected


def _get_code_key(code: InlineCode) -> object:
    """Return a key that is equal for the same code in a source and its target."""
    if isinstance(code, str):
        return code
    return code.tag, code.get("id"), code.get("mid"), code.get("startRef")
