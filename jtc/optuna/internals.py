"""Every private name of Optuna that jtc uses. A test names each, and pyproject.toml bounds the version."""

import math
from collections.abc import Sequence
from typing import Any

from optuna import Study
from optuna.distributions import BaseDistribution
from optuna.samplers import PartialFixedSampler
from optuna.storages import BaseStorage
from optuna.trial import FrozenTrial

FIXED = "fixed_params"  # The system attribute that holds an enqueued trial's levels.


def location(study: Study) -> tuple[BaseStorage, int]:
    """The study's storage, and its id there. A sampler has no other way to write to a trial."""
    return study._storage, study._study_id


def allows(distribution: BaseDistribution, level: Any) -> bool:
    return distribution._contains(distribution.to_internal_repr(level))


def pinned(study: Study) -> dict[str, Any]:
    """The values that any `PartialFixedSampler` around the study's sampler gives in its place."""
    sampler, values = study.sampler, dict[str, Any]()
    while isinstance(sampler, PartialFixedSampler):
        values = sampler._fixed_params | values
        sampler = sampler._base_sampler
    return values


def constraints(frozen: FrozenTrial) -> dict[str, float]:
    """Optuna 4 has only the list that a sampler's `constraints_func` leaves in a system attribute."""
    if hasattr(frozen, "constraints"):
        return frozen.constraints
    return {str(place): value for place, value in enumerate(frozen.system_attrs.get("constraints") or ())}


def set_constraints(study: Study, frozen: FrozenTrial, values: Sequence[float]) -> None:
    """Where Optuna's own samplers leave what a `constraints_func` gives."""
    numbers = tuple(map(float, values))
    if any(map(math.isnan, numbers)):
        raise ValueError(f"constraints_func gave NaN for trial {frozen.number}.")
    study._storage.set_trial_system_attr(frozen._trial_id, "constraints", numbers)
