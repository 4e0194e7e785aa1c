"""Separating tags from the text, so that copying them does not count as translating.

A tag is markup, a format specifier or a variable. The other placeholders, such as URLs and file names, remain text.
"""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import regex

from nmt.text.placeholder_patterns import DEFAULT_FINDER

_TAG_PREFILTER = regex.compile(r"[<{}%$&\\\]`@#_]|:[A-Za-z]")
"""Matches every text that has a tag, so that most sentences skip the slow patterns."""


class SeparatedText(NamedTuple):
    sentences: list[str]
    """The sentences without their tags."""
    tags: list[tuple[str, ...]]
    """The tags of each sentence."""


def separate_tags(sentences: Sequence[str]) -> SeparatedText:
    """Replace each tag with a space: "Hi <b>%s</b>, bye" -> "Hi , bye" and ("<b>", "%s", "</b>")."""
    text = SeparatedText([], [])
    for sentence in sentences:
        spans = _find_tag_spans(sentence)
        text.sentences.append(_remove_spans(sentence, spans))
        text.tags.append(tuple(sentence[start:end] for start, end in spans))
    return text


def remove_tags(sentence: str) -> str:
    """Return `sentence` as in `separate_tags`."""
    return _remove_spans(sentence, _find_tag_spans(sentence))


def compute_tag_f1(hypotheses: SeparatedText, reference_sets: Sequence[SeparatedText]) -> float:
    """Return the F1, from 0 to 100, of the tags, matched within each sentence against its closest reference."""
    error_count = 0
    total_count = 0
    for hypothesis_tags, *alternatives in zip(hypotheses.tags, *(text.tags for text in reference_sets), strict=True):
        sentence_error_count, reference_count = min(
            (_count_tag_errors(hypothesis_tags, reference_tags), len(reference_tags)) for reference_tags in alternatives
        )
        error_count += sentence_error_count
        total_count += len(hypothesis_tags) + reference_count
    return 100 * (1 - error_count / total_count) if total_count else 100.0


def _find_tag_spans(sentence: str) -> list[tuple[int, int]]:
    matches = DEFAULT_FINDER.find_matches(sentence) if _TAG_PREFILTER.search(sentence) else []
    return [match.span for match in matches if "verbatim" not in match.categories]


def _remove_spans(sentence: str, spans: Sequence[tuple[int, int]]) -> str:
    if not spans:
        return sentence
    gaps = pairwise([(0, 0), *spans, (len(sentence), len(sentence))])
    return " ".join(word for (_, start), (end, _) in gaps for word in sentence[start:end].split())


def _count_tag_errors(hypothesis_tags: tuple[str, ...], reference_tags: tuple[str, ...]) -> int:
    """Return the number of missing and superfluous tags."""
    if hypothesis_tags == reference_tags:
        return 0
    match_count = (Counter(hypothesis_tags) & Counter(reference_tags)).total()
    return len(hypothesis_tags) + len(reference_tags) - 2 * match_count
