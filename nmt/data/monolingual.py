"""Reading `data.monolingual`: target-language text for back-translation."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from nmt.data.dataset import ParallelTextFile
from nmt.errors import UserError
from nmt.file_io.lines import read_lines
from nmt.formats.registry import check_plain_text
from nmt.log import format_count, logger
from nmt.text import SentencePair
from nmt.text.normalization import normalize_text
from nmt.text.pretokenizer import extract_words
from nmt.text.sampling import ReservoirSample

MAX_LINES_PER_PAIR = 5
"""More synthetic pairs than this per real one would leave the real ones too small a part of training."""
_MAX_CHECKED_LINES = 2000
_MIN_SOURCE_WORD_RATIO = 2


def read_monolingual_text(
    paths: Sequence[Path], train_pairs: ParallelTextFile, held_out_sentences: Iterable[str], max_length: int
) -> list[str]:
    """Sample the normalized lines of `paths`, except `held_out_sentences` in any casing or punctuation."""
    excluded_keys = set(map(_get_match_key, held_out_sentences))
    sample_pairs = train_pairs.sample_pairs(_MAX_CHECKED_LINES)
    sample = ReservoirSample(MAX_LINES_PER_PAIR * len(train_pairs))
    line_count = 0
    for path in paths:
        check_plain_text(path, "Set data.monolingual to a file with one sentence per line.")
        file_sample = ReservoirSample(_MAX_CHECKED_LINES)
        for line in filter(None, map(normalize_text, read_lines(path))):
            line_count += 1
            if len(line) <= max_length and _get_match_key(line) not in excluded_keys:
                sample.add(line)
                file_sample.add(line)
        if not file_sample.lines:
            raise UserError(
                f"{path}: every line is empty, longer than {max_length:,} characters, or in the dev or test set. "
                "Check data.monolingual."
            )
        _check_language(path, file_sample.lines, sample_pairs)
    lines = list(dict.fromkeys(sample.lines))
    logger.info(f"data.monolingual: using {len(lines):,} of {format_count(line_count, 'line')}.")
    return lines


def _get_match_key(sentence: str) -> str:
    return "".join(extract_words(sentence.casefold()))


def _check_language(path: Path, lines: Sequence[str], sample_pairs: Sequence[SentencePair]) -> None:
    """Source-language text would teach the model to leave its input untranslated."""
    source_words = {word for source, _ in sample_pairs for word in extract_words(source)}
    target_words = {word for _, target in sample_pairs for word in extract_words(target)}
    words = [word for line in lines for word in extract_words(line)]
    source_only_count = sum(word in source_words and word not in target_words for word in words)
    target_only_count = sum(word in target_words and word not in source_words for word in words)
    if source_only_count > _MIN_SOURCE_WORD_RATIO * target_only_count:
        raise UserError(f"{path}: is in the source language. Set data.monolingual to text in the target language.")
