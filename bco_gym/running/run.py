"""What `play` returns."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cached_property
from numbers import Real
from typing import TYPE_CHECKING, Any

from ..agent import Problem
from ..inputs import Array, InputError
from ..meters.base import Curve

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame


class Run:
    """One agent on one instance. A number that is undefined is NaN.

    Attributes:
        regret: `total_loss` minus `best_loss`. It is negative if the agent beat every fixed point.
        relative_regret: `regret` divided by `center_regret`, or NaN if the centre is optimal.
        center_regret: The regret of always playing the domain's centre. Against a reactive adversary that
            takes a run of its own, which is played when this is first read.
        chance_regret: The regret that luck alone would give the centre.
        solver_failed: 1 if the gap could not be made small beside the centre's regret, and otherwise 0.
        best_loss: The total loss of `best_point`, the best fixed point in hindsight.
        gap: An upper bound on the error of `best_loss`.
        dynamic_regret: `total_loss` minus that of the best point of each piece, to within `dynamic_gap`.
        path_length: The total distance between those best points.
        curve: The regret at selected rounds, each against the best fixed point up to then.
        dynamic_curve: The dynamic regret at selected rounds, or None.
        penalized_regret: Set under constraints, as are `violation`, `hard_violation`, their curves and `multipliers`.
        relative_penalized_regret: `penalized_regret` divided by `center_penalized_regret`. It ranks such runs.
        projected_rounds: How many actions lay outside the domain.
        seconds: The time to build the agent and play, without compiling or solving for the optimum.
        compiled: Whether the whole loop ran as machine code.
        informed: Whether the agent was given each round's curvature or gradient.
        regret_bound: The agent's own bound on its expected regret; NaN if it claims none here.
        points: With `record=True`, a row for each play, as it was played after any projection.
        losses: With `record=True`, the true loss of each play.
        observed: With `record=True`, what the agent was told after each play.
        costs: With `record=True` under constraints, each play's costs without noise.
    """

    regret: float
    total_loss: float
    best_loss: float
    best_point: Array
    gap: float
    dynamic_regret: float
    dynamic_gap: float
    path_length: float
    curve: Curve
    dynamic_curve: Curve | None
    projected_rounds: int
    seconds: float
    regret_bound: float
    points: Array | None = None
    losses: Array | None = None
    observed: Array | None = None
    costs: Array | None = None

    def __init__(
        self,
        title: str,
        problem: Problem,
        measured: dict[str, Any],
        play_center: Callable[[], dict[str, float]] | None,
        *,
        compiled: bool,
        informed: bool,
        pretrained: bool,
    ) -> None:
        self.title, self.problem, self.horizon, self.queries = title, problem, problem.horizon, problem.queries
        self.compiled, self.informed, self.pretrained = compiled, informed, pretrained
        self._measured, self._play_center = measured, play_center
        vars(self).update(measured)

    @cached_property
    def figures(self) -> dict[str, float]:
        """Every number that was measured, by name, as the store keeps them."""
        figures = {name: float(value) for name, value in self._measured.items() if isinstance(value, Real)}
        figures |= self._play_center() if self._play_center else {}
        for name in ("regret", "penalized_regret"):
            if (center := figures.get(f"center_{name}")) is not None:
                figures[f"relative_{name}"] = figures[name] / center if center > 0 else math.nan
        return figures

    def add(self, name: str, value: float | Curve) -> None:
        """Add a figure or curve."""
        self._measured[name] = vars(self)[name] = value
        if not isinstance(value, Curve):
            self.figures[name] = value

    @property
    def curves(self) -> dict[str, Curve]:
        return {name: value for name, value in self._measured.items() if isinstance(value, Curve)}

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "figures" or name not in self.figures:
            raise AttributeError(f"A run has no {name!r}.")
        return self.figures[name]

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"figures": self.figures, "_play_center": None}

    def table(self) -> DataFrame:
        """A recorded run, with a row for each play: `round` from 0, `loss`, `observed`, `x1`, …, `cost1`, …"""
        import pandas as pd

        points, losses, observed = self._record()
        frame = pd.DataFrame(points, columns=[f"x{i + 1}" for i in range(points.shape[1])])
        for number, costs in enumerate(() if self.costs is None else self.costs.T, start=1):
            frame[f"cost{number}"] = costs
        plays = pd.DataFrame({"round": frame.index // self.queries, "loss": losses, "observed": observed})
        return plays.join(frame).rename_axis("play")

    def plot(self, width: str | float = "page") -> Figure:
        """A Matplotlib figure of a recorded run: where it played early and late, its losses and its regret."""
        from .picture import draw

        return draw(self, *self._record(), width)

    def _record(self) -> tuple[Array, Array, Array]:
        if self.points is None or self.losses is None or self.observed is None:
            raise InputError("This run's plays were not kept: give play(..., record=True).")
        return self.points, self.losses, self.observed

    def __repr__(self) -> str:
        shown = ["regret", "relative_regret", "total_loss", "best_loss", "gap", "projected_rounds", "seconds"]
        shown += ["violation", "penalized_regret"] if self.problem.constraints else []
        return f"Run({', '.join(f'{name}={getattr(self, name):.6g}' for name in shown)})"
