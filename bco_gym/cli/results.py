"""`bco-gym report`, `merge` and `reference`."""

from pathlib import Path
from typing import Any

import typer

from ..rules import RULES
from . import options as shared
from .options import Option, command


@command(
    folder=Option(Path, "DIR", "A results folder."),
    format=Option(str, "NAME", "table, markdown, latex, csv, json, html, png, pdf or svg.", "by --output, or table"),
    output=Option(Path, "FILE", "Write here, not to the screen."),
    metric=shared.METRIC,
    table=Option(str, "NAME", "leaderboard, envs (agents by environments) or overview (main scores).", "leaderboard"),
    caption=Option(str, "TEXT", "Goes before a table's title."),
    label=Option(str, "NAME", "A LaTeX table's label."),
    figure=Option(str, "NAME", "The plot: curves, means, scores, heatmap, profile, compute or tradeoff.", "curves"),
    **shared.HOW_TO_PLOT,
    everyone=shared.EVERYONE,
    track=Option(str, "NAME", "Only this track."),
    agents=shared.AGENTS._replace(metavar="NAME", help="Only this agent. Repeatable."),
    envs=shared.ENVS._replace(help="Only this environment. Repeatable."),
    seeds=shared.SEEDS,
    horizon=shared.HORIZON,
    reference=shared.REFERENCE,
    history=Option(bool, None, "Also show earlier versions of edited agents and data.", flag="--history"),
    **shared.RULES,
)
def report(folder: Path = Path("results"), *, reference: bool = True, history: bool = False, **keywords: Any) -> None:
    """Show a results folder as a table, a page or a figure."""
    from ..report.results import Results

    results = Results.load(folder, history=history)
    chosen = {name: keywords.pop(name) for name in ("envs", "seeds", "horizon", *RULES) if name in keywords}
    results = results.select(**chosen)
    results = (results.with_reference() if reference else results).select(agents=keywords.pop("agents", None))
    output, format, figure = (keywords.pop(name, None) for name in ("output", "format", "figure"))
    if output is not None:
        results.save(output, format, figure=figure, **keywords)
    elif format in (None, "table"):
        results.show(**keywords)
    else:
        typer.echo(results.render(format, **keywords), nl=False)


@command(
    folders=Option(list[Path], None, "Results folders to read. They are not changed."),
    out=Option(Path, "DIR", "The folder to add their runs to."),
)
def merge(folders: list[Path], *, out: Path) -> None:
    """Join results folders. If they disagree, nothing is written."""
    from ..storing.merge import merge_folders

    typer.echo(f"{out} now holds {merge_folders(folders, out):,} runs.")


@command(
    agent=Option(list[str], "NAME", "Only this agent. Repeatable.", "all"),
    suite=Option(list[str], "NAME", "Only this suite. Repeatable.", "all that are shipped"),
    check=Option(bool, None, "Write nothing: replay short runs and list what is out of date.", flag="--check"),
    jobs=shared.HOW_TO_RUN["jobs"],
    out=shared.HOW_TO_RUN["out"],
)
def reference(*, check: bool = False, out: Path = Path("results/reference"), **keywords: Any) -> None:
    """For maintainers: remake the reference results that ship in the package."""
    from ..storing.reference import FILE
    from ..studies import freshness

    agents, suites, jobs = map(keywords.get, ("agent", "suite", "jobs"))
    if check:
        faults = freshness.stale_environments() + freshness.stale_agents(agents, jobs=jobs)
        typer.echo("\n".join(faults) or "The reference results are up to date.")
        raise typer.Exit(bool(faults))
    failures = [
        line
        for name in suites or freshness.SHIPPED_SUITES
        for line in freshness.update(agents or freshness.entrants(name), out=out, jobs=jobs, suite=name)
    ]
    typer.echo("\n".join([*failures, f"Wrote {FILE} ({FILE.stat().st_size:,} bytes)."]))
    raise typer.Exit(bool(failures))
