"""A command with `{name}` in its arguments, which a trial's parameters fill in. No shell is involved."""

import decimal
import difflib
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any

from jtc.errors import InputError
from jtc.grid.levels import is_inactive
from jtc.trials.study.table import spelt

Params = Mapping[str, Any]
Macro = Callable[[Params], list[str]]  # Stands for any number of arguments.

_BRACES = re.compile(r"\{\{([^{}]+)\}\}|\{([^{}]+)\}")
_NAME_WITH_FORMAT = re.compile(r"\s*([^\W\d][\w.-]*)(?:[:!]\S+)?\s*")
_FLAG = re.compile(r"--?[A-Za-z][\w.-]*")
_OPTION = re.compile(r"[-+]{1,2}[A-Za-z]|[\w.]+=")
_ASSIGNMENT = re.compile(r"[-+\w.]+=\{[^{}]+\}")


class Template:
    """`outcomes` may stand in braces though they resemble a parameter, as in a script's f-string."""

    def __init__(
        self,
        arguments: Sequence[str],
        names: Collection[str],
        outcomes: Collection[str] = (),
        macros: Mapping[str, Macro] | None = None,
        switches: Collection[str] = (),
    ) -> None:
        self._switches = {f"{{{name}}}": name for name in switches}
        self._arguments, self._names, self._macros = arguments, names, macros or {}
        used = set(names) if any(argument in self._macros for argument in arguments) else set()
        for argument in (argument for argument in arguments if argument not in self._macros):
            for match in (match for match in _BRACES.finditer(argument) if match[2]):
                is_shell_variable = argument.endswith("$", 0, match.start())
                if match[2] in names:
                    used.add(match[2])
                elif not is_shell_variable and match[2] not in outcomes and (meant := self._meant(match[2])):
                    raise InputError(
                        f"The command has {match[0]}, which is no parameter. Did you mean {{{meant}}}? "
                        f"To pass it as it is, write {{{match[0]}}}."
                    )
        self.unused = [name for name in names if name not in used]

    @property
    def program(self) -> str | None:
        """The first argument, if it is the same in every trial."""
        return None if _BRACES.search(self._arguments[0]) else self._arguments[0]

    def fill(self, params: Params) -> list[str]:
        """An option of a parameter that the trial lacks is left out: `--name={name}` or `--name {name}`."""
        filled: list[str] = []
        for previous, argument in zip(["", *self._arguments], self._arguments, strict=False):
            lacking = [f"{{{name}}}" for name in self._names if name not in params]
            if argument in self._macros:
                filled += self._macros[argument](params)
            elif argument in self._switches:
                filled += filter(None, [params.get(self._switches[argument])])
            elif argument in lacking and _FLAG.fullmatch(previous):
                filled.pop()
            elif not (_ASSIGNMENT.fullmatch(argument) and argument.endswith(tuple(lacking))):
                filled.append(_BRACES.sub(lambda match: self._replacement(match, params), argument))
        return filled

    def _replacement(self, match: re.Match[str], params: Params) -> str:
        doubled, name = match.groups()
        if doubled:
            return f"{{{doubled}}}" if doubled in self._names or self._meant(doubled) else match[0]
        if name not in self._names:
            return match[0]
        return without_exponent(params[name]) or spelt(params[name]) if name in params else ""

    def _meant(self, text: str) -> str | None:
        """The parameter of which `text` looks like a misspelling."""
        if not (match := _NAME_WITH_FORMAT.fullmatch(text)):
            return None
        return next((name for name in self._names if _resemble(match[1].lower(), name.lower())), None)


def is_switch(levels: Iterable[Any]) -> bool:
    """Whether each is a whole option, such as --amp or +amp=true, or else stands for none."""
    return all(level in ("", None) or is_inactive(level) or _OPTION.match(str(level)) for level in levels)


def without_exponent(level: Any) -> str | None:
    """Of a negative fraction: argparse takes -0.00002 for a value, but -2e-05 for an option."""
    return f"{decimal.Decimal(str(level)):f}" if isinstance(level, float) and level < 0 else None


def _resemble(typed: str, name: str) -> bool:
    # In short names, a swapped or a wrong letter leaves too little in common for difflib.
    wrong_letters = sum(first != second for first, second in zip(typed, name, strict=False))
    is_slip = len(typed) == len(name) > 1 and (wrong_letters == 1 or sorted(typed) == sorted(name))
    return is_slip or difflib.SequenceMatcher(None, typed, name).ratio() >= 0.75
