"""Reads a command line with argparse, and turns its mistakes into `InputError`."""

import argparse
import functools
import itertools
import re
from collections.abc import Mapping, Sequence
from typing import Any, NoReturn

from absl.flags import argparse_flags

from jtc.errors import InputError, check_choice, unknown

HELP = {"-h", "--help"}


class Parser(argparse_flags.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(
            **options,
            inherited_absl_flags=None,  # Those of JAX and other libraries are not jtc's.
            add_help=False,
            allow_abbrev=False,  # An abbreviation would break when a flag is added.
            formatter_class=functools.partial(argparse.RawDescriptionHelpFormatter, max_help_position=32),
        )

    def error(self, message: object) -> NoReturn:
        raise InputError(f"{message}\nSee {self.prog} --help. Flags are written --name=value.")

    def choose(self, kind: str, summaries: Mapping[str, str], words: Sequence[str]) -> str | None:
        """The command or action that the first word names. If it names none, prints the list of them."""
        if words and words[0] not in HELP:
            check_choice(kind, words[0], summaries)
            return words[0]
        self.usage = f"%(prog)s {kind.upper()} [--help]"
        listing = self.add_argument_group(f"{kind}s")
        for name, summary in summaries.items():
            listing.add_argument(name, help=summary)
        self.print_help()
        return None

    def parse(self, words: Sequence[str]) -> argparse.Namespace:
        """Beside --config, each --config.FIELD=VALUE goes to `overrides`, for ml_collections to read."""
        own, passed_on = split(words)
        flags = re.findall(r"--[\w-]+", self.format_usage())
        overrides = [word for word in own if word.startswith("--config.") and "--config" in flags]
        own = [word for word in own if word not in overrides]
        for name, _, value in (word.partition("=") for word in own if word.startswith("--")):
            if name not in flags:  # argparse would take one whose value has a space for a positional.
                self.error(unknown("flag", name, flags))
            if value == "--":  # Python 3.11 would make an empty list of it.
                self.error(f"{name} needs a value.")
        # Only the second lets positionals stand on both sides of a flag, and only the first keeps to "--".
        given = self.parse_args(own + passed_on) if passed_on else self.parse_intermixed_args(own)
        if overrides and not given.config:
            self.error(f"{overrides[0]} needs --config=NAME_OR_FILE.")
        given.overrides = overrides
        return given


def split(words: Sequence[str]) -> tuple[list[str], list[str]]:
    """The words before the first "--", and those from it on."""
    own = list(itertools.takewhile(lambda word: word != "--", words))
    return own, list(words[len(own) :])
