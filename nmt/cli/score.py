"""The `score` command."""

import json
from argparse import Namespace
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from nmt.cli.arguments import CommandGroup, check_line_files, write_stdout
from nmt.errors import UserError

if TYPE_CHECKING:
    from nmt.metrics import Scores, TextScores


def add_commands(commands: CommandGroup) -> None:
    parser = commands.add_command("score", _run_score, "compute BLEU, chrF and chrF++ as sacreBLEU does")
    parser.add_argument("hypotheses", type=Path, help="system translations, one per line")
    parser.add_argument(
        "references", type=Path, nargs="+", help="reference translations, one per line; a file for each reference"
    )
    parser.add_argument("--ter", action="store_true", help="also compute TER, which is slow")
    parser.add_argument(
        "--tokenize",
        choices=["13a", "intl", "zh", "char", "none"],
        help="BLEU tokenizer (default: selected by the script of the references)",
    )
    parser.add_argument(
        "--json", action="store_true", help="write one JSON object, with the scores and their signatures"
    )


def _run_score(options: Namespace) -> None:
    from nmt.metrics import Scorer

    hypotheses, *reference_sets = _read_texts(options.hypotheses, options.references)
    scorer = Scorer(list(zip(*reference_sets, strict=True)), options.tokenize)
    scores = scorer.compute_scores(hypotheses, include_ter=options.ter)
    write_stdout(json.dumps(asdict(scores)) if options.json else _format_scores(scores))


def _read_texts(hypotheses_path: Path, reference_paths: list[Path]) -> list[list[str]]:
    """Return the lines of each file, hypotheses first. Each is read once, so it may be a pipe."""
    from nmt.file_io.lines import check_file_size, check_line_counts, read_lines

    paths = [hypotheses_path, *reference_paths]
    check_line_files(*paths)
    for path in paths:
        check_file_size(path)
    hypotheses, *reference_sets = (list(read_lines(path)) for path in paths)
    for path, references in zip(reference_paths, reference_sets, strict=True):
        check_line_counts(hypotheses_path, len(hypotheses), path, len(references))
        if not any(map(str.strip, references)):
            raise UserError(f"{path}: contains no reference text. Check the file.")
    return [hypotheses, *reference_sets]


def _format_scores(scores: Scores) -> str:
    signatures = {
        "BLEU": scores.signature,
        "chrF": scores.chrf_signature,
        "chrF++": scores.chrf_plus_plus_signature,
        "TER": scores.ter_signature,
    }
    lines = [
        f"{label} {value}  {signatures.get(label, '')}".rstrip() for label, value in _format_values(scores).items()
    ]
    if scores.tag_free:
        lines += [f"Tag-free {label} {value}" for label, value in _format_values(scores.tag_free).items()]
        lines.append(f"Tag F1 {scores.tag_f1:.2f}")
    return "\n".join(lines)


def _format_values(scores: TextScores) -> dict[str, str]:
    """Return each computed value by its label."""
    values = {"BLEU": scores.bleu, "chrF": scores.chrf, "chrF++": scores.chrf_plus_plus, "TER": scores.ter}
    formatted_values = {label: f"{value:.2f}" for label, value in values.items() if value is not None}
    return formatted_values | {"Length ratio": f"{scores.length_ratio:.3f}"}
