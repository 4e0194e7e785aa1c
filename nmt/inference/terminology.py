"""Terminology: making a glossary's terms appear in the translation.

A hypothesis that already has its terms, in any form, is kept. Otherwise a `fuzzy_matches` model translates the sentence
again with the missing terms in its context, and inflects them. The last resort is `term_insertion`.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from nmt.inference.number_preservation import NumberEnforcer
from nmt.inference.term_insertion import TermInserter
from nmt.inference.term_selection import Constraint, SelectedTerm, TermSelector
from nmt.retrieval.context import Term, build_context
from nmt.retrieval.glossary import EntryType
from nmt.retrieval.term_matching import count_translations
from nmt.search.engine import InferenceEngine, NBestLists, SentenceHypothesis, TranslatorInput
from nmt.text.normalization import normalize_text
from nmt.text.placeholders import mask_placeholders

_ALTERNATIVE_COUNT = 8
_SUGGESTION_BONUS = 2.0
"""The log-probability that a hypothesis may lose for each suggested term that it gains."""


@dataclass
class _CheckedSentence:
    input: TranslatorInput
    terms: list[SelectedTerm]
    hypotheses: list[SentenceHypothesis]
    """The best so far. The list is empty if the search failed."""


@dataclass(frozen=True)
class TerminologyEnforcer:
    selector: TermSelector
    inserter: TermInserter
    number_enforcer: NumberEnforcer
    engine: InferenceEngine
    target_language: str
    uses_context: bool

    def apply_terminology(self, sentences: Iterable[TranslatorInput], n_best_lists: NBestLists) -> NBestLists:
        """Keep each sentence's hypotheses that have its required terms, or else produce a new one that does."""
        checked_sentences = []
        for sentence in sentences:
            is_translated = sentence.tokens and not sentence.has_approved_wording
            if is_translated and (terms := self.selector.select_terms(sentence.visible_text, sentence.match)):
                checked = _CheckedSentence(sentence, terms, n_best_lists[sentence.id])
                checked.hypotheses = self._filter_hypotheses(checked, checked.hypotheses) or checked.hypotheses[:1]
                checked_sentences.append(checked)
        if self.uses_context:
            self._offer_terms(checked_sentences)
        self._insert_terms(checked_sentences, only_missing=True)
        self._insert_terms(checked_sentences, only_missing=False)
        return n_best_lists | {
            sentence.input.id: [self._add_warnings(sentence, hypothesis) for hypothesis in sentence.hypotheses]
            for sentence in checked_sentences
        }

    def check_approved_translation(self, source: str, translation: str) -> list[str]:
        """Return a warning for each required term that an unmasked translation from the memory lacks."""
        masked_source, _ = mask_placeholders(normalize_text(source))
        masked_translation, _ = mask_placeholders(normalize_text(translation))
        warnings = (
            _format_missing_term(term)
            for term in self.selector.select_terms(masked_source)
            if term.constraint is Constraint.REQUIRED
            and not count_translations(term.entry, masked_translation, self.target_language)
        )
        return list(dict.fromkeys(warnings))

    def _offer_terms(self, sentences: Iterable[_CheckedSentence]) -> None:
        """Search with the missing terms in the context, and take a hypothesis that is better."""
        rows = []
        for sentence in sentences:
            if missing_terms := self._find_missing_terms(
                sentence, _get_best(sentence), Constraint.REQUIRED, Constraint.SUGGESTED
            ):
                terms = [Term(term.start, term.end, term.entry.forms[0]) for term in missing_terms]
                tokens, match = sentence.input.tokens, sentence.input.match
                context = build_context(self.engine.tokenizer, sentence.input.visible_text, tokens, match, terms)
                rows.append((sentence, replace(sentence.input, context=context)))
        inputs = [translator_input for _, translator_input in rows]
        n_best_lists = self.number_enforcer.enforce_numbers(inputs, self.engine.search(inputs, _ALTERNATIVE_COUNT))
        for sentence, _ in rows:
            sentence.hypotheses = self._select_hypotheses(sentence, n_best_lists[sentence.input.id])

    def _select_hypotheses(
        self, sentence: _CheckedSentence, alternatives: Sequence[SentenceHypothesis]
    ) -> list[SentenceHypothesis]:
        """Return the first of `alternatives` that is worth its gain in terms, or else the present hypotheses."""
        best = _get_best(sentence)
        has_required_terms = bool(self._filter_hypotheses(sentence, sentence.hypotheses))
        missing_count = len(self._find_missing_terms(sentence, best, Constraint.SUGGESTED))
        for alternative in self._filter_hypotheses(sentence, alternatives):
            gain = missing_count - len(self._find_missing_terms(sentence, alternative, Constraint.SUGGESTED))
            loss = best.log_probability - alternative.log_probability
            if not has_required_terms or (gain > 0 and loss <= gain * _SUGGESTION_BONUS):
                return [alternative]
        return sentence.hypotheses

    def _insert_terms(self, sentences: Iterable[_CheckedSentence], only_missing: bool) -> None:
        """Force the required terms into the sentences that lack some. With `only_missing`, others may get lost."""
        rows = []
        for sentence in sentences:
            if missing_terms := self._find_missing_terms(sentence, _get_best(sentence), Constraint.REQUIRED):
                required_terms = [term for term in sentence.terms if term.constraint is Constraint.REQUIRED]
                rows.append((sentence, missing_terms if only_missing else required_terms))
        hypotheses = self.inserter.insert_terms([(sentence.input.visible_text, terms) for sentence, terms in rows])
        for (sentence, terms), hypothesis in zip(rows, hypotheses, strict=True):
            warnings = tuple(
                f'check the form of the term "{term.entry.forms[0]}"'
                for term in terms
                if term.entry.entry_type is not EntryType.LISTED_FORMS
            )
            sentence.hypotheses = [replace(hypothesis, warnings=warnings)]

    def _add_warnings(self, sentence: _CheckedSentence, hypothesis: SentenceHypothesis) -> SentenceHypothesis:
        warnings = [
            _format_missing_term(term)
            for term in self._find_missing_terms(sentence, hypothesis, Constraint.SUGGESTED, Constraint.OVERRULED)
            if term.entry.entry_type is not EntryType.WORD_LIST
        ]
        return hypothesis.add_warnings(*warnings)

    def _filter_hypotheses(
        self, sentence: _CheckedSentence, hypotheses: Iterable[SentenceHypothesis]
    ) -> list[SentenceHypothesis]:
        """Return the `hypotheses` that have every required term."""
        return [
            hypothesis
            for hypothesis in hypotheses
            if not self._find_missing_terms(sentence, hypothesis, Constraint.REQUIRED)
        ]

    def _find_missing_terms(
        self, sentence: _CheckedSentence, hypothesis: SentenceHypothesis, *constraints: Constraint
    ) -> list[SelectedTerm]:
        """Return the terms with one of `constraints` that `hypothesis` has less often than the source."""
        terms = [term for term in sentence.terms if term.constraint in constraints]
        expected_counts = Counter(term.entry.forms for term in terms)
        return [
            term
            for term in terms
            if count_translations(term.entry, hypothesis.text, self.target_language) < expected_counts[term.entry.forms]
        ]


def _format_missing_term(term: SelectedTerm) -> str:
    warning = f'"{term.entry.source}" is not translated as "{term.entry.forms[0]}"'
    if term.constraint is Constraint.OVERRULED:
        return f"{warning}, which the memory rarely uses; list its inflected forms to require it"
    return warning


def _get_best(sentence: _CheckedSentence) -> SentenceHypothesis:
    return sentence.hypotheses[0] if sentence.hypotheses else SentenceHypothesis("")
