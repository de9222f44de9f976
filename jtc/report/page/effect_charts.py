"""Charts of how each axis, and each pair of axes, moves a target."""

import math

import numpy as np

from jtc.report.effects import Effect
from jtc.report.page.plotting import (
    BLUE,
    GREEN,
    PURPLE,
    VERMILION,
    Chart,
    Scale,
    Trace,
    brief,
    cut,
    markers,
    short,
    spread,
)
from jtc.report.summary import Summary

_STYLES = [
    (BLUE, "circle", "solid"),
    (VERMILION, "square", "dash"),
    (GREEN, "diamond", "dot"),
    (PURPLE, "triangle-up", "dashdot"),
]
_MOST_NAMES, _MOST_NUMBERS = 24, 60
_LETTERS_ACROSS = 36  # Of all the labels along a small chart.


def effects(summary: Summary, number: int) -> tuple[list[Chart], list[Chart]]:
    """Those of single axes, which share a vertical scale, and those of pairs."""
    found, name = summary.effects[number], summary.findings.outcomes[number].name
    axes, pairs = ([_effect(summary, number, each) for each in some] for some in (found.axes, found.pairs))
    for charts, some in ((axes, found.axes), (pairs, found.pairs)):
        means = np.concatenate([np.empty(0), *(effect.means.ravel() for effect in some)])
        for chart in charts:
            low, high = np.nanmin(means), np.nanmax(means)
            log = bool(low > 0 and high > 20 * low and Scale.of(summary, number).log)
            chart.layout["yaxis"] = Scale(log, low, high).axis(cut(name, 16))
            if charts is axes and low < high:
                low, high = np.log10([low, high]) if log else (low, high)
                chart.layout["yaxis"]["range"] = [low - (high - low) / 20, high + (high - low) / 20]
    return axes, pairs


def _effect(summary: Summary, number: int, effect: Effect) -> Chart:
    """The mean along an axis: one line or, for a pair, one for each of a few levels of the shorter axis."""
    grid, (target, maximize, _) = summary.findings.grid, summary.findings.outcomes[number]
    modes, levels, means = effect.modes, effect.levels, effect.means.reshape(*effect.means.shape[:2], -1)
    if len(levels[-1]) > len(levels[0]):
        modes, levels, means = modes[::-1], levels[::-1], means.transpose(0, 2, 1)

    def shown(side: int, most_numbers: int, most_names: int) -> np.ndarray:
        """Numbers in their order, and then names from the best. Evenly spread, if there are too many."""
        axis, overall = grid.modes[modes[side]], np.nanmean(means[0], axis=1 - side)
        is_placed = axis.is_placed[levels[side]]
        ranks = np.where(is_placed, axis.geometry.place[levels[side]], -overall if maximize else overall)
        order = np.lexsort([ranks, ~is_placed])
        return order[spread(len(order), most_numbers if is_placed.any() else most_names)]

    along, is_pair = shown(0, _MOST_NUMBERS, _MOST_NAMES), len(modes) > 1
    lines = shown(1, len(_STYLES), len(_STYLES)) if is_pair else np.zeros(1, int)
    labels = [summary.labels[modes[0]][level] or "(unused)" for level in levels[0][along]]
    joined = int(grid.modes[modes[0]].is_placed[levels[0][along]].sum())
    traces, briefly = [], [brief(summary.labels[mode]) for mode in modes]
    for place, line in enumerate(lines):
        name = summary.labels[modes[1]][levels[1][line]] or "(unused)" if is_pair else ""
        texts = [
            "<b>{}</b> ({} to {})<br>".format(*(summary.number(target, value) for value in numbers))
            + ", ".join(short(part, 40) for part in (label, name) if part)
            for label, numbers in zip(labels, means[:, along, line].T, strict=True)
        ]
        shift = (place - (len(lines) - 1) / 2) * 0.15
        legend_name = short(briefly[1][levels[1][line]]) if is_pair else ""
        traces += _series(means[:, along, line], texts, joined, shift, legend_name, *_STYLES[place])
    stride = math.ceil(sum(len(label) + 2 for label in labels[:joined]) / _LETTERS_ACROSS)
    ticks = [*range(0, joined, min(stride, joined // 3) or 1), *range(joined, len(labels))]
    title = " × ".join(grid.names[mode] for mode in modes)
    if len(along) < len(levels[0]) and not joined:
        title += f" ({len(along)} of {len(levels[0]):,} levels)"
    x_axis: Trace = {
        "tickvals": ticks,
        "ticktext": [short(briefly[0][levels[0][along[at]]]) for at in ticks],
        "range": [-0.5, len(labels) - 0.5],
        "showgrid": False,
        **({"title": {"text": short(grid.names[modes[0]], 40)}} if is_pair else {}),
    }
    legend = {"title": {"text": short(grid.names[modes[-1]], 36), "side": "top"}}
    layout = {"xaxis": x_axis, "showlegend": is_pair, "legend": legend}
    # Slanted labels take height from the plot.
    is_slanted = sum(map(len, x_axis["ticktext"])) > _LETTERS_ACROSS
    return Chart(title, traces, layout, rows=(12 + 4 * is_pair) * is_slanted)


def _series(
    means: np.ndarray,
    texts: list[str],
    joined: int,
    shift: float,
    name: str,
    colour: str,
    symbol: str,
    dash: str,
) -> list[Trace]:
    """The first `joined` levels as a line in a band, and the rest as points with bars."""
    exists, x = ~np.isnan(means[0]), np.arange(means.shape[1])
    line, apart = x[exists & (x < joined)], x[exists & (x >= joined)]
    value, low, high = means

    def points(chosen: np.ndarray, shift: float) -> Trace:
        places, size = (chosen + shift).tolist(), 7 if len(x) < 30 else 3
        trace = markers(
            places, value[chosen].tolist(), [texts[at] for at in chosen], name, colour, symbol, size, 1
        )
        return trace | {"legendgroup": symbol}

    band = {
        "x": [*line.tolist(), *line[::-1].tolist()],
        "y": [*low[line].tolist(), *high[line[::-1]].tolist()],
        **{"mode": "none", "fill": "toself", "fillcolor": colour, "opacity": 0.18},
        **{"hoverinfo": "skip", "showlegend": False, "legendgroup": symbol},
    }
    bars = {"array": (high - value)[apart].tolist(), "arrayminus": (value - low)[apart].tolist()}
    traces = [
        band,
        points(line, 0) | {"mode": "lines+markers", "line": {"color": colour, "dash": dash}},
        points(apart, shift)
        | {"error_y": {**bars, "color": colour, "width": 0}, "showlegend": not len(line)},
    ]
    return [trace for trace in traces if trace["x"]]
