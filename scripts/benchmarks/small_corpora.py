"""Compare the hybrid with BPE on small corpora, alone, with monolingual text and with a parent model.

An AmericasNLP dev set is split: its odd lines select checkpoints and decoding hyperparameters, and its even lines are
scored. `hch` starts from the models of `shp`, so it must run later.
"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
from common import print_header, print_row

import nmt
from nmt.comparison.layout import TestSetFiles
from nmt.comparison.results import COPIED_SOURCE
from nmt.data.recombination import compute_copy_rate
from nmt.file_io.lines import encode_lines, read_lines

TOKENIZER_TYPES = "bpe", "hybrid"
MINUTES = 6
MONOLINGUAL_EPOCHS = 5
MULTI30K_PAIR_COUNT = 5000

type Settings = dict[str, Any]


def configure_americasnlp(language: str, data_directory: Path, output_directory: Path) -> Settings:
    corpus_directory = data_directory / f"americasnlp/es-{language}"
    sides = {"source": "es", "target": language}
    splits = {
        split: {side: corpus_directory / f"{split}.{code}.xz" for side, code in sides.items()}
        for split in ("train", "dev", "test")
    }
    odd_lines, even_lines = (
        {
            side: write_slice(path, lines, output_directory / f"{name}.{sides[side]}")
            for side, path in splits["dev"].items()
        }
        for name, lines in (("odd", slice(0, None, 2)), ("even", slice(1, None, 2)))
    )
    systems: Settings = {units: {"units": units} for units in TOKENIZER_TYPES}
    if language == "shp":
        systems |= configure_monolingual_systems(corpus_directory / "mono.shp.xz")
    else:
        for units in TOKENIZER_TYPES:
            systems[f"{units}-transfer"] = {"units": units, "start_from": output_directory / "shp" / units}
    data = {"train": splits["train"], "dev": odd_lines, "test": {"dev": even_lines, "test": splits["test"]}}
    return {"languages": sides, "data": data, "systems": systems}


def configure_multi30k(data_directory: Path, output_directory: Path) -> Settings:
    """Use the first pairs as the parallel text, and the Czech side of the others as the monolingual text."""
    sides = {"source": "en", "target": "cs"}
    train_files, dev_files, test_files = (
        {side: data_directory / f"multi30k/{split}.{code}.gz" for side, code in sides.items()}
        for split in ("train", "val", "test_2016_flickr")
    )
    text_path = write_slice(train_files["target"], slice(MULTI30K_PAIR_COUNT, None), output_directory / "captions.cs")
    train_files = {
        side: write_slice(path, slice(MULTI30K_PAIR_COUNT), output_directory / f"train.{sides[side]}")
        for side, path in train_files.items()
    }
    return {
        "languages": sides,
        "data": {"train": train_files, "dev": dev_files, "test": {"dev": dev_files, "test": test_files}},
        "systems": configure_monolingual_systems(text_path),
    }


def configure_monolingual_systems(text_path: Path) -> Settings:
    """The baseline has the default number of epochs, which takes about as long as back-translation with these."""
    return {
        "hybrid-default": {"units": "hybrid", "train": {"minutes": None}},
        "hybrid-monolingual": {
            "units": "hybrid",
            "data": {"monolingual": text_path},
            "train": {"epochs": MONOLINGUAL_EPOCHS},
        },
    }


def write_slice(path: Path, lines: slice, output_path: Path) -> Path:
    output_path.write_bytes(encode_lines(list(read_lines(path))[lines]))
    return output_path


def compare_systems(name: str, settings: Settings, output_directory: Path) -> None:
    """Print a row for each system. Its length, in characters, and its copy rate are relative to the reference's."""
    comparison = nmt.compare(settings | {"train": {"minutes": MINUTES}, "output": output_directory})
    files = TestSetFiles("dev")
    sources = list(read_lines(output_directory / files.sources))

    def measure_length_and_copy_rate(path: Path) -> np.ndarray:
        lines = list(read_lines(path))
        return np.array([sum(map(len, lines)), compute_copy_rate(zip(sources, lines, strict=True))])

    reference_values = measure_length_and_copy_rate(output_directory / files.list_references(1)[0])
    for system, result in comparison.test_sets["dev"].rows.items():
        test_result = comparison.test_sets["test"].rows[system]
        details = [""] * 4
        if system != COPIED_SOURCE:
            length, copies = (
                measure_length_and_copy_rate(output_directory / system / files.hypotheses) / reference_values
            )
            details = [f"{length:.2f}", copies, result.epochs, result.train_seconds / 60]
        print_row(name, system, result.chrf, result.bleu, test_result.chrf, test_result.bleu, *details)


def main() -> None:
    corpus_names = ["shp", "hch", "multi30k"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a directory with americasnlp/ and multi30k/; see data/README.md")
    parser.add_argument("output", type=Path)
    parser.add_argument("corpora", nargs="*", choices=corpus_names, help="default: all")
    options = parser.parse_args()
    options.output.mkdir(parents=True, exist_ok=True)
    print_header(
        "Corpus", "System", "Dev chrF", "BLEU", "Test chrF", "BLEU", "Dev length", "Dev copies", "Epochs", "Minutes"
    )
    for name in options.corpora or corpus_names:
        if name == "multi30k":
            settings = configure_multi30k(options.data, options.output)
        else:
            settings = configure_americasnlp(name, options.data, options.output)
        compare_systems(name, settings, options.output / name)


if __name__ == "__main__":
    main()
