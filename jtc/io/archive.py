"""The container of every stored object: a NumPy archive of named arrays, with JSON in the array `about`.

Each kind of object has a codec that says what goes in. docs/formats.md describes them.
"""

import contextlib
import json
import os
import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from jtc.errors import InputError, check_format
from jtc.io import files

_SAFE_BYTES = 2**26  # JSON up to this size is read whatever the limit.


class Kind(NamedTuple):
    name: str  # As messages call it.
    key: str  # The entry of `about` that marks this kind, and holds the version.
    version: int
    compressed: bool = True
    max_bytes: float = 2**32  # What a smaller file may unpack to.
    needs_about: bool = True


def check_target(path: str | os.PathLike[str]) -> None:
    if not Path(path).parent.is_dir():
        raise InputError(f"Cannot save {path}: there is no folder {Path(path).parent}.")
    if Path(path).is_dir():
        raise InputError(f"Cannot save {path}: it is a folder.")


def write(
    path: str | os.PathLike[str], kind: Kind, about: Mapping[str, Any], arrays: Mapping[str, Any]
) -> None:
    """Writes the file whole or not at all."""
    check_target(path)
    text = json.dumps({kind.key: kind.version, **about}, default=lambda number: number.item())
    with files.replacing(path) as file:
        if kind.compressed:
            np.savez_compressed(file, allow_pickle=False, about=text, **arrays)
        else:  # NumPy's text would take four bytes for a character.
            np.savez(file, allow_pickle=False, about=np.frombuffer(text.encode(), np.uint8), **arrays)


@contextlib.contextmanager
def read(path: str | os.PathLike[str], kind: Kind) -> Iterator[tuple[dict[str, Any], Mapping[str, Any]]]:
    """Gives `about` and the arrays. Decode them inside the block, whose errors then name the file too."""
    with naming_errors(path, kind), Path(path).open("rb") as file:
        arrays = np.lib.npyio.NpzFile(file, allow_pickle=False)
        sizes = {entry.filename: entry.file_size for entry in zipfile.ZipFile(file).infolist()}
        limit = max(kind.max_bytes, Path(path).stat().st_size)
        about = {}
        # The kind comes first where that is safe, since another kind has another limit.
        if (kind.needs_about or "about" in arrays) and sizes.get("about.npy", 0) <= max(limit, _SAFE_BYTES):
            about = json.loads(arrays["about"].tobytes())  # json tells UTF-8 from NumPy's UTF-32.
            if kind.key not in about:
                raise InputError(f"It holds something other than a {kind.name}.")
            check_format("It", about[kind.key], kind.version)
        if sum(sizes.values()) > limit:
            raise InputError(f"It unpacks to more than the limit of {limit:,} bytes.")
        yield about, arrays


@contextlib.contextmanager
def naming_errors(path: str | os.PathLike[str], kind: Kind) -> Iterator[None]:
    """Turns whatever goes wrong in reading `path` into an `InputError` that names it."""
    files.existing(path)
    try:
        yield
    except (InputError, PermissionError, MemoryError) as error:
        raise InputError(f"Cannot read {path}. {error}") from error
    except Exception as error:  # A damaged file can fail anywhere in zipfile, NumPy or json.
        raise InputError(f"Cannot read {path}. It is damaged, or is not a {kind.name}: {error}") from error
