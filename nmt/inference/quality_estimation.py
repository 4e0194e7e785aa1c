"""Estimating how far a reviewer can trust the translation of a sentence."""

import math

from rapidfuzz.distance import Levenshtein

from nmt.formats.quality import EXACT_MATCH, MAX_REPAIRED_PERCENTAGE, Quality
from nmt.retrieval.exact_index import TAG_PATTERN
from nmt.retrieval.fuzzy_index import FuzzyMatch
from nmt.search.engine import SentenceHypothesis, TranslatorInput
from nmt.text.placeholders import count_placeholder_tokens
from nmt.text.pretokenizer import TOKEN_PATTERN

_MIN_REPAIRED_PERCENTAGE = 50
"""A translation whose match is less similar counts as the model's alone."""
_APPROVED_WORDING_CONFIDENCE = 0.99
_CHARACTERS_PER_WORD = 5
_COPYING_DISCOUNT = 0.1


def estimate_quality(sentence: TranslatorInput, hypothesis: SentenceHypothesis) -> Quality | None:
    """Return None for a sentence that has nothing to translate."""
    if sentence.exact_match:
        return EXACT_MATCH
    if not (sentence.tokens or sentence.has_approved_wording):
        return None
    warnings = list(hypothesis.warnings)
    if count_placeholder_tokens(hypothesis.text) < count_placeholder_tokens(sentence.visible_text):
        warnings.append("check the positions of the tags and placeholders")
    if sentence.has_approved_wording:
        return Quality.from_percentage(MAX_REPAIRED_PERCENTAGE, _APPROVED_WORDING_CONFIDENCE, warnings)
    if hypothesis.length == 0:
        return Quality.from_percentage(0, 0.0, ["the model failed, so the source was copied"])
    percentage = _compute_match_percentage(sentence)
    return Quality.from_percentage(
        percentage if percentage >= _MIN_REPAIRED_PERCENTAGE else 0,
        estimate_confidence(hypothesis, sentence.match),
        warnings,
    )


def estimate_confidence(hypothesis: SentenceHypothesis, match: FuzzyMatch | None = None) -> float:
    """Return the probability per word of average length, discounted because the model is overconfident in copying."""
    character_count = max(len(hypothesis.text), _CHARACTERS_PER_WORD)
    probability = math.exp(min(0, hypothesis.log_probability) * _CHARACTERS_PER_WORD / character_count)
    words, match_words = hypothesis.text.split(), set(match.target.split() if match else ())
    copied_fraction = sum(word in match_words for word in words) / max(1, len(words))
    return probability * (1 - _COPYING_DISCOUNT * copied_fraction)


def _compute_match_percentage(sentence: TranslatorInput) -> int:
    """Return the Levenshtein similarity of the sources' words and punctuation. Case and numbers count; tags do not."""
    if sentence.match is None:
        return 0
    words, stored_words = (
        [word_match[0] for word_match in TOKEN_PATTERN.finditer(TAG_PATTERN.sub(" ", text))]
        for text in (sentence.unmasked_source, sentence.match.unmasked_source)
    )
    if words != stored_words and "".join(words).casefold() == "".join(stored_words).casefold():
        return MAX_REPAIRED_PERCENTAGE
    return round(100 * Levenshtein.normalized_similarity(words, stored_words))
