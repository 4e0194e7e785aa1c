"""Model initialization: random, with pretrained word embeddings, or from a trained model."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional as F

from nmt.config.schema import Config
from nmt.data.casing_statistics import has_capitalized_targets, learn_cased_phrases
from nmt.data.number_words import learn_number_words
from nmt.errors import UserError
from nmt.formats.word_vectors import read_vectors
from nmt.log import logger
from nmt.model.builders import build_model
from nmt.model.embeddings import TokenEmbedding
from nmt.model_io import ModelBundle, load_model
from nmt.model_metadata import METADATA_FILE, CorpusStatistics, load_metadata
from nmt.text import SentencePair
from nmt.text.abbreviations import learn_abbreviations, learn_sentence_starters
from nmt.text.short_translations import learn_reduplicated_words
from nmt.tokenizers.base import Tokenizer
from nmt.tokenizers.registry import TOKENIZERS
from nmt.tokenizers.vocabulary import Vocabulary
from nmt.training.alignment_initialization import InheritedEmbeddings
from nmt.training.defaults import is_fine_tuning
from nmt.training.distributed import DistributedContext
from nmt.training.transfer import copy_parent_weights, extend_tokenizer

_MIN_SOURCE_LENGTH_LIMIT = 40
_SOURCE_LENGTH_PERCENTILE = 99.9
_SOURCE_LENGTH_MARGIN = 1.25


def initialize_model(
    config: Config,
    sample_pairs: list[SentencePair],
    tokenizer_pairs: list[SentencePair],
    distributed: DistributedContext,
) -> tuple[ModelBundle, InheritedEmbeddings | None]:
    """Return the initial model on the CPU, and the embeddings that it inherits from a parent of other languages.

    `tokenizer_pairs` include back-translations. A new model has `length_ratio=0` until the corpus is binarized.
    """
    max_source_length = _compute_max_source_length(sample_pairs)
    parent = load_model(config.start_from, torch.device("cpu")) if config.start_from else None
    if parent and is_fine_tuning(config):
        return _prepare_fine_tuning(config, parent, max_source_length), None
    if parent:
        logger.info(f"Transferring from a model of {parent.languages.source} to {parent.languages.target}.")
    tokenizer = distributed.broadcast_from_main(lambda: _load_or_train_tokenizer(config, parent, tokenizer_pairs))
    model_config = parent.model_config if parent else config.model
    torch.manual_seed(config.train.seed)
    model = build_model(model_config, tokenizer)
    if config.fuzzy_matches:
        model.enable_context()
    inherited_embeddings = copy_parent_weights(parent, model, tokenizer, config) if parent else None
    if config.vectors.source:
        _load_pretrained_embeddings(
            config.vectors.source, model.source_embedding, tokenizer.source_vocabulary, tokenizer
        )
    if config.vectors.target:
        _load_pretrained_embeddings(
            config.vectors.target, model.target_embedding, tokenizer.target_vocabulary, tokenizer
        )
    source_characters: set[str] = set()
    for source, _ in sample_pairs:
        source_characters.update(source)
    statistics = CorpusStatistics(
        source_characters="".join(sorted(source_characters)),
        longest_source=max_source_length,
        length_ratio=0,
        number_words=learn_number_words(sample_pairs),
        cased_phrases=learn_cased_phrases((source for source, _ in sample_pairs), config.languages.source),
    )
    return ModelBundle(config.languages, model_config, statistics, tokenizer, model), inherited_embeddings


def add_writing_conventions(
    statistics: CorpusStatistics, sample_pairs: list[SentencePair], space_contexts: dict[str, str]
) -> CorpusStatistics:
    """Add what the corpus shows about its languages' orthography. A fine-tuned model keeps its word lists."""
    sources, targets = zip(*sample_pairs, strict=True)
    learned_words = {
        "source_abbreviations": learn_abbreviations(sources),
        "target_abbreviations": learn_abbreviations(targets),
        "sentence_starters": learn_sentence_starters(sources),
        "reduplicated_words": learn_reduplicated_words(sample_pairs),
    }
    merged_words = {name: sorted({*getattr(statistics, name), *words}) for name, words in learned_words.items()}
    replaced_values = {
        "capitalizes_sentences": has_capitalized_targets(sample_pairs),
        "space_contexts": space_contexts or statistics.space_contexts,
    }
    return statistics.model_copy(update=merged_words | replaced_values)


def _compute_max_source_length(pairs: list[SentencePair]) -> int:
    """Return the length in characters above which inference splits a sentence."""
    percentile_length = np.percentile([len(source) for source, _ in pairs], _SOURCE_LENGTH_PERCENTILE)
    return max(_MIN_SOURCE_LENGTH_LIMIT, round(_SOURCE_LENGTH_MARGIN * percentile_length))


def _load_or_train_tokenizer(config: Config, parent: ModelBundle | None, sample_pairs: list[SentencePair]) -> Tokenizer:
    if (config.output / METADATA_FILE).exists():
        # A checkpoint's weights are valid only with the vocabulary that the run started with.
        _, tokenizer = load_metadata(config.output)
        return tokenizer
    if parent:
        return extend_tokenizer(parent, config, sample_pairs)
    return TOKENIZERS[config.tokenizer_type].train(sample_pairs, config)


def _load_pretrained_embeddings(
    path: Path, embedding: TokenEmbedding, vocabulary: Vocabulary, tokenizer: Tokenizer
) -> None:
    """Copy the vectors in `path` into `embedding`, centered and normalized to unit length like the random rows."""
    words = [tokenizer.detokenize([token]) for token in vocabulary.tokens]
    word_vectors = read_vectors(path, words)
    token_ids = [token_id for token_id, word in enumerate(words) if word.isalnum()]
    vectors = word_vectors.get_vectors([word_vectors.get_lookup_key(words[token_id]) for token_id in token_ids])
    vector_size, embedding_size = vectors.shape[1], embedding.weight.size(1)
    if vector_size != embedding_size:
        raise UserError(
            f"{path}, line 1: the vectors have {vector_size} dimensions, but the embeddings have {embedding_size}. "
            f"Set model.embedding={vector_size}, or train the vectors with --width {embedding_size}."
        )
    has_vector = vectors.any(axis=1)
    if has_vector.sum() < 2:
        raise UserError(f"{path}: has vectors for fewer than 2 words of the vocabulary. Check its language.")
    centered_vectors = torch.tensor(vectors[has_vector] - vectors[has_vector].mean(axis=0))
    embedding.weight.data[np.array(token_ids)[has_vector]] = F.normalize(centered_vectors)
    logger.info(f"{path} has vectors for {has_vector.sum():,} of {len(vocabulary.regular_tokens):,} tokens.")


def _prepare_fine_tuning(config: Config, bundle: ModelBundle, max_source_length: int) -> ModelBundle:
    if config.fuzzy_matches:
        torch.manual_seed(config.train.seed)
        bundle.model.enable_context()
    bundle.model.requires_grad_(True)
    max_source_length = max(max_source_length, bundle.corpus_statistics.longest_source)
    statistics = bundle.corpus_statistics.model_copy(update={"longest_source": max_source_length})
    return replace(bundle, corpus_statistics=statistics)
