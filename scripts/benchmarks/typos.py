"""Measure how much chrF each system loses when 10% of the source words have a typo."""

import argparse
import random
from pathlib import Path

import regex
from common import print_header, print_row

from nmt import Translator
from nmt.comparison.layout import TestSetFiles
from nmt.file_io.lines import read_lines
from nmt.metrics import Scorer

TYPO_PROBABILITY = 0.1
REPLACEMENT_LETTERS = "etaoinshrdlu"
WORD_PATTERN = regex.compile(r"\p{L}{2,}")


def add_typo(word: str, rng: random.Random) -> str:
    """With `TYPO_PROBABILITY`, delete, duplicate or replace one letter, or transpose it with the next."""
    if rng.random() >= TYPO_PROBABILITY:
        return word
    index = rng.randrange(len(word) - 1)
    letter, next_letter = word[index], word[index + 1]
    deletion = next_letter
    duplication = letter + letter + next_letter
    substitution = rng.choice(REPLACEMENT_LETTERS) + next_letter
    transposition = next_letter + letter
    return word[:index] + rng.choice([deletion, duplication, substitution, transposition]) + word[index + 2 :]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path, help="the output directory of `nmt compare`")
    parser.add_argument("systems", nargs="+", help="the names of the systems to evaluate")
    options = parser.parse_args()
    files = TestSetFiles()
    scorer = Scorer(list(read_lines(options.output / files.list_references(1)[0])))
    rng = random.Random(0)
    sources = read_lines(options.output / files.sources)
    noisy_sources = [WORD_PATTERN.sub(lambda match: add_typo(match[0], rng), source) for source in sources]

    print_header("System", "chrF", "chrF with typos", "Decrease")
    for name in options.systems:
        model_directory = options.output / name
        clean_chrf = scorer.compute_scores(list(read_lines(model_directory / files.hypotheses))).chrf
        translations = Translator.load(model_directory).translate(noisy_sources)
        noisy_chrf = scorer.compute_scores([translation.text for translation in translations]).chrf
        print_row(name, clean_chrf, noisy_chrf, clean_chrf - noisy_chrf)


if __name__ == "__main__":
    main()
