"""Setting the language and the writing direction of a translated WordprocessingML part."""

import copy
from collections.abc import Set
from functools import cache

import regex
from lxml.etree import _Element as Element

from nmt.formats.docx_paragraphs import get_attribute
from nmt.formats.monolingual import BlockTranslator
from nmt.formats.xml_elements import (
    XML_SPACE_ATTRIBUTE,
    ensure_child,
    get_attributes,
    get_local_name,
    qualify_name,
    remove_element,
)

_LANGUAGE_ATTRIBUTES = {"western": "val", "asian": "eastAsia", "complex": "bidi"}
_FONT_PROPERTY_NAMES = "b", "i", "sz"
"""For complex scripts, each has a counterpart with the suffix "Cs", which follows it."""
_FOLLOWING_PROPERTY_PATTERNS = {
    "pPr": regex.compile(
        "adjustRightInd|snapToGrid|spacing|ind|contextualSpacing|mirrorIndents|suppressOverlap|jc|text.+|outlineLvl"
        "|divId|cnfStyle|rPr|sectPr|pPrChange"
    ),
    "rPr": regex.compile("cs|em|lang|eastAsianLayout|specVanish|oMath|rPrChange"),
    "sectPr": regex.compile("rtlGutter|docGrid|printerSettings|sectPrChange"),
    "tblPr": regex.compile("(?!tblStyle$|tblpPr|tblOverlap).+"),
}
"""The properties that the schema puts after the direction. Word rejects a file with another order."""
_RIGHT_TO_LEFT_LETTER = regex.compile(r"[\p{Bidi_Class=R}\p{Bidi_Class=AL}]")
_LEFT_TO_RIGHT_PHRASE = regex.compile(
    r"(\p{Bidi_Class=L}(?:[^\p{Bidi_Class=R}\p{Bidi_Class=AL}]*[\p{Bidi_Class=L}\d])?)"
)


def set_language(root: Element, translator: BlockTranslator) -> None:
    """Replace the source language, and apply the font properties of its script class to that of the target."""
    source_class, target_class = translator.source_script_class, translator.target_script_class
    is_source_language = cache(translator.is_source_language)
    target_attribute = qualify_name(root, _LANGUAGE_ATTRIBUTES[target_class])
    for element in root.iter(qualify_name(root, "lang")):
        is_unused = source_class != target_class and target_attribute in element.attrib
        if is_unused or is_source_language(get_attribute(element, _LANGUAGE_ATTRIBUTES[source_class])):
            element.set(target_attribute, translator.target_locale)
    if (source_class == "complex") != (target_class == "complex"):
        for name in _FONT_PROPERTY_NAMES:
            names = (name, f"{name}Cs") if target_class == "complex" else (f"{name}Cs", name)
            _copy_font_property(root, *(qualify_name(root, name) for name in names))


def set_left_to_right(root: Element) -> None:
    for element in list(root.iter(*(qualify_name(root, name) for name in ("bidi", "bidiVisual", "rtl")))):
        run = next(element.iterancestors("{*}r"), None)
        if run is None or not _RIGHT_TO_LEFT_LETTER.search("".join(map(str, run.itertext()))):
            remove_element(element)


def set_right_to_left(root: Element, paragraphs: Set[Element]) -> None:
    """Set the direction of `paragraphs` and their runs, and of all sections and tables."""
    for paragraph in paragraphs:
        _enable_direction(ensure_child(paragraph, qualify_name(paragraph, "pPr")), "bidi")
    for section_properties in root.iter(qualify_name(root, "sectPr")):
        _enable_direction(section_properties, "bidi")
    for table in root.iter(qualify_name(root, "tbl")):
        _enable_direction(ensure_child(table, qualify_name(table, "tblPr")), "bidiVisual")
    for run in list(root.iter(qualify_name(root, "r"))):
        if next(run.iterancestors("{*}p"), None) in paragraphs:
            _set_run_direction(run)


def _copy_font_property(root: Element, source_tag: str, target_tag: str) -> None:
    for element in list(root.iter(source_tag)):
        for sibling in element.findall(f"../{target_tag}"):
            remove_element(sibling)
        add_sibling = element.addnext if target_tag.endswith("Cs") else element.addprevious
        add_sibling(element.makeelement(target_tag, get_attributes(element)))


def _set_run_direction(run: Element) -> None:
    """Word takes the direction of spaces and punctuation from their run, so each phrase needs a run of its own."""
    text_elements = run.findall("{*}t")
    text = "".join(element.text or "" for element in text_elements)
    parts = _LEFT_TO_RIGHT_PHRASE.split(text)
    if text and len(parts) == 1:
        _enable_direction(ensure_child(run, qualify_name(run, "rPr")), "rtl")
    elif _RIGHT_TO_LEFT_LETTER.search(text) and len(run) == 1 + (run.find("{*}rPr") is not None):
        for index, part in enumerate(parts):
            if part:
                new_run = copy.deepcopy(run)
                new_run[-1].text = part
                new_run[-1].set(XML_SPACE_ATTRIBUTE, "preserve")
                if index % 2 == 0:
                    _enable_direction(ensure_child(new_run, qualify_name(new_run, "rPr")), "rtl")
                run.addprevious(new_run)
        remove_element(run)


def _enable_direction(properties: Element, local_name: str) -> None:
    tag = qualify_name(properties, local_name)
    for element in properties.findall(tag):
        properties.remove(element)
    following_pattern = _FOLLOWING_PROPERTY_PATTERNS[get_local_name(properties)]
    following_indices = (
        index
        for index, child in enumerate(properties)
        if following_pattern.fullmatch(get_local_name(child)) or child.prefix != properties.prefix
    )
    properties.insert(next(following_indices, len(properties)), properties.makeelement(tag))
