"""One way to draw a loss and recent plays for each kind of domain. Colour is always the loss."""

from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.patches import Polygon
from matplotlib.ticker import MaxNLocator

from ..domains import Domain
from ..inputs import Array
from .shadow import fan, shadow_of

COLORS = colormaps["YlGnBu"].resampled(14)
INK, PLAYS, LATEST = "#22272e", "#ff8c42", "#d7263d"
_MOST_LABELS = 25


class View(NamedTuple):
    """Attributes:
    draw: Adds a frame's artists, from back to front, given the losses at `probes` scaled to [0, 1], and the plays.
    probes: The points at which it needs the loss. None for zero-one vectors, whose coordinates' costs it is given.
    """

    draw: Callable[[Array, Array], None]
    probes: Array | None = None


def view_of(domain: Domain, axes: Axes) -> View:
    """It sets the limits and the labels of the axes."""
    if domain.is_network:
        return _network(domain, axes)
    if domain.finite and domain.listed_actions() is None:
        return _bars(domain, axes)
    return _plane(domain, axes) if domain.rank > 1 else _segment(domain, axes)


def _draw_plays(axes: Axes, places: Array) -> None:
    """A dot for each, fading with age."""
    if len(places):
        fading = np.linspace(0.35, 1, len(places))
        axes.scatter(*places.T, s=20, facecolors=PLAYS, edgecolors=INK, alpha=fading, linewidths=0.4, clip_on=False)  # type: ignore[misc, arg-type]
        axes.scatter(*places[-1], s=70, c=LATEST, edgecolors="white", linewidths=1.2, clip_on=False)  # type: ignore[misc]


def _plane(domain: Domain, axes: Axes) -> View:
    """The domain's shadow, with contours of the loss."""
    plane, corners, labels, to_scale = shadow_of(domain)
    mesh, outline, listed = fan(domain.center, corners), corners @ plane, domain.listed_actions()
    if domain.is_simplex:
        axes.set_axis_off()
        for index in range(0, domain.dim, 1 + domain.dim // _MOST_LABELS):
            x, y = 1.1 * outline[index]
            axes.text(x, y, str(index + 1), ha="center", va="center", color=INK)
    if not to_scale:
        axes.set_yticks([])
    axes.locator_params(axis="both" if to_scale else "x", nbins=5)
    axes.update_datalim(outline)
    axes.margins(0.06)
    axes.set(xlabel=labels[0], ylabel=labels[1], aspect="equal" if to_scale else "auto")

    def draw(shades: Array, plays: Array) -> None:
        levels = np.linspace(-1e-9, 1 + 1e-9, COLORS.N + 1)
        axes.contourf(*(mesh @ plane).T, shades.reshape(mesh.shape[:2]).T, levels, cmap=COLORS)
        axes.add_artist(Polygon(outline, fill=False, edgecolor=INK, linewidth=1.2))
        axes.plot(*domain.center @ plane, "P", color="white", markeredgecolor=INK, markersize=7)
        if listed is not None:
            shown = listed[:: 1 + domain.size // 2000] @ plane
            axes.scatter(shown[:, 0], shown[:, 1], s=45, facecolors="white", edgecolors=INK)
        _draw_plays(axes, plays @ plane)

    return View(draw, mesh.reshape(-1, domain.dim))


def _segment(domain: Domain, axes: Axes) -> View:
    """The graph of the loss over a one-dimensional domain."""
    coordinate = int(np.argmax(domain.high - domain.low))
    direction = np.eye(1, domain.dim, coordinate)[0]
    probes = np.linspace(domain.minimize_linear(direction), domain.minimize_linear(-direction), 200)
    x = probes[:, coordinate]
    axes.update_datalim([(x[0], 0), (x[-1], 0)])
    axes.set(xlabel=f"coordinate {coordinate + 1}", ylabel="loss", yticks=[], ylim=(-0.05, 1.05))

    def draw(shades: Array, plays: Array) -> None:
        curve, played = np.column_stack([x, shades]), plays[:, coordinate]
        axes.plot(x, shades, color=INK, lw=7, solid_capstyle="round")
        sides = list(np.stack([curve[:-1], curve[1:]], axis=1))
        axes.add_collection(LineCollection(sides, colors=COLORS(shades[1:]), linewidths=5, capstyle="round"))
        _draw_plays(axes, np.column_stack([played, np.interp(played, x, shades)]))

    return View(draw, probes)


def _bars(domain: Domain, axes: Axes) -> View:
    """A stripe for each item, with a bar for how often it was played."""
    items, extent = np.arange(1, domain.dim + 1), (0.5, domain.dim + 0.5, 0, 1.08)
    axes.set(xlabel="item", ylabel="share of recent plays", xlim=extent[:2], ylim=extent[2:])
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))

    def draw(shades: Array, plays: Array) -> None:
        axes.imshow(shades[None], COLORS, vmin=0, vmax=1, extent=extent, aspect="auto", interpolation="nearest")
        if len(plays):
            axes.vlines(items, 0, plays.mean(0), color=PLAYS, linewidth=float(np.clip(130 / domain.dim, 0.5, 24)))
            chosen = items[plays[-1] > 0.5]
            axes.plot(chosen, np.full(len(chosen), 1.04), "o", color=LATEST, markeredgecolor="white", markersize=7)

    return View(draw)


def _network(domain: Domain, axes: Axes) -> View:
    """The graph from left to right. An edge's halo is as wide as its share of the recent paths."""
    edges = np.asarray(domain.routes())
    numbers, (nodes, curves) = edges[:, 0], _lay_out(edges[:, 1:].tolist())
    unit, height = float(np.clip(10 / nodes[:, 0].max(), 0.4, 1.5)), 0.3 + np.abs(curves[..., 1]).max()
    axes.update_datalim(nodes)
    axes.set_ylim(-height, height)
    axes.set_axis_off()

    def draw(shades: Array, plays: Array) -> None:
        used = plays[:, numbers]
        for shown, color, width in (
            (curves, PLAYS, 3.6 + 14 * used.sum(axis=0) / max(len(used), 1)),
            (curves[used[-1:].any(axis=0)], LATEST, 6.5),
            (curves, INK, 3.6),
            (curves, COLORS(shades[numbers]), 3),
        ):
            axes.add_collection(LineCollection(list(shown), colors=color, linewidths=width * unit))
        axes.scatter(nodes[:, 0], nodes[:, 1], s=55 * unit**2, c="white", edgecolors=INK, linewidths=0.8)

    return View(draw)


def _lay_out(edges: list[list[int]]) -> tuple[Array, Array]:
    """Places for the nodes and a curve for each edge, given (tail, head) pairs in topological order."""
    nodes = np.zeros((max(head for _, head in edges) + 1, 2))
    tails = defaultdict(list)
    for tail, head in edges:
        nodes[head, 0] = max(nodes[head, 0], nodes[tail, 0] + 1)
        tails[head].append(tail)
    for depth in range(1, int(nodes[:, 0].max()) + 1):
        # Keeping each node level with its predecessors avoids most crossings.
        layer = [node for node in tails if nodes[node, 0] == depth]
        layer.sort(key=lambda node: nodes[:, 1][tails[node]].mean())
        nodes[layer, 1] = np.arange(len(layer)) - (len(layer) - 1) / 2

    along, curves = np.linspace(0, 1, 24), []
    drawn: defaultdict[tuple[int, int], int] = defaultdict(int)
    for tail, head in edges:
        curve = np.linspace(nodes[tail], nodes[head], len(along))
        # Bow edges that run parallel to an earlier one, or that skip a layer and might cross a node.
        bow = drawn[tail, head] + (nodes[head, 0] - nodes[tail, 0] > 1)
        curve[:, 1] += (-1) ** (bow + tail) * ((bow + 1) // 2) * along * (1 - along)
        drawn[tail, head] += 1
        curves.append(curve)
    return nodes, np.array(curves)
