"""The hybrid model's handling of UNK: a beam search over characters inside each step of the search over words."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np
from torch import Tensor

from nmt.batch import PaddedSentences, collate_tokens, pad_indices, to_device
from nmt.model.character_decoder import CharacterDecoder, CharacterDecoderContext
from nmt.model.decoder import DecoderOutput
from nmt.model.hybrid import LuongManningModel
from nmt.model.layers import LSTMState, reorder_state
from nmt.search.beam_search import BeamConfig, BeamSearch, BeamState, Candidates
from nmt.search.candidates import select_top_candidates
from nmt.search.decode_step import TokenStepDecoder
from nmt.search.decoder_state import DecoderState, OutputVocabulary
from nmt.search.ensemble import InferenceModel, average_probabilities
from nmt.text.placeholder_patterns import MAX_WORD_LENGTH
from nmt.tokenizers.vocabulary import EOS_ID, UNK_ID, ExtendedVocabulary
from nmt.tokenizers.word import HybridTokenizer

CHARACTER_BEAM_SIZE = 3


@dataclass(frozen=True)
class CharacterDecoderState:
    """The state of a search over characters. Each list has one entry per member of the ensemble."""

    decoders: Sequence[CharacterDecoder]
    contexts: Sequence[CharacterDecoderContext]  # per row
    lstm_states: Sequence[LSTMState]  # per row
    word_indices: list[int]  # the word that each row generates

    @classmethod
    def from_contexts(
        cls, decoders: Sequence[CharacterDecoder], contexts: Sequence[CharacterDecoderContext]
    ) -> CharacterDecoderState:
        lstm_states = [decoder.init_state(context) for decoder, context in zip(decoders, contexts, strict=True)]
        return cls(decoders, contexts, lstm_states, list(range(len(contexts[0].initial_hidden))))

    def reorder(self, parent_rows: np.ndarray) -> CharacterDecoderState:
        row_indices = pad_indices(parent_rows, self.contexts[0].initial_hidden.device)
        word_indices = [self.word_indices[row] for row in parent_rows.tolist()]
        contexts = self.contexts
        if word_indices != self.word_indices:  # All rows of one word have the same context.
            contexts = [context.index_select(row_indices) for context in contexts]
        lstm_states = [reorder_state(lstm_state, row_indices) for lstm_state in self.lstm_states]
        return CharacterDecoderState(self.decoders, contexts, lstm_states, word_indices)


def decode_character_step(state: CharacterDecoderState, beam: BeamState) -> tuple[Candidates, CharacterDecoderState]:
    # EOS replaces the initial PAD, since it also marks the start of a word.
    previous_ids = np.maximum(beam.last_token_ids, EOS_ID)
    decoder_input = pad_indices(previous_ids, state.contexts[0].initial_hidden.device).unsqueeze(1)
    distributions, lstm_states = [], []
    for decoder, context, lstm_state in zip(state.decoders, state.contexts, state.lstm_states, strict=True):
        distribution, next_lstm_state = decoder(decoder_input, context, lstm_state)
        distributions.append(distribution.squeeze(1))
        lstm_states.append(next_lstm_state)
    probabilities = average_probabilities(distributions)
    candidates = select_top_candidates(probabilities, beam.last_token_ids, beam.config.beam_size, allow_unknown=False)
    return candidates, CharacterDecoderState(state.decoders, state.contexts, lstm_states, state.word_indices)


class HybridStepDecoder(TokenStepDecoder):
    """Generates a word for UNK with the character decoder, and adds its weighted log-probability to that of UNK."""

    allows_unknown = True
    has_character_decoder = True
    tokenizer: HybridTokenizer

    def embed_tokens(self, member: InferenceModel, token_ids: np.ndarray, vocabulary: OutputVocabulary) -> Tensor:
        """Embed generated words from their characters."""
        embeddings = super().embed_tokens(member, token_ids, vocabulary)
        generated_rows = (token_ids >= vocabulary.base_size).nonzero()[0]
        if len(generated_rows):
            word_vocabulary = ExtendedVocabulary(self.tokenizer.target_vocabulary)
            word_ids = [word_vocabulary.add(vocabulary[token_id]) for token_id in token_ids[generated_rows].tolist()]
            sentence = PaddedSentences(np.array([word_ids]), word_vocabulary)
            words = collate_tokens(sentence, self.tokenizer.character_vocabulary, self.device)
            word_embeddings = member.model.embed_target(words, member.target_matrix).squeeze(0)
            embeddings.index_copy_(0, to_device(generated_rows, self.device), word_embeddings)
        return embeddings

    def resolve_unknown(
        self, candidates: Candidates, outputs: Sequence[DecoderOutput], state: DecoderState, beam: BeamState
    ) -> None:
        log_probabilities, token_ids = candidates.log_probabilities, candidates.token_ids
        is_unknown = token_ids == UNK_ID
        scores = beam.scores[:, None] + log_probabilities
        # Characters can only lower a score, so an UNK that known words already keep out of the beam is skipped.
        thresholds = beam.get_pruning_thresholds(np.where(is_unknown, -np.inf, scores))
        rows, columns = np.nonzero(is_unknown & (scores > thresholds[:, None]))
        unknown_log_probabilities = log_probabilities[rows, columns]
        log_probabilities[is_unknown] = -np.inf
        if len(rows) == 0:
            return

        weight = self.config.spelling_weight
        search = BeamSearch(
            decode_character_step,
            self._init_character_state(rows, beam.input_indices[rows], outputs, state),
            BeamConfig(CHARACTER_BEAM_SIZE, pruning_margin=beam.config.pruning_margin),
            max_lengths=np.full(len(rows), MAX_WORD_LENGTH + 1),
            min_scores=(thresholds[rows] - scores[rows, columns]) / weight if weight else None,
        )
        characters = self.tokenizer.character_vocabulary.tokens
        for index, hypotheses in enumerate(search.run()):
            if hypotheses:
                hypothesis, row, column = hypotheses[0], rows[index], columns[index]
                word = "".join(characters[character_id] for character_id in hypothesis.token_ids)
                log_probabilities[row, column] = unknown_log_probabilities[index] + weight * hypothesis.log_probability
                token_ids[row, column] = state.output_vocabulary.add_generated_word(word)

    def _init_character_state(
        self, rows: np.ndarray, input_indices: np.ndarray, outputs: Sequence[DecoderOutput], state: DecoderState
    ) -> CharacterDecoderState:
        row_indices, sentence_indices = pad_indices(rows, self.device), pad_indices(input_indices, self.device)
        decoders, contexts = [], []
        for member, output, model_state in zip(self.members, outputs, state.model_states, strict=True):
            model = cast(LuongManningModel, member.model)
            decoders.append(model.character_decoder)
            row_outputs = output.index_select(row_indices)
            contexts.append(model.build_character_context(row_outputs, sentence_indices, model_state.source_characters))
        return CharacterDecoderState.from_contexts(decoders, contexts)
