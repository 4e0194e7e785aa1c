"""Comparing a source with its near match, and giving the match the source's placeholders and numbers."""

from collections import defaultdict, deque
from dataclasses import dataclass

import regex
from rapidfuzz.distance import Indel

from nmt.retrieval.fuzzy_index import FuzzyMatch
from nmt.text.placeholders import PLACEHOLDER_TOKEN_PATTERN, PLACEHOLDER_TOKENS, normalize_spaces
from nmt.text.pretokenizer import LETTER, TOKEN_PATTERN

_VARIABLE = regex.compile(rf"(?V1)[{PLACEHOLDER_TOKENS}]|(?<!{LETTER})\d++(?!{LETTER})")
"""A word that is copied rather than translated."""
_DELETED = "\n"
_DELETED_BESIDE_PUNCTUATION = regex.compile(rf"(?<=\w) {_DELETED}+(?=[^\w ])|(?<=[^\w ]){_DELETED}+ (?=\w)")
"""A deleted token, with the space that masking inserted between it and a word."""


@dataclass(frozen=True)
class RepairedMatch:
    target: str
    """The match's target, with the placeholder tokens and the numbers of the source."""
    shared_spans: list[tuple[int, int]]
    """The (start, end) offsets of the source's words that the match's source has too."""
    removed_words: list[str]
    """The words of the match's source that the source lacks."""


def repair_match(masked_source: str, match: FuzzyMatch) -> RepairedMatch:
    """Align the two sources by their longest common subsequence of words."""
    word_matches = list(TOKEN_PATTERN.finditer(masked_source))
    words = [word_match[0] for word_match in word_matches]
    stored_words = [word_match[0] for word_match in TOKEN_PATTERN.finditer(match.source)]
    blocks = Indel.editops(list(map(_generalize, stored_words)), list(map(_generalize, words))).as_matching_blocks()
    aligned_indices = {block.a + offset: block.b + offset for block in blocks for offset in range(block.size)}

    replacements: defaultdict[str, deque[str]] = defaultdict(deque)
    shared_spans, removed_words = [], []
    for stored_index, stored_word in enumerate(stored_words):
        index = aligned_indices.get(stored_index)
        is_placeholder = stored_word in PLACEHOLDER_TOKENS
        if index is not None:
            replacements[stored_word].append(words[index])
            if is_placeholder or words[index] == stored_word:
                shared_spans.append(word_matches[index].span())
        elif is_placeholder:
            replacements[stored_word].append(_DELETED)
        else:
            replacements[stored_word].append(stored_word)
            removed_words.append(stored_word)

    def replace_variable(variable: regex.Match[str]) -> str:
        remaining_words = replacements[variable[0]]
        return remaining_words.popleft() if remaining_words else variable[0]

    target = _remove_deleted_tokens(_VARIABLE.sub(replace_variable, match.target))
    return RepairedMatch(target, shared_spans, removed_words)


def split_without_placeholders(masked_text: str) -> list[str]:
    """Return the words and punctuation marks."""
    return [match[0] for match in TOKEN_PATTERN.finditer(masked_text) if match[0] not in PLACEHOLDER_TOKENS]


def remove_placeholder_tokens(masked_text: str) -> str:
    return _remove_deleted_tokens(PLACEHOLDER_TOKEN_PATTERN.sub(_DELETED, masked_text))


def _remove_deleted_tokens(text: str) -> str:
    return normalize_spaces(_DELETED_BESIDE_PUNCTUATION.sub("", text).replace(_DELETED, ""))


def _generalize(word: str) -> str:
    """Make all placeholder tokens equal, and all numbers."""
    if word in PLACEHOLDER_TOKENS:
        return PLACEHOLDER_TOKENS[0]
    return "0" if word.isdecimal() else word
