"""Finds a command's steps in its output as it comes: a step's number, and the target's value there."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from jtc.tune import reports

ITERATION = "_iteration"  # The step that a sweep's hook counts. W&B sets it no end.


class Step(NamedTuple):
    number: int
    value: str
    line: str


class Steps:
    """It follows the first stream to give a step, since a program may log each to several.

    The value is the first on the step's line or after it. Step 0 comes before any training.
    """

    def __init__(self, name: str, target: str, last: int) -> None:
        self._target, self._last, self._is_endless = target, last, name == ITERATION
        self._pattern = re.compile(
            rf"""(?<![\w./@-]){re.escape(name)}['"]?[\s:=\[]*(\d{{1,15}})(?!\d|\.\d*[1-9])""", re.I
        )
        self._words = name.lower().encode(errors="replace"), target.encode(errors="replace")
        self._waiting: dict[object, int] = {}  # By stream, a step whose value is yet to come.
        self._stream: object = None
        self._latest, self.count, self.bursts = Step(0, "", ""), 0, 0

    @property
    def is_over(self) -> bool:
        return self._latest.number >= self._last

    def feed(self, stream: object, block: bytes) -> Iterator[Step]:
        if self._stream not in (None, stream) or not (
            self._words[0] in block.lower() or self._words[1] in block
        ):
            return
        before = self.count
        for line in (line for line in reports.lines(block) if not reports.is_progress_bar(line)):
            if match := self._pattern.search(line):
                self._waiting[stream] = int(match[1])
            if stream in self._waiting and (value := reports.value_in(line, self._target)) is not None:
                step = Step(self._waiting.pop(stream), value, line.strip())
                # After the last step, a summary may name the best one.
                is_late = self.is_over and (self._is_endless or step.number <= self._last)
                if step.number and not is_late and step[:2] != self._latest[:2]:
                    self._stream, self._latest, self.count = stream, step, self.count + 1
                    yield step
        self.bursts += self.count > before
