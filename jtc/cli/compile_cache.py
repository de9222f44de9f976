"""Keeps compiled programs between commands in JAX's cache, and mends what a full disk does to it.

JAX writes an entry in place, as PROGRAM-HASH-cache and then PROGRAM-HASH-atime. It never replaces an entry
that was cut short, and adds no entry while one lacks its -atime file. It reports both only by a warning.
"""

import contextlib
import os
import re
from pathlib import Path

import platformdirs

FAILURE = re.compile(r"Error (?:reading|writing) persistent compilation cache entry for '([\w.-]*)': (.*)")
_MAX_BYTES = 2**29
ADDED: set[str] = set()  # The variables that `enable` set, which a user's own command must not inherit.


def enable() -> None:
    """Through the environment, so that JAX need not be loaded yet and the user's own choice stands."""
    before = set(os.environ)
    if "JAX_COMPILATION_CACHE_DIR" not in os.environ:
        os.environ["JAX_COMPILATION_CACHE_DIR"] = str(platformdirs.user_cache_path("jtc") / "programs")
        os.environ.setdefault("JAX_COMPILATION_CACHE_MAX_SIZE", str(_MAX_BYTES))
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
    ADDED.update(os.environ.keys() - before)


def mend(failure: re.Match[str]) -> str:
    """Acts on a warning that matched `FAILURE`. Returns what to tell the user instead."""
    program, cause = failure.groups()
    folder = Path(os.environ["JAX_COMPILATION_CACHE_DIR"])
    with contextlib.suppress(OSError):  # A command runs without a cache that it cannot write.
        if cause.startswith("FileNotFoundError") and "-atime" in cause:
            for entry in folder.glob("*-cache"):
                entry.with_name(entry.name.removesuffix("cache") + "atime").touch()
        elif not cause.startswith("Timeout"):  # A busy lock is no damage.
            # The warning does not give the hash, so all versions of the program go.
            for file in (*folder.glob(f"{program}-*-cache"), *folder.glob(f"{program}-*-atime")):
                file.unlink(missing_ok=True)
    return f"The cache in {folder} is damaged, full, busy or read-only, so some programs are compiled again."
