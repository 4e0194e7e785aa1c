"""The contexts of the training pairs of a `fuzzy_matches` model."""

import random
from collections.abc import Sequence

import numpy as np

from nmt.data.term_sampling import TermSampler
from nmt.log import logger, track_progress
from nmt.retrieval.context import Context, build_context
from nmt.retrieval.fuzzy_index import FuzzyIndex, FuzzyMatch
from nmt.tokenizers.base import Tokenizer
from nmt.tokenizers.indexed_dataset import IndexedDataset

_MATCH_DROPOUT = 0.7
"""The fraction of batches without matches. Repairing a match is learned much faster than translating without one."""
_TERM_PAIR_FRACTION = 0.3
_MAX_TERM_PAIRS = 100_000
_TERM_DROPOUT = 0.3
_PROGRESS_INTERVAL = 1000


class ContextSampler:
    """Gives each pair the nearest pair with another source, since an identical source never reaches the model."""

    def __init__(
        self, sources: IndexedDataset, targets: IndexedDataset, tokenizer: Tokenizer, index: FuzzyIndex
    ) -> None:
        self.tokenizer = tokenizer
        self.context_lengths = np.zeros_like(sources.lengths)
        """(pair_count,) the number of tokens that each match adds."""
        self._matches: list[FuzzyMatch | None] = []
        with track_progress("Retrieving near matches") as report_progress:
            for pair_index in range(len(sources)):
                tokens = sources.get_tokens(pair_index)
                source = tokenizer.detokenize(tokens)
                match = index.find_match(source, exclude_identical=True)
                self._matches.append(match)
                self.context_lengths[pair_index] = len(build_context(tokenizer, source, tokens, match).tokens)
                if pair_index % _PROGRESS_INTERVAL == 0:
                    report_progress(pair_index / len(sources), f"{pair_index:,} pairs")
        logger.info(f"{np.count_nonzero(self.context_lengths) / len(sources):.0%} of the pairs have a near match.")

        term_pair_count = min(_MAX_TERM_PAIRS, int(_TERM_PAIR_FRACTION * len(sources)))
        self._term_sampler = TermSampler(
            {
                pair_index: (
                    tokenizer.detokenize(sources.get_tokens(pair_index)),
                    tokenizer.detokenize(targets.get_tokens(pair_index)),
                )
                for pair_index in random.Random(0).sample(range(len(sources)), term_pair_count)
            }
        )

    def sample_contexts(
        self, pair_indices: Sequence[int], source_tokens: Sequence[list[str]], rng: random.Random
    ) -> list[Context]:
        """Return the contexts of one batch. Dropping its matches all together saves padding."""
        has_matches = rng.random() >= _MATCH_DROPOUT
        contexts = []
        for pair_index, tokens in zip(pair_indices, source_tokens, strict=True):
            source = self.tokenizer.detokenize(tokens)
            match = self._matches[pair_index] if has_matches else None
            terms = self._term_sampler.sample_terms(pair_index, source, rng) if rng.random() >= _TERM_DROPOUT else []
            contexts.append(build_context(self.tokenizer, source, tokens, match, terms))
        return contexts
