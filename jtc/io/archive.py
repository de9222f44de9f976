"""The container of every stored object: a NumPy archive of named arrays, with JSON in the array `about`.

Each kind of object has a codec that says what goes in. docs/formats.md describes them.
"""

import contextlib
import json
import os
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from jtc.errors import InputError
from jtc.io import files, migrations

_SAFE_BYTES = 2**26  # JSON up to this size is read whatever the limit.


class Kind(NamedTuple):
    name: str  # As messages call it.
    key: str  # The entry of `about` that marks this kind, and holds the version.
    steps: Sequence[Callable[[migrations.Archive], migrations.Archive]] = ()  # From each older format.
    compressed: bool = True
    max_bytes: float = 2**32  # What a smaller file may unpack to.
    needs_about: bool = True  # If not, users make and edit such files too, so they get no checksum.


def check_target(path: str | os.PathLike[str]) -> None:
    if not Path(path).parent.is_dir():
        raise InputError(f"Cannot save {path}: there is no folder {Path(path).parent}.")
    if Path(path).is_dir():
        raise InputError(f"Cannot save {path}: it is a folder.")


def write(
    path: str | os.PathLike[str], kind: Kind, about: Mapping[str, Any], arrays: Mapping[str, Any]
) -> None:
    """Writes the file whole or not at all. Only an earlier archive of this kind is replaced."""
    check_target(path)
    text = json.dumps({kind.key: len(kind.steps) + 1, **about}, default=lambda number: number.item())
    if kind.needs_about:
        plain = json.loads(text)
        text = json.dumps(plain | {"checksum": _checksum(plain, arrays)})
    with files.replacing(Path(path), lambda old: _holds(old, kind)) as draft, draft.open("xb") as file:
        if kind.compressed:
            np.savez_compressed(file, allow_pickle=False, about=text, **arrays)
        else:  # NumPy's text would take four bytes for a character.
            np.savez(file, allow_pickle=False, about=np.frombuffer(text.encode(), np.uint8), **arrays)


@contextlib.contextmanager
def read(path: str | os.PathLike[str], kind: Kind) -> Iterator[migrations.Archive]:
    """`about` and the arrays, in the newest format. Decode them in the block, whose errors name the file."""
    with files.naming_errors(files.existing(path), kind.name), Path(path).open("rb") as file:
        arrays: Mapping[str, Any] = np.lib.npyio.NpzFile(file, allow_pickle=False)
        sizes = {entry.filename: entry.file_size for entry in zipfile.ZipFile(file).infolist()}
        limit = max(kind.max_bytes, Path(path).stat().st_size)
        about = {}
        # The kind comes first where that is safe, since another kind has another limit.
        if (kind.needs_about or "about" in arrays) and sizes.get("about.npy", 0) <= max(limit, _SAFE_BYTES):
            about = json.loads(arrays["about"].tobytes())  # json tells UTF-8 from NumPy's UTF-32.
            if kind.key not in about:
                raise InputError(f"It holds something other than a {kind.name}.")
        if sum(sizes.values()) > limit:
            raise InputError(f"It unpacks to more than the limit of {limit:,} bytes.")
        has_changed = "checksum" in about and about["checksum"] != _checksum(about, arrays := dict(arrays))
        yield migrations.upgrade("It", (about, arrays), about.get(kind.key, 1), kind.steps)
        if has_changed:  # Last, since the block's own errors say more.
            raise ValueError("it has changed since it was saved")


def _holds(path: Path, kind: Kind) -> bool:
    with contextlib.suppress(InputError), read(path, kind) as (about, _):
        return kind.key in about
    return False


def _checksum(about: Mapping[str, Any], arrays: Mapping[str, Any]) -> int:
    """The zip's own checksums miss an entry that a program dropped or rewrote."""
    total = zlib.crc32(json.dumps({**about, "checksum": None}, sort_keys=True).encode())
    for name in sorted(set(arrays) - {"about"}):
        array = np.asarray(arrays[name], order="C")
        total = zlib.crc32(array.data, zlib.crc32(f"{name} {array.dtype.str} {array.shape}".encode(), total))
    return total
