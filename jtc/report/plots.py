"""Matplotlib figures of a completion. Save one with `savefig`, or end a notebook's cell with it."""

import math
import re
from collections.abc import Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from jtc.completion import Completion
from jtc.grid import Grid
from jtc.grid.levels import is_inactive
from jtc.report.figures import STYLE

__all__ = ["heat_maps", "held_out", "main_effects"]

_MAX_TICKS, _MAX_LABEL, _MAX_PANELS, _MAX_PIXELS, _MAX_POINTS = 14, 22, 12, 10**6, 5000

Labels = Sequence[Sequence[str]] | None


@matplotlib.rc_context(STYLE)
def heat_maps(result: Completion, count: int = 3, labels: Labels = None) -> Figure:
    """Draws the mean over the other axes, for the pairs of axes that explain most.

    Args:
      result: what `jtc.complete` gave.
      count: the most pairs to draw.
      labels: for each axis, the text of its levels, in place of its own.

    Returns:
      A figure with a panel for each pair. Dots mark measured cells.
    """
    grid, alone = result.grid, result.importance()
    shares = result.interactions(10**3)
    ranked = sorted(shares, key=lambda pair: -(shares[pair] + alone[pair[0]] + alone[pair[1]]))
    sizes = {pair: [len(grid.axes[name]) for name in pair] for pair in ranked}
    pairs = [pair for pair in ranked if min(sizes[pair]) > 1 and math.prod(sizes[pair]) <= _MAX_PIXELS]
    figure, panels = _panels(len(pairs[:count]), 3, (4.6, 4.0))
    for panel, pair in zip(panels, pairs, strict=False):
        down, across = map(grid.names.index, pair)
        possible = np.zeros(sizes[pair], bool)
        for box in grid.discrete.parts:
            possible[np.ix_(box[down], box[across])] = True
        means = np.where(possible, result.pair_means(*pair), np.nan)
        figure.colorbar(panel.imshow(means, origin="lower", aspect="auto", interpolation="nearest"), ax=panel)
        columns, rows = np.unique(result.observed.index[:, [across, down]], axis=0).T
        size = min(22, 9000 / max(means.shape) ** 2)
        panel.scatter(columns, rows, s=size, color="white", edgecolors="black", linewidths=0.6)
        _label(panel.xaxis, grid, across, labels)
        _label(panel.yaxis, grid, down, labels)
    return figure


@matplotlib.rc_context(STYLE)
def main_effects(result: Completion, labels: Labels = None) -> Figure:
    """Draws how far each level lies from the mean.

    Args:
      result: what `jtc.complete` gave.
      labels: as for `heat_maps`.

    Returns:
      A figure with a panel for each of the 12 most important axes.
    """
    shares, effects = result.importance(), result.main_effects()
    names = [name for name in shares if len(effects[name]) > 1][:_MAX_PANELS]
    figure, panels = _panels(len(names), 4, (3.3, 3.0), sharey=True)
    for panel, name in zip(panels, names, strict=False):
        mode = result.grid.names.index(name)
        axis = result.grid.modes[mode]
        panel.axhline(0, color="0.8", linewidth=1)
        effect = np.where([*map(is_inactive, axis.levels)], np.nan, effects[name])
        panel.plot(effect, "o-" if axis.is_placed.sum() > 1 else "o", markersize=4)
        panel.margins(x=0.12)
        panel.set_title(f"{shares[name]:.0%} of the variance", fontsize="medium")
        _label(panel.xaxis, result.grid, mode, labels)
    figure.supylabel("Difference from the mean", fontsize="medium")
    return figure


@matplotlib.rc_context(STYLE)
def held_out(result: Completion) -> Figure:
    """Draws each measured cell against its cross-validated prediction.

    Args:
      result: what `jtc.complete` gave.

    Returns:
      A figure with one panel. Of more than 5,000 cells, it shows an even sample.
    """
    figure, [panel] = _panels(1, 1, (4.2, 4.0))
    shown = slice(None, None, math.ceil(len(result.observed) / _MAX_POINTS))
    measured = result.observed.value
    panel.plot(*[[measured.min(), measured.max()]] * 2, color="0.7", linewidth=1)
    panel.scatter(measured[shown], result.held_out[shown], s=14, alpha=0.6, linewidths=0)
    panel.set(xlabel="Measured", ylabel="Predicted without that cell")
    return figure


def _panels(
    count: int, most_across: int, size: tuple[float, float], sharey: bool = False
) -> tuple[Figure, list[Axes]]:
    across = min(max(count, 1), most_across)
    down = math.ceil(max(count, 1) / across)
    figure = Figure((size[0] * across, size[1] * down), layout="constrained")
    panels = list(figure.subplots(down, across, squeeze=False, sharey=sharey).ravel())
    for unused in panels[count:]:
        unused.remove()
    return figure, panels[:count]


def _label(side: Any, grid: Grid, mode: int, labels: Labels) -> None:
    texts = labels[mode] if labels else grid.modes[mode].labels
    ticks = range(0, len(texts), math.ceil(len(texts) / _MAX_TICKS))
    shown = [_shortened(texts[tick] or "(blank)") for tick in ticks]
    slanted = side.axis_name == "x" and len(shown) * max(map(len, shown)) > 30
    side.set_ticks(ticks, shown, fontsize="small", **({"rotation": 40, "ha": "right"} if slanted else {}))
    side.set_label_text(_shortened(grid.names[mode], 40))


def _shortened(text: str, most: int = _MAX_LABEL) -> str:
    text = f"{float(text):.3g}" if re.fullmatch(r"-?\d+\.\d{7,}(e-?\d+)?", text) else " ".join(text.split())
    return text if len(text) <= most else f"{text[: most - 8]}…{text[-7:]}"
