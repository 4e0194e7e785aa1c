"""Using an approved translation whose source differs only in its tags: its words, with the tags of the source."""

from collections import Counter
from collections.abc import Iterable, Set
from dataclasses import replace

from rapidfuzz.distance import Levenshtein

from nmt.retrieval.exact_index import TAG_PATTERN
from nmt.retrieval.fuzzy_index import FuzzyMatch
from nmt.retrieval.match_repair import remove_placeholder_tokens, repair_match, split_without_placeholders
from nmt.search.engine import NBestLists, SentenceHypothesis, TranslatorInput
from nmt.text.placeholders import (
    PLACEHOLDER_TOKEN_PATTERN,
    PLACEHOLDER_TOKENS,
    Placeholder,
    is_word_character,
)
from nmt.text.pretokenizer import TOKEN_PATTERN

_STEM_LENGTH = 4


def differs_only_in_tags(source: str, masked_source: str, match: FuzzyMatch) -> bool:
    """The masked texts are compared too, since a placeholder that the stored target lacks is text in `match`."""
    has_same_words = split_without_placeholders(masked_source) == split_without_placeholders(match.source)
    return has_same_words and _remove_tags(source) == _remove_tags(match.unmasked_source)


def apply_approved_wording(sentences: Iterable[TranslatorInput], n_best_lists: NBestLists) -> NBestLists:
    """Replace the hypotheses of each sentence that `has_approved_wording`. The best one positions the new tags."""
    n_best_lists = dict(n_best_lists)
    for sentence in sentences:
        if sentence.match and sentence.has_approved_wording:
            source = sentence.visible_text
            best, *_ = n_best_lists.get(sentence.id) or [SentenceHypothesis(source)]
            text = repair_match(source, sentence.match).target
            if _count_tokens(text) != _count_tokens(source):
                opening_tokens = {item.token for item in sentence.placeholders if _is_opening(item)}
                text = project_placeholder_tokens(best.text, remove_placeholder_tokens(text), opening_tokens)
            n_best_lists[sentence.id] = [replace(best, text=text)]
    return n_best_lists


def project_placeholder_tokens(masked_text: str, paraphrase: str, opening_tokens: Set[str]) -> str:
    """Insert the placeholder tokens of `masked_text` between the corresponding words of `paraphrase`.

    Where `paraphrase` has extra words, one of `opening_tokens` stays with the next word, and others with the previous.
    """
    word_matches = list(TOKEN_PATTERN.finditer(paraphrase))
    start_offsets = [*(word_match.start() for word_match in word_matches), len(paraphrase)]
    end_offsets = [0, *(word_match.end() for word_match in word_matches)]
    gap_ranges = _align_gaps(split_without_placeholders(masked_text), [word_match[0] for word_match in word_matches])
    text, offset, gap_index = "", 0, 0
    for token_match in TOKEN_PATTERN.finditer(masked_text):
        token = token_match[0]
        if token not in PLACEHOLDER_TOKENS:
            gap_index += 1
            continue
        first_gap, last_gap = gap_ranges[gap_index]
        new_offset = max(offset, start_offsets[last_gap] if token in opening_tokens else end_offsets[first_gap])
        text += paraphrase[offset:new_offset]
        offset = new_offset
        text += " " * is_word_character(text[-1:]) + token + " " * is_word_character(paraphrase[offset : offset + 1])
    return text + paraphrase[offset:]


def _align_gaps(words: list[str], other_words: list[str]) -> list[tuple[int, int]]:
    """For each gap before, between and after `words`, return the first and the last such gap of `other_words`."""
    stems, other_stems = ([word[:_STEM_LENGTH].lower() for word in side] for side in (words, other_words))
    gaps: list[list[int]] = [[0], *([] for _ in words)]
    for operation in Levenshtein.opcodes(stems, other_stems):
        for offset in range(operation.src_end - operation.src_start):
            gaps[operation.src_start + offset + 1].append(min(operation.dest_start + offset + 1, operation.dest_end))
        gaps[operation.src_end].append(operation.dest_end)
    return [(min(other_gaps), max(other_gaps)) for other_gaps in gaps]


def _is_opening(placeholder: Placeholder) -> bool:
    return not (placeholder.joined_left or placeholder.text.startswith("</"))


def _remove_tags(text: str) -> str:
    return TAG_PATTERN.sub("", text).replace(" ", "")


def _count_tokens(masked_text: str) -> Counter[str]:
    return Counter(PLACEHOLDER_TOKEN_PATTERN.findall(masked_text))
