"""The guarantee that every number of a source is in its translation.

The model reads and writes numbers as ordinary text, so it inflects the words around them. A corrupted copy of a number
is then corrected in place. If a number has no counterpart at all, a longer n-best list is searched. As a last resort,
the sentence is translated again with that number masked.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice

from nmt.inference.preprocessing import Preprocessor
from nmt.inference.remasking import mask_ranges
from nmt.search.engine import InferenceEngine, NBestLists, SentenceHypothesis, TranslatorInput
from nmt.text.numbers import Number, NumberChecker
from nmt.text.placeholder_restoration import restore_placeholders

_ALTERNATIVE_COUNT = 8


@dataclass
class _CheckedSentence:
    input: TranslatorInput
    numbers: list[Number]
    masked_numbers: list[Number] = field(default_factory=list)
    """The numbers that the next search must mask."""
    repaired_hypotheses: list[tuple[SentenceHypothesis, list[str]]] = field(default_factory=list)
    """The hypotheses that could be repaired, each with the variants of its text."""


@dataclass(frozen=True)
class NumberEnforcer:
    checker: NumberChecker
    preprocessor: Preprocessor
    engine: InferenceEngine

    def search(self, sentences: Iterable[TranslatorInput]) -> NBestLists:
        sentences = list(sentences)
        return self.enforce_numbers(sentences, self.engine.search(sentences))

    def enforce_numbers(self, sentences: Iterable[TranslatorInput], n_best_lists: NBestLists) -> NBestLists:
        """Return `n_best_lists` with only hypotheses that have their sentence's numbers.

        A list is empty if the model fails even with every number masked. Postprocessing then copies the source.
        """
        checked_sentences = []
        for sentence in sentences:
            if sentence.tokens and (numbers := self.checker.find_numbers(sentence.visible_text)):
                checked_sentences.append(_CheckedSentence(sentence, numbers))
        failed_sentences = [
            sentence for sentence in checked_sentences if not self._repair(sentence, n_best_lists[sentence.input.id])
        ]
        failed_sentences = self._retranslate_masked(self._search_alternatives(failed_sentences))
        for failed_sentence in failed_sentences:
            failed_sentence.masked_numbers = failed_sentence.numbers
        self._retranslate_masked(failed_sentences)
        return n_best_lists | self._select_variants(checked_sentences)

    def _repair(self, sentence: _CheckedSentence, hypotheses: Sequence[SentenceHypothesis]) -> bool:
        """Repair `hypotheses`, and return whether any succeeded. Otherwise, mask the best one's faulty numbers."""
        repairs = [
            self.checker.repair(sentence.input.visible_text, sentence.numbers, hypothesis.text, sentence.masked_numbers)
            for hypothesis in hypotheses
        ]
        # A surplus number is a symptom of a loop, so a search with masked numbers gets one chance to avoid it.
        accepts_surplus = bool(sentence.masked_numbers)
        sentence.repaired_hypotheses = [
            (hypothesis, repair.variants)
            for hypothesis, repair in zip(hypotheses, repairs, strict=True)
            if not repair.missing_numbers
            and (accepts_surplus or not (repair.repeated_numbers or repair.has_unexplained_number))
        ]
        if repairs and not repairs[0].has_unexplained_number:
            sentence.masked_numbers = list({*repairs[0].missing_numbers, *repairs[0].repeated_numbers})
        else:
            sentence.masked_numbers = sentence.numbers
        return bool(sentence.repaired_hypotheses)

    def _search_alternatives(self, sentences: Sequence[_CheckedSentence]) -> list[_CheckedSentence]:
        """Take each sentence's best alternative that can be repaired, and return the sentences that have none."""
        if not sentences:
            return []
        n_best_lists = self.engine.search((sentence.input for sentence in sentences), _ALTERNATIVE_COUNT)
        failed_sentences = []
        for sentence in sentences:
            sentence.masked_numbers = []
            if not self._repair(sentence, n_best_lists[sentence.input.id]):
                failed_sentences.append(sentence)
            del sentence.repaired_hypotheses[1:]
        return failed_sentences

    def _retranslate_masked(self, sentences: Sequence[_CheckedSentence]) -> list[_CheckedSentence]:
        """Search with each sentence's `masked_numbers` masked, and return the sentences that still fail."""
        if not sentences:
            return []
        maskings = [
            mask_ranges(sentence.input.visible_text, [(number.start, number.end) for number in sentence.masked_numbers])
            for sentence in sentences
        ]
        n_best_lists = self.engine.search(
            self.preprocessor.build_input(index, masked_source, ()) for index, (masked_source, _) in enumerate(maskings)
        )
        failed_sentences = []
        for index, (sentence, (masked_source, placeholders)) in enumerate(zip(sentences, maskings, strict=True)):
            hypotheses = [
                replace(hypothesis, text=restore_placeholders(hypothesis.text, masked_source, [*placeholders.values()]))
                for hypothesis in n_best_lists.get(index, [])
            ]
            if not self._repair(sentence, hypotheses):
                failed_sentences.append(sentence)
        return failed_sentences

    def _select_variants(self, sentences: Sequence[_CheckedSentence]) -> NBestLists:
        """Let the model's score decide between verbatim and localized separators, which follows its corpus."""
        pairs = [
            (sentence.input.visible_text, text)
            for sentence in sentences
            for _, variants in sentence.repaired_hypotheses
            if len(variants) > 1
            for text in variants
        ]
        scored_variants = iter(self.engine.score_pairs(pairs) if pairs else ())
        n_best_lists: NBestLists = {sentence.input.id: [] for sentence in sentences}
        for sentence in sentences:
            for hypothesis, variants in sentence.repaired_hypotheses:
                text = variants[0]
                if len(variants) > 1:
                    text = max(islice(scored_variants, len(variants)), key=lambda scored: scored.log_probability).text
                n_best_lists[sentence.input.id].append(replace(hypothesis, text=text))
        return n_best_lists
