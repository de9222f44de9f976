"""Checksums of a fit's data, by which its journal is recognised."""

import hashlib
import pickle
import sys
from collections.abc import Iterator
from typing import Any

import joblib
import numpy as np
from joblib.hashing import NumpyHasher
from scipy import sparse


class ProtocolHasher(NumpyHasher):
    """`joblib.hash` on a Python whose default pickle protocol is `protocol`: 4 before 3.14, and 5 since."""

    def __init__(self, protocol: int) -> None:
        super().__init__()
        self.dtype_protocol = protocol

    def save(self, part: Any) -> None:
        if isinstance(part, np.dtype):
            self._hash.update(b"_HASHED_DTYPE" + pickle.dumps(part, self.dtype_protocol))
        else:
            super().save(part)


def for_journal(data: Any, recorded: Any) -> str:
    """`portable(data)`, unless a journal's `recorded` checksum is joblib's, of this same data."""
    is_joblibs = isinstance(recorded, str) and not recorded.startswith("sha256:")
    if is_joblibs and any(ProtocolHasher(protocol).hash(data) == recorded for protocol in (4, 5)):
        return str(recorded)
    return portable(data)


def portable(data: Any) -> str:
    """Depends on the contents of arrays, sparse matrices and pandas tables, and on no library's version."""
    digest = hashlib.sha256()
    for part in _parts(data):
        digest.update(part.encode() + b"\0" if isinstance(part, str) else part)
    return f"sha256:{digest.hexdigest()}"


def _parts(data: Any) -> Iterator[Any]:
    pandas = sys.modules.get("pandas")
    if isinstance(data, np.generic) or type(data) in (np.ndarray, np.memmap):
        array = np.asarray(data)
        yield f"array {array.dtype.descr} {array.shape}"
        yield from _parts(array.tolist()) if array.dtype.hasobject else [array.ravel().view(np.uint8)]
    elif data is None or type(data) in (bool, int, float, str, bytes):
        yield ascii(data)
    elif isinstance(data, list | tuple):
        yield f"list {len(data)}"
        for element in data:
            yield from _parts(element)
    elif isinstance(data, dict):
        yield from _parts(["dict", *sorted(data.items(), key=lambda pair: portable(pair[0]))])
    elif sparse.issparse(data):
        cells = data.tocoo(copy=True)
        cells.sum_duplicates()
        yield from _parts(["sparse", cells.shape, *np.array([cells.row, cells.col], "<i8"), cells.data])
    elif pandas and isinstance(data, pandas.DataFrame):
        columns = ((name, column.array) for name, column in data.items())
        yield from _parts(["table", data.index.to_numpy(), *columns])
    elif pandas and isinstance(data, pandas.Series):
        yield from _parts(["column", data.index.to_numpy(), data.array])
    elif pandas and isinstance(data, pandas.Categorical):
        yield from _parts(["categories", data.categories.to_numpy(), data.codes, data.ordered])
    elif pandas and isinstance(data, pandas.api.extensions.ExtensionArray):
        yield from _parts(np.asarray(data))
    else:
        yield joblib.hash(data)
