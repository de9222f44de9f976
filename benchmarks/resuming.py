"""Keeps a benchmark's partial results for as long as the code that made them stays the same."""

import hashlib
import importlib.metadata
import platform
from pathlib import Path

import jtc
from jtc.io.journal import Journal

LIBRARIES = (
    "flax",
    "jax",
    "jaxlib",
    "numpy",
    "optax",
    "optuna",
    "scikit-learn",
    "scipy",
    "tensorly",
    "torch",
)


def code_hash(only: tuple[str, ...] = ()) -> str:
    """Of the versions of Python and the libraries, and of the source of jtc and of the benchmarks.

    A peer's results depend on `only` some files of the benchmarks.
    """
    installed = {found.name: found.version for found in importlib.metadata.distributions()}
    digest = hashlib.sha256(repr([platform.python_version(), *map(installed.get, LIBRARIES)]).encode())
    for folder in (Path(jtc.__file__).parent, Path(__file__).parent):
        for path in sorted([*folder.rglob("*.py"), *folder.rglob("*.json")]):
            if not only or (path.name in only and folder == Path(__file__).parent):
                digest.update(repr((path.relative_to(folder).as_posix(), path.read_bytes())).encode())
    return digest.hexdigest()[:12]


# Taken at the start, so that an edit during a long run is not credited with that run's results.
CODE = code_hash()


def journal(path: str | Path, code: str = CODE) -> Journal:
    """The journal at `path`, with the hash in its name. Those of other code are left alone, and not read."""
    path = Path(path)
    return Journal(path.with_stem(f"{path.stem}_{code}"), {"benchmark": path.stem, "code": code})
