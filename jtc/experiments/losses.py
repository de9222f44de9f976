"""Training losses, few enough to keep in a sweep's journal."""

from collections.abc import Iterable, Sequence

import numpy as np

from jtc.engine import Fit
from jtc.experiments.runner import Row

KEPT_SEEDS = 5
_KEPT_STEPS = 100


def curves(cases: Iterable[tuple[Row, Sequence[Fit]]]) -> list[Row]:
    """A curve for each fit that kept its losses, named by the first row of results that it is a member of."""
    kept: dict[Fit, Row] = {}
    for names, members in cases:
        for number, fit in enumerate(members):
            if fit.losses is None or not fit.model.learns or fit in kept:
                continue
            spaced = np.unique(np.linspace(0, len(fit.losses) - 1, _KEPT_STEPS).round().astype(int))
            steps, losses = fit.losses[spaced].T
            kept[fit] = {
                "names": names | {"member": number if len(members) > 1 else ""},
                "steps": steps.astype(int).tolist(),
                "losses": [float(f"{loss:.6g}") for loss in losses],
            }
    return list(kept.values())


def table(kept: Sequence[Row]) -> list[Row]:
    """A row for each step of each curve."""
    return [
        curve["names"] | {"step": step, "loss": loss}
        for curve in kept
        for step, loss in zip(curve["steps"], curve["losses"], strict=True)
    ]
