"""The `jtc` command. A subcommand's module is imported only when it runs."""

import contextlib
import importlib.metadata
import os
import sys
import warnings
from collections.abc import Iterator, Sequence

from tqdm import tqdm

from jtc.cli import compile_cache
from jtc.cli.command import HELP, help_page
from jtc.errors import InputError, check_choice
from jtc.redaction import redacted, secrets_in

_COMMANDS = {
    "complete": "Predict the rest of a grid from a table of results, and write a report.",
    "suggest": "Print the cells to run next, given a table of results.",
    "tune": "Search for the best parameters of any command.",
    "status": "Print the best trials of a study, with advice.",
    "ask": "Give out the next trials of a study.",
    "tell": "Record the result of a trial.",
    "run": "Run an experiment from a config.",
    "compare": "Compare two finished experiments, seed by seed.",
    "generate": "Make a tensor by evaluating every cell of a grid.",
    "cardinality": "Estimate the counts of SQL queries, from a log or a few of them.",
    "match": "Rank the missing links of a graph with RESCAL.",
}


def main(argv: Sequence[str] | None = None) -> None:
    command, *arguments = (sys.argv[1:] if argv is None else argv) or ["--help"]
    if command in HELP:
        about = "Tensor completion for data science pipelines."
        return print(help_page("jtc COMMAND [--help], or jtc --version", about, _COMMANDS))
    if command == "--version":
        return print(f"jtc {importlib.metadata.version('jtc')}")
    try:
        check_choice("command", command, _COMMANDS)
        compile_cache.enable()
        with _plain_warnings(secrets_in(arguments)):
            importlib.import_module(f"jtc.cli.{command}").COMMAND(f"jtc {command}", arguments)
    except (InputError, OSError) as error:
        sys.exit(redacted(f"jtc: {error}", secrets_in(arguments)))
    except KeyboardInterrupt:
        print("\njtc: interrupted. Finished work is kept.", file=sys.stderr)
        sys.exit(130)


@contextlib.contextmanager
def _plain_warnings(secrets: set[str]) -> Iterator[None]:
    """Shows each warning once, without Python's file name and source line."""
    shown = set()

    def show(message: Warning | str, *_: object, **__: object) -> None:
        failure = compile_cache.FAILURE.match(str(message))
        text = compile_cache.mend(failure) if failure else redacted(str(message), secrets)
        if text not in shown:
            shown.add(text)
            tqdm.write(f"jtc: warning: {text}", file=sys.stderr)  # On a line apart from any progress bar.

    with warnings.catch_warnings():
        warnings.filterwarnings("always", compile_cache.FAILURE.pattern)
        warnings.showwarning = show
        yield


def use_every_core() -> None:
    """Makes each CPU core a JAX device, unless the user chose a count. Only a command may set this."""
    import jax

    chosen = jax.config.jax_num_cpu_devices > 0 or "device_count" in os.environ.get("XLA_FLAGS", "")  # type: ignore[attr-defined]
    if not chosen:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        jax.config.update("jax_num_cpu_devices", cores or 1)
