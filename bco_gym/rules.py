"""The rules of a game: how each loss is played, and what the agent is told of it."""

from dataclasses import dataclass, fields
from typing import Any

from .inputs import InputError, positive, whole_number

MAX_QUERIES = 10_000
MAX_DELAY = MAX_MEMORY = 1_000_000
MAX_CONSTRAINTS = 1000
LEAST_TAILS = 0.5  # with fewer degrees of freedom a draw can overflow


@dataclass(frozen=True, kw_only=True)
class Rules:
    """Each field is a keyword of every environment. Runs under different rules are ranked separately.

    Attributes:
        queries: How many times each loss function is played. The round costs the mean of those plays.
        noise: The standard deviation of normal noise added to each observation, but not to the regret.
        tails: Makes the noise Student's t, with this many degrees of freedom.
        delay: The loss of play t is shown after play t + `delay`.
        jitter: Each play's delay is drawn uniformly from `delay` to `delay` + `jitter`.
        switching_cost: The cost of moving a unit distance between plays or, on a finite set, of any change.
        memory: The loss is taken at the mean of this many of the latest plays.
    """

    queries: int = 1
    noise: float = 0.0
    tails: float | None = None
    delay: int = 0
    jitter: int = 0
    switching_cost: float = 0.0
    memory: int = 1

    def __post_init__(self) -> None:
        checked = {
            "queries": whole_number("queries", self.queries, most=MAX_QUERIES),
            "noise": positive("noise", self.noise, or_zero=True),
            "tails": None if self.tails is None else positive("tails", self.tails),
            "delay": whole_number("delay", self.delay, least=0, most=MAX_DELAY),
            "jitter": whole_number("jitter", self.jitter, least=0, most=MAX_DELAY),
            "switching_cost": positive("switching_cost", self.switching_cost, or_zero=True),
            "memory": whole_number("memory", self.memory, most=MAX_MEMORY),
        }
        if self.tails is not None and self.tails < LEAST_TAILS:
            raise InputError(f"tails must be at least {LEAST_TAILS}, not {self.tails}.")
        if not self.noise:  # one game has one set of rules, so that a sweep may start from no noise
            checked["tails"] = None
        for name, value in checked.items():
            object.__setattr__(self, name, value)

    @property
    def in_force(self) -> dict[str, Any]:
        """The rules that differ from their defaults. Stored like this, old runs outlive a new rule."""
        return {rule.name: value for rule in fields(Rules) if (value := getattr(self, rule.name)) != rule.default}

    @property
    def longest_delay(self) -> int:
        return self.delay + self.jitter

    @property
    def mean_delay(self) -> float:
        return self.delay + self.jitter / 2

    @property
    def plain_feedback(self) -> bool:
        """Whether a play is charged its own loss, and the agent is told just that, at once."""
        return self.in_force.keys() <= {"queries"}


RULES = tuple(rule.name for rule in fields(Rules))
