"""How files are found, closed and replaced.

A file is replaced only if it is byte for byte what jtc wrote, or nothing in it would be lost.
"""

import contextlib
import hashlib
import itertools
import os
import uuid
import warnings
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Self

from jtc.errors import InputError

PathLike = str | os.PathLike[str]
LEDGER = ".jtc-written"  # The checksums of what commands wrote in its folder.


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


def check_is_no_input(output: PathLike, inputs: Iterable[PathLike | None]) -> None:
    # Unlike `Path.exists`, this takes any text, such as a database's long address.
    sources = filter(os.path.exists, filter(None, inputs))
    if Path(output).exists() and any(map(Path(output).samefile, sources)):
        raise InputError(f"--out would overwrite {output}, which is an input.")


def bundled(folder: str) -> Path:
    """`configs` or `data`: inside an installed wheel, or beside the package in a checkout."""
    package = Path(__file__).parent.parent
    in_wheel = package / "_bundled" / folder
    return in_wheel if in_wheel.is_dir() else package.parent / folder


@contextlib.contextmanager
def naming_errors(path: PathLike, kind: str, lead: str = "Cannot read {}. ") -> Iterator[None]:
    """Turns whatever goes wrong in decoding `path` into an `InputError`. A clear error gets only a `lead`."""
    try:
        yield
    except (InputError, PermissionError, MemoryError) as error:
        raise InputError(f"{lead.format(path)}{error}") from error
    except Exception as error:  # A damaged file can fail anywhere in the code that decodes it.
        raise InputError(f"Cannot read {path}. It is damaged, or is not a {kind}: {error}") from error


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def has_content(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0


def is_own(path: Path) -> bool:
    """Whether it is, byte for byte, an `output`."""
    ledger = path.with_name(LEDGER)
    return ledger.is_file() and checksum(path).encode() in ledger.read_bytes()


@contextlib.contextmanager
def replacing(path: Path, is_spare: Callable[[Path], bool] = is_own) -> Iterator[Path]:
    """A draft to write, which takes the place of `path` only if the block ends without an error.

    The earlier file is moved aside with a warning, unless it `is_spare` or equals the draft.
    """
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.tmp")
    try:
        yield draft
        with draft.open("r+b") as file:
            os.fsync(file.fileno())
        if has_content(path) and not (is_spare(path) or checksum(path) == checksum(draft)):
            names = (path.with_stem(f"{path.stem}.kept-{number}") for number in itertools.count(1))
            kept = path.replace(next(name for name in names if not name.exists()))
            warnings.warn(f"{path} may hold your changes, so it is kept as {kept}.", stacklevel=1)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextlib.contextmanager
def output(path: PathLike) -> Iterator[Path]:
    """`replacing`, for a file that a later command must know as its own."""
    with replacing(Path(path)) as draft:
        yield draft
        # The ledger comes first and only grows, so neither a kill nor a second writer leaves a file unknown.
        with contextlib.suppress(PermissionError), draft.with_name(LEDGER).open("a") as ledger:
            ledger.write(f"{checksum(draft)}\n")


def write_output(path: PathLike, content: str | bytes | Callable[[Path], object]) -> None:
    """`content` may be a function that writes it, such as a model's `save`."""
    with output(path) as draft:
        if callable(content):
            content(draft)
        else:
            draft.write_bytes(content.encode() if isinstance(content, str) else content)
