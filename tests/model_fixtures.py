"""Tiny untrained models of every architecture, and batches for them."""

import numpy as np
import torch
from conftest import CPU, train_tokenizer

from nmt.batch import CharacterBatch, PaddedSentences, collate
from nmt.config.schema import ModelConfig
from nmt.model.builders import build_model
from nmt.model.character_decoder import shift_right

ARCHITECTURES = {
    "word": ("word", {}),
    "bpe": ("bpe", {}),
    "hybrid": ("hybrid", {}),
    "published": ("hybrid", {"as_published": True, "two_way": False}),
    "same-path": ("hybrid", {"separate_path": False, "character_layers": 1}),
    **{encoder_type: ("hybrid", {"composer": encoder_type}) for encoder_type in ("c2w", "cnn", "ngram")},
}
HYBRID_ARCHITECTURES = [name for name, (tokenizer_type, _) in ARCHITECTURES.items() if tokenizer_type == "hybrid"]


class UntrainedSystem:
    def __init__(self, architecture, training_pairs):
        tokenizer_type, options = ARCHITECTURES[architecture]
        torch.manual_seed(0)
        self.tokenizer = train_tokenizer(tokenizer_type, training_pairs, 60)
        config = ModelConfig(embedding=16, hidden=24, character_hidden=12, **options)
        self.model = build_model(config, self.tokenizer).eval()

    def binarize(self, pairs):
        sources, targets = zip(*pairs, strict=True)
        return self.tokenizer.encode_sources(sources), self.tokenizer.encode_targets(targets)

    def collate(self, pairs, device=CPU):
        source, target = (
            PaddedSentences.from_dataset(dataset, np.arange(len(pairs))) for dataset in self.binarize(pairs)
        )
        weights = self.model.sample_character_loss_weights(target.ids.ravel())
        return collate(source, target, self.tokenizer.character_vocabulary, device, character_loss_weights=weights)

    def decode(self, pairs):
        """Return the target batch, the encoder output and the teacher-forced decoder output."""
        batch = self.collate(pairs)
        encoder_output = self.model.encode(batch.source)
        decoder_output = self.model.decode_teacher_forced(batch.target, self.model.target_embedding(), encoder_output)
        return batch.target, encoder_output, decoder_output

    def build_character_decoder_inputs(self, pairs):
        """Return the preceding characters and the context for the first word of each target."""
        target, encoder_output, decoder_output = self.decode(pairs)
        sentence_indices = torch.arange(len(pairs))
        first_outputs = decoder_output.index_select(sentence_indices * target.ids.size(1))
        context = self.model.build_character_context(first_outputs, sentence_indices, encoder_output.source_characters)
        words = sorted((self.tokenizer.tokenize_target(text)[0] for _, text in pairs), key=len, reverse=True)
        return shift_right(CharacterBatch.from_words(words, self.tokenizer.character_vocabulary, CPU).ids), context
