"""The file of a saved completion. docs/formats.md describes it.

The names in a file are those of the table below, and never change. To rename an attribute, write
`stored_name="new_attribute"` in its record. To add one, list it and give it a default for older files.
Loading builds only what the table lists, so it runs no code from the file.
"""

import os
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from jtc.bayes.data import Unit
from jtc.bayes.gp.kernel import Kernel
from jtc.bayes.gp.process import GaussianProcess, KernelSamples
from jtc.bayes.low_rank.sampler import FactorSamples
from jtc.bayes.posterior import Component, Posterior
from jtc.bayes.warp import Stretch, Warp
from jtc.completion.calibrated import Calibrated
from jtc.engine.run import Fit, Scale
from jtc.ensemble import EnsembleFit
from jtc.ensemble.aggregators import CNN, MLP
from jtc.errors import InputError
from jtc.grid import Grid
from jtc.io import archive
from jtc.models import Model, registry
from jtc.observations import Observations

KIND = archive.Kind("saved completion", "jtc_completion", 2)


class Record(NamedTuple):
    built_as: type
    attributes: dict[str, str]  # By stored name.


def _record(built_as: type, names: str, /, **renamed: str) -> Record:
    """`names` are the stored names that are also the attributes' names."""
    return Record(built_as, {name: name for name in names.split()} | renamed)


COMPLETION = _record(
    dict,
    "grid",
    named="_named",
    observed="_observed",
    held_out="_held_out",
    predictor="_predictor",
    clip="_clip",
    outliers="_is_wild",
    below="_below",
    above="_above",
    maximize="_maximize",
)
RECORDS = {
    "observations": _record(Observations, "index value weight shape"),
    "posterior": _record(Posterior, "components constant spread bounds warp widening in_logs"),
    "component": _record(Component, "samples unit weight stacked"),
    "unit": _record(Unit, "offset size"),
    "blend": _record(Warp, "values warped"),
    "warp": _record(Stretch, "low_stretch high_stretch low_margin high_margin centre spread"),
    "factor_samples": _record(FactorSamples, "factors intercept noise warps"),
    "kernel_samples": _record(KernelSamples, "processes"),
    "gaussian_process": _record(GaussianProcess, "kernel shape index target precision wild excess"),
    "kernel": _record(
        Kernel, "log_similarity additive log_amplitude log_noise product constant noise warp floor"
    ),
    "calibrated": _record(Calibrated, "fit residuals stacked in_logs"),
    "ensemble_fit": _record(EnsembleFit, "members aggregate aggregator scale clip"),
    "fit": _record(Fit, "model shape params scale clip steps validation_loss status bounds losses"),
    "scale": _record(Scale, "offset unit low high"),
    "mlp": _record(MLP, "width"),
    "cnn": _record(CNN, "width"),
}


def write(path: str | os.PathLike[str], attributes: Mapping[str, Any]) -> None:
    """Stores a completion, given its attributes."""
    arrays: dict[int, tuple[str, np.ndarray]] = {}  # By identity, since many draws share an array.
    record_names = {record.built_as: name for name, record in RECORDS.items()}

    def pack_values(parts: Mapping[str, Any]) -> dict[str, Any]:
        return {name: pack(part) for name, part in parts.items()}

    def pack_fields(record: Record, get: Callable[[str], Any]) -> dict[str, Any]:
        return {stored: pack(get(attribute)) for stored, attribute in record.attributes.items()}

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
            name = record_names[type(part)]
            return {"record": name, "fields": pack_fields(RECORDS[name], partial(getattr, part))}
        if isinstance(part, Model):
            tag = "model" if type(part) in registry.BUILT_IN.values() else "fork"
            return {tag: registry.name_of(part), "fields": pack_values(part.fields())}
        raise InputError(f"Cannot save a {type(part).__name__}. Keep parameters in lists, tuples and dicts.")

    content = pack_fields(COMPLETION, attributes.__getitem__)
    archive.write(path, KIND, {"content": content}, dict(arrays.values()))


def read(path: str | os.PathLike[str], forks: Iterable[type[Model]], make: Callable[..., Any]) -> Any:
    """The completion that `make` builds from the stored attributes."""
    fork_classes = {fork.__name__: fork for fork in forks}

    def build(record: Record, fields: Mapping[str, Any]) -> Any:
        return record.built_as(**{_known(record.attributes, name): unpack(fields[name]) for name in fields})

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
            case {"type": spelt, "fields": fields}:  # Format 1 spells the same names in camel case.
                names = {name.replace("_", ""): name for name in (*RECORDS, *registry.BUILT_IN)}
                name = names.get(spelt.lower(), spelt)
                return unpack({"record" if name in RECORDS else "model": name, "fields": fields})
            case dict():
                raise ValueError(f"it has a part with the entries {list(part)}")
        return part

    with archive.read(path, KIND) as (about, stored_arrays):
        arrays, content = dict(stored_arrays), about["content"]
        completion = make(**build(COMPLETION, content["dict"] if about[KIND.key] == 1 else content))
        if "checksum" not in about:  # Then damage shows only in use.
            _try_out(completion)
        return completion


def _try_out(completion: Any) -> None:
    cells = completion.grid.discrete.region().sample(64, np.random.default_rng(0))
    Observations.from_cells(cells, completion.interval(0.9, cells)[0], completion.grid.shape)
    Observations.from_cells(completion.observed.index, completion.held_out, completion.grid.shape)
    completion.trust()


def _known(table: Mapping[str, Any], name: str) -> Any:
    if name not in table:
        raise InputError(f"It holds {name!r}, which this jtc does not know. Upgrade jtc.")
    return table[name]
