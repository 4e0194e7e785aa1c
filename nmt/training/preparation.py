"""The work before the first training step: from a corpus to an initial model and its data loader."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

import torch

from nmt.config.schema import Config
from nmt.data.binarization import binarize_corpus
from nmt.data.context_sampling import ContextSampler
from nmt.data.corpus import Corpus
from nmt.data.dataset import ParallelTextFile
from nmt.data.recombination import choose_copy_probability, compute_domain_factor, get_size_factor, recombine_pairs
from nmt.data.transforms import CachedTransform
from nmt.errors import UserError
from nmt.model_io import ModelBundle, load_model, save_metadata
from nmt.text import SentencePair
from nmt.tokenizers.base import Tokenizer
from nmt.training.alignment_initialization import initialize_from_alignments
from nmt.training.data_loader import DataLoader
from nmt.training.decoding_tuner import build_initial_decoding_config
from nmt.training.defaults import is_fine_tuning
from nmt.training.distributed import DistributedContext
from nmt.training.initialization import add_writing_conventions, initialize_model
from nmt.training.output_directory import CHECKPOINT_FILE
from nmt.training.validation import mask_dev_pairs

_MAX_TOKENIZER_TRAINING_PAIRS = 200_000


def prepare_model_and_data(
    config: Config,
    corpus: Corpus,
    distributed: DistributedContext,
    is_warm_restart: bool = False,
    backtranslated_pairs: Sequence[SentencePair] = (),
) -> tuple[ModelBundle, DataLoader]:
    """Initialize the model on its device and binarize the corpus. Except in a warm restart, save the metadata."""
    transform = CachedTransform()
    sample_pairs = transform.apply_for_training(corpus.train.sample_pairs(_MAX_TOKENIZER_TRAINING_PAIRS))
    if not sample_pairs:
        raise UserError("data.train: the pairs contain only placeholders, markup or overlong words. Check the files.")
    train_pairs, tokenizer_pairs = corpus.train, sample_pairs
    if backtranslated_pairs:
        train_pairs = ParallelTextFile(chain(corpus.train, backtranslated_pairs))
        tokenizer_pairs = transform.apply_for_training(train_pairs.sample_pairs(_MAX_TOKENIZER_TRAINING_PAIRS))
    inherited_embeddings = None
    if is_warm_restart:
        bundle = distributed.broadcast_from_main(lambda: load_model(config.output, torch.device("cpu")))
        bundle.model.requires_grad_(True)
    else:
        bundle, inherited_embeddings = initialize_model(config, sample_pairs, tokenizer_pairs, distributed)
    # Validation never uses tuned values, so that scores stay comparable across a warm restart.
    bundle = replace(bundle, decoding_config=build_initial_decoding_config(sample_pairs))
    tokenizer = bundle.tokenizer
    # A model that is fine-tuned has already learned what recombined pairs and alignments would teach it.
    is_new_language_pair = not is_fine_tuning(config)
    recombined_pairs = _build_recombined_pairs(config, corpus, sample_pairs, tokenizer) if is_new_language_pair else []
    sources, targets = binarize_corpus(train_pairs, sample_pairs, tokenizer, transform, recombined_pairs)
    if not is_warm_restart:
        length_ratio = max(bundle.corpus_statistics.length_ratio, len(targets.ids) / len(sources.ids))
        statistics = bundle.corpus_statistics.model_copy(update={"length_ratio": length_ratio})
        statistics = add_writing_conventions(statistics, sample_pairs, corpus.space_contexts)
        bundle = replace(bundle, corpus_statistics=statistics)
        if distributed.is_main_process:
            save_metadata(bundle, config.output)
        is_resuming = (config.output / CHECKPOINT_FILE).exists()  # The checkpoint will replace the weights.
        if is_new_language_pair and not is_resuming:
            initialize_from_alignments(bundle.model, sources, targets, inherited_embeddings)
    bundle.model.to(distributed.device)
    subword_sampler = tokenizer.sample_segmentation if config.sampling else None
    context_sampler = ContextSampler(sources, targets, tokenizer, corpus.fuzzy_index) if bundle.uses_context else None
    data_loader = DataLoader(
        sources,
        targets,
        tokenizer.character_vocabulary,
        config.train,
        distributed,
        subword_sampler,
        context_sampler,
        recombined_token_count=len(tokenizer.encode_targets(target for _, target in recombined_pairs).ids),
    )
    return bundle, data_loader


def _build_recombined_pairs(
    config: Config, corpus: Corpus, sample_pairs: Sequence[SentencePair], tokenizer: Tokenizer
) -> list[SentencePair]:
    size_factor = get_size_factor(len(corpus.train))
    if not size_factor:
        return []
    dev_pairs = mask_dev_pairs(corpus.dev)
    ratio = size_factor * compute_domain_factor(sample_pairs, dev_pairs)
    if not ratio:
        return []
    copy_probability = choose_copy_probability(sample_pairs, dev_pairs)
    return recombine_pairs(sample_pairs, ratio, copy_probability, config.languages, tokenizer)
