"""Charts of the runs: their progress, their cross-validation and their trade-offs."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from jtc.report.page.plotting import (
    BLUE,
    GREY,
    VERMILION,
    Chart,
    Scale,
    Trace,
    cut,
    finished_runs,
    markers,
    short,
    spread,
)
from jtc.report.summary import Summary
from jtc.trials.goal import one_per_cell
from jtc.trials.trial import Trial

_MOST_POINTS, _MOST_FRONTS = 2000, 6
_OUTLIER = {
    "name": "Outlier (may be off the scale)",
    "color": VERMILION,
    "symbol": "x",
    "size": 9,
    "opacity": 1,
}


def progress(summary: Summary, number: int) -> Chart:
    name = summary.findings.outcomes[number].name
    runs, scale = finished_runs(summary, name), Scale.of(summary, number)
    rows, values = np.array([run.number for run in runs]), np.array([run.values[name] for run in runs])
    goal = summary.findings.goal.only(name)
    faulty = np.array([summary.is_doubtful(run, name) for run in runs], bool)
    scores = np.where(faulty, -np.inf, [goal.scores(run)[0] if goal.admits(run) else -np.inf for run in runs])
    best = np.maximum.accumulate(scores)
    records = np.flatnonzero(best > np.append(-np.inf, best[:-1]))
    records = np.union1d(records, np.flatnonzero(best > -np.inf)[-1:])  # The line goes on to the last row.
    records = records[spread(len(records), _MOST_POINTS)]
    shown = np.union1d(spread(len(runs), _MOST_POINTS), records)
    traces = [
        markers(
            rows[chosen].tolist(),
            scale.pinned(values[chosen]),
            [_hover(summary, runs[at].params.values(), {name: values[at]}) for at in chosen],
            **style,
        )
        for chosen, style in _by_soundness(shown, faulty, "Run")
    ]
    line = {"color": BLUE, "width": 2.5, "shape": "hv"}
    steps = {"x": rows[records].tolist(), "y": scale.pinned(goal.signs[name] * best[records]), "line": line}
    traces.append({**steps, "name": "Best so far", "mode": "lines", "hoverinfo": "skip"})
    layout = {"xaxis": {"title": {"text": "Row of the table"}}, "yaxis": scale.axis(cut(name, 28))}
    return Chart(f"Progress of {name}", traces, layout)


def held_out(summary: Summary, number: int) -> Chart:
    name, _, completion = summary.findings.outcomes[number]
    observed, guesses, scale = completion.observed, completion.held_out, Scale.of(summary, number)
    faulty = np.isin(np.arange(len(observed)), observed.find(summary.outlier_cells[number]))
    ends = scale.pinned([observed.value.min(), observed.value.max()])
    drawn = [scale.low, scale.high, *guesses[~faulty & ((guesses > 0) | (not scale.log))]]
    wide = Scale(scale.log, min(drawn), max(drawn))
    line = {"color": GREY, "dash": "dot", "width": 1.5}
    traces = [{"x": ends, "y": ends, "mode": "lines", "line": line, "hoverinfo": "skip", "name": "No error"}]
    for chosen, style in _by_soundness(spread(len(observed), _MOST_POINTS), faulty, "Setting", BLUE):
        texts = [
            _hover(summary, summary.spelt(observed.index[at]), {name: observed.value[at]})
            + f"<br>predicted: {summary.number(name, guesses[at])}"
            for at in chosen
        ]
        x, y = scale.pinned(observed.value[chosen]), wide.pinned(guesses[chosen])
        traces.append(markers(x, y, texts, **style))
    layout = {"xaxis": scale.axis("Measured"), "yaxis": wide.axis("Predicted without it")}
    return Chart(f"Cross-validation of {name}", traces, layout)


def fronts(summary: Summary) -> list[Chart]:
    """One for each pair of targets."""
    pairs = itertools.combinations(range(len(summary.findings.outcomes)), 2)
    return [_front(summary, pair) for pair in itertools.islice(pairs, _MOST_FRONTS)] if summary.front else []


def _front(summary: Summary, pair: tuple[int, int]) -> Chart:
    outcomes, scales = summary.findings.outcomes, [Scale.of(summary, number) for number in pair]
    names, on_front = [outcomes[number].name for number in pair], {each.cell for each in summary.front}
    whole = [
        each
        for each in one_per_cell(summary.findings.runs)
        if each.state == "done" and {*names} <= {*each.values}
    ]
    faulty = {outlier.run.cell for outlier in summary.outliers if outlier.target in names}

    def trace(settings: Sequence[Trial], **style: Any) -> Trace:
        shown = [settings[at] for at in spread(len(settings), _MOST_POINTS)]
        x, y = (
            s.pinned([each.values[name] for each in shown]) for s, name in zip(scales, names, strict=True)
        )
        return markers(x, y, [_hover(summary, each.params.values(), each.values) for each in shown], **style)

    best = trace(summary.front, name="Pareto front", color=BLUE, symbol="diamond", size=10, opacity=1)
    if len(outcomes) == 2:
        best |= {"mode": "lines+markers", "line": {"color": BLUE, "width": 1.5, "shape": "hv"}}
    traces = [
        trace([each for each in whole if each.cell not in on_front], name="Other settings", color=GREY),
        best,
        trace([each for each in whole if each.cell in faulty], **_OUTLIER),
    ]
    if planned := [each for each in summary.findings.suggestions if {*names} <= {*each.predictions}]:
        x, y = ([each.predictions[name].value for each in planned] for name in names)
        texts = [_hover(summary, w, {name: p.value for name, p in found.items()}) for w, found, _ in planned]
        traces.append(markers(x, y, texts, "To run next", VERMILION, "star-open", 12, 1))
    x_axis, y_axis = (
        scale.axis(f"{cut(name, 20)} ({'higher' if outcomes[number].maximize else 'lower'} is better)")
        for scale, name, number in zip(scales, names, pair, strict=True)
    )
    return Chart(" and ".join(names), traces, {"xaxis": x_axis, "yaxis": y_axis})


def _by_soundness(
    shown: np.ndarray, faulty: np.ndarray, name: str, color: str = GREY
) -> list[tuple[np.ndarray, dict[str, Any]]]:
    """The sound ones of the rows `shown`, and the outliers, each with its style."""
    return [
        (shown[~faulty[shown]], {"name": name, "color": color}),
        (np.flatnonzero(faulty)[:_MOST_POINTS], _OUTLIER),
    ]


def _hover(summary: Summary, written: Iterable[str], values: Mapping[str, float]) -> str:
    targets = (name for name in summary.digits if name in values)
    results = (f"<b>{short(name, 30)}: {summary.number(name, values[name])}</b>" for name in targets)
    pairs = zip(summary.findings.grid.names, written, strict=True)
    return "<br>".join([*results, *(f"{short(name, 30)}: {short(text, 30)}" for name, text in pairs if text)])
