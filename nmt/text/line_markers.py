"""The markers of lists, headings and block quotes at the start of a line, which are copied rather than translated."""

import regex

from nmt.text.abbreviations import SentenceLexicon

_BULLET = r"(?:[\p{Pd}*+−·∙→⇒\p{So}\p{Co}][\ufe0f\p{Emoji_Modifier}]?){1,6}\s|[•‣⁃◦▪●・]"
_ENUMERATOR = r"(?:\d{1,3}(?:\.\d{1,3}){0,5}|\p{L}|[ivx]{2,4}|[IVX]{2,4})"
_MARKER = regex.compile(
    rf"(?:{_BULLET}|#{{1,6}}\s|>(?![=\d])|\[[ xX]\]\s"
    rf"|\(?{_ENUMERATOR}\.?\)\s|\[\d{{1,3}}\]\s|（\d{{1,3}}）|\d{{1,3}}[、．）](?!\d)|[①-⑳]"  # 12), (a), [3], 1、
    r"|(?P<number>\d{1,3}(?:\.\d{1,3}){0,5})\.\s"  # 1., 2.3.
    r"|\d{1,2}(?:\.\d{1,2}){1,5}\s(?=\p{Lu}\p{Ll}{2})"  # 2.3 Results
    r"|(?:[a-hA-H]|[ivx]{1,4}|[IVX]{1,4})\.\s(?!\p{L}\.)"  # b., IV., but not "e. g."
    r")\s*+"
)
_CLOSING_HEADING_MARKER = regex.compile(r"(?r)\s++#{1,6}")
_GERMAN_MONTH = regex.compile(r"(?i)(?:jan|feb|märz|apr|mai|jun|jul|aug|sept|okt|nov|dez)(?:r?uar|i|il|ust|\w+ber)?\b")


def split_line_markers(line: str, lexicon: SentenceLexicon) -> tuple[str, str, str]:
    """Return the leading markers, the content and the trailing marker: "> 1. Run" -> "> 1. ", "Run", ""."""
    start = 0
    while (marker := _MARKER.match(line, start)) and not _is_ordinal(marker, lexicon):
        start = marker.end()
    closing_marker = _CLOSING_HEADING_MARKER.match(line, start) if line.startswith("#") and start else None
    end = closing_marker.start() if closing_marker else len(line)
    return line[:start], line[start:end], line[end:]


def _is_ordinal(marker: regex.Match[str], lexicon: SentenceLexicon) -> bool:
    """Return whether `marker` is an ordinal that belongs to its sentence, as in "5. května" and "3. Mai"."""
    if not (marker["number"] and lexicon.has_ordinal_period):
        return False
    following_text = marker.string[marker.end() : marker.end() + 2]
    is_in_capitals = following_text.isalpha() and following_text.isupper()
    if following_text[:1].isdigit() or following_text.islower() or is_in_capitals:
        return True
    return lexicon.language == "de" and bool(_GERMAN_MONTH.match(marker.string, marker.end()))
