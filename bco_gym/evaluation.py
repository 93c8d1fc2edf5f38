"""`evaluate`: many runs, as `Results`."""

from collections.abc import Iterable
from concurrent.futures import Executor
from os import PathLike
from typing import Any

from .meters.regret import VIOLATION_FIGURES
from .report.results import Results
from .running.harness import Harness
from .running.own_figures import Figures, checked_figures
from .running.plan import listed, make_plan, resolve_isolated
from .running.play import play
from .running.suites import Suite
from .scoring.metrics import METRICS, Metric, find_metric
from .storing.records import FIGURES


def evaluate(
    agents: Any,
    *,
    suite: str | Suite | None = None,
    envs: Any = None,
    seeds: int | Iterable[int] | None = None,
    horizon: float | None = None,
    figures: Figures | None = None,
    jobs: int | None = None,
    timeout: float | None = None,
    out: str | PathLike[str] | None = None,
    reuse: bool | None = None,
    executor: Executor | None = None,
    progress: bool = True,
    **rules: Any,
) -> Results:
    """Play every agent on every environment and seed, in worker processes.

    An agent that raises, hangs or crashes gets a row that says so, and the other runs go on.

    Args:
        agents: Names, "module:Class", "file.py:Class", classes, factories or partials.
        suite: A suite or its name; "quick" if there are no `envs` either.
        envs: Ids, with any arguments, or environments of your own.
        seeds: N for the scored seeds 10¹⁰ to 10¹⁰ + N − 1, or a list. The default is the suite's, or 10.
        horizon: The number of rounds, in place of each environment's own.
        figures: Your metrics, by name. Each maps the recorded `Run` to a number, or one for each play.
        jobs: The number of worker processes. The default is one for each core.
        timeout: The seconds allowed for each run, not counting compilation.
        out: A folder that keeps each run as it ends. Runs there are not played again.
        reuse: True reuses stored runs unchecked, and False plays them again. By default, runs of your own code are
            reused only if replaying one for each agent and environment gives the same result.
        executor: Where to run instead of this machine's cores, such as a Dask client's executor.
        progress: Whether to report progress on standard error.
        rules: Any of the fields of `Rules`, or `pieces`, for every environment.
    """
    with Harness(jobs, timeout, out, reuse, executor, progress) as harness:
        return Results(harness.complete(make_plan(agents, envs, seeds, figures, suite, horizon=horizon, **rules)))


def known_metric(name: str, figures: Figures | None = None, agents: Any = ()) -> Metric:
    """Before any run. A meter's figures are known only from a run, so an unusual name costs one round."""
    known = [*FIGURES, *VIOLATION_FIGURES, *checked_figures(figures)]
    if name not in METRICS and name not in known:
        known += play("BCO-Ball-v0", "center", horizon=1).figures
        factories = (resolve_isolated(agent).layers()[-1].factory for agent in listed(agents))
        if any(hasattr(factory, "figures") or not isinstance(factory, type) for factory in factories):
            known.append(name)  # it may be the agent's own
    return find_metric(name, known)
