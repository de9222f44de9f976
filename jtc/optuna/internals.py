"""Every private name of Optuna that jtc uses. A test names each, and pyproject.toml bounds the version."""

from typing import Any

from optuna import Study
from optuna.distributions import BaseDistribution
from optuna.storages import BaseStorage

FIXED = "fixed_params"  # The system attribute that holds an enqueued trial's levels.


def location(study: Study) -> tuple[BaseStorage, int]:
    """The study's storage, and its id there. A sampler has no other way to write to a trial."""
    return study._storage, study._study_id


def allows(distribution: BaseDistribution, level: Any) -> bool:
    return distribution._contains(distribution.to_internal_repr(level))
