"""How predicates combine: axis names joined by AND and OR, with SQL's precedence and brackets."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from jtc.errors import InputError

_TOKEN = re.compile(r'"(?:[^"]|"")*"|[()]|[^\s()"]+|"')
_MAX_TOKENS = 200


class Group(NamedTuple):
    word: str  # AND or OR
    parts: tuple["Formula", ...]


Formula = str | Group


def parse(text: str) -> Formula:
    """A name with a space, a bracket or a quote in it is written as in SQL: `"unit price"`."""
    tokens = _TOKEN.findall(text)[::-1] if isinstance(text, str) else []
    if len(tokens) > _MAX_TOKENS:
        raise InputError(f"`where` has more than {_MAX_TOKENS} words and brackets.")

    def mistake(expected: str) -> InputError:
        found = f"at {tokens[-1]!r}" if tokens else "at its end"
        return InputError(
            f"Cannot read where={text!r}: expected {expected} {found}. It holds only axis names, AND, OR "
            """and brackets, as in '(age AND "unit price") OR city'."""
        )

    def take(word: str) -> bool:
        return bool(tokens and tokens[-1].upper() == word and tokens.pop())

    def joined(word: str, part: Callable[[], Formula]) -> Formula:
        parts = [part()]
        while take(word):
            parts.append(part())
        flat: list[Formula] = []
        for operand in parts:
            flat += operand.parts if isinstance(operand, Group) and operand.word == word else [operand]
        return flat[0] if len(flat) == 1 else Group(word, tuple(flat))

    def whole() -> Formula:
        return joined("OR", lambda: joined("AND", single))

    def single() -> Formula:
        if take("("):
            inside = whole()
            if not take(")"):
                raise mistake("AND, OR or a closing bracket")
            return inside
        if not tokens or tokens[-1].upper() in ("AND", "OR", ")", '"'):
            raise mistake("a name")
        name = tokens.pop()
        return name[1:-1].replace('""', '"') if name.startswith('"') else name

    formula = whole()
    if tokens:
        raise mistake("AND or OR")
    return formula


def names(formula: Formula) -> Iterator[str]:
    """From left to right, with repeats."""
    if isinstance(formula, str):
        yield formula
    else:
        for part in formula.parts:
            yield from names(part)


def spell(formula: Formula, leaf: Callable[[str], str]) -> str:
    """The formula as SQL, with `leaf(name)` for each name. `leaf` is called from left to right."""
    if isinstance(formula, str):
        return leaf(formula)
    parts = (leaf(part) if isinstance(part, str) else f"({spell(part, leaf)})" for part in formula.parts)
    return f" {formula.word} ".join(parts)


def quote(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
