"""SubRip and WebVTT subtitles. A sentence is translated whole, and then divided among its lines and cues."""

import html
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise

import regex

from nmt.errors import UserError
from nmt.formats.blocks import Block, Code, CodeKind, join_markup, split_protected_text
from nmt.formats.monolingual import BlockTranslator
from nmt.text.abbreviations import SentenceLexicon, build_lexicon, get_preceding_word
from nmt.text.replacements import apply_replacements

MAX_CUES_PER_SENTENCE = 4
"""Keeps the words near their time in captions without punctuation."""
_MAX_PAUSE_SECONDS = 2

_TIME = r"(?:\d{1,4}:){1,2}\d{1,2}(?:[.,]\d{1,3})?"
_TIMING = regex.compile(rf"[ \t]*+-?(?P<start>{_TIME})[ \t]*+-->[ \t]*+-?(?P<end>{_TIME}).*+")
"""Shifting a file in an editor can leave negative times."""
_TIMING_LIKE_LINE = regex.compile(r"(?m)^[ \t]*+-?\d++(?:[:.,] ?\d++){2,}+[ \t]*+\p{Pd}[\p{Pd} ]*+>.*+")
# The lines of a cue end with its last text, so that a separator that consists of spaces stays.
_SUBRIP_CUE = regex.compile(
    rf"(?m)^{_TIMING.pattern}(?P<lines>(?:\n(?:(?:[^\S\n]*+\n)++(?!\d++[ \t]*+$))?+"
    r"(?![ \t\ufeff]*+\d++[ \t]*+\n.*-->|.*-->|[^\S\n]*+$).++)*+)"
)
_WEBVTT_CUE = regex.compile(
    rf"(?m)^{_TIMING.pattern}(?P<lines>(?:\n(?:(?:[^\S\n]++\n)++(?!.++\n.*-->))?+(?!.*-->|[^\S\n]*+$).++)*+)"
)
_TAG = r"</?[A-Za-z][^<>\n]*>|<\d[\d:.]+>|\{\\[^{}\n]*\}|\{/?[biu]\}"
_DIRECTION_MARK = r"\p{Bidi_Control}|&lrm;|&rlm;"
_TAG_PATTERN = regex.compile(_TAG)
_INVISIBLE_MARKUP = regex.compile(f"{_TAG}|{_DIRECTION_MARK}")
_TURN_MARK = r"[\p{Pd}♪♫]++|(?:>|&gt;){2}|\p{Lu}[\p{Lu}.]{1,20}(?: [\p{Lu}\d]{1,20})?:(?=\s)"
"""A dialogue dash, a music note or the name of a speaker."""
_LINE_PREFIX = regex.compile(rf"(?:\s|{_TAG}|{_DIRECTION_MARK}|{_TURN_MARK})*+")
_FINAL_TAG = regex.compile(rf"(?r){_TAG}")
_LINE_SUFFIX = regex.compile(rf"(?r)(?:[\s♪♫]|{_TAG}|{_DIRECTION_MARK})*+")
_TURN_START = regex.compile(rf"(?:\s|{_TAG}|{_DIRECTION_MARK})*?(?:{_TURN_MARK}|<v[ .]|\[)")
_SENTENCE_END = regex.compile(r"(?r)(?:[\p{Sentence_Terminal}…\]♪♫]|^\(.*\))[\"'\p{Pf}\p{Pi})\s]*")
_CONTINUATION = regex.compile(r"[\"'\p{Pi}]?(?:\p{Ll}|I\b)")
_OPEN_ENDING = regex.compile(r"(?r)[,，、]|(?<= )\p{Ll}{1,3}")
"""A comma, or a word that is short enough to be a preposition, an article or a conjunction."""
_CUE_SEPARATOR = "\0"


@dataclass(frozen=True)
class _Dialect:
    cue_pattern: regex.Pattern[str]
    escape: Callable[[str], str]
    unescape: Callable[[str], str]


def _escape_subrip(text: str) -> str:
    """SubRip has no escapes, so an invisible word joiner keeps text from being read as a tag or a timing."""
    return regex.sub(r"<(?=/?[A-Za-z]|\d[\d:.]+>)|\{(?=\\|/?[biu]\})|--(?=>)", "\\g<0>\u2060", text)


def rewrite_subrip(text: str, translator: BlockTranslator) -> str:
    if text.strip() and not _SUBRIP_CUE.search(text):
        raise UserError(
            "has no timing line such as 00:00:01,000 --> 00:00:02,000. If it is plain text, rename it to .txt."
        )
    return _rewrite_cues(text, translator, _Dialect(_SUBRIP_CUE, _escape_subrip, str))


def rewrite_webvtt(text: str, translator: BlockTranslator) -> str:
    if not text.lstrip().startswith("WEBVTT"):
        raise UserError("does not start with WEBVTT. Add that line or, for a SubRip file, rename it to .srt.")
    return _rewrite_cues(text, translator, _Dialect(_WEBVTT_CUE, lambda text: html.escape(text, False), html.unescape))


def _rewrite_cues(text: str, translator: BlockTranslator, dialect: _Dialect) -> str:
    _check_timings(text)
    lexicon = build_lexicon(translator.languages.source)
    all_cues = [cue for cue in dialect.cue_pattern.finditer(text) if cue["lines"].strip()]
    is_roll_up = _is_roll_up(all_cues)
    replacements = []
    for cues in [[cue] for cue in all_cues] if is_roll_up else _group_cues(all_cues, lexicon):
        items = _encode_cues(cues, lexicon, joins_lines=not is_roll_up)
        block = [dialect.unescape(item) if isinstance(item, str) else item for item in items]
        if translation := translator.translate_block(block):
            payloads = _fill_empty_cues(join_markup(translation, dialect.escape).split(_CUE_SEPARATOR))
            for cue, payload in zip(cues, payloads, strict=True):
                lines = "".join(f"\n{line}" for line in payload.split("\n") if line.strip())
                replacements.append((cue.start("lines"), cue.end(), lines))
    return apply_replacements(text, replacements)


def _check_timings(text: str) -> None:
    """A cue with an invalid timing would be skipped, or be translated as the text of the previous cue."""
    for line in _TIMING_LIKE_LINE.finditer(text):
        if not _TIMING.match(line[0]):
            line_number = text.count("\n", 0, line.start()) + 1
            raise UserError(f"line {line_number} is not a valid timing. Correct its times and its arrow (-->).")


def _is_roll_up(cues: list[regex.Match[str]]) -> bool:
    """Return whether most cues repeat the previous line, as live and automatic captions do."""
    repetition_count = sum(
        _remove_tags(_get_lines(previous)[-1]) == _remove_tags(_get_lines(cue)[0]) for previous, cue in pairwise(cues)
    )
    return repetition_count > len(cues) / 2


def _group_cues(cues: list[regex.Match[str]], lexicon: SentenceLexicon) -> list[list[regex.Match[str]]]:
    """Group the consecutive cues that a sentence spans."""
    groups = [cues[:1]] if cues else []
    for previous, cue in pairwise(cues):
        previous_line, line = _get_lines(previous)[-1], _get_lines(cue)[0]
        if (
            len(groups[-1]) < MAX_CUES_PER_SENTENCE
            and _parse_seconds(cue["start"]) - _parse_seconds(previous["end"]) <= _MAX_PAUSE_SECONDS
            and not _is_sentence_boundary(previous_line, line, lexicon)
            and _continues_sentence(_remove_tags(previous_line), _remove_tags(line))
        ):
            groups[-1].append(cue)
        else:
            groups.append([cue])
    return groups


def _continues_sentence(previous_text: str, text: str) -> bool:
    """A cue without final punctuation may also be a title or a sign, so a continuation needs evidence."""
    is_uppercase = previous_text.isupper() and text.isupper()
    has_abbreviation = previous_text.endswith(".")  # Any other period is a sentence boundary.
    return is_uppercase or has_abbreviation or bool(_CONTINUATION.match(text) or _OPEN_ENDING.match(previous_text))


def _encode_cues(
    cues: list[regex.Match[str]], lexicon: SentenceLexicon, *, joins_lines: bool
) -> Iterator[str | Code[str]]:
    """Each line break becomes one code, together with the tags and the dashes next to it."""
    previous_line = previous_suffix = ""
    for cue in cues:
        for index, line in enumerate(_get_lines(cue)):
            prefix, text, suffix = _split_line(line)
            line_break = "\n" if index else _CUE_SEPARATOR if previous_line else ""
            is_wrap = joins_lines and not _is_sentence_boundary(previous_line, line, lexicon)
            kind = CodeKind.WRAP if is_wrap else CodeKind.SEPARATOR
            yield Code(kind, previous_suffix + line_break + prefix)
            yield from _encode_tags(text)
            previous_line, previous_suffix = line, suffix
    yield Code(CodeKind.SEPARATOR, previous_suffix)


def _split_line(line: str) -> tuple[str, str, str]:
    """Return the prefix, the text and the suffix. Outer tags belong to the text if they may pair with inner ones."""
    start = match.end() if (match := _LINE_PREFIX.match(line)) else 0
    end = match.start() if (match := _LINE_SUFFIX.match(line, start)) else len(line)
    if inner_tags := _TAG_PATTERN.findall(line, start, end):
        if inner_tags[0].startswith("</") and (match := _FINAL_TAG.match(line, 0, start)):
            start = match.start()
        if _get_tag_kind(inner_tags[-1]) is CodeKind.OPENING and (match := _TAG_PATTERN.match(line, end)):
            end = match.end()
    return line[:start], line[start:end], line[end:]


def _encode_tags(text: str) -> Block[str]:
    items = split_protected_text(text, _TAG_PATTERN)
    return [item if isinstance(item, str) else Code(_get_tag_kind(item.value), item.value) for item in items]


def _get_tag_kind(tag: str) -> CodeKind:
    if tag[1] == "/":
        return CodeKind.CLOSING
    return CodeKind.OPENING if tag[1].isalpha() else CodeKind.MARKER


def _fill_empty_cues(payloads: list[str]) -> list[str]:
    """If a translation has fewer words than cues, a cue without text repeats the previous one."""
    filled_payloads = [next(filter(_remove_tags, payloads), payloads[0])]
    for payload in payloads:
        filled_payloads.append(payload if _remove_tags(payload) else filled_payloads[-1])
    return filled_payloads[1:]


def _is_sentence_boundary(previous_line: str, line: str, lexicon: SentenceLexicon) -> bool:
    previous_text = _remove_tags(previous_line)
    last_word = get_preceding_word(previous_text, len(previous_text) - 1).lower()
    is_abbreviation = previous_text.endswith(".") and (
        _remove_tags(line)[:1].islower() or last_word in lexicon.nonfinal_abbreviations
    )
    return bool(_TURN_START.match(line) or (_SENTENCE_END.match(previous_text) and not is_abbreviation))


def _get_lines(cue: regex.Match[str]) -> list[str]:
    return [line for line in cue["lines"].split("\n") if line.strip()]


def _remove_tags(line: str) -> str:
    return _INVISIBLE_MARKUP.sub("", line).strip()


def _parse_seconds(time: str) -> float:
    return sum(float(field) * 60**index for index, field in enumerate(reversed(time.replace(",", ".").split(":"))))
