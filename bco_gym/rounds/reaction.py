"""A reactive adversary in play: its choice is checked, kept for the optimum, and written into the table."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..inputs import Array, InputError, finite_array
from ..losses.schedules.block import Draws
from ..losses.schedules.reactive import CompiledAdversary, Reactive
from ..numerics.jit import kernel, specialise
from ..numerics.linalg import dot

_ROUNDING = 1e-12  # of the square radius


class Choices(NamedTuple):
    choice: Array
    chosen: Array  # a row a round
    fixed: NDArray[np.int64]  # how many rounds have been chosen
    rows: NDArray[np.int64]  # the first row of each place in a table where the choice is added
    radius: float


@kernel
def fix_round(choices: Choices, table: Array, column: int) -> bool:
    """Make `choice` the next round's. False, with nothing changed, if it is too long or not finite."""
    choice = choices.choice
    if not dot(choice, choice) <= choices.radius**2 * (1.0 + _ROUNDING):
        return False
    for i in range(choice.size):
        choices.chosen[choices.fixed[0], i] = choice[i]
        for place in range(choices.rows.size):
            table[choices.rows[place] + i, column] += choice[i]
    choices.fixed[0] += 1
    return True


class Reaction:
    """One `Reactive` schedule's adversary, for one run."""

    def __init__(self, schedule: Reactive, rows: list[int], draws: Draws, rng: np.random.Generator) -> None:
        self.adversary = adversary = schedule.adversary(rng)
        self.compiled = isinstance(adversary, CompiledAdversary)
        if not (self.compiled or all(callable(getattr(adversary, name, None)) for name in ("choose", "see"))):
            raise InputError(f"The adversary {self.name} needs the methods choose(self) and see(self, x).")
        draws.chosen[schedule] = chosen = np.zeros((draws.horizon, schedule.dim))
        places = np.array(rows, dtype=np.int64)
        self.choices = Choices(np.zeros(schedule.dim), chosen, np.zeros(1, np.int64), places, schedule.radius)
        self._bound: dict[Any, Any] = {}

    @property
    def name(self) -> str:
        return type(self.adversary).__name__

    def choose(self, now: int, table: Array, column: int) -> bool:
        """Fix round `now`, which is that column of the table. False if it had been fixed already."""
        choices = self.choices
        if choices.fixed[0] > now:
            return False
        if self.compiled:
            self._call(self.adversary.kernels[0], self.adversary.state, choices.choice)
        else:
            choices.choice[:] = self._checked(self.adversary.choose())
        if not self._call(fix_round, choices, table, column):
            raise self.too_long()
        return True

    def see(self, x: Array) -> None:
        if self.compiled:
            self._call(self.adversary.kernels[1], self.adversary.state, x)
        else:
            self.adversary.see(x.copy())

    def too_long(self) -> InputError:
        return InputError(
            f"The adversary {self.name} chose a value of length {np.linalg.norm(self.choices.choice):.12g} in round "
            f"{self.choices.fixed[0]}, but it must be finite and within the radius of {self.choices.radius:.12g}."
        )

    def _checked(self, value: Any) -> Array:
        shape = self.choices.choice.shape
        if type(value) is not np.ndarray or value.dtype != np.float64:
            value = finite_array(f"{self.name}.choose()", value, 0, 1)
        if value.shape != shape and (value.shape, shape) != ((), (1,)):
            raise InputError(f"{self.name}.choose() must return shape {shape}, as dim says, not {value.shape}.")
        return value  # type: ignore[no-any-return]

    def _call(self, function: Any, *arguments: Any) -> Any:
        if function not in self._bound:
            self._bound[function] = specialise(function, *arguments)
        return self._bound[function](*arguments)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_bound": {}}
