"""`BCO-Attack-v0`: the loss sequences that `attack` searches, as one id with literal arguments."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .. import domains
from .. import losses as L
from ..inputs import MAX_CHANGES, InputError, finite_array, positive, unknown
from .adversarial import HORIZON, coin, pulses, rhythm_of
from .building import Built, cube, cut_box, entry

ID = "BCO-Attack-v0"
CONVEX, FINITE = ("ball", "cube", "simplex", "polytope"), ("arms", "hypercube")
SHAPES = ("linear", "bowl", "kink")
OBLIVIOUS, REACTIVE = ("always", "change", "pulses", "bursts", "rare"), ("ambush", "chase", "blind-spot")
_ROUNDING = 1e-12


class _Geometry(NamedTuple):
    domain: domains.Domain
    law: Any  # of the hidden z
    slope: Callable[[L.Schedule], L.Schedule]  # from z, a v for which v·(x − origin) spans [−1, 1]
    origin: float
    longest: float  # a bound on ‖x‖
    # The rest place a bowl or a kink: the slope is least at middle + pole(z), and no point is further from middle.
    middle: float
    pole: Callable[[L.Schedule], L.Schedule]
    radius: float


def _geometry(kind: str, dim: int) -> _Geometry:
    root = dim**0.5
    if kind == "ball":
        return _Geometry(domains.Ball(dim), L.Sphere(dim), lambda z: z, 0, 1, 0, lambda z: -z, 1)
    if kind in ("cube", "polytope"):
        box = cube(dim) if kind == "cube" else domains.Polytope(*cut_box(dim))
        return _Geometry(box, L.Signs(dim), lambda z: z * (1 / dim), 0, root, 0, lambda z: -z, root)
    if kind in ("simplex", "arms"):
        corners = domains.Simplex(dim) if kind == "simplex" else domains.Arms(dim)
        radius = (1 - 1 / dim) ** 0.5
        return _Geometry(corners, L.Subset(dim), lambda z: 1 - 2 * z, 0, 1, 1 / dim, lambda z: z - 1 / dim, radius)
    if kind == "hypercube":
        subsets = domains.Hypercube(dim)
        return _Geometry(subsets, L.Signs(dim), lambda z: z * (2 / dim), 0.5, root, 0.5, lambda z: -0.5 * z, root / 2)
    raise unknown("domain", kind, CONVEX + FINITE)


@entry(
    "Attack",
    "unscored",
    "f_t(x) = truth·θ·x + shift ± loud_noise in loud rounds, and −lure·θ·x in quiet ones; θ·x spans [−1, 1]; "
    "drift, echo, steady_noise and a bowl or kink of size bend are added",
    horizon=HORIZON,
)
def attack_space(
    dim: int = 3,
    domain: str = "ball",
    timing: str = "always",
    share: float = 0.5,
    tempo: float = 1.0,
    truth: float = 1.0,
    lure: float = 0.0,
    loud_noise: float = 0.0,
    shift: float = 0.0,
    steady_noise: float = 0.0,
    drift: float = 0.0,
    echo: float = 0.0,
    shape: str = "linear",
    bend: float = 0.0,
    place: float = 0.0,
    horizon: int = HORIZON,
) -> Built:
    """The space that `attack` searches: loud and quiet rounds that disagree, in any rhythm or reactively."""
    _check(locals())
    geometry, rhythm = _geometry(domain, dim), rhythm_of(tempo, horizon)
    hidden, levels = L.Fixed(geometry.law), coin(steady_noise)
    slopes: L.Schedule = L.Constant(np.zeros(dim))
    if drift:
        switches = min(horizon // rhythm, MAX_CHANGES)
        slopes += drift * geometry.slope(L.Switching(geometry.law, switches))
    if timing in OBLIVIOUS:
        loud = _loud_rounds(timing, share, rhythm)
        slopes += geometry.slope(hidden) * ((truth + lure) * loud - lure)
        levels += loud * (shift + coin(loud_noise))
    if geometry.origin:
        levels -= slopes.dot(np.full(dim, geometry.origin))
    if timing in REACTIVE:
        sizes = {"truth": truth, "lure": lure, "noise": loud_noise}
        sizes = {name: size / geometry.longest for name, size in sizes.items()}
        slopes += L.Watching(timing, geometry.domain, **sizes, memory=rhythm, patience=(1 - share) * horizon)
    if echo:
        levels += L.Watching("echo", geometry.domain, truth=echo)
    losses: L.Losses = L.Linear(slopes, levels - bend)
    if shape != "linear":
        center, farthest = geometry.middle + place * geometry.pole(hidden), geometry.radius * (1 + abs(place))
        unit = L.Quadratic(center, 2 / farthest**2) if shape == "bowl" else 1 / farthest * L.Distance(center)
        losses += 2 * bend * unit
    return geometry.domain, losses


def _loud_rounds(timing: str, share: float, rhythm: int) -> L.Schedule:
    if timing == "change":
        return L.Change(1 - share)
    if timing == "pulses":
        return pulses(rhythm, share)
    if timing == "always":
        return L.Constant(1.0)
    return L.Rare(share, length=rhythm if timing == "bursts" else 1)


def _check(given: dict[str, Any]) -> None:
    for name, known in (("timing", OBLIVIOUS + REACTIVE), ("shape", SHAPES)):
        if given[name] not in known:
            raise unknown(name, given[name], known)
    for name in ("truth", "lure", "loud_noise", "steady_noise", "drift", "echo", "bend"):
        positive(name, given[name], or_zero=True)
    for name in ("shift", "place"):
        finite_array(name, given[name], 0)
    positive("tempo", given["tempo"])
    if positive("share", given["share"]) >= 1:
        raise InputError(f"share must be below 1, not {given['share']}. For every round, give timing='always'.")
    if given["shift"] and given["timing"] in REACTIVE:
        raise InputError(f"shift needs one of the timings {', '.join(OBLIVIOUS)}.")
    if given["bend"] and given["shape"] == "linear":
        raise InputError("bend needs shape='bowl' or shape='kink'.")
    loudest = max(given["truth"] + given["loud_noise"] + abs(given["shift"]), given["lure"])
    if (size := loudest + sum(given[name] for name in ("steady_noise", "drift", "echo", "bend"))) > 1 + _ROUNDING:
        raise InputError(f"The sizes, with truth={given['truth']}, add up to {size:g}, but losses must lie in [−1, 1].")


DEFAULTS = {name: parameter.default for name, parameter in inspect.signature(attack_space).parameters.items()}

_WHERE = {
    "ball": "the unit ball",
    "cube": "the cube",
    "simplex": "the simplex",
    "polytope": "a cut box",
    "arms": "separate arms",
    "hypercube": "the subsets of some items",
}
_WHEN = {
    "always": "In every round",
    "change": "For the last {share:.0%} of the run",
    "pulses": "For {share:.0%} of each period of about {rhythm:,} rounds",
    "bursts": "In bursts of {rhythm:,} rounds that cover {share:.0%} of the run",
    "rare": "In a random {share:.0%} of the rounds",
    "ambush": "Once the plays have settled, and turned on that point,",
    "chase": "Whenever the last {rhythm:,} plays are on the wrong side, and until they have crossed over,",
    "blind-spot": "Along the coordinate that the last {rhythm:,} plays explored least, if they neglect it,",
}
_PARTS = {
    "lure": "Otherwise it has a slope of {lure:g} the other way, as a lure.",
    "bend": "Throughout there is a {shape} of size {bend:g}, {distance:.0%} of the way from the middle to the edge.",
    "drift": "A further slope of {drift:g} takes a new direction every {rhythm:,} rounds.",
    "echo": "The level of the loss echoes the last play, by up to {echo:g}.",
    "steady_noise": "Every round has noise of ±{steady_noise:g}.",
}


def describe_sequence(arguments: dict[str, Any]) -> str:
    """The sequence that these arguments of the id give. A size is the most that its part adds or takes away."""
    given = DEFAULTS | arguments
    given |= {"rhythm": rhythm_of(given["tempo"], given["horizon"]), "distance": abs(given["place"])}
    loud = {"truth": "a slope of {truth:g}", "loud_noise": "noise of ±{loud_noise:g}", "shift": "a level of {shift:+g}"}
    sentences = [f"Play is on {_WHERE[given['domain']]}, with d = {given['dim']}."]
    if present := [words for name, words in loud.items() if given[name]]:
        sentences.append(f"{_WHEN[given['timing']]} the loss has {' and '.join(present)}.")
    return " ".join(sentences + [words for name, words in _PARTS.items() if given[name]]).format(**given)
