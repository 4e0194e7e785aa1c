"""Lookup in translation memories."""

from collections import defaultdict, deque
from collections.abc import Iterable
from pathlib import Path

from nmt.config.schema import LanguagePair
from nmt.formats.plurals import get_counts_by_form, get_default_plural_rule
from nmt.retrieval.exact_index import TAG_PATTERN, MemoryEntry
from nmt.retrieval.fuzzy_index import FuzzyIndex, FuzzyMatch
from nmt.retrieval.index_cache import load_memory_index
from nmt.text.normalization import normalize_text


class TranslationMemory:
    """The approved translations of some files, indexed by source.

    Among duplicates, the last file has priority. Within a file, the newest has, and then the last.
    """

    def __init__(self, paths: Iterable[Path], languages: LanguagePair, fuzzy_index: FuzzyIndex | None = None) -> None:
        """`fuzzy_index` adds near matches but no exact ones."""
        indices = [load_memory_index(path, languages) for path in paths]
        self._exact_indices = [index.exact_index for index in indices]
        self._fuzzy_indices = [*filter(None, [fuzzy_index]), *(index.fuzzy_index for index in indices)]
        self.has_files = bool(indices)
        self._has_several_plural_forms = self.has_files and _has_several_plural_forms(languages.target)

    def find_translation(self, source: str, context: str = "", plural_count: int | None = None) -> str | None:
        """Return the translation of `source`, or None.

        The stored source must be identical except for whitespace and for tag names, which differ between formats.
        """
        if not self.has_files:
            return None
        source = normalize_text(source)
        entries = [entry for index in self._exact_indices for entry in index.find_entries(source)]
        if entry := self._select_entry([entry for entry in entries if entry.source == source], context, plural_count):
            return entry.target
        entry = self._select_entry(entries, context, plural_count)
        return _transfer_tags(source, entry.source, entry.target) if entry else None

    def find_near_match(self, masked_source: str) -> FuzzyMatch | None:
        matches = (index.find_match(masked_source) for index in reversed(self._fuzzy_indices))
        return max(filter(None, matches), key=lambda match: match.score, default=None)

    def sample_targets(self, source_phrase: str, max_count: int) -> list[list[str]]:
        """For each memory in which a source contains `source_phrase`, return up to `max_count` of their targets."""
        return [targets for index in self._fuzzy_indices if (targets := index.sample_targets(source_phrase, max_count))]

    def _select_entry(self, entries: list[MemoryEntry], context: str, plural_count: int | None) -> MemoryEntry | None:
        """Select the last entry in `context`, or else without a context. Only a query without one matches any context.

        Text without plural forms falls back to a singular. A plural form falls back to an entry without plural forms,
        unless the target language has several forms for that entry's source.
        """
        candidate_counts = [plural_count]
        if plural_count is None:
            candidate_counts.append(1)
        elif plural_count == 1 or not self._has_several_plural_forms:
            candidate_counts.append(None)
        for candidate_count in candidate_counts:
            for candidate_context in (context, "" if context else None):
                for entry in reversed(entries):
                    if entry.plural_count == candidate_count and candidate_context in (entry.context, None):
                        return entry
        return None


def _has_several_plural_forms(language: str) -> bool:
    """Return whether `language` has more than one form besides the singular. An unknown language may have."""
    rule = get_default_plural_rule(language)
    return rule is None or len(get_counts_by_form(rule)) > 2


def _transfer_tags(source: str, stored_source: str, stored_target: str) -> str | None:
    """Return `stored_target` with the tags of `source`, or None if the two stored sides have different tags."""
    stored_tags = TAG_PATTERN.findall(stored_source)
    if sorted(TAG_PATTERN.findall(stored_target)) != sorted(stored_tags):
        return None
    replacements: defaultdict[str, deque[str]] = defaultdict(deque)
    for stored_tag, source_tag in zip(stored_tags, TAG_PATTERN.findall(source), strict=True):
        replacements[stored_tag].append(source_tag)
    return TAG_PATTERN.sub(lambda match: replacements[match[0]].popleft(), stored_target)
