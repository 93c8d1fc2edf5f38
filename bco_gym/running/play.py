"""One agent on one instance."""

import functools
import math
import time
from contextlib import ExitStack
from typing import Any

from ..agent import Unsupported, agent_rng, extra_keywords, has_figures, takes_hints, takes_tickets
from ..envs.altered import WrappedEpisode, alterations
from ..envs.env import BCOEnv
from ..envs.episode import Episode
from ..envs.resolve import resolve_env
from ..inputs import Array, whole_number
from ..lookup import AgentSpec, resolve_agent
from ..losses.schedules.block import instance_key
from ..meters.regret import CENTER_FIGURES
from ..numerics.interpreter import interpreting
from ..numerics.jit import compilation_seconds
from ..rounds.delay import LOSS
from ..rounds.drawn import remember
from .compiled_loop import play_compiled, runs_compiled
from .global_streams import seeded_global_streams
from .own_figures import Figures, add_figures, checked_figures, recording
from .run import Run


def play(env: Any, agent: Any, *, seed: int = 0, figures: Figures | None = None, **env_keywords: Any) -> Run:
    """Play one instance of `env` to the end, and score it.

    Args:
        env: An id, which may carry literal arguments, or a `BCOEnv`, wrapped or not. It is not modified.
        agent: A registered name, `module:Class`, `file.py:Class`, or a class or factory of `(problem, rng)`.
        seed: Fixes the instance and, independently, the agent's `rng`. The global streams of `random`, NumPy and
            PyTorch follow it too while the run lasts.
        figures: Your metrics, by name. Each maps the recorded `Run` to a number, or one for each play.
        env_keywords: For the environment, such as `dim`, `horizon`, `noise`, `delay` and `record`.
    """
    seed = whole_number("seed", seed, least=0)
    spec, outer = resolve_agent(agent), resolve_env(env, **env_keywords)
    functions = checked_figures(figures)
    with seeded_global_streams(seed):
        run, agents_own = _play(recording(outer) if functions else outer, spec, seed)
        add_figures(run, agents_own, functions)
    return run


def _play(outer: Any, spec: AgentSpec, seed: int) -> tuple[Run, dict[str, Any]]:
    """The run, and the agent's own figures."""
    bare = outer.unwrapped.instance(instance_key(seed))
    with ExitStack() as closing:
        wrapped = WrappedEpisode(outer, seed) if alterations(outer) else None
        if wrapped:
            closing.callback(wrapped.close)
        episode, problem = wrapped.episode if wrapped else bare.new_episode(seed), bare.fresh_problem()
        started = time.perf_counter() - compilation_seconds()
        player: Any = spec.build(problem, agent_rng(seed))
        if hasattr(player, "close"):
            closing.callback(player.close)
        hinted, wanted = takes_hints(player, spec.name), extra_keywords(player)
        if wanted:
            episode.keep_records(with_gradient="gradient" in wanted)
        if bare.rules.longest_delay and not takes_tickets(player):
            raise Unsupported("under a delay an agent needs ask and tell; pooled(agent=...) gives them to any agent")
        compiled = _play_out(player, episode, wrapped, hinted)
        seconds = time.perf_counter() - compilation_seconds() - started
        # No theorem knows what a wrapper does to the plays and the feedback.
        bound = player.regret_bound() if hasattr(player, "regret_bound") and not wrapped else None
        agents_own = player.figures() if has_figures(player) else {}
    run = Run(
        f"{spec.name} on {bare.name}",
        bare.problem,
        (wrapped or episode).results()
        | {"seconds": seconds, "regret_bound": math.nan if bound is None else float(bound)},
        functools.partial(_center_figures, bare, seed) if bare.problem.reactive else None,
        compiled=compiled and not interpreting(),
        informed=hinted or "gradient" in wanted,
        pretrained=bool(getattr(player, "pretrained", False)),
    )
    return run, agents_own


def _play_out(agent: Any, episode: Episode, wrapped: WrappedEpisode | None, hinted: bool) -> bool:
    """Play to the end, and say whether the compiled loop did."""
    if not wrapped and runs_compiled(agent, episode):
        play_compiled(agent, episode)
        return True
    step = wrapped.step if wrapped else episode.step  # a Gymnasium wrapper may change what is observed
    feedback: Any = episode.feedback
    delayed, jitter, wanted, tickets = episode.rules.longest_delay, episode.rules.jitter, extra_keywords(agent), {}

    def extras(record: Array) -> dict[str, Any]:
        return extra_keywords(agent, *feedback.parts(record.copy())) if wanted else {}

    while not episode.finished:
        if hinted:
            agent.hint(episode.curvature())
        if delayed:
            tickets[episode.plays], x = agent.ask()
            observed = step(x)
            for play, record in feedback.transit.arrivals(0):
                agent.tell(tickets.pop(play), record.item(LOSS) if jitter else observed, **extras(record))
            continue
        observed = step(agent.act())
        if wanted:
            agent.observe(observed, **extras(feedback.transit.records[0, 0]))
        else:
            agent.observe(observed)
    return False


def _center_figures(env: BCOEnv, seed: int) -> dict[str, float]:
    """An adversary that reacts gives the centre other losses than it gave the agent, so the centre plays too."""
    key = "center", instance_key(seed)
    if key not in env.solved:
        with seeded_global_streams(seed):
            episode = env.new_episode(seed)
            player: Any = resolve_agent("center").build(env.fresh_problem(), agent_rng(seed))
            _play_out(player, episode, None, hinted=False)
            results = episode.results()
        remember(env.solved, key, {name: results[own] for name, own in CENTER_FIGURES.items() if own in results})
    return dict(env.solved[key])
