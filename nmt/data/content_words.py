"""Selecting the words of a pair that augmentation and respelling may change."""

from collections.abc import Callable, Sequence

from nmt.text.pretokenizer import JOINER, is_unspaced
from nmt.tokenizers.word_alignment import Alignment

_MIN_WORD_LENGTH = 3
_LOANWORD_PREFIX_LENGTH = 4


def is_content_word(token: str) -> bool:
    """Shorter words are mostly function words. In a script without spaces, each character is a token."""
    return (
        any(map(str.isalpha, token))
        and JOINER not in token
        and (len(token) >= _MIN_WORD_LENGTH or is_unspaced(token[0]))
    )


def select_translated_words(words: Sequence[str], other_side_words: Sequence[str]) -> list[str]:
    """Omit the names, numbers and loanwords: the `words` that start like a word on the other side of their pair."""
    prefixes = {word[:_LOANWORD_PREFIX_LENGTH] for word in other_side_words}
    return [word for word in words if word[:_LOANWORD_PREFIX_LENGTH] not in prefixes]


def select_links(
    source: Sequence[str], target: Sequence[str], alignment: Alignment, predicate: Callable[[str], bool]
) -> Alignment:
    """Return the links of which both words satisfy `predicate`."""
    return [(i, j) for i, j in alignment if predicate(source[i]) and predicate(target[j])]
