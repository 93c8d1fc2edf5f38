"""The unimodal functions of COCO's bbob suite (Hansen et al. 2021), from the `coco-experiment` package."""

from __future__ import annotations

import functools
import math
from typing import Any

import numpy as np
from numpy.random import Generator

from .. import losses as L
from ..inputs import Array, InputError, whole_number
from .building import Built, cube, entry

UNIMODAL = (1, 2, *range(5, 15))
_HALF_WIDTH = 5.0  # of bbob's domain
_INSTANCES = 100_000  # bbob seeds a 31-bit generator with 10,000 times the instance
_MAX_DIM = 40  # bbob's largest


@functools.lru_cache(maxsize=64)
def _bbob(function: int, dim: int, instance: int) -> Any:
    try:
        import cocoex
    except ModuleNotFoundError:
        raise InputError("BCO-COCO-v0 needs the 'coco' extra. Install it with: pip install coco-experiment") from None
    return cocoex.BareProblem("bbob", function, dim, instance)


def _relative_gap(problem: tuple[int, int, int], least: float, gap: float, t: int, x: Array) -> float:
    """It takes the problem's numbers, since the problem itself cannot be pickled."""
    return float(_bbob(*problem)(_HALF_WIDTH * x) - least) / gap


@entry(
    "COCO",
    "coco",
    "f_t(x) = (g(5x) − min g)/(g(0) − min g) on the cube, for an instance g of a bbob function",
    stationary=True,
    extra="coco",
)
def coco(rng: Generator, function: int = 1, dim: int = 5, horizon: int = 3000) -> Built:
    """A unimodal function of COCO's bbob suite: 1, 2, or 5 to 14.

    Few are exactly convex and no bound on them is known, so learners that need one decline. The minimum is COCO's own.
    """
    if whole_number("function", function) not in UNIMODAL:
        raise InputError(f"function must be one of bbob's unimodal ones, 1, 2 or 5 to 14, not {function}.")
    problem = int(function), whole_number("dim", dim, 2, _MAX_DIM), int(rng.integers(1, _INSTANCES + 1))
    bbob = _bbob(*problem)
    least = float(bbob.best_value())
    loss = functools.partial(_relative_gap, problem, least, float(bbob(np.zeros(dim))) - least)
    known = L.Function(loss, horizon, minimum=0.0, minimizer=bbob.best_parameter() / _HALF_WIDTH)
    return cube(dim), known, {"bound": math.inf}
