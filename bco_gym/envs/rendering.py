"""Frames that show an environment's domain, its current loss and the recent plays."""

from __future__ import annotations

from typing import Any, cast

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.cm import ScalarMappable
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from numpy.typing import NDArray

from ..agent import Problem
from ..inputs import Array
from .views import COLORS, INK, LATEST, PLAYS, view_of

WIDTH, HEIGHT, DPI = 560, 480, 100  # video codecs want multiples of 16


class Renderer:
    """Draws the axes and labels once, and for each frame only what has changed."""

    def __init__(self, problem: Problem, name: str, frames_a_second: int) -> None:
        self._problem, self._frames_a_second = problem, frames_a_second
        self._window: Figure | None = None
        self._figure = figure = Figure((WIDTH / DPI, HEIGHT / DPI), DPI, facecolor="white")
        self._canvas = cast(Any, FigureCanvasAgg(figure))  # its blitting methods have no annotations
        axes = figure.add_axes((0.14, 0.15, 0.68, 0.73))
        axes.tick_params(labelsize=8)
        axes.spines[["top", "right"]].set_visible(False)
        self._axes, self._view, dim = axes, view_of(problem.domain, axes), problem.domain.dim
        axes.autoscale_view()
        axes.set_autoscale_on(False)
        by_item = self._view.probes is None
        self.probes = np.eye(dim + 1, dim) if self._view.probes is None else self._view.probes  # the origin comes last

        bar = figure.add_axes((0.885, 0.2, 0.03, 0.63))
        figure.colorbar(ScalarMappable(cmap=COLORS), bar, ticks=[], label="cost" if by_item else "loss")
        self._lowest, self._highest = (figure.text(0.9, y, "", ha="center", size=9) for y in (0.16, 0.845))
        self._round = figure.text(0.03, 0.905, "", size=9, color=INK)
        figure.text(0.03, 0.95, name, size=12, weight="bold", color=INK, parse_math=False)
        keys = [Line2D([], [], marker="o", linestyle="", color=color) for color in (PLAYS, LATEST)]
        names = ["recent plays", "latest play"]
        figure.legend(keys, names, loc="lower center", ncols=2, frameon=False, fontsize=9, borderaxespad=0)
        self._canvas.draw()
        self._background = self._canvas.copy_from_bbox(figure.bbox)

    def frame(self, losses: Array, plays: Array, rounds_played: int) -> NDArray[np.uint8]:
        """The picture for the losses at `probes`, as RGB values of shape (HEIGHT, WIDTH, 3)."""
        problem, values = self._problem, losses[:-1] - losses[-1] if self._view.probes is None else losses
        low, high = values.min(), values.max()
        shades = (values - low) / (high - low or 1.0)
        self._lowest.set_text(f"{low:.3g}")
        self._highest.set_text(f"{high:.3g}")
        self._round.set_text(f"{rounds_played:,} of {problem.horizon:,} rounds played, d = {problem.domain.dim}")
        self._canvas.restore_region(self._background)
        fixed = set(self._axes.get_children())
        self._view.draw(shades, plays)
        for artist in self._axes.get_children():
            if artist not in fixed:
                self._figure.draw_artist(artist)
                artist.remove()
        for text in (self._lowest, self._highest, self._round):
            self._figure.draw_artist(text)
        return np.array(np.asarray(self._canvas.buffer_rgba())[..., :3])

    def show(self, frame: NDArray[np.uint8]) -> None:
        """Put the frame in a window, if matplotlib's back end has windows."""
        from matplotlib import pyplot  # only windows need its global state

        if self._window is None:
            self._window = pyplot.figure(figsize=(WIDTH / DPI, HEIGHT / DPI), dpi=DPI)
            self._window.add_axes((0, 0, 1, 1), frameon=False, xticks=[], yticks=[]).imshow(frame)
            if self._window.canvas.required_interactive_framework:
                self._window.show()
        else:
            self._window.axes[0].images[0].set_data(frame)
        if self._window.canvas.required_interactive_framework:
            self._window.canvas.draw_idle()
            self._window.canvas.start_event_loop(1 / self._frames_a_second)

    def close(self) -> None:
        if self._window is not None:
            from matplotlib import pyplot

            pyplot.close(self._window)
            self._window = None
