"""The report as one HTML file, which works offline."""

import base64
import hashlib
import importlib.resources
from typing import Any

import jinja2
import numpy as np

from jtc.grid.levels import is_inactive
from jtc.report.page import effect_charts, held, run_charts
from jtc.report.page.plotting import Scale
from jtc.report.summary import Summary

_SCRIPTS = ("common.js", "cells.js", "explorer.js", "runs.js", "charts.js")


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
    predicted = {"Best predicted": summary.unmeasured.index[0]} if len(summary.unmeasured.index) else {}
    return predicted | {"Best measured": np.array(measured)}


def _space(summary: Summary, part: held.Held, centres: dict[str, np.ndarray]) -> dict[str, Any]:
    findings, (index, numbers) = summary.findings, part.answers
    axes = [
        {
            "name": axis.name,
            "labels": summary.labels[mode],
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
    remarks: dict[int, list[str]] = {}
    for setting in summary.front if len(summary.digits) > 1 else summary.settings[:1]:
        remarks |= {
            run.number: ["front" if len(summary.digits) > 1 else "best"]
            for run in summary.replicates[setting.cell]
        }
    for run, target, expected in summary.outliers:
        remark = f"outlier: expected {target} near {summary.number(target, expected)}"
        remarks.setdefault(run.number, []).insert(0, remark)
    return [
        [
            int(run.number),
            [*run.params.values()],
            [*map(int, run.index)] or None,
            run.state,
            [_finite(run.values.get(name, np.nan)) for name in summary.digits],
            run.note or "",
            remarks.get(run.number, []),
        ]
        for run in summary.findings.runs
    ]


def _finite(value: float) -> float | None:
    return float(value) if np.isfinite(value) else None


def _packed(array: np.ndarray, dtype: Any) -> dict[str, str]:
    return {"type": np.dtype(dtype).name, "bytes": _base64(array.astype(dtype).tobytes())}


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()
