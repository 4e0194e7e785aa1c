"""A reversible word-level pretokenizer for any script.

The only whitespace in normalized text is the single space. The other whitespace characters can therefore serve as
markers, such as `JOINER`, that never collide with the input.
"""

from collections.abc import Iterable
from functools import cache, lru_cache

import regex

from nmt.text.normalization import normalize_text

JOINER = "\t"
"""Prefix or suffix of a token that inverts the default spacing on that side (see `is_space_separated`)."""

UNSPACED_CHARACTERS = (
    r"\p{Han}\p{Hiragana}\p{Katakana}\p{Bopomofo}\p{Yi}\p{Tibetan}\p{Javanese}\p{Balinese}"
    r"\p{Line_Break=Complex_Context}"  # Thai, Lao, Khmer, Myanmar and related scripts.
    r"\u3001-\u303f\u30fb\u30fc\uff01-\uff9f"  # East Asian punctuation and full-width forms.
)
"""The characters of scripts that are written without spaces, as the body of a regex character class."""

LETTER = rf"[[\p{{L}}\p{{N}}]--[{UNSPACED_CHARACTERS}]]"
"""Regex character class for a letter or digit of a script that is written with spaces."""

_WORD_CONTINUATION = rf"[{LETTER}\p{{M}}\u200c\u200d\xad]"
TOKEN_PATTERN = regex.compile(rf"(?P<word>{LETTER}{_WORD_CONTINUATION}*)|[^ ]\p{{M}}{{0,8}}", regex.V1)
"""Matches a word, or any other single character with its combining marks."""

_WORD = regex.compile(r"[\p{L}\p{N}][\p{L}\p{N}\p{M}\u200c\u200d]*")
_UNSPACED_CHARACTER = regex.compile(f"[{UNSPACED_CHARACTERS}]")
_UNSPACED_RUN = regex.compile(f"[{UNSPACED_CHARACTERS}]+")
_SPACE_IN_UNSPACED_TEXT = regex.compile(f"[{UNSPACED_CHARACTERS}] [{UNSPACED_CHARACTERS}]")
_PRESEGMENTED_TOKEN_PATTERN = regex.compile(
    rf"[[{UNSPACED_CHARACTERS}]&&[\p{{L}}\p{{M}}\p{{N}}]]+|{TOKEN_PATTERN.pattern}", regex.V1
)
_MAX_CACHED_CHUNK_LENGTH = 32
_MIN_MEAN_PHRASE_LENGTH = 7
"""Runs of this mean length are phrases rather than words. Ordinary Thai has spaces between phrases."""


@cache
def get_token_pattern(letter_marks: str) -> regex.Pattern[str]:
    """Return `TOKEN_PATTERN`, extended so that `letter_marks` next to a letter are part of its word."""
    if not letter_marks:
        return TOKEN_PATTERN
    mark = f"[{regex.escape(letter_marks, special_only=False)}]"
    word = rf"(?:{mark}{{1,3}}(?=\p{{L}}))?{LETTER}(?:{_WORD_CONTINUATION}|(?<!\p{{N}}){mark})*+"
    return regex.compile(rf"(?P<word>{word})|[^ ]\p{{M}}{{0,8}}", regex.V1)


@lru_cache(maxsize=16384)
def is_unspaced(character: str) -> bool:
    """Return whether `character` belongs to a script that is written without spaces."""
    return bool(_UNSPACED_CHARACTER.match(character))


def is_space_separated(left_token: str, right_token: str) -> bool:
    """Return the default spacing of two adjacent tokens: a space, unless either is in an unspaced script."""
    return not (is_unspaced(left_token[0]) or is_unspaced(right_token[0]))


def is_word(text: str) -> bool:
    """Return whether `text` is one run of letters and digits, in any script."""
    return bool(_WORD.fullmatch(text))


def split_words(text: str, letter_marks: str = "") -> list[str]:
    """Split normalized text into words, punctuation marks and, in unspaced scripts, characters.

    Joiners are attached to the punctuation, so that a word is the same token in every context:
    "(a b)" -> "(⇥", "a", "b", "⇥)". `letter_marks` are the marks that the language uses as letters.
    """
    if _UNSPACED_CHARACTER.search(text):
        return _split_with_joiners(text, letter_marks)
    # Fast path: every space is a default one, so the chunks are independent, and most are a single word.
    tokens: list[str] = []
    for chunk in text.split(" "):
        if chunk.isalpha():
            tokens.append(chunk)
        elif len(chunk) <= _MAX_CACHED_CHUNK_LENGTH:
            tokens += _split_short_chunk(chunk, letter_marks)
        else:
            tokens += _split_with_joiners(chunk, letter_marks)
    return tokens


def join_words(tokens: Iterable[str]) -> str:
    """Detokenize: the inverse of `split_words`."""
    parts: list[str] = []
    previous_ends_with_joiner = False
    for token in tokens:
        token_text = token.replace(JOINER, "")
        if not token_text:
            continue
        has_joiner = previous_ends_with_joiner or token.startswith(JOINER)
        if parts and is_space_separated(parts[-1], token_text) != has_joiner:
            parts.append(" ")
        parts.append(token_text)
        previous_ends_with_joiner = token.endswith(JOINER)
    return "".join(parts)


def tokenize_raw_text(line: str) -> list[str]:
    """Normalize `line` and split it into words and punctuation marks, without joiners.

    Text in an unspaced script that has already been segmented into words with spaces keeps that segmentation.
    """
    text = normalize_text(line)
    pattern = _PRESEGMENTED_TOKEN_PATTERN if _is_presegmented(text) else TOKEN_PATTERN
    return [match[0] for match in pattern.finditer(text)]


def extract_words(text: str, letter_marks: str = "") -> list[str]:
    """Return the words and numbers of `text`, without punctuation."""
    matches = get_token_pattern(letter_marks).finditer(text)
    return [match[0] for match in matches if match[0][0].isalnum() or match.lastgroup == "word"]


def _split_with_joiners(text: str, letter_marks: str) -> list[str]:
    tokens: list[str] = []
    previous_text = ""
    previous_end = 0
    for match in get_token_pattern(letter_marks).finditer(text):
        token = token_text = match[0]
        has_space = match.start() > previous_end
        if previous_text and has_space != is_space_separated(previous_text, token_text):
            if match.lastgroup == "word":
                tokens[-1] += JOINER
            else:
                token = JOINER + token
        tokens.append(token)
        previous_text = token_text
        previous_end = match.end()
    return tokens


_split_short_chunk = lru_cache(maxsize=16384)(_split_with_joiners)


def _is_presegmented(text: str) -> bool:
    """Return whether spaces divide the unspaced-script characters of `text` into runs as short as words."""
    if not _SPACE_IN_UNSPACED_TEXT.search(text):
        return False
    runs = _UNSPACED_RUN.findall(text)
    # One or two spaces are weak evidence, so the threshold is lower when there are few runs.
    mean_length_threshold = min(_MIN_MEAN_PHRASE_LENGTH, len(runs) + 2)
    return sum(map(len, runs)) < mean_length_threshold * len(runs)
