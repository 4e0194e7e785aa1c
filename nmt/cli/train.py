"""The `demo`, `data`, `init`, `train` and `compare` commands."""

import shlex
from argparse import ArgumentParser, Namespace
from pathlib import Path

from nmt.cli.arguments import CommandGroup, write_stdout
from nmt.log import logger


def add_commands(commands: CommandGroup) -> None:
    parser = commands.add_command(
        "demo", _run_demo, "compare word, BPE and hybrid models on a built-in synthetic corpus", is_resumable=True
    )
    parser.add_argument(
        "output_directory",
        nargs="?",
        type=Path,
        default=Path("runs/demo"),
        metavar="DIR",
        help="output directory (default: %(default)s)",
    )

    parser = commands.add_command("data", _run_data, "download a corpus and verify its checksums")
    parser.add_argument("corpus", choices=["multi30k"])
    parser.add_argument(
        "--from", dest="input_directory", type=Path, metavar="DIR", help="copy from DIR instead of downloading"
    )
    parser.add_argument(
        "--to",
        dest="output_directory",
        type=Path,
        default=Path("data/multi30k"),
        metavar="DIR",
        help="output directory (default: %(default)s)",
    )

    parser = commands.add_command("init", _run_init, "detect the languages and splits of a corpus and write a config")
    parser.add_argument(
        "files",
        type=Path,
        nargs="+",
        metavar="FILE",
        help="TMX, XLIFF, PO, TSV or JSON Lines files, directories of those, or pairs of plain text files",
    )
    parser.add_argument(
        "-o", "--output", type=Path, default=Path("nmt.yaml"), metavar="FILE", help="config path (default: %(default)s)"
    )
    parser.add_argument("--source", metavar="CODE", help="source language (default: detected from the files)")
    parser.add_argument("--target", metavar="CODE", help="target language (default: detected from the files)")

    parser = commands.add_command(
        "train", _run_train, "train a model from a YAML config, or resume its training", is_resumable=True
    )
    _add_config_arguments(parser)

    parser = commands.add_command(
        "compare", _run_compare, "train several systems and compare their scores", is_resumable=True
    )
    _add_config_arguments(parser)


def _add_config_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("config", type=Path, help="a YAML config file")
    parser.add_argument(
        "overrides",
        nargs="*",
        default=[],
        metavar="key=value",
        help="config overrides, such as units=bpe or train.minutes=3",
    )


def _run_demo(options: Namespace) -> None:
    from nmt.comparison.demo import run_demo

    write_stdout(run_demo(options.output_directory))


def _run_data(options: Namespace) -> None:
    from nmt.data.multi30k import download_multi30k

    download_multi30k(options.output_directory, options.input_directory)
    logger.info(f"Multi30k is in {options.output_directory}. In a clone, try: nmt compare configs/multi30k-en-cs.yaml")


def _run_init(options: Namespace) -> None:
    from nmt.cli.init_config import write_config

    pair_count = write_config(options.files, options.source, options.target, options.output)
    logger.info(f"Wrote a config for {pair_count:,} pairs. Next: nmt train {shlex.quote(str(options.output))}")


def _run_train(options: Namespace) -> None:
    from nmt.api import train

    train(options.config, *options.overrides)


def _run_compare(options: Namespace) -> None:
    from nmt.api import compare

    comparison = compare(options.config, *options.overrides)

    # Imported afterwards, so that a config error is reported without waiting for torch.
    from nmt.comparison.table import format_results

    write_stdout(format_results(comparison))
