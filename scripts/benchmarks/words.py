"""Run the experiments of docs/words.md."""

import argparse
import gzip
import json
import random
import re
import tempfile
from collections.abc import Callable
from pathlib import Path

from common import print_header, print_row, run_nmt

from nmt.comparison.charts import assign_colors, render_line_chart, to_standalone_svg
from nmt.file_io.lines import encode_lines

GCIDE_PATH = Path("/usr/share/dictd/gcide.dict.dz")
GCIDE_ANNOTATION_PATTERN = re.compile(r"\\[^\\\n]*\\|\[1913 Webster\]")
"""A pronunciation or a source attribution."""
CORPUS_PERCENTAGES = (1, 5, 20, 100)


def write_gcide_sample(work_directory: Path, percentage: int) -> Path:
    """Write a random sample of the paragraphs of the GCIDE dictionary, one per line."""
    text = gzip.decompress(GCIDE_PATH.read_bytes()).decode("latin-1")
    text = GCIDE_ANNOTATION_PATTERN.sub("", text)
    paragraphs = [" ".join(paragraph.split()) for paragraph in text.split("\n\n")]
    random.Random(0).shuffle(paragraphs)
    sample_path = work_directory / "corpus.txt"
    sample_path.write_bytes(encode_lines(paragraphs[: len(paragraphs) * percentage // 100]))
    return sample_path


def evaluate_word_vectors(data_directory: Path, work_directory: Path) -> None:
    """Plot each method's word similarity score by corpus size."""
    series_by_dataset: dict[str, dict[str, list[tuple[float, float]]]] = {"rw": {}, "ws353": {}}
    vectors_path = work_directory / "vectors.bin"
    print_header("Test set", "Method", "Spearman", "Out of vocabulary")
    for index, percentage in enumerate(CORPUS_PERCENTAGES):
        corpus_path = write_gcide_sample(work_directory, percentage)
        for method in ("sisg", "skipgram", "cbow"):
            run_nmt("words", "vectors", corpus_path, "-o", vectors_path, "--method", method)
            for dataset, series in series_by_dataset.items():
                dataset_path = data_directory / f"wordsim/{dataset}.tsv"
                result = json.loads(run_nmt("words", "evaluate", vectors_path, dataset_path, "--json"))
                # The key "sisg" holds the score of any method. "sisg-" uses null vectors for unseen words.
                scores = {method: result["sisg"]}
                if method == "sisg":
                    scores["sisg-"] = result["sisg-"]
                for name, score in scores.items():
                    series.setdefault(name, []).append((index, score))
                    if percentage == 100:
                        print_row(dataset, name, score, f"{result['unseen']:.0f}%")
    x_labels = [f"{percentage}%" for percentage in CORPUS_PERCENTAGES]
    for dataset, series in series_by_dataset.items():
        chart = render_line_chart(series, assign_colors(list(series)), "fraction of the corpus", x_labels)
        Path(f"docs/pictures/{dataset}.svg").write_text(to_standalone_svg(chart))


def evaluate_taggers(data_directory: Path, work_directory: Path) -> None:
    print_header("Treebank", "Representation", "Accuracy", "On unseen words", "Unseen words")
    for treebank in ("ud-english-partut", "ud-czech-cltt"):
        train_path = next((data_directory / treebank).glob("*-train.conllu*"))
        test_path = next((data_directory / treebank).glob("*-test.conllu*"))
        for representation in ("table", "cnn", "c2w", "hybrid"):
            tagger_directory = work_directory / f"{treebank}-{representation}"
            run_nmt("words", "tagger", "train", train_path, "-o", tagger_directory, "--representation", representation)
            result = json.loads(run_nmt("words", "tagger", "evaluate", tagger_directory, test_path, "--json"))
            print_row(treebank, representation, result["accuracy"], result["unseen_accuracy"], result["unseen_words"])


def evaluate_language_models(data_directory: Path, _work_directory: Path) -> None:
    train_path = data_directory / "multi30k/train.cs.gz"
    test_path = data_directory / "multi30k/test_2016_flickr.cs.gz"
    print_header("Representation", "Perplexity", "Total parameters", "Input parameters")
    for representation in ("table", "c2w"):
        result = json.loads(run_nmt("words", "lm", train_path, test_path, "--representation", representation, "--json"))
        print_row(representation, result["perplexity"], f"{result['parameters']:,}", f"{result['input_parameters']:,}")


EXPERIMENTS: dict[str, Callable[[Path, Path], None]] = {
    "vectors": evaluate_word_vectors,
    "tagging": evaluate_taggers,
    "lm": evaluate_language_models,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "data",
        type=Path,
        help="a directory with multi30k/, wordsim/, ud-czech-cltt/ and ud-english-partut/, as in data/README.md",
    )
    parser.add_argument("experiments", nargs="*", choices=list(EXPERIMENTS), help="default: all")
    options = parser.parse_args()
    for name in options.experiments or EXPERIMENTS:
        with tempfile.TemporaryDirectory() as work_directory:
            EXPERIMENTS[name](options.data, Path(work_directory))


if __name__ == "__main__":
    main()
