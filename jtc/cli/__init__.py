"""The `jtc` command.

A command's module is imported only when it runs. It has `add_arguments(parser)` and `run(given)`, whose
docstring heads the help, or else `ACTIONS`, with such a pair for each, as for `jtc match fit`.
"""

import contextlib
import importlib
import inspect
import io
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence

from jtc import __version__, doubts
from jtc.cli import compile_cache, questions
from jtc.cli.arguments import HELP, Parser, split
from jtc.errors import InputError
from jtc.io.progress import say
from jtc.redaction import redacted, secrets_in

_COMMANDS = {
    "complete": "Predict the rest of a grid from a table of results, and write a report.",
    "suggest": "Print the cells to run next, given a table of results.",
    "tune": "Search for the best parameters of any command.",
    "status": "Print the best trials of a study, with advice.",
    "best": "Print the best parameters of a study, as JSON, YAML or flags.",
    "ask": "Give out the next trials of a study.",
    "tell": "Record the result of a trial.",
    "run": "Run an experiment from a config.",
    "compare": "Compare two finished experiments, seed by seed.",
    "generate": "Make a tensor by evaluating every cell of a grid.",
    "cardinality": "Estimate the counts of SQL queries, from a log or a few of them.",
    "match": "Rank the missing links of a graph with RESCAL.",
}


def main(argv: Sequence[str] | None = None) -> None:
    words = list(sys.argv[1:] if argv is None else argv)
    if words[:1] == ["--version"]:
        return print(f"jtc {__version__}")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A level may lie outside the output's encoding.
    compile_cache.enable()
    try:
        with _plain_warnings(secrets_in(words)):
            _dispatch(words)
    except (InputError, OSError) as error:
        sys.exit(redacted(f"jtc: {error}", secrets_in(words)))
    except KeyboardInterrupt:
        print("\njtc: interrupted. Finished work is kept.", file=sys.stderr)
        sys.exit(130)


def _dispatch(words: list[str]) -> None:
    about = "Tensor completion for data science pipelines. `jtc --version` prints the version."
    if not (name := Parser(prog="jtc", description=about).choose("command", _COMMANDS, words)):
        return
    module = importlib.import_module(f"jtc.cli.{name}")
    if not hasattr(module, "ACTIONS"):
        return execute(f"jtc {name}", module.add_arguments, module.run, words[1:])
    summaries = {action: run.__doc__.splitlines()[0] for action, (_, run) in module.ACTIONS.items()}
    listing = Parser(prog=f"jtc {name}", description=module.__doc__)
    if action := listing.choose("action", summaries, words[1:]):
        add_arguments, run = module.ACTIONS[action]
        execute(f"jtc {name} {action}", add_arguments, run, words[2:])


def execute(command: str, add_arguments: Callable, run: Callable, words: Sequence[str]) -> None:
    """Runs one command, and runs it again with the user's answer if a reader has doubts."""
    parser = Parser(prog=command, description=inspect.getdoc(run))
    add_arguments(parser)
    if HELP & set(split(words)[0]):
        return parser.print_help()
    try:
        run(parser.parse(words))
    except (doubts.Doubt, doubts.Doubts) as asked:
        execute(command, add_arguments, run, questions.ask(asked, command, words))


@contextlib.contextmanager
def _plain_warnings(secrets: set[str]) -> Iterator[None]:
    """Shows each warning once, without Python's file name and source line."""
    shown = set()

    def show(message: Warning | str, *_: object, **__: object) -> None:
        text = redacted(str(message), secrets)
        if compile_cache.FAILURE.match(text):
            text = compile_cache.discard(text)
        if text not in shown:
            shown.add(text)
            say(f"jtc: warning: {text}")

    with warnings.catch_warnings():
        warnings.filterwarnings("always", compile_cache.FAILURE.pattern)
        warnings.showwarning = show
        yield
