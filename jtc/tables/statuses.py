"""What a table's other columns say of how each run ended."""

import collections
import re
from collections.abc import Sequence
from typing import NamedTuple

from jtc.io import parsing
from jtc.io.delimited import TextTable
from jtc.tables import names
from jtc.trials.trial import State

# The first that matches says what a status, or a word in place of a score, means.
_STATES: Sequence[tuple[State, re.Pattern[str]]] = (
    ("done", re.compile(r"early.?stop|stopped.early|no.errors?")),
    ("pruned", re.compile(r"prun")),
    ("planned", re.compile(r"to.?do|planned|^tb[acd]$|not (yet )?(run|started|tested)|untested|^skip")),
    (
        "running",
        re.compile(r"running|waiting|pending|schedul|queue|paused|progress|staged|candidate|ongoing"),
    ),
    (
        "failed",
        re.compile(
            r"fail|err|exception|crash|kill|cancel|abort|abandon|time.?d?.?out|\boom\b|memory|diverg"
            r"|invalid|preempt|interrupt|stopped|unfinished|incomplete|not (finish|complete|ok)|unsuccess"
            r"|(?<!de)fault|incorrect|(not|un|non).?converged"
            r"|overflow|explod|blew|hung|\bdn[fc]\b|^#[a-z/0]+[!?]$|^[x✗✘❌]$|^-{2,3}$|^—$"
        ),
    ),
    ("done", re.compile(r"complete|finish|terminated|succe|done|\bok\b|^pass|converged|correct|[✓✔✅]")),
)
_OF_SUCCESS = re.compile(
    r"((is|was|run) )?(success(ful)?|succeeded|ok|valid|passed|completed|finished|correct|verified|status)"
)
_OF_FAILURE = re.compile(
    r"((is|was|has|run) )?(fail(ed|ure)?|crash(ed)?|timed? ?out|oom|killed|diverged|err(or)?|exception)"
    r"( (message|msg|reason|type|text))?|traceback"
)
_OF_A_CODE = re.compile(r"(exit|return|ret|error) ?(code|status)|exit|rc|errno")
_YES, _NO = {"true", "yes", "y", "1", "1.0"}, {"false", "no", "n", "0", "0.0"}


class Status(NamedTuple):
    """A column that says how runs ended, with what each of its cells means: None if that is unknown.

    If it `is_plain`, it means that even beside a score. A flag such as `success` may be a result instead.
    """

    column: str
    meanings: dict[str, State | None]
    is_plain: bool


def meaning(word: str) -> State | None:
    folded = word[:200].casefold()
    return next((state for state, pattern in _STATES if pattern.search(folded)), None)


def find(table: TextTable, others: Sequence[str]) -> list[Status]:
    """Among all columns but the `others`."""
    found = (_status(name, table.column(name)) for name in table.columns if name not in others)
    return [status for status in found if status]


def _status(name: str, cells: Sequence[str]) -> Status | None:
    counts = collections.Counter(cell for cell in cells if not parsing.is_missing(cell))
    said, folded = " ".join(names.split(name)), {cell: cell.casefold() for cell in counts}
    is_flag = set(folded.values()) <= _YES | _NO
    if _OF_A_CODE.fullmatch(said) or (said == "status" and all(map(str.isdecimal, counts))):
        return Status(name, {cell: "done" if cell in _NO else "failed" for cell in counts}, False)
    if is_flag and (_OF_SUCCESS.fullmatch(said) or _OF_FAILURE.fullmatch(said)):
        bad = _NO if _OF_SUCCESS.fullmatch(said) else _YES
        meanings: dict[str, State | None] = {x: "failed" if folded[x] in bad else "done" for x in counts}
        return Status(name, meanings, said in ("failed", "crashed", "succeeded"))
    is_named = said.endswith(("state", "status"))
    if not (is_named or _OF_FAILURE.fullmatch(said) or len(counts) <= 12):
        return None
    meanings = {cell: meaning(cell) for cell in counts}
    if _OF_FAILURE.fullmatch(said) and counts.total() < len(cells) and all(x[0].isalpha() for x in counts):
        return Status(name, {cell: meanings[cell] or "failed" for cell in counts}, False)  # A message.
    if said == "trial status" and "EARLY_STOPPED" in counts:  # Ax ended it for looking poor.
        meanings["EARLY_STOPPED"] = "pruned"
    known = sum(count for cell, count in counts.items() if meanings[cell])
    if is_named and known > (counts.total() / 2 if said.endswith("state") else 0):
        return Status(name, meanings, True)
    if names.is_remark(name):  # Such as "crashed" beside a 0. Most notes say nothing of the end.
        meanings = {x: "failed" for x in counts if meanings[x] == "failed" and len(x) > 2}
        return Status(name, meanings, False) if meanings or name else None
    is_status = known > counts.total() / 2 and {"done", "failed"} <= {*meanings.values()}
    return Status(name, meanings, False) if is_status else None
