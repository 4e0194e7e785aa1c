"""OpenDocument text: the body, headers, footers, notes, comments and frames."""

from collections.abc import Iterable

import regex
from lxml import etree
from lxml.etree import _Element as Element

from nmt.formats.monolingual import BlockTranslator
from nmt.formats.odt_language import STYLE, mirror_styles, set_language
from nmt.formats.odt_paragraphs import TEXT, RunReader, RunWriter
from nmt.formats.runs import CODE_STYLE_NAME, SYMBOL_FONT_NAME, Style, translate_runs
from nmt.formats.zip_package import ZipPackage

_SVG = "{urn:oasis:names:tc:opendocument:xmlns:svg-compatible:1.0}"
_METADATA = "{urn:oasis:names:tc:opendocument:xmlns:meta:1.0}"
_PLAIN_TEXT_TAGS = f"{_SVG}title", f"{_SVG}desc", f"{TEXT}index-title-template"
_PROPERTY_FIELD_TAGS = f"{TEXT}title", f"{TEXT}subject", f"{TEXT}user-defined"
_ENCODED_SPACE = regex.compile("_20_|_")
_INVISIBLE_PROPERTY_PREFIXES = "rsid", "language", "country", "script", "rfc-language"


def rewrite_odt(content: bytes, translator: BlockTranslator) -> bytes:
    package = ZipPackage(content)
    names = ["content.xml", "styles.xml"] if "styles.xml" in package.names else ["content.xml"]
    parts = {name: package.parse_part(name) for name in names}
    displayed_values = {field.text for root in parts.values() for field in root.iter(*_PROPERTY_FIELD_TAGS)}
    for root in parts.values():
        _translate_texts(root.iter(*_PLAIN_TEXT_TAGS, *_PROPERTY_FIELD_TAGS), translator)
        _translate_paragraphs(root, translator)
        set_language(root, translator)
        if translator.source_direction != translator.target_direction:
            mirror_styles(root, translator.target_direction, _is_code_style)
    if displayed_values and "meta.xml" in package.names:
        # LibreOffice updates these fields from the properties when it loads the file.
        parts["meta.xml"] = package.parse_part("meta.xml")
        _translate_texts((item for item in parts["meta.xml"].iter() if item.text in displayed_values), translator)
    return package.serialize(parts)


def _translate_texts(elements: Iterable[Element], translator: BlockTranslator) -> None:
    for element in elements:
        # A date or a Boolean property has letters too.
        if element.text and element.get(f"{_METADATA}value-type", "string") == "string":
            element.text = translator.translate_text(element.text)


def _translate_paragraphs(root: Element, translator: BlockTranslator) -> None:
    styles = _read_automatic_styles(root.iterfind(f"{{*}}automatic-styles/{STYLE}style"))
    deleted_elements = set(root.iterfind(f".//{TEXT}deletion//*"))

    def get_style(element: Element) -> Style:
        name = element.get(f"{TEXT}style-name", "")
        return styles[name] if name in styles else _build_named_style(name)

    for paragraph in list(root.iter(f"{TEXT}p", f"{TEXT}h")):
        if paragraph in deleted_elements or get_style(paragraph).is_code:
            continue
        if runs := translate_runs(RunReader(get_style).read_runs(paragraph), translator):
            RunWriter().write_runs(paragraph, runs)


def _read_automatic_styles(elements: Iterable[Element]) -> dict[str, Style]:
    """Return the direct formatting by style name. Most of these styles differ only in an editing session's id."""
    styles = {}
    for element in elements:
        parent_style = _build_named_style(element.get(f"{STYLE}parent-style-name", ""))
        properties = {
            (name, value)
            for text_properties in element.iterchildren(f"{STYLE}text-properties")
            for name, value in text_properties.items()
            if not etree.QName(name).localname.startswith(_INVISIBLE_PROPERTY_PREFIXES)
        }
        is_symbol = any(
            name == f"{STYLE}font-name" and SYMBOL_FONT_NAME.fullmatch(str(value)) for name, value in properties
        )
        is_code = parent_style.is_code or is_symbol
        styles[element.get(f"{STYLE}name", "")] = Style(parent_style.properties | properties, (), is_code)
    return styles


def _is_code_style(style: Element) -> bool:
    return any(_build_named_style(style.get(f"{STYLE}{name}", "")).is_code for name in ("name", "parent-style-name"))


def _build_named_style(name: str) -> Style:
    return Style(frozenset([name] if name else []), (), bool(CODE_STYLE_NAME.fullmatch(_ENCODED_SPACE.sub(" ", name))))
