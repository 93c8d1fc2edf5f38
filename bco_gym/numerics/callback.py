"""Calls from a kernel to a Python object.

A kernel's state holds only arrays and numbers, so the object is there as a `Handle`: an array that holds its id.
Machine code passes that id to this module, which it finds by name, and so the code can be cached and suits any object.
"""

import copy
import ctypes
import weakref
from typing import Any, ClassVar, Protocol

import numpy as np
from numpy.typing import NDArray

from ..compiler.intrinsics import compiles_to, python_caller
from ..inputs import Array


class Callee(Protocol):
    def _answer(self, request: int, x: Array) -> None:
        """Overwrite `x`, which is valid only during the call."""


class Handle(np.ndarray):
    """A matrix of the ids of objects, which it keeps alive. Its pickles and deep copies take the objects along."""

    known: ClassVar[weakref.WeakValueDictionary[int, Callee]] = weakref.WeakValueDictionary()
    _kept: Any

    def __array_finalize__(self, source: Any) -> None:
        self._kept = getattr(source, "_kept", None) or self._callees()  # a stack of handles begins as a plain array

    def _callees(self) -> list[Callee]:
        return [self.known[number] for number in np.asarray(self).ravel().tolist()]

    def __reduce__(self) -> tuple[Any, ...]:
        return new_handle, (self._callees(), self.shape)

    def __deepcopy__(self, memo: Any) -> Any:
        return new_handle([copy.deepcopy(callee, memo) for callee in self._callees()], self.shape)


def new_handle(callees: list[Callee], shape: tuple[int, ...] = (1, 1)) -> Handle:
    Handle.known.update({id(callee): callee for callee in callees})
    return np.array([id(callee) for callee in callees], dtype=np.int64).reshape(shape).view(Handle)


def call_back(handle: NDArray[np.int64], request: int, x: Array) -> None:
    """Have the handle's object overwrite the contiguous vector `x`. Kernels can call it, and pass on what it raises."""
    Handle.known[int(handle[0, 0])]._answer(request, x)


def _receive(number: int, request: int, address: int, size: int) -> int:
    memory: Any = (ctypes.c_double * size).from_address(address)
    Handle.known[number]._answer(request, np.frombuffer(memory))
    return 0


_send = python_caller(_receive)


def _compiled_call_back(handle: NDArray[np.int64], request: int, x: Array) -> None:
    assert x.size < 2 or x.strides[0] == x.itemsize
    _send(handle[0, 0], request, np.int64(x.ctypes.data), x.size)


compiles_to(call_back, _compiled_call_back)
