"""The `nmt` command line. Handlers import lazily, so that `nmt --help` and `nmt score` do not import torch."""

import argparse
import gc
import os
import sys
from collections.abc import Sequence
from contextlib import nullcontext

from nmt import __version__
from nmt.cli import info, score, segment, train, translate, words
from nmt.cli.arguments import CommandGroup
from nmt.cli.signals import unwind_on_termination
from nmt.errors import UserError

_EXIT_USER_ERROR = 2
_EXIT_INTERRUPTED = 130
_GC_THRESHOLD = 100_000
"""With the default, collections during the import of torch find almost nothing and take a tenth of the startup."""
_TORCH_OUT_OF_MEMORY_MESSAGE = "can't allocate memory"


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit code."""
    if arguments is None:  # The process runs only this command.
        gc.set_threshold(_GC_THRESHOLD)
    options = build_parser().parse_args(arguments)
    try:
        with nullcontext() if options.handles_signals else unwind_on_termination():
            options.handler(options)
    except BrokenPipeError:
        # The reader closed the pipe, as `| head` does. Redirect stdout so that the flush at exit does not fail too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except UserError as error:
        return _report_error(str(error))
    except OSError as error:
        advice = "Check the path." if isinstance(error, FileNotFoundError) else "Correct the error and retry."
        return _report_error(f"{error.filename or 'output'}: {error.strerror or error}. {advice}")
    except (MemoryError, RuntimeError) as error:
        if isinstance(error, RuntimeError) and _TORCH_OUT_OF_MEMORY_MESSAGE not in str(error):
            raise
        return _report_error("out of memory. Close other programs, or reduce the batch size, model size or input size.")
    except KeyboardInterrupt:
        message = "interrupted. Run the same command to resume." if options.is_resumable else "interrupted."
        return _report_error(message, _EXIT_INTERRUPTED)
    return 0


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="nmt", description="Open-vocabulary neural machine translation.")
    parser.add_argument("--version", action="version", version=f"nmt {__version__}")
    commands = CommandGroup(parser)
    for module in (train, info, translate, score, segment, words):
        module.add_commands(commands)
    return parser


def _report_error(message: str, exit_code: int = _EXIT_USER_ERROR) -> int:
    # Not through the logger, which is silent on all but the main process of a distributed run.
    print(f"nmt: {message}", file=sys.stderr)
    return exit_code
