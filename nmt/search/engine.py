"""The interface between the translator and a search: its inputs, its outputs and the engine protocol."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Protocol

import numpy as np
import torch

from nmt.model_metadata import DecodingConfig
from nmt.retrieval.context import Context
from nmt.retrieval.fuzzy_index import FuzzyMatch
from nmt.text import SentencePair
from nmt.text.letter_counts import count_letters
from nmt.text.placeholders import Placeholder, strip_outer_markup, unmask_placeholders
from nmt.tokenizers.base import Tokenizer

MIN_LONG_TOKEN_LETTERS = 4
"""Shorter tokens are mostly function words and affixes, which a translation may repeat freely."""


@dataclass(frozen=True)
class TranslatorInput:
    """One preprocessed sentence."""

    id: int
    """Unique within a request."""
    text: str
    """The sentence with placeholder tokens."""
    placeholders: Sequence[Placeholder]
    tokens: tuple[str, ...]
    """Empty if the sentence needs no translation."""
    max_length: int
    """The maximum number of target tokens, including EOS."""
    context: Context = field(default_factory=Context)
    """What the encoder reads after `tokens`. It is excluded from alignments and from UNK replacement."""
    original_source: str | None = None
    """The unmasked sentence before truecasing, if that changed it."""
    is_uppercase: bool = False
    """Whether the source was in capitals, so that its translation must be."""
    match: FuzzyMatch | None = None
    """The near match that the translation is based on."""
    has_approved_wording: bool = False
    """Whether the source of `match` differs only in its tags, so that its words are used verbatim."""
    exact_match: str | None = None
    """The memory's translation, without placeholder tokens. Such a sentence has no `tokens`."""

    @cached_property
    def visible_text(self) -> str:
        """The part of `text` that the model translates: all but the markup around it."""
        return strip_outer_markup(self.text, self.placeholders)

    @property
    def unmasked_source(self) -> str:
        return self.original_source or unmask_placeholders(self.text, self.placeholders)

    @property
    def encoder_length(self) -> int:
        return len(self.tokens) + len(self.context.tokens) + 1  # With EOS.

    @cached_property
    def letter_count(self) -> int:
        return count_letters("".join(self.tokens))

    @cached_property
    def max_long_token_count(self) -> int:
        """The number of occurrences of the most frequent long token, and at least 1."""
        long_tokens = (token.casefold() for token in self.tokens if count_letters(token) >= MIN_LONG_TOKEN_LETTERS)
        return max(Counter(long_tokens).values(), default=1)


@dataclass(frozen=True)
class AttentionRecord:
    """The tokens of a hypothesis, and their attention."""

    source_tokens: Sequence[str]
    target_tokens: Sequence[str]
    is_character_decoded: Sequence[bool]
    """For each target token, whether the character decoder generated it."""
    weights: np.ndarray  # (target_length, source_length)


@dataclass(frozen=True)
class SentenceHypothesis:
    """A detokenized translation of one sentence, with placeholder tokens."""

    text: str
    log_probability: float = 0.0
    length: int = 0
    """In tokens, including EOS. It is 0 if the model did not produce the text."""
    attention_record: AttentionRecord | None = field(default=None, compare=False)
    warnings: tuple[str, ...] = ()

    def add_warnings(self, *warnings: str) -> SentenceHypothesis:
        return replace(self, warnings=(*self.warnings, *warnings))


type NBestLists = dict[int, list[SentenceHypothesis]]
"""The hypotheses for each input id, the best first. An input without tokens has no entry."""


@dataclass
class SearchRequest:
    """A group of inputs in a running search."""

    pending_count: int = 0
    n_best_lists: NBestLists = field(default_factory=dict)

    @property
    def is_finished(self) -> bool:
        return self.pending_count == 0


class Batcher(Protocol):
    """A running search that accepts new inputs between steps."""

    def submit(self, inputs: Iterable[TranslatorInput]) -> SearchRequest: ...

    def step(self) -> None:
        """Advance the search. At least one request must be unfinished."""


class InferenceEngine(Protocol):
    device: torch.device
    tokenizer: Tokenizer
    decoding_config: DecodingConfig

    def search(self, inputs: Iterable[TranslatorInput], n_best: int = 1) -> NBestLists: ...

    def create_batcher(self, n_best: int = 1) -> Batcher: ...

    def score_pairs(
        self, pairs: Sequence[SentencePair], contexts: Sequence[Context] | None = None
    ) -> list[SentenceHypothesis]:
        """Return each pair's target with the log-probability that the search would give it."""
