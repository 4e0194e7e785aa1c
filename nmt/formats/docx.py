"""Word documents (Office Open XML): the body, headers, footers, notes, comments and text boxes."""

from collections.abc import Iterable, Set

import regex
from lxml.etree import _Element as Element

from nmt.formats.docx_language import set_language, set_left_to_right, set_right_to_left
from nmt.formats.docx_paragraphs import RunReader, get_attribute, write_runs
from nmt.formats.monolingual import BlockTranslator
from nmt.formats.runs import CODE_STYLE_NAME, translate_runs
from nmt.formats.xml_elements import qualify_name
from nmt.formats.zip_package import ZipPackage

_MAIN_PART = regex.compile(r"word/document\d*\.xml")
_OTHER_TEXT_PART = regex.compile(r"word/(?:header|footer|footnotes|endnotes|comments)\d*\.xml")
_PROPERTIES_PART = "docProps/core.xml"
_STYLES_PART = "word/styles.xml"


def rewrite_docx(content: bytes, translator: BlockTranslator) -> bytes:
    package = ZipPackage(content)
    main_name = next(filter(_MAIN_PART.fullmatch, package.names), "word/document.xml")
    parts = {name: package.parse_part(name) for name in [main_name, *filter(_OTHER_TEXT_PART.fullmatch, package.names)]}
    if _STYLES_PART in package.names:
        parts[_STYLES_PART] = package.parse_part(_STYLES_PART)
    code_style_ids = {
        get_attribute(style, "styleId")
        for style in parts.get(_STYLES_PART, ())
        if CODE_STYLE_NAME.fullmatch(get_attribute(style.find("{*}name"), "val"))
    }
    changed_properties = {}
    if _PROPERTIES_PART in package.names:
        properties = package.parse_part(_PROPERTIES_PART)
        if _translate_displayed_properties(properties, parts.values(), translator):
            changed_properties[_PROPERTIES_PART] = properties
    for root in parts.values():
        _translate_part(root, code_style_ids, translator)
    return package.serialize(parts | changed_properties)


def _translate_displayed_properties(properties: Element, parts: Iterable[Element], translator: BlockTranslator) -> bool:
    """Translate the title and the subject if the text has them, since Word updates fields from them."""
    document_text = "".join(element.text or "" for root in parts for element in root.iter("{*}t"))
    elements = [
        element
        for element in properties.iter("{*}title", "{*}subject")
        if element.text and element.text in document_text
    ]
    for element in elements:
        element.text = translator.translate_text(element.text or "")
    return bool(elements)


def _translate_part(root: Element, code_style_ids: Set[str], translator: BlockTranslator) -> None:
    for element in root.iter("{*}docPr", "{*}hyperlink"):
        for name in filter(element.get, ["title", "descr", qualify_name(root, "tooltip")]):
            element.set(name, translator.translate_text(element.get(name, "")))
    reader = RunReader(code_style_ids)
    prose_paragraphs = set()
    for paragraph in list(root.iter(qualify_name(root, "p"))):
        runs = reader.read_runs(paragraph)
        if get_attribute(paragraph.find("{*}pPr/{*}pStyle"), "val") not in code_style_ids:
            prose_paragraphs.add(paragraph)
            if translated_runs := translate_runs(runs, translator):
                write_runs(paragraph, translated_runs)
    set_language(root, translator)
    match translator.source_direction, translator.target_direction:
        case "ltr", "rtl":
            set_right_to_left(root, prose_paragraphs)
        case "rtl", "ltr":
            set_left_to_right(root)
