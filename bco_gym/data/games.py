"""A user's table as a domain and losses of one family."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..domains import Domain
from ..inputs import InputError, unknown, whole_number
from ..losses.base import Losses
from ..losses.families import Linear
from ..losses.ridge import LogWealth
from .cells import listed
from .columns import DATES, choose, holds_words, set_aside
from .domain_spec import domain_for
from .features import read_features
from .long_form import pivoted
from .market import relatives
from .reading import Source, read_table
from .supervised import SUPERVISED, fitted_game, read_target, target_column
from .table import MAX_CELLS, Columns

FAMILIES = ("linear", *SUPERVISED, "log-wealth")
_FORMS = {"prices": "prices", "percent": "percent returns", "returns": "returns"}
_TOO_SHORT = 0.2  # of the advised horizon: little is learnt in fewer rounds


class Game(NamedTuple):
    """`summary` says what was read, and what was done to it."""

    domain: Domain
    losses: Losses
    summary: str


def load(path: Source, loss: str, **options: Any) -> tuple[Domain, Losses]:
    """The domain and losses of `read`, for `BCOEnv(*load(...))`."""
    return read(path, loss, **options)[:2]


def read(
    path: Source,
    loss: str,
    *,
    target: str | int | None = None,
    columns: Columns | None = None,
    drop: Columns | None = None,
    prices: bool = False,
    returns: bool = False,
    percent: bool = False,
    domain: Domain | str | None = None,
    horizon: float | None = None,
    encoding: str | None = None,
) -> Game:
    """Read a table with one row for each round. A faulty or ambiguous one raises an `InputError` that names the cell.

    Args:
        path: A CSV, Excel, Parquet, ARFF, LIBSVM or .npy file, compressed or not; or a DataFrame, or an array.
        loss: "linear", "squared", "absolute", "logistic", "hinge" or "log-wealth".
        target: The column to predict. The default is called target, label, class or y, or is the last without a header.
        columns, drop: The columns to use, or to leave out, by name or by number from 1. Unless `columns` has them,
            dates, identifiers and remarks are set aside.
        prices, returns, percent: For "log-wealth": the cells are not price relatives, but prices, returns such as
            0.012, or returns such as 1.2.
        domain: A domain, or text such as "ball(radius=2)"; nothing is then rescaled. Without one, regression and
            classification are standardised, gain an intercept, and are played in a ball that holds a good fit.
        horizon: The number of rounds. A regression or classification table with fewer rows is repeated.
        encoding: That of a text file, if it is not UTF-8.
    """
    family = str(loss).lower().replace("_", "-")
    flags = [flag for flag, given in zip(_FORMS, (prices, percent, returns)) if given]
    if family not in FAMILIES:
        raise unknown("loss", loss, FAMILIES)
    if flags and (family != "log-wealth" or (prices and len(flags) > 1)):
        raise InputError(f"--{flags[0]} is for the log-wealth loss, whose cells are either prices or returns.")
    if target is not None and family not in SUPERVISED:
        raise InputError(f"The {family} loss has no target. --target is for {', '.join(SUPERVISED)}.")
    table = read_table(path, encoding)
    predicted = target_column(table, target) if family in SUPERVISED else None
    long_form = pivoted(table, columns, drop, prices) if family == "log-wealth" else None
    table, roles, notes = long_form or (table, choose(table, predicted, columns, drop), [])
    closes = table.called("Adj Close") or table.called("Close") if prices else []
    if any(len(table.parts(column)) > 1 and not roles[column] for column in closes):  # as in yfinance's header
        roles |= {column: "not a close" for column, why in roles.items() if not why and column not in closes}
    used, scaling, advised = [column for column, why in roles.items() if not why], "Nothing is rescaled", 0
    if words := [table.label(at) for at in used if predicted is None and holds_words(table, at)]:
        advice = "If it names each row's asset, give each asset a column instead. If not, use"
        raise InputError(f"{table.source}: column {words[0]} holds words. {advice} --drop {' --drop '.join(words)}.")
    make: Callable[..., Losses]
    if predicted is not None:
        labelled, targets, held = read_target(table, predicted, family)
        features, notes = read_features(labelled, used, intercept=domain is None)
        if left_out := len(table.cells) - len(targets):
            notes.append(f"Left out {left_out:,} row{'s' * (left_out > 1)} with no target.")
        if domain is None:
            features, targets, domain, scaling, advised = fitted_game(family, features, targets)
        make, arrays = SUPERVISED[family], [features, targets]
    elif family == "linear":
        make, arrays, held, domain = Linear, [table.matrix(used)], "costs", domain or "ball"
    else:
        held, dates = _FORMS[flags[0]] if flags else "price relatives", [at for at in roles if roles[at] == DATES]
        chosen = bool(table.find(columns, strict=False))
        make, arrays, domain = LogWealth, [relatives(table, used, held, dates, chosen)], domain or "simplex"
    rows, dim = arrays[0].shape
    most = max(rows, MAX_CELLS // dim) if family in SUPERVISED else rows
    rounds = rows if horizon is None else whole_number("horizon", horizon)
    if rounds > most:
        why = f"the limit is {most:,} in {dim} dimensions" if family in SUPERVISED else f"the table gives only {rows:,}"
        raise InputError(f"horizon is {rounds:,}, but {why}.")
    made = make(*(arrays if rounds == rows else [array[np.arange(rounds) % rows] for array in arrays]))
    summary = [
        f"{table.source}: {rounds:,} rounds of {held}{f', going round its {rows:,} rows' * (rounds > rows)}.",
        f"Columns used: {listed(list(map(table.label, used)))}. Set aside: {set_aside(table, roles)}.",
        *notes,
        f"{scaling}. Domain: {domain} in {dim} dimensions.",
    ]
    if rounds < _TOO_SHORT * advised:
        made.advised_horizon = advised
        limit = f", but the limit at this width is {most:,}: choose fewer --columns" * (advised > most)
        summary.append(f"The table is too short for its width: --horizon {advised} would do{limit}.")
    return Game(domain_for(domain, dim), made, "\n".join(summary))
