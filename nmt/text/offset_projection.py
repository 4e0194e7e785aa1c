"""Projection of offsets in a source text onto its translation, without a word alignment."""

from bisect import bisect_left
from collections.abc import Sequence
from functools import cache, partial
from typing import NamedTuple

import regex

from nmt.text.pretokenizer import UNSPACED_CHARACTERS

_WORD = rf"[\w--[{UNSPACED_CHARACTERS}]]++"
_TOKEN = regex.compile(rf"(?V1){_WORD}(?:[-'’.,:\xa0]{_WORD})*+|[ \t\n]++|\X")
_SENTENCE_BOUNDARY = regex.compile(r"[.!?؟।][\"'\p{Pf}\p{Pi})]?\s++(?=[^\p{Ll}\d])|[。！？](?=.)")
_STEM_LENGTH = 4
_SEARCH_RADIUS = 12
"""The number of token boundaries that are candidates on each side of the proportional offset."""

# The costs of a candidate, in characters of distance from the proportional offset.
_SPACING_MISMATCH_COST = 200
_EMPTY_SPAN_COST = 100
_PUNCTUATION_MISMATCH_COST = 4
_STEM_MISMATCH_COST = 12


class _Context(NamedTuple):
    """The text on one side of an offset."""

    is_space: bool
    is_punctuation: bool
    stem: str
    """The start of the nearest token, which names, numbers, punctuation and cognates share with their translation."""


def project_offsets(source: str, target: str, offsets: Sequence[int]) -> list[int]:
    """Map non-decreasing `offsets` of `source` to non-decreasing token boundaries of `target`.

    Each is the boundary near the same relative position in the same sentence whose context is most similar.
    """
    if not offsets or source.lower() == target.lower():
        return [min(offset, len(target)) for offset in offsets]
    boundaries = [0, *(token.end() for token in _TOKEN.finditer(target))]
    sentence_ends = _align_sentence_ends(source, target)
    get_target_contexts = cache(partial(_get_contexts, target))
    projected_offsets = []
    source_start = target_start = 0
    for offset in offsets:
        sentence_index = bisect_left(sentence_ends, (offset, 0))
        source_end, target_end = sentence_ends[sentence_index]
        if sentence_index and sentence_ends[sentence_index - 1][0] > source_start:
            source_start, target_start = sentence_ends[sentence_index - 1]
        if offset == source_end:
            target_start = target_end
        elif offset > source_start:
            source_length, target_length = source_end - source_start, target_end - target_start
            estimate = target_start + target_length * (offset - source_start) / source_length
            center = bisect_left(boundaries, estimate)
            contexts = _get_contexts(source, offset)
            costs = {
                candidate: abs(candidate - estimate)
                + _EMPTY_SPAN_COST * (candidate == target_start)
                + sum(map(_compare_contexts, contexts, get_target_contexts(candidate), strict=True))
                for candidate in boundaries[max(0, center - _SEARCH_RADIUS) : center + _SEARCH_RADIUS]
                if target_start <= candidate <= target_end
            }
            target_start = min(costs, key=costs.__getitem__, default=target_start)
        source_start = offset
        projected_offsets.append(target_start)
    return projected_offsets


def _align_sentence_ends(source: str, target: str) -> list[tuple[int, int]]:
    """Return the (source, target) end offsets of each sentence, or of the whole texts if their counts differ."""
    source_ends, target_ends = (
        [match.end() for match in _SENTENCE_BOUNDARY.finditer(text)] for text in (source, target)
    )
    inner_ends = zip(source_ends, target_ends, strict=True) if len(source_ends) == len(target_ends) else ()
    return [*inner_ends, (len(source), len(target))]


def _get_contexts(text: str, offset: int) -> tuple[_Context, _Context]:
    before, after = text[max(0, offset - 30) : offset], text[offset : offset + 30]
    previous_word, next_word = before.rstrip().rpartition(" ")[2], after.lstrip().partition(" ")[0]
    previous_stem = previous_word[:_STEM_LENGTH] if previous_word[-1:].isalnum() else previous_word[-1:]
    next_stem = next_word[:_STEM_LENGTH] if next_word[:1].isalnum() else next_word[:1]
    return _build_context(before[-1:], previous_stem), _build_context(after[:1], next_stem)


def _build_context(character: str, stem: str) -> _Context:
    return _Context(character == " ", character != " " and not character.isalnum(), stem.lower())


def _compare_contexts(source: _Context, target: _Context) -> int:
    return (
        _SPACING_MISMATCH_COST * (source.is_space != target.is_space and not source.is_punctuation)
        + _PUNCTUATION_MISMATCH_COST * (source.is_punctuation != target.is_punctuation)
        + _STEM_MISMATCH_COST * (source.stem != target.stem)
    )
