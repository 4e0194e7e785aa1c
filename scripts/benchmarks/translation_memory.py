"""Measure what a translation memory and a glossary add to a `fuzzy_matches` model.

    python scripts/benchmarks/translation_memory.py MODEL CORPUS [--split test] [--glossary FILE]... [PART]...

CORPUS is a directory with the model's training set, which serves as the memory, and the split to score: train.en.xz,
train.cs.xz, dev.en.xz and so on. The parts are quality, terms, speed and scale; by default all of them run.
"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from statistics import correlation, fmean
from xml.sax.saxutils import escape

import numpy as np
from common import NMT_COMMAND, measure_medians, print_header, print_row
from rapidfuzz import process
from rapidfuzz.distance import Levenshtein
from sacrebleu import CHRF

from nmt import Translator
from nmt.config.schema import LanguagePair
from nmt.file_io.lines import encode_lines, read_lines
from nmt.inference.translation import Translation
from nmt.metrics import Scorer
from nmt.metrics.tags import remove_tags
from nmt.model_metadata import load_metadata
from nmt.retrieval.glossary import GlossaryEntry, read_glossaries
from nmt.retrieval.term_matching import count_translations
from nmt.text import SentencePair
from nmt.text.pretokenizer import tokenize_raw_text

BAND_LABELS = "Under 50%", "50-70%", "70-85%", "Over 85%"
BAND_THRESHOLDS = 0.5, 0.7, 0.85
TERM_SEGMENT_COUNT = 200
SCALE_FACTOR = 10
LOAD_MEMORY_CODE = """
import sys
from pathlib import Path
from nmt.config.schema import LanguagePair
from nmt.retrieval.translation_memory import TranslationMemory
TranslationMemory([Path(sys.argv[1])], LanguagePair(source=sys.argv[2], target=sys.argv[3]))
"""


@dataclass
class Benchmark:
    options: argparse.Namespace
    directory: Path

    def __post_init__(self) -> None:
        self.languages = load_metadata(self.options.model)[0].languages
        self.memory_pairs = self.read_split("train")
        self.sources, self.references = zip(*self.read_split(self.options.split), strict=True)
        self.memory_path = write_tmx(self.directory / "memory.tmx", self.memory_pairs, self.languages)

    def read_split(self, name: str) -> list[SentencePair]:
        sides = (read_lines(self.options.corpus / f"{name}.{language}.xz") for _, language in self.languages)
        return list(zip(*sides, strict=True))

    @cached_property
    def translations(self) -> list[Translation]:
        return Translator.load(self.options.model, memory=self.memory_path).translate(self.sources)

    def measure_quality(self) -> None:
        """Print BLEU without tags, by the word-level similarity of the nearest source in an exhaustive search."""
        similarities, match_targets = self.find_nearest_matches()
        bands = np.digitize(similarities, BAND_THRESHOLDS)
        print_header("BLEU", "All", *BAND_LABELS)
        print_row("Segments", len(bands), *np.bincount(bands, minlength=len(BAND_LABELS)))

        def print_scores(label: str, texts: list[str]) -> None:
            subsets = [range(len(texts)), *(np.flatnonzero(bands == band) for band in range(len(BAND_LABELS)))]
            scorers = [Scorer([self.references[index] for index in subset]) for subset in subsets]
            hypotheses = [[texts[index] for index in subset] for subset in subsets]
            print_row(
                label, *map(Scorer.compute_tag_free_score, scorers, hypotheses, ["bleu"] * len(subsets), strict=True)
            )

        def translate(model: Path, **options: Path) -> list[str]:
            return [translation.text for translation in Translator.load(model, **options).translate(self.sources)]

        print_scores("The nearest match, unchanged", match_targets)
        if self.options.baseline:
            print_scores("A model trained without matches", translate(self.options.baseline))
        plain_translations = Translator.load(self.options.model).translate(self.sources)
        print_scores("Without the memory", [translation.text for translation in plain_translations])
        print_scores("With the memory", [translation.text for translation in self.translations])
        for path in self.options.glossary:
            print_scores(f"And {path.name}", translate(self.options.model, memory=self.memory_path, glossary=path))
        print_header("Spearman correlation with chrF", "`score`", "`confidence`")
        self.print_correlations("Without the memory", plain_translations)
        self.print_correlations("With the memory", self.translations)

    def find_nearest_matches(self) -> tuple[list[float], list[str]]:
        word_codes: dict[str, str] = {}

        def encode_words(text: str) -> str:
            words = tokenize_raw_text(remove_tags(text))
            return "".join(word_codes.setdefault(word, chr(0x10000 + len(word_codes))) for word in words)

        keys = [encode_words(source) for source, _ in self.memory_pairs]
        scorer = Levenshtein.normalized_similarity
        results = [process.extractOne(encode_words(source), keys, scorer=scorer) for source in self.sources]
        return [score for _, score, _ in results], [self.memory_pairs[index][1] for _, _, index in results]

    def print_correlations(self, label: str, translations: list[Translation]) -> None:
        metric = CHRF()
        chrf_scores = [
            metric.sentence_score(remove_tags(translation.text), [remove_tags(reference)]).score
            for translation, reference in zip(translations, self.references, strict=True)
        ]
        fields = [[getattr(translation, name) for translation in translations] for name in ("score", "confidence")]
        print_row(label, *(f"{correlation(values, chrf_scores, method='ranked'):.2f}" for values in fields))

    def measure_terms(self) -> None:
        """Give each segment its rarest entry of the last glossary of which the reference has an inflected form."""
        glossary = read_glossaries(self.options.glossary[-1:], self.languages)
        entries_by_segment = [[match.value for match in glossary.find_matches(source)] for source in self.sources]
        frequencies = Counter(entry for entries in entries_by_segment for entry in entries)
        terms, missing_terms = {}, {}
        for index, entries in enumerate(entries_by_segment):
            reference = self.references[index]
            for entry in sorted(entries, key=frequencies.__getitem__):
                is_verbatim = set(tokenize_raw_text(entry.forms[0].lower())) <= set(
                    tokenize_raw_text(reference.lower())
                )
                if len(entry.forms) == 1 and self.has_term(reference, entry) and not is_verbatim:
                    terms.setdefault(index, entry)
                    if not self.has_term(self.translations[index].text, entry):
                        missing_terms.setdefault(index, entry)
        print_header("Terms", "Segments", "Present without the glossary, %", "With it, %", "BLEU without", "With")
        self.print_term_scores("Any", terms)
        self.print_term_scores("Those that the model misses", missing_terms)

    def has_term(self, text: str, entry: GlossaryEntry) -> bool:
        return count_translations(entry, text, self.languages.target) > 0

    def print_term_scores(self, label: str, terms: dict[int, GlossaryEntry]) -> None:
        """Translate a sample of the segments, with one glossary of all their terms."""
        indices = random.Random(0).sample(list(terms), min(len(terms), TERM_SEGMENT_COUNT))
        glossary_path = self.directory / "terms.tsv"
        glossary_path.write_bytes(encode_lines(f"{terms[index].source}\t{terms[index].forms[0]}" for index in indices))
        translator = Translator.load(self.options.model, memory=self.memory_path, glossary=glossary_path)
        outputs = [
            [self.translations[index].text for index in indices],
            [translation.text for translation in translator.translate(self.sources[index] for index in indices)],
        ]
        entries = [terms[index] for index in indices]
        percentages = [100 * fmean(map(self.has_term, texts, entries, strict=True)) for texts in outputs]
        scorer = Scorer([self.references[index] for index in indices])
        print_row(
            label, len(indices), *percentages, *(scorer.compute_tag_free_score(texts, "bleu") for texts in outputs)
        )

    def measure_speed(self) -> None:
        """Time `nmt translate` on the split. The first run with the memory indexes it."""
        input_path = self.directory / "input.txt"
        input_path.write_bytes(encode_lines(self.sources))
        command = [*NMT_COMMAND, "translate", self.options.model, "-i", input_path]
        seconds = measure_medians(
            {
                "Without the memory": lambda: measure_process(command)[0],
                "With the memory": lambda: measure_process([*command, "--memory", self.memory_path])[0],
            },
            self.options.trials,
        )
        print_header(f"{len(self.sources):,} lines", "CPU seconds")
        for row in seconds.items():
            print_row(*row)

    def measure_scale(self) -> None:
        """Load copies of the memory, which a prefix makes distinct."""
        pairs = [
            (f"Copy{copy} {source}", target) for copy in range(SCALE_FACTOR) for source, target in self.memory_pairs
        ]
        path = write_tmx(self.directory / "large.tmx", pairs, self.languages)
        print_header(f"{len(pairs):,} units", "CPU seconds", "Peak memory, MB")
        del pairs
        command = [sys.executable, "-c", LOAD_MEMORY_CODE, path, self.languages.source, self.languages.target]
        for label in ("Indexing", "Loading the index"):
            print_row(label, *measure_process(command))


def write_tmx(path: Path, pairs: list[SentencePair], languages: LanguagePair) -> Path:
    variant = '<tuv xml:lang="{}"><seg>{}</seg></tuv>'
    with path.open("w", encoding="utf-8") as stream:
        stream.write(f'<tmx version="1.4"><header srclang="{languages.source}"/><body>\n')
        for source, target in pairs:
            variants = (
                variant.format(languages.source, escape(source)),
                variant.format(languages.target, escape(target)),
            )
            stream.write(f"<tu>{''.join(variants)}</tu>\n")
        stream.write("</body></tmx>\n")
    return path


def measure_process(command: list[object]) -> tuple[float, int]:
    """Return the CPU seconds and, on Linux, the peak resident megabytes of a command."""
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL) as child:
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit(f"{command} failed with wait status {status}.")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss // 1024


def main() -> None:
    parts = ["quality", "terms", "speed", "scale"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("parts", nargs="*", choices=parts)
    parser.add_argument("--split", default="dev")
    parser.add_argument("--baseline", type=Path, help="a model that was trained without fuzzy_matches")
    parser.add_argument("--glossary", type=Path, action="append", default=[], help="`terms` samples from the last")
    parser.add_argument("--trials", type=int, default=3)
    options = parser.parse_intermixed_args()
    if "terms" in (options.parts or parts) and not options.glossary:
        parser.error("the part `terms` requires --glossary")
    with tempfile.TemporaryDirectory() as directory:
        os.environ["XDG_CACHE_HOME"] = directory
        benchmark = Benchmark(options, Path(directory))
        for part in options.parts or parts:
            getattr(benchmark, f"measure_{part}")()


if __name__ == "__main__":
    main()
