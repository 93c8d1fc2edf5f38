"""Which runs are compared with which: a folder may hold many tracks, rules, horizons and sets of seeds."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd

from ..envs.registration import TRACKS
from ..inputs import InputError, unknown
from ..rules import RULES, Rules
from ..storing.frames import Frames
from ..storing.records import Request

HALVES = ("linear", "convex")  # of the continuous track
TRACK_PARTS = {"continuous": HALVES} | {track: (track,) for track in TRACKS}
RULE_PHRASES = {"queries": "{} queries a round"}  # any other is written as its keyword is

Instances = frozenset[tuple[str, int]]


@dataclass(frozen=True)
class Comparison:
    """A set of instances that some agent was asked to play, on one track, under one set of rules.

    Attributes:
        horizon: None if these environments differ in their own lengths.
        tried: The agents that have a run, finished or not, on every instance.
        entrants: Those of them that may be ranked.
        cohort: The environments that share its track, rules and horizon, whether or not they are in it.
    """

    track: str
    rules: Rules
    horizon: int | None
    instances: Instances
    tried: frozenset[str]
    entrants: frozenset[str]
    cohort: tuple[str, ...]

    @property
    def title(self) -> str:
        return ", ".join([self.track, *rule_phrases(self.rules.in_force)])


def rule_phrases(rules: dict[str, Any]) -> list[str]:
    return [RULE_PHRASES.get(rule, rule + "={}").format(value) for rule, value in rules.items()]


def comparisons(frames: Frames, track: str | None, rules: dict[str, Any], *, halves: bool = False) -> list[Comparison]:
    """Those of one track, or of every track, under the rules named. A track's main comparison comes first.

    The continuous track's two halves come only by name, or with `halves` if it has both.
    """
    if track is not None and track not in TRACK_PARTS:
        raise unknown("track", track, TRACK_PARTS)
    found = []
    for in_force in sorted(set(filter(rules_filter(rules), frames.envs["rules"])), key=_plainest_first):
        envs = frames.envs[[each == in_force for each in frames.envs["rules"]]]
        played = set(envs["track"])
        split = halves and played.issuperset(HALVES)
        for name in [track] if track else [name for name in TRACK_PARTS if split or name not in HALVES]:
            if played.intersection(TRACK_PARTS[name]):
                found += _on_track(frames, name, in_force, envs[envs["track"].isin(TRACK_PARTS[name])])
    if found:
        return found
    if track is None and not rules:
        raise InputError("These results hold nothing to compare: no agent was asked to play these environments.")
    present = dict.fromkeys(each.title for each in comparisons(frames, None, {}, halves=True))
    raise InputError(f"These results have no such track and rules. Their tracks are: {'; '.join(present)}.")


def rules_filter(wanted: dict[str, Any]) -> Callable[[Rules], bool]:
    """A test of whether a `Rules` has these values. None stands for any value."""
    for name in wanted:
        if name not in RULES:
            raise InputError(f"{name} is neither an option of this output nor one of the rules: {', '.join(RULES)}.")
    return lambda rules: all(value in (None, getattr(rules, name)) for name, value in wanted.items())


def _plainest_first(rules: Rules) -> tuple[Any, ...]:
    return len(rules.in_force), [(RULES.index(name), value) for name, value in rules.in_force.items()]


def _on_track(frames: Frames, track: str, rules: Rules, envs: pd.DataFrame) -> list[Comparison]:
    """The main one is that which most of the user's agents have tried. Whether they failed has no say in it."""
    own = set(frames.agents.index[~frames.agents["reference"]])
    found = [
        each for cohort in _cohorts(envs, frames.requests) for each in _in_cohort(frames, track, rules, cohort, own)
    ]
    return sorted(
        found,
        key=lambda each: (-len(each.tried & own), -len(each.instances), -(each.horizon or 0), sorted(each.instances)),
    )


def _cohorts(envs: pd.DataFrame, requests: list[Request]) -> Iterator[pd.DataFrame]:
    """Horizons are kept apart, unless one command played several environments for their own lengths, as data is."""
    own_lengths = envs["horizon"][["horizon" not in arguments for arguments in envs["arguments"]]].to_dict()
    commands = {request.envs for request in requests} or {tuple(envs.index)}
    lengths = ({own_lengths[env] for env in command if env in own_lengths} for command in commands)
    together = envs["horizon"].isin([length for each in lengths if len(each) > 1 for length in each])
    if together.any() and envs[together].groupby(["name", "origin"])["horizon"].nunique().max() > 1:
        together[:] = False
    for _, cohort in envs.groupby(envs["horizon"].mask(together, 0)):
        yield cohort


def _in_cohort(frames: Frames, track: str, rules: Rules, envs: pd.DataFrame, own: set[str]) -> Iterator[Comparison]:
    everything = _pairs(frames.instances[frames.instances["env"].isin(envs.index)])
    runs = frames.runs.loc[frames.runs["env"].isin(envs.index), ["agent", "env", "seed", "status"]]
    attempted, finished = _by_agent(runs), _by_agent(runs[runs["status"] == "ok"])
    asked: defaultdict[str, list[Instances]] = defaultdict(list)
    for agent, wanted, seeds in frames.requests:
        asked[agent].append(everything.intersection(itertools.product(set(wanted) & set(envs.index), seeds)))

    scopes, credited, inferred = set(), dict(finished), False
    for agent in own or frames.agents.index:
        if agent in asked:
            done = frozenset().union(*(each for each in asked[agent] if each <= finished[agent]))
            scopes |= {*asked[agent], done, attempted[agent].union(*asked[agent])}
        else:  # an older folder, or shipped results: a full grid of runs is taken to be what was asked
            done, inferred = frozenset(), True
            scopes.add(attempted[agent] if _is_grid(attempted[agent]) else everything)
        # An agent with a failure keeps only what it had finished as a whole, so that failing wins it no place.
        if agent in own and finished[agent] != attempted[agent]:
            credited[agent] = done
    if inferred and frozenset().union(*scopes) != everything:
        scopes.add(everything)

    entrants = {scope: _covering(credited, scope) for scope in scopes if scope}
    for scope, ranked in entrants.items():
        tried = _covering(attempted, scope)
        adds_nothing = any(scope < larger and ranked <= others for larger, others in entrants.items())
        if not adds_nothing and (own or tried):
            horizons = set(envs.loc[list({env for env, _ in scope}), "horizon"])
            horizon = int(horizons.pop()) if len(horizons) == 1 else None
            yield Comparison(track, rules, horizon, scope, tried, ranked, tuple(envs.index))


def _pairs(frame: pd.DataFrame) -> Instances:
    return frozenset(zip(frame["env"].tolist(), frame["seed"].tolist()))


def _by_agent(runs: pd.DataFrame) -> defaultdict[str, Instances]:
    return defaultdict(frozenset, {str(agent): _pairs(own) for agent, own in runs.groupby("agent")})


def _covering(played: dict[str, Instances], scope: Instances) -> frozenset[str]:
    return frozenset(agent for agent, instances in played.items() if scope <= instances)


def _is_grid(instances: Instances) -> bool:
    return len({env for env, _ in instances}) * len({seed for _, seed in instances}) == len(instances)
