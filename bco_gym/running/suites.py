"""Named sets of environments, with their seeds and horizon."""

from collections.abc import Iterable
from dataclasses import dataclass

from ..envs.catalogue import CATALOGUE
from ..envs.coco import UNIMODAL
from ..inputs import InputError, unknown, whole_number

DEFAULT_SEEDS = 10
MAX_SEEDS = 10**6
FIRST_SCORED_SEED = 10**10  # Stable-Baselines3 takes seeds only below 2³², so no training is given these by habit
FIRST_TUNING_SEED = 10**6
MAX_SEED = 2**63 - 1  # the largest integer that SQLite holds


@dataclass(frozen=True)
class Suite:
    """The ids `envs`, each played on `seeds` seeds from 10¹⁰ up, for `horizon` rounds or else its own number."""

    name: str
    summary: str
    envs: tuple[str, ...]
    seeds: int = DEFAULT_SEEDS
    horizon: int | None = None


def _on_tracks(*tracks: str) -> tuple[str, ...]:
    return tuple(env.id for env in CATALOGUE.values() if env.track in tracks and env.extra is None)


_QUICK = ("BCO-Ball-v0", "BCO-Simplex-v0", "BCO-Trap-v0", "BCO-Polytope-v0", "BCO-Decoy-v0")
_STANDARD = _on_tracks("linear", "convex", "combinatorial")
_ADVERSARIAL = _on_tracks("adversarial", "adversarial-finite")
_REAL = ("BCO-Stocks-v0", "BCO-Diabetes-v0", "BCO-BreastCancer-v0")
_ILL_CONDITIONED = (
    "BCO-Valley-v0(dim=10, noise_share=0.3)",
    "BCO-Valley-v0(dim=10, condition=10000)",
    "BCO-Valley-v0(condition=10000, noise_share=0.3)",
    *_on_tracks("ill-conditioned"),
)
COCO_NOISE = 0.1
_COCO_DIMS = (3, 5, 10)  # in turn, and one further on under noise
_COCO = tuple(
    f"BCO-COCO-v0(function={function}, dim={_COCO_DIMS[(turn + noisy) % 3]}{f', noise={COCO_NOISE}' * noisy})"
    for noisy in (0, 1)
    for turn, function in enumerate(UNIMODAL)
)

SUITES = {
    entry.name: entry
    for entry in (
        Suite("quick", "a first look", _QUICK, seeds=5),
        Suite("standard", "the leaderboard on ordinary data", _STANDARD),
        Suite("adversarial", "what an adversary can do, in 100,000 rounds", _ADVERSARIAL),
        Suite("ill-conditioned", "settings that interact, or matter unequally", _ILL_CONDITIONED),
        Suite("coco", "COCO's unimodal functions, without and with noise (needs bco-gym[coco])", _COCO),
        Suite("constrained", "long-term constraints", _on_tracks("constrained", "constrained-finite")),
        Suite("long", "the standard ids for a million rounds", _STANDARD, horizon=10**6),
        Suite("real", "market and medical data (needs bco-gym[data] and skfolio)", _REAL),
    )
}


def suite(name: str) -> Suite:
    """The suite of this name, such as `quick`, `standard` or `adversarial`. `bco-gym list` shows them all."""
    if name not in SUITES:
        raise unknown("suite", name, SUITES)
    return SUITES[name]


def seed_list(seeds: int | Iterable[int]) -> list[int]:
    """The first N scored seeds for a count N, or else the seeds listed."""
    if isinstance(seeds, str) or not isinstance(seeds, Iterable):
        return list(range(FIRST_SCORED_SEED, FIRST_SCORED_SEED + whole_number("seeds", seeds, most=MAX_SEEDS)))
    listed = [whole_number("A seed", seed, least=0, most=MAX_SEED) for seed in seeds]
    if not listed or len(set(listed)) < len(listed):
        raise InputError(f"seeds must list at least one seed, and none twice, not {listed}.")
    return listed
