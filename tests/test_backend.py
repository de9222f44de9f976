import os
import subprocess
import sys

import jax
import pytest

from jtc import backend

# Like JAX's CUDA plugin, this asks JAX for a GPU's options when the backend starts. Then it ends the program.
PLUGIN = """
import os
from jaxlib import xla_client

def initialize():
    print(xla_client.generate_pjrt_gpu_plugin_options().get("preallocate"), flush=True)
    if "GO_ON" not in os.environ:
        os._exit(0)
"""
SETUP = "import jtc, numpy as np; values = np.arange(24.0).reshape(2, 3, 4); values[0, 0] = np.nan\n"
USES = {
    "complete": "jtc.complete(values)",
    "a paper's model": "jtc.complete(values, 'cpds')",
    "search": "jtc.optimize(lambda cell: cell['a'] + cell['b'], {'a': range(6), 'b': range(6)}, budget=30)",
    "graph": "jtc.graph.fit(jtc.graph.read('synthetic_awards'), 2, 'als')",
}


@pytest.fixture
def printed(tmp_path):
    (tmp_path / "jax_plugins").mkdir()
    (tmp_path / "jax_plugins/recorder.py").write_text(PLUGIN)

    def run(program, **variables):
        kept = {name: value for name, value in os.environ.items() if not name.startswith("XLA_")}
        program = f"import sys; sys.path.append({str(tmp_path)!r})\n{program}"
        return subprocess.check_output(
            [sys.executable, "-c", program], env=kept | variables, text=True
        ).split()

    return run


@pytest.mark.parametrize("use", USES)
def test_jtc_starts_jax_without_preallocation(printed, use):
    assert printed(SETUP + USES[use]) == ["False"]


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({}, ["False", "None"]),
        ({"XLA_PYTHON_CLIENT_PREALLOCATE": "true"}, ["True", "true"]),
        ({"XLA_PYTHON_CLIENT_MEM_FRACTION": "0.2"}, ["None", "None"]),
    ],
)
def test_the_users_choice_stands_and_the_environment_is_left_as_it_was(printed, variables, expected):
    program = "import os, jax, jtc.backend; jtc.backend.start(); jax.devices()\n"
    program += "print(os.getenv('XLA_PYTHON_CLIENT_PREALLOCATE'))"
    assert printed(program, GO_ON="1", **variables) == expected


@pytest.mark.skipif(jax.default_backend() != "cpu", reason="the options are the CPU's")
def test_an_option_that_this_jaxlib_lacks_is_left_out():
    options = backend.cpu_options(xla_cpu_gone=True, xla_backend_optimization_level=1)
    assert "xla_cpu_gone" not in options and options["xla_backend_optimization_level"] == 1
    assert jax.jit(lambda x: x + 1, compiler_options=options)(1) == 2
