"""Tokenized sentences as one flat array of token ids."""

from array import array
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from nmt.tokenizers.vocabulary import EOS_ID, PAD_ID, ExtendedVocabulary, Vocabulary


@dataclass(frozen=True)
class IndexedDataset:
    """The concatenated token ids of many sentences, each terminated by EOS."""

    ids: np.ndarray
    """(token_count,) ids in `vocabulary`."""
    offsets: np.ndarray
    """(sentence_count,) index in `ids` of each sentence's first token."""
    lengths: np.ndarray
    """(sentence_count,) lengths, including EOS."""
    vocabulary: ExtendedVocabulary

    @classmethod
    def from_tokens(cls, sentences: Iterable[list[str]], vocabulary: Vocabulary) -> IndexedDataset:
        """Encode `sentences`. Out-of-vocabulary tokens get ids from `len(vocabulary)` on, rather than `UNK_ID`."""
        extended_vocabulary = ExtendedVocabulary(vocabulary)
        id_buffer = array("i")
        for tokens in sentences:
            id_buffer.extend(map(extended_vocabulary.add, tokens))
            id_buffer.append(EOS_ID)
        ids = np.array(id_buffer, dtype=np.int32)
        end_offsets = np.flatnonzero(ids == EOS_ID) + 1
        lengths = np.diff(end_offsets, prepend=0)
        return cls(ids, end_offsets - lengths, lengths, extended_vocabulary)

    def __len__(self) -> int:
        return len(self.lengths)

    def get_ids(self, sentence_index: int) -> np.ndarray:
        """Return the ids of one sentence, including EOS."""
        start = self.offsets[sentence_index]
        return self.ids[start : start + self.lengths[sentence_index]]

    def get_tokens(self, sentence_index: int) -> list[str]:
        """Return the tokens of one sentence, without EOS."""
        return [self.vocabulary[token_id] for token_id in self.get_ids(sentence_index)[:-1].tolist()]

    def get_padded_ids(self, sentence_indices: np.ndarray) -> np.ndarray:
        """Return the (len(sentence_indices), max_length) int64 ids of some sentences, padded with `PAD_ID`."""
        lengths = self.lengths[sentence_indices, None]
        positions = np.arange(lengths.max())
        # Padding positions may lie beyond the end of `ids`, hence the clipping.
        token_ids = self.ids.take(self.offsets[sentence_indices, None] + positions, mode="clip")
        return np.where(positions < lengths, token_ids, PAD_ID).astype(np.int64)
