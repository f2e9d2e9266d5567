"""Entry point. A subcommand's module has `add_arguments(parser)` and `run(arguments) -> exit status`."""

import argparse
import importlib
import io
import os
import shlex
import sys
from collections.abc import Sequence
from typing import Any

from .. import __version__
from ..errors import RadiomicsViTError
from ..memory import tune_memory
from .commands import COMMANDS

BAD_INPUT = 2
INTERRUPTED = 130
BROKEN_PIPE = 141


def as_option(setting: str, value: Any) -> str:
    """A setting of the library as it is typed here, such as `--time-unit months`."""
    if value is False:
        return f"without --{setting.replace('_', '-')}"
    values = [] if value is None or value is True else value if isinstance(value, list | tuple) else [value]
    return " ".join([f"--{setting.replace('_', '-')}", *(quoted(str(value)) for value in values)])


def quoted(word: str) -> str:
    """In double quotes, which cmd.exe, PowerShell and Unix shells all honour, unless a Unix shell would look inside."""
    if shlex.quote(word) == word:
        return word
    if os.name == "nt" or not set(word) & set('$`"\\!'):
        return '"{}"'.format(word.replace('"', '""'))
    return shlex.quote(word)


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    parser = argparse.ArgumentParser(
        prog="radiomicsvit",
        description="From an outlined lesion to its radiomic features, a probability or a whole study. "
        "For research only; not a medical device.",
        epilog="COMMAND --help gives examples. Exit status: 0 done; 1 some cases failed; 2 bad input.",
    )
    parser.add_argument("--version", action="version", version=f"radiomicsvit {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, (summary, examples, result) in COMMANDS.items():
        subparser = commands.add_parser(
            name,
            help=summary,
            usage="\n       ".join(f"%(prog)s {each}" for each in examples),
            description=f"{summary[0].upper()}{summary[1:]}. {result}",
        )
        if words[:1] == [name]:  # only the chosen command pays for its imports
            command = importlib.import_module(f"{__package__}.{name}")
            command.add_arguments(subparser)
            subparser.set_defaults(run=command.run)
    if words and words[0] in COMMANDS:  # so that an option may stand between IMAGE and MASK
        arguments = commands.choices[words[0]].parse_intermixed_args(words[1:])
    else:
        arguments = parser.parse_args(words)
    if isinstance(sys.stdout, io.TextIOWrapper):  # on Windows, a redirected output cannot hold every file name
        sys.stdout.reconfigure(errors="backslashreplace")
    tune_memory()
    try:
        status = arguments.run(arguments)
        sys.stdout.flush()
        return status
    except RadiomicsViTError as error:
        print(f"radiomicsvit: {error.worded(as_option)}", file=sys.stderr)
        return BAD_INPUT
    except MemoryError:
        print("radiomicsvit: out of memory. Close other programs, or use fewer --workers.", file=sys.stderr)
        return BAD_INPUT
    except BrokenPipeError:  # the reader has had enough, as `head` does
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return BROKEN_PIPE
    except KeyboardInterrupt:
        print("radiomicsvit: interrupted.", file=sys.stderr)
        return INTERRUPTED
