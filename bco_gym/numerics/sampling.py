"""Random numbers for kernels, from SplitMix64: a counter passed through a mixing function.

A learner's *stream* is that counter, so it pickles with the learner and costs nothing to pass in. The
adversary indexes the same generator by round, which no NumPy release can change.
"""

import math

import numpy as np
from numpy.typing import NDArray

from ..inputs import Array, InputError
from .jit import kernel, large_kernel
from .linalg import norm, set_scaled

Stream = NDArray[np.uint64]

INCREMENT = np.uint64(0x9E3779B97F4A7C15)
_TAIL = 3.6541528853610088  # where the base of a 256-layer ziggurat ends (Marsaglia and Tsang, 2000)


def new_stream(rng: np.random.Generator) -> Stream:
    if not isinstance(rng, np.random.Generator):
        raise InputError(f"rng must be a generator such as np.random.default_rng(0), not {rng!r}.")
    return rng.integers(2**64, size=1, dtype=np.uint64)


def _ziggurat_edges() -> Array:
    """The half-widths of 256 layers of equal area under exp(−x²/2), from the base up."""
    height = math.exp(-0.5 * _TAIL**2)
    area = _TAIL * height + math.sqrt(math.pi / 2) * math.erfc(_TAIL / math.sqrt(2))
    edges = [area / height, _TAIL]
    while len(edges) < 256:
        height += area / edges[-1]
        edges.append(math.sqrt(-2 * math.log(height)))
    return np.array([*edges, 0.0])


_EDGES = _ziggurat_edges()
_HEIGHTS = np.exp(-0.5 * _EDGES**2)


@kernel
def _mix(bits: np.uint64) -> np.uint64:
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@kernel
def _centred(bits: np.uint64) -> float:
    """The top 53 bits as a number in [−1, 1)."""
    return float(np.int64(bits) >> 11) * 2.0**-52


@kernel
def _next_bits(stream: Stream) -> np.uint64:
    stream[0] += INCREMENT
    return _mix(stream[0])


@kernel
def uniform(stream: Stream) -> float:
    """Uniform on [0, 1)."""
    return 0.5 + 0.5 * _centred(_next_bits(stream))


@kernel
def normal(stream: Stream) -> float:
    bits = _next_bits(stream)
    layer = np.int64(bits) & 255
    x: float = _centred(bits) * _EDGES[layer]
    return x if abs(x) < _EDGES[layer + 1] else _normal_near_edge(stream, x, layer)


@large_kernel
def _normal_near_edge(stream: Stream, x: float, layer: np.int64) -> float:
    while abs(x) >= _EDGES[layer + 1]:
        while layer == 0:
            excess = -math.log1p(-uniform(stream)) / _TAIL
            if excess * excess < -2.0 * math.log1p(-uniform(stream)):
                return math.copysign(_TAIL + excess, x)
        if _HEIGHTS[layer] + uniform(stream) * (_HEIGHTS[layer + 1] - _HEIGHTS[layer]) < math.exp(-0.5 * x * x):
            break
        bits = _next_bits(stream)
        layer = np.int64(bits) & 255
        x = _centred(bits) * _EDGES[layer]
    return x


@kernel
def sample_normal(out: Array, stream: Stream) -> None:
    for i in range(out.size):
        out[i] = normal(stream)


@kernel
def sample_sphere(out: Array, stream: Stream) -> None:
    sample_normal(out, stream)
    set_scaled(out, 1.0 / norm(out), out)


@kernel
def sample_index(weights: Array, weight_total: float, stream: Stream) -> int:
    """An index drawn in proportion to `weights`; rounding never picks one of weight zero."""
    remaining, chosen = uniform(stream) * weight_total, 0
    for i in range(weights.size):
        if weights[i] > 0.0:
            chosen = i
            remaining -= weights[i]
            if remaining < 0.0:
                break
    return chosen


@kernel  # compiler/pipeline.py vectorises it, and knows it by this name
def fill_from_counters(out: Array, counters: Stream, channel: int, scale: float) -> None:
    """Row i of `out` becomes uniform on [−scale, scale), a pure function of the counter and channel + i."""
    for i in range(out.shape[0]):
        shift = (np.uint64(channel + i) << np.uint64(31)) * INCREMENT  # rounds take the low 31 bits
        row = out[i]
        for j in range(counters.size):
            row[j] = scale * _centred(_mix(counters[j] + shift))
