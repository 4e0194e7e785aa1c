"""The reversible rewriting of text that training and inference share."""

from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass, field

import regex

from nmt.text import SentencePair
from nmt.text.pair_masking import mask_pair
from nmt.text.placeholder_patterns import DEFAULT_FINDER, MAX_WORD_LENGTH, PlaceholderFinder
from nmt.text.placeholder_restoration import restore_placeholders
from nmt.text.placeholder_syntaxes import escape_generated_specifiers
from nmt.text.placeholders import Placeholder, mask_placeholders
from nmt.text.pretokenizer import LETTER

_OVERLONG_WORD = regex.compile(rf"(?V1)(?<!{LETTER}){LETTER}{{{2 * MAX_WORD_LENGTH}}}")
"""Encoded data that is not masked because only the target has it. Each word of a batch is padded to its length."""


@dataclass(frozen=True)
class Transform:
    """Maps normalized text to what the model sees, in which placeholders are masked, and maps translations back.

    It must be applied to a text exactly once.
    """

    known_characters: Set[str] | None = None
    """The characters of the training sources. If they are given, words with other characters are masked too."""
    finder: PlaceholderFinder = DEFAULT_FINDER

    def apply(self, source: str, excluded_offsets: Set[int] = frozenset()) -> tuple[str, list[Placeholder]]:
        """Transform a source for translation. Words at `excluded_offsets` are not masked for unknown characters."""
        return mask_placeholders(source, self.known_characters, excluded_offsets, self.finder)

    def invert(self, translation: str, masked_source: str, placeholders: Sequence[Placeholder]) -> str:
        source_code = "".join(placeholder.text for placeholder in placeholders)
        translation = escape_generated_specifiers(translation, masked_source, source_code, self.finder.format_flags)
        return restore_placeholders(translation, masked_source, placeholders)

    def apply_for_training(self, pairs: Iterable[SentencePair]) -> list[SentencePair]:
        """Transform both sides of each pair consistently, and drop pairs with an empty side or an overlong word."""
        masked_pairs = (
            mask_pair(source, target, self.known_characters, finder=self.finder) for source, target in pairs
        )
        return [
            (source, target)
            for source, target in masked_pairs
            if source and target and not _OVERLONG_WORD.search(target)
        ]

    def apply_for_scoring(self, source: str, target: str) -> SentencePair:
        """Transform a pair into the form that a search would have produced."""
        return mask_pair(source, target, self.known_characters, for_scoring=True, finder=self.finder)


@dataclass(frozen=True)
class CachedTransform(Transform):
    """Transforms each distinct training pair once, although both a sample and the whole corpus include it."""

    _results: dict[SentencePair, list[SentencePair]] = field(default_factory=dict)

    def apply_for_training(self, pairs: Iterable[SentencePair]) -> list[SentencePair]:
        masked_pairs = []
        for pair in pairs:
            if pair not in self._results:
                self._results[pair] = super().apply_for_training([pair])
            masked_pairs += self._results[pair]
        return masked_pairs
