"""How files are found, closed, and replaced whole or not at all."""

import contextlib
import os
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, Self

from jtc.errors import InputError

PathLike = str | os.PathLike[str]


class Closing:
    """Lets a `with` block call `close`."""

    def close(self) -> None:
        """Releases whatever is held open."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def existing(path: PathLike) -> Path:
    if not Path(path).is_file():
        raise InputError(f"{path} is a folder." if Path(path).is_dir() else f"There is no file {path}.")
    return Path(path)


def bundled(folder: str) -> Path:
    """`configs` or `data`: inside an installed wheel, or beside the package in a checkout."""
    package = Path(__file__).parent.parent
    in_wheel = package / "_bundled" / folder
    return in_wheel if in_wheel.is_dir() else package.parent / folder


@contextlib.contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only if the block ends without an error."""
    target = Path(path)
    draft = target.with_name(f".{target.name}.{uuid.uuid4().hex[:8]}.tmp")
    try:
        with draft.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as file:
        file.write(text.encode())
