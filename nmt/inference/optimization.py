"""Optimizing a model for inference, by swapping in modules with packed or quantized weights."""

import copy

import numpy as np
import torch
from torch import Tensor, nn

from nmt.batch import PaddedSentences, collate_tokens
from nmt.inference.embedding_cache import CachedCharacterEncoder
from nmt.inference.packed_modules import PackedLinear, PackedLSTM, UnnormalizedOutputLayer
from nmt.model.character_encoders import CharacterEncoder
from nmt.model.layers import LSTM, Dropout
from nmt.model.seq2seq import Seq2SeqModel
from nmt.ops.quantization import can_quantize_to_int8
from nmt.search.candidates import TOPK_BLOCK_SIZE
from nmt.search.ensemble import InferenceModel
from nmt.tokenizers.base import Tokenizer
from nmt.tokenizers.vocabulary import PAD_ID, ExtendedVocabulary

MIN_INT8_HIDDEN_SIZE = 512
_LAYER_NORM_RANGE = 6
"""The quantization range of a layer norm's output, in standard deviations."""
_EMBEDDING_BATCH_SIZE = 1024
"""Encoding the characters of a whole vocabulary at once would take hundreds of megabytes."""


def build_inference_model(
    model: Seq2SeqModel, tokenizer: Tokenizer, dtype: torch.dtype, full_precision: bool = True
) -> InferenceModel:
    """Optimize a copy of `model`, and precompute its decoder inputs and its output layer."""
    model = optimize_for_inference(model, dtype, full_precision)
    target_matrix = model.target_embedding()
    decoder_inputs = _embed_target_vocabulary(model, tokenizer, target_matrix)
    is_large = model.decoder.lstm1.hidden_size >= MIN_INT8_HIDDEN_SIZE
    if not full_precision and is_large and can_quantize_to_int8(target_matrix):
        _quantize_decoder(model, decoder_inputs)
    output_layer = UnnormalizedOutputLayer(target_matrix, TOPK_BLOCK_SIZE, full_precision)
    return InferenceModel(model, target_matrix, decoder_inputs, output_layer)


def optimize_for_inference[Module: nn.Module](model: Module, dtype: torch.dtype, full_precision: bool = True) -> Module:
    """Return a copy of `model` in `dtype` that computes the same function faster. Its weights must stay constant.

    Unless `full_precision`, weights may be rounded further where that is faster.
    """
    optimized = copy.deepcopy(model).requires_grad_(False).to(dtype)
    for parent in list(optimized.modules()):
        for name, child in list(parent.named_children()):
            parent.add_module(name, _convert_module(child, full_precision))
    return optimized.eval()


def _convert_module(module: nn.Module, full_precision: bool) -> nn.Module:
    match module:
        case nn.Linear():
            return PackedLinear(module, full_precision)
        case LSTM() if module.all_weights[0][0].is_cpu:
            return PackedLSTM(module, full_precision)
        case CharacterEncoder():
            return CachedCharacterEncoder(module)
        case Dropout():
            return nn.Identity()
        case _:
            return module


def _embed_target_vocabulary(model: Seq2SeqModel, tokenizer: Tokenizer, target_matrix: Tensor) -> Tensor:
    vocabulary, vocabulary_size = ExtendedVocabulary(tokenizer.target_vocabulary), len(target_matrix)
    batches = []
    for token_ids in np.array_split(np.arange(vocabulary_size), 1 + vocabulary_size // _EMBEDDING_BATCH_SIZE):
        sentence = PaddedSentences(token_ids[None], vocabulary)
        tokens = collate_tokens(sentence, tokenizer.character_vocabulary, target_matrix.device)
        batches.append(model.embed_target(tokens, target_matrix).squeeze(0))
    embeddings = torch.cat(batches)
    embeddings[PAD_ID] = 0  # The input before the first token.
    return embeddings


def _quantize_decoder(model: Seq2SeqModel, decoder_inputs: Tensor) -> None:
    """Apply int8 quantization to the decoder's LSTMs, with static input ranges."""
    lstm1, lstm2 = model.decoder.lstm1, model.decoder.lstm2
    assert isinstance(lstm1, PackedLSTM) and isinstance(lstm2, PackedLSTM)
    lstm1.quantize(decoder_inputs.abs().amax(dim=0))
    # The second LSTM reads the first one's normalized output, and a weighted mean of normalized encoder states.
    norms = model.decoder.norm1, model.encoder_norm
    lstm2.quantize(torch.cat([norm.bias.abs() + _LAYER_NORM_RANGE * norm.weight.abs() for norm in norms]))
