"""A command is a function with declared flags and positional arguments. absl parses them."""

import dataclasses
import inspect
import itertools
import re
import shlex
import sys
from collections.abc import Callable, Mapping, Sequence
from types import SimpleNamespace
from typing import Any, NoReturn

from absl import flags

from jtc import doubts
from jtc.cli import configs
from jtc.errors import InputError, check_choice, unknown
from jtc.io.text import printable
from jtc.redaction import redacted, secrets_in, suspects_in

Given = SimpleNamespace  # A command's values, by the names of its flags and positional arguments.
HELP = {"-h", "--help"}
# A negative number, or text with a space, is a value though it starts with a dash.
_FLAG = re.compile(r"-+[^\d\s.-][^\s=]*(=.*)?", re.DOTALL)


@dataclasses.dataclass(frozen=True)
class Option:
    """`form` is as the help shows it: "--out=DIR", a switch such as "--minimize", or a positional "FILE"."""

    form: str
    help: str
    convert: Callable[[str], Any] = str
    default: Any = None
    choices: Sequence[str] = ()
    required: bool = False
    repeatable: bool = False
    is_tristate: bool = False  # A switch that is None unless it or its negation is given.

    @property
    def spelling(self) -> str:
        return self.form.partition("=")[0]

    @property
    def name(self) -> str:
        return self.spelling.lstrip("-").replace("-", "_").lower()

    @property
    def is_flag(self) -> bool:
        return self.form.startswith("--")

    @property
    def is_switch(self) -> bool:
        return self.is_flag and "=" not in self.form

    def value(self, texts: Sequence[str]) -> Any:
        """From every text given for it. The last counts, unless it is repeatable."""
        if self.required and not texts:
            raise InputError(f"Give {self.form}: {self.help}.")
        for text in texts if self.choices else ():
            check_choice(self.spelling, text, self.choices)
        convert = flags.IntegerParser().parse if self.convert is int else self.convert
        try:
            values = [convert(text) for text in texts]
        except ValueError as error:
            raise InputError(f"Cannot read {self.form}: {error}") from error
        return values if self.repeatable else [self.default, *values][-1]

    def explanation(self) -> str:
        notes = [self.help, " or ".join(self.choices)]
        notes += ["required" if self.required else "", "repeatable" if self.repeatable else ""]
        notes += ["" if self.default is None else f"default: {self.default}"]
        return "; ".join(filter(None, notes))


CONFIG = Option("--config=NAME_OR_FILE", "--config.FIELD=VALUE then changes one of its fields")


@dataclasses.dataclass(frozen=True)
class Command:
    """Calls `function` with the `Given` values. Its docstring heads the help.

    Attributes:
      one_of: flags of which exactly one must be given.
      config_folder: the bundled configs. Beside `CONFIG`, all undeclared arguments become `overrides`.
      status: the exit status for arguments that do not parse.
    """

    function: Callable[[Given], None]
    options: Sequence[Option]
    one_of: Sequence[str] = ()
    config_folder: str = ""
    status: int = 2

    def __call__(self, name: str, arguments: Sequence[str]) -> None:
        if HELP & set(_split(arguments)[0]):
            return print(self.help(name))
        try:
            given = self.parse(arguments)
        except (ValueError, flags.Error) as error:
            _refuse(name, redacted(str(error), secrets_in(arguments)), self.status)
        try:
            self.function(given)
        except doubts.Doubt as doubt:
            self(name, _answered(doubts.Doubts([doubt], ""), name, arguments))
        except doubts.Doubts as asked:
            self(name, _answered(asked, name, arguments))

    def parse(self, arguments: Sequence[str]) -> Given:
        arguments, after_dashes = _split(arguments)
        declared = [option for option in self.options if option.is_flag]
        values, rest = _parse_flags(declared, arguments)
        if self.one_of and sum(values[flag] is not None for flag in self.one_of) != 1:
            raise InputError(f"Give exactly one of {' and '.join(self.one_of)}.")
        overrides: list[str] = []
        if self.config_folder and values["--config"]:
            overrides, rest = rest, []
        for argument in filter(_FLAG.fullmatch, rest):
            if self.config_folder and argument.startswith("--config."):
                raise InputError(f"{argument} needs --config=NAME_OR_FILE.")
            check_choice("flag", argument.partition("=")[0], values)
        rest += after_dashes
        for option in self.options:
            if not option.is_flag:
                count = len(rest) if option.repeatable else 1
                values[option.form], rest = option.value(rest[:count]), rest[count:]
        if rest:
            raise InputError(f"Unexpected argument {rest[0]!r}. Flags are written --name=value.")
        return Given(**{option.name: values[option.spelling] for option in self.options}, overrides=overrides)

    def help(self, name: str) -> str:
        needed = [option.form for option in self.options if option.required]
        options = {option.form: option.explanation() for option in self.options}
        text = help_page(" ".join([name, *needed, "[OPTIONS]"]), inspect.getdoc(self.function), options)
        if self.config_folder:
            text += f"\n\nConfigs: {', '.join(configs.bundled(self.config_folder))}"
        return text


@dataclasses.dataclass(frozen=True)
class Actions:
    """A command whose first argument chooses one of several, as in `jtc match fit`."""

    description: str | None
    commands: Mapping[str, Command]
    status: int = 2

    def __call__(self, name: str, arguments: Sequence[str]) -> None:
        if arguments and arguments[0] in self.commands:
            return self.commands[arguments[0]](f"{name} {arguments[0]}", arguments[1:])
        if arguments and not {*HELP, "--h", "--he", "--hel"} & set(arguments):
            _refuse(name, unknown("action", arguments[0], self.commands), self.status)
        purposes = {
            action: str(command.function.__doc__).splitlines()[0] for action, command in self.commands.items()
        }
        print(help_page(f"{name} ACTION [--help]", self.description, purposes))


def help_page(usage: str, description: str | None, entries: Mapping[str, str]) -> str:
    width = max(map(len, entries))
    listing = "\n".join(f"  {entry:{width}}  {purpose}" for entry, purpose in entries.items())
    return f"Usage: {usage}\n\n{(description or '').strip()}\n\n{listing}"


def _answered(asked: doubts.Doubts, name: str, arguments: Sequence[str]) -> list[str]:
    """The arguments of the proposal that a user at a terminal picks. Anyone else gets commands to paste."""
    lines, commands = [redacted(str(asked), secrets_in(arguments)), ""], {}
    line = shlex.join(arguments)
    is_secret = redacted(line, secrets_in(arguments) | suspects_in(arguments)) != line or "--env" in line
    again = " it again with these flags" + (" just before its --" if "--" in arguments else " last")
    for number, (meaning, options) in enumerate(asked.proposals(), start=1):
        commands[str(number)] = _with_flags(arguments, doubts.flags(options))
        lines.append(f"{number}. If {printable(meaning) or 'that is right'}, run{again * is_secret}:")
        shown = doubts.flags(options) if is_secret else [*name.split(), *commands[str(number)]]
        lines.append(f"  {shlex.join(shown)}")
    if not (sys.stdin.isatty() and sys.stderr.isatty()):
        raise InputError("\n".join(lines))
    print(*lines, "Type a number to run that now, or Enter to stop: ", sep="\n", end="", file=sys.stderr)
    sys.stderr.flush()
    return commands.get(sys.stdin.readline().strip()) or sys.exit(1)


def _with_flags(arguments: Sequence[str], added: Sequence[str]) -> list[str]:
    """The `added` flags stand in place of any of the same name."""
    (before, after), names = _split(arguments), {flag.partition("=")[0] for flag in added}
    kept = [
        argument
        for previous, argument in itertools.pairwise(["", *before])
        if argument.partition("=")[0] not in names and previous not in names
    ]
    return [*kept, *added, *["--"] * bool(after), *after]


def _refuse(name: str, error: Exception | str, status: int) -> NoReturn:
    message = f"jtc: {error}\nSee {name} --help."
    if status == 1:
        sys.exit(message)
    print(message, file=sys.stderr)
    sys.exit(status)


def _split(arguments: Sequence[str]) -> tuple[list[str], list[str]]:
    """What stands before and after the first "--"."""
    end = [*arguments, "--"].index("--")
    return list(arguments[:end]), list(arguments[end + 1 :])


def _parse_flags(options: Sequence[Option], arguments: list[str]) -> tuple[dict[str, Any], list[str]]:
    """Each flag's value by its spelling, and the arguments that are left."""
    parser = flags.FlagValues()
    parser.set_gnu_getopt(True)  # Flags may follow positional arguments.
    for option in options:
        name = option.spelling[2:]
        if option.is_switch:
            flags.DEFINE_bool(name, None if option.is_tristate else False, option.help, flag_values=parser)
            continue
        flags.DEFINE_multi_string(name, [], option.help, flag_values=parser)
        if len(name) == 1:  # absl does not know -k3.
            arguments = [re.sub(rf"^-{name}(?=[-+]?\d)", f"-{name}=", argument) for argument in arguments]
        for flag, following in itertools.pairwise(arguments):  # absl would take a flag as the value.
            if flag == option.spelling and following.startswith("--") and _FLAG.fullmatch(following):
                raise InputError(f"{flag} needs a value, as in {option.form}.")
    rest = parser(["jtc", *arguments], known_only=True)[1:]
    values = {}
    for option in options:
        parsed: Any = parser[option.spelling[2:]].value
        values[option.spelling] = parsed if option.is_switch else option.value(parsed)
    return values, rest
