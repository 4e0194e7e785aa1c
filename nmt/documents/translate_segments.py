"""Translation of software messages: memory lookup by context, plural forms and keyboard accelerators."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, islice

import regex

from nmt.documents.plural_variants import COUNT_VARIABLE, VARIANT_SEPARATOR, expand_plural_variants
from nmt.formats.document import Segment, SegmentTranslation
from nmt.formats.plurals import FRACTIONAL_COUNT
from nmt.formats.quality import EXACT_MATCH, Quality, combine_qualities
from nmt.inference.translator import Translator
from nmt.retrieval.translation_memory import TranslationMemory
from nmt.text.accelerators import insert_accelerator, remove_accelerator
from nmt.text.placeholder_patterns import PlaceholderFinder
from nmt.text.placeholders import extract_placeholders
from nmt.text.plural_counts import restore_count
from nmt.text.whitespace import WhitespaceTemplate

_COUNT_PLACEHOLDER_PATTERN = regex.compile(
    r"%count%|%l{0,2}[diu]|%\(\w+\)d"
    rf"|%\({COUNT_VARIABLE}\)s|\{{\{{ ?{COUNT_VARIABLE} ?\}}\}}|\{{{COUNT_VARIABLE}\}}"
)


def translate_segments(translator: Translator, segments: Sequence[Segment]) -> list[SegmentTranslation]:
    """Translate each segment, from the translation memory if it has a match and otherwise with the model."""
    translations: dict[int, SegmentTranslation] = {}
    variants_by_index: dict[int, list[Segment]] = {}
    for index, segment in enumerate(segments):
        if memory_match := translator.memory.find_translation(segment.source, segment.context, segment.plural_count):
            text = WhitespaceTemplate.from_text(segment.source).add_outer_whitespace(memory_match)
            quality = translator.add_term_warnings(EXACT_MATCH, segment.source, text)
            translations[index] = SegmentTranslation(text, quality)
        else:
            variants_by_index[index] = expand_plural_variants(segment, translator.languages.target)

    all_variants = list(chain.from_iterable(variants_by_index.values()))
    variant_translations = iter(_translate_with_plural_counts(translator, all_variants))
    for index, variants in variants_by_index.items():
        texts, qualities = zip(*islice(variant_translations, len(variants)), strict=True)
        translations[index] = SegmentTranslation(VARIANT_SEPARATOR.join(texts), combine_qualities(qualities))
    return [translations[index] for index in range(len(segments))]


def _translate_with_plural_counts(translator: Translator, segments: list[Segment]) -> list[SegmentTranslation]:
    """Translate plural forms with a literal count ("%d files" as "5 files"), so that the words agree with it.

    Other segments, and plural forms whose count placeholder cannot be restored, are translated unchanged.
    """
    count_placeholders = {
        segment: placeholder for segment in segments if (placeholder := _find_count_placeholder(segment))
    }
    literal_segments = [
        replace(segment, source=segment.source.replace(placeholder, str(segment.plural_count)), plural_count=None)
        for segment, placeholder in count_placeholders.items()
    ]
    literal_translations = _translate_with_accelerators(translator, literal_segments)
    translations = {}
    for segment, literal_translation in zip(count_placeholders, literal_translations, strict=True):
        if text := _restore_count_placeholder(literal_translation.text, segment, count_placeholders[segment]):
            quality = literal_translation.quality  # A match for the literal count is not exact for the placeholder.
            quality = Quality.from_percentage(quality.match_percentage, quality.confidence, quality.warnings)
            translations[segment] = SegmentTranslation(text, quality)

    remaining_segments = [segment for segment in segments if segment not in translations]
    remaining_translations = _translate_with_accelerators(translator, remaining_segments)
    translations.update(zip(remaining_segments, remaining_translations, strict=True))
    return [translations[segment] for segment in segments]


def _find_count_placeholder(segment: Segment) -> str | None:
    """Return the placeholder for the count of a plural form, if there is exactly one candidate."""
    if segment.plural_count in (None, FRACTIONAL_COUNT):
        return None
    placeholders = _COUNT_PLACEHOLDER_PATTERN.findall(segment.source)
    return placeholders[0] if len(placeholders) == 1 else None


def _restore_count_placeholder(translation: str, segment: Segment, placeholder: str) -> str | None:
    """Replace the literal count by `placeholder`. Returns None if that fails, or changes the order of specifiers."""
    restored_text = restore_count(translation, str(segment.plural_count), placeholder)
    if restored_text is None or extract_placeholders(restored_text) != extract_placeholders(segment.source):
        return None
    return restored_text


def _translate_with_accelerators(translator: Translator, segments: list[Segment]) -> list[SegmentTranslation]:
    """Translate the segments in one batch per set of options."""
    labels = [remove_accelerator(segment.source, PlaceholderFinder(segment.format_flags)) for segment in segments]
    indices_by_options: defaultdict[tuple[frozenset[str], bool], list[int]] = defaultdict(list)
    for index, (segment, (plain_text, _)) in enumerate(zip(segments, labels, strict=True)):
        use_exact_matches = not _has_only_mismatches(translator.memory, segment, plain_text)
        indices_by_options[segment.format_flags, use_exact_matches].append(index)
    results = {}
    for (format_flags, use_exact_matches), indices in indices_by_options.items():
        finder = PlaceholderFinder(format_flags)
        plain_texts = [labels[index][0] for index in indices]
        translations = translator.translate(plain_texts, format_flags, use_exact_matches=use_exact_matches)
        for index, translation in zip(indices, translations, strict=True):
            text = insert_accelerator(translation.text, labels[index][1], finder)
            results[index] = SegmentTranslation(text, translation.quality)
    return [results[index] for index in range(len(segments))]


def _has_only_mismatches(memory: TranslationMemory, segment: Segment, text: str) -> bool:
    """Return whether `text` is stored only for other contexts or plural forms, which `translate` does not see."""
    return bool(memory.find_translation(text)) and not memory.find_translation(
        text, segment.context, segment.plural_count
    )
