"""Helpers that the commands share: subcommand registration, common arguments, device setup and stdout."""

import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import torch


class CommandGroup:
    """The subcommands of a parser."""

    def __init__(self, parser: ArgumentParser) -> None:
        self._subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def add_command(
        self, name: str, handler: Callable[[Namespace], None], summary: str, *, is_resumable: bool = False
    ) -> ArgumentParser:
        """Add a command and return its parser. `is_resumable` means that rerunning it after an interrupt resumes it."""
        parser = self._subparsers.add_parser(name, help=summary, description=summary)
        parser.set_defaults(handler=handler, is_resumable=is_resumable, handles_signals=False)
        return parser

    def add_group(self, name: str, summary: str) -> CommandGroup:
        return CommandGroup(self._subparsers.add_parser(name, help=summary, description=summary))


def add_io_arguments(parser: ArgumentParser) -> None:
    """Add -i and -o. Their value is None, for stdin or stdout, if they are omitted or "-"."""

    def parse_path(text: str) -> Path | None:
        return None if text == "-" else Path(text)

    parser.add_argument("-i", "--input", type=parse_path, metavar="FILE", help="input path (default: stdin)")
    parser.add_argument("-o", "--output", type=parse_path, metavar="FILE", help="output path (default: stdout)")


def add_integer_argument(parser: ArgumentParser, flag: str, *, maximum: int, default: int | None, help: str) -> None:
    """Add an option that accepts an integer from 1 to `maximum`."""

    def parse_integer(text: str) -> int:
        if not (text.isdecimal() and 1 <= int(text) <= maximum):
            raise ArgumentTypeError(f"`{text}` is not an integer from 1 to {maximum:,}")
        return int(text)

    if default is not None:
        help += " (default: %(default)s)"
    parser.add_argument(flag, type=parse_integer, default=default, metavar="N", help=help)


def add_device_argument(parser: ArgumentParser) -> None:
    parser.add_argument("--device", default="auto", help="auto, cpu, cuda or cuda:N (default: %(default)s)")


def check_line_files(*paths: Path) -> None:
    """Raise `UserError` if a suffix denotes a structured format rather than text with one segment per line."""
    from nmt.formats.registry import check_plain_text

    for path in paths:
        check_plain_text(path, "Extract its text, with one segment per line.")


def configure_device(device_name: str) -> torch.device:
    """Select a device and apply its process-wide settings. Every command that runs a model needs those."""
    from nmt.device import configure_process, select_device

    device = select_device(device_name)
    configure_process(device)
    return device


def write_stdout(text: str) -> None:
    """Write a line as UTF-8, regardless of the locale."""
    sys.stdout.buffer.write(f"{text}\n".encode(errors="surrogateescape"))
    sys.stdout.buffer.flush()
