"""From sentence hypotheses to translations: restoring placeholders and whitespace, and combining n-best lists."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from heapq import nlargest
from itertools import islice

from nmt.data.transforms import Transform
from nmt.formats.quality import EXACT_MATCH, Quality
from nmt.inference.conventions import WritingConventions
from nmt.inference.initial_capital import restore_initial_capital
from nmt.inference.preprocessing import PreprocessedSegment, PreprocessedText
from nmt.inference.quality_estimation import estimate_quality
from nmt.inference.translation import SentenceTranslation, Translation
from nmt.search.engine import NBestLists, SentenceHypothesis, TranslatorInput
from nmt.text.casing import to_uppercase
from nmt.text.enclosing_punctuation import restore_enclosing_punctuation
from nmt.text.no_break_spaces import restore_no_break_spaces
from nmt.text.normalization import normalize_text
from nmt.text.placeholders import (
    PLACEHOLDER_TOKENS,
    reveal_sentence_terminators,
)
from nmt.text.pretokenizer import is_space_separated
from nmt.text.short_translations import repair_short_translation
from nmt.text.whitespace import join_lines


@dataclass(frozen=True)
class _Combination:
    """One hypothesis for each sentence of a text, relative to the combination of the best ones."""

    score_difference: float
    replacements: dict[int, SentenceHypothesis]


@dataclass(frozen=True)
class Postprocessor:
    transform: Transform
    n_best_lists: NBestLists
    length_penalty: float
    target_language: str
    add_term_warnings: Callable[[Quality, str, str], Quality]
    """Checks a source and its translation from the memory against the glossary."""

    def postprocess_text(self, text: PreprocessedText) -> Translation:
        """Return the best translation, with the whitespace and the line markers of the source."""
        return self._build_n_best(text, n_best=1)[0]

    def postprocess_line(self, line: PreprocessedText, n_best: int) -> list[Translation]:
        """Return from 1 to `n_best` distinct translations of one line each, the best first."""
        if line.memory_match:
            line = replace(line, memory_match=join_lines(line.memory_match))
        return self._build_n_best(line, n_best)

    def _build_n_best(self, text: PreprocessedText, n_best: int) -> list[Translation]:
        if text.memory_match:
            return [self._build_exact_match(text.text, text.template.add_outer_whitespace(text.memory_match))]
        n_best_lists = [self._get_hypotheses(sentence) for sentence in text.sentences]
        translations: dict[str, Translation] = {}
        for hypotheses in self._combine_nbest(n_best_lists, n_best):
            translation = self._join_segments(text, iter(hypotheses))
            translations.setdefault(translation.text, translation)
        return list(translations.values())

    def _build_exact_match(self, source: str, text: str) -> Translation:
        return Translation.from_memory(source, text, self.add_term_warnings(EXACT_MATCH, source, text))

    def _get_hypotheses(self, sentence: TranslatorInput) -> list[SentenceHypothesis]:
        """Fall back to a copy of the source if the search has no hypothesis."""
        if hypotheses := self.n_best_lists.get(sentence.id):
            return hypotheses
        return [SentenceHypothesis(sentence.visible_text)]

    def _combine_nbest(
        self, n_best_lists: Sequence[Sequence[SentenceHypothesis]], n_best: int
    ) -> list[list[SentenceHypothesis]]:
        """Return the `n_best` combinations of one hypothesis per sentence, by their summed normalized scores."""
        combinations = [_Combination(0.0, {})]
        for index, (best, *alternatives) in enumerate(n_best_lists):
            extended_combinations = [
                _Combination(
                    combination.score_difference + self._normalize_score(alternative) - self._normalize_score(best),
                    combination.replacements | {index: alternative},
                )
                for combination in combinations
                for alternative in alternatives
            ]
            combinations = nlargest(
                n_best, combinations + extended_combinations, key=lambda combination: combination.score_difference
            )
        return [
            [combination.replacements.get(index, hypotheses[0]) for index, hypotheses in enumerate(n_best_lists)]
            for combination in combinations
        ]

    def _normalize_score(self, hypothesis: SentenceHypothesis) -> float:
        return hypothesis.log_probability / hypothesis.length**self.length_penalty

    def _join_segments(self, text: PreprocessedText, hypotheses: Iterator[SentenceHypothesis]) -> Translation:
        segment_texts = []
        sentences: list[SentenceTranslation] = []
        for segment in text.segments:
            if segment.memory_match:
                translation = self._build_exact_match(segment.text, join_lines(segment.memory_match))
            else:
                segment_hypotheses = list(islice(hypotheses, len(segment.sentences)))
                translation = self._join_sentences(segment, segment_hypotheses, text.conventions)
            segment_texts.append(segment.prefix + translation.text + segment.suffix)
            sentences += [*_copy_marker(segment.prefix), *translation.sentences, *_copy_marker(segment.suffix)]
        return Translation.from_sentences(text.template.render(segment_texts), sentences)

    def _join_sentences(
        self, segment: PreprocessedSegment, hypotheses: Sequence[SentenceHypothesis], conventions: WritingConventions
    ) -> Translation:
        fragments: list[str] = []
        sentence_translations = []
        is_attached = True
        for sentence, hypothesis in zip(segment.sentences, hypotheses, strict=True):
            source = sentence.unmasked_source
            # An empty translation would lose the sentence, so the source is copied instead.
            text = self._restore_sentence(sentence, hypothesis, conventions) or source
            if not is_attached and is_space_separated(fragments[-1][-1], text):
                fragments.append(" ")
            fragments.append(text)
            # As in "One.<br>Two."
            is_attached = sentence.text[-1] in PLACEHOLDER_TOKENS and sentence.placeholders[-1].joined_right
            letter_marks = conventions.source_letter_marks, conventions.target_letter_marks
            quality = estimate_quality(sentence, hypothesis)
            if quality and (sentence.exact_match or sentence.has_approved_wording):
                quality = self.add_term_warnings(quality, source, text)
            sentence_translations.append(SentenceTranslation(source, text, hypothesis, *letter_marks, quality))
        placeholder_texts = (
            placeholder.text for sentence in segment.sentences for placeholder in sentence.placeholders
        )
        text = restore_enclosing_punctuation(normalize_text("".join(fragments)), segment.text)
        text = restore_no_break_spaces(text, segment.text, conventions.space_contexts, placeholder_texts)
        for sentence in segment.sentences:
            if sentence.exact_match:  # Normalization has replaced its no-break spaces.
                text = text.replace(normalize_text(sentence.exact_match), join_lines(sentence.exact_match))
        return Translation.from_sentences(text, sentence_translations)

    def _restore_sentence(
        self, sentence: TranslatorInput, hypothesis: SentenceHypothesis, conventions: WritingConventions
    ) -> str:
        if sentence.exact_match:
            return join_lines(sentence.exact_match)
        masked_translation = hypothesis.text
        if not sentence.has_approved_wording:
            # A masked terminator counts as one of the source.
            masked_source = reveal_sentence_terminators(sentence.text, sentence.placeholders)
            masked_translation = repair_short_translation(
                masked_translation, masked_source, conventions.target_lexicon, conventions.reduplicated_words
            )
            if conventions.capitalizes_sentences:
                masked_translation = restore_initial_capital(masked_translation, sentence, self.target_language)
        if sentence.is_uppercase:
            masked_translation = to_uppercase(masked_translation, self.target_language)
        return self.transform.invert(masked_translation, sentence.text, sentence.placeholders)


def _copy_marker(marker: str) -> list[SentenceTranslation]:
    """Return a line marker as its own translation, so that it is among the aligned words."""
    return [SentenceTranslation(marker, marker, SentenceHypothesis(marker))] if marker else []
