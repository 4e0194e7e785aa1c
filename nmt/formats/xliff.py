"""XLIFF 1.2 and 2.0 documents, including the Trados, memoQ and Phrase dialects."""

import copy
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import regex
from lxml import etree
from lxml.etree import _Element as Element

from nmt.errors import UserError
from nmt.formats.document import Document, Segment, SegmentTranslation, parse_flags, select_format_flags
from nmt.formats.numbered_tags import TAG_PATTERN, has_source_tags
from nmt.formats.xliff_dialects import ReviewState, Xliff2Dialect, select_dialect
from nmt.formats.xliff_inline import (
    InlineCode,
    encode_inline_elements,
    has_annotations,
    write_translation,
)
from nmt.formats.xliff_merge import get_comments, list_units, merge_trees
from nmt.formats.xliff_notes import is_quality_note
from nmt.formats.xml_elements import XML_SPACE_ATTRIBUTE, get_indentation, get_local_name, qualify_name
from nmt.text.language_codes import normalize_language_code

_XML_DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>\n'
_LINE_BREAK_PATTERN = regex.compile(r"(?<![ \t])[ \t]*+\n[ \t\n]*+")
_SYMFONY_UNTRANSLATED_PREFIX = "__"


@dataclass(frozen=True)
class _SegmentNode:
    """The XML elements of one segment."""

    unit: Element
    """A `trans-unit` in XLIFF 1.2, a `segment` in XLIFF 2.0."""
    source: Element
    marker_id: str | None = None
    """In a segmented XLIFF 1.2 unit, `source` is a `mrk` element, and this is its `mid`."""
    inline_codes: list[InlineCode] = field(default_factory=list)
    """The inline codes of `source`, by tag number."""

    def find_target(self) -> Element | None:
        unit_target = self.unit.find("{*}target")
        if unit_target is None or self.marker_id is None:
            return unit_target
        markers = _find_segment_markers(unit_target)
        return next((marker for marker in markers if marker.get("mid") == self.marker_id), None)

    def create_empty_target(self) -> Element:
        """Return the target element of the segment, cleared if it exists and created otherwise."""
        unit_source = [*self.unit.findall("{*}source"), *self.unit.findall("{*}seg-source")][-1]
        unit_target = self.unit.find("{*}target")
        if unit_target is None:
            unit_target = self.unit.makeelement(qualify_name(unit_source, "target"))
            unit_source.addnext(unit_target)
            if space_handling := unit_source.get(XML_SPACE_ATTRIBUTE):
                unit_target.set(XML_SPACE_ATTRIBUTE, space_handling)
            # Indent the new element like the first child of the unit.
            unit_target.tail = unit_source.tail
            unit_source.tail = get_indentation(self.unit)
        if self.marker_id is not None and not _find_segment_markers(unit_target):
            # Copy the segmentation of the source, including the content between its segments.
            unit_target.text = unit_source.text
            unit_target[:] = [copy.deepcopy(child) for child in unit_source]
            for marker in _find_segment_markers(unit_target):
                _clear_content(marker)
        target = self.find_target()
        if target is None:  # The target is segmented, but lacks this segment.
            target = etree.SubElement(unit_target, self.source.tag, mtype="seg", mid=self.marker_id or "")
        _clear_content(target)
        return target


class XliffDocument(Document):
    """An XLIFF file. In the text of its segments, each inline element is a numbered tag."""

    def __init__(self, path: Path, target_language: str | None = None) -> None:
        super().__init__(path, target_language)
        self._root = _parse_xliff(self._content, path)
        self._dialect = select_dialect(self._root)
        self._is_version_2 = isinstance(self._dialect, Xliff2Dialect)
        source_attribute = "srcLang" if self._is_version_2 else "source-language"
        self._target_attribute = "trgLang" if self._is_version_2 else "target-language"
        self.declared_languages = {
            (element.get(source_attribute) or None, element.get(self._target_attribute) or None)
            for element in self._find_language_elements()
        }
        self._load_segments()

    def merge_input(self, input_document: Self) -> bool:
        if self._is_version_2 != input_document._is_version_2:
            raise UserError(
                f"{self.path}: has another XLIFF version than {input_document.path}. Pass another path to -o."
            )
        original_content = self.render({})
        output_units = list_units(self._root)
        translated_units = self._find_translated_units()
        counterparts = merge_trees(self._root, input_document._root)
        if self._dialect.is_cat_tool and len(list_units(self._root)) > len(output_units):
            raise UserError(
                f"{self.path}: is for another version of {input_document.path}, and a CAT tool's file cannot gain "
                "segments. Pass it to --memory, and another path to -o."
            )

        inputs_by_unit = {unit: input_unit for input_unit, unit in counterparts.items()}
        translated_input_units = input_document._find_translated_units()
        existing_units, commented_units = set(output_units), set()
        for unit in output_units:
            input_unit = inputs_by_unit.get(unit)
            if get_comments(unit) - (set() if input_unit is None else get_comments(input_unit)):
                commented_units.add(unit)
            elif (
                input_unit is not None
                and input_unit in translated_input_units
                and unit not in translated_units
                and not _has_extra_text(unit, input_unit)
            ):
                _replace_content(unit, input_unit)
                existing_units.remove(unit)

        self._load_segments()
        for index, (node, segment) in enumerate(zip(self._nodes, self.segments, strict=True)):
            unit = self._get_enclosing_unit(node)
            if unit in commented_units or (unit in existing_units and self._has_target_text(node, segment)):
                self.segments[index] = replace(segment, needs_translation=False)
        return self.render({}) != original_content

    def render(self, translations: Mapping[int, SegmentTranslation]) -> bytes:
        for segment_index, translation in translations.items():
            node, source = self._nodes[segment_index], self.segments[segment_index].source
            write_translation(node.create_empty_target(), translation.text, source, node.inline_codes)
            self._dialect.mark_for_review(node.unit, node.marker_id, translation.quality)
        if translations and self._target_language:
            for element in self._find_language_elements():
                if not element.get(self._target_attribute):
                    element.set(self._target_attribute, normalize_language_code(self._target_language))
        body = etree.tostring(self._root.getroottree(), encoding="UTF-8", xml_declaration=False)
        return self._encode_output(f"{_XML_DECLARATION}{body.decode()}\n")

    def _find_language_elements(self) -> list[Element]:
        return [self._root] if self._is_version_2 else self._root.findall("{*}file")

    def _load_segments(self) -> None:
        self._nodes: list[_SegmentNode] = []
        for unit in self._root.iter("{*}segment" if self._is_version_2 else "{*}trans-unit"):
            if _get_inherited_attribute(unit, "translate") != "no":
                self._nodes += _find_segment_nodes(unit)
        self.segments = [self._build_segment(node) for node in self._nodes]

    def _get_enclosing_unit(self, node: _SegmentNode) -> Element:
        return next(node.unit.iterancestors("{*}unit"), node.unit)

    def _find_translated_units(self) -> set[Element]:
        """Return the units that have target text or a locked segment, or that are excluded from translation."""
        segments_by_unit = [
            (self._get_enclosing_unit(node), self._has_target_text(node, segment) or not segment.needs_translation)
            for node, segment in zip(self._nodes, self.segments, strict=True)
        ]
        excluded_units = set(list_units(self._root)).difference(unit for unit, _ in segments_by_unit)
        return excluded_units | {unit for unit, is_translated in segments_by_unit if is_translated}

    def _has_target_text(self, node: _SegmentNode, segment: Segment) -> bool:
        """Return whether the target may be a person's text. A copy of the source may be, unless it is marked as new."""
        is_new = self._dialect.get_review_state(node.unit, node.marker_id) is ReviewState.NEW
        is_placeholder = segment.needs_translation and (
            is_new or segment.target.startswith(_SYMFONY_UNTRANSLATED_PREFIX)
        )
        return bool(segment.target.strip()) and not is_placeholder

    def _build_segment(self, node: _SegmentNode) -> Segment:
        source = self._read_text(node, node.source, node.inline_codes)
        target_element = node.find_target()
        target = "" if target_element is None else self._read_text(node, target_element, node.inline_codes.copy())
        state = self._dialect.get_review_state(node.unit, node.marker_id)

        has_only_tags = _has_text(source) and not _has_text(target)
        is_source_copy = target == source and state not in (ReviewState.APPROVED, ReviewState.NEEDS_REVIEW)
        is_symfony_key = target in (
            _SYMFONY_UNTRANSLATED_PREFIX + key for key in (source, node.unit.get("resname") or source)
        )
        is_untranslated = not target.strip() or has_only_tags or is_source_copy or is_symfony_key
        is_writable = not self._dialect.is_locked(node.unit, node.marker_id) and (
            target_element is None or not has_annotations(target_element)
        )
        is_accepted = state in (ReviewState.APPROVED, ReviewState.UNSPECIFIED)
        return Segment(
            source,
            target,
            is_approved=is_accepted and not is_untranslated and has_source_tags(target, source),
            needs_translation=is_untranslated and is_writable and bool(source.strip()),
            format_flags=select_format_flags(parse_flags(node.unit.get("weblate-flags", ""))),
        )

    def _read_text(self, node: _SegmentNode, element: Element, inline_codes: list[InlineCode]) -> str:
        """Return the tagged text of a source or target. Unless `xml:space` preserves it, a line break is a space."""
        text = encode_inline_elements(element, inline_codes, self._dialect.has_text_tags)
        if "\n" not in text or self._dialect.is_cat_tool:
            return text
        if "preserve" in (_get_inherited_attribute(side, XML_SPACE_ATTRIBUTE) for side in (node.source, element)):
            return text
        return " ".join(filter(None, _LINE_BREAK_PATTERN.split(text)))


def _parse_xliff(content: bytes, path: Path) -> Element:
    # Trados embeds the whole original file, which exceeds libxml2's size limits. Lifting them is safe only if the
    # file declares no entities, whose expansion could exhaust memory.
    allow_huge_tree = b"<internal-file" in content and b"<!ENTITY" not in content
    parser = etree.XMLParser(
        resolve_entities="internal",  # type: ignore[arg-type]
        no_network=True,
        strip_cdata=False,
        huge_tree=allow_huge_tree,
    )
    try:
        root = etree.fromstring(content, parser)
    except etree.XMLSyntaxError as error:
        description = " ".join(error.msg.split())
        raise UserError(f"{path}: not well-formed XML: {description}. Export the file again.") from None
    root_name = get_local_name(root)
    if root_name != "xliff":
        raise UserError(f"{path}: not XLIFF: the root element is <{root_name}>. Export it as XLIFF 1.2 or 2.0.")
    return root


def _get_inherited_attribute(element: Element, name: str) -> str | None:
    """Return the nearest value of the attribute `name`, on `element` or an ancestor."""
    for candidate in (element, *element.iterancestors()):
        if value := candidate.get(name):
            return value
    return None


def _has_extra_text(unit: Element, input_unit: Element) -> bool:
    """Return whether `unit` has text that `input_unit` lacks, such as an `alt-trans`, other than Symfony's marker."""
    input_text = " ".join("".join([*map(str, input_unit.itertext()), input_unit.get("resname", "")]).split())
    texts = (" ".join(str(text).split()).removeprefix(_SYMFONY_UNTRANSLATED_PREFIX) for text in unit.itertext())
    note_texts = {note.text for note in unit.iter("{*}note") if is_quality_note(note)}
    return any(text not in input_text and text not in note_texts for text in texts)


def _replace_content(element: Element, new_element: Element) -> None:
    element.attrib.clear()
    element.attrib.update(new_element.attrib)
    element.text = new_element.text
    element[:] = [copy.deepcopy(child) for child in new_element]


def _find_segment_nodes(unit: Element) -> list[_SegmentNode]:
    """Return a node for each segment, or one for the unit if it is unsegmented or has an unsegmented translation."""
    markers = [marker for source in unit.findall("{*}seg-source") for marker in _find_segment_markers(source)]
    if markers and not _has_unsegmented_translation(unit):
        return [_SegmentNode(unit, marker, marker.get("mid")) for marker in markers]
    source = unit.find("{*}source")
    return [] if source is None else [_SegmentNode(unit, source)]


def _has_unsegmented_translation(unit: Element) -> bool:
    target = unit.find("{*}target")
    if target is None or _find_segment_markers(target):
        return False
    return bool(encode_inline_elements(target, []).strip())


def _find_segment_markers(element: Element) -> list[Element]:
    return [marker for marker in element.iter("{*}mrk") if marker.get("mtype") == "seg"]


def _clear_content(element: Element) -> None:
    """Remove the text and the children. Unlike `Element.clear`, this keeps the attributes and the tail."""
    element.text = None
    element[:] = []


def _has_text(tagged_text: str) -> bool:
    return bool(TAG_PATTERN.sub("", tagged_text).strip())
