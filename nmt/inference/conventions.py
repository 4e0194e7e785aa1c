"""How a model's two languages are written: the built-in rules, with what training learned from the corpus."""

from collections.abc import Mapping, Set
from dataclasses import dataclass
from typing import Self

from nmt.model_io import ModelBundle
from nmt.text.abbreviations import SentenceLexicon, build_lexicon, infer_sentence_starters
from nmt.tokenizers.base import Tokenizer
from nmt.tokenizers.sentencepiece_model import SPACE_SYMBOL

_MAX_ACRONYM_LENGTH = 3
_FUNCTION_WORD_COUNT = 20


@dataclass(frozen=True)
class WritingConventions:
    source_lexicon: SentenceLexicon
    target_lexicon: SentenceLexicon
    source_letter_marks: str
    target_letter_marks: str
    reduplicated_words: Set[str]
    capitalizes_sentences: bool
    space_contexts: Mapping[str, str]
    short_source_words: Set[str]
    """The source tokens that are as short as an acronym, in capitals. A character model has none."""

    @classmethod
    def from_bundle(cls, bundle: ModelBundle) -> Self:
        statistics, tokenizer = bundle.corpus_statistics, bundle.tokenizer
        source_words = _list_source_words(tokenizer)
        sentence_starters = statistics.sentence_starters or infer_sentence_starters(source_words)
        short_words = (word.upper() for word in source_words if _is_short_word(word))
        return cls(
            source_lexicon=build_lexicon(bundle.languages.source, statistics.source_abbreviations, sentence_starters),
            target_lexicon=build_lexicon(bundle.languages.target, statistics.target_abbreviations),
            source_letter_marks=tokenizer.source_letter_marks,
            target_letter_marks=tokenizer.target_letter_marks,
            reduplicated_words=frozenset(statistics.reduplicated_words),
            capitalizes_sentences=statistics.capitalizes_sentences,
            space_contexts=statistics.space_contexts,
            short_source_words=frozenset(short_words),
        )

    def is_unknown_acronym(self, text: str) -> bool:
        """Return whether `text` is a few capitals, such as "OK", that the vocabulary lacks as a word."""
        is_acronym = 1 < len(text) <= _MAX_ACRONYM_LENGTH and text.isascii() and text.isalpha() and text.isupper()
        return is_acronym and bool(self.short_source_words) and text not in self.short_source_words


def list_function_words(tokenizer: Tokenizer) -> list[str]:
    """Return the most frequent source words."""
    words = [word for word in _list_source_words(tokenizer) if word.isalpha() and not word.istitle()]
    return words[:_FUNCTION_WORD_COUNT]


def _is_short_word(token: str) -> bool:
    """Most tokens of two lowercase letters are subword prefixes rather than words, so those do not count."""
    return len(token) == _MAX_ACRONYM_LENGTH or (len(token) == 2 and token[0].isupper())


def _list_source_words(tokenizer: Tokenizer) -> list[str]:
    """Return the source tokens that start a word, in the order of their ids, which approximates their frequency."""
    tokens = tokenizer.source_vocabulary.regular_tokens
    if tokenizer.source_vocabulary is tokenizer.target_vocabulary:
        return [token[1:] for token in tokens if token.startswith(SPACE_SYMBOL)]
    return tokens
