"""The source embeddings of a translation model as word vectors."""

from collections.abc import Sequence
from itertools import batched
from pathlib import Path

import numpy as np
import torch

from nmt.batch import PaddedSentences, collate_tokens
from nmt.device import select_device
from nmt.formats.word_vectors import WordVectors
from nmt.model_io import load_model
from nmt.text.placeholder_patterns import MAX_WORD_LENGTH
from nmt.text.pretokenizer import is_word
from nmt.tokenizers.vocabulary import SPECIAL_TOKEN_COUNT, UNK_ID

_BATCH_SIZE = 1024


class TranslatorVectors(WordVectors):
    """A word's vector is the mean of its token embeddings. `word_to_index` has the words that are single tokens."""

    def __init__(self, model_directory: Path) -> None:
        bundle = load_model(model_directory, select_device("cpu"))
        self._tokenizer = bundle.tokenizer
        self._model = bundle.model
        words = []
        for token in self._tokenizer.source_vocabulary.regular_tokens:
            word = self._tokenizer.detokenize([token])
            if self._tokenizer.tokenize(word) == [token] and is_word(word):
                words.append(word)
        self.word_to_index = {word: index for index, word in enumerate(words)}

    def get_vectors(self, words: Sequence[str]) -> np.ndarray:
        return np.concatenate([self._embed_words(batch) for batch in batched(words, _BATCH_SIZE, strict=False)])

    @torch.inference_mode()
    def _embed_words(self, words: Sequence[str]) -> np.ndarray:
        """Return (word_count, embedding_size) vectors."""
        dataset = self._tokenizer.encode_sources(word[:MAX_WORD_LENGTH] for word in words)
        sentences = PaddedSentences.from_dataset(dataset, np.arange(len(words)))
        character_vocabulary = self._tokenizer.character_vocabulary
        tokens = collate_tokens(sentences, character_vocabulary, self._model.device)
        token_mask = sentences.ids >= SPECIAL_TOKEN_COUNT
        if not character_vocabulary:  # Without a character encoder, an unknown token has no embedding of its own.
            token_mask &= tokens.ids.numpy() != UNK_ID
        embeddings = self._model.embed_source(tokens).numpy() * token_mask[..., None]
        return embeddings.sum(axis=1) / np.maximum(1, token_mask.sum(axis=1, keepdims=True))
