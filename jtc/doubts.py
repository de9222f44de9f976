"""What a reader cannot decide. It acts only on decisive evidence, and otherwise asks, once."""

import csv
import io
import itertools
import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

from jtc.errors import InputError
from jtc.io.text import printable

Options = Mapping[str, Any]  # A reader's keyword arguments, which are also its command's flags.
T = TypeVar("T")
_MOST_DOUBTS, _MOST_PROPOSALS = 20, 4


class Doubt(InputError):
    """One question. `answers` has the options that settle it, by what they mean, with the likeliest first.

    If it `is_even`, nothing favours an answer, and each is proposed.
    """

    def __init__(self, question: str, answers: Mapping[str, Options], is_even: bool = False) -> None:
        ways = (f"  {shlex.join(flags(options))}  if {meaning}" for meaning, options in answers.items())
        super().__init__("\n".join(map(printable, [question, *ways])))
        self.answers, self.is_even = answers, is_even


class Doubts(InputError):
    """All the doubts about one input, and the `reading` that their first answers give."""

    def __init__(self, doubts: Sequence[Doubt], reading: str) -> None:
        proposal = ["With the first answer to each, this is the reading:\n" + reading] * bool(reading)
        super().__init__("\n\n".join([*map(str, doubts), *proposal]))
        self.doubts = doubts

    def proposals(self) -> Iterator[tuple[str, Options]]:
        """Options that settle every doubt, with what they mean where there is a choice."""
        choices = (list(doubt.answers)[: None if doubt.is_even else 1] for doubt in self.doubts)
        for meanings in itertools.islice(itertools.product(*choices), _MOST_PROPOSALS):
            chosen = list(zip(self.doubts, meanings, strict=True))
            yield (
                " and ".join(meaning for doubt, meaning in chosen if doubt.is_even),
                {name: value for doubt, meaning in chosen for name, value in doubt.answers[meaning].items()},
            )


def settle(read: Callable[[Options], T], describe: Callable[[T], str] = str) -> T:
    """What `read` gives with no further options, or else `Doubts`.

    After each `Doubt` it reads again with the first answer. That finds the later doubts, and proves that the
    proposal works.
    """
    doubts: list[Doubt] = []
    options: dict[str, Any] = {}
    while len(doubts) < _MOST_DOUBTS:
        try:
            result = read(options)
        except Doubt as doubt:
            doubts.append(doubt)
            options |= next(iter(doubt.answers.values()))
            continue
        except InputError as error:
            if not doubts:
                raise
            raise InputError("\n\n".join(map(str, [*doubts, error]))) from error
        if doubts:
            raise Doubts(doubts, describe(result))
        return result
    raise Doubts(doubts, "")


def flags(options: Options) -> list[str]:
    """As a command takes them. A list is a row of CSV, since a column's name may have a comma."""
    written = []
    for name, value in options.items():
        if isinstance(value, list):
            csv.writer(row := io.StringIO(), lineterminator="").writerow(value)
            value = row.getvalue()
        written.append(f"--{name.replace('_', '-')}" + ("" if value is True else f"={value}"))
    return written


def names(text: str) -> list[str]:
    """The list that `flags` wrote, or that a user typed."""
    return [name.strip() for name in next(csv.reader([text], skipinitialspace=True), [])]
