"""The `info` command."""

import json
from argparse import Namespace
from pathlib import Path

from nmt.cli.arguments import CommandGroup, write_stdout


def add_commands(commands: CommandGroup) -> None:
    parser = commands.add_command("info", _run_info, "print a model's settings, data, versions and scores")
    parser.add_argument("model", type=Path, metavar="MODEL", help="a model directory")
    parser.add_argument("--json", action="store_true", help="print JSON, with the scores of every validation")


def _run_info(options: Namespace) -> None:
    from nmt.training.model_info import format_model_info, read_model_info

    info = read_model_info(options.model)
    write_stdout(json.dumps(info, ensure_ascii=False, indent=1) if options.json else format_model_info(info))
