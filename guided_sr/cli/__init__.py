"""The `guided-sr` command. Each subcommand imports its work only when it runs."""

import argparse
import atexit
import gc
import io
import sys
from collections.abc import Sequence

from guided_sr import __version__
from guided_sr.cli import check, evaluate, export, info, runtime, train, upscale
from guided_sr.errors import GuidedSRError

_COMMANDS = {
    "upscale": upscale,
    "check": check,
    "info": info,
    "train": train,
    "eval": evaluate,
    "export": export,
}


def make_parser() -> argparse.ArgumentParser:
    """Declare every command."""
    parser = argparse.ArgumentParser(
        "guided-sr", description="Guided super-resolution of thermal, depth and spectral images."
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True)
    for name, module in _COMMANDS.items():
        module.declare(commands.add_parser(name, help=module.__doc__, description=module.__doc__))
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status: 2 for bad input, printed without a traceback."""
    parser = make_parser()
    options, extra = parser.parse_known_args(arguments)
    if extra and options.command != "train":
        parser.error(f"unrecognized arguments: {' '.join(extra)}")
    options.overrides = extra
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # A file's name need not be in its encoding.
            stream.reconfigure(errors="backslashreplace")
    atexit.register(gc.freeze)  # Or Python spends half a second on JAX's garbage as it exits.
    runtime.reuse_memory()
    try:
        return _COMMANDS[options.command].run(options)
    except GuidedSRError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
