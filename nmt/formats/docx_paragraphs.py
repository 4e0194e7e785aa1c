"""Reading and writing the runs of a WordprocessingML paragraph."""

import copy
from collections.abc import Hashable, Iterator, Set
from dataclasses import dataclass

import regex
from lxml import etree
from lxml.etree import _Element as Element

from nmt.formats.blocks import CodeKind
from nmt.formats.runs import SYMBOL_FONT_NAME, Atom, Container, Run, Style, Text
from nmt.formats.xml_elements import XML_SPACE_ATTRIBUTE, get_local_name, qualify_name

_CONTAINER_NAMES = {"hyperlink", "ins", "moveTo", "smartTag", "customXml", "dir", "bdo", "sdt"}
_PROPERTY_NAMES = {"pPr", "rPr", "smartTagPr", "customXmlPr"}
_CACHE_NAMES = {"proofErr", "lastRenderedPageBreak", "softHyphen"}
"""Spelling, pagination and hyphenation marks, which apply only to the source text."""
_KINDS_BY_NAME = {
    **dict.fromkeys(["br", "cr"], CodeKind.LINE_BREAK),
    **dict.fromkeys(["tab", "ptab", "footnoteRef", "endnoteRef", "oMathPara"], CodeKind.SEPARATOR),
    **dict.fromkeys(["t", "sym", "fldSimple", "oMath", "ruby", "sdt", "pgNum"], CodeKind.PLACEHOLDER),
    **dict.fromkeys(
        ["drawing", "pict", "object", "AlternateContent", "footnoteReference", "endnoteReference"], CodeKind.OBJECT
    ),
}
"""Any other element, such as a bookmark or a tracked deletion, is a marker."""
_INVISIBLE_PROPERTY_NAMES = {"lang", "noProof", "webHidden", "kern", "bCs", "iCs", "szCs", "snapToGrid"}
_KERNING = regex.compile(r"-?1?\d")
"""Character spacing below one point, which converters from PDF set on every few letters."""
_TRANSLATED_BINDING = regex.compile(r":(?:title|subject)\[")
_VALUE_CONTROL_NAMES = "date", "dropDownList", "comboBox", "checkbox", "picture", "citation"
_TRANSLATED_FIELD = regex.compile(r"(?i)\s*(?:HYPERLINK|TOC|REF|STYLEREF|TITLE|SUBJECT)\b")
_UNFORMATTED = Style()
_NON_BREAKING_HYPHEN = "\u2011"


@dataclass
class _Field:
    instruction: str = ""
    is_in_result: bool = False

    @property
    def is_translated(self) -> bool:
        return self.is_in_result and bool(_TRANSLATED_FIELD.match(self.instruction))


def get_attribute(element: Element | None, local_name: str) -> str:
    return "" if element is None else element.get(qualify_name(element, local_name), "")


class RunReader:
    """Reads the paragraphs of one part in order, because a field may span several."""

    def __init__(self, code_style_ids: Set[str]) -> None:
        self._code_style_ids = code_style_ids
        self._open_fields: list[_Field] = []
        self._styles: dict[Hashable, Style] = {}

    def read_runs(self, parent: Element) -> list[Run]:
        runs: list[Run] = []
        field_elements: list[tuple[Element, Style]] = []
        for element, name, style in self._iter_content(parent):
            if name == "fldChar" or self._is_protected():
                field_elements.append((element, style))
                self._update_fields(element, name)
                if not self._is_protected():
                    runs.append(_build_field_atom(field_elements))
                    field_elements = []
            elif name in ("t", "noBreakHyphen"):
                text = (element.text or "") if name == "t" else _NON_BREAKING_HYPHEN
                runs.append(Text(text.replace("\n", " "), style))
            elif _is_container(element, name):
                runs.append(Container(element, style, self.read_runs(_get_content_parent(element))))
            elif name not in _CACHE_NAMES:
                runs.append(Atom(_KINDS_BY_NAME.get(name, CodeKind.MARKER), [(element, style)]))
        return [*runs, Atom(CodeKind.SEPARATOR, field_elements)] if field_elements else runs

    def _iter_content(self, parent: Element) -> Iterator[tuple[Element, str, Style]]:
        """Yield the children of `parent` with their names and styles, with each `w:r` replaced by its children."""
        for child in parent.iterchildren(etree.Element):
            is_run, style = get_local_name(child) == "r", _UNFORMATTED
            for element in child.iterchildren(etree.Element) if is_run else [child]:
                name = get_local_name(element)
                if is_run and name == "rPr":
                    style = self._read_style(element)
                elif name not in _PROPERTY_NAMES:
                    yield element, name, style

    def _read_style(self, run_properties: Element) -> Style:
        key = tuple((element.tag, *element.items()) for element in run_properties.iterdescendants(etree.Element))
        if key not in self._styles:
            properties = frozenset(
                (element.tag, frozenset(element.items()))
                for element in run_properties.iterdescendants(etree.Element)
                if _is_visible_property(element)
            )
            is_code = get_attribute(run_properties.find("{*}rStyle"), "val") in self._code_style_ids
            is_symbol = bool(SYMBOL_FONT_NAME.fullmatch(get_attribute(run_properties.find("{*}rFonts"), "ascii")))
            self._styles[key] = Style(properties, (run_properties,), is_code or is_symbol)
        return self._styles[key]

    def _is_protected(self) -> bool:
        """Return whether the position is in the instruction of a field, or in a result that Word computes."""
        return bool(self._open_fields) and not all(field.is_translated for field in self._open_fields)

    def _update_fields(self, element: Element, name: str) -> None:
        character_type = get_attribute(element, "fldCharType")
        if character_type == "begin":
            self._open_fields.append(_Field())
        elif not self._open_fields:
            return
        elif character_type == "separate":
            self._open_fields[-1].is_in_result = True
        elif character_type == "end":
            self._open_fields.pop()
        elif name == "instrText":
            self._open_fields[-1].instruction += element.text or ""
        else:  # A tracked change may contain a part of the field.
            for descendant in element.iterdescendants("{*}fldChar", "{*}instrText"):
                self._update_fields(descendant, get_local_name(descendant))


def write_runs(parent: Element, runs: list[Run]) -> None:
    """Replace the content of a paragraph or a container with `runs`."""
    # Whether an element was in a `w:r` is still known after that has been removed.
    for child in list(parent):
        if get_local_name(child) not in _PROPERTY_NAMES:
            parent.remove(child)
    for run in runs:
        match run:
            case Text():
                for index, text in enumerate(run.text.split(_NON_BREAKING_HYPHEN)):
                    if index:
                        _add_child(_add_run(parent, run.style), "noBreakHyphen")
                    text_element = _add_child(_add_run(parent, run.style), "t")
                    text_element.text = text
                    text_element.set(XML_SPACE_ATTRIBUTE, "preserve")
            case Atom():
                for element, style in run.elements:
                    (parent if element.getparent() is None else _add_run(parent, style)).append(element)
            case Container():
                parent.append(run.element)
                write_runs(_get_content_parent(run.element), run.runs)


def _add_child(parent: Element, local_name: str) -> Element:
    return etree.SubElement(parent, qualify_name(parent, local_name))


def _add_run(parent: Element, style: Style) -> Element:
    run = _add_child(parent, "r")
    run.extend(map(copy.deepcopy, style.elements))
    return run


def _is_container(element: Element, name: str) -> bool:
    if name == "sdt":
        has_value = any(element.find(f"{{*}}sdtPr/{{*}}{name}") is not None for name in _VALUE_CONTROL_NAMES)
        binding = get_attribute(element.find("{*}sdtPr/{*}dataBinding"), "xpath")
        is_bound = bool(binding) and not _TRANSLATED_BINDING.search(binding)  # Word would restore the bound text.
        return not has_value and not is_bound and element.find("{*}sdtContent") is not None
    return name in _CONTAINER_NAMES or (
        name == "fldSimple" and bool(_TRANSLATED_FIELD.match(get_attribute(element, "instr")))
    )


def _get_content_parent(container: Element) -> Element:
    return next(container.iterchildren("{*}sdtContent"), container)


def _is_visible_property(element: Element) -> bool:
    match get_local_name(element):
        case "rFonts":
            return bool(get_attribute(element, "ascii") or get_attribute(element, "asciiTheme"))
        case "spacing":
            return not _KERNING.fullmatch(get_attribute(element, "val"))
        case "rtl":
            return get_attribute(element, "val") not in ("0", "false")
        case name:
            return name not in _INVISIBLE_PROPERTY_NAMES


def _build_field_atom(elements: list[tuple[Element, Style]]) -> Atom:
    """Return the start or the end of a field whose result is translated, or else a whole field."""
    character_types = [get_attribute(element, "fldCharType") for element, _ in elements]
    depth_change = character_types.count("begin") - character_types.count("end")
    if depth_change:
        return Atom(CodeKind.OPENING if depth_change > 0 else CodeKind.CLOSING, elements)
    return Atom(CodeKind.PLACEHOLDER if "separate" in character_types else CodeKind.MARKER, elements)
