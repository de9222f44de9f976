"""The `jtc` command. A subcommand's module is imported only when it runs."""

import importlib
import os
import sys
from collections.abc import Sequence

import platformdirs

from jtc.errors import InputError, check_choice

_COMMANDS = {
    "complete": "Predict the rest of a grid from a table of results, and write a report.",
    "suggest": "Print the cells to run next, given a table of results.",
    "run": "Run an experiment from a config.",
    "generate": "Make a tensor by evaluating every cell of a grid.",
    "cardinality": "Estimate the counts of SQL queries from a few of them.",
    "match": "Rank the missing links of a graph with RESCAL.",
}


def main(argv: Sequence[str] | None = None) -> None:
    command, *arguments = (sys.argv[1:] if argv is None else argv) or ["--help"]
    if command in ("-h", "--help"):
        listing = "\n".join(f"  {name:13}{purpose}" for name, purpose in _COMMANDS.items())
        print(f"Usage: jtc COMMAND [--help]\n\nTensor completion for data science pipelines.\n\n{listing}")
        return
    try:
        check_choice("command", command, _COMMANDS)
        _keep_compiled_programs()
        importlib.import_module(f"jtc.cli.{command}").main(arguments)
    except (InputError, OSError) as error:
        sys.exit(f"jtc: {error}")
    except KeyboardInterrupt:
        print("\njtc: interrupted. Finished work is kept.", file=sys.stderr)
        sys.exit(130)


def _keep_compiled_programs() -> None:
    """Through the environment, so that JAX need not be loaded yet and the user's own choice stands."""
    if "JAX_COMPILATION_CACHE_DIR" not in os.environ:
        os.environ["JAX_COMPILATION_CACHE_DIR"] = str(platformdirs.user_cache_path("jtc") / "programs")
        os.environ.setdefault("JAX_COMPILATION_CACHE_MAX_SIZE", str(2**29))
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")


def use_every_core() -> None:
    """Makes each CPU core a JAX device, unless the user chose a count. Only a command may set this."""
    import jax

    chosen = jax.config.jax_num_cpu_devices > 0 or "device_count" in os.environ.get("XLA_FLAGS", "")  # type: ignore[attr-defined]
    if not chosen:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        jax.config.update("jax_num_cpu_devices", cores or 1)
