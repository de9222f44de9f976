"""A file to read, with the answers about it: `read_as`, a list of FILE:NUMBER=KIND for lines and columns."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from jtc.doubts import Doubt
from jtc.errors import InputError, listing
from jtc.io.files import existing


class Source:
    def __init__(self, path: Path, read_as: Sequence[str]) -> None:
        self.path, self._read_as = existing(path), read_as
        self.lines: dict[int, str] = {}
        self.columns: dict[int, str] = {}
        for entry in read_as:
            if not (parts := re.fullmatch(r"(.+):([1-9]\d{0,9})=(\w+)", entry)):
                raise InputError(f"Expected a list of FILE:NUMBER=KIND, such as a.csv:1=skip, not {read_as}.")
            if existing(parts[1]).samefile(path):
                (self.lines if parts[3] in ("skip", "keep") else self.columns)[int(parts[2])] = parts[3]

    def doubt(self, question: str, answers: Mapping[str, Mapping[int, str]]) -> Doubt:
        """Each answer repeats the earlier ones, since its flag replaces theirs."""
        options = {
            meaning: {"read_as": [*self._read_as, *(f"{self.path}:{at}={kinds[at]}" for at in kinds)]}
            for meaning, kinds in answers.items()
        }
        return Doubt(f"{self.path}: {question}", options)

    def ask_about(self, rows: Mapping[int, Sequence[str]], what: str, hint: str = "") -> None:
        if rows:
            shown = listing((f"line {number} ({', '.join(row)[:200]})" for number, row in rows.items()), 5)
            answers = {"that is so": dict.fromkeys(rows, "skip"), "it is data": dict.fromkeys(rows, "keep")}
            raise self.doubt(f"{shown} looks like {what}.{hint}", answers)
