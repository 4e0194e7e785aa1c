"""Reading and writing the runs of an OpenDocument paragraph.

As in HTML, whitespace at the start of a paragraph or after a space is ignored, so such a space is a `text:s` element.
"""

from collections.abc import Callable, Iterator

import regex
from lxml import etree
from lxml.etree import _Element as Element

from nmt.formats.blocks import CodeKind
from nmt.formats.runs import Atom, Container, Run, Style, Text
from nmt.formats.xml_elements import append_text, get_attributes, get_local_name

TEXT = "{urn:oasis:names:tc:opendocument:xmlns:text:1.0}"
_CONTAINER_TAGS = f"{TEXT}a", f"{TEXT}meta"
_KINDS_BY_NAME = {
    **dict.fromkeys(["tab", "number"], CodeKind.SEPARATOR),
    "line-break": CodeKind.LINE_BREAK,
    "note": CodeKind.OBJECT,
    "annotation": CodeKind.MARKER,
}
_WHITESPACE = regex.compile(r"[ \t\r\n]+")
_IGNORED_SPACES = regex.compile(r"(?<= )( +)")
_SPACE_COUNT = regex.compile(r"[0-9]{1,3}")
_UNFORMATTED = Style()


class RunReader:
    def __init__(self, get_style: Callable[[Element], Style]) -> None:
        self._get_style = get_style
        self._ignores_space = True

    def read_runs(self, parent: Element, style: Style = _UNFORMATTED) -> list[Run]:
        runs: list[Run] = [*self._read_text(parent.text, style)]
        for child in parent:
            if child.tag == f"{TEXT}span":
                span_style = self._get_style(child)
                properties, is_code = style.properties | span_style.properties, style.is_code or span_style.is_code
                runs += self.read_runs(child, Style(properties, (*style.elements, child), is_code))
            elif child.tag in _CONTAINER_TAGS:
                runs.append(Container(child, style, self.read_runs(child)))
            elif child.tag == f"{TEXT}s" and _SPACE_COUNT.fullmatch(space_count := child.get(f"{TEXT}c", "1")):
                runs.append(Text(" " * int(space_count), style))
                self._ignores_space = False
            else:
                kind = _get_code_kind(child)
                runs.append(Atom(kind, [(child, style)]))
                self._ignores_space &= kind is CodeKind.MARKER
            runs += self._read_text(child.tail, style)
        return runs

    def _read_text(self, text: str | None, style: Style) -> Iterator[Text]:
        text = _WHITESPACE.sub(" ", text or "")
        if text := text.lstrip(" ") if self._ignores_space else text:
            self._ignores_space = text.endswith(" ")
            yield Text(text, style)


class RunWriter:
    def __init__(self) -> None:
        self._ignores_space = True

    def write_runs(self, parent: Element, runs: list[Run]) -> None:
        """Replace the content of a paragraph or a container with `runs`."""
        parent.text = None
        del parent[:]
        for run in runs:
            match run:
                case Text():
                    self._write_text(_add_spans(parent, run.style), run.text)
                case Atom(kind, [(element, style)]):
                    element.tail = None
                    _add_spans(parent, style).append(element)
                    self._ignores_space &= kind is CodeKind.MARKER
                case Container():
                    run.element.tail = None
                    _add_spans(parent, run.style).append(run.element)
                    self.write_runs(run.element, run.runs)

    def _write_text(self, parent: Element, text: str) -> None:
        previous_character = " " if self._ignores_space else "x"
        parts = _IGNORED_SPACES.split(previous_character + text)
        parts[0] = parts[0][1:]
        for index, part in enumerate(parts):
            if index % 2:
                etree.SubElement(parent, f"{TEXT}s", {f"{TEXT}c": str(len(part))} if len(part) > 1 else {})
            else:
                append_text(parent, part)
        self._ignores_space = text.endswith(" ")


def _get_code_kind(element: Element) -> CodeKind:
    name = get_local_name(element)
    if name in _KINDS_BY_NAME:
        return _KINDS_BY_NAME[name]
    if name and ":drawing:" in element.tag:
        return CodeKind.OBJECT
    return CodeKind.PLACEHOLDER if name and any(element.itertext()) else CodeKind.MARKER


def _add_spans(parent: Element, style: Style) -> Element:
    """Append the nested spans of `style`, and return the innermost."""
    for span in style.elements:
        parent = etree.SubElement(parent, span.tag, get_attributes(span))
    return parent
