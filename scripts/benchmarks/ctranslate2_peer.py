"""Compare translation speeds with a small int8 Transformer in CTranslate2.

Usage: ctranslate2_peer.py BPE_MODEL HYBRID_MODEL TEXT_FILE. It needs `pip install ctranslate2`.

The Transformer has random weights and the vocabulary of BPE_MODEL. Its outputs are forced to the mean length of the
hybrid's in that vocabulary, and its time excludes tokenization.
"""

import os
import sys
import tempfile
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

import ctranslate2
import numpy as np
from common import measure_medians, measure_seconds, print_header, print_row
from ctranslate2.specs import TransformerSpec, common_spec, model_spec
from timing import measure_translation_speed

from nmt import Translator
from nmt.file_io.lines import read_lines
from nmt.inference import DEFAULT_BEAM_SIZE
from nmt.model_metadata import load_metadata

LAYER_COUNT = 4
HEAD_COUNT = 4
HIDDEN_SIZE = 256
FEED_FORWARD_SIZE = 1024
BATCH_SIZE = 32
UNBATCHED_LINE_COUNT = 100
TRIAL_COUNT = 3


def save_random_transformer(tokens: list[str], directory: str) -> None:
    tokens = ["<unk>", "<s>", "</s>", *tokens]
    spec = TransformerSpec.from_config(LAYER_COUNT, HEAD_COUNT)
    rng = np.random.default_rng(0)

    def set_weight(layer: Any, output_size: int, input_size: int = HIDDEN_SIZE) -> None:
        layer.weight = rng.normal(0, input_size**-0.5, (output_size, input_size)).astype(np.float32)

    def initialize_layer_norm(layer: Any, path: str, value: object) -> None:
        if isinstance(layer, common_spec.LayerNormSpec):
            layer.gamma, layer.beta = np.ones(HIDDEN_SIZE, np.float32), np.zeros(HIDDEN_SIZE, np.float32)

    model_spec.visit_spec(spec, initialize_layer_norm)
    for embedding in (spec.encoder.embeddings[0], spec.decoder.embeddings, spec.decoder.projection):
        set_weight(embedding, len(tokens))
    for layer in (*spec.encoder.layer, *spec.decoder.layer):
        set_weight(layer.ffn.linear_0, FEED_FORWARD_SIZE)
        set_weight(layer.ffn.linear_1, HIDDEN_SIZE, FEED_FORWARD_SIZE)
        # CTranslate2 fuses the projections of queries, keys and values that have the same input.
        for linear, fused_count in zip(layer.self_attention.linear, (3, 1), strict=True):
            set_weight(linear, fused_count * HIDDEN_SIZE)
    for layer in spec.decoder.layer:
        for linear, fused_count in zip(layer.attention.linear, (1, 2, 1), strict=True):
            set_weight(linear, fused_count * HIDDEN_SIZE)
    spec.register_source_vocabulary(tokens)
    spec.register_target_vocabulary(tokens)
    spec.validate()
    spec.optimize(quantization="int8")
    spec.save(directory)


def measure_peer_speed(directory: str, batches: list[list[list[str]]], output_length: int) -> float:
    """Return sentences per second. The cores work on separate batches of a file, or together on a single sentence."""
    core_count = os.process_cpu_count()
    inter_threads, intra_threads = (core_count, 1) if len(batches) == 1 else (1, core_count)
    translator = ctranslate2.Translator(directory, inter_threads=inter_threads, intra_threads=intra_threads)
    translate_batch = partial(
        translator.translate_batch,
        max_batch_size=BATCH_SIZE,
        beam_size=DEFAULT_BEAM_SIZE,
        min_decoding_length=output_length,
        max_decoding_length=output_length,
    )
    return sum(map(len, batches)) / measure_seconds(lambda: list(map(translate_batch, batches)))


def main() -> None:
    bpe_directory, hybrid_directory, text_path = map(Path, sys.argv[1:])
    lines = list(read_lines(text_path))
    translator = Translator.load(hybrid_directory)
    _, tokenizer = load_metadata(bpe_directory)
    tasks = {"A file": [lines], "One at a time": [[line] for line in lines[:UNBATCHED_LINE_COUNT]]}
    print_header("Sentences/s", "Output tokens", "CTranslate2", "BPE", "Hybrid", "Hybrid / CTranslate2", "Hybrid / BPE")
    with tempfile.TemporaryDirectory() as peer_directory:
        save_random_transformer(tokenizer.source_vocabulary.regular_tokens, peer_directory)
        for task, batches in tasks.items():
            translations = translator.translate(line for batch in batches for line in batch)
            output_length = round(fmean(len(tokenizer.tokenize(translation.text)) for translation in translations))
            tokenized_batches = [list(map(tokenizer.tokenize, batch)) for batch in batches]
            measurements = {
                "peer": partial(measure_peer_speed, peer_directory, tokenized_batches, output_length),
                "bpe": partial(measure_translation_speed, bpe_directory, batches),
                "hybrid": partial(measure_translation_speed, hybrid_directory, batches),
            }
            speeds = measure_medians(measurements, TRIAL_COUNT)
            ratios = (f"{speeds['hybrid'] / speeds[baseline]:.2f}" for baseline in ("peer", "bpe"))
            print_row(task, output_length, *speeds.values(), *ratios)


if __name__ == "__main__":
    main()
