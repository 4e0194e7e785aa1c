"""Detecting and correcting a translation that follows its near match where the source differs from it.

A model that has learned to copy may overlook a small change, such as an added "not". Without the match it has nothing
to copy, so it can judge whether a translation is more probable for the source or for the match's source. In the latter
case the translation is stale. It gets a warning and, if that helps, a phrase from the translation without the match.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from rapidfuzz.distance import Indel, Levenshtein

from nmt.retrieval.context import Context
from nmt.retrieval.fuzzy_index import FuzzyMatch
from nmt.retrieval.match_repair import remove_placeholder_tokens, repair_match
from nmt.search.engine import InferenceEngine, NBestLists, SentenceHypothesis, TranslatorInput
from nmt.text.placeholders import PLACEHOLDER_TOKEN_PATTERN
from nmt.text.pretokenizer import extract_words, join_words, split_words

_MAX_CHANGED_WORDS = 3
"""With more, the changes that were translated outweigh one that was not."""
_MIN_CORRECTION_LOG_RATIO = 2.0


@dataclass(frozen=True)
class _CheckedSentence:
    input: TranslatorInput
    stored_source: str
    """The match's source, with the numbers of the input."""
    hypothesis: SentenceHypothesis


@dataclass(frozen=True)
class MatchVerifier:
    engine: InferenceEngine

    def correct_stale_hypotheses(
        self, sentences: Iterable[TranslatorInput], n_best_lists: NBestLists
    ) -> tuple[NBestLists, dict[int, str]]:
        """Return the corrected `n_best_lists`, and a warning for the id of each input whose best one was stale."""
        checked_sentences = list(_select_suspect_sentences(sentences, n_best_lists))
        log_ratios = self._compute_log_ratios([(sentence, sentence.hypothesis.text) for sentence in checked_sentences])
        stale_sentences = [
            sentence for sentence, log_ratio in zip(checked_sentences, log_ratios, strict=True) if log_ratio < 0
        ]
        warnings = {sentence.input.id: _format_warning(sentence) for sentence in stale_sentences}
        return n_best_lists | self._find_corrections(stale_sentences), warnings

    def _find_corrections(self, sentences: Sequence[_CheckedSentence]) -> NBestLists:
        """Among the candidates that clearly translate the source, select the most probable one given the match."""
        plain_n_best_lists = self.engine.search(
            replace(sentence.input, context=Context(), match=None) for sentence in sentences
        )
        candidates = [
            (sentence, text)
            for sentence in sentences
            for plain_hypothesis in plain_n_best_lists[sentence.input.id]
            for text in splice_phrases(sentence.hypothesis.text, plain_hypothesis.text)
        ]
        corrections = [
            candidate
            for candidate, log_ratio in zip(candidates, self._compute_log_ratios(candidates), strict=True)
            if log_ratio > _MIN_CORRECTION_LOG_RATIO
        ]
        hypotheses = self.engine.score_pairs(
            [(sentence.input.visible_text, text) for sentence, text in corrections],
            [sentence.input.context for sentence, _ in corrections],
        )
        n_best_lists: NBestLists = {}
        for (sentence, _), hypothesis in zip(corrections, hypotheses, strict=True):
            previous_hypotheses = n_best_lists.get(sentence.input.id)
            if not previous_hypotheses or hypothesis.log_probability > previous_hypotheses[0].log_probability:
                attention_record = sentence.hypothesis.attention_record
                n_best_lists[sentence.input.id] = [replace(hypothesis, attention_record=attention_record)]
        return n_best_lists

    def _compute_log_ratios(self, translations: Sequence[tuple[_CheckedSentence, str]]) -> list[float]:
        """Return log p(text | source) - log p(text | stored source). Differences in tags are excluded."""
        pairs = [
            (remove_placeholder_tokens(source), remove_placeholder_tokens(text))
            for sentence, text in translations
            for source in (sentence.input.visible_text, sentence.stored_source)
        ]
        scores = [hypothesis.log_probability for hypothesis in self.engine.score_pairs(pairs)]
        return [score - stored_score for score, stored_score in zip(scores[::2], scores[1::2], strict=True)]


def splice_phrases(text: str, other_text: str) -> Iterator[str]:
    """For each range of words in which the masked texts differ, yield `text` with that range from `other_text`."""
    words, other_words = split_words(text), split_words(other_text)
    placeholder_tokens = sorted(PLACEHOLDER_TOKEN_PATTERN.findall(text))
    start = other_start = 0
    for block in Indel.editops(words, other_words).as_matching_blocks():
        spliced_text = join_words([*words[:start], *other_words[other_start : block.b], *words[block.a :]])
        if spliced_text != text and sorted(PLACEHOLDER_TOKEN_PATTERN.findall(spliced_text)) == placeholder_tokens:
            yield spliced_text
        start, other_start = block.a + block.size, block.b + block.size


def _select_suspect_sentences(
    sentences: Iterable[TranslatorInput], n_best_lists: NBestLists
) -> Iterator[_CheckedSentence]:
    for sentence in sentences:
        match, hypotheses = sentence.match, n_best_lists.get(sentence.id)
        if match and hypotheses and _may_be_stale(sentence.visible_text, hypotheses[0].text, match):
            stored_source = repair_match(sentence.visible_text, replace(match, target=match.source)).target
            yield _CheckedSentence(sentence, stored_source, hypotheses[0])


def _may_be_stale(source: str, translation: str, match: FuzzyMatch) -> bool:
    """To save time, several changed words count as translated if the translation has as many new words."""
    changed_count = Levenshtein.distance(_list_words(match.source), _list_words(source))
    if not 1 < changed_count <= _MAX_CHANGED_WORDS:
        return changed_count == 1
    return len(set(_list_words(translation)) - set(_list_words(match.target))) < changed_count


def _format_warning(sentence: _CheckedSentence) -> str:
    stored_words, words = _list_words(sentence.stored_source), _list_words(sentence.input.visible_text)
    changes = [
        f'removed "{" ".join(stored_words[operation.src_start : operation.src_end])}"'
        if operation.tag == "delete"
        else f'added "{" ".join(words[operation.dest_start : operation.dest_end])}"'
        for operation in Indel.opcodes(stored_words, words)
        if operation.tag != "equal"
    ]
    return f"check the changes from the match: {', '.join(changes)}"


def _list_words(masked_text: str) -> list[str]:
    """Return the lowercase words, without numbers, which `number_preservation` checks."""
    return [word for word in extract_words(masked_text.lower()) if not word.isdecimal()]
