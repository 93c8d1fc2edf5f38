"""`bco-gym list`."""

from enum import StrEnum

from rich.console import Console
from rich.padding import Padding
from rich.table import Column, Table

from ..envs.catalogue import CATALOGUE
from ..lookup.registry import registered_agents, registry
from ..running.suites import SUITES
from .options import Option, command

# By the package that defines them. Another package's agents are listed under its name.
KINDS = {
    "bco_agents.adaptive": "Adaptive learners",
    "bco_agents.gradient": "Gradient descent",
    "bco_agents.barrier": "Barrier learners",
    "bco_agents.finite": "Learners for finite sets",
    "bco_agents.stochastic": "Stochastic bandits",
    "bco_agents.kernel_method": "Kernel methods",
    "bco_agents.outside": "Optimisers and RL agents",
    "bco_agents.baselines": "Baselines",
    "bco_agents.wrappers": "Wrappers",
}
VARIANTS = ("centered", "tuned")


class Listing(StrEnum):
    envs = "envs"
    agents = "agents"
    suites = "suites"


@command(only=Option(Listing, None, "List just these."))
def list_(only: Listing | None = None) -> None:
    """List the environments, agents and suites."""
    console = Console(markup=False, emoji=False, highlight=False)
    if only in (None, Listing.envs):
        table = Table(Column("Environment", no_wrap=True), "Track", "What it tests", box=None, pad_edge=False)
        for env in CATALOGUE.values():
            needs = f" (needs {env.package or f'bco-gym[{env.extra}]'})" if env.extra else ""
            table.add_row(env.id, str(env.track), env.summary + needs)
        console.print(table, "")
    if only in (None, Listing.agents):
        for kind, agents in _agents_by_kind().items():
            console.print(kind, style="bold underline")
            for names, summary in agents:
                console.print(f"  {', '.join(names)}", style="bold")
                console.print(Padding.indent(summary, 6))
            console.line()
    if only in (None, Listing.suites):
        table = Table(
            Column("Suite", no_wrap=True), "Environments", "Seeds", "What it is for", box=None, pad_edge=False
        )
        for suite in SUITES.values():
            table.add_row(suite.name, str(len(suite.envs)), str(suite.seeds), suite.summary)
        console.print(table, "")


def _agents_by_kind() -> dict[str, list[tuple[list[str], str]]]:
    """Each agent's name followed by its variants', and its summary."""
    summaries = registered_agents()
    variants = {name: [each for ending in VARIANTS if (each := f"{name}-{ending}") in summaries] for name in summaries}
    kinds: dict[str, list[tuple[list[str], str]]] = {kind: [] for kind in KINDS.values()}
    for name in sorted(set(summaries).difference(*variants.values())):
        packages = registry()[name].module.split(".")
        kind = KINDS.get(".".join(packages[:2]), f"From {packages[0]}")
        kinds.setdefault(kind, []).append(([name, *variants[name]], summaries[name]))
    return {kind: agents for kind, agents in kinds.items() if agents}
