"""Regret against the best fixed point and against the best point of each piece, and how far constraints were broken."""

import math
from typing import Any

import numpy as np

from ..inputs import Array
from ..losses.hindsight import Hindsight
from ..losses.multipliers import violation_cost
from ..rounds.drawn import DrawnLosses
from ..rules import Rules
from .base import Curve, Meter, Plays

VIOLATION_FIGURES = ("violation", "hard_violation", "penalized_regret")
CENTER_FIGURES = {
    "center_regret": "regret",
    "center_dynamic_regret": "dynamic_regret",
    "center_penalized_regret": "penalized_regret",
    "chance_regret": "chance_regret",
}


def _violation_figures(regret: Any, totals: Array, multipliers: Array) -> dict[str, Any]:
    """`totals` has the sum of each constraint's costs, and then that of their positive parts. Columns give curves."""
    costs, excess = np.split(totals, 2)
    return {
        "violation": np.maximum(costs, 0).sum(axis=0),
        "hard_violation": excess.sum(axis=0),
        "penalized_regret": regret + violation_cost(costs, multipliers),
    }


def outcome(totals: list[float], hindsight: Hindsight) -> dict[str, Any]:
    """What the last step's `info` holds. Dynamic regret and violations are there only where they are defined."""
    total, best = totals[0], float(hindsight.best_losses[-1])
    figures = {
        "regret": total - best,
        "total_loss": total,
        "best_loss": best,
        "best_point": hindsight.best_point.copy(),
        "gap": hindsight.gap,
    }
    if (dynamic := hindsight.dynamic) is not None:
        figures["dynamic_regret"] = total - float(dynamic.best_losses[-1])
        figures |= {"dynamic_gap": dynamic.gap, "path_length": dynamic.path_length}
    if hindsight.multipliers.size:
        violations = _violation_figures(total - best, np.array(totals[1:]), hindsight.multipliers)
        figures |= {name: float(value) for name, value in violations.items()}
        figures["multipliers"] = hindsight.multipliers.copy()
    return figures


class Regret(Meter):
    """The `outcome` and, if the run has a curve, the curves and the centre's figures."""

    def __init__(self, drawn: DrawnLosses, rules: Rules) -> None:
        super().__init__(drawn, rules)
        self._sums = np.zeros(1 + 2 * len(drawn.sequence.constraints))
        self._running = np.zeros((self._sums.size, len(drawn.curve_rounds)))

    def read(self, plays: Plays) -> None:
        summands, ends = plays.summands(), (self.drawn.curve_rounds - plays.first_round) * self.rules.queries
        inner = (ends > 0) & (ends < len(plays.losses))
        if inner.any():
            stretches = np.add.reduceat(summands, np.append(0, ends[inner]), axis=1)[:, :-1]
            self._running[:, inner] = self._sums[:, None] + stretches.cumsum(axis=1)
        self._sums += summands.sum(axis=1)
        self._running[:, ends == len(plays.losses)] = self._sums[:, None]

    def results(self) -> dict[str, Any]:
        hindsight, totals = self.drawn.hindsight, self._running / self.rules.queries  # a round is its plays' mean
        results = outcome(totals[:, -1].tolist(), hindsight)
        if self.drawn.curve_points == 1:
            return results
        results = dict.fromkeys(["dynamic_regret", "dynamic_gap", "path_length"], math.nan) | results
        for name, best in (("curve", hindsight), ("dynamic_curve", hindsight.dynamic)):
            results[name] = best and Curve(hindsight.rounds.copy(), totals[0] - best.best_losses)
        if constrained := hindsight.multipliers.size:
            curves = _violation_figures(totals[0] - hindsight.best_losses, totals[1:], hindsight.multipliers).values()
            for name, values in zip(("violation_curve", "hard_violation_curve", "penalized_curve"), curves):
                results[name] = Curve(hindsight.rounds.copy(), values)
        results |= {"chance_regret": hindsight.chance_regret, "solver_failed": float(hindsight.solver_failed)}
        if advised := self.drawn.sequence.losses.advised_horizon:
            results["advised_horizon"] = float(advised)
        if self.drawn.sequence.joint.reactives:  # which would have chosen other losses for the centre
            results["reactive"] = 1.0
        else:
            results["center_regret"] = hindsight.center_regret
            results["center_dynamic_regret"] = hindsight.dynamic.center_regret if hindsight.dynamic else math.nan
            if constrained:
                breach = float(violation_cost(hindsight.center_costs, hindsight.multipliers))
                results["center_penalized_regret"] = hindsight.center_regret + breach
        return results
