"""`bco-gym attack`, `sweep`, `rates` and `tune`."""

from functools import partial
from pathlib import Path
from typing import Any

import typer

from ..calls import format_call, parse_call, split_at_commas
from ..inputs import InputError, unknown
from . import options as shared
from .options import Option, command


def _plot_file(file: Path) -> Path:
    if file.suffix.lower() not in shared.PLOT_FORMATS:
        raise unknown("plot format", file.suffix, shared.PLOT_FORMATS)
    return file


def _save_plot(figure: Any, file: Path) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(file)
    typer.echo(f"The plot is in {file}.")


_STUDY = {
    "horizon": shared.HORIZON,
    **shared.HOW_TO_RUN,
    "plot": Option(Path, "FILE", "A png, pdf or svg.", "a png in DIR", parse=_plot_file),
    "width": shared.WIDTH,
    **shared.RULES,
}


@command(
    agent=shared.AGENT,
    dim=Option(int, "D", "The dimension.", "3"),
    budget=Option(int, "N", "Runs to search with.", "300; 80 if not compiled"),
    seed=Option(int, "N", "The search's seed.", "0"),
    domain=Option(str, "KIND", "Only ball, cube, simplex, polytope, arms or hypercube."),
    shape=Option(str, "KIND", "Only linear, bowl or kink."),
    timing=Option(str, "KIND", "Only always, change, pulses, bursts, rare, ambush, chase or blind-spot."),
    proved=Option(str, "SPEC", "The learner to compare it with.", "saha-tewari"),
    **_STUDY | {"horizon": shared.HORIZON._replace(shown="1e5")},
)
def attack(agent: str, *, out: Path = Path("attack"), **keywords: Any) -> None:
    """Search for the losses that give an agent the most regret, and draw that run. Run it again to resume."""
    from ..studies.attack import attack

    file, width = keywords.pop("plot", out / "attack.png"), keywords.pop("width", "page")
    found = attack(agent, out=out, **keywords)
    typer.echo(found)
    if found.table["regret"].notna().all():  # a run that crashed or hung in a worker would do so here too
        _save_plot(found.plot(width), file)
    raise typer.Exit(bool(found.failures))


def _grid(texts: list[str]) -> dict[str, list[Any]]:
    grid: dict[str, list[Any]] = {}
    for text in texts:
        key, _, listed = (part.strip() for part in text.partition("="))
        name = key.rpartition(".")[2]
        if key in grid:
            raise InputError("--over names one argument twice. Give all its values in one list.")
        try:
            grid[key] = [parse_call(f"f({name}={value})")[1][name] for value in split_at_commas(listed)]
        except (InputError, KeyError):
            raise InputError(
                f"--over takes a key and its literal values, as in noise=0,0.5,2 or \"mode='a','b'\", not {text!r}."
            ) from None
    return grid


@command(
    over=Option(list[str], "KEY=LIST", "Such as noise=0,0.5,2 or agent.step=1,3,10. Repeatable.", parse=_grid),
    agents=shared.AGENTS._replace(shown="auto"),
    env=shared.ENV._replace(shown="BCO-Ball-v0"),
    figures=shared.FIGURES,
    metric=shared.METRIC,
    seeds=shared.SEEDS,
    pieces=shared.PIECES,
    output=Option(list[Path], "FILE", "Also write the table or plot here. Repeatable."),
    **shared.HOW_TO_PLOT | _STUDY,
)
def sweep(*, over: dict[str, list[Any]], out: Path = Path("sweep"), per_round: bool = False, **keywords: Any) -> None:
    """Show regret against any arguments of the environment or the agents. Run it again to resume."""
    from ..report.chart import PlotOptions
    from ..report.formats import IMAGE_FORMATS, format_of
    from ..studies.sweeps import sweep

    file = keywords.pop("plot", out / "sweep.png")
    look = {name: keywords.pop(name) for name in shared.HOW_TO_PLOT if name in keywords}
    PlotOptions(**look)  # this line and the next refuse a mistake before any run
    drawn = {path: format_of(path) in IMAGE_FORMATS for path in keywords.pop("output", ())}
    study = sweep(keywords.pop("agents", "auto"), over=over, out=out, **keywords)
    typer.echo(study.render(per_round=per_round), nl=False)
    if study.table[study.metric.figure].notna().any():
        _save_plot(study.plot(per_round=per_round, **look), file)
    for path, is_image in drawn.items():
        study.save(path, per_round=per_round, **look if is_image else {})
    raise typer.Exit(study.failed)


def _numbers(flag: str, text: str) -> list[float]:
    try:
        return [float(number) for number in text.split(",")]
    except ValueError:
        raise InputError(f"{flag} takes numbers separated by commas, not {text!r}.") from None


@command(
    agents=shared.AGENTS._replace(shown="scrible"),
    env=shared.ENV._replace(shown="BCO-Ball-v0"),
    horizons=Option(str, "LIST", "Such as 1e3,1e4,1e5.", "1e3 to 1e7", parse=partial(_numbers, "--horizons")),
    dims=Option(str, "LIST", "Vary the dimension instead, at one --horizon.", parse=partial(_numbers, "--dims")),
    seeds=shared.SEEDS._replace(shown="5"),
    **_STUDY,
)
def rates(*, out: Path = Path("rates"), **keywords: Any) -> None:
    """Fit the exponent of regret in the horizon or the dimension, beside the theorem's."""
    from ..studies.rates import rates

    file, width = keywords.pop("plot", out / "rates.png"), keywords.pop("width", "page")
    result = rates(keywords.pop("agents", "scrible"), out=out, **keywords)
    typer.echo(result)
    if (result.points["regret"] > 0).any():
        _save_plot(result.plot(width=width), file)
    raise typer.Exit(result.failed)


@command(
    agent=Option(str, "SPEC", "An agent that declares a search_space."),
    track=Option(str, "NAME", "A track of the standard suite.", "continuous"),
    envs=shared.ENVS._replace(shown="those of the track"),
    trials=Option(int, "N", "Configurations to try.", "30"),
    seeds=Option(int, "N", "Seeds for each trial, from 1,000,000 up.", "2"),
    horizon=shared.HORIZON,
    **shared.HOW_TO_RUN,
    **shared.RULES,
)
def tune(agent: str, *, out: Path = Path("tuning"), **keywords: Any) -> None:
    """Find an agent's best parameters for a whole track. Run it again to resume."""
    from ..studies.tuning import tune

    result = tune(agent, out=out, on_trial=partial(typer.echo, err=True), **keywords)
    target, fixed = parse_call(agent)
    typer.echo(f"Best score {result.best.score:.4f}, against {result.trials[0].score:.4f} by default:")
    typer.echo(format_call(target, fixed | result.best.parameters))
