"""Synthetic glossary terms for training: aligned words, given in another form of their stem.

A model that trains on them learns to inflect a term (Bergmanis & Pinnis 2021).
"""

import random
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import permutations

from nmt.data.content_words import is_content_word, select_links
from nmt.retrieval.context import Term
from nmt.text import SentencePair
from nmt.text.pretokenizer import TOKEN_PATTERN, join_words
from nmt.text.stems import have_same_stem
from nmt.tokenizers.word_alignment import Alignment, align_words

_TERM_COUNTS = 1, 1, 2, 3
"""The number of terms of a sentence is drawn from these."""
_MAX_TERM_WORDS = 3
_SOURCE_STEM_LENGTH = 6
_ENDING_LENGTH = 3
_MAX_FORMS_PER_STEM = 30


@dataclass(frozen=True, slots=True)
class _Link:
    """A source word, by its position and its offsets, and the target word that it is aligned with."""

    source_position: int
    target_position: int
    start: int
    end: int
    source_stem: str
    target_word: str
    """In lowercase."""


class TermSampler:
    def __init__(self, masked_pairs: Mapping[int, SentencePair]) -> None:
        """Align `masked_pairs`, which are keyed by their indices in the training set."""
        pairs = masked_pairs.values()
        sources = [_split_lowercase(source) for source, _ in pairs]
        targets = [_split_lowercase(target) for _, target in pairs]
        self._links = {
            pair_index: _select_content_links(source, target_words, alignment)
            for (pair_index, (source, _)), target_words, alignment in zip(
                masked_pairs.items(), targets, align_words(sources, targets) if sources else (), strict=True
            )
        }
        self._translation_counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for links in self._links.values():
            for link in links:
                self._translation_counts[link.source_stem][link.target_word] += 1
        self._alternative_endings = self._collect_alternative_endings()

    def sample_terms(self, pair_index: int, masked_source: str, rng: random.Random) -> list[Term]:
        """Return a few terms of a pair from left to right, or none if the pair was not aligned."""
        links = self._links.get(pair_index)
        if not links:
            return []
        # The model needs no term for a frequent translation, and so would not learn from it.
        weights = [self._translation_counts[link.source_stem][link.target_word] ** -0.5 for link in links]
        terms: list[Term] = []
        for index in sorted(rng.choices(range(len(links)), weights, k=rng.choice(_TERM_COUNTS))):
            if terms and links[index].start < terms[-1].end:
                continue
            phrase = _extend_phrase(links[index : index + rng.randint(1, _MAX_TERM_WORDS)])
            phrase_by_target = sorted(phrase, key=lambda link: link.target_position)
            target = join_words(self._sample_form(link, rng) for link in phrase_by_target)
            start = phrase[0].start
            if start > 0 and masked_source[start].isupper():
                target = target.capitalize()
            terms.append(Term(start, phrase[-1].end, target))
        return terms

    def _sample_form(self, link: _Link, rng: random.Random) -> str:
        """Return an attested form of the target word. If it has only one, it may get the ending of a similar word."""
        word = link.target_word
        forms = [form for form in self._translation_counts[link.source_stem] if have_same_stem(word, form)]
        if len(forms) == 1 and (endings := self._alternative_endings.get(word[-_ENDING_LENGTH:])):
            forms.append(word[:-_ENDING_LENGTH] + rng.choice(endings))
        return rng.choice(forms)

    def _collect_alternative_endings(self) -> dict[str, list[str]]:
        endings = defaultdict(list)
        for counts in self._translation_counts.values():
            for word, form in permutations((word for word, _ in counts.most_common(_MAX_FORMS_PER_STEM)), 2):
                stem = word[:-_ENDING_LENGTH]
                if stem and form.startswith(stem) and have_same_stem(word, form):
                    endings[word[-_ENDING_LENGTH:]].append(form.removeprefix(stem))
        return dict(endings)


def _split_lowercase(text: str) -> list[str]:
    return [match[0].lower() for match in TOKEN_PATTERN.finditer(text)]


def _select_content_links(source: str, target_words: list[str], alignment: Alignment) -> list[_Link]:
    matches = list(TOKEN_PATTERN.finditer(source))
    source_words = [match[0].lower() for match in matches]
    return [
        _Link(i, j, *matches[i].span(), source_words[i][:_SOURCE_STEM_LENGTH], target_words[j])
        for i, j in select_links(source_words, target_words, alignment, is_content_word)
    ]


def _extend_phrase(links: list[_Link]) -> list[_Link]:
    """Return the longest prefix of `links` that is contiguous on both sides."""
    for length in range(len(links), 1, -1):
        target_positions = [link.target_position for link in links[:length]]
        source_span = links[length - 1].source_position - links[0].source_position
        if source_span == max(target_positions) - min(target_positions) == length - 1:
            return links[:length]
    return links[:1]
