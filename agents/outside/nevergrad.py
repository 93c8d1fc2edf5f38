"""Any of nevergrad's optimisers, through its ask and tell."""

import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, ClassVar

import numpy as np

from bco_gym.agent import Problem
from bco_gym.compiled_agent import checked_loss
from bco_gym.inputs import Array, positive, unknown, whole_number

from .action_map import ActionMap
from .global_random import NUMPY, PYTHON, GlobalStream, PrivateStreams

with PrivateStreams(np.random.default_rng(0), NUMPY, PYTHON):  # importing it draws from them
    import nevergrad as ng
    from nevergrad.optimization import metamodel

# Its surrogate models call float() on an array of one number, which NumPy refuses from 2.4 on.
metamodel.float = lambda value: float(np.asarray(value).item())

_BUDGET_IF_UNKNOWN = 10_000
_ORDINARY_LOSSES = 0.1, 1e9  # nevergrad clips large losses and has absolute tolerances, so other sizes are rescaled
_LONGEST_STEP = 20  # of SPSA, in multiples of `step`


class Nevergrad:
    """Any nevergrad optimiser by name, as in nevergrad(optimizer='TwoPointsDE').

    Args:
        optimizer: A name in `nevergrad.optimizers.registry`, or a configured optimiser.
        sigma: The first step size, where the domain reaches to ±1.
        noisy: Tell the optimiser that a point's loss varies from one play to the next.
    """

    # Swapping these is slow, so a subclass whose optimiser never draws from them names none.
    _global_streams: ClassVar[tuple[GlobalStream, ...]] = (NUMPY, PYTHON)
    # In one dimension nevergrad's CMA wants another library, from then on in every dimension. So it gets a spare one.
    _least_dim: ClassVar[int] = 2

    def __init__(
        self,
        problem: Problem,
        rng: np.random.Generator,
        optimizer: Any = "NGOpt",
        sigma: float = 0.4,
        noisy: bool = True,
    ) -> None:
        if isinstance(optimizer, str):
            if optimizer not in ng.optimizers.registry:
                raise unknown("nevergrad optimizer", optimizer, ng.optimizers.registry)
            optimizer = ng.optimizers.registry[optimizer]
        self._map = ActionMap(problem.domain)
        self._plays, self._mean_loss, self._squared_deviations = 0, 0.0, 0.0
        self._unit = _unit_for(problem.bound)
        self._streams = PrivateStreams(rng, *self._global_streams)

        space = ng.p.Array(shape=(max(self._map.dim, self._least_dim),)).set_mutation(sigma=positive("sigma", sigma))
        space.random_state = np.random.RandomState(rng.integers(2**32))
        space.function.deterministic = not noisy
        self._budget = problem.horizon * problem.queries if problem.horizon else None
        with self._isolated():
            self._optimizer = optimizer(space, budget=self._budget or _BUDGET_IF_UNKNOWN)
            self._move()

    def act(self) -> Array:
        return self._point.copy()

    def observe(self, loss: float) -> None:
        loss = checked_loss(loss)
        self._unit = self._unit or _unit_for(abs(loss))
        loss /= self._unit or 1.0
        self._plays += 1
        deviation = loss - self._mean_loss
        self._mean_loss += deviation / self._plays
        self._squared_deviations += deviation * (loss - self._mean_loss)
        excess = float(self._map.excess(self._action, self._point))
        # Some optimisers work in a thread between tell and ask, so both are isolated together.
        with self._isolated():
            self._optimizer.tell(self._candidate, loss + self._loss_spread() * excess)
            if self._plays != self._budget:
                self._move()

    def close(self) -> None:
        """Let go of the optimiser, which stops any thread it has."""
        self._optimizer = None

    def _loss_spread(self) -> float:
        return math.sqrt(self._squared_deviations / self._plays) or 1.0

    def _move(self) -> None:
        self._action = self._ask()[: self._map.dim]
        self._point = self._map.point(self._action)

    def _ask(self) -> Array:
        self._candidate = self._optimizer.ask()
        return np.asarray(self._candidate.value)

    @contextmanager
    def _isolated(self) -> Iterator[None]:
        """Keep the caller's random state, and its terminal, from the libraries that nevergrad wraps."""
        with self._streams, warnings.catch_warnings(action="ignore"):
            yield


class TBPSA(Nevergrad):
    """nevergrad's TBPSA: an evolution strategy whose population grows when noise hides its progress.

    Args:
        parents: The first and least number of parents, a quarter of the population. None takes the dimension.
        sigma: The first step size, where the domain reaches to ±1.
    """

    search_space: ClassVar = {"parents": (2, 100), "sigma": (0.03, 1.5)}
    _global_streams, _least_dim = (), 1

    def __init__(
        self, problem: Problem, rng: np.random.Generator, parents: int | None = None, sigma: float = 0.4
    ) -> None:
        parents = None if parents is None else whole_number("parents", parents)
        optimizer = ng.families.ParametrizedTBPSA(naive=False, initial_popsize=parents)
        super().__init__(problem, rng, optimizer, sigma)


class SPSA(Nevergrad):
    """nevergrad's SPSA: gradient descent on the difference between two successive plays.

    nevergrad fixes the gain at 1e-5, at which nothing moves, and its source says to scale it to the problem.
    Here it is divided by the spread of the losses seen so far.

    Args:
        step: The first step's length, where the domain reaches to ±1, if the two plays differ by that spread.
        radius: The first perturbation's length.
    """

    search_space: ClassVar = {"step": (0.003, 1.0), "radius": (0.03, 1.0)}
    _global_streams, _least_dim = (), 1

    def __init__(self, problem: Problem, rng: np.random.Generator, step: float = 0.05, radius: float = 0.4) -> None:
        def configured(space: Any, budget: int) -> Any:
            spsa = ng.optimizers.SPSA(space, budget=budget)
            spsa.c = positive("radius", radius) / math.sqrt(spsa.dimension)
            self._gain = 2 * spsa.c * positive("step", step) * (1 + spsa.A) ** 0.602 / math.sqrt(spsa.dimension)
            return spsa

        super().__init__(problem, rng, configured, sigma=1.0)

    def _ask(self) -> Array:
        if self._squared_deviations:
            # The first play's penalty is set before any spread is known, and can dwarf it.
            difference = abs(float(self._optimizer.yp) - float(self._optimizer.ym))
            self._optimizer.a = self._gain / max(self._loss_spread(), difference / _LONGEST_STEP)
        return super()._ask()


class NGOpt(Nevergrad):
    """nevergrad's NGOpt, which chooses an optimiser from the dimension and the horizon."""

    def __init__(self, problem: Problem, rng: np.random.Generator, sigma: float = 0.4, noisy: bool = True) -> None:
        super().__init__(problem, rng, _chosen_by_ngopt, sigma, noisy)


def _unit_for(size: float) -> float | None:
    """What to divide losses of this size by. None if the size says nothing."""
    least, most = _ORDINARY_LOSSES
    return 1.0 if least <= size <= most else size if 0 < size < math.inf else None


def _chosen_by_ngopt(space: Any, budget: int) -> Any:
    """NGOpt itself only passes each call on to its choice, and keeps a costly second archive."""
    return ng.optimizers.NGOpt(space, budget=budget).optim
