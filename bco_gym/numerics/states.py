"""A learner's state as a tree, whose branches are tuples and whose leaves are arrays and numbers.

Copies of a state are kept as one *stack*: the same tree, with a new first axis on every leaf.
"""

from collections.abc import Iterator, Sequence
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from ..compiler.intrinsics import compiles_to, restore_tree, view_tree

S = TypeVar("S")

_STREAM = np.dtype(np.uint64)


def leaves(state: Any) -> Iterator[Any]:
    if isinstance(state, tuple):
        for branch in state:
            yield from leaves(branch)
    elif state is not None:
        yield state


def is_plain(state: Any) -> bool:
    """Whether every leaf is a number or a contiguous array, as `stack` and `restore` need."""
    return all(
        leaf.flags.forc if isinstance(leaf, np.ndarray) else isinstance(leaf, int | float | np.number | np.bool_)
        for leaf in leaves(state)
    )


def with_rows(array: NDArray[Any], rows: int, filler: float = 0) -> NDArray[Any]:
    """A copy of a leaf, lengthened with `filler` to at least this many rows."""
    return np.concatenate([array, np.full((max(rows - len(array), 0), *array.shape[1:]), filler, array.dtype)])


def copied(state: S) -> S:
    """As `deepcopy` would give if no array stood in two places, without its bookkeeping."""
    if isinstance(state, tuple):
        return cast("S", _like(state, [*map(copied, state)]))
    return cast("S", state.copy("K")) if isinstance(state, np.ndarray) else state


def layout(state: Any) -> list[Any]:
    """What states must have in common to be stacked."""
    return [(np.shape(leaf), np.asarray(leaf).dtype) for leaf in leaves(state)]


def stack(states: Sequence[Any], stacked: dict[Any, Any] | None = None) -> Any:
    """The stack of states with one layout. An array that they hold in two places is stacked once."""
    first, stacked = states[0], {} if stacked is None else stacked
    if first is None:
        return None
    if isinstance(first, tuple):
        return _like(first, [stack(branches, stacked) for branches in zip(*states)])
    if not isinstance(first, np.ndarray):
        return np.array(states)
    place = first.ctypes.data, first.shape, first.strides, first.dtype
    if place not in stacked:
        stacked[place] = np.stack(states, out=np.empty((len(states), *first.shape), first.dtype)).view(type(first))
    return stacked[place]


def view(states: Any, index: int) -> Any:
    """One state of a stack, which shares its arrays. Kernels can call it."""
    if isinstance(states, tuple):
        return _like(states, [view(branch, index) for branch in states])
    return None if states is None else states[index]


def restore(state: Any, saved: Any) -> None:
    """Overwrite `state` with a deep copy made earlier, but let its random streams run on. Kernels can call it."""
    for leaf, old in zip(leaves(state), leaves(saved)):
        if isinstance(leaf, np.ndarray) and leaf.flags.writeable and leaf.dtype != _STREAM:
            leaf[...] = old


def _like(branch: tuple[Any, ...], items: list[Any]) -> tuple[Any, ...]:
    return getattr(type(branch), "_make", tuple)(items)


compiles_to(view, lambda states, index: view_tree(states, index))
compiles_to(restore, lambda state, saved: restore_tree(state, saved))
