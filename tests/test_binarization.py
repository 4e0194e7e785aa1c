"""From sentence pairs to token ids and batches."""

import numpy as np
from conftest import CPU, train_tokenizer

from nmt.config.loader import load_config
from nmt.data import binarization
from nmt.data.batch_sampler import TokenBatchSampler
from nmt.data.corpus import load_corpus
from nmt.data.dataset import ParallelTextFile
from nmt.data.transforms import Transform
from nmt.training.distributed import DistributedContext
from nmt.training.preparation import prepare_model_and_data


def test_epoch_has_each_pair_once_with_little_padding(synthetic_corpus):
    sources, targets = zip(*synthetic_corpus["train"], strict=True)
    source_lengths, target_lengths = (np.array([len(text) // 4 for text in side]) for side in (sources, targets))
    sampler = TokenBatchSampler(source_lengths, target_lengths, max_tokens=256, seed=1)
    batches = sampler.get_epoch_batches(0)
    assert sorted(np.concatenate(batches)) == list(range(len(sources)))
    padded_sizes = [len(indices) * target_lengths[indices].max() for indices in batches]
    assert max(padded_sizes) <= 256
    assert sum(padded_sizes) < 1.05 * target_lengths.sum()
    assert batches[0].tolist() != sampler.get_epoch_batches(1)[0].tolist()


def test_large_corpus_is_binarized_identically_in_parallel_and_cached(synthetic_corpus, monkeypatch, capsys):
    monkeypatch.setattr("nmt.data.dataset._PAIRS_PER_BLOCK", 700)
    pairs, sample = ParallelTextFile(synthetic_corpus["train"]), synthetic_corpus["train"][:500]
    tokenizer = train_tokenizer("hybrid", sample)

    def binarize():
        datasets = binarization.binarize_corpus(pairs, sample, tokenizer, Transform())
        return [[dataset.get_tokens(index) for index in range(len(dataset))] for dataset in datasets]

    expected = binarize()
    monkeypatch.setattr(binarization, "MIN_CACHED_PAIRS", 1000)
    assert binarize() == expected
    monkeypatch.delattr(binarization, "_binarize_in_parallel")
    assert binarize() == expected
    assert "Using the binarized corpus" in capsys.readouterr().err


def test_transform_is_applied_once_and_not_to_augmented_pairs(config, monkeypatch):
    transformed_pairs = []
    monkeypatch.setattr(
        Transform, "apply_for_training", lambda _, pairs: transformed_pairs.extend(pairs) or list(pairs)
    )
    resolved_config = load_config(config)
    resolved_config.output.mkdir()
    corpus = load_corpus(resolved_config, require_test_set=False)
    _, data_loader = prepare_model_and_data(resolved_config, corpus, DistributedContext(CPU))
    assert len(data_loader.sources) > len(corpus.train)
    assert sorted(transformed_pairs) == sorted(set(corpus.train))
