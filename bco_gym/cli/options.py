"""How a command declares its options, and those that several commands share."""

import inspect
import re
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import typer

from ..inputs import InputError
from ..rules import Rules

Command = Callable[..., None]

PLOT_FORMATS = (".png", ".pdf", ".svg")


class Option(NamedTuple):
    """`shown` describes a default that is not the command's own, and `parse` is applied to what was typed."""

    kind: Any
    metavar: str | None
    help: str
    shown: str | None = None
    flag: str | None = None
    parse: Callable[[Any], Any] = lambda value: value

    def parameter(self, name: str, own: inspect.Parameter | None) -> inspect.Parameter:
        """For typer, given the command's own parameter of that name. A positional one makes an argument."""
        make = typer.Argument if own and own.kind is not own.KEYWORD_ONLY else typer.Option
        flags = [self.flag] if self.flag else []
        info = make(*flags, metavar=self.metavar, help=self.help, show_default=self.shown or True)
        default = own.default if own else None
        return inspect.Parameter(
            name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[self.kind | None, info]
        )


def command(**options: Option) -> Callable[[Command], Command]:
    """Declare each option under the library's keyword for it.

    One that is not given is not passed, so a command hands its `**keywords` on and the library's defaults hold.
    """

    def decorate(function: Command) -> Command:
        def parse_and_call(**typed: Any) -> None:
            given = {name: options[name].parse(value) for name, value in typed.items() if value is not None}
            with _cluster(given.pop("executor", None)) as executor:
                function(**given | executor)

        own = inspect.signature(function).parameters
        parameters = [option.parameter(name, own.get(name)) for name, option in options.items()]
        parse_and_call.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        parse_and_call.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        parse_and_call.__name__, parse_and_call.__doc__ = function.__name__, function.__doc__
        return parse_and_call

    return decorate


@contextmanager
def _cluster(address: str | None) -> Iterator[dict[str, Executor]]:
    if address is None:
        yield {}
        return
    try:
        from distributed import Client

        client = Client(address)
    except ImportError:
        raise InputError(
            '--scheduler needs the dask extra. In a clone of bco-gym, run: pip install ".[dask]"'
        ) from None
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        yield {"executor": client.get_executor(pure=False)}


def _counts(flag: str, text: str) -> int | list[int]:
    """A count or, given a comma, a list: `7,` is 7 alone."""
    try:
        return [int(number) for number in text.removesuffix(",").split(",")] if "," in text else int(text)
    except ValueError:
        raise InputError(f"{flag} takes a count such as 10 or a list such as 3,17, not {text!r}.") from None


def _figures(texts: list[str]) -> dict[str, str]:
    """Each under the name before its "=", or else its function's."""
    figures: dict[str, str] = {}
    for text in texts:
        named = re.fullmatch(r"(\w+)=(.+)", text)
        name, function = named.groups() if named else (text.rpartition(":")[2], text)
        if figures.setdefault(name, function) != function:
            raise InputError(f"Two figures are called {name!r}. Name one, as in --measure other={function}.")
    return figures


def _width(text: str) -> str:
    from ..style import inches

    inches(text)  # refuses a mistake before any run
    return text


AGENT = Option(str, "SPEC", "A name, module:Class or file.py:Class, with any (arguments).")
AGENTS = AGENT._replace(kind=list[str], help=f"{AGENT.help} Repeatable.", flag="--agent")
ENV = Option(str, "ID", "The environment, such as 'BCO-Ball-v0(dim=20)'.")
ENVS = ENV._replace(kind=list[str], help=f"{ENV.help} Repeatable.", flag="--env")
HORIZON = Option(float, "T", "The number of rounds, such as 1e5.")
SEEDS = Option(
    str, "N|LIST", "N for that many seeds from 10^10 up, or a list such as 17,404.", parse=partial(_counts, "--seeds")
)
PIECES = Option(
    str,
    "N|LIST",
    "For dynamic regret: N equal pieces, or the rounds that start one.",
    parse=partial(_counts, "--pieces"),
)
FIGURES = Option(
    list[str], "FUNCTION", "A metric of your own: [name=]file.py:function. Repeatable.", None, "--measure", _figures
)
METRIC = Option(str, "NAME", "static or dynamic regret, or another metric, such as seconds.", "static")
EVERYONE = Option(bool, None, "Show all the reference agents, not just a few.", flag="--all")
REFERENCE = Option(bool, None, "Add the built-in agents' reference results where environment and seeds match.")
WIDTH = Option(str, "SIZE", "Plot width: column, page or inches.", "page", parse=_width)

RULES = {
    rule.name: Option(rule.type, None, "".join(re.findall(rf"(?m)^ *{rule.name}: (.*)", Rules.__doc__ or "")))
    for rule in fields(Rules)
}
HOW_TO_RUN = {
    "jobs": Option(int, "N", "Worker processes.", "one a core"),
    "timeout": Option(float, "S", "Seconds allowed for each run."),
    "out": Option(Path, "DIR", "Where runs are kept, to resume from."),
    "reuse": Option(bool, None, "Trust stored runs, or redo them.", "replay one to check", "--reuse/--fresh"),
    "executor": Option(str, "ADDRESS", "Run on this Dask cluster.", flag="--scheduler"),
}
HOW_TO_PLOT = {
    "per_round": Option(bool, None, "Divide by the rounds played.", flag="--per-round"),
    "band": Option(str, "KIND", "interval, quartiles, range, none, or quantiles such as 0.1,0.9.", "interval"),
    "width": WIDTH,
    "log": Option(str, "AXES", "Logarithmic axes: x, y or xy."),
    "bounds": Option(bool, None, "Draw the theorems' bounds.", "bounds"),
}
