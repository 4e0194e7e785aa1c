"""Deciding which of a glossary's matches in a sentence its translation must follow."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto

import regex

from nmt.retrieval.fuzzy_index import FuzzyMatch
from nmt.retrieval.glossary import EntryType, Glossary, GlossaryEntry, PhraseMatch
from nmt.retrieval.term_matching import count_translations
from nmt.retrieval.translation_memory import TranslationMemory
from nmt.text.placeholders import PLACEHOLDER_TOKENS

_PUNCTUATION = regex.compile(r"\p{P}+")
_MAX_SAMPLED_TARGETS = 200
_MIN_TARGETS_TO_OVERRULE = 20
_MIN_TERM_USAGE = 0.2
_MIN_MAJORITY_USAGE = 0.5


class Constraint(Enum):
    REQUIRED = auto()
    SUGGESTED = auto()
    """Used if the model accepts it."""
    OVERRULED = auto()
    """The approved translations in the memory have rejected it, so its absence is only reported."""


@dataclass(frozen=True)
class SelectedTerm:
    start: int
    end: int
    entry: GlossaryEntry
    constraint: Constraint


@dataclass(frozen=True)
class _Usage:
    """How many of a sample of a term's translations in one memory follow its glossary entry."""

    used_count: int
    sample_size: int

    @property
    def fraction(self) -> float:
        return self.used_count / self.sample_size


class TermSelector:
    def __init__(self, glossary: Glossary, memory: TranslationMemory, target_language: str) -> None:
        self._glossary = glossary
        self._memory = memory
        self._target_language = target_language
        self._usage_by_entry: dict[GlossaryEntry, list[_Usage]] = {}

    def select_terms(self, masked_source: str, near_match: FuzzyMatch | None = None) -> list[SelectedTerm]:
        """Return the terms of a sentence from left to right."""
        return [
            SelectedTerm(match.start, match.end, match.value, constraint)
            for match in self._glossary.find_matches(masked_source)
            if (constraint := self._get_constraint(match, masked_source, near_match))
        ]

    def _get_constraint(
        self, match: PhraseMatch[GlossaryEntry], masked_source: str, near_match: FuzzyMatch | None
    ) -> Constraint | None:
        entry = match.value
        if entry.entry_type is EntryType.LISTED_FORMS:
            return Constraint.REQUIRED
        if _PUNCTUATION.fullmatch(entry.source):
            return None
        if entry.entry_type is EntryType.WORD_LIST and not _is_label(match, masked_source):
            return None
        usages = self._count_usage(entry)
        if entry.entry_type is EntryType.WORD_LIST:
            is_accepted = not usages or any(usage.fraction >= _MIN_MAJORITY_USAGE for usage in usages)
            return Constraint.SUGGESTED if is_accepted else None
        has_other_sense = False
        if not _is_new_terminology(usages):
            if usages[0].sample_size >= _MIN_TARGETS_TO_OVERRULE and usages[0].fraction < _MIN_TERM_USAGE:
                return Constraint.OVERRULED
            has_other_sense = near_match is not None and self._is_translated_otherwise(entry, near_match)
        return Constraint.SUGGESTED if match.is_inflected or has_other_sense else Constraint.REQUIRED

    def _is_translated_otherwise(self, entry: GlossaryEntry, near_match: FuzzyMatch) -> bool:
        """Return whether a translator avoided the term in a similar sentence, as for "below" in "below the line"."""
        has_term = any(match.value == entry for match in self._glossary.find_matches(near_match.source))
        return has_term and not count_translations(entry, near_match.target, self._target_language)

    def _count_usage(self, entry: GlossaryEntry) -> list[_Usage]:
        """Return the usage in each memory that has the term, in the order of the memories."""
        if entry not in self._usage_by_entry:
            usages = []
            for targets in self._memory.sample_targets(entry.source, _MAX_SAMPLED_TARGETS):
                used_count = sum(count_translations(entry, target, self._target_language) > 0 for target in targets)
                usages.append(_Usage(used_count, len(targets)))
            self._usage_by_entry[entry] = usages
        return self._usage_by_entry[entry]


def _is_new_terminology(usages: Sequence[_Usage]) -> bool:
    """Return whether the first memory never uses a translation, or rarely does while the last one has adopted it."""
    if not usages or usages[0].used_count == 0:
        return True
    return usages[0].fraction < _MIN_TERM_USAGE and usages[-1].fraction >= _MIN_MAJORITY_USAGE


def _is_label(match: PhraseMatch[GlossaryEntry], masked_source: str) -> bool:
    """Return whether `match` is a whole sentence, all the text between two tags, or capitalized inside a sentence."""
    preceding_text, following_text = masked_source[: match.start].strip(" "), masked_source[match.end :].strip(" ")
    if preceding_text[-1:] in PLACEHOLDER_TOKENS and following_text[:1] in PLACEHOLDER_TOKENS:
        return True
    return match.value.source[0].isupper() and any(map(str.isalpha, preceding_text[-1:]))
