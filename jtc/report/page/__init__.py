"""The report as one HTML file, which works offline."""

import base64
import collections
import hashlib
import importlib.resources
from typing import Any

import jinja2
import numpy as np

from jtc.grid.levels import is_inactive
from jtc.redaction import redacted
from jtc.report.page import choice_charts, effect_charts, held, run_charts
from jtc.report.page.plotting import Scale, brief
from jtc.report.summary import Listing, Summary
from jtc.trials.trial import Trial

_SCRIPTS = ("common.js", "cells.js", "explorer.js", "runs.js", "saving.js", "charts.js")


def render(summary: Summary) -> str:
    files = importlib.resources.files(__name__)
    scripts = [
        importlib.resources.files("plotly").joinpath("package_data/plotly.min.js").read_text("utf-8"),
        "\n".join(files.joinpath(name).read_text("utf-8") for name in _SCRIPTS),
    ]
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    centres = _centres(summary)
    part = held.choose(summary, [*centres.values()])
    page = environment.from_string(files.joinpath("page.html").read_text("utf-8")).render(
        summary=summary,
        findings=summary.findings,
        run_charts=run_charts,
        effect_charts=effect_charts,
        choice_charts=choice_charts,
        failures=_failures(summary),
        cells=summary.findings.grid.discrete.region().size,
        part=part,
        data={**_space(summary, part, centres), "runs": _runs(summary)},
        style=files.joinpath("page.css").read_text("utf-8"),
        scripts=scripts,
        # The browser runs these two scripts and no other, whatever a name or a level holds.
        hashes=[_base64(hashlib.sha256(script.encode()).digest()) for script in scripts],
    )
    return page.encode(errors="replace").decode()  # A file's name may not be valid Unicode.


def _centres(summary: Summary) -> dict[str, np.ndarray]:
    """The settings that the page offers to start from."""
    _, maximize, completion = summary.findings.outcomes[0]
    observed = completion.observed
    placed = (setting.index for setting in summary.settings)
    measured = next(placed, observed.index[(np.argmax if maximize else np.argmin)(observed.value)])
    grid, centres = summary.findings.grid, {}
    if summary.choices:
        centres["Recommended"] = grid.nearest(grid.as_rows([summary.choices[0].recommendation.cell]))[0]
    elif len(summary.unmeasured.index):
        centres["Best predicted"] = summary.unmeasured.index[0]
    return centres | {"Best measured": np.array(measured)}


def _failures(summary: Summary) -> Listing:
    found = summary.findings
    failed = (run for run in found.runs if run.state == "failed")
    rows = [[summary.row(run), *run.params.values(), _note(summary, run)] for run in failed]
    return Listing("Failed runs", ["row", *found.grid.names, "reason"], rows)


def _note(summary: Summary, run: Trial) -> str:
    """The table's own words say more than its status does."""
    remark = summary.findings.labels.remarks.get(run.number)
    return "; ".join(filter(None, [run.note if run.note != run.state else "", remark and redacted(remark)]))


def _space(summary: Summary, part: held.Held, centres: dict[str, np.ndarray]) -> dict[str, Any]:
    findings, (index, numbers) = summary.findings, part.answers
    axes = [
        {
            "name": axis.name,
            "labels": summary.labels[mode],
            "brief": brief(summary.labels[mode]),
            "place": axis.geometry.place.tolist(),
            "placed": axis.is_placed.astype(int).tolist(),
            "blank": next((at for at, level in enumerate(axis.levels) if is_inactive(level)), None),
            "continuous": axis.name in summary.continuous,
            "retired": sorted(map(int, findings.retired[mode])),
            "lattice": part.lattice[mode].tolist() if part.lattice else None,
            "fine": part.fine[mode].tolist() if part.fine else None,
        }
        for mode, axis in enumerate(findings.grid.modes)
    ]
    targets = []
    for number, (name, maximize, completion) in enumerate(findings.outcomes):
        scale = Scale.of(summary, number)
        is_measured = completion.observed.find(index) >= 0
        best = summary.ranked[name][:1]
        targets.append(
            {
                **{"name": name, "maximize": bool(maximize), "digits": summary.digits[name]},
                **scale._asdict(),
                "best": summary.number(name, best[0].values[name]) if best else "not known",
                "measured": np.flatnonzero(is_measured).tolist(),
            }
        )
    effects = summary.effects[0].axes
    return {
        "axes": axes,
        "targets": targets,
        "byImportance": [effect.modes[0] for effect in effects] or [0],
        "centres": [[name, cell.tolist()] for name, cell in centres.items()],
        "isWhole": not part.lattice,
        "index": _packed(index, np.min_scalar_type(max(findings.grid.shape)).newbyteorder("<")),
        "numbers": _packed(numbers, held.float_type(numbers, max(summary.digits.values()))),
    }


def _runs(summary: Summary) -> list[list[Any]]:
    """Lists, which are smaller than objects. `common.js` names their items."""
    goal, names = summary.findings.goal, summary.findings.labels.names
    remarks = collections.defaultdict(list)  # By row and cell, since a row of a matrix holds many runs.
    for run, target, expected in summary.outliers:
        remarks[run.number, run.cell].append(
            f"outlier: expected {target} near {summary.number(target, expected)}"
        )
    for setting in summary.front or summary.settings[:1]:
        for run in summary.replicates[setting.cell]:
            remarks[run.number, run.cell].append("front" if summary.front else "best")
    return [
        [
            int(run.number),
            names.get(run.number, ""),
            [*run.params.values()],
            [*map(int, run.index)] or None,
            run.state,
            [_finite(run.values.get(name, np.nan)) for name in summary.digits],
            _note(summary, run),
            remarks.get((run.number, run.cell), []) + ["outside the limits"] * goal.breaks_limits(run),
        ]
        for run in summary.findings.runs
    ]


def _finite(value: float) -> float | None:
    return float(value) if np.isfinite(value) else None


def _packed(array: np.ndarray, dtype: Any) -> dict[str, str]:
    return {"type": np.dtype(dtype).name, "bytes": _base64(array.astype(dtype).tobytes())}


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()
