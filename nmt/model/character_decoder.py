"""Character decoders, which generate out-of-vocabulary target words (Luong & Manning 2016)."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from nmt.batch import HybridSourceBatch, pad_and_concatenate
from nmt.model.character_encoders import CHARACTER_EMBEDDING_SIZE
from nmt.model.layers import LSTM, LSTMState
from nmt.ops.autocast import bmm_fp32
from nmt.tokenizers.vocabulary import EOS_ID

EPSILON = 1e-12
"""Keeps the logarithm of a probability finite."""
MAX_COPY_CHARACTERS = 64
"""The pointer attends to this many source characters, from the words with the highest word-level attention."""


@dataclass(frozen=True)
class SourceCharacters:
    """Each source sentence as a character sequence."""

    ids: Tensor  # (batch_size, character_count)
    keys: Tensor  # (batch_size, character_count, key_size)
    token_positions: Tensor  # (batch_size, character_count) the position of each character's word
    padding_mask: Tensor  # (batch_size, character_count)

    def index_select(self, sentence_indices: Tensor) -> SourceCharacters:
        return SourceCharacters(*(tensor.index_select(0, sentence_indices) for tensor in vars(self).values()))

    def concatenate(self, other: SourceCharacters) -> SourceCharacters:
        length = max(int((~self.padding_mask).sum(dim=1).max()), other.padding_mask.size(1))
        return SourceCharacters(
            ids=pad_and_concatenate([self.ids, other.ids], length, dim=1),
            keys=pad_and_concatenate([self.keys, other.keys], length, dim=1),
            token_positions=pad_and_concatenate([self.token_positions, other.token_positions], length, dim=1),
            padding_mask=pad_and_concatenate(
                [self.padding_mask, other.padding_mask], length, dim=1, padding_value=True
            ),
        )


@dataclass(frozen=True)
class CharacterDecoderContext:
    """What the character decoder is conditioned on, for each word to generate."""

    initial_hidden: Tensor  # (word_count, hidden_size)

    def index_select(self, word_indices: Tensor) -> CharacterDecoderContext:
        return type(self)(*(tensor.index_select(0, word_indices) for tensor in vars(self).values()))

    def split(self, word_counts: list[int]) -> list[CharacterDecoderContext]:
        chunks_by_field = [tensor.split(word_counts) for tensor in vars(self).values()]
        return [type(self)(*fields) for fields in zip(*chunks_by_field, strict=True)]


@dataclass(frozen=True)
class PointerContext(CharacterDecoderContext):
    """Adds the source characters that each word can copy."""

    copy_ids: Tensor  # (word_count, copy_count)
    copy_keys: Tensor  # (word_count, copy_count, key_size)
    copy_log_prior: Tensor  # (word_count, copy_count) the log of the word-level attention


class CharacterDecoder(nn.Module):
    """As published: an LSTM whose first layer is initialized from the word-level decoder's features."""

    def __init__(
        self, character_count: int, feature_size: int, hidden_size: int, layer_count: int, extra_input_size: int = 0
    ) -> None:
        super().__init__()
        self.init_projection = nn.Linear(feature_size, hidden_size)
        self.embedding = nn.Embedding(character_count, CHARACTER_EMBEDDING_SIZE)
        self.lstm = LSTM(CHARACTER_EMBEDDING_SIZE + extra_input_size, hidden_size, layer_count)
        self.output_projection = nn.Linear(hidden_size, character_count)

    def encode_source(self, source: HybridSourceBatch, character_states: Tensor) -> SourceCharacters | None:
        """Precompute what `build_context` needs from the character encoder's states."""
        return None

    def build_context(
        self, features: Tensor, attention: Tensor, sentence_indices: Tensor, source: SourceCharacters | None
    ) -> CharacterDecoderContext:
        """Build the context from the word-level decoder's `features` and `attention` at each word to generate."""
        return CharacterDecoderContext(self.init_projection(features).tanh())

    def init_state(self, context: CharacterDecoderContext) -> LSTMState:
        hidden = context.initial_hidden[:, None]
        return [hidden] + [torch.zeros_like(hidden)] * (2 * self.lstm.num_layers - 1)

    def forward(
        self, previous_ids: Tensor, context: CharacterDecoderContext, state: LSTMState
    ) -> tuple[Tensor, LSTMState]:
        """Map (row_count, length) preceding characters to (row_count, length, character_count) probabilities."""
        hidden, state = self.lstm(self.embedding(previous_ids), state)
        return self.output_projection(hidden).float().softmax(dim=-1), state


class PointerGeneratorDecoder(CharacterDecoder):
    """A pointer-generator: each character is either generated or copied from the source.

    The initial hidden state is also an input at every step.
    """

    def __init__(self, character_count: int, feature_size: int, hidden_size: int, layer_count: int) -> None:
        super().__init__(character_count, feature_size, hidden_size, layer_count, extra_input_size=hidden_size)
        self.key = nn.Linear(hidden_size, CHARACTER_EMBEDDING_SIZE)
        self.query = nn.Linear(hidden_size, CHARACTER_EMBEDDING_SIZE)
        self.context_projection = nn.Linear(2 * hidden_size + CHARACTER_EMBEDDING_SIZE, hidden_size)
        self.copy_gate = nn.Linear(hidden_size, 1)
        # Both keys and queries include the embedding of the preceding character. So from the first update on, and for
        # rare characters too, the pointer favors the source character that follows the one just generated.
        self.previous_character_embedding = nn.Embedding(character_count, CHARACTER_EMBEDDING_SIZE)
        nn.init.normal_(self.previous_character_embedding.weight, std=0.7)

    def encode_source(self, source: HybridSourceBatch, character_states: Tensor) -> SourceCharacters:
        state_keys = F.embedding(source.character_indices, self.key(character_states).float().flatten(0, 1))
        return SourceCharacters(
            ids=source.character_ids,
            keys=state_keys + self.previous_character_embedding(shift_right(source.character_ids)),
            token_positions=source.character_token_positions,
            padding_mask=source.character_padding_mask,
        )

    def build_context(
        self, features: Tensor, attention: Tensor, sentence_indices: Tensor, source: SourceCharacters | None
    ) -> PointerContext:
        assert source is not None
        log_prior = (attention.float() + EPSILON).log().gather(1, source.token_positions[sentence_indices])
        log_prior = log_prior.masked_fill(source.padding_mask[sentence_indices], -torch.inf)
        # Limiting the characters keeps the cost of a word independent of the length of its sentence.
        copy_indices = log_prior.detach().argsort(dim=1, descending=True, stable=True)[:, :MAX_COPY_CHARACTERS]
        flat_indices = copy_indices + log_prior.size(1) * sentence_indices[:, None]
        return PointerContext(
            copy_ids=source.ids.flatten()[flat_indices],
            copy_keys=F.embedding(flat_indices, source.keys.flatten(0, 1)),
            initial_hidden=self.init_projection(features).tanh(),
            copy_log_prior=log_prior.gather(1, copy_indices),
        )

    def forward(
        self, previous_ids: Tensor, context: CharacterDecoderContext, state: LSTMState
    ) -> tuple[Tensor, LSTMState]:
        assert isinstance(context, PointerContext)
        word_context = context.initial_hidden[:, None].expand(-1, previous_ids.size(1), -1)
        embeddings = self.embedding(previous_ids).to(word_context.dtype)
        hidden, state = self.lstm(torch.cat([embeddings, word_context], dim=-1), state)

        queries = self.query(hidden) + self.previous_character_embedding(previous_ids)
        queries = (queries * CHARACTER_EMBEDDING_SIZE**-0.5).float()
        pointer = (bmm_fp32(queries, context.copy_keys.mT) + context.copy_log_prior[:, None]).softmax(dim=-1)
        pointer_context = bmm_fp32(pointer, context.copy_keys).to(word_context.dtype)
        outputs = hidden + self.context_projection(torch.cat([hidden, word_context, pointer_context], dim=-1)).tanh()

        copy_probability = self.copy_gate(outputs).float().sigmoid()
        generated = (1 - copy_probability) * self.output_projection(outputs).float().softmax(dim=-1)
        copy_ids = context.copy_ids[:, None].expand_as(pointer)
        return generated.scatter_add(2, copy_ids, copy_probability * pointer), state


def shift_right(character_ids: Tensor) -> Tensor:
    """Return the character before each one of (row_count, length). EOS also marks the start of a word."""
    return F.pad(character_ids[:, :-1], (1, 0), value=EOS_ID)
