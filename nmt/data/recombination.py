"""Data augmentation for a small corpus: new pairs from the words and sentences of the real ones.

A model that has seen only a few thousand pairs recalls sentences instead of translating words, so it drops what is
unfamiliar and stops at the length that it knows. Each recombined pair counters that in three ways:

- It concatenates several pairs, so it is long and cannot be predicted from its start.
- Some aligned words are replaced by other aligned words (Sánchez-Cartagena et al. 2021), which rehearses rare ones.
- Some are replaced on both sides by one invented word, which teaches the model to copy a name that it does not know.
"""

import random
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
import regex

from nmt.config.schema import LanguagePair
from nmt.data.content_words import is_content_word, select_links, select_translated_words
from nmt.text import SentencePair
from nmt.text.casing import capitalize_sentence, to_language_lowercase
from nmt.text.placeholders import count_placeholder_tokens
from nmt.text.pretokenizer import extract_words, is_unspaced, join_words, split_words
from nmt.tokenizers.base import Tokenizer
from nmt.tokenizers.word_alignment import Alignment, align_words

MIN_PAIR_COUNT = 1000
"""Fewer pairs give too few correct alignments."""
_FADE_OUT_PAIR_COUNTS = 15_000, 28_000
_EXCESS_UNSEEN_RATES = 0.015, 0.045
"""Recombination fades in between these. For text like the corpus, it lowers the scores."""
_SEGMENT_COUNTS = 2, 2, 3
"""The number of pairs to concatenate is drawn from these."""
_SUBSTITUTION_PROBABILITY = 0.25
_MAX_COPY_PROBABILITY = 0.05
_COPY_PROBABILITY_PER_COPY_RATE = 0.8
_CAPITALIZATION_PROBABILITY = 0.6
_STEM_LENGTH = 5
_CLOSING_SENTENCE_MARK = regex.compile(r"\s?[\p{Terminal_Punctuation}…]\s?")
_OPENING_SENTENCE_MARK = regex.compile(r"\s?[¿¡]\s?")


def get_size_factor(pair_count: int) -> float:
    """Return 1 for a small corpus, falling to 0 for one that needs no recombination."""
    return float(np.interp(pair_count, _FADE_OUT_PAIR_COUNTS, (1, 0))) if pair_count >= MIN_PAIR_COUNT else 0.0


def compute_domain_factor(masked_pairs: Sequence[SentencePair], masked_dev_pairs: Sequence[SentencePair]) -> float:
    """Return 0 to 1, by how many more of the dev set's source words are unseen than in text like the corpus."""
    word_counts, dev_word_counts = _count_source_words(masked_pairs), _count_source_words(masked_dev_pairs)
    # The Good-Turing estimate: a new word is as probable as the words that occur once.
    expected_rate = sum(count == 1 for count in word_counts.values()) / max(1, word_counts.total())
    unseen_count = sum(count for word, count in dev_word_counts.items() if word not in word_counts)
    return float(
        np.interp(unseen_count / max(1, dev_word_counts.total()) - expected_rate, _EXCESS_UNSEEN_RATES, (0, 1))
    )


def _count_source_words(pairs: Sequence[SentencePair]) -> Counter[str]:
    word_counts: Counter[str] = Counter()
    for source, target in pairs:
        word_counts.update(select_translated_words(extract_words(source.casefold()), extract_words(target.casefold())))
    return word_counts


def choose_copy_probability(masked_pairs: Sequence[SentencePair], masked_dev_pairs: Sequence[SentencePair]) -> float:
    """Teach copying only as far as the dev set's references copy more than the training targets."""
    excess_rate = max(0.0, compute_copy_rate(masked_dev_pairs) - compute_copy_rate(masked_pairs))
    return min(_MAX_COPY_PROBABILITY, _COPY_PROBABILITY_PER_COPY_RATE * excess_rate)


def compute_copy_rate(pairs: Iterable[SentencePair]) -> float:
    """Return the fraction of the targets' content words that are in their source."""
    copied_count = word_count = 0
    for source, target in pairs:
        source_words = set(extract_words(source.casefold()))
        words = list(filter(_is_replaceable, extract_words(target.casefold())))
        copied_count += sum(word in source_words for word in words)
        word_count += len(words)
    return copied_count / max(1, word_count)


def recombine_pairs(
    masked_pairs: Sequence[SentencePair],
    ratio: float,
    copy_probability: float,
    languages: LanguagePair,
    tokenizer: Tokenizer,
) -> list[SentencePair]:
    """Return pairs with `ratio` times as many target words as those of `masked_pairs` without placeholders."""
    pairs = [pair for pair in masked_pairs if not count_placeholder_tokens(pair[0])]
    if not pairs:
        return []
    sources = _Side([source for source, _ in pairs], languages.source, tokenizer.source_letter_marks)
    targets = _Side([target for _, target in pairs], languages.target, tokenizer.target_letter_marks)
    recombiner = _Recombiner(sources, targets, copy_probability)
    remaining_word_count = ratio * sum(map(len, targets.sentences))
    recombined_pairs = []
    while remaining_word_count > 0:
        pair, word_count = recombiner.sample_pair()
        recombined_pairs.append(pair)
        remaining_word_count -= word_count
    return recombined_pairs


class _Side:
    """The sentences of one language as words, each in the casing that it would have inside another sentence."""

    def __init__(self, texts: Sequence[str], language: str, letter_marks: str) -> None:
        self.language = language
        self.sentences = [split_words(text, letter_marks) for text in texts]
        self.is_capitalized = [False] * len(texts)
        word_counts = Counter(word for words in self.sentences for word in words)
        for index, words in enumerate(self.sentences):
            position = _find_first_word(words)
            first_word = words[position]
            lowercase_word = to_language_lowercase(first_word, language)
            self.is_capitalized[index] = first_word[0].isupper()
            is_name = word_counts[first_word] > 2 and not word_counts[lowercase_word]
            is_acronym = any(map(str.isupper, first_word[1:]))
            words[position] = first_word if is_name or is_acronym else lowercase_word

    def get_stems(self) -> list[list[str]]:
        """Inflected forms are too rare to align, so their prefixes are aligned instead."""
        return [[word.casefold()[:_STEM_LENGTH] for word in words] for words in self.sentences]

    def concatenate(self, segments: Sequence[list[str]], first_index: int) -> str:
        """Join `segments` into one sentence, which starts in the casing of the sentence at `first_index`."""
        words: list[str] = []
        for segment in segments:
            while words and _CLOSING_SENTENCE_MARK.fullmatch(words[-1]):
                words.pop()
            words += segment
        words = [word for word in words if not _OPENING_SENTENCE_MARK.fullmatch(word)] or words
        if self.is_capitalized[first_index]:
            position = _find_first_word(words)
            words[position] = capitalize_sentence(words[position], self.language)
        return join_words(words)


class _Recombiner:
    def __init__(self, sources: _Side, targets: _Side, copy_probability: float) -> None:
        self._copy_probability = copy_probability
        self._sources = sources
        self._targets = targets
        self._rng = random.Random(0)
        self._alignments: list[Alignment] = []
        lexicon: set[tuple[str, str]] = set()
        alignments = align_words(sources.get_stems(), targets.get_stems())
        for source, target, alignment in zip(sources.sentences, targets.sentences, alignments, strict=True):
            links = select_links(source, target, alignment, _is_replaceable)
            self._alignments.append(links)
            lexicon.update((source[i], target[j]) for i, j in links)
        self._lexicon = sorted(lexicon)

    def sample_pair(self) -> tuple[SentencePair, int]:
        """Return a recombined pair, and the number of target words that it was made from."""
        indices = self._rng.choices(range(len(self._alignments)), k=self._rng.choice(_SEGMENT_COUNTS))
        source_segments, target_segments = zip(*map(self._substitute_words, indices), strict=True)
        source = self._sources.concatenate(source_segments, indices[0])
        target = self._targets.concatenate(target_segments, indices[0])
        return (source, target), sum(map(len, target_segments))

    def _substitute_words(self, index: int) -> tuple[list[str], list[str]]:
        source, target = self._sources.sentences[index].copy(), self._targets.sentences[index].copy()
        for source_position, target_position in self._alignments[index]:
            draw = self._rng.random()
            if draw < self._copy_probability:
                source[source_position] = target[target_position] = self._invent_word()
            elif draw < self._copy_probability + _SUBSTITUTION_PROBABILITY:
                source[source_position], target[target_position] = self._rng.choice(self._lexicon)
        return source, target

    def _invent_word(self) -> str:
        """Splice the start of one source word with the end of another."""
        (first_word, _), (second_word, _) = self._rng.choices(self._lexicon, k=2)
        prefix = first_word[: self._rng.randrange(2, len(first_word))]
        suffix = second_word[self._rng.randrange(1, len(second_word) - 1) :]
        word = to_language_lowercase(prefix + suffix, self._sources.language)
        is_capitalized = self._rng.random() < _CAPITALIZATION_PROBABILITY
        return capitalize_sentence(word, self._sources.language) if is_capitalized else word


def _find_first_word(tokens: Sequence[str]) -> int:
    """Return the position of the first token that is not punctuation."""
    return next((position for position, token in enumerate(tokens) if any(map(str.isalnum, token))), 0)


def _is_replaceable(token: str) -> bool:
    """In a script without spaces, a token is only a part of a word."""
    return is_content_word(token) and not is_unspaced(token[0])
