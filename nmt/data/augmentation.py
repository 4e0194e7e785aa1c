"""Data augmentation that teaches a model to carry placeholder tokens over, since few corpora have enough of them."""

import random
from collections.abc import Sequence

from nmt.data.content_words import is_content_word, select_links
from nmt.text import SentencePair
from nmt.text.placeholders import PLACEHOLDER_TOKENS, count_placeholder_tokens
from nmt.text.pretokenizer import join_words, split_words
from nmt.tokenizers.word_alignment import align_words

_MAX_ALIGNED_PAIRS = 10_000
_LINK_COUNTS = 1, 1, 2, 2, 3
"""The number of aligned words that are changed in a pair is drawn from these."""
_TAG_PROBABILITY = 0.3


def augment_with_placeholders(
    masked_pairs: Sequence[SentencePair], corpus_size: int, source_letter_marks: str = "", target_letter_marks: str = ""
) -> list[SentencePair]:
    """Return masked copies of a few pairs, in which placeholder tokens replace aligned words or enclose them."""
    rng = random.Random(0)
    # 2% of the corpus, but at least 500 pairs unless that exceeds an eighth of it.
    max_pair_count = max(corpus_size // 50, min(corpus_size // 8, 500))
    pairs = [pair for pair in masked_pairs[:_MAX_ALIGNED_PAIRS] if not count_placeholder_tokens(pair[0])]
    if not pairs:
        return []
    sources = [split_words(source, source_letter_marks) for source, _ in pairs]
    targets = [split_words(target, target_letter_marks) for _, target in pairs]
    augmented_pairs: list[SentencePair] = []
    for source, target, alignment in zip(sources, targets, align_words(sources, targets), strict=True):
        if len(augmented_pairs) == max_pair_count:
            break
        links = select_links(source, target, alignment, _is_maskable)
        if links:
            sampled_links = sorted(rng.sample(links, min(len(links), rng.choice(_LINK_COUNTS))))
            augmented_pairs.append(_insert_placeholder_tokens(source, target, sampled_links, rng))
    return augmented_pairs


def _is_maskable(token: str) -> bool:
    return is_content_word(token) or token.isdigit()


def _insert_placeholder_tokens(
    source: list[str], target: list[str], links: list[tuple[int, int]], rng: random.Random
) -> SentencePair:
    source_groups, target_groups = [[word] for word in source], [[word] for word in target]
    token_index = rng.randrange(len(PLACEHOLDER_TOKENS))
    for source_position, target_position in links:
        first_token = PLACEHOLDER_TOKENS[token_index % len(PLACEHOLDER_TOKENS)]
        second_token = PLACEHOLDER_TOKENS[(token_index + 1) % len(PLACEHOLDER_TOKENS)]
        is_tag_pair = rng.random() < _TAG_PROBABILITY
        for groups, position in ((source_groups, source_position), (target_groups, target_position)):
            groups[position] = [first_token, *groups[position], second_token] if is_tag_pair else [first_token]
        token_index += 2 if is_tag_pair else 1
    return _join_groups(source_groups), _join_groups(target_groups)


def _join_groups(groups: list[list[str]]) -> str:
    return join_words(word for group in groups for word in group)
