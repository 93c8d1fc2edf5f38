"""One comparison's leaderboard under one metric: who is ranked, in what order, and why the others are not."""

from dataclasses import asdict
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..inputs import InputError, unknown
from ..storing.frames import Frames
from .caveats import caveat
from .comparisons import Comparison
from .metrics import Metric, beyond_chance, plain_metric
from .reasons import why_unranked
from .statistics import ROUNDING, GeometricScores, Scores, do_not_differ, log_ratios, paired_ranks, tied_with_best

STANDINGS = ["rank", "tied", "score", "low", "high", "worst", "worst_env", "worst_seed", "mean_rank"]
PLACING = 5  # shipped agents, at most
GEOMETRIC_TRACKS = ("coco",)  # on some of its instances the centre is nearly optimal


class Board:
    """An agent is ranked only with a finished run on every instance, so failing can never help it.

    Attributes:
        envs: The comparison's environments.
        measured_envs: All but those whose runs do not define the metric.
        scored_envs: Those on which the centre's regret is beyond chance, so that a figure is defined.
        runs: The finished runs.
        means: Agents by environments: the metric's mean. NaN where a run is lacking.
        figures: The same over the centre's mean or, if `geometric`, the geometric mean of the runs' ratios.
        finished: The agents that lack nothing, in the order that `scores` numbers them.
        ranked: Those with a score: the same, or nobody if no environment is scored.
    """

    def __init__(self, frames: Frames, comparison: Comparison, metric: Metric) -> None:
        self.comparison, self.metric = comparison, metric.on_track(comparison.track)
        self._frames, metric = frames, self.metric
        self._instances = pd.MultiIndex.from_tuples(sorted(comparison.instances), names=["env", "seed"])
        self.envs: list[str] = list(frames.envs.index[frames.envs.index.isin(self._instances.unique("env"))])
        self._attempts = frames.runs[frames.runs["env"].isin(comparison.cohort)]
        here = pd.MultiIndex.from_frame(self._attempts[["env", "seed"]]).isin(self._instances)
        runs = self._attempts[here & (self._attempts["status"] == "ok")]
        runs = runs.assign(**{name: np.nan for name in (metric.figure, metric.center) if name and name not in runs})
        defined = runs[metric.figure].notna().groupby(runs["env"]).any()
        self.measured_envs: list[str] = [env for env in self.envs if defined.get(env, True)]

        # A shipped agent appears only where it has been tried on everything, and has the figure.
        self._lacking = set(runs.loc[runs[metric.figure].isna() & runs["env"].isin(self.measured_envs), "agent"])
        fit = frames.agents.index.isin(comparison.tried - self._lacking)
        self._agents = frames.agents[fit | ~frames.agents["reference"]]
        self._built_in = self._agents["builtin"].astype(bool) | self._agents["reference"]
        self.runs = runs[runs["agent"].isin(self._agents.index)]

        self._values = self._by_run(metric.figure)
        complete = self._values.notna().groupby(level="env").all()
        self.means = self._values.groupby(level="env").mean().where(complete).reindex(self.envs).T

        self._center = self._by_instance(metric.center)
        center, chance = (
            each.groupby(level="env").mean().reindex(self.envs)
            for each in (self._center, self._by_instance("chance_regret"))
        )
        self.figures = self.means / center.where(beyond_chance(center, chance))
        self.scored_envs: list[str] = list(center.index[beyond_chance(center, chance)])
        self.geometric = self.track in GEOMETRIC_TRACKS and bool(self.scored_envs)
        self._scoring = GeometricScores if self.geometric else Scores
        for env in self.scored_envs if self.geometric else ():
            logs = log_ratios(self._values.loc[[env]].to_numpy().T, self._center[env].to_numpy())
            self.figures[env] = np.exp(logs.mean(axis=1))
        self.finished: list[str] = sorted(comparison.entrants - self._lacking) if self.measured_envs else []
        self.ranked: list[str] = self.finished if self.scored_envs else []

    @property
    def track(self) -> str:
        return self.comparison.track

    @property
    def own_agents(self) -> list[str]:
        """Those that did not come with the package, in the order in which they were asked for."""
        return list(self._agents.index[~self._agents["reference"]])

    @cached_property
    def placing_agents(self) -> list[str]:
        """The user's own agents and a few shipped ones: the best, `center`, and the nearest above and below each."""
        table = self.table[self.table["same_as"] == ""]
        finished = table[table.index.isin(self.finished)]
        shipped = list(finished.index[finished["reference"]])
        placing = [*shipped[:1], *(agent for agent in shipped if agent == "center")]
        for ahead in finished["reference"].cumsum()[~finished["reference"]]:
            placing += shipped[max(ahead - 1, 0) : ahead + 1]
        if len(shipped) <= PLACING or not self.own_agents:
            placing += shipped
        return list(table.index[~table["reference"] | table.index.isin(list(dict.fromkeys(placing))[:PLACING])])

    @property
    def horizons(self) -> pd.Series:
        return self._frames.envs["horizon"]

    @property
    def seeds(self) -> list[int]:
        return sorted(self._instances.unique("seed"))

    @cached_property
    def repeated(self) -> pd.DataFrame:
        """Agents by environments: whether several seeds all gave the same number, and so can give no interval."""
        same = {env: do_not_differ(self._values.loc[[env]].to_numpy().T) for env in self.envs}
        return pd.DataFrame(same, self._values.columns)

    @cached_property
    def reactive_envs(self) -> list[str]:
        """Those on which each agent meets its own losses. Runs that do not say so show it in their best losses."""
        by_instance = self.runs.groupby(["env", "seed"])
        least, most = by_instance["best_loss"].min(), by_instance["best_loss"].max()
        gap = by_instance["gap"].max().replace(np.inf, 0)
        differ = (most - least > 2 * gap + ROUNDING**0.5 * most.abs()).groupby(level="env").any()
        said = set(self.runs.dropna(subset="reactive")["env"]) if "reactive" in self.runs else set()
        return [env for env in self.measured_envs if env in said or differ.get(env, False)]

    def shown_with(self, env: str) -> tuple[str, ...]:
        """The other figures without which this environment's would mislead."""
        misleads = bool(self.metric.comparator) and env in self.reactive_envs
        return self.metric.parts + ("total_loss",) * misleads

    def of_figure(self, figure: str) -> "Board":
        """The same comparison by the plain means of a figure."""
        return Board(self._frames, self.comparison, plain_metric(figure)._replace(per_round=self.metric.per_round))

    def runs_of(self, agent: str, env: str) -> pd.DataFrame:
        return self.runs.take(self._places[agent, env])

    @cached_property
    def _places(self) -> dict[Any, Any]:
        return self.runs.groupby(["agent", "env"]).indices

    def samples(self, env: str, agents: list[str]) -> pd.DataFrame:
        """Seeds by those of the agents that finished them all."""
        return self._values.loc[[env], agents].droplevel("env").dropna(axis=1)

    @cached_property
    def scores(self) -> Scores:
        """Defined if any agent is ranked. It numbers the environments as `scored_envs` does."""
        scored = self._instances[self._instances.isin(self.scored_envs, level="env")]
        return self._scoring(
            self._values.loc[scored, self.ranked].to_numpy().T,
            self._center[scored].to_numpy(),
            pd.Index(self.scored_envs).get_indexer(scored.get_level_values("env")),
            scored.get_level_values("seed"),
        )

    @cached_property
    def table(self) -> pd.DataFrame:
        """The ranked agents, best first, and then the others with a `reason`."""
        table = self._standings().reindex(self._agents.index, columns=STANDINGS)
        by_agent = self.runs.groupby("agent")
        rounds = by_agent["horizon"].sum()
        table = table.assign(
            rank=table["rank"].astype("Int64"),
            tied=table["tied"].eq(True),
            regret=self._values[self.finished].mean(),
            projected=by_agent["projected_rounds"].sum() / (rounds * self.comparison.rules.queries),
            microseconds=by_agent["seconds"].sum() / rounds * 1e6,
            **asdict(self.comparison.rules),
            informed=by_agent["informed"].any().reindex(table.index, fill_value=False),
            pretrained=by_agent["pretrained"].any().reindex(table.index, fill_value=False),
            reference=self._agents["reference"],
            same_as=[self._twins.get(agent, "") for agent in table.index],
            caveat=[caveat(str(agent)) if built_in else "" for agent, built_in in self._built_in.items()],
            reason=[self._reason(agent) for agent in table.index],
        )
        table = table.rename_axis("agent").sort_index()
        table = table.sort_values("score" if self.ranked else "regret", kind="stable")
        others = [*[self.metric.figure] * bool(self.metric.parts), *self.shown_with_all]
        return table.assign(**{figure: self._by_run(figure)[self.finished].mean() for figure in others})

    @property
    def shown_with_all(self) -> list[str]:
        """What `shown_with` gives for every environment. Each is a column of `table`."""
        shown = [self.shown_with(env) for env in self.measured_envs if self.finished]
        return [figure for figure in (shown[0] if shown else ()) if all(figure in each for each in shown)]

    def compare(self, first: str, second: str) -> pd.Series:
        """The paired difference of two ranked agents' scores, and how often the first beats the second."""
        for agent in (first, second):
            if agent not in self.table.index:
                raise unknown("ranked agent", agent, self.ranked)
            if agent not in self.ranked:
                raise InputError(f"{agent!r} is not ranked: {self._reason(agent)}")
        pair = self.ranked.index(first), self.ranked.index(second)
        difference, low, high = self.scores.difference(*pair)
        if self.repeated.loc[[first, second], self.scored_envs].all(axis=None):
            low = high = np.nan
        probability = self.scores.win_probability(*pair)
        return pd.Series({"difference": difference, "low": low, "high": high, "probability": probability})

    def on_env(self, env: str, agents: list[str]) -> pd.DataFrame:
        """The `mean`, standard `error` and `worst` seed of those that finished it, and whether each ties the `best`.

        They are over the centre's mean if the environment is scored, and plain otherwise.
        """
        samples = self.samples(env, agents)
        if samples.empty:
            return pd.DataFrame(columns=["mean", "error", "worst", "best"])
        means, center = samples.mean(), self._center[env].to_numpy()
        errors = samples.where(np.isfinite(samples)).sem(skipna=False)
        compared = samples.to_numpy().T
        if env in self.scored_envs:
            scores = self._scoring(compared, center, [0] * len(center), samples.index)
            means[:], errors[:], samples = scores.figures[:, 0], scores.errors[:, 0], samples / center.mean()
            compared = log_ratios(compared, center) if self.geometric else compared
        errors = errors.mask(self.repeated[env].loc[errors.index])
        return pd.DataFrame({"mean": means, "error": errors, "worst": samples.max(), "best": tied_with_best(compared)})

    def _amounts(self, figure: str) -> pd.DataFrame:
        amounts = self.runs[figure] / (self.runs["horizon"] if self.metric.per_round else 1)
        return self.runs[["agent", "env", "seed"]].assign(amount=amounts.astype(float))

    def _by_run(self, figure: str) -> pd.DataFrame:
        """Instances by agents."""
        values = self._amounts(figure).pivot(index=["env", "seed"], columns="agent", values="amount")
        return values.reindex(index=self._instances, columns=self._agents.index).astype(float)

    def _by_instance(self, figure: str | None) -> pd.Series:
        """A figure that is the same for every agent."""
        if figure is None:
            return pd.Series(np.nan, self._instances)
        return self._amounts(figure).groupby(["env", "seed"])["amount"].first().reindex(self._instances).astype(float)

    @cached_property
    def _twins(self) -> dict[str, str]:
        """The built-in entries that repeat another run for run, each with the one that stands for it."""
        agents = self._agents[self._built_in & self._agents.index.isin(self.finished)]
        originals: dict[bytes, str] = {}
        twins, regrets = {}, self._by_run("regret")  # agents that play apart can share a count, or a violation of 0
        for agent in sorted(agents.index, key=lambda agent: (agents.loc[agent, "reference"], len(agent), agent)):
            runs = self._values[agent].to_numpy().tobytes() + regrets[agent].to_numpy().tobytes()
            if (original := originals.setdefault(runs, agent)) != agent:
                twins[agent] = original
        return twins

    def _standings(self) -> pd.DataFrame:
        """A twin takes no place of its own, and makes no tie."""
        distinct = [agent for agent in self.finished if agent not in self._twins]
        if self.ranked:
            ranks = self.scores.ranks([self.ranked.index(agent) for agent in distinct])
        elif distinct and len(self.envs) == 1:  # with nothing to average over, regret itself can rank
            ranks = paired_ranks(self._values[distinct].to_numpy().T)
        else:
            return pd.DataFrame()
        figures, rank = self.figures.loc[self.finished, self.scored_envs], pd.Series(ranks, distinct)
        mean_rank = figures.loc[distinct].rank().mean(axis=1)
        places = pd.DataFrame({"rank": rank, "tied": rank.duplicated(keep=False), "mean_rank": mean_rank})
        places = places.loc[[self._twins.get(agent, agent) for agent in self.finished]].set_axis(figures.index)
        if not self.ranked:
            return places
        places[["score", "low", "high"]] = [self.scores.interval(agent) for agent in range(len(self.ranked))]
        places.loc[self.repeated.loc[self.ranked, self.scored_envs].all(axis=1), ["low", "high"]] = np.nan
        return places.assign(
            worst=figures.max(axis=1), worst_env=figures.idxmax(axis=1), worst_seed=self.scores.relative.max(axis=1)
        )

    def _reason(self, agent: str) -> str:
        if agent in self.ranked:
            return ""
        if agent not in self.comparison.entrants:
            return why_unranked(self.comparison, self._attempts[self._attempts["agent"] == agent])
        if agent not in self.finished:
            return f"its runs have no {self.metric.noun}: {self.metric.lacking}"
        if self.metric.center is None:
            return f"{self.metric.name} is not relative to the centre, so it gives no score"
        return "the centre has no regret beyond chance to compare with"
