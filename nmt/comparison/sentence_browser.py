"""The data of the report's sentence browser, which report.js displays."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from nmt.inference.translation import Translation
from nmt.text import SentencePair

_MAX_EXAMPLE_COUNT = 3000
_MAX_HEATMAP_WORDS = 150
_MAX_ATTENTION_LEVEL = 9
"""Attention weights are quantized to one decimal digit each, which keeps the page small."""
_EPSILON = 1e-6


def build_example_data(
    translations_by_system: Mapping[str, Sequence[Translation]], test_pairs: Sequence[SentencePair]
) -> dict[str, Any]:
    """Return the JSON data that report.js displays."""
    examples = []
    for index, (source, reference) in enumerate(test_pairs[:_MAX_EXAMPLE_COUNT]):
        translations = [system_translations[index] for system_translations in translations_by_system.values()]
        source_words = next((translation.source_words for translation in translations if translation.sentences), [])
        examples.append(
            {
                "lineNumber": index + 1,
                "source": source,
                "reference": reference,
                "sourceWords": source_words,
                "hypotheses": [_serialize_hypothesis(translation, source_words) for translation in translations],
            }
        )
    return {
        "systemNames": list(translations_by_system),
        "examples": examples,
        "totalCount": len(test_pairs),
        "maxAttentionLevel": _MAX_ATTENTION_LEVEL,
    }


def _serialize_hypothesis(translation: Translation, source_words: list[str]) -> dict[str, Any]:
    """Return the text, with the words and the attention if a heatmap over `source_words` can be drawn."""
    if not translation.sentences or translation.source_words != source_words or len(source_words) > _MAX_HEATMAP_WORDS:
        return {"text": translation.text}
    return {
        "text": translation.text,
        "words": translation.words,
        "spelledIndices": translation.spelt,
        "attention": _quantize_attention(translation.attention),
    }


def _quantize_attention(attention: np.ndarray) -> list[str]:
    """Encode each row of a (target_word_count, source_word_count) matrix as digits, relative to the row's maximum."""
    row_maxima = attention.max(axis=1, keepdims=True, initial=_EPSILON)
    # The largest scale at which a row's maximum still rounds to the top level.
    scale = _MAX_ATTENTION_LEVEL + 0.49
    digit_codes = np.rint(scale * attention / row_maxima).astype(np.uint8) + ord("0")
    return [row.tobytes().decode() for row in digit_codes]
