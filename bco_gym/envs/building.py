"""What the built-in environments are made from. Nothing here loads numba until an id is built."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .. import domains
from .. import losses as L
from ..inputs import Array
from .registration import Entry, enter

Built = tuple[Any, ...]
Builder = Callable[..., Built]


def entry(name: str, track: str, formula: str, *, version: int = 0, **facts: Any) -> Callable[[Builder], Builder]:
    """Enter a builder in the catalogue. `facts` are further fields of `Entry`."""

    def record(build: Builder) -> Builder:
        enter(Entry(f"BCO-{name}-v{version}", build, track, formula=formula, **facts), built_in=True)
        return build

    return record


def noise(size: float, dim: int = 1) -> L.Schedule:
    return L.Independent(L.Uniform(dim, size))


def portable(numbers: Array) -> Array:
    """Drop the last bits, in which libraries differ, so that an id has one fingerprint on every machine."""
    return np.round(numbers, 12).astype(np.float32).astype(np.float64)


def irregular(*shape: int) -> Array:
    """Fixed numbers in [−1, 1] with no pattern."""
    steps = np.arange(1, math.prod(shape) + 1).reshape(shape)
    return portable(np.sin(0.7 * steps * np.sqrt(steps) + 1))


def rotation(dim: int) -> Array:
    """A fixed orthogonal matrix that mixes all coordinates: the discrete sine transform."""
    steps = np.arange(1, dim + 1)
    return np.asarray(math.sqrt(2 / (dim + 1)) * np.sin(np.pi * np.outer(steps, steps) / (dim + 1)))


def cube(dim: int) -> domains.Box:
    return domains.Box(-np.ones(dim), 1)


def cut_box(dim: int) -> tuple[Array, Array]:
    """3·dim inequalities: an uneven box inside the cube, less `dim` oblique cuts."""
    cuts = irregular(dim, dim)
    depth = np.minimum(0.6 * np.abs(cuts).sum(axis=1), 1.2 * np.linalg.norm(cuts, axis=1))
    limits = np.append(0.89 + 0.1 * irregular(2 * dim), depth)
    return np.vstack([np.eye(dim), -np.eye(dim), cuts]), portable(limits)
