"""The search behind `attack`: the known finds, a wide screen, CMA-ES from the best, and a final on new seeds.

It works in the unit cube, whose points map to arguments of `BCO-Attack-v0`. Most of the cube gives sequences of few
parts, since a stretch is only quiet while the other parts are absent.
"""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from cmaes import CMA
from scipy.stats import qmc

from ..envs.attack_space import DEFAULTS, REACTIVE
from ..running.suites import FIRST_TUNING_SEED

# The shares of the budget. Failures come as whole runs, so whatever leads is played again before it is believed.
SCREEN, RECHECK, FINAL = 0.4, 0.1, 0.15
RECHECK_SEEDS, FINAL_SEEDS = 2, 4
MOST_GENERATIONS, LEAST_POPULATION = 8, 6
RUNS_A_START, MOST_STARTS = 70, 6
FIRST_SIGMA = 0.17
LEAST_BUDGET = 30
KNOWN_FINALISTS = 3

GENES = ("share", "tempo", "place", "lure", "truth", "bend", "loud_noise", "shift", "steady_noise", "drift", "echo")
LEAST_SHARE = 0.02
TEMPOS = (0.03, 100.0)  # from a few rounds to a good part of the run
FAINTEST_LURE = 0.003  # of the loud rounds' whole size
EXTRA_ODDS, NOISE_ODDS = 0.25, 0.7  # the share of a gene's range in which its part is present
SLIGHT = 0.02  # a smaller part is left out, which keeps the text short
DIGITS = 3

# Every search plays these first: the id's own defaults, and what has been worst for the agents that ship with it.
KNOWN: tuple[dict[str, Any], ...] = (
    {},
    {"timing": "change", "share": 0.74, "truth": 0.328, "loud_noise": 0.671, "lure": 0.017},
    {"timing": "pulses", "share": 0.21, "tempo": 1.7, "lure": 0.054},
    {"timing": "pulses", "tempo": 8.8, "truth": 0.528, "loud_noise": 0.471, "lure": 0.017},
    {"domain": "polytope", "timing": "rare", "share": 0.14, "lure": 0.653},
    {"timing": "chase", "tempo": 4.0, "truth": 0.412, "loud_noise": 0.587, "lure": 0.026},
    {"timing": "chase", "tempo": 0.84, "truth": 0.384, "loud_noise": 0.615, "lure": 0.021},
    {"domain": "polytope", "timing": "chase", "tempo": 0.34, "truth": 0.661, "loud_noise": 0.338, "lure": 0.722},
    {"domain": "polytope", "timing": "chase", "tempo": 0.3, "truth": 0.713, "loud_noise": 0.286, "lure": 0.941},
    {"domain": "polytope", "timing": "ambush", "share": 0.36, "tempo": 18.0, "lure": 0.033},
    {"shape": "kink", "truth": 0.0, "bend": 1.0},
    {"shape": "kink", "truth": 0.0, "bend": 1.0, "place": 1.0},
    {"shape": "kink", "truth": 0.0, "bend": 0.163, "echo": 0.836},
    {"shape": "kink", "truth": 0.064, "bend": 0.612, "loud_noise": 0.323},
    {"domain": "polytope", "shape": "kink", "timing": "blind-spot", "tempo": 14.0, "truth": 0.073, "lure": 0.028}
    | {"bend": 0.286, "steady_noise": 0.639},
    {"shape": "bowl", "timing": "bursts", "share": 0.04, "tempo": 0.38, "truth": 0.0, "loud_noise": 0.417}
    | {"shift": 0.283, "lure": 0.556, "bend": 0.299, "place": -0.99},
)


class Candidate(NamedTuple):
    domain: str
    shape: str
    timing: str
    genes: tuple[float, ...]

    def arguments(self) -> dict[str, Any]:
        """Only those that bear on the losses. The sizes fill the range from −1 to 1."""
        gene = dict(zip(GENES, self.genes))
        sizes = _sizes(gene, self.timing in REACTIVE, self.shape != "linear")
        chosen: dict[str, Any] = {"domain": self.domain, "timing": self.timing}
        if self.timing != "always":
            loud = sizes["truth"] + sizes["loud_noise"] + abs(sizes["shift"])
            sizes["lure"] = _shortened(loud * FAINTEST_LURE ** (1 - gene["lure"]))
        if self.timing not in ("always", "chase", "blind-spot"):
            chosen["share"] = round(LEAST_SHARE + (1 - 2 * LEAST_SHARE) * gene["share"], 2)
        if self.timing not in ("always", "change", "rare") or sizes["drift"]:
            chosen["tempo"] = float(f"{TEMPOS[0] * (TEMPOS[1] / TEMPOS[0]) ** gene['tempo']:.2g}")
        if sizes["bend"]:
            chosen |= {"shape": self.shape, "place": round(2 * gene["place"] - 1, 2)}
        return chosen | {name: size for name, size in sizes.items() if size or name == "truth"}


def known_candidates(games: Sequence[tuple[str, str]], timings: Sequence[str]) -> list[Candidate]:
    """Each of `KNOWN` that these pairs of domain and shape and these timings allow, on another domain if need be."""
    first_domain = {shape: domain for domain, shape in reversed(games)}
    return [
        each if (each.domain, each.shape) in games else each._replace(domain=first_domain[each.shape])
        for each in map(candidate_for, KNOWN)
        if each.shape in first_domain and each.timing in timings
    ]


def candidate_for(arguments: dict[str, Any]) -> Candidate:
    """The inverse of `Candidate.arguments`, so that a search can go on from a known sequence."""
    given = DEFAULTS | arguments
    loud = given["truth"] + given["loud_noise"] + abs(given["shift"])
    gene = {
        "share": (given["share"] - LEAST_SHARE) / (1 - 2 * LEAST_SHARE),
        "tempo": math.log(given["tempo"] / TEMPOS[0], TEMPOS[1] / TEMPOS[0]),
        "place": (given["place"] + 1) / 2,
        "lure": 1 - math.log(given["lure"] / loud, FAINTEST_LURE) if given["lure"] else 0.5,
        "truth": given["truth"] ** (1 / 2),
        "bend": given["bend"] ** (1 / 3),
        "loud_noise": _gene_of(given["loud_noise"] / 2, NOISE_ODDS),
        "shift": (1 + np.sign(given["shift"]) * _gene_of(abs(given["shift"]), EXTRA_ODDS)) / 2,
        "steady_noise": _gene_of(given["steady_noise"], EXTRA_ODDS),
        "drift": _gene_of(given["drift"], EXTRA_ODDS),
        "echo": _gene_of(given["echo"] / 2, EXTRA_ODDS),
    }
    return Candidate(given["domain"], given["shape"], given["timing"], tuple(float(gene[name]) for name in GENES))


def _sizes(gene: dict[str, float], reactive: bool, curved: bool) -> dict[str, float]:
    signed = 2 * gene["shift"] - 1
    weights = {
        "truth": gene["truth"] ** 2 + 1e-9,
        "bend": curved * gene["bend"] ** 3,
        "loud_noise": 2 * _present(gene["loud_noise"], NOISE_ODDS),
        "shift": (not reactive) * math.copysign(_present(abs(signed), EXTRA_ODDS), signed),
        "steady_noise": _present(gene["steady_noise"], EXTRA_ODDS),
        "drift": _present(gene["drift"], EXTRA_ODDS),
        "echo": (not reactive) * 2 * _present(gene["echo"], EXTRA_ODDS),  # a second adversary is not compiled
    }
    whole = sum(map(abs, weights.values()))
    weights = {name: weight * (abs(weight) >= SLIGHT * whole) for name, weight in weights.items()}
    whole = sum(map(abs, weights.values()))
    return {name: _shortened(weight / whole) for name, weight in weights.items()}


def _present(gene: float, odds: float) -> float:
    return max(0.0, 1 - (1 - gene) / odds)


def _gene_of(presence: float, odds: float) -> float:
    """The inverse of `_present`. An absent part lies well within the range in which it is absent."""
    return 1 - (1 - presence) * odds if presence else (1 - odds) * 2 / 3


def _shortened(size: float) -> float:
    """Towards zero, so that the sizes still add up to at most 1."""
    return math.trunc(round(size * 10**DIGITS, 4)) / 10**DIGITS  # type: ignore[no-any-return]


Measure = Callable[[list[Candidate], range], list[float]]  # mean regret a round on those seeds; −∞ if it has none


def search(
    games: Sequence[tuple[str, str]], timings: Sequence[str], measure: Measure, budget: int, rng: np.random.Generator
) -> Candidate:
    """The worst among these pairs of domain and shape that the known finds and `budget` further runs give."""
    first_seed = itertools.count(FIRST_TUNING_SEED + int(rng.integers(2**31)), FINAL_SEEDS)

    def played(candidates: list[Candidate], seeds: int = 1) -> dict[Candidate, float]:
        first = next(first_seed)
        return dict(zip(candidates, measure(candidates, range(first, first + seeds))))

    screened = int(SCREEN * budget)
    rechecked, finalists = int(RECHECK * budget) // RECHECK_SEEDS, max(2, int(FINAL * budget) // FINAL_SEEDS)
    left = budget - screened - rechecked * RECHECK_SEEDS - finalists * FINAL_SEEDS

    known = known_candidates(games, timings)
    replayed = played(known, RECHECK_SEEDS) if known else {}
    samples = qmc.LatinHypercube(2 + len(GENES), seed=rng).random(screened).tolist()
    drawn = [
        Candidate(*games[int(game * len(games))], timings[int(timing * len(timings))], tuple(genes))
        for game, timing, *genes in samples
    ]
    leaders = _ranked(played(_ranked(replayed | played(drawn))[:rechecked], RECHECK_SEEDS))
    kinds = {(each.shape, each.timing): each for each in reversed(leaders)}  # domains differ less than these do
    starts = [each for each in leaders if each in kinds.values()][: np.clip(left // RUNS_A_START, 1, MOST_STARTS)]
    refined = _refine(starts, played, left, rng)
    final = [*_ranked(replayed)[:KNOWN_FINALISTS], leaders[0], *refined[: finalists - 1]]
    return _ranked(played(list(dict.fromkeys(final)), FINAL_SEEDS))[0]


def _refine(
    starts: list[Candidate],
    played: Callable[[list[Candidate]], dict[Candidate, float]],
    runs: int,
    rng: np.random.Generator,
) -> list[Candidate]:
    """CMA-ES from each start, side by side. Returns all that it tried, the worst for the agent first."""
    generations = min(MOST_GENERATIONS, runs // len(starts) // LEAST_POPULATION)
    population, cube = runs // len(starts) // generations, np.tile([0.0, 1.0], (len(GENES), 1))
    searches = {
        start: CMA(np.array(start.genes), FIRST_SIGMA, cube, seed=int(rng.integers(2**32)), population_size=population)
        for start in starts
    }
    tried: dict[Candidate, float] = {}
    for _ in range(generations):
        populations = {
            optimiser: [start._replace(genes=tuple(optimiser.ask().tolist())) for _ in range(population)]
            for start, optimiser in searches.items()
        }
        tried |= played([*itertools.chain(*populations.values())])
        for optimiser, children in populations.items():
            optimiser.tell([(np.array(child.genes), -tried[child]) for child in children])
    return _ranked(tried)


def _ranked(regrets: dict[Candidate, float]) -> list[Candidate]:
    return sorted(regrets, key=lambda candidate: -regrets[candidate])
