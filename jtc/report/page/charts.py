"""The page's fixed charts, as plotly.js takes them. A shape or a dash repeats whatever a colour says."""

import itertools
import math
from collections.abc import Iterable, Sequence
from html import escape
from typing import Any, NamedTuple, Self

import numpy as np

from jtc.report.effects import Effect
from jtc.report.measured import Setting
from jtc.report.summary import Summary
from jtc.tables.runs import Run

# From Okabe and Ito's palette for the colour-blind.
_BLUE, _VERMILION, _GREEN, _PURPLE, _GREY = "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#8b96a3"
_STYLES = [
    (_BLUE, "circle", "solid"),
    (_VERMILION, "square", "dash"),
    (_GREEN, "diamond", "dot"),
    (_PURPLE, "triangle-up", "dashdot"),
]
_MOST_POINTS, _MOST_NAMES, _MOST_NUMBERS, _MOST_FRONTS = 2000, 24, 60, 6
_LETTERS, _LETTERS_ACROSS = 18, 36  # Of one label, and of all those along a small chart.
_OUTLIER = {
    "name": "Outlier (may be off the scale)",
    "color": _VERMILION,
    "symbol": "x",
    "size": 9,
    "opacity": 1,
}

Trace = dict[str, Any]


class Chart(NamedTuple):
    title: str
    traces: list[Trace]
    layout: dict[str, Any]


class Scale(NamedTuple):
    """How a target is drawn. An outlier is pinned just outside the other values, which it would flatten."""

    log: bool
    low: float
    high: float

    @classmethod
    def of(cls, summary: Summary, number: int) -> Self:
        name, _, completion = summary.findings.outcomes[number]
        observed, faulty = completion.observed, {o.run.row for o in summary.outliers if o.target == name}
        values = [run.values[name] for run in _done(summary, name) if run.row not in faulty]
        sound = np.delete(observed.value, observed.find(summary.outlier_cells[number]))
        low, middle, high = np.quantile([*values, *sound], [0, 0.5, 1]).tolist()
        if low > 0 and high > 20 * low and middle < high / 4:
            return cls(True, low / 1.5, high * 1.5)
        return cls(False, low - (high - low) / 10, high + (high - low) / 10)

    def axis(self, title: str) -> dict[str, Any]:
        ticks = {"dtick": "D2"} if self.log and self.high < 1000 * self.low else {}  # At 1, 2 and 5.
        return {"title": {"text": _short(title, 40)}, "type": "log" if self.log else "linear", **ticks}

    def pinned(self, values: Any) -> list[float]:
        return np.clip(values, self.low, self.high).tolist()


def progress(summary: Summary, number: int) -> Chart:
    name, maximize, _ = summary.findings.outcomes[number]
    runs, scale = _done(summary, name), Scale.of(summary, number)
    rows, values = np.array([run.row for run in runs]), np.array([run.values[name] for run in runs])
    best = (np.maximum if maximize else np.minimum).accumulate(values)
    records = np.flatnonzero((np.diff(best, prepend=np.nan) != 0) | (np.arange(len(best)) == len(best) - 1))
    records = records[_spread(len(records), _MOST_POINTS)]
    faulty = np.isin(rows, [outlier.run.row for outlier in summary.outliers if outlier.target == name])
    shown = np.union1d(_spread(len(runs), _MOST_POINTS), records)
    traces = [
        _points(
            rows[chosen].tolist(),
            scale.pinned(values[chosen]),
            [_hover(summary, runs[at].written, {name: values[at]}) for at in chosen],
            **style,
        )
        for chosen, style in _by_soundness(shown, faulty, "Run")
    ]
    line = {"color": _BLUE, "width": 2.5, "shape": "hv"}
    steps = {"x": rows[records].tolist(), "y": scale.pinned(best[records]), "line": line}
    traces.append({**steps, "name": "Best so far", "mode": "lines", "hoverinfo": "skip"})
    layout = {"xaxis": {"title": {"text": "Row of the table"}}, "yaxis": scale.axis(name)}
    return Chart(f"Progress of {name}", traces, layout)


def held_out(summary: Summary, number: int) -> Chart:
    name, _, completion = summary.findings.outcomes[number]
    observed, guesses, scale = completion.observed, completion.held_out, Scale.of(summary, number)
    faulty = np.isin(np.arange(len(observed)), observed.find(summary.outlier_cells[number]))
    ends = scale.pinned([observed.value.min(), observed.value.max()])
    line = {"color": _GREY, "dash": "dot", "width": 1.5}
    traces = [{"x": ends, "y": ends, "mode": "lines", "line": line, "hoverinfo": "skip", "name": "No error"}]
    for chosen, style in _by_soundness(_spread(len(observed), _MOST_POINTS), faulty, "Cell", _BLUE):
        texts = [
            _hover(summary, summary.spelt(observed.index[at]), {name: observed.value[at]})
            + f"<br>predicted: {summary.number(name, guesses[at])}"
            for at in chosen
        ]
        x, y = scale.pinned(observed.value[chosen]), scale.pinned(guesses[chosen])
        traces.append(_points(x, y, texts, **style))
    layout = {"xaxis": scale.axis("Measured"), "yaxis": scale.axis("Predicted without it")}
    return Chart(f"Cross-validation of {name}", traces, layout)


def fronts(summary: Summary) -> list[Chart]:
    """One for each pair of targets."""
    pairs = itertools.combinations(range(len(summary.findings.outcomes)), 2)
    return [_front(summary, pair) for pair in itertools.islice(pairs, _MOST_FRONTS)] if summary.front else []


def effects(summary: Summary, number: int) -> tuple[list[Chart], list[Chart]]:
    """Those of single axes, which share a vertical scale, and those of pairs."""
    found, name = summary.effects[number], summary.findings.outcomes[number].name
    axes, pairs = ([_effect(summary, number, each) for each in some] for some in (found.axes, found.pairs))
    for charts, some in ((axes, found.axes), (pairs, found.pairs)):
        means = np.concatenate([np.empty(0), *(effect.means.ravel() for effect in some)])
        for chart in charts:
            low, high = np.nanmin(means), np.nanmax(means)
            log = bool(low > 0 and high > 20 * low and Scale.of(summary, number).log)
            chart.layout["yaxis"] = Scale(log, low, high).axis(name)
            if charts is axes and low < high:
                low, high = np.log10([low, high]) if log else (low, high)
                chart.layout["yaxis"]["range"] = [low - (high - low) / 20, high + (high - low) / 20]
    return axes, pairs


def _front(summary: Summary, pair: tuple[int, int]) -> Chart:
    outcomes, scales = summary.findings.outcomes, [Scale.of(summary, number) for number in pair]
    names, on_front = [outcomes[number].name for number in pair], {id(each) for each in summary.front}
    whole = [each for each in summary.settings if {*names} <= {*each.means}]
    faulty = {outlier.run.row for outlier in summary.outliers if outlier.target in names}

    def trace(settings: Sequence[Setting], **style: Any) -> Trace:
        shown = [settings[at] for at in _spread(len(settings), _MOST_POINTS)]
        x, y = (s.pinned([each.means[name] for each in shown]) for s, name in zip(scales, names, strict=True))
        return _points(x, y, [_hover(summary, runs[0].written, means) for runs, means in shown], **style)

    best = trace(summary.front, name="Front", color=_BLUE, symbol="diamond", size=10, opacity=1)
    if len(outcomes) == 2:
        best |= {"mode": "lines+markers", "line": {"color": _BLUE, "width": 1.5, "shape": "hv"}}
    traces = [
        trace([each for each in whole if id(each) not in on_front], name="Other settings", color=_GREY),
        best,
        trace([each for each in whole if any(run.row in faulty for run in each.runs)], **_OUTLIER),
    ]
    if planned := [each for each in summary.findings.suggestions if {*names} <= {*each.predictions}]:
        x, y = ([each.predictions[name].value for each in planned] for name in names)
        texts = [_hover(summary, w, {name: p.value for name, p in found.items()}) for w, found, _ in planned]
        traces.append(_points(x, y, texts, "To run next", _VERMILION, "star-open", 12, 1))
    x_axis, y_axis = (
        scale.axis(f"{_cut(name, 20)} ({'higher' if outcomes[number].maximize else 'lower'} is better)")
        for scale, name, number in zip(scales, names, pair, strict=True)
    )
    return Chart(" and ".join(names), traces, {"xaxis": x_axis, "yaxis": y_axis})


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
        return order[_spread(len(order), most_numbers if is_placed.any() else most_names)]

    along, is_pair = shown(0, _MOST_NUMBERS, _MOST_NAMES), len(modes) > 1
    lines = shown(1, len(_STYLES), len(_STYLES)) if is_pair else np.zeros(1, int)
    labels = [summary.labels[modes[0]][level] or "(unused)" for level in levels[0][along]]
    joined = int(grid.modes[modes[0]].is_placed[levels[0][along]].sum())
    traces = []
    for place, line in enumerate(lines):
        name = summary.labels[modes[1]][levels[1][line]] or "(unused)" if is_pair else ""
        texts = [
            "<b>{}</b> ({} to {})<br>".format(*(summary.number(target, value) for value in numbers))
            + ", ".join(_short(part, 40) for part in (label, name) if part)
            for label, numbers in zip(labels, means[:, along, line].T, strict=True)
        ]
        shift = (place - (len(lines) - 1) / 2) * 0.15
        traces += _series(means[:, along, line], texts, joined, shift, _short(name), *_STYLES[place])
    stride = math.ceil(sum(len(label) + 2 for label in labels[:joined]) / _LETTERS_ACROSS)
    ticks = [*range(0, joined, min(stride, joined // 3) or 1), *range(joined, len(labels))]
    title = " × ".join(grid.names[mode] for mode in modes)
    if len(along) < len(levels[0]) and not joined:
        title += f" ({len(along)} of {len(levels[0]):,} levels)"
    x_axis = {
        "tickvals": ticks,
        "ticktext": [_short(labels[at]) for at in ticks],
        "range": [-0.5, len(labels) - 0.5],
        "showgrid": False,
        **({"title": {"text": _short(grid.names[modes[0]], 40)}} if is_pair else {}),
    }
    legend = {"title": {"text": _short(grid.names[modes[-1]])}}
    return Chart(title, traces, {"xaxis": x_axis, "showlegend": is_pair, "legend": legend})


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
        trace = _points(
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


def _points(
    x: list[Any],
    y: list[Any],
    texts: list[str],
    name: str,
    color: str,
    symbol: str = "circle",
    size: int = 6,
    opacity: float = 0.6,
) -> Trace:
    marker = {"color": color, "symbol": symbol, "size": size, "opacity": opacity}
    return {
        "x": x,
        "y": y,
        "text": texts,
        "hoverinfo": "text",
        "mode": "markers",
        "name": name,
        "marker": marker,
    }


def _by_soundness(
    shown: np.ndarray, faulty: np.ndarray, name: str, color: str = _GREY
) -> list[tuple[np.ndarray, dict[str, Any]]]:
    """The sound ones of the rows `shown`, and the outliers, each with its style."""
    return [
        (shown[~faulty[shown]], {"name": name, "color": color}),
        (np.flatnonzero(faulty)[:_MOST_POINTS], _OUTLIER),
    ]


def _hover(summary: Summary, written: Iterable[str], values: dict[str, float]) -> str:
    results = (f"<b>{_short(name, 30)}: {summary.number(name, value)}</b>" for name, value in values.items())
    pairs = zip(summary.findings.grid.names, written, strict=True)
    return "<br>".join(
        [*results, *(f"{_short(name, 30)}: {_short(text, 30)}" for name, text in pairs if text)]
    )


def _done(summary: Summary, target: str) -> list[Run]:
    return [run for run in summary.findings.runs if run.state == "done" and target in run.values]


def _spread(length: int, most: int) -> np.ndarray:
    return np.linspace(0, length - 1, min(length, most)).round().astype(int)


def _cut(text: str, letters: int) -> str:
    """In the middle, since long names often differ only at their ends."""
    return text if len(text) <= letters else f"{text[: letters // 2]}…{text[1 - letters // 2 :]}"


def _short(text: str, letters: int = _LETTERS) -> str:
    """plotly.js reads tags and entities in all its text."""
    return escape(_cut(text, letters), quote=False)
