"""The file of a saved completion. docs/formats.md describes it.

It is a NumPy archive. `about` is JSON that refers to the other arrays and names only the types listed here,
so that loading runs no code from the file. Renaming a field of one of those types changes the format.
"""

import dataclasses
import json
import os
import zipfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from jtc.bayes.data import Unit
from jtc.bayes.gp.kernel import Kernel
from jtc.bayes.gp.process import GaussianProcess, KernelSamples
from jtc.bayes.low_rank.sampler import FactorSamples
from jtc.bayes.posterior import Component, Posterior
from jtc.bayes.warp import Warp
from jtc.completion.calibrated import Calibrated
from jtc.engine.run import Fit, Scale
from jtc.ensemble import EnsembleFit
from jtc.ensemble.aggregators import CNN, MLP
from jtc.errors import InputError, check_format
from jtc.io import files
from jtc.models import Model, registry
from jtc.space.grid import Grid
from jtc.space.observations import Observations

FORMAT = 1
MAX_BYTES = 2**32
_TYPES: tuple[type, ...] = (
    *(Observations, Posterior, Component, Unit, Warp, FactorSamples, KernelSamples, GaussianProcess, Kernel),
    *(Calibrated, EnsembleFit, Fit, Scale, MLP, CNN, *registry.BUILT_IN.values()),
)


def write(path: str | os.PathLike[str], fields: Mapping[str, Any]) -> None:
    arrays: dict[int, tuple[str, np.ndarray]] = {}

    def pack(item: Any) -> Any:
        if isinstance(item, np.generic):
            item = item.item()
        if item is None or isinstance(item, bool | int | float | str):
            return item
        if hasattr(item, "__array__"):
            return {"array": arrays.setdefault(id(item), (f"array_{len(arrays)}", item))[0]}
        if isinstance(item, Grid):
            return {"grid": item.to_json()}
        if type(item) in _TYPES or isinstance(item, Model):
            names = getattr(item, "_fields", None) or [each.name for each in dataclasses.fields(item)]
            own = {name: pack(getattr(item, name)) for name in names}
            return {"type" if type(item) in _TYPES else "fork": type(item).__name__, "fields": own}
        if type(item) in (list, tuple):
            return {type(item).__name__: [pack(each) for each in item]}
        if isinstance(item, dict) and all(isinstance(name, str) for name in item):
            return {"dict": {name: pack(each) for name, each in item.items()}}
        raise InputError(f"Cannot save a {type(item).__name__}. Keep parameters in lists, tuples and dicts.")

    about = json.dumps({"jtc_completion": FORMAT, "content": pack(dict(fields))})
    if not Path(path).parent.is_dir():
        raise InputError(f"Cannot save {path}: there is no folder {Path(path).parent}.")
    with files.replacing(path) as file:
        np.savez_compressed(file, allow_pickle=False, about=np.bytes_(about), **dict(arrays.values()))


def read(path: str | os.PathLike[str], forks: Iterable[type[Model]]) -> dict[str, Any]:
    types, own_types = ({each.__name__: each for each in known} for known in (_TYPES, forks))

    def unpack(item: Any) -> Any:
        match item:
            case {"array": name}:
                return arrays[name]
            case {"grid": axes}:
                return Grid.from_json(axes)
            case {"fork": name} if name not in own_types:
                raise InputError(
                    f"{path} holds the model {name}. Pass its class: jtc.load(path, models=[{name}])."
                )
            case {"type": name, "fields": fields} | {"fork": name, "fields": fields}:
                return (types if "type" in item else own_types)[name](**unpack({"dict": fields}))
            case {"list": items}:
                return [unpack(each) for each in items]
            case {"tuple": items}:
                return tuple(map(unpack, items))
            case {"dict": fields}:
                return {name: unpack(each) for name, each in fields.items()}
        return item

    with Path(path).open("rb") as file:
        try:
            archive = np.lib.npyio.NpzFile(file, allow_pickle=False)
            if sum(entry.file_size for entry in zipfile.ZipFile(file).infolist()) > MAX_BYTES:
                raise InputError(f"{path} unpacks to more than {MAX_BYTES // 2**30} GiB.")
            about = json.loads(archive["about"].item())
            check_format(path, about["jtc_completion"], FORMAT)
            arrays = dict(archive)
            return unpack(about["content"])
        except InputError:
            raise
        except Exception as error:  # A damaged file can fail anywhere in zipfile, NumPy or json.
            raise InputError(f"{path} is damaged, or is not a saved completion: {error}") from error
