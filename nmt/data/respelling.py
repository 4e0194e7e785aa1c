"""Respelling the training targets in the orthography of the monolingual text.

A small corpus often mixes two orthographies. A model then learns each word twice, and switches between them at random.
A rule such as "qu" -> "k" is learned if its pattern is rare both in the monolingual text and in the dev set, and if it
turns many words of the corpus into words of the text.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, replace

import regex

from nmt.data.content_words import select_translated_words
from nmt.data.corpus import Corpus
from nmt.data.dataset import ParallelTextFile
from nmt.log import logger
from nmt.text import SentencePair
from nmt.text.casing import capitalize_sentence, to_language_lowercase
from nmt.text.placeholders import mask_placeholders
from nmt.text.pretokenizer import TOKEN_PATTERN, extract_words

type Rule = tuple[str, str]
"""A pattern and its replacement."""

_MAX_SAMPLE_SIZE = 30_000
_MAX_PATTERN_LENGTH = 2
_MIN_PATTERN_FREQUENCY = 0.02
"""Per word of the training targets. Text of another domain may lack a rarer pattern, such as a case ending."""
_MIN_EXPECTED_DEV_COUNT = 20
"""A smaller dev set may lack a pattern by chance."""
_MIN_TEXT_RATIO, _MIN_DEV_RATIO = 20, 5
"""A pattern must be this many times as frequent in the training targets as in the text, and as in the dev set."""
_MIN_WORDS_PER_RULE = 20
_MIN_RULE_PRECISION = 0.125
"""The fraction of the words that a rule changes that must become words of the text."""
_MAX_INDEXED_WORDS = 30_000


def respell_training_set(corpus: Corpus, language: str) -> Corpus:
    """Return `corpus` with respelled training targets. Usually no rule is found, and it is unchanged."""
    if not corpus.monolingual:
        return corpus
    sample_pairs = corpus.train.sample_pairs(_MAX_SAMPLE_SIZE)
    respeller = _learn_respeller(sample_pairs, corpus.dev, corpus.monolingual[:_MAX_SAMPLE_SIZE], language)
    if not respeller.rules:
        return corpus
    rule_list = ", ".join(f"{pattern} -> {replacement}" for pattern, replacement in respeller.rules)
    logger.info(f"Respelling the training targets to match data.monolingual and data.dev: {rule_list}.")
    return replace(corpus, train=ParallelTextFile(map(respeller.respell_pair, corpus.train)))


@dataclass(frozen=True)
class _Respeller:
    rules: Sequence[Rule]
    known_words: Set[str]
    """The words of the monolingual text, in lowercase."""
    language: str

    def respell_pair(self, pair: SentencePair) -> SentencePair:
        """Apply the rules to the target's words, except known ones, acronyms, names, loanwords and markup."""
        source, target = pair
        markup = " ".join(placeholder.text for placeholder in mask_placeholders(target)[1])
        unknown_words = {word for word in _extract_native_words(pair, self.language) if word not in self.known_words}
        unknown_words.difference_update(_extract_lowercase_words(markup, self.language))

        def respell_word(match: regex.Match[str]) -> str:
            word = lowercase_word = to_language_lowercase(match[0], self.language)
            if word not in unknown_words or any(map(str.isupper, match[0][1:])):
                return match[0]
            for pattern, replacement in self.rules:
                word = word.replace(pattern, replacement)
            return word if match[0] == lowercase_word else capitalize_sentence(word, self.language)

        return source, TOKEN_PATTERN.sub(respell_word, target)


def _learn_respeller(
    pairs: Sequence[SentencePair], dev_pairs: Sequence[SentencePair], lines: Sequence[str], language: str
) -> _Respeller:
    train_words = [word for pair in pairs for word in _extract_native_words(pair, language)]
    dev_words = [word for pair in dev_pairs for word in _extract_native_words(pair, language)]
    text_words = [word for line in lines for word in _extract_lowercase_words(line, language)]
    source_words = {word for source, _ in pairs for word in _extract_lowercase_words(source, language)}
    dev_frequencies = _compute_pattern_frequencies(dev_words)
    text_frequencies = _compute_pattern_frequencies(word for word in text_words if word not in source_words)
    obsolete_patterns = {
        pattern
        for pattern, frequency in _compute_pattern_frequencies(train_words).items()
        if frequency >= _MIN_PATTERN_FREQUENCY
        and frequency * len(dev_words) >= _MIN_EXPECTED_DEV_COUNT
        and frequency >= max(_MIN_TEXT_RATIO * text_frequencies[pattern], _MIN_DEV_RATIO * dev_frequencies[pattern])
    }
    text_counts = Counter(text_words)
    rules = _select_rules(train_words, text_counts, obsolete_patterns) if obsolete_patterns else []
    return _Respeller(rules, text_counts.keys(), language)


def _select_rules(words: Iterable[str], text_counts: Counter[str], patterns: Set[str]) -> list[Rule]:
    """Accept the proposed rules greedily, each by its effect on the words that the earlier ones leave unknown."""
    unknown_words = set(words).difference(text_counts)
    rules = []
    for pattern, replacement in _propose_rules(unknown_words, text_counts, patterns):
        changed_words = [word.replace(pattern, replacement) for word in unknown_words if pattern in word]
        known_count = sum(word in text_counts for word in changed_words)
        if known_count >= max(_MIN_WORDS_PER_RULE, _MIN_RULE_PRECISION * len(changed_words)):
            rules.append((pattern, replacement))
            unknown_words = {word.replace(pattern, replacement) for word in unknown_words}.difference(text_counts)
    return rules


def _propose_rules(unknown_words: Set[str], text_counts: Counter[str], patterns: Set[str]) -> list[Rule]:
    """Return the substitutions of one of `patterns` that give a word of the text, the most frequent first."""
    replacements = defaultdict(list)
    for word, _ in text_counts.most_common(_MAX_INDEXED_WORDS):
        for prefix, replacement, suffix in _iter_splits(word):
            replacements[prefix, suffix].append(replacement)
    rule_counts = Counter(
        (pattern, replacement)
        for word in sorted(unknown_words)
        for prefix, pattern, suffix in _iter_splits(word)
        if pattern in patterns
        for replacement in replacements.get((prefix, suffix), ())
    )
    return [rule for rule, count in rule_counts.most_common() if count >= _MIN_WORDS_PER_RULE]


def _compute_pattern_frequencies(words: Iterable[str]) -> Mapping[str, float]:
    """Return the occurrences per word of each pattern, with a default of 0."""
    word_counts = Counter(words)
    total_count = word_counts.total()
    frequencies: defaultdict[str, float] = defaultdict(float)
    for word, count in word_counts.items():
        for _, pattern, _ in _iter_splits(word):
            frequencies[pattern] += count / total_count
    return frequencies


def _iter_splits(word: str) -> Iterator[tuple[str, str, str]]:
    """Yield each pattern of `word` between its prefix and its suffix."""
    for length in range(1, _MAX_PATTERN_LENGTH + 1):
        for start in range(len(word) - length + 1):
            yield word[:start], word[start : start + length], word[start + length :]


def _extract_native_words(pair: SentencePair, language: str) -> list[str]:
    source_words, target_words = (_extract_lowercase_words(text, language) for text in pair)
    return select_translated_words(target_words, source_words)


def _extract_lowercase_words(text: str, language: str) -> list[str]:
    """Omit words with digits, so that no rule changes a number."""
    return [word for word in extract_words(to_language_lowercase(text, language)) if not any(map(str.isdigit, word))]
