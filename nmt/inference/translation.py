"""A translation, and its word alignments."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from functools import cached_property
from typing import Any, Self

import numpy as np

from nmt.formats.quality import EXACT_MATCH, MatchType, Quality, combine_qualities
from nmt.search.engine import SentenceHypothesis
from nmt.text.normalization import normalize_text
from nmt.text.placeholder_patterns import MAX_WORD_LENGTH
from nmt.text.placeholders import PLACEHOLDER_TOKENS, mask_placeholders
from nmt.text.pretokenizer import JOINER, get_token_pattern
from nmt.tokenizers.sentencepiece_model import SPACE_SYMBOL

_JSON_FIELDS = (
    "text",
    "score",
    "source_words",
    "words",
    "alignments",
    "spelt",
    "match",
    "match_percentage",
    "confidence",
    "warnings",
)


@dataclass(frozen=True)
class SentenceTranslation:
    """One sentence of a translation, with its placeholders restored."""

    source: str
    text: str
    hypothesis: SentenceHypothesis
    source_letter_marks: str = ""
    target_letter_marks: str = ""
    quality: Quality | None = None
    """None if the sentence has nothing to translate."""

    @cached_property
    def source_words(self) -> list[str]:
        return _split_words(self.source, self.source_letter_marks)

    @cached_property
    def words(self) -> list[str]:
        return _split_words(self.text, self.target_letter_marks)

    @property
    def alignments(self) -> dict[int, int]:
        """The index of each word's most attended source word. A placeholder aligns to its copy in the source."""
        alignments = _align_identical_words(self.source_words, self.words)
        alignments |= {index: int(weights.argmax()) for index, weights in self._word_attention.items()}
        return dict(sorted(alignments.items()))

    @property
    def attention(self) -> np.ndarray:
        """(word_count, source_word_count) weights."""
        attention = np.zeros((len(self.words), len(self.source_words)), dtype=np.float32)
        for index, source_index in self.alignments.items():
            attention[index, source_index] = 1
        for index, weights in self._word_attention.items():
            attention[index] = weights
        return attention

    @property
    def character_decoded_indices(self) -> list[int]:
        record = self.hypothesis.attention_record
        return np.flatnonzero(self._word_token_matrix @ record.is_character_decoded).tolist() if record else []

    @cached_property
    def _word_attention(self) -> dict[int, np.ndarray]:
        """The attention of the words that the model produced. These are few, however long a placeholder is."""
        record = self.hypothesis.attention_record
        if record is None:
            return {}
        word_indices = np.flatnonzero(self._word_token_matrix.any(axis=1))
        target_matrix = self._word_token_matrix[word_indices]
        source_matrix = _build_word_token_matrix(self.source_words, record.source_tokens)
        attention = target_matrix @ record.weights @ source_matrix.T / target_matrix.sum(axis=1, keepdims=True)
        return {index: row for index, row in zip(word_indices.tolist(), attention, strict=True) if row.any()}

    @cached_property
    def _word_token_matrix(self) -> np.ndarray:
        record = self.hypothesis.attention_record
        return _build_word_token_matrix(self.words, record.target_tokens if record else [])


@dataclass(frozen=True)
class Translation:
    text: str
    score: float
    """The log-probability per token, or 0 if the model produced none of the text."""
    sentences: Sequence[SentenceTranslation] = field(default=(), repr=False, compare=False)

    @classmethod
    def from_sentences(cls, text: str, sentences: Sequence[SentenceTranslation]) -> Self:
        log_probability = sum(sentence.hypothesis.log_probability for sentence in sentences)
        token_count = sum(sentence.hypothesis.length for sentence in sentences)
        return cls(text, log_probability / max(1, token_count), sentences)

    @classmethod
    def from_memory(cls, source: str, text: str, quality: Quality = EXACT_MATCH) -> Self:
        return cls.from_sentences(text, [SentenceTranslation(source, text, SentenceHypothesis(text), quality=quality)])

    @cached_property
    def quality(self) -> Quality:
        weights = [max(1, len(sentence.source)) for sentence in self.sentences if sentence.quality]
        return combine_qualities([sentence.quality for sentence in self.sentences if sentence.quality], weights)

    @property
    def match(self) -> MatchType:
        return self.quality.match

    @property
    def match_percentage(self) -> int:
        return self.quality.match_percentage

    @property
    def confidence(self) -> float:
        return self.quality.confidence

    @property
    def warnings(self) -> list[str]:
        return list(self.quality.warnings)

    @property
    def source_words(self) -> list[str]:
        """The words and punctuation of the source. A placeholder or a tag is one word."""
        return [word for sentence in self.sentences for word in sentence.source_words]

    @property
    def words(self) -> list[str]:
        return [word for sentence in self.sentences for word in sentence.words]

    @property
    def alignments(self) -> list[tuple[int, int]]:
        """Pairs of indices into `source_words` and `words`: each word with its most attended source word."""
        return [
            (source_offset + source_index, target_offset + target_index)
            for sentence, source_offset, target_offset in self._iter_sentence_offsets()
            for target_index, source_index in sentence.alignments.items()
        ]

    @property
    def attention(self) -> np.ndarray:
        """(word_count, source_word_count) weights."""
        attention = np.zeros((len(self.words), len(self.source_words)), dtype=np.float32)
        for sentence, source_offset, target_offset in self._iter_sentence_offsets():
            rows = slice(target_offset, target_offset + len(sentence.words))
            columns = slice(source_offset, source_offset + len(sentence.source_words))
            attention[rows, columns] = sentence.attention
        return attention

    @property
    def spelt(self) -> list[int]:
        """The indices into `words` of those that the character decoder generated."""
        return [
            target_offset + index
            for sentence, _, target_offset in self._iter_sentence_offsets()
            for index in sentence.character_decoded_indices
        ]

    def as_dict(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _JSON_FIELDS}

    def _iter_sentence_offsets(self) -> Iterator[tuple[SentenceTranslation, int, int]]:
        """Yield each sentence with the indices of its first source word and its first target word."""
        source_offset = target_offset = 0
        for sentence in self.sentences:
            yield sentence, source_offset, target_offset
            source_offset += len(sentence.source_words)
            target_offset += len(sentence.words)


def _split_words(text: str, letter_marks: str) -> list[str]:
    """Split `text` into words, punctuation and whole placeholders."""
    masked_text, placeholders = mask_placeholders(normalize_text(text))
    remaining_placeholders = iter(placeholders)
    words = []
    for match in get_token_pattern(letter_marks).finditer(masked_text):
        word = match[0]
        if word[0] in PLACEHOLDER_TOKENS:  # Combining marks may follow it.
            word = next(remaining_placeholders).text + word[1:]
        words.append(word)
    return words


def _align_identical_words(source_words: Sequence[str], words: Sequence[str]) -> dict[int, int]:
    """Align the n-th occurrence of a word with its n-th occurrence in the source, or else with the last one."""
    source_indices: dict[str, deque[int]] = {}
    for source_index, word in enumerate(source_words):
        source_indices.setdefault(word, deque()).append(source_index)
    alignments = {}
    for index, word in enumerate(words):
        if candidates := source_indices.get(word):
            alignments[index] = candidates.popleft() if len(candidates) > 1 else candidates[0]
    return alignments


def _build_word_token_matrix(words: Sequence[str], tokens: Sequence[str]) -> np.ndarray:
    """Return a (word_count, token_count) matrix with 1 where a token is part of a word. Placeholders have no tokens."""
    token_texts = [token.replace(JOINER, "").replace(SPACE_SYMBOL, "").casefold() for token in tokens]
    word_texts = [word.casefold() if len(word) <= MAX_WORD_LENGTH else "" for word in words]
    word_characters, token_characters = "".join(word_texts), "".join(token_texts)
    word_indices = np.repeat(np.arange(len(words)), list(map(len, word_texts)))
    token_indices = np.repeat(np.arange(len(tokens)), list(map(len, token_texts)))
    matching_blocks: Sequence[tuple[int, int, int]] = [(0, 0, len(word_characters))]
    if word_characters != token_characters:
        matching_blocks = SequenceMatcher(None, word_characters, token_characters, False).get_matching_blocks()

    shared_counts = np.zeros((len(words), len(tokens)), dtype=np.float32)
    for word_offset, token_offset, size in matching_blocks:
        cells = word_indices[word_offset : word_offset + size], token_indices[token_offset : token_offset + size]
        np.add.at(shared_counts, cells, 1)
    is_fully_matched = shared_counts.sum(axis=1) == [len(word.casefold()) for word in words]
    return (shared_counts * is_fully_matched[:, None]).clip(max=1)
