"""Writes leaderboard.md, its pictures and the README's table from the shipped results."""

import re
from pathlib import Path

import bco_gym
from bco_gym.envs.catalogue import CATALOGUE
from bco_gym.report.numbers import ratio

DOCS = Path(__file__).parent
README = DOCS.parent / "README.md"
STATIONARY = [env for env in bco_gym.suite("standard").envs if CATALOGUE[env].stationary]
LEADERS = 3  # on each score, for the README's table
FAMILIAR = ["auto", "spsa", "ppo", "cma-es-tuned", "saha-tewari", "center"]  # in that table wherever they stand
PICTURED = ["auto", "anneal", "fkm", "saha-tewari", "center"]  # each must have runs on both
SLOW = "ngopt"
FEW_SEEDS = ("ill-conditioned", "coco", "constrained", "constrained-finite")  # the tracks on which it lacks some
EASY, HARD = "BCO-Quadratic-v0", "BCO-Lure-v0"
INTRODUCTION = """\
<!-- Written by docs/generate_leaderboard.py. Edit that, and run it again. -->

# Leaderboard

These are the [shipped results](results.md#reference-results) of the built-in agents. [Scoring](scoring.md) explains
the columns. The times were taken with other work on the machine, so they are rough, and
[Performance](performance.md) has clean ones.

```python
import bco_gym

print(bco_gym.Results.reference().overview().head())
```
"""
HEATMAP = """\
Mean regret over the centre's, not floored. A negative figure beat every fixed point, by following a change.

![A heat map of each agent's figure on each {track} environment]({file})
"""
HEATMAPS = {"continuous": "heatmap.png"} | {
    track: f"heatmap-{track}.png" for track in ("adversarial", "ill-conditioned")
}


def without_few_seeds(results):
    return results.select(agents=set(results.runs.agent) - {SLOW})


def page(results):
    def tables(*tracks, source=results, **options):
        return [source.render("markdown", track=track, **options) for track in tracks]

    def heatmap(track):
        return HEATMAP.format(track=track, file=HEATMAPS[track])

    complete, runs = without_few_seeds(results), results.runs
    slow = runs[(runs.agent == SLOW) & runs.track.isin(FEW_SEEDS)]
    beside_slow = results.select(agents=[SLOW, "auto", "cma-es", "spsa"], envs=set(slow.env), seeds=set(slow.seed))
    tradeoff = "![Each agent's standard score against its adversarial one](tradeoff.png)\n"
    sections = {
        "Overview": [results.render("markdown", table="overview"), tradeoff],
        "Learning on ordinary data": [*tables("continuous"), heatmap("continuous"), *tables("combinatorial")],
        "Following a change": tables("continuous", "combinatorial", metric="dynamic"),
        "Against adversaries": [*tables("adversarial"), heatmap("adversarial"), *tables("adversarial-finite")],
        "On ill-conditioned losses": [*tables("ill-conditioned", source=complete), heatmap("ill-conditioned")],
        "On COCO's functions": tables("coco", source=complete),
        "Under constraints": tables("constrained", "constrained-finite", source=complete),
        "Beside NGOpt": [
            "NGOpt is slow, so on the last three suites it has played only the first seeds.\n",
            beside_slow.render("markdown", table="overview"),
        ],
        "On the stationary environments": [
            "These ids keep one distribution of losses, which is what black-box optimisers assume.\n",
            *tables("continuous", source=results.select(envs=STATIONARY)),
        ],
    }
    return "\n".join([INTRODUCTION, *("\n".join([f"## {name}\n", *parts]) for name, parts in sections.items())])


def readme_table(results):
    """The scores of the leaders on each, and of a few agents that readers know."""
    board = results.leaderboard()
    scores = results.overview().dropna(axis=1, how="all").drop_duplicates()
    leaders = {agent for question in scores for agent in scores[question].nsmallest(LEADERS).index}
    headings = scores.columns.str.capitalize().str.replace("(?i)coco", "COCO", regex=True)
    lines = [f"| Agent | {' | '.join(headings)} |", f"|---|{'--:|' * scores.shape[1]}"]
    for agent, row in scores[scores.index.isin([*leaders, *FAMILIAR])].iterrows():
        remark = "told the curvature" if board["informed"].get(agent) else board["caveat"].get(agent)
        cells = row.map(ratio)
        lines.append(f"| `{agent}`{f' ({remark})' if remark else ''} | {' | '.join(cells)} |")
    return "\n".join(lines) + "\n"


def texts(results):
    """Each generated file with what it should hold."""
    table = re.compile(r"^\| Agent \|.*\n(?:\|.*\n)+", flags=re.MULTILINE)
    readme = table.sub(readme_table(results), README.read_text(encoding="utf-8"), count=1)
    return {DOCS / "leaderboard.md": page(results), README: readme}


def pictures(results):
    """The README's sets an easy environment beside an adversarial one."""
    sources = {track: without_few_seeds(results) if track in FEW_SEEDS else results for track in HEATMAPS}
    drawn = {file: sources[track].plot("heatmap", track, queries=1, width=8) for track, file in HEATMAPS.items()}
    pair = results.select(agents=PICTURED, envs=[EASY, HARD]).plot(width=8, bounds=False)
    return drawn | {"tradeoff.png": results.plot("tradeoff", width=8), "regret.png": pair}


if __name__ == "__main__":
    shipped = bco_gym.Results.reference()
    for path, text in texts(shipped).items():
        path.write_text(text, encoding="utf-8")
    for name, figure in pictures(shipped).items():
        figure.savefig(DOCS / name, dpi=120)
