"""The file of a saved completion. docs/formats.md describes it.

A record's fields are its class's, so a change to one of these classes is a new format and needs a migration.
Loading builds only what `RECORDS` lists, so it runs no code from the file.
"""

import inspect
import os
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from jtc.bayes.gp.kernel import Kernel
from jtc.bayes.gp.process import GaussianProcess, KernelSamples
from jtc.bayes.low_rank.sampler import FactorSamples
from jtc.bayes.posterior import Component, Posterior
from jtc.bayes.warp import Warp
from jtc.completion.calibrated import Calibrated
from jtc.engine.run import Fit, Scale
from jtc.ensemble import EnsembleFit
from jtc.ensemble.aggregators import CNN, MLP
from jtc.errors import InputError
from jtc.grid import Grid
from jtc.grid.region import Region
from jtc.io import archive, migrations
from jtc.models import Model, registry
from jtc.observations import Observations

KIND = archive.Kind("saved completion", "jtc_completion", migrations.COMPLETION)
RECORDS: dict[str, type] = {
    "observations": Observations,
    "posterior": Posterior,
    "component": Component,
    "blend": Warp,
    "factor_samples": FactorSamples,
    "kernel_samples": KernelSamples,
    "gaussian_process": GaussianProcess,
    "kernel": Kernel,
    "calibrated": Calibrated,
    "ensemble_fit": EnsembleFit,
    "fit": Fit,
    "scale": Scale,
    "mlp": MLP,
    "cnn": CNN,
}


def write(path: str | os.PathLike[str], completion: Any) -> None:
    arrays: dict[int, tuple[str, np.ndarray]] = {}  # By identity, since many draws share an array.
    record_names = {built_as: name for name, built_as in RECORDS.items()}

    def pack_values(parts: Mapping[str, Any]) -> dict[str, Any]:
        return {name: pack(part) for name, part in parts.items()}

    def pack_fields(part: Any) -> dict[str, Any]:
        return {stored: pack(getattr(part, name)) for stored, name in _fields(type(part)).items()}

    def pack(part: Any) -> Any:
        if isinstance(part, np.generic):
            part = part.item()
        if part is None or isinstance(part, bool | int | float | str):
            return part
        if hasattr(part, "__array__"):
            return {"array": arrays.setdefault(id(part), (f"array_{len(arrays)}", part))[0]}
        if isinstance(part, Grid):
            return {"grid": part.to_json()}
        if type(part) in (list, tuple):
            return {"list" if isinstance(part, list) else "tuple": list(map(pack, part))}
        if isinstance(part, dict) and all(isinstance(name, str) for name in part):
            return {"dict": pack_values(part)}
        if type(part) in record_names:
            return {"record": record_names[type(part)], "fields": pack_fields(part)}
        if isinstance(part, Model):
            tag = "model" if type(part) in registry.BUILT_IN.values() else "fork"
            return {tag: registry.name_of(part), "fields": pack_values(part.fields())}
        raise InputError(f"Cannot save a {type(part).__name__}. Keep parameters in lists, tuples and dicts.")

    content = pack_fields(completion)
    archive.write(path, KIND, {"content": content}, dict(arrays.values()))


def read(path: str | os.PathLike[str], forks: Iterable[type[Model]], completion_class: type) -> Any:
    fork_classes = {fork.__name__: fork for fork in forks}

    def build(built_as: type, fields: Mapping[str, Any]) -> Any:
        return built_as(**{name: unpack(fields[stored]) for stored, name in _fields(built_as).items()})

    def unpack(part: Any) -> Any:
        match part:
            case {"array": name}:
                return arrays[name]
            case {"grid": axes}:
                return Grid.from_json(axes)
            case {"list": parts}:
                return list(map(unpack, parts))
            case {"tuple": parts}:
                return tuple(map(unpack, parts))
            case {"dict": fields}:
                return {name: unpack(field) for name, field in fields.items()}
            case {"record": name, "fields": fields}:
                return build(_known(RECORDS, name), fields)
            case {"model": name, "fields": fields}:
                return _known(registry.BUILT_IN, name)(**unpack({"dict": fields}))
            case {"fork": name, "fields": fields} if name in fork_classes:
                return fork_classes[name](**unpack({"dict": fields}))
            case {"fork": name}:
                raise InputError(
                    f"It holds the model {name}. Pass its class: jtc.load(path, models=[{name}])."
                )
            case dict():
                raise ValueError(f"it has a part with the entries {list(part)}")
        return part

    with archive.read(path, KIND) as (about, stored_arrays):
        arrays = dict(stored_arrays)
        completion = build(completion_class, about["content"])
        if "checksum" not in about:  # Then damage shows only in use.
            _try_out(completion)
        return completion


def _fields(built_as: type) -> dict[str, str]:
    """Each field's name, by its stored name."""
    return {name.lstrip("_"): name for name in inspect.signature(built_as).parameters}


def _try_out(completion: Any) -> None:
    cells = Region.of(completion.grid).sample(64, np.random.default_rng(0))
    Observations.from_cells(cells, completion.interval(0.9, cells)[0], completion.grid.shape)
    Observations.from_cells(completion.observed.index, completion.held_out, completion.grid.shape)
    completion.trust()


def _known(table: Mapping[str, Any], name: str) -> Any:
    if name not in table:
        raise InputError(f"It holds {name!r}, which this jtc does not know. Upgrade jtc.")
    return table[name]
