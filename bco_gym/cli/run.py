"""`bco-gym run`, `play` and `check`."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import typer

from ..inputs import InputError, unknown
from . import options as shared
from .options import Option, command

DEFAULT_AGENTS = ["auto", "scrible", "saha-tewari", "cma-es", "uniform", "center"]
_OUTPUTS = (*shared.PLOT_FORMATS, ".csv")
_HOW_TO_READ = {
    "loss": Option(str, "FAMILY", "The loss that --data defines."),
    "target": Option(str, "COLUMN", "The column to predict."),
    "columns": Option(list[str], "LIST", "Use only these: names or numbers from 1, such as age,bmi or 2-5."),
    "drop": Option(list[str], "LIST", "Leave these columns out."),
    "domain": Option(str, "SPEC", "The domain for --data."),
    "prices": Option(bool, None, "The file holds prices, not relatives.", flag="--prices"),
    "returns": Option(bool, None, "The file holds returns, such as 0.012.", flag="--returns"),
    "percent": Option(bool, None, "The file holds returns in percent, such as 1.2.", flag="--percent"),
    "encoding": Option(str, "NAME", "The file's encoding, if not UTF-8."),
}


@command(
    suite=Option(str, "NAME", "One of those that `bco-gym list` shows.", "quick"),
    envs=shared.ENVS,
    agents=shared.AGENTS,
    seeds=shared.SEEDS,
    horizon=shared.HORIZON,
    **shared.HOW_TO_RUN,
    figures=shared.FIGURES,
    metric=shared.METRIC,
    everyone=shared.EVERYONE,
    reference=shared.REFERENCE,
    data=Option(Path, "FILE", "Your own CSV, Excel, Parquet, ARFF, LIBSVM or .npy file."),
    **_HOW_TO_READ,
    pieces=shared.PIECES,
    **shared.RULES,
)
def run(
    *,
    agents: list[str] = DEFAULT_AGENTS,
    out: Path = Path("results"),
    metric: str = "static",
    everyone: bool = False,
    reference: bool = True,
    **keywords: Any,
) -> None:
    """Play agents and print a leaderboard. Runs already in --out are not repeated."""
    from ..evaluation import evaluate, known_metric
    from ..running.progress import announce_compilation

    reading = {name: value for name in _HOW_TO_READ if (value := keywords.pop(name, None))}
    with announce_compilation():
        chosen = known_metric(metric, keywords.get("figures"), agents)
        if own := _data_env(keywords.pop("data", None), keywords.get("horizon"), **reading):
            keywords.setdefault("envs", []).append(own)
        played = evaluate(agents, out=out, **keywords)
    results = played.with_reference() if reference else played
    results.show(metric=metric, everyone=everyone)
    finished = results.runs[results.runs["status"] == "ok"]
    if reading.get("loss") == "log-wealth":
        _show_wealth(finished.loc[finished["env"].str.startswith(own.name), "best_loss"].tolist())
    with suppress(InputError):  # no agent has finished every seed of an environment
        drawn = chosen.figure in finished and finished[chosen.figure].notna().any()
        results.save(out / "regret.png", metric=metric if drawn else "static", everyone=everyone)
        typer.echo(f"Regret plot: {out / 'regret.png'}. Full page: bco-gym report {out} --output report.html")
    if failed := sum(run.failed for run in played.records.runs):
        typer.echo(f"{failed:,} of {len(played.records.runs):,} runs failed. Run again to retry them.", err=True)
        raise typer.Exit(1)


def _data_env(path: Path | None, horizon: float | None, **reading: Any) -> Any:
    """The environment that the --data options describe, if they do."""
    if path is None:
        for name in reading:
            raise InputError(f"--{name} describes a file: add --data FILE.")
        return None
    if (loss := reading.pop("loss", None)) is None:
        raise InputError("--data needs --loss, such as --loss log-wealth for price relatives.")
    from ..data import read
    from ..envs.env import BCOEnv

    game = read(path, loss, horizon=horizon, **reading)
    typer.echo(game.summary)
    env = BCOEnv(game.domain, game.losses, name=f"{path.name} {loss}")
    env.origin = f"{path.resolve()}#" + ", ".join(f"{name}={value}" for name, value in reading.items())
    return env


def _show_wealth(best_losses: list[float]) -> None:
    from decimal import Decimal  # wealth over a long market can overflow a float

    if best_losses:
        wealth = Decimal(-best_losses[0]).exp()
        typer.echo(f"Wealth of the best fixed portfolio: {wealth:{'.2f' if wealth < 1e12 else '.2e'}}")


@command(
    agent=shared.AGENT,
    env=shared.ENV,
    seed=Option(int, "N", "The instance.", "0"),
    horizon=shared.HORIZON,
    output=Option(list[Path], "FILE", "A picture of the run (png, pdf, svg) or its plays (csv). Repeatable."),
    figures=shared.FIGURES,
    width=shared.WIDTH,
    pieces=shared.PIECES,
    **shared.RULES,
)
def play(agent: str = "auto", *, env: str = "BCO-Polytope-v0", **keywords: Any) -> None:
    """Play one run in this process, print its metrics, and draw or save what was played."""
    from ..agent import Unsupported
    from ..running.play import play

    files, width = keywords.pop("output", ()), keywords.pop("width", "page")
    for file in files:
        if file.suffix.lower() not in _OUTPUTS:
            raise unknown("output format", file.suffix, _OUTPUTS)
        keywords["record"] = True
    try:
        run = play(env, agent, **keywords)
    except Unsupported as reason:
        typer.echo(f"{agent} declines {env}: {reason}.", err=True)
        raise typer.Exit(1) from None
    column = max(map(len, run.figures))
    typer.echo("\n".join(f"{name:{column}}  {value:.6g}" for name, value in run.figures.items() if value == value))
    for file in files:
        file.parent.mkdir(parents=True, exist_ok=True)
        if file.suffix.lower() == ".csv":
            run.table().to_csv(file)
        else:
            run.plot(width).savefig(file)


@command(agent=shared.AGENT, envs=shared.ENVS._replace(shown="one of each kind"))
def check(agent: str, **keywords: Any) -> None:
    """Check an agent's interface, feasibility, reproducibility and use in workers, and its kernels' indices."""
    from ..studies.check import check_agent

    report = check_agent(agent, **keywords)
    typer.echo(report)
    raise typer.Exit(not report.ok)
