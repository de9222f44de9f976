"""Keeps compiled programs between commands, in JAX's cache."""

import contextlib
import os
import re
from pathlib import Path

import platformdirs

FAILURE = re.compile("Error (reading|writing) persistent compilation cache entry")  # JAX's warning.
ADDED: set[str] = set()  # The variables that `enable` set, which a user's own command must not inherit.


def enable() -> None:
    """Through the environment, so that JAX need not be loaded yet and the user's own choice stands."""
    before = set(os.environ)
    if "JAX_COMPILATION_CACHE_DIR" not in os.environ:
        os.environ["JAX_COMPILATION_CACHE_DIR"] = str(platformdirs.user_cache_path("jtc") / "programs")
        os.environ.setdefault("JAX_COMPILATION_CACHE_MAX_SIZE", str(2**29))
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
    os.environ.setdefault("JAX_PERSISTENT_CACHE_ENABLE_XLA_CACHES", "")  # A GPU's autotuning cache can crash.
    ADDED.update(os.environ.keys() - before)


def discard(failure: str) -> str:
    """Deletes the programs that JAX's warning names, since JAX never replaces a damaged entry itself."""
    folder, named = Path(os.environ["JAX_COMPILATION_CACHE_DIR"]), re.findall(r"[\w.]+", failure)
    with contextlib.suppress(OSError):  # A command runs without a cache that it cannot write.
        for file in folder.glob("*-*-*"):  # PROGRAM-HASH-cache and PROGRAM-HASH-atime.
            if file.name.partition("-")[0] in named and file.name.endswith(("-cache", "-atime")):
                file.unlink(missing_ok=True)
    return f"The cache in {folder} is damaged, full, busy or read-only, so some programs are compiled again."
