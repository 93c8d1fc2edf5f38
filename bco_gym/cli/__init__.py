"""The `bco-gym` command. Each subcommand imports what is heavy inside its body, so that help is quick."""

import gc
import io
import sys

import typer

from ..inputs import InputError
from ..lookup import loading
from .list_ import list_
from .results import merge, reference, report
from .run import check, play, run
from .studies import attack, rates, sweep, tune

app = typer.Typer(
    help="Rank bandit convex optimisation agents by exact regret.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for command in (run, play, report, list_, check, attack, sweep, rates, tune, merge, reference):
    app.command(command.__name__.rstrip("_"))(command)


def main() -> None:
    """Exits with 1 if a run or a check failed, 2 for a mistake in the input and 130 if interrupted."""
    for stream in (sys.stdout, sys.stderr):  # pages and JSON are UTF-8, whatever the locale
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    gc.set_threshold(20_000)  # the libraries and the shipped results are millions of objects, and none is garbage
    loading.from_command_line = True
    try:
        app(prog_name="bco-gym")
    except (InputError, OSError) as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(2)
    finally:  # a program that called this may go on to change its modules
        loading.from_command_line = False
