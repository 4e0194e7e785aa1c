"""Learning how a corpus capitalizes its words and sentences."""

from collections import Counter
from collections.abc import Iterable
from itertools import islice, pairwise

from nmt.text import SentencePair
from nmt.text.casing import CASED_WORD, to_language_lowercase

_MAX_SENTENCE_COUNT = 70_000
_MAX_PHRASE_COUNT = 20_000
_MIN_BIGRAM_COUNT = 3
_MIN_BIGRAM_FRACTION = 0.6


def has_capitalized_targets(pairs: Iterable[SentencePair]) -> bool:
    """Return whether more targets start with a capital than in lower case, where their source has a capital."""
    initials = [target[:1] for source, target in pairs if source[:1].isupper()]
    return sum(map(str.isupper, initials)) > sum(map(str.islower, initials))


def learn_cased_phrases(sentences: Iterable[str], language: str) -> list[str]:
    """Return the words that usually have a capital, and the word pairs that usually deviate from their words' casing.

    For example, "PDF" and "Properties dialog". The first word of a sentence is no evidence, so it is skipped.
    """
    word_counts: Counter[str] = Counter()
    bigram_counts: Counter[tuple[str, str]] = Counter()
    for sentence in islice(sentences, _MAX_SENTENCE_COUNT):
        words = CASED_WORD.findall(sentence)[1:]
        word_counts.update(words)
        bigram_counts.update(pairwise(words))
    lowercase_forms = {word: to_language_lowercase(word, language) for word in word_counts}
    usual_forms = {lowercase_forms[word]: word for word, _ in reversed(word_counts.most_common())}
    phrase_counts = Counter({word: word_counts[word] for lowercase, word in usual_forms.items() if word != lowercase})

    uncased_counts: Counter[tuple[str, str]] = Counter()
    for (first, second), count in bigram_counts.items():
        uncased_counts[lowercase_forms[first], lowercase_forms[second]] += count
    for (first, second), count in bigram_counts.items():
        if count >= _MIN_BIGRAM_COUNT:
            uncased_bigram = lowercase_forms[first], lowercase_forms[second]
            is_deviating = (first, second) != tuple(map(usual_forms.get, uncased_bigram))
            if is_deviating and count > _MIN_BIGRAM_FRACTION * uncased_counts[uncased_bigram]:
                phrase_counts[f"{first} {second}"] = count
    return sorted(phrase for phrase, _ in phrase_counts.most_common(_MAX_PHRASE_COUNT))
