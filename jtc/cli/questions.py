"""Puts a reader's doubts to the user, as commands that would settle them."""

import itertools
import shlex
import sys
from collections.abc import Sequence

from jtc import doubts
from jtc.cli import arguments
from jtc.errors import InputError
from jtc.io.text import printable
from jtc.redaction import redacted, secrets_in, suspects_in


def ask(asked: doubts.Doubt | doubts.Doubts, command: str, words: Sequence[str]) -> list[str]:
    """The words of the proposal that a user at a terminal picks. Anyone else gets commands to paste."""
    asked = doubts.Doubts([asked], "") if isinstance(asked, doubts.Doubt) else asked
    lines, proposals = [redacted(str(asked), secrets_in(words)), ""], {}
    line = shlex.join(words)
    is_secret = redacted(line, secrets_in(words) | suspects_in(words)) != line or "--env" in line
    again = " it again with these flags" + (" just before its --" if "--" in words else " last")
    for number, (meaning, options) in enumerate(asked.proposals(), start=1):
        proposals[str(number)] = _with_flags(words, doubts.flags(options))
        lines.append(f"{number}. If {printable(meaning) or 'that is right'}, run{again * is_secret}:")
        shown = doubts.flags(options) if is_secret else [*command.split(), *proposals[str(number)]]
        lines.append(f"  {shlex.join(shown)}")
    if not (sys.stdin.isatty() and sys.stderr.isatty()):
        raise InputError("\n".join(lines))
    print(*lines, "Type a number to run that now, or Enter to stop: ", sep="\n", end="", file=sys.stderr)
    sys.stderr.flush()
    return proposals.get(sys.stdin.readline().strip()) or sys.exit(1)


def _with_flags(words: Sequence[str], added: Sequence[str]) -> list[str]:
    """The `added` flags stand in place of any of the same name."""
    (own, passed_on), names = arguments.split(words), {flag.partition("=")[0] for flag in added}
    kept = [
        word
        for previous, word in itertools.pairwise(["", *own])
        if word.partition("=")[0] not in names and previous not in names
    ]
    return [*kept, *added, *passed_on]
