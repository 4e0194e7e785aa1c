"""Streaming reader for translation memories in TMX format."""

from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice, repeat
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from lxml import etree
from lxml.etree import _Element as Element

from nmt.errors import LanguageMismatchError, UserError
from nmt.file_io.lines import open_input
from nmt.formats.document import Revision, Segment
from nmt.formats.xml_characters import XmlCharacterFilter
from nmt.formats.xml_elements import remove_element
from nmt.log import format_count, logger
from nmt.text.language_codes import match_language, uses_other_script
from nmt.text.normalization import normalize_text
from nmt.text.placeholders import PLACEHOLDER_TOKENS, mask_placeholders

if TYPE_CHECKING:
    from nmt.config.schema import LanguagePair

_XML_LANG_ATTRIBUTE = "{http://www.w3.org/XML/1998/namespace}lang"
_NATIVE_CODE_REPLACEMENTS = {"bpt": "", "ept": "", "it": "", "ph": " ", "ut": " "}
"""The inline elements that contain native code, and the text that replaces each when its code is dropped."""
_LANGUAGE_DETECTION_UNIT_COUNT = 1000


class _TranslationUnit(NamedTuple):
    header_source_language: str
    elements_by_language: dict[str, Element]
    """The `seg` elements, which are valid only until the next unit is read."""


def read_tmx_segments(path: Path, languages: LanguagePair, allow_other_script: bool) -> Iterator[Segment]:
    """Yield a segment for each unit. A unit that lacks one of `languages` gives an empty one, for the skip count."""
    declared_codes: set[str] = set()
    complete_count = incomplete_count = other_script_count = 0
    for unit in _read_units(path):
        elements = unit.elements_by_language
        declared_codes.update(elements)
        source_code, target_code = _match_languages(languages.source, languages.target, tuple(elements))
        if source_code is None or target_code is None or source_code == target_code:
            incomplete_count += 1
        elif not allow_other_script and uses_other_script((source_code, target_code), languages):
            other_script_count += 1
        else:
            complete_count += 1
            yield _build_segment(elements[source_code], elements[target_code], path)
    if not complete_count:
        raise LanguageMismatchError(
            f"{path}: no translation unit has both `{languages.source}` and `{languages.target}`. "
            f"Set `languages` to two of the codes in the file: {', '.join(sorted(declared_codes)) or 'none'}."
        )
    if other_script_count:
        logger.warning(
            f"{path}: skipped {format_count(other_script_count, 'translation unit')} in another script. "
            "A language code such as sr-Latn selects the script."
        )
    yield from repeat(Segment("", ""), incomplete_count)


def detect_tmx_languages(path: Path) -> list[str]:
    """Return the language codes of the first units: the header's source language, then the others by frequency."""
    units = list(islice(_read_units(path), _LANGUAGE_DETECTION_UNIT_COUNT))
    code_counts = Counter(code for unit in units for code in unit.elements_by_language if code)
    codes = [code for code, _ in code_counts.most_common()]
    source_code = match_language(units[0].header_source_language, codes) if units else None
    return sorted(codes, key=lambda code: code != source_code)


@lru_cache
def _match_languages(source: str, target: str, codes: tuple[str, ...]) -> tuple[str | None, str | None]:
    """Return the members of `codes` that match `source` and `target`. Most units of a file have the same codes."""
    return match_language(source, codes), match_language(target, codes)


def _read_units(path: Path) -> Iterator[_TranslationUnit]:
    header_source_language = ""
    try:
        with open_input(path) as stream:
            filtered_stream = XmlCharacterFilter(stream)
            events = etree.iterparse(
                filtered_stream,
                tag=("{*}header", "{*}tu"),
                encoding=filtered_stream.encoding,
                resolve_entities="internal",
                no_network=True,
            )
            for _, element in events:
                if etree.QName(element).localname == "header":
                    header_source_language = element.get("srclang", "")
                    continue
                elements_by_language = {}
                for variant in element.iterfind("{*}tuv"):
                    code = variant.get(_XML_LANG_ATTRIBUTE) or variant.get("lang") or ""
                    for segment_element in variant.iterfind("{*}seg"):
                        elements_by_language[code] = segment_element
                yield _TranslationUnit(header_source_language, elements_by_language)
                element.clear()
                if (previous_element := element.getprevious()) is not None:
                    remove_element(previous_element)  # Keeps the memory use constant.
    except etree.XMLSyntaxError as error:
        description = " ".join(error.msg.split())
        raise UserError(f"{path}: not well-formed XML: {description}. Export the translation memory again.") from None
    except UnicodeDecodeError:
        raise UserError(f"{path}: not valid UTF-16. Export the translation memory again.") from None
    if filtered_stream.replacement_count:
        characters = format_count(filtered_stream.replacement_count, "control character")
        logger.warning(f"{path}: replaced {characters} that XML does not allow.")


def _build_segment(source_element: Element, target_element: Element, path: Path) -> Segment:
    tagged_segment = None
    has_inline_elements = len(source_element) > 0
    if has_inline_elements:
        tagged_segment = Segment(_extract_tagged_text(source_element, {}), _extract_tagged_text(target_element, {}))
    return Segment(
        _extract_text(source_element),
        _extract_text(target_element),
        tagged_segment=tagged_segment,
        revision=Revision(path, _get_change_date(target_element)),
    )


def _get_change_date(segment_element: Element) -> str:
    """Return the latest date of the enclosing `tuv` and `tu`, such as 20240131T120000Z, or "" if they have none."""
    latest_date = ""
    element = segment_element
    for _ in range(2):
        element = element.getparent()  # type: ignore[assignment]
        if date := element.get("changedate") or element.get("creationdate"):
            latest_date = max(latest_date, date.replace("-", "").replace(":", ""))
    return latest_date


def _extract_text(element: Element) -> str:
    """Return the text, keeping native codes that consist of placeholders and dropping others, such as RTF."""
    parts = [element.text or ""]
    for child in element:
        if isinstance(child.tag, str):  # Skip XML comments.
            child_text = _extract_text(child)
            masked_text, placeholders = mask_placeholders(normalize_text(child_text))
            is_rtf = child_text.startswith("{\\")
            if placeholders and not is_rtf and not masked_text.strip(f" {PLACEHOLDER_TOKENS}"):
                parts.append(child_text)
            else:
                parts.append(_NATIVE_CODE_REPLACEMENTS.get(etree.QName(child).localname, child_text))
        parts.append(child.tail or "")
    return "".join(parts)


def _extract_tagged_text(element: Element, begin_tag_keys: dict[str | None, str]) -> str:
    """Return the text with each inline element as a tag whose key is the same in the source and the target.

    `begin_tag_keys` maps the `i` attribute of each preceding `bpt` to its key, which the matching `ept` reuses.
    """
    parts = [element.text or ""]
    for child in element:
        if isinstance(child.tag, str):  # Skip XML comments.
            name, pair_id = etree.QName(child).localname, child.get("i")
            if name == "ept":
                key = begin_tag_keys.get(pair_id, "")
            else:
                native_code = "" if name == "hi" else child.text or ""  # `hi` contains translatable text.
                content_key = (native_code + child.get("type", "")).encode().hex()
                key = child.get("x") or content_key or pair_id or ""
            if name == "bpt":
                begin_tag_keys[pair_id] = key
            parts.append(f"<{name} {key}>")
            if name not in _NATIVE_CODE_REPLACEMENTS:
                parts.append(f"{_extract_tagged_text(child, begin_tag_keys)}</{name} {key}>")
        parts.append(child.tail or "")
    return "".join(parts)
