"""An experiment's figure: a panel for each tensor, with one standard deviation over the seeds."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from jtc.report.tables import Row, copy_numbers, distinct_labels, gathered, grouped, label, measure_of

# A level such as $x$ stays text. Each label is made under this setting, and keeps it.
STYLE: Any = {"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False}
LOG_AXES = ("", "x", "y", "xy")
_AXIS_TITLES = {
    "fraction": "Share of cells observed",
    "smoothness": "Smoothness λ",
    "rank": "Rank",
    "evaluations": "Evaluations",
}


@matplotlib.rc_context(STYLE)
def results_figure(rows: Sequence[Row], measure: str, x: str, log_axes: str = "") -> Figure:
    """Bars if `x` is "model"; otherwise a curve for each method against the column `x`."""
    rows, title = gathered(rows), measure_of(measure).title
    tensors = list(dict.fromkeys(row["tensor"] for row in rows))
    lines, columns = _layout(len(tensors))
    by_fraction = x != "fraction" and len({row.get("fraction") for row in rows}) > 1
    scores: dict[str, Any] = {tensor: defaultdict(lambda: defaultdict(list)) for tensor in tensors}
    # A method without this measure is left out, unless that would leave nothing to draw.
    drawn = [row for row in rows if len(row[measure])] or rows
    for row, number in zip(drawn, copy_numbers(drawn), strict=True):
        place = _number(row.get(x))
        method = label(row, without="" if place is None else x) + number
        method += f", {100 * row['fraction']:g}%" if by_fraction else ""
        scores[row["tensor"]][method][place].append(row[measure])

    methods = len(scores[tensors[0]])
    height = max(2.4, 0.9 + 0.22 * methods) if x == "model" else 3.0
    legend_height = 0 if x == "model" else 0.25 * math.ceil(methods / 2)
    figure = Figure((4 * columns + 3, min(60, height * lines + legend_height)), layout="constrained")
    panels = figure.subplots(lines, columns, squeeze=False, sharey=x == "model").ravel()
    for panel, tensor in zip(panels, tensors, strict=False):
        panel.set_title(tensor)
        if x == "model":
            _bars(panel, scores[tensor])
            panel.set(xlabel=title, xscale="log" if log_axes else "linear")
        else:
            _curves(panel, scores[tensor])
            panel.set(**{f"{side}scale": "log" for side in log_axes})
            panel.set_ylim(bottom=None if "y" in log_axes or measure_of(measure).higher_is_better else 0)
            panel.set(xlabel=_AXIS_TITLES.get(x, x), ylabel=title)
    for unused in panels[len(tensors) :]:
        unused.set_visible(False)
    if x != "model":
        figure.legend(
            *panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=2, frameon=False
        )
    return figure


@matplotlib.rc_context(STYLE)
def losses_figure(curves: Sequence[Row]) -> Figure:
    """A line for each curve's `losses` against its `steps`. Seeds share a colour."""
    names = [curve["names"] for curve in curves]
    by_fraction = len({name["fraction"] for name in names}) > 1
    labelled = [
        {**curve, "method": method + (f", {100 * curve['names']['fraction']:g}%" if by_fraction else "")}
        for curve, method in zip(curves, distinct_labels(names), strict=True)
    ]
    methods = dict.fromkeys(curve["method"] for curve in labelled)
    colours = {method: f"C{number}" for number, method in enumerate(methods)}
    tensors = grouped(labelled, lambda curve: curve["names"]["tensor"])
    lines, columns = _layout(len(tensors))
    height = min(60, 3.4 * lines + 0.25 * math.ceil(len(colours) / 2))
    figure = Figure((4 * columns + 3, height), layout="constrained")
    panels, handles = figure.subplots(lines, columns, squeeze=False).ravel(), {}
    for panel, (tensor, drawn) in zip(panels, tensors.items(), strict=False):
        for curve in drawn:
            method = curve["method"]
            [handles[method]] = panel.plot(curve["steps"], curve["losses"], colours[method], linewidth=1)
        scale = "log" if panel.dataLim.y0 > 0 else "linear"
        panel.set(title=tensor, xlabel="Step", ylabel="Training loss", yscale=scale)
    for unused in panels[len(tensors) :]:
        unused.set_visible(False)
    figure.legend(handles.values(), handles, loc="outside lower center", ncols=2, frameon=False)
    return figure


@matplotlib.rc_context(STYLE)
def factors_figure(rows: Iterable[Row]) -> Figure | None:
    """A line for each component, along each axis, of the first tensor's and seed's first few models."""
    rows = iter(rows)
    if (first := next(rows, None)) is None:
        return None
    same = itertools.takewhile(
        lambda x: all(x[name] == first[name] for name in ("tensor", "fraction", "seed")), rows
    )
    parts = ("member", "axis", "level", "component", "value")
    models = grouped(
        [first, *same], lambda x: (label({k: v for k, v in x.items() if k not in parts}), x["member"])
    )
    shown = [
        (name, grouped(own, lambda x: x["axis"])) for (name, member), own in models.items() if not member
    ][:6]
    figure = Figure((2.6 * len(shown[0][1]), 2.4 * len(shown)), layout="constrained")
    for part, (name, axes) in zip(figure.subfigures(len(shown), squeeze=False).ravel(), shown, strict=True):
        part.suptitle(f"{name}: {first['tensor']}, seed {first['seed']}", fontsize="medium")
        for panel, (axis, own) in zip(
            part.subplots(1, len(axes), squeeze=False)[0], axes.items(), strict=True
        ):
            for component in grouped(own, lambda x: x["component"]).values():
                panel.plot([x["value"] for x in component], marker="o", markersize=3)
            ticks = range(0, len(component), math.ceil(len(component) / 8))
            panel.set_xticks(
                ticks, [component[n]["level"][:12] for n in ticks], rotation=40, ha="right", fontsize="small"
            )
            panel.set_xlabel(axis)
    return figure


def _layout(panels: int) -> tuple[int, int]:
    columns = min(panels, 3 if panels > 4 else 2)
    return math.ceil(panels / columns), columns


def _number(value: Any) -> float | None:
    try:
        return float(value)
    except (TypeError, ValueError):  # A baseline has no rank, and an ensemble has several.
        return None


def _mean_and_deviation(parts: Sequence[np.ndarray]) -> tuple[float, float]:
    finite = np.concatenate([scores[np.isfinite(scores)] for scores in parts])
    return (float(finite.mean()), float(finite.std())) if len(finite) else (math.nan, math.nan)


def _bars(panel: Axes, methods: dict[str, Any]) -> None:
    mean, deviation = np.transpose([_mean_and_deviation(scores[None]) for scores in methods.values()])
    colours = [
        "C1" if method.startswith("tensemble") else "C0" if "rank" in method else "0.6" for method in methods
    ]
    panel.barh(list(methods), mean, xerr=deviation, color=colours)
    panel.yaxis.set_inverted(True)


def _curves(panel: Axes, methods: dict[str, Any]) -> None:
    for number, (method, scores) in enumerate(methods.items()):
        colour, places = f"C{number}", sorted(scores)
        mean, deviation = np.transpose([_mean_and_deviation(scores[place]) for place in places])
        low, high = mean - deviation, mean + deviation
        if places == [None]:
            panel.axhline(mean[0], color=colour, linestyle="--", label=method)
            panel.axhspan(low[0], high[0], color=colour, alpha=0.12, linewidth=0)
        else:
            panel.plot(places, mean, color=colour, marker="o", markersize=3, label=method)
            panel.fill_between(places, low, high, color=colour, alpha=0.15, linewidth=0)
