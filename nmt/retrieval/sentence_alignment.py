"""Splitting a memory's paragraph into sentence pairs, since the model translates one sentence at a time."""

import sys
from collections.abc import Iterator
from itertools import islice

import regex

from nmt.text import SentencePair
from nmt.text.abbreviations import SentenceLexicon
from nmt.text.placeholder_restoration import restore_placeholders
from nmt.text.placeholders import count_placeholder_tokens, mask_placeholders
from nmt.text.sentence_splitter import split_sentences

_INNER_TERMINATOR = regex.compile(r"\p{Sentence_Terminal}.*\p{L}")
_MAX_FRACTION_DIFFERENCE = 0.15
"""By how much a sentence's fraction of its paragraph's characters may differ between the two sides."""


def align_sentences(
    source: str, target: str, source_lexicon: SentenceLexicon, target_lexicon: SentenceLexicon
) -> list[SentencePair]:
    """Return the sentence pairs of a normalized pair, or none unless it has several that correspond one to one."""
    if not (_INNER_TERMINATOR.search(source) and _INNER_TERMINATOR.search(target)):
        return []
    sources, targets = list(_split_text(source, source_lexicon)), list(_split_text(target, target_lexicon))
    if not 1 < len(sources) == len(targets):
        return []
    pairs = list(zip(sources, targets, strict=True))
    fraction_differences = (abs(len(pair[0]) / len(source) - len(pair[1]) / len(target)) for pair in pairs)
    return pairs if max(fraction_differences) <= _MAX_FRACTION_DIFFERENCE else []


def _split_text(text: str, lexicon: SentenceLexicon) -> Iterator[str]:
    masked_text, placeholders = mask_placeholders(text)
    remaining_placeholders = iter(placeholders)
    for sentence in split_sentences(masked_text, sys.maxsize, lexicon, placeholders):
        if sentence := sentence.strip(" "):
            sentence_placeholders = list(islice(remaining_placeholders, count_placeholder_tokens(sentence)))
            yield restore_placeholders(sentence, sentence, sentence_placeholders)
