"""What a meter is, and what it reads."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..inputs import Array
from ..rounds.drawn import DrawnLosses
from ..rounds.round import CHARGED, COSTS, OBSERVED
from ..rules import Rules


class Plays(NamedTuple):
    """A block of the ledger, with a row for each play. `points` has no columns unless some meter wants them."""

    first_round: int
    points: Array
    losses: Array
    observed: Array
    costs: Array  # a column for each constraint, without noise

    @classmethod
    def in_ledger(cls, ledger: Array, first_round: int, constraints: int) -> "Plays":
        """The ledger's rows may have a further axis, by copy, after that of the plays."""
        plays = ledger.transpose(*range(1, ledger.ndim), 0)
        costs, points = plays[..., COSTS : COSTS + constraints], plays[..., COSTS + constraints :]
        return cls(first_round, points, ledger[CHARGED], ledger[OBSERVED], costs)

    def recorded(self) -> dict[str, Array]:
        """The columns that `record=True` keeps."""
        return {name: column for name, column in zip(self._fields[1:], self[1:]) if np.size(column)}

    def summands(self) -> Array:
        """What a run is scored by, as rows with the plays last: its losses, its costs, and their positive parts."""
        losses, costs = self.losses.T[None], self.costs.T
        return np.concatenate([losses, costs, np.maximum(costs, 0)]) if costs.size else losses


class Curve(NamedTuple):
    """The regret after each number of `rounds`."""

    rounds: NDArray[np.int64]
    regret: Array


class Meter(ABC):
    """Built for each run."""

    wants_points: ClassVar[bool] = False

    def __init__(self, drawn: DrawnLosses, rules: Rules) -> None:
        self.drawn, self.rules = drawn, rules

    @abstractmethod
    def read(self, plays: Plays) -> None:
        """Take the next block. Its arrays are then used again, so copy what is to be kept."""

    @abstractmethod
    def results(self) -> dict[str, Any]:
        """Each becomes an attribute of the `Run`. Numbers and `Curve`s are stored too."""


class Recorder(Meter):
    """Every play of a run: as played, as charged and as told."""

    wants_points = True

    def read(self, plays: Plays) -> None:
        first, count = plays.first_round * self.rules.queries, self.drawn.sequence.horizon * self.rules.queries
        if not first:
            self._columns = {name: np.empty((count, *part.shape[1:])) for name, part in plays.recorded().items()}
        for name, part in plays.recorded().items():
            self._columns[name][first : first + len(part)] = part

    def results(self) -> dict[str, Any]:
        return self._columns
