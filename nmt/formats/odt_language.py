"""Setting the language and the writing direction in the styles of a translated OpenDocument part."""

from collections.abc import Callable

from lxml.etree import _Element as Element

from nmt.formats.monolingual import BlockTranslator
from nmt.formats.xml_elements import ensure_child
from nmt.text.scripts import Direction, ScriptClass

STYLE = "{urn:oasis:names:tc:opendocument:xmlns:style:1.0}"
_FORMATTING = "{urn:oasis:names:tc:opendocument:xmlns:xsl-fo-compatible:1.0}"
_FONT_PROPERTY_NAMES = "font-weight", "font-style", "font-size"
_WRITING_MODE = f"{STYLE}writing-mode"
_WRITING_MODES = {"ltr": "lr-tb", "rtl": "rl-tb"}
_HORIZONTAL_WRITING_MODES = {"lr", "lr-tb", "rl", "rl-tb"}
_ALIGNMENT = f"{_FORMATTING}text-align"
_MIRRORED_ALIGNMENTS = {"start": "right", "left": "right", "end": "left", "right": "left"}
"""LibreOffice takes "start" for the left edge in either direction."""


def set_language(root: Element, translator: BlockTranslator) -> None:
    """Replace the source language, and apply the font properties of its script class to that of the target."""
    source_class, target_class = translator.source_script_class, translator.target_script_class
    language, *subtags = translator.target_locale.split("-")
    country = subtags[-1] if subtags and subtags[-1].isupper() else "none"
    for properties in root.iter(f"{STYLE}text-properties"):
        is_unused = source_class != target_class and _qualify_property("language", target_class) in properties.attrib
        if is_unused or translator.is_source_language(properties.get(_qualify_property("language", source_class), "")):
            properties.set(_qualify_property("language", target_class), language)
            properties.set(_qualify_property("country", target_class), country)
            properties.attrib.pop(_qualify_property("rfc-language-tag", target_class).replace(_FORMATTING, STYLE), "")
        for name in _FONT_PROPERTY_NAMES:
            if value := properties.get(_qualify_property(name, source_class)):
                properties.set(_qualify_property(name, target_class), value)


def mirror_styles(root: Element, direction: Direction, is_code_style: Callable[[Element], bool]) -> None:
    """Change the styles from the opposite direction to `direction`. Those of source code are left to right."""
    writing_mode = _WRITING_MODES[direction]
    for properties in root.iterfind(f".//*[@{_WRITING_MODE}]"):
        if properties.get(_WRITING_MODE) in _HORIZONTAL_WRITING_MODES:
            properties.set(_WRITING_MODE, writing_mode)
    for properties in root.iter(f"{STYLE}page-layout-properties"):
        properties.set(_WRITING_MODE, properties.get(_WRITING_MODE, writing_mode))
    for style in root.iter(f"{STYLE}default-style", f"{STYLE}style"):
        if style.get(f"{STYLE}family") != "paragraph":
            continue
        if is_code_style(style):
            _set_paragraph_direction(style, "ltr")
        elif style.tag == f"{STYLE}default-style":
            _set_paragraph_direction(style, direction)
        else:
            for properties in style.iterchildren(f"{STYLE}paragraph-properties"):
                if alignment := _MIRRORED_ALIGNMENTS.get(properties.get(_ALIGNMENT, "")):
                    properties.set(_ALIGNMENT, alignment)


def _set_paragraph_direction(style: Element, direction: Direction) -> None:
    properties = ensure_child(style, f"{STYLE}paragraph-properties")
    properties.set(_WRITING_MODE, _WRITING_MODES[direction])
    properties.set(_ALIGNMENT, "left" if direction == "ltr" else "right")


def _qualify_property(name: str, script_class: ScriptClass) -> str:
    return f"{_FORMATTING}{name}" if script_class == "western" else f"{STYLE}{name}-{script_class}"
