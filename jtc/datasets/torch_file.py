"""Reads one tensor from a `torch.save` file, without PyTorch and without running code from the file.

The file is a zip archive: `data.pkl` describes the tensor, and `data/<key>` holds its bytes.
"""

import pickle
import zipfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

_DTYPES = {
    "DoubleStorage": "f8",
    "FloatStorage": "f4",
    "HalfStorage": "f2",
    "LongStorage": "i8",
    "IntStorage": "i4",
    "ShortStorage": "i2",
    "CharStorage": "i1",
    "ByteStorage": "u1",
    "BoolStorage": "?",
}
MAX_CELLS = 10**9


class _View(NamedTuple):
    storage: tuple[Any, ...]  # ("storage", dtype, key, device, length)
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]


class _Describer(pickle.Unpickler):
    """Maps the few names that a saved tensor uses to inert stand-ins, and refuses every other."""

    def find_class(self, module: str, name: str) -> Any:
        if module == "torch" and name in _DTYPES:
            return _DTYPES[name]
        if (module, name) == ("torch._utils", "_rebuild_tensor_v2"):
            return lambda *arguments: _View(*arguments[:4])
        if (module, name) == ("collections", "OrderedDict"):
            return lambda: {}
        raise ValueError(f"it asks for {module}.{name}, which is no part of a plain tensor")

    def persistent_load(self, storage: Any) -> Any:
        return storage


def read(path: Path) -> np.ndarray:
    with zipfile.ZipFile(path) as archive:
        folder = archive.namelist()[0].partition("/")[0]
        with archive.open(f"{folder}/data.pkl") as description:
            view = _Describer(description).load()
        if not isinstance(view, _View) or view.storage[1] not in _DTYPES.values():
            raise ValueError("it does not hold one plain tensor")
        order = f"{folder}/byteorder"
        big_endian = order in archive.namelist() and archive.read(order) == b"big"
        dtype = np.dtype((">" if big_endian else "<") + view.storage[1])
        data = archive.read(f"{folder}/data/{view.storage[2]}")
    # NumPy checks that the view stays inside the bytes.
    strides = [stride * dtype.itemsize for stride in view.strides]
    values: np.ndarray = np.ndarray(view.shape, dtype, data, view.offset * dtype.itemsize, strides)
    if values.size > MAX_CELLS:  # A stride of 0 lets a tiny file describe any size.
        raise ValueError(f"it has more than {MAX_CELLS:,} cells")
    return values.copy()
