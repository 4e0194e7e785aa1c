"""The XLIFF notes in which nmt describes its translations."""

from lxml import etree
from lxml.etree import _Element as Element

from nmt.formats.quality import Quality
from nmt.formats.xml_elements import get_indentation, qualify_name

_AUTHOR = "nmt"


def is_quality_note(note: Element) -> bool:
    return _AUTHOR in (note.get("from"), note.get("category"))


def format_note(quality: Quality) -> str:
    return "; ".join(quality.format_notes())


def write_xliff1_note(unit: Element, marker_id: str | None, quality: Quality) -> None:
    """Put the note after the target of the `trans-unit` and its other notes."""
    note = _find_note(unit, marker_id)
    if note is None:
        previous = [*unit.findall("{*}target"), *unit.findall("{*}note")][-1]
        note = unit.makeelement(qualify_name(unit, "note"), {"from": _AUTHOR})
        previous.addnext(note)
        note.tail, previous.tail = previous.tail, get_indentation(unit)
    note.text = _format_label(marker_id) + format_note(quality)


def write_xliff2_note(segment: Element, quality: Quality) -> None:
    """Put the note into the `notes` of the segment's unit, which precede the unit's other core elements."""
    unit = next(segment.iterancestors())
    segments = unit.findall("{*}segment")
    segment_id = segment.get("id", str(segments.index(segment) + 1)) if len(segments) > 1 else None
    notes = unit.find("{*}notes")
    if notes is None:
        notes = unit.makeelement(qualify_name(unit, "notes"))
        next(unit.iterchildren("{*}originalData", "{*}segment", "{*}ignorable")).addprevious(notes)
        notes.tail = get_indentation(unit)
    note = _find_note(notes, segment_id)
    if note is None:
        note = etree.SubElement(notes, qualify_name(unit, "note"), category=_AUTHOR, appliesTo="target")
    note.text = _format_label(segment_id) + format_note(quality)


def _find_note(parent: Element, segment_id: str | None) -> Element | None:
    """Return the note that an earlier run wrote for the segment."""
    notes = filter(is_quality_note, parent.iterfind("{*}note"))
    return next((note for note in notes if (note.text or "").startswith(_format_label(segment_id))), None)


def _format_label(segment_id: str | None) -> str:
    return "" if segment_id is None else f"segment {segment_id}: "
