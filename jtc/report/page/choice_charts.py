"""Charts of what only some tables have: choices in their contexts, and learning curves."""

from collections.abc import Sequence

import numpy as np

from jtc.report.page.plotting import BLUE, GREY, VERMILION, Chart, Scale, Trace, markers, short, spread
from jtc.report.summary import Summary
from jtc.trials.trial import Trial

_PREDICTED_CONTEXTS, _MOST_CONTEXTS, _MOST_CURVES, _MOST_STEPS = 400, 40, 150, 60


def contexts(summary: Summary) -> Chart:
    """Contexts differ far more than choices do, so a colour compares the choices within one context."""
    found, (name, maximize, completion) = summary.findings, summary.findings.outcomes[0]
    over, grid, choices = found.goal.over, found.grid, [x.recommendation for x in summary.choices]
    levels = over.levels(_PREDICTED_CONTEXTS, np.random.default_rng(0))
    index = grid.nearest(over.cells(grid.as_rows([choice.cell for choice in choices]), levels))
    values = completion.predict(index).reshape(len(choices), -1).T
    index = index.reshape(len(choices), len(values), -1).transpose(1, 0, 2)
    best = (np.max if maximize else np.min)(values, axis=1, keepdims=True)
    in_logs = choices[0].in_logs and values.min() > 0
    gaps = 100 * np.abs(values / best - 1) if in_logs else np.abs(values - best)
    order = np.argsort(gaps[:, 0], kind="stable")[-_MOST_CONTEXTS:]  # The first choice's worst are on top.
    values, gaps, index = values[order], gaps[order], index[order]
    labels = [", ".join(np.take(summary.spelt(cells[0]), over.axes())) for cells in index]
    texts = [
        [
            f"<b>{short(name, 30)}: {summary.number(name, value)}</b><br>{short(label, 60)}"
            f"<br>{short(str(choice), 60)}"
            for value, choice in zip(row, summary.choices, strict=True)
        ]
        for row, label in zip(values, labels, strict=True)
    ]
    bar = {"thickness": 12, "outlinewidth": 0, "ticksuffix": "%" * bool(in_logs)}
    heat = {"type": "heatmap", "z": gaps.tolist(), "text": texts, "hoverinfo": "text", "xgap": 1, "ygap": 1}
    traces = [heat | {"colorscale": "Viridis", "reversescale": True, "colorbar": bar}]
    states = {(run.index, run.state) for run in found.runs}
    for state, word, symbol in (("done", "Measured", "circle"), ("failed", "Failed", "x")):
        places = [at for at in np.ndindex(values.shape) if (tuple(index[at].tolist()), state) in states]
        trace = markers([x for _, x in places], [y for y, _ in places], [], word, "#1b2430", symbol, 8, 1)
        trace["marker"]["line"] = {"color": "#fff", "width": 1}
        traces.append(trace | {"hoverinfo": "skip"})

    def axis(texts: Sequence[str]) -> Trace:
        ticks = {"tickvals": [*range(len(texts))], "ticktext": texts}
        return ticks | {"range": [-0.5, len(texts) - 0.5], "showgrid": False}

    across = axis([str(rank + 1) for rank in range(len(choices))]) | {"title": {"text": "Choice, by rank"}}
    layout = {"xaxis": across, "yaxis": axis([*map(short, labels)]), "showlegend": True}
    title = f"How far each choice's {name} is behind the best of them, in each {' and '.join(over.ways)}"
    is_part = len(labels) < np.take(grid.shape, over.axes()).prod()
    title += f" (the {len(labels)} in which the first is weakest)" * bool(is_part)
    return Chart(title, traces, layout, rows=len(labels))


def curves(summary: Summary) -> Chart:
    found, name = summary.findings, summary.findings.goal.first
    runs = [run for run in found.runs if run.curve]
    best = [run for each in summary.settings[:1] for run in summary.replicates[each.cell] if run.curve]
    stopped = [run for run in runs if run.state in ("pruned", "failed")]
    others = [run for run in runs if run.state not in ("pruned", "failed")]
    stopped, others = ([some[at] for at in spread(len(some), _MOST_CURVES)] for some in (stopped, others))

    def lines(some: Sequence[Trial], label: str, colour: str, width: float) -> Trace:
        points: list[tuple] = []
        for run in some:
            steps = [*run.curve.items()]
            points += [
                (*steps[at], short(f"Row {summary.row(run)}", 60)) for at in spread(len(steps), _MOST_STEPS)
            ]
            points.append((None, None, None))
        trace = {key: [point[at] for point in points] for at, key in enumerate(("x", "y", "text"))}
        line = {"color": colour, "width": width}
        return trace | {"name": label, "mode": "lines", "line": line, "hoverinfo": "text+x+y"}

    ends = [max(run.curve.items()) for run in stopped]
    names = [short(f"Row {summary.row(run)}", 60) for run in stopped]
    traces = [
        lines(stopped, "Stopped", GREY, 1) | {"showlegend": False},
        markers([x for x, _ in ends], [y for _, y in ends], names, "Stopped", GREY, "x", 7, 1),
        lines(others, "Not stopped", BLUE, 1),
        lines(best, "Best", VERMILION, 3),
    ]
    values = np.array([value for run in runs for value in run.curve.values()])
    low, high = values.min(), values.max()
    scale = Scale(bool(low > 0 and high > 20 * low and not found.outcomes[0].maximize), low, high)
    step = short(found.last_step[0] if found.last_step else "step")
    layout = {"xaxis": {"title": {"text": step}}, "yaxis": scale.axis(name)}
    part = f" (of {len(stopped) + len(others)} runs)" * (len(stopped) + len(others) < len(runs))
    return Chart(f"Learning curves{part}", traces, layout)
