"""Joining results folders."""

import json
import math
import operator
import os
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

from ..inputs import InputError
from ..lookup.sources import digest
from .matching import is_built_in, renamed, same_environments
from .records import Dependency, Records, RunKey, RunRecord, Versioned, latest
from .store import FILE_NAME, Store

PERSONAL = ("library", "place", "python")  # kinds of dependency that differ between people who run one thing
TOLERANCE = 1e-6

Needs = defaultdict[str, defaultdict[tuple[str, str], set[str]]]  # by owner, and by kind and name: the states seen


def merge_folders(folders: Iterable[Path], out: Path) -> int:
    """Add the folders' runs to `out`, all or none, and return how many it then holds."""
    existing = [out] if (out / FILE_NAME).exists() else []
    sources: dict[Path, Records] = {}
    merged = Records()
    for folder in dict.fromkeys([*existing, *folders]):
        source = Store(folder).read()
        sources[folder] = source = renamed(source, _keys_in(merged, source))
        merged = Records(*map(operator.add, vars(merged).values(), vars(source).values()))
        merged = replace(merged, agents=_newest(merged.agents), envs=_newest(merged.envs))
    _check_current("agent", {folder: source.agents for folder, source in sources.items()})
    for is_new in (False, True):  # the environments of format 1 had other keys, and cannot be compared with later ones
        envs = {folder: [e for e in source.envs if bool(e.fingerprint) == is_new] for folder, source in sources.items()}
        _check_current("environment", envs)
    merged = replace(merged, runs=_runs(sources))
    Store(out, create=True).add(merged)
    return len(merged.runs)


def _keys_in(ours: Records, theirs: Records) -> dict[str, str]:
    """Keys are a folder's own. One version may have two, and two versions one."""
    needs = _needs(ours.dependencies), _needs(theirs.dependencies)
    keys = _matched(ours.envs, theirs.envs, *needs, _differing(ours, theirs, "env"))
    keys |= _matched(ours.agents, theirs.agents, *needs, _differing(ours, renamed(theirs, keys), "agent"))
    known = {env.key for env in ours.envs}
    ids = [env for env in theirs.envs if is_built_in(env) and env.fingerprint and keys[env.key] not in known]
    ours = replace(ours, envs=[env for env in ours.envs if env.fingerprint])
    return keys | same_environments(replace(theirs, envs=ids), ours)


def _differing(ours: Records, theirs: Records, kind: str) -> Callable[[str, str], bool]:
    """Whether the runs of two agents, or of two environments, show that they are not one."""

    def by_version(records: Records) -> defaultdict[str, dict[object, RunRecord]]:
        runs: defaultdict[str, dict[object, RunRecord]] = defaultdict(dict)
        for run in records.runs:
            if run.status == "ok":
                runs[getattr(run, kind)][run.env if kind == "agent" else "", run.seed] = run
        return runs

    def differ(own: str, other: str) -> bool:
        pairs = ((run, second[other][at]) for at, run in first[own].items() if at in second[other])
        return any(not _agree(*pair, figure) and _computed_alike(*pair) for pair in pairs)

    first, second, figure = by_version(ours), by_version(theirs), "regret" if kind == "agent" else "center_regret"
    return differ


def _matched(
    ours: list[Versioned],
    theirs: list[Versioned],
    our_needs: Needs,
    their_needs: Needs,
    differ: Callable[[str, str], bool],
) -> dict[str, str]:
    """One fingerprint may stand for several versions, since it does not cover the files that a run reads."""

    def is_same(own: Versioned, other: Versioned) -> bool:
        first, second = our_needs[own.key], their_needs[other.key]
        alike = own.identity == other.identity if other.fingerprint else own.key == other.key
        alike = alike and (own.origin == other.origin or not differ(own.key, other.key))
        return alike and all(first[name] & second[name] for name in first.keys() & second.keys())

    keys: dict[str, str] = {}
    for other in theirs:
        same = [own for own in ours if is_same(own, other) and own.key not in keys.values()]
        if same:
            keys[other.key] = max(
                same, key=lambda own: (not differ(own.key, other.key), own.key == other.key, own.origin == other.origin)
            ).key
        elif any(own.key == other.key for own in ours):
            keys[other.key] = digest(repr((other.key, other.used)))
        else:
            keys[other.key] = other.key
    return keys


def _needs(dependencies: list[Dependency]) -> Needs:
    needs: Needs = defaultdict(lambda: defaultdict(set))
    for owner, kind, name, state in dependencies:
        if kind not in PERSONAL:
            needs[owner][kind, name if kind == "sibling" else os.path.basename(name)].add(state)
    return needs


def _newest(versions: list[Versioned]) -> list[Versioned]:
    """Each once, under the first folder's origin and with the last time that anyone used it."""
    kept: dict[str, Versioned] = {}
    for version in versions:
        first = kept.setdefault(version.key, version)
        kept[version.key] = first._replace(used=max(first.used, version.used))
    return list(kept.values())


def _check_current(kind: str, sources: dict[Path, list[Versioned]]) -> None:
    """The folders must agree on which version of a thing is current, or one would hide another's."""
    current: dict[tuple[str, str], tuple[Path, set[str]]] = {}
    for folder, versions in sources.items():
        keys_by_thing = defaultdict(set)
        for version in latest(versions):
            keys_by_thing[version.title, version.origin].add(version.key)
        for thing, keys in keys_by_thing.items():
            first, first_keys = current.setdefault(thing, (folder, keys))
            if keys != first_keys:
                raise InputError(
                    f"Conflict: {first} and {folder} hold different versions of the {kind} {thing[0]!r}. Nothing was "
                    "merged. Run the same version in both, with one release of bco-gym, or give one another name."
                )


def _runs(sources: dict[Path, Records]) -> list[RunRecord]:
    """Every run, once. A finished run replaces a failed one, and of two finished ones the first is kept."""
    kept: dict[RunKey, tuple[Path, RunRecord]] = {}
    for folder, source in sources.items():
        for run in source.runs:
            first, earlier = kept.setdefault(run.key, (folder, run))
            if earlier.failed:
                kept[run.key] = folder, run
            elif not run.failed and not _agree(earlier, run) and _computed_alike(earlier, run):
                agent = next(agent.name for agent in source.agents if agent.key == run.agent)
                env = next(env.name for env in source.envs if env.key == run.env)
                raise InputError(
                    f"Conflict: {agent!r} on {env!r}, seed {run.seed}, has regret {earlier.figure('regret')} "
                    f"in {first} and {run.figure('regret')} in {folder}, on like machines with the same libraries. "
                    "Nothing was merged. Does the agent draw all its randomness from its rng?"
                )
            else:
                kept[run.key] = first, earlier.with_figures_of(run)
    return [run for _, run in kept.values()]


def _agree(first: RunRecord, second: RunRecord, figure: str = "regret") -> bool:
    if first.status != "ok" or second.status != "ok":
        return first.status == second.status
    return math.isclose(first.figure(figure), second.figure(figure), rel_tol=TOLERANCE)


def _computed_alike(first: RunRecord, second: RunRecord) -> bool:
    """Another processor or library rounds differently, and a search can magnify that without limit."""
    one, other = (
        {**described.get("machine", {}), **described.get("versions", {})}
        for described in (json.loads(first.provenance), json.loads(second.provenance))
    )
    return all(one[name] == other[name] for name in (one.keys() & other.keys()) - {"cores"})
