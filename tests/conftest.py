import atexit
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import jax
import numpy as np
import pytest

from jtc.trials.store import Store

# The workers and the commands that they start share compiled programs, and leave the user's cache alone.
if "JAX_COMPILATION_CACHE_DIR" not in os.environ:
    os.environ["JAX_COMPILATION_CACHE_DIR"] = tempfile.mkdtemp()
    os.environ["JAX_COMPILATION_CACHE_MAX_SIZE"] = str(2**32)  # With a size, JAX locks the cache.
    os.environ["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0.1"
    # Compiling takes most of the tests' time. XLA aborts on a flag that it has dropped, so try them first.
    quick = {"XLA_FLAGS": "--xla_cpu_use_fusion_emitters=false --xla_backend_optimization_level=1"}
    probe = [sys.executable, "-c", "import jax; jax.devices()"]
    if not subprocess.run(probe, env=quick | os.environ, capture_output=True).returncode:
        os.environ.update(quick | os.environ)
    atexit.register(shutil.rmtree, os.environ["JAX_COMPILATION_CACHE_DIR"], ignore_errors=True)

# Two devices, so that every batch in the tests is also split and gathered.
jax.config.update("jax_num_cpu_devices", 2)
jax.config.update("jax_numpy_rank_promotion", "raise")


@pytest.fixture(scope="session")
def repository():
    return Path(__file__).parent.parent


@pytest.fixture(scope="session")
def data_dir():
    folder = os.environ.get("JTC_DATA_DIR")
    if not folder or not Path(folder, "pakala2024").is_dir():
        pytest.skip("needs the paper's tensors: set JTC_DATA_DIR")
    return Path(folder)


@pytest.fixture(scope="session")
def smooth_tensor():
    """A positive tensor of rank 2 whose factors are smooth."""
    a, b, c = (np.linspace(0, 1, length) for length in (6, 7, 5))
    return np.einsum("i,j,k", 1 + a, 2 - b**2, 1 + c) / 8 + np.einsum("i,j,k", np.sin(3 * a), b, 1 - c) / 3


@pytest.fixture
def interrupt(monkeypatch):
    """`interrupt(n)` sends Ctrl-C once, just after the nth result is recorded. Gives the cells recorded."""

    def arm(after):
        recorded, record = [], Store.finish

        def recording(store, result):
            record(store, result)
            recorded.append(result.cell)
            if len(recorded) == after:
                raise KeyboardInterrupt

        monkeypatch.setattr(Store, "finish", recording)
        return recorded

    return arm
